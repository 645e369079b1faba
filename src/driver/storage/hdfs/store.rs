//! HDFS as a store.

use std::ffi::{OsStr, OsString};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use hdfs_native::{HdfsError, WriteOptions};
use rustix::io::Errno;

use super::connection::{Connection, text};
use super::read::Source;
use super::settings::Settings;
use super::staging::Staging;
use super::version::{OpenedFiles, status_of};
use super::write::{NewFile, OpenFile};
use crate::driver::base::supervisor::Supervisor;
use crate::driver::hadoop::conf::{Conf, user_name};
use crate::driver::storage::commit::Committer;
use crate::driver::storage::remote::ReadAhead;
use crate::driver::storage::remote::runtime::wait;
use crate::driver::storage::status::{Change, Status};
use crate::driver::storage::store::Store;
use crate::driver::storage::stream::{Reader, Writer};

/// The name node reads this time as Java's -1, which leaves a time as it is.
const UNCHANGED: u64 = u64::MAX;

pub struct Hdfs {
    connection: Arc<Connection>,
    opened: OpenedFiles,
    /// How many bytes a reader may fetch ahead.
    buffer: usize,
}

impl Hdfs {
    /// An empty `authority` means that of `fs.defaultFS`.
    pub fn new(authority: &str, conf: &Conf, buffer: usize) -> Result<Self> {
        let connection = Arc::new(Connection::new(Settings::new(authority, conf)?)?);
        Ok(Self { connection, opened: OpenedFiles::default(), buffer })
    }
}

impl Store for Hdfs {
    fn uri_prefix(&self) -> &str {
        &self.connection.prefix
    }

    fn counter_scheme(&self) -> &'static str {
        "HDFS"
    }

    fn working_folder(&self) -> io::Result<PathBuf> {
        let homes = self.connection.settings.properties.get("dfs.user.home.dir.prefix");
        Ok(Path::new("/").join(homes.map_or("user", String::as_str)).join(user_name()))
    }

    fn has_hdfs_names(&self) -> bool {
        true
    }

    fn status(&self, path: &Path) -> io::Result<Option<Status>> {
        Ok(wait(self.connection.status(text(path)?))?.map(status_of))
    }

    fn list(
        &self,
        folder: &Path,
        wanted: &dyn Fn(&OsStr) -> bool,
    ) -> io::Result<Vec<(OsString, Status)>> {
        let listed = wait(self.connection.list(text(folder)?, |name| wanted(name.as_ref())))?;
        if listed.first().is_some_and(|(name, _)| name.is_empty()) {
            return Err(Errno::NOTDIR.into());
        }
        Ok(listed.into_iter().map(|(name, file)| (name.into(), status_of(file))).collect())
    }

    fn open(&self, path: &Path, status: &Status, range: Range<u64>) -> io::Result<Box<dyn Reader>> {
        let file = self.opened.get(text(path)?, status);
        let blocks = wait(file.open(&self.connection))?;
        let length = status.length.max(blocks.file_length() as u64);
        let source = Source::new(self.connection.clone(), file, blocks);
        Ok(Box::new(ReadAhead::new(Arc::new(source), length, range, self.buffer)))
    }

    fn change_since(&self, path: &Path, then: &Status) -> io::Result<Option<Change>> {
        wait(self.opened.get(text(path)?, then).change(&self.connection))
    }

    fn create(&self, path: &Path, may_replace: bool) -> io::Result<Box<dyn Writer>> {
        Ok(Box::new(NewFile::create(&self.connection, text(path)?, may_replace)?))
    }

    fn append(&self, path: &Path) -> io::Result<Box<dyn Writer>> {
        let (path, client) = (text(path)?, &self.connection.client);
        let writer = wait(self.connection.call(path, || async {
            match client.append(path).await {
                Err(HdfsError::FileNotFound(_)) => {
                    client.create(path, WriteOptions::default()).await
                }
                opened => opened,
            }
        }))?;
        Ok(Box::new(OpenFile::for_append(&self.connection, path.to_owned(), writer)))
    }

    fn make_folders(&self, path: &Path) -> io::Result<()> {
        wait(self.connection.make_folder(text(path)?, true))
    }

    fn remove(&self, path: &Path, is_recursive: bool) -> io::Result<()> {
        wait(self.connection.remove(text(path)?, is_recursive)).map(drop)
    }

    fn has_own_trash_interval(&self) -> io::Result<bool> {
        // The client tells this only by its refusal to move a path to the trash. It checks that
        // first, and then refuses to move `/`, which holds the trash.
        let client = &self.connection.client;
        wait(self.connection.call("/", || async {
            match client.trash("/").await {
                Err(HdfsError::TrashNotEnabled) => Ok(false),
                Err(HdfsError::InvalidArgument(_)) => Ok(true),
                other => other.map(|_| true),
            }
        }))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        wait(self.connection.rename(text(from)?, text(to)?, false))
    }

    fn set_modified(&self, path: &Path, time: SystemTime) -> io::Result<()> {
        let (path, client) = (text(path)?, &self.connection.client);
        let millis = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
        wait(self.connection.call(path, || client.set_times(path, millis as u64, UNCHANGED)))
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        let path = text(path)?;
        wait(self.connection.call(path, || self.connection.client.set_permission(path, mode)))
    }

    fn committer<'a>(
        &self,
        folder: &Path,
        supervisor: &'a Supervisor,
        workspace: &Path,
        _is_durable: bool,
    ) -> Result<Box<dyn Committer + 'a>> {
        Ok(Box::new(Staging::new(&self.connection, text(folder)?, supervisor, workspace)?))
    }
}
