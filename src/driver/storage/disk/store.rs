//! Local files and the stand-in for HDFS, as stores.
//!
//! Under `streamrun exec` one local folder, the DFS root, stands in for HDFS. No HDFS path leads
//! out of it: a `..` above the root is refused, and so is a symbolic link inside it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::staging::Staging;
use super::{status, version, write};
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::os;
use crate::driver::base::supervisor::Supervisor;
use crate::driver::hadoop::conf::user_name;
use crate::driver::storage::commit::Committer;
use crate::driver::storage::status::{Change, Status};
use crate::driver::storage::store::Store;
use crate::driver::storage::stream::{Reader, Writer};

/// The URI of the DFS root. Nothing listens there, and any other name node means the same.
pub const NAME_NODE: &str = "hdfs://localhost:8020";
/// HDFS keeps this top-level name from its users, so `exec` can keep its own files under it.
pub const RESERVED: &str = ".reserved";

pub enum Disk {
    /// Listings leave out the DFS root, since on a cluster HDFS is not among the client's files.
    Local {
        dfs_root: Option<PathBuf>,
    },
    Dfs {
        root: PathBuf,
    },
}

impl Disk {
    pub const LOCAL_PREFIX: &str = "file:";

    fn on_disk(&self, path: &Path) -> PathBuf {
        match self {
            Self::Local { .. } => path.to_owned(),
            Self::Dfs { root } => root.iter().chain(path.iter().skip(1)).collect(),
        }
    }

    /// The path on disk, for a call that follows links. This fails if the call could reach
    /// anything that is not the store's.
    fn checked(&self, path: &Path) -> io::Result<PathBuf> {
        self.check_from(path, 0)
    }

    /// The path on disk, for a call that does not follow a link in the last name.
    fn checked_parent(&self, path: &Path) -> io::Result<PathBuf> {
        self.check_from(path, 1)
    }

    /// Checks the path's ancestors, less the first `skipped`.
    fn check_from(&self, path: &Path, skipped: usize) -> io::Result<PathBuf> {
        let on_disk = self.on_disk(path);
        let Self::Dfs { root } = self else { return Ok(on_disk) };
        if on_disk.starts_with(root.join(RESERVED)) {
            let refusal = diagnostic!("/{RESERVED} is reserved, as on HDFS");
            return Err(io::Error::other(refusal.hint("use another name")));
        }
        let inside = on_disk.ancestors().take_while(|up| up != root);
        match inside.skip(skipped).find(|up| up.is_symlink()) {
            Some(link) => Err(io::Error::other(link_on_hdfs(link))),
            None => Ok(on_disk),
        }
    }

    /// `metadata` is that of the name itself, with no link followed.
    fn status_of(&self, on_disk: &Path, metadata: &Metadata) -> Status {
        match self {
            _ if !metadata.is_symlink() => status::of(metadata),
            Self::Dfs { root } if root != on_disk => status::refused(link_on_hdfs(on_disk)),
            Self::Dfs { .. } | Self::Local { .. } => status::of_link(on_disk),
        }
    }

    /// The one path on disk that listings leave out.
    fn unlisted(&self) -> Option<PathBuf> {
        match self {
            Self::Local { dfs_root } => dfs_root.clone(),
            Self::Dfs { root } => Some(root.join(RESERVED)),
        }
    }
}

fn link_on_hdfs(link: &Path) -> Diagnostic {
    diagnostic!("{} is a symbolic link, which HDFS does not have", link.display())
        .hint("copy the data in with `hadoop fs -put`, or name it as file:///path")
}

impl Store for Disk {
    fn uri_prefix(&self) -> &str {
        match self {
            Self::Local { .. } => Self::LOCAL_PREFIX,
            Self::Dfs { .. } => NAME_NODE,
        }
    }

    fn counter_scheme(&self) -> &'static str {
        "FILE"
    }

    fn working_folder(&self) -> io::Result<PathBuf> {
        match self {
            Self::Local { .. } => std::env::current_dir(),
            Self::Dfs { .. } => Ok(Path::new("/user").join(user_name())),
        }
    }

    fn has_hdfs_names(&self) -> bool {
        matches!(self, Self::Dfs { .. })
    }

    fn local_path(&self, path: &Path) -> Option<PathBuf> {
        Some(self.on_disk(path))
    }

    fn status(&self, path: &Path) -> io::Result<Option<Status>> {
        let on_disk = self.checked_parent(path)?;
        match on_disk.symlink_metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            metadata => Ok(Some(self.status_of(&on_disk, &metadata?))),
        }
    }

    fn list(
        &self,
        folder: &Path,
        wanted: &dyn Fn(&OsStr) -> bool,
    ) -> io::Result<Vec<(OsString, Status)>> {
        let (mut listed, unlisted) = (Vec::new(), self.unlisted());
        for entry in self.checked(folder)?.read_dir()? {
            let entry = entry?;
            let (name, path) = (entry.file_name(), entry.path());
            if !wanted(&name) || Some(&path) == unlisted.as_ref() {
                continue;
            }
            let status = match entry.metadata() {
                Ok(metadata) => self.status_of(&path, &metadata),
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => {
                    status::refused(diagnostic!("cannot read {}: {error}", path.display()))
                }
            };
            listed.push((name, status));
        }
        Ok(listed)
    }

    fn open(&self, path: &Path, _: &Status, range: Range<u64>) -> io::Result<Box<dyn Reader>> {
        let mut file = File::open(self.checked(path)?)?;
        // A pipe cannot seek, even to where it is.
        if range.start > 0 {
            file.seek(SeekFrom::Start(range.start))?;
        }
        Ok(Box::new(file))
    }

    fn complete_version(&self, path: &Path, status: &mut Status) {
        status.version.samples = version::hash_samples(&self.on_disk(path), status.length);
    }

    fn change_since(&self, path: &Path, then: &Status) -> io::Result<Option<Change>> {
        Ok(version::change_since(&self.on_disk(path), then))
    }

    fn create(&self, path: &Path, may_replace: bool) -> io::Result<Box<dyn Writer>> {
        write::create(self.checked(path)?, may_replace)
    }

    fn append(&self, path: &Path) -> io::Result<Box<dyn Writer>> {
        Ok(Box::new(File::options().append(true).create(true).open(self.checked(path)?)?))
    }

    fn make_folders(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(self.checked(path)?)
    }

    fn remove(&self, path: &Path, is_recursive: bool) -> io::Result<()> {
        let on_disk = self.checked_parent(path)?;
        if !is_recursive && on_disk.is_dir() {
            fs::remove_dir(on_disk)
        } else if on_disk.symlink_metadata()?.is_dir() {
            fs::remove_dir_all(on_disk)
        } else {
            fs::remove_file(on_disk)
        }
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        os::rename_new(&self.checked(from)?, &self.checked(to)?)
    }

    fn set_modified(&self, path: &Path, time: SystemTime) -> io::Result<()> {
        File::open(self.checked(path)?)?.set_modified(time)
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        fs::set_permissions(self.checked(path)?, Permissions::from_mode(mode))
    }

    fn committer<'a>(
        &self,
        folder: &Path,
        supervisor: &'a Supervisor,
        _workspace: &Path,
        is_durable: bool,
    ) -> Result<Box<dyn Committer + 'a>> {
        let parent = folder.parent().unwrap_or(folder).to_string_lossy();
        let parent_uri = format!("{}{}", self.uri_prefix(), parent.trim_end_matches('/'));
        Ok(Box::new(Staging::new(self.checked(folder)?, &parent_uri, supervisor, is_durable)?))
    }
}
