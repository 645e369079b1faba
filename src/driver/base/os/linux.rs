//! The system calls that differ between systems, as Linux has them.

use std::fs::File;
use std::io::{self, PipeWriter};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use memmap2::{Advice, MmapMut, UncheckedAdvice};
use rustix::fs::FallocateFlags;
use rustix::pipe::{IoSliceRaw, SpliceFlags};
use rustix::process::{Pid, Resource, Rlimit};

use super::portable::{no_usage, parse_pid};

/// Asks for a larger pipe buffer. A failure is ignored, since a small pipe is only slower.
pub fn grow_pipe(pipe: BorrowedFd, bytes: usize) {
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, bytes);
}

/// Asks the kernel to allocate all pages of `memory` now, which saves a fault for each page.
pub fn populate(memory: &MmapMut, with_huge_pages: bool) {
    let _ = memory.advise(if with_huge_pages { Advice::HugePage } else { Advice::NoHugePage });
    let _ = memory.advise(Advice::PopulateWrite);
}

/// Frees the pages of `memory` under a lock that other threads may share. It is then quick to drop.
pub fn free_pages(memory: &mut MmapMut) {
    // SAFETY: nothing else borrows the memory, whose bytes become zeros. On two cores this halves
    // the time that a sort takes to end.
    let _ = unsafe { memory.unchecked_advise(UncheckedAdvice::DontNeed) };
}

/// Whether the kernel gives huge pages to a process that asks for them.
pub fn has_huge_pages() -> bool {
    static ARE_ON: LazyLock<bool> = LazyLock::new(|| {
        let setting = std::fs::read("/sys/kernel/mm/transparent_hugepage/enabled");
        setting.is_ok_and(|setting| !setting.contains_str("[never]"))
    });
    *ARE_ON
}

/// Takes disk space for a part of a file that is about to be written, and says whether it tried. That
/// spares ext4 a reservation for each 4 KiB, which is a third of a write's time. Other file systems are
/// left alone, because some would then not compress the file.
pub fn reserve_disk(file: &File, offset: u64, length: u64) -> bool {
    let is_ext4 = rustix::fs::fstatfs(file).is_ok_and(|it| it.f_type == libc::EXT4_SUPER_MAGIC);
    if is_ext4 {
        let _ = rustix::fs::fallocate(file, FallocateFlags::KEEP_SIZE, offset, length);
    }
    is_ext4
}

/// Frees the disk space of a part of a file that will not be read again, if the system can.
pub fn release_disk(file: &File, offset: u64, length: u64) {
    let _ = rustix::fs::fallocate(
        file,
        FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE,
        offset,
        length,
    );
}

/// A hint to drop this part of a file from the page cache. Pages not yet on disk are written.
pub fn release_cache(file: &File, offset: u64, length: u64) {
    if length > 0 {
        let _ =
            rustix::fs::fadvise(file, offset, length.try_into().ok(), rustix::fs::Advice::DontNeed);
    }
}

/// A hint to start writing this part of a file to the disk. It does not wait, and the pages
/// stay in the cache for whoever reads the file next. On ext4 it cut the last sync of
/// 256 MiB from over 50 ms to under 5. Neither std nor rustix has this call.
pub fn start_write_back(file: &File, offset: u64, length: u64) {
    const SYNC_FILE_RANGE_WRITE: u32 = 2;
    // SAFETY: this is the C library's signature, and the call takes no pointer.
    unsafe extern "C" {
        safe fn sync_file_range(file: BorrowedFd, offset: i64, length: i64, flags: u32) -> i32;
    }
    sync_file_range(file.as_fd(), offset as i64, length as i64, SYNC_FILE_RANGE_WRITE);
}

/// Moves bytes of a file into a pipe without copying them. Some file systems refuse this.
pub fn splice(file: &File, mut at: u64, length: usize, pipe: BorrowedFd) -> io::Result<usize> {
    Ok(rustix::pipe::splice(file, Some(&mut at), pipe, None, length, SpliceFlags::NONBLOCK)?)
}

/// Puts references to memory into a pipe, without copying it. The reader gets whatever the memory
/// holds when it reads, so the caller must not write there again. It may unmap it.
pub fn lend(bytes: &[u8], pipe: &PipeWriter) -> io::Result<usize> {
    let (slices, flags) = ([IoSliceRaw::from_slice(bytes)], SpliceFlags::NONBLOCK);
    // SAFETY: the call would write to the slices only if it were given a pipe's reading end.
    // It takes a twentieth off the processor time of a sort.
    Ok(unsafe { rustix::pipe::vmsplice(pipe, &slices, flags) }?)
}

/// A descriptor that becomes readable when the process ends.
pub fn exit_signal(pid: Pid) -> Option<OwnedFd> {
    rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty()).ok()
}

/// Waits until a file's contents, or a folder's names, are on the disk.
pub fn sync(file: &File) -> io::Result<()> {
    file.sync_all()
}

fn read_proc(pid: Pid, file: &str) -> Vec<u8> {
    std::fs::read(format!("/proc/{}/{file}", pid.as_raw_pid())).unwrap_or_default()
}

/// The peak resident bytes of a reaped child, or 0 if they are not known. Linux credits a child
/// with the peak of the parent that started it, so only a higher figure is the child's own.
pub(super) fn reaped_peak_memory(usage: &libc::rusage) -> u64 {
    let mut own = no_usage();
    // SAFETY: the pointer is to a live value of the type that the call fills.
    unsafe { libc::getrusage(libc::RUSAGE_SELF, &mut own) };
    if usage.ru_maxrss > own.ru_maxrss { usage.ru_maxrss as u64 * 1024 } else { 0 }
}

/// The peak resident bytes of a process and its living descendants.
pub fn peak_memory(pid: Pid) -> u64 {
    let status = read_proc(pid, "status");
    let line = status.lines().find_map(|line| line.strip_prefix(b"VmHWM:"));
    let own =
        line.and_then(|line| crate::parse::<u64>(line.trim_ascii().strip_suffix(b" kB")?).ok());
    let children = read_proc(pid, &format!("task/{}/children", pid.as_raw_pid()));
    own.unwrap_or(0) * 1024
        + children.split_str(" ").filter_map(parse_pid).map(peak_memory).sum::<u64>()
}

/// Whether a process is computing or waiting for a disk, and not asleep.
pub fn is_busy(pid: Pid) -> bool {
    let threads = std::fs::read_dir(format!("/proc/{}/task", pid.as_raw_pid()));
    threads.into_iter().flatten().flatten().any(|thread| {
        let stat = std::fs::read(thread.path().join("stat")).unwrap_or_default();
        stat.rsplit_once_str(") ")
            .is_some_and(|(_, rest)| matches!(rest.first(), Some(b'R' | b'D')))
    })
}

/// The processes whose ids are above `after`, and perhaps their threads. The listing is lazy, so it
/// includes any that start while it is read.
pub fn processes(after: i32) -> Box<dyn Iterator<Item = Pid>> {
    if after == 0 {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        return Box::new(
            entries.filter_map(|entry| parse_pid(entry.file_name().as_encoded_bytes())),
        );
    }
    // Trying the few recent ids is quicker than listing all the older processes too.
    let mut latest = after;
    let is_assigned = move |&id: &i32| {
        if id > latest {
            latest = latest_pid().map_or(0, Pid::as_raw_pid);
        }
        id <= latest
    };
    let recent = (after + 1..).take_while(is_assigned).filter_map(Pid::from_raw);
    Box::new(recent.filter(|&pid| rustix::process::test_kill_process(pid).is_ok()))
}

/// The process id that the kernel assigned most recently.
pub fn latest_pid() -> Option<Pid> {
    parse_pid(std::fs::read("/proc/loadavg").ok()?.trim_ascii().rsplit_str(" ").next()?)
}

/// Whether a process has a variable that starts with `setting`.
pub fn has_variable(pid: Pid, setting: &[u8]) -> bool {
    read_proc(pid, "environ").split_str("\0").any(|each| each.starts_with(setting))
}

/// Whether a process is gone, or only waits to be reaped.
pub fn has_ended(pid: Pid) -> bool {
    read_proc(pid, "cmdline").is_empty()
}

/// This process's soft limit on file locks, if it has one.
pub fn lock_limit() -> Option<u64> {
    rustix::process::getrlimit(Resource::Locks).current
}

/// Says whether the limits could be set.
pub fn set_lock_limit(soft: Option<u64>, hard: Option<u64>) -> bool {
    rustix::process::setrlimit(Resource::Locks, Rlimit { current: soft, maximum: hard }).is_ok()
}

/// Whether a process's soft or hard limit on file locks is `limit`.
pub fn has_lock_limit(pid: Pid, limit: u64) -> bool {
    let limits = read_proc(pid, "limits");
    let line = limits.lines().find_map(|line| line.strip_prefix(b"Max file locks"));
    line.unwrap_or_default().split_str(" ").any(|word| word == limit.to_string().as_bytes())
}

/// Whether `path` is on a file system from which no program may be run.
pub fn is_noexec(path: &Path) -> bool {
    rustix::fs::statvfs(path)
        .is_ok_and(|system| system.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC))
}

/// The machine's memory in bytes, or the container's if that is less.
pub fn memory() -> Option<u64> {
    let read = |path: &Path| std::fs::read_to_string(path).ok();
    let info = read("/proc/meminfo".as_ref())?;
    let kibibytes: u64 = info.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse().ok()?;
    let groups = read("/proc/self/cgroup".as_ref()).unwrap_or_default();
    let limits = groups.lines().flat_map(|line| {
        let (folder, file) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (format!("/sys/fs/cgroup{group}"), "memory.max"),
            [_, "memory", group] => {
                (format!("/sys/fs/cgroup/memory{group}"), "memory.limit_in_bytes")
            }
            _ => return Vec::new(),
        };
        let within =
            Path::new(&folder).ancestors().take_while(|up| up.starts_with("/sys/fs/cgroup"));
        within.filter_map(|up| read(&up.join(file))?.trim().parse().ok()).collect()
    });
    limits.chain([kibibytes << 10]).min()
}
