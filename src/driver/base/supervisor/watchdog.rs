//! The watchdog: a second process that cleans up after a driver that was killed with SIGKILL.
//!
//! The driver tells it what to clean up through a pipe, which closes when the driver dies. Each
//! message is a tag byte, a number or a path, and a NUL.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::io::{self, BufRead};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use rustix::process::{Signal, kill_process_group};

use super::lease::Lease;
use super::processes::kill_tasks;
use super::removal::remove;
use crate::driver::base::os;

/// The argument that makes the `streamrun` program run as the watchdog.
pub const WATCHDOG_ARGUMENT: &str = "__watchdog";

/// A task's process group has started.
pub const STARTED: u8 = b'+';
/// A task's process group has ended.
pub const ENDED: u8 = b'-';
/// A path to remove.
pub const PATH: u8 = b'/';
/// The folder that holds every task's `TMPDIR`.
pub const WORKSPACE: u8 = b'w';
/// The number of the job's process mark.
pub const MARK: u8 = b'm';
/// The folder of a lease that the job holds.
pub const LEASE: u8 = b'l';

/// The watchdog's main function: reads messages until the pipe closes, and then cleans up.
pub fn watch() {
    let (mut groups, mut paths, mut workspace) = (HashSet::new(), Vec::new(), None);
    let (mut mark, mut leases) = (None, Vec::new());
    for message in io::stdin().lock().split(0).map_while(Result::ok) {
        match &message[..] {
            [STARTED, digits @ ..] => groups.extend(os::parse_pid(digits)),
            [ENDED, digits @ ..] => groups.retain(|&group| Some(group) != os::parse_pid(digits)),
            [PATH, path @ ..] => paths.push(PathBuf::from(OsStr::from_bytes(path))),
            [WORKSPACE, path @ ..] => workspace = Some(PathBuf::from(OsStr::from_bytes(path))),
            [MARK, digits @ ..] => mark = crate::parse(digits).ok(),
            [LEASE, path @ ..] => leases.push(PathBuf::from(OsStr::from_bytes(path))),
            _ => {}
        }
    }
    for group in groups {
        let _ = kill_process_group(group, Signal::KILL);
    }
    workspace.inspect(|workspace| kill_tasks(workspace, mark, 0));
    paths.iter().for_each(|path| remove(path));
    // A dying driver may close its pipe a moment before it drops its locks.
    for _ in 0..20 {
        leases.retain(|folder| !Lease::remove_if_unused(folder));
        if leases.is_empty() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}
