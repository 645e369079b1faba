//! The system calls that std lacks, and that Linux and macOS both have.

use std::fs::File;
use std::io;
use std::os::fd::IntoRawFd;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use rustix::process::Pid;

/// What a file system answers when it lacks a kind of rename.
const UNSUPPORTED: [Errno; 3] = [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP];

/// Renames, unless `to` exists.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Err(error) if UNSUPPORTED.contains(&error) => check_and_rename(from, to),
        result => Ok(result?),
    }
}

/// Swaps two paths in one step.
pub fn exchange(a: &Path, b: &Path) -> io::Result<()> {
    match renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE) {
        Err(error) if UNSUPPORTED.contains(&error) => exchange_in_steps(a, b),
        result => Ok(result?),
    }
}

/// rustix's `getpgid` panics on a kernel thread, whose group is 0.
pub fn is_in_group(pid: Pid, leader: Pid) -> bool {
    // SAFETY: the call takes no pointer.
    unsafe { libc::getpgid(pid.as_raw_pid()) == leader.as_raw_pid() }
}

/// The processor time that the calling thread has used.
pub fn thread_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live value of the type that the call fills.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

pub(super) fn no_usage() -> libc::rusage {
    // SAFETY: the type holds only integers.
    unsafe { std::mem::zeroed() }
}

/// Closes a file and returns the error that dropping it would ignore.
pub fn close(file: File) -> io::Result<()> {
    // SAFETY: the file hands its descriptor over, so nothing else closes it.
    let status = unsafe { libc::close(file.into_raw_fd()) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn check_and_rename(from: &Path, to: &Path) -> io::Result<()> {
    if to.symlink_metadata().is_ok() {
        return Err(io::ErrorKind::AlreadyExists.into());
    }
    std::fs::rename(from, to)
}

fn exchange_in_steps(a: &Path, b: &Path) -> io::Result<()> {
    let aside = a.with_added_extension("old");
    std::fs::rename(b, &aside)?;
    std::fs::rename(a, b).inspect_err(|_| _ = std::fs::rename(&aside, b))?;
    std::fs::rename(aside, a)
}

pub fn parse_pid(digits: &[u8]) -> Option<Pid> {
    Pid::from_raw(crate::parse::<i32>(digits).ok()?.max(0))
}
