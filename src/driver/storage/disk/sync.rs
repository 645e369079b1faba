//! Gets a job's output onto the disk, so that a crash cannot leave half of it.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use anyhow::{Context, Result};

use crate::driver::base::supervisor::Supervisor;
use crate::driver::base::{os, threads};

/// Syncs that wait at the same time share one journal commit and one flush of the disk's cache.
/// For 2,000 small files on ext4, that cut the wait from 0.9 s to 0.2 s.
const MOST_THREADS: usize = 16;
const PATHS_FOR_A_THREAD: usize = 8;

/// Waits until `folder` and all the files and folders in it are on the disk.
pub fn sync_tree(folder: &Path, supervisor: &Supervisor) -> Result<()> {
    let mut paths = Vec::new();
    list_tree(folder, &mut paths).with_context(|| format!("cannot list {}", folder.display()))?;
    let next = AtomicUsize::new(0);
    let work = || {
        std::iter::from_fn(|| paths.get(next.fetch_add(1, Relaxed)))
            .try_for_each(|path| supervisor.check().and_then(|()| sync(path)))
    };
    // Each thread holds a file open, and most of a low limit on those is left to the driver.
    let open_files = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let most = open_files.map_or(MOST_THREADS, |files| MOST_THREADS.min(files as usize / 8));
    thread::scope(|scope| {
        // This thread works too, so one that cannot start only costs time.
        let others: Vec<_> = (1..most.min(paths.len() / PATHS_FOR_A_THREAD))
            .map_while(|_| threads::spawn_in(scope, work).ok())
            .collect();
        work()?;
        others.into_iter().try_for_each(|other| threads::outcome(other.join()))
    })
}

/// Links, pipes and the like have no contents, so the sync of their folder covers them.
fn list_tree(folder: &Path, paths: &mut Vec<PathBuf>) -> io::Result<()> {
    match folder.read_dir() {
        // `sync` deals with a folder that a task has locked.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
        entries => {
            for entry in entries? {
                let entry = entry?;
                match entry.file_type()? {
                    kind if kind.is_dir() => list_tree(&entry.path(), paths)?,
                    kind if kind.is_file() => paths.push(entry.path()),
                    _ => {}
                }
            }
        }
    }
    paths.push(folder.to_owned());
    Ok(())
}

/// Waits until a file's contents, or a folder's names, are on the disk.
pub fn sync(path: &Path) -> Result<()> {
    let synced = match File::open(path) {
        // What we may write but not read can only be synced along with everything else.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            rustix::fs::sync();
            Ok(())
        }
        opened => opened.and_then(|file| os::sync(&file)),
    };
    unless_unsupported(synced).with_context(|| not_on_disk(path))
}

pub fn not_on_disk(path: &Path) -> String {
    format!("cannot write {} to the disk", path.display())
}

/// Some file systems have no sync, above all for folders.
pub fn unless_unsupported(synced: io::Result<()>) -> io::Result<()> {
    match synced {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        other => other,
    }
}
