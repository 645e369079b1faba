//! Tells whether a file on HDFS is still the one that was listed.
//!
//! The client library gives no file id, so the access time stands in for one. HDFS sets it when it
//! creates a file, and an append leaves it alone. A read moves it, at most once an hour, but changes
//! nothing else. So a file is the same as long as each status that we see keeps either the access
//! time, or else the length and the modification time, of the one before.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use hdfs_native::client::FileStatus;
use hdfs_native::file::FileReader;

use super::connection::Connection;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::storage::status::{Change, Kind, Status, Version};

pub fn status_of(file: FileStatus) -> Status {
    let time = |millis| SystemTime::UNIX_EPOCH + Duration::from_millis(millis);
    Status {
        length: file.length as u64,
        modified: time(file.modification_time),
        mode: u32::from(file.permission) & 0o777,
        block_size: file.blocksize,
        replication: file.replication.map(u64::from),
        owner: Some(file.owner),
        group: Some(file.group),
        version: Version { changed: Some(time(file.access_time)), ..Version::default() },
        ..Status::new(if file.isdir { Kind::Folder } else { Kind::File })
    }
}

/// The files that have been opened, each by its path and the modification time that it was listed
/// with.
#[derive(Default)]
pub struct OpenedFiles(Mutex<HashMap<(String, SystemTime), Arc<ListedFile>>>);

impl OpenedFiles {
    pub fn get(&self, path: &str, listed: &Status) -> Arc<ListedFile> {
        let new = || Arc::new(ListedFile { path: path.to_owned(), last: listed.clone().into() });
        let mut files = self.0.lock().unwrap();
        files.entry((path.to_owned(), listed.modified)).or_insert_with(new).clone()
    }
}

pub struct ListedFile {
    pub path: String,
    /// The latest status that is known to be this file's. It is locked while the file is being
    /// opened, since that may move the access time.
    last: tokio::sync::Mutex<Status>,
}

impl ListedFile {
    pub async fn change(&self, connection: &Connection) -> io::Result<Option<Change>> {
        self.follow(connection, &mut *self.last.lock().await).await
    }

    /// Finds the file's blocks, or fails the job if the file has changed.
    pub async fn open(&self, connection: &Connection) -> io::Result<FileReader> {
        let mut last = self.last.lock().await;
        self.require_unchanged(connection, &mut last).await?;
        let reader = connection.call(&self.path, || connection.client.read(&self.path)).await?;
        self.require_unchanged(connection, &mut last).await.map(|()| reader)
    }

    async fn require_unchanged(
        &self,
        connection: &Connection,
        last: &mut Status,
    ) -> io::Result<()> {
        let Some(change) = self.follow(connection, last).await? else { return Ok(()) };
        let failure = diagnostic!("{} {change} during the job", connection.uri(&self.path));
        Err(io::Error::other(
            failure.hint("run on a copy, or when nothing writes to it").abort_job(),
        ))
    }

    /// A file that is gone shows no change, and fails the next task that opens it.
    async fn follow(
        &self,
        connection: &Connection,
        last: &mut Status,
    ) -> io::Result<Option<Change>> {
        let Some(now) = connection.status(&self.path).await?.map(status_of) else {
            return Ok(None);
        };
        let change = change_between(last, &now);
        if change.is_none() {
            *last = now;
        }
        Ok(change)
    }
}

/// The length and the modification time may move at different moments of one append, and nothing
/// on HDFS can be rewritten in place.
fn change_between(last: &Status, now: &Status) -> Option<Change> {
    let is_untouched = (now.length, now.modified) == (last.length, last.modified);
    if !is_untouched && now.version.changed != last.version.changed {
        Some(Change::Replaced)
    } else {
        (now.length < last.length).then_some(Change::Shrank { from: last.length, to: now.length })
    }
}
