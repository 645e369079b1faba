//! Runs one program to its end.
//!
//! One thread feeds its standard input, and the calling thread drains its other two pipes and
//! watches the clock. The driver keeps a reading end of the input pipe, so the feeder never
//! meets a broken pipe: once the child is gone, the caller reads out what it left, which both
//! measures that and lets the feeder finish.

use std::io::{
    PipeReader, Read, {self},
};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{
    ExitStatus, {self},
};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::Pid;

use super::diagnosis::Exited;
use super::environment::TaskEnv;
use super::monitor::{HADOOP_BUFFER, Launch, Monitor, TICK};
use super::stdin::{Feeding, Stdin};
use super::{command, diagnosis, noexec};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Topic;
use crate::driver::base::supervisor::Stopped;
use crate::driver::base::{os, threads};

/// On Hadoop a program can leave this much unread without a broken pipe: Hadoop's buffer and a
/// 64 KiB pipe.
const MAX_UNREAD: u64 = HADOOP_BUFFER + (64 << 10);
/// Fewer unread bytes get no notice: a program that generates records is often given a dummy input.
const NOTABLE_UNREAD: u64 = 512;

/// Consumes one of a child's output pipes.
pub trait Drain {
    /// Makes one read from `pipe`, which is ready.
    fn drain(&mut self, pipe: &mut dyn Read) -> Result<Drained>;
}

pub struct Drained {
    pub ended: bool,
    pub is_progress: bool,
}

impl Launch<'_> {
    /// Runs the program. `feed` writes its standard input, and `drains` read its standard output
    /// and standard error. If several things fail, the error is the one that caused the others.
    pub fn run<T: Send>(
        &self,
        feed: impl FnOnce(&mut Stdin) -> Result<T> + Send,
        drains: [&mut dyn Drain; 2],
    ) -> Result<T> {
        let [(input, to_input), (output, to_output), (errors, to_errors)] =
            [self.pipe()?, self.pipe()?, self.pipe()?];
        let feeding = Feeding::default();
        std::thread::scope(|scope| {
            // The feeder gets its first records ready while the child starts.
            let feeder = threads::spawn_in(scope, || feed(&mut Stdin::new(to_input, &feeding)?))?;
            // Whatever goes wrong, the feeder must be released and the child reaped.
            let pipes = [input.as_fd(), to_output.as_fd(), to_errors.as_fd()];
            let mut child = threads::catch_panic(|| self.spawn(pipes))
                .inspect_err(|_| drop(self.empty_input(&input, &feeding, false)))?;
            drop((to_output, to_errors));
            let pid = Pid::from_child(&child);
            let group = self.supervisor.adopt(pid);
            let mut monitor = Monitor::new(self, pid, &input, &feeding);
            let served = threads::catch_panic(|| {
                serve([output, errors], drains, &mut monitor).and_then(|()| wait(pid, &mut monitor))
            });
            // The child is not yet reaped, so its process group id cannot have been reused.
            drop(group);
            if self.shares_terminal {
                // It leads no group. The supervisor ends whatever it has started.
                let _ = child.kill();
            }
            let ended = self.reap(child, &monitor);
            let unread = self.empty_input(&input, &feeding, served.is_ok() && ended.is_ok());
            let fed = threads::outcome(feeder.join());
            served?;
            if fed.as_ref().is_err_and(|error| !error.is::<Stopped>()) {
                return fed;
            }
            ended.and_then(|()| self.check_unread(unread?)).and(fed)
        })
    }

    /// Records what the child used, and checks its exit status.
    fn reap(&self, child: process::Child, monitor: &Monitor) -> Result<()> {
        let (status, mut usage) = os::reap(child)?;
        usage.peak_memory = usage.peak_memory.max(monitor.peak_memory);
        let _ = self.usage.set(usage);
        self.check_exit(status)
    }

    /// Lets the feeder finish. After a success, counts what the child left unread.
    fn empty_input(
        &self,
        mut input: &PipeReader,
        feeding: &Feeding,
        succeeded: bool,
    ) -> io::Result<u64> {
        let allowed = match (succeeded, self.may_leave_input) {
            (false, _) => 0,
            (true, false) => MAX_UNREAD + 1,
            (true, true) => u64::MAX,
        };
        let unread = io::copy(&mut input.take(allowed), &mut io::sink());
        feeding.abandoned.store(true, Ordering::Relaxed);
        io::copy(&mut input, &mut io::sink()).and(unread)
    }

    fn pipe(&self) -> Result<(PipeReader, io::PipeWriter)> {
        let pipe = io::pipe().context("cannot make a pipe")?;
        os::grow_pipe(pipe.0.as_fd(), self.pipe_size);
        Ok(pipe)
    }

    fn spawn(&self, pipes: [BorrowedFd; 3]) -> Result<process::Child> {
        let TaskEnv { folder, variables, search_path, .. } = self.task_env;
        let program = self.command.locate(folder, search_path.as_deref());
        let program = program.ok_or_else(|| diagnosis::not_found(self.command, self.task_env))?;
        self.supervisor.mark_children();
        let start = |interpreter: &[std::ffi::OsString]| {
            let mut words = interpreter.iter().map(AsRef::as_ref).chain([program.as_os_str()]);
            let mut process = process::Command::new(words.next().unwrap_or_default());
            process
                .args(words)
                .args(self.command.arguments())
                .current_dir(folder)
                .env_clear()
                .envs(variables);
            if !self.shares_terminal {
                process.process_group(0);
            }
            let [stdin, stdout, stderr] = pipes.map(|pipe| pipe.try_clone_to_owned());
            process.stdin(stdin?).stdout(stdout?).stderr(stderr?).spawn()
        };
        let started = start(&[])
            .or_else(|error| start(&command::interpreter(&program, folder, &error).ok_or(error)?));
        started.map_err(|error| {
            let is_barred =
                error.kind() == io::ErrorKind::PermissionDenied && os::is_noexec(&program);
            match noexec::hint(self.task_env).filter(|_| is_barred) {
                Some(hint) => diagnostic!("cannot start {}: {error}", self.command.program())
                    .hint(hint)
                    .no_retry()
                    .into(),
                None => diagnosis::cannot_start(&program, self.task_env, error),
            }
        })
    }

    fn check_exit(&self, status: ExitStatus) -> Result<()> {
        if status.success() {
            return Ok(());
        } else if self.exit_code_counts {
            return Err(Exited(status).into());
        } else if status.signal().is_some() {
            let message = format!(
                "{:?} was ended by {status}, and stream.non.zero.exit.is.failure=false keeps its \
                 partial output; leave that setting out",
                self.command.text
            );
            self.notices.warn(Topic::IgnoredSignal, message);
        }
        Ok(())
    }

    fn check_unread(&self, bytes: u64) -> Result<()> {
        const CURE: &str = "read to the end, as in sh -c 'head; cat > /dev/null'";
        let command = &self.command.text;
        match bytes {
            _ if self.may_leave_input => {}
            0..NOTABLE_UNREAD => {}
            NOTABLE_UNREAD..=MAX_UNREAD => self.notices.warn(
                Topic::UnreadInput,
                format!(
                    "{command:?} left {bytes} bytes unread, and on a larger input would fail with \
                     Broken pipe; {CURE}"
                ),
            ),
            _ => bail!(
                diagnostic!(
                    "Broken pipe: {command:?} ended with more than 192 KiB of its input unread"
                )
                .hint(CURE)
            ),
        }
        Ok(())
    }
}

/// Waits until one of `descriptors` can be read, or for `timeout`, and says which can.
fn ready(descriptors: &[BorrowedFd], timeout: Duration) -> Result<Vec<bool>> {
    let mut polled: Vec<_> =
        descriptors.iter().map(|descriptor| PollFd::new(descriptor, PollFlags::IN)).collect();
    match poll(&mut polled, Some(&Timespec::try_from(timeout)?)) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {
            Ok(polled.iter().map(|each| !each.revents().is_empty()).collect())
        }
        Err(error) => Err(error.into()),
    }
}

fn serve(pipes: [PipeReader; 2], drains: [&mut dyn Drain; 2], monitor: &mut Monitor) -> Result<()> {
    let mut open: Vec<_> = pipes.into_iter().zip(drains).collect();
    while !open.is_empty() {
        let readable = ready(&Vec::from_iter(open.iter().map(|(pipe, _)| pipe.as_fd())), TICK)?;
        for index in (0..open.len()).rev().filter(|&index| readable[index]) {
            let (pipe, drain) = &mut open[index];
            let drained = drain.drain(pipe)?;
            if drained.is_progress {
                monitor.progress = Instant::now();
            }
            if drained.ended {
                open.remove(index);
            }
        }
        monitor.check()?;
    }
    Ok(())
}

/// Waits for the child to end, without reaping it.
fn wait(pid: Pid, monitor: &mut Monitor) -> Result<()> {
    let signal = os::exit_signal(pid);
    while monitor.exit()?.is_none() {
        monitor.check()?;
        match &signal {
            Some(signal) => drop(ready(&[signal.as_fd()], TICK)?),
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    Ok(())
}
