//! A shipped copy that several `-jt local` jobs use through one link in their working folder.
//!
//! The copy lies outside every job's workspace. Each job that uses it holds a shared lock, which
//! the system drops however the job ends. Whoever then gets the exclusive lock was the last user,
//! and removes the link and the copy.
//!
//! ```text
//! streamrun-lease-XXXX/lock        the file that is locked
//!                      link        points back at the link in the working folder
//!                      copy/NAME   what that link points at
//! ```

use std::fs::{
    File, {self},
};
use std::io::{
    ErrorKind, {self},
};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::removal::remove;

pub const PREFIX: &str = "streamrun-lease-";

pub struct Lease {
    folder: PathBuf,
    lock: File,
}

impl Lease {
    /// The lease's folder, if `target` is a leased copy.
    pub fn folder_of(target: &Path) -> Option<&Path> {
        let folder = target.ancestors().nth(2)?;
        folder.file_name()?.to_str()?.starts_with(PREFIX).then_some(folder)
    }

    /// Fills the new `folder` by moving the folder `copy` into it.
    pub fn create(folder: PathBuf, link: &Path, copy: &Path) -> io::Result<Self> {
        File::create_new(folder.join("lock"))?;
        let lease = Self::join(folder)?;
        symlink(link, lease.folder.join("link"))?;
        fs::rename(copy, lease.copy())?;
        Ok(lease)
    }

    /// Takes a shared lock. This blocks while the last user removes the copy, so the caller must
    /// check afterwards that the link is still there.
    pub fn join(folder: PathBuf) -> io::Result<Self> {
        let lock = open_lock(&folder)?;
        lock.lock_shared()?;
        Ok(Self { folder, lock })
    }

    pub fn copy(&self) -> PathBuf {
        self.folder.join("copy")
    }

    /// Removes the link and the copy unless a job still uses them, and says whether it did.
    pub fn remove_if_unused(folder: &Path) -> bool {
        let _lock = match open_lock(folder) {
            Ok(lock) if lock.try_lock().is_ok() => lock,
            // The job that made the folder was killed before it made the lock, so it is empty.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let _ = fs::remove_dir(folder);
                return true;
            }
            _ => return false,
        };
        if let Ok(link) = folder.join("link").read_link()
            && link.read_link().is_ok_and(|target| target.starts_with(folder))
        {
            let _ = fs::remove_file(link);
        }
        // The lock file goes last, so that a watchdog can finish a removal that was cut short.
        remove(&folder.join("copy"));
        remove(folder);
        true
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let _ = self.lock.unlock();
        Self::remove_if_unused(&self.folder);
    }
}

/// NFS gives an exclusive lock only on a file that is open for writing.
fn open_lock(folder: &Path) -> io::Result<File> {
    File::options().read(true).write(true).open(folder.join("lock"))
}
