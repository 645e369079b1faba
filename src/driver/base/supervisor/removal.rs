//! Removes what a job leaves on disk.

use std::fs::{
    Permissions, {self},
};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

use anyhow::Result;

use crate::driver::base::threads;

/// No more folders than this wait for the sweeper, so they cannot fill the disk.
const MOST_WAITING: usize = 2;

/// A thread that removes folders while the job goes on. Removing even an empty one can wait for the disk.
pub struct Sweeper {
    folders: SyncSender<PathBuf>,
    thread: JoinHandle<Result<()>>,
}

impl Sweeper {
    pub fn start() -> Result<Self> {
        let (folders, waiting) = sync_channel::<PathBuf>(MOST_WAITING);
        let thread = threads::spawn(move || {
            waiting.iter().for_each(|folder| remove(&folder));
            Ok(())
        })?;
        Ok(Self { folders, thread })
    }

    /// Says whether it will remove `folder`. It declines if it is behind.
    pub fn takes(&self, folder: &Path) -> bool {
        self.folders.try_send(folder.to_owned()).is_ok()
    }

    pub fn finish(self) {
        drop(self.folders);
        let _ = self.thread.join();
    }
}

/// Removes a folder or a link, as far as it can. A task may have made its folders read-only.
pub fn remove(path: &Path) {
    fn make_writable(folder: &Path) {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| make_writable(&entry.path()));
    }
    if fs::remove_dir_all(path).is_err()
        && path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
    {
        make_writable(path);
        let _ = fs::remove_dir_all(path);
    }
}
