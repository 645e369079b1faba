//! Watches a running program: its progress, its memory, and what it leaves running.

use std::io::PipeReader;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use signal_hook::consts::{SIGTTIN, SIGTTOU};

use super::clues::NEEDS_TERMINAL;
use super::command::Command;
use super::environment::TaskEnv;
use super::stdin::Feeding;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::os;
use crate::driver::base::supervisor::{Supervisor, kill_tasks, task_processes};

/// Hadoop hands input over through a buffer of this size.
pub const HADOOP_BUFFER: u64 = 128 << 10;
pub const TICK: Duration = Duration::from_millis(50);
/// How long the processes that outlive a program may hold its pipes open while idle.
const IDLE_ORPHANS: Duration = Duration::from_secs(5);

/// A program to run, with its environment and its limits.
pub struct Launch<'a> {
    pub command: &'a Command,
    pub task_env: &'a TaskEnv,
    /// The attempt's own folder, which holds its `TMPDIR`.
    pub private_folder: &'a Path,
    pub supervisor: &'a Supervisor,
    pub timeout: Option<Duration>,
    pub container: &'a Container,
    pub exit_code_counts: bool,
    pub may_leave_input: bool,
    /// The program stays in the driver's process group, so that it may read from the terminal.
    pub shares_terminal: bool,
    pub pipe_size: usize,
    pub notices: &'a Notices,
    /// What the program used. It is set when the program ends, even by failing.
    pub usage: OnceLock<os::Usage>,
}

/// The memory that a cluster gives a task and Hadoop's Java process together.
pub struct Container {
    pub bytes: u64,
    pub property: String,
}

pub struct Monitor<'a> {
    launch: &'a Launch<'a>,
    pid: Pid,
    input: &'a PipeReader,
    feeding: &'a Feeding,
    /// Hadoop sees a program read only when its buffer needs filling again.
    buffers_read: u64,
    pub progress: Instant,
    /// When the program was last seen running, or a process that it left behind was last seen busy.
    alive: Instant,
    last_check: Instant,
    pub peak_memory: u64,
}

impl<'a> Monitor<'a> {
    pub fn new(
        launch: &'a Launch<'a>,
        pid: Pid,
        input: &'a PipeReader,
        feeding: &'a Feeding,
    ) -> Self {
        let now = Instant::now();
        Self {
            launch,
            pid,
            input,
            feeding,
            buffers_read: 0,
            progress: now,
            alive: now,
            last_check: now,
            peak_memory: 0,
        }
    }

    /// Whether the program succeeded, once it has ended. It is not reaped.
    pub fn exit(&self) -> Result<Option<bool>> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(self.pid), options)?.map(|status| status.exit_status() == Some(0)))
    }

    /// Fails if the job is stopping, the program has timed out, or its orphans are idle.
    pub fn check(&mut self) -> Result<()> {
        self.launch.supervisor.check()?;
        if self.last_check.elapsed() < TICK {
            return Ok(());
        }
        self.last_check = Instant::now();
        match self.exit()? {
            None => {
                self.check_stopped()?;
                self.alive = self.last_check;
                self.peak_memory = self.peak_memory.max(os::peak_memory(self.pid));
            }
            Some(succeeded) => self.check_orphans(succeeded)?,
        }
        self.check_progress()
    }

    /// The system stops a program that uses the terminal from the background, and nothing would
    /// continue it.
    fn check_stopped(&self) -> Result<()> {
        let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        // The call fails if the program has just ended.
        let status = waitid(WaitId::Pid(self.pid), options).ok().flatten();
        let signal = status.and_then(|status| status.stopping_signal());
        if matches!(signal, Some(SIGTTIN | SIGTTOU)) && !self.launch.shares_terminal {
            let command = &self.launch.command.text;
            bail!(
                diagnostic!("{command:?} waits for the terminal").hint(NEEDS_TERMINAL).no_retry()
            );
        }
        Ok(())
    }

    /// Handles a program that has ended while other processes still hold its pipes open.
    fn check_orphans(&mut self, succeeded: bool) -> Result<()> {
        let Launch { command, private_folder, exit_code_counts, .. } = *self.launch;
        if !succeeded && exit_code_counts {
            // Killing them closes the pipes, and the exit is reported as the cause.
            let _ = rustix::process::kill_process_group(self.pid, rustix::process::Signal::KILL);
            kill_tasks(private_folder, None, 0);
        } else if self.orphans().any(os::is_busy) {
            self.alive = self.last_check;
        }
        if self.alive.max(self.progress).elapsed() > IDLE_ORPHANS {
            bail!(
                diagnostic!(
                    "{:?} ended, but a process that it started has kept its output open for {} \
                     idle seconds",
                    command.text,
                    IDLE_ORPHANS.as_secs()
                )
                .hint(
                    "Hadoop would wait for it until the task times out. End the script with \
                     `wait`, or start it as COMMAND > /dev/null 2>&1 &"
                )
                .no_retry()
            );
        }
        Ok(())
    }

    /// The processes in the program's group, and those that left it but kept its `TMPDIR`.
    fn orphans(&self) -> impl Iterator<Item = Pid> {
        let in_group = os::processes(0).filter(|&pid| os::is_in_group(pid, self.pid));
        in_group.chain(task_processes(self.launch.private_folder, None, 0))
    }

    fn check_progress(&mut self) -> Result<()> {
        let Some(timeout) = self.launch.timeout else { return Ok(()) };
        let waiting = rustix::io::ioctl_fionread(self.input)?;
        let buffers_read =
            self.feeding.written.load(Ordering::Relaxed).saturating_sub(waiting) / HADOOP_BUFFER;
        if buffers_read > self.buffers_read {
            (self.buffers_read, self.progress) = (buffers_read, Instant::now());
        } else if self.progress.elapsed() > timeout {
            bail!(
                diagnostic!(
                    "Timed out after {} secs: {} neither read, wrote nor reported",
                    timeout.as_secs_f64(),
                    self.launch.command.text
                )
                .hint(
                    "print reporter:status:TEXT on stderr during slow work, or raise \
                     mapreduce.task.timeout"
                )
            );
        }
        Ok(())
    }
}

impl Drop for Monitor<'_> {
    fn drop(&mut self) {
        let Container { bytes, property } = self.launch.container;
        // The Java process takes about a quarter of the usual container.
        if self.peak_memory > bytes / 4 * 3 {
            let message = format!(
                "{:?} used {} MB of memory, and a cluster kills a container that passes {} MB, \
                 Java included; give -D {property}={}",
                self.launch.command.text,
                self.peak_memory >> 20,
                bytes >> 20,
                ((self.peak_memory >> 20) + 512).next_multiple_of(512)
            );
            self.launch.notices.warn(Topic::Property(property.into()), message);
        }
    }
}
