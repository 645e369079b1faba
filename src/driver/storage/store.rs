//! What a file system must provide (Hadoop's `FileSystem`).

use std::ffi::{OsStr, OsString};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::commit::Committer;
use super::status::{Change, Status};
use super::stream::{Reader, Writer};
use crate::driver::base::supervisor::Supervisor;

/// Every path given to a store is absolute, and holds no `.` or `..`.
///
/// Callers act on the kinds `NotFound`, `NotADirectory` and `AlreadyExists` of an I/O error. For
/// any other failure, a store should put a diagnostic in the error: see [`super::diagnostic_in`].
pub trait Store: Send + Sync {
    /// What precedes a path in its URI, such as `file:` or `hdfs://host:8020`.
    fn uri_prefix(&self) -> &str;

    /// Two stores that have the same identity are the same file system.
    fn identity(&self) -> &str {
        self.uri_prefix()
    }

    /// The start of the names of its counters, such as the `FILE` of `FILE_BYTES_READ`.
    fn counter_scheme(&self) -> &'static str;

    /// Where relative paths start.
    fn working_folder(&self) -> io::Result<PathBuf>;

    /// Whether a path is invalid if it holds a colon or leads above `/`, as on HDFS.
    fn has_hdfs_names(&self) -> bool;

    /// Where the path lies on this machine, if the store keeps its files here.
    fn local_path(&self, _path: &Path) -> Option<PathBuf> {
        None
    }

    /// Returns none if the path does not exist.
    fn status(&self, path: &Path) -> io::Result<Option<Status>>;

    /// The names in a folder that are `wanted`, with their statuses, in any order. A path that is
    /// no folder gives `NotFound` or `NotADirectory`.
    fn list(
        &self,
        folder: &Path,
        wanted: &dyn Fn(&OsStr) -> bool,
    ) -> io::Result<Vec<(OsString, Status)>>;

    /// Reads from the start of `range`. The caller expects to stop near its end, so a store may
    /// read ahead that far, but the reader must be able to go on to the end of the file.
    fn open(&self, path: &Path, status: &Status, range: Range<u64>) -> io::Result<Box<dyn Reader>>;

    /// Adds to an input file's status whatever [`Self::change_since`] needs and a listing lacks.
    fn complete_version(&self, _path: &Path, _status: &mut Status) {}

    /// How the file has changed since it had the status `then`. [`Status::change_to`] holds the
    /// rule for comparing two statuses.
    fn change_since(&self, path: &Path, then: &Status) -> io::Result<Option<Change>>;

    /// Starts a file that appears whole or not at all. An older file stays until then.
    fn create(&self, path: &Path, may_replace: bool) -> io::Result<Box<dyn Writer>>;

    /// Writes at the end of a file, which is created if it does not exist.
    fn append(&self, path: &Path) -> io::Result<Box<dyn Writer>>;

    /// Makes a folder and those above it, unless they exist.
    fn make_folders(&self, path: &Path) -> io::Result<()>;

    /// Removes a file or a folder, which must be empty unless `is_recursive`. A link is itself
    /// removed, at any depth, and is never followed.
    fn remove(&self, path: &Path, is_recursive: bool) -> io::Result<()>;

    /// Whether the server turns the trash on, whatever the client's settings say.
    fn has_own_trash_interval(&self) -> io::Result<bool> {
        Ok(false)
    }

    /// Fails if `to` exists.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;

    fn set_modified(&self, path: &Path, time: SystemTime) -> io::Result<()>;

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()>;

    /// Whether the folder holds only what a job has not finished publishing. The next job's
    /// committer replaces that. It cannot happen where a rename publishes the output.
    fn is_unfinished_output(&self, _folder: &Path) -> io::Result<bool> {
        Ok(false)
    }

    /// Starts a job's output at `folder`. `workspace` is a local folder that is removed when the
    /// job ends. An output that the driver only reads back and deletes is not `is_durable`.
    fn committer<'a>(
        &self,
        folder: &Path,
        supervisor: &'a Supervisor,
        workspace: &Path,
        is_durable: bool,
    ) -> Result<Box<dyn Committer + 'a>>;
}
