//! The system calls that differ between systems, as macOS has them. `linux` describes each one.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::path::Path;
use std::{io, mem, ptr};

use bstr::ByteSlice;
use memmap2::MmapMut;
use rustix::process::Pid;

/// Room for the processes that start between counting them and listing them.
const SPARE_PIDS: usize = 64;

// macOS has no counterpart of these hints and shortcuts. Their callers get the same result
// without them.

pub fn grow_pipe(_: BorrowedFd, _: usize) {}

pub fn populate(_: &MmapMut, _: bool) {}

pub fn free_pages(_: &mut MmapMut) {}

pub fn has_huge_pages() -> bool {
    false
}

pub fn reserve_disk(_: &File, _: u64, _: u64) -> bool {
    false
}

pub fn release_disk(_: &File, _: u64, _: u64) {}

pub fn release_cache(_: &File, _: u64, _: u64) {}

pub fn start_write_back(_: &File, _: u64, _: u64) {}

pub fn splice(_: &File, _: u64, _: usize, _: BorrowedFd) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn lend(_: &[u8], _: &io::PipeWriter) -> io::Result<usize> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn exit_signal(_: Pid) -> Option<OwnedFd> {
    None
}

pub fn latest_pid() -> Option<Pid> {
    None
}

// macOS has no limit on file locks, and no way to read another process's limits. A job's
// processes therefore carry no mark, and are found by their process group and their `TMPDIR`.

pub fn lock_limit() -> Option<u64> {
    None
}

pub fn set_lock_limit(_: Option<u64>, _: Option<u64>) -> bool {
    false
}

pub fn has_lock_limit(_: Pid, _: u64) -> bool {
    false
}

/// `sync_all` uses `F_FULLFSYNC`, which also flushes the disk's own cache. Network file systems
/// refuse that call, and have only `fsync`.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all().or_else(|error| match error.raw_os_error() {
        Some(libc::ENOTSUP | libc::ENOTTY | libc::EINVAL) => Ok(rustix::fs::fsync(file)?),
        _ => Err(error),
    })
}

/// macOS gives this figure in bytes.
pub(super) fn reaped_peak_memory(usage: &libc::rusage) -> u64 {
    usage.ru_maxrss as u64
}

/// This adds up each process's peak footprint, the figure that Activity Monitor calls memory.
pub fn peak_memory(pid: Pid) -> u64 {
    let pid = pid.as_raw_pid();
    // SAFETY: the type holds only integers, and is the one that `RUSAGE_INFO_V4` fills.
    let own = unsafe {
        let mut usage: libc::rusage_info_v4 = mem::zeroed();
        libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V4, (&raw mut usage).cast());
        usage.ri_lifetime_max_phys_footprint
    };
    // SAFETY: `list_pids` passes a buffer of the size that it states.
    let children = list_pids(|buffer, size| unsafe { libc::proc_listchildpids(pid, buffer, size) });
    own + children.map(peak_memory).sum::<u64>()
}

pub fn is_busy(pid: Pid) -> bool {
    task_info(pid).is_some_and(|task| task.pti_numrunning > 0)
}

/// A process that only waits to be reaped has no task any more.
pub fn has_ended(pid: Pid) -> bool {
    task_info(pid).is_none()
}

fn task_info(pid: Pid) -> Option<libc::proc_taskinfo> {
    let size = size_of::<libc::proc_taskinfo>() as c_int;
    // SAFETY: the type holds only integers, and the call writes at most `size` bytes.
    unsafe {
        let mut task: libc::proc_taskinfo = mem::zeroed();
        let buffer = (&raw mut task).cast();
        let filled = libc::proc_pidinfo(pid.as_raw_pid(), libc::PROC_PIDTASKINFO, 0, buffer, size);
        (filled == size).then_some(task)
    }
}

pub fn processes(after: i32) -> impl Iterator<Item = Pid> {
    // SAFETY: `list_pids` passes a buffer of the size that it states.
    let all = list_pids(|buffer, size| unsafe { libc::proc_listallpids(buffer, size) });
    all.filter(move |pid| pid.as_raw_pid() > after)
}

/// `list` fills a buffer whose size is in bytes, and returns a number of ids. Given no buffer, it
/// returns how many there may be.
fn list_pids(list: impl Fn(*mut c_void, c_int) -> c_int) -> impl Iterator<Item = Pid> {
    let mut pids: Vec<libc::pid_t> = vec![0; list(ptr::null_mut(), 0).max(0) as usize + SPARE_PIDS];
    let count = list(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int);
    pids.into_iter().take(count.max(0) as usize).filter_map(Pid::from_raw)
}

/// macOS may hide the environment of its own protected programs.
pub fn has_variable(pid: Pid, setting: &[u8]) -> bool {
    // The answer is the number of arguments, and then the program's path, its arguments and its
    // variables. Each of those ends in a zero byte.
    let answer = sysctl([libc::CTL_KERN, libc::KERN_PROCARGS2, pid.as_raw_pid()]);
    answer.is_some_and(|answer| answer.split_str("\0").any(|each| each.starts_with(setting)))
}

pub fn is_noexec(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|system| system.f_flags & libc::MNT_NOEXEC as u32 != 0)
}

pub fn memory() -> Option<u64> {
    Some(u64::from_ne_bytes(sysctl([libc::CTL_HW, libc::HW_MEMSIZE])?.try_into().ok()?))
}

/// Reads one of the kernel's values. The first call asks for its size.
fn sysctl<const N: usize>(mut name: [c_int; N]) -> Option<Vec<u8>> {
    let mut read = |buffer: *mut c_void, mut size: usize| {
        // SAFETY: `name` has `N` numbers, and `buffer` is null or has room for `size` bytes.
        let status = unsafe {
            libc::sysctl(name.as_mut_ptr(), N as u32, buffer, &mut size, ptr::null_mut(), 0)
        };
        (status == 0).then_some(size)
    };
    // The value may grow between the two calls.
    let mut value = vec![0_u8; read(ptr::null_mut(), 0)? + 4096];
    let size = read(value.as_mut_ptr().cast(), value.len())?;
    value.truncate(size);
    Some(value)
}
