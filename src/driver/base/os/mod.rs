//! The system calls that std lacks. `linux` and `macos` define the same functions.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod portable;

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("the driver needs Linux or macOS; on Windows, build it under WSL");

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::time::Duration;

#[cfg(target_os = "linux")]
pub use self::linux::*;
#[cfg(target_os = "macos")]
pub use self::macos::*;
pub use self::portable::*;

/// What a process used, together with the children that it waited for.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub processor_time: Duration,
    /// In resident bytes. It is 0 if it is not known.
    pub peak_memory: u64,
}

/// Waits for a child to end. Unlike `Child::wait`, it also returns what the child used.
pub fn reap(child: Child) -> io::Result<(ExitStatus, Usage)> {
    let (mut status, mut usage) = (0, no_usage());
    // SAFETY: the pointers are to live values of the types that the call fills.
    while unsafe { libc::wait4(child.id() as i32, &mut status, 0, &mut usage) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    let duration =
        |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let processor_time = duration(usage.ru_utime) + duration(usage.ru_stime);
    Ok((
        ExitStatus::from_raw(status),
        Usage { processor_time, peak_memory: reaped_peak_memory(&usage) },
    ))
}
