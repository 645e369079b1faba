//! Finds and kills the processes of a job's tasks, including those that left their process group.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::driver::base::os;

/// The processes numbered above `after` that carry `mark`, or whose `TMPDIR` is under `folder`.
pub fn task_processes(folder: &Path, mark: Option<u64>, after: i32) -> impl Iterator<Item = Pid> {
    let setting = [b"TMPDIR=", folder.as_os_str().as_bytes(), b"/"].concat();
    os::processes(after).filter(move |&pid| {
        mark.is_some_and(|mark| os::has_lock_limit(pid, mark)) || os::has_variable(pid, &setting)
    })
}

/// Kills every process that [`task_processes`] finds.
pub fn kill_tasks(folder: &Path, mark: Option<u64>, after: i32) {
    // A process may start another between the listing and the kill, so repeat until none is left.
    for _ in 0..100 {
        let killed = |&pid: &Pid| {
            let was_running = !os::has_ended(pid);
            kill_process(pid, Signal::KILL).is_ok() && was_running
        };
        if task_processes(folder, mark, after).filter(killed).count() == 0 {
            return;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
