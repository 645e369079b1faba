//! Runs one program to its end.
//!
//! One thread feeds its standard input, and the calling thread drains its other two pipes and
//! watches the clock. The driver keeps a reading end of the input pipe, so the feeder never
//! meets a broken pipe: once the child is gone, the caller reads out what it left, which both
//! measures that and lets the feeder finish.

use std::io::{self, PipeReader, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, ExitStatus};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use super::command::{self, Command};
use super::environment::World;
use super::stdin::{Feeding, Stdin};
use super::supervisor::{Stopped, Supervisor};
use crate::driver::os;

/// Hadoop hands input over through a buffer of this size.
const HADOOP_BUFFER: u64 = 128 << 10;
/// A program may leave that buffer and a 64 KiB pipe unread.
const MOST_UNREAD: u64 = HADOOP_BUFFER + (64 << 10);
const TICK: Duration = Duration::from_millis(50);

/// Takes one of a child's output pipes.
pub trait Drain {
    /// Reads once.
    fn drain(&mut self, pipe: &mut dyn Read) -> Result<Drained>;
}

pub struct Drained {
    pub ended: bool,
    pub is_progress: bool,
}

pub struct Launch<'a> {
    pub command: &'a Command,
    pub world: &'a World,
    pub supervisor: &'a Supervisor,
    pub timeout: Option<Duration>,
    pub exit_code_counts: bool,
    pub may_leave_input: bool,
    pub pipe_size: usize,
}

impl Launch<'_> {
    /// `drains` take standard output and standard error. The error is the first cause.
    pub fn run<T: Send>(
        &self,
        feed: impl FnOnce(&mut Stdin) -> Result<T> + Send,
        drains: [&mut dyn Drain; 2],
    ) -> Result<T> {
        let [(mut input, to_input), (output, to_output), (errors, to_errors)] =
            [self.pipe()?, self.pipe()?, self.pipe()?];
        let mut child = self.spawn([input.as_fd(), to_output.as_fd(), to_errors.as_fd()])?;
        drop((to_output, to_errors));
        let (group, feeding) = (self.supervisor.adopt(Pid::from_child(&child)), Feeding::default());
        std::thread::scope(|scope| {
            let feeder = scope.spawn(|| feed(&mut Stdin { pipe: to_input, feeding: &feeding }));
            let mut clock = Clock {
                launch: self,
                input: &input,
                feeding: &feeding,
                buffers_read: 0,
                progress: Instant::now(),
            };
            let served = serve([output, errors], drains, &mut clock)
                .and_then(|()| wait(Pid::from_child(&child), &mut clock));
            // The child is not yet reaped, so its group's number cannot have gone to another.
            drop(group);
            let ended = child.wait().map_err(Into::into).and_then(|status| self.judge(status));
            let allowed = match (served.is_ok() && ended.is_ok(), self.may_leave_input) {
                (false, _) => 0,
                (true, false) => MOST_UNREAD + 1,
                (true, true) => u64::MAX,
            };
            let unread = io::copy(&mut input.by_ref().take(allowed), &mut io::sink());
            feeding.abandoned.store(true, Ordering::Relaxed);
            io::copy(&mut input, &mut io::sink())?;
            let fed = feeder
                .join()
                .map_err(|_| anyhow!("the thread that feeds the program ended early"))?;
            served?;
            if fed.as_ref().is_err_and(|error| !error.is::<Stopped>()) {
                return fed;
            }
            ended?;
            if unread? > MOST_UNREAD && !self.may_leave_input {
                bail!(
                    "Broken pipe: {:?} ended with more than 192 KiB of its input unread\n\
                     hint: read to the end, as in sh -c 'head; cat > /dev/null'",
                    self.command.text
                );
            }
            fed
        })
    }

    fn pipe(&self) -> Result<(PipeReader, io::PipeWriter)> {
        let pipe =
            io::pipe().context("cannot make a pipe\nhint: lower --threads, or raise ulimit -n")?;
        os::grow_pipe(pipe.0.as_fd(), self.pipe_size);
        Ok(pipe)
    }

    fn spawn(&self, pipes: [BorrowedFd; 3]) -> Result<process::Child> {
        let World { folder, variables, search_path } = self.world;
        let program = self.command.locate(folder, search_path.as_deref())?;
        let start = |interpreter: &[std::ffi::OsString]| {
            let mut words = interpreter.iter().map(AsRef::as_ref).chain([program.as_os_str()]);
            let mut process = process::Command::new(words.next().unwrap_or_default());
            process
                .args(words)
                .args(self.command.arguments())
                .current_dir(folder)
                .env_clear()
                .envs(variables)
                .process_group(0);
            let [stdin, stdout, stderr] = pipes.map(|pipe| pipe.try_clone_to_owned());
            process.stdin(stdin?).stdout(stdout?).stderr(stderr?).spawn()
        };
        let started = start(&[])
            .or_else(|error| start(&command::interpreter(&program, folder, &error).ok_or(error)?));
        started.map_err(|error| command::cannot_start(&program, &error))
    }

    fn judge(&self, status: ExitStatus) -> Result<()> {
        if status.success() || !self.exit_code_counts {
            return Ok(());
        }
        let code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0));
        let signal = status.signal().map_or(String::new(), |_| format!(", by {status}"));
        let hint = self
            .command
            .unshipped_hint(&self.world.folder)
            .map_or(String::new(), |hint| format!("\n{hint}"));
        bail!("subprocess failed with code {code}{signal}: {}{hint}", self.command.text)
    }
}

/// Ends the wait when the job stops or the child makes no progress.
struct Clock<'a> {
    launch: &'a Launch<'a>,
    input: &'a PipeReader,
    feeding: &'a Feeding,
    /// Hadoop sees a program read only when its buffer needs filling again.
    buffers_read: u64,
    progress: Instant,
}

impl Clock<'_> {
    fn check(&mut self) -> Result<()> {
        self.launch.supervisor.check()?;
        let Some(timeout) = self.launch.timeout.filter(|_| self.progress.elapsed() >= TICK) else {
            return Ok(());
        };
        let waiting = rustix::io::ioctl_fionread(self.input)?;
        let buffers_read =
            self.feeding.written.load(Ordering::Relaxed).saturating_sub(waiting) / HADOOP_BUFFER;
        if buffers_read > self.buffers_read {
            (self.buffers_read, self.progress) = (buffers_read, Instant::now());
        } else if self.progress.elapsed() > timeout {
            bail!(
                "Timed out after {} secs: {} neither read, wrote nor reported\n\
                 hint: print reporter:status:TEXT on stderr during slow work, or raise mapreduce.task.timeout",
                timeout.as_secs_f64(),
                self.launch.command.text
            );
        }
        Ok(())
    }
}

/// Waits until one of `descriptors` can be read, or for `patience`, and says which can.
fn ready(descriptors: &[BorrowedFd], patience: Duration) -> Result<Vec<bool>> {
    let mut polled: Vec<_> =
        descriptors.iter().map(|descriptor| PollFd::new(descriptor, PollFlags::IN)).collect();
    match poll(&mut polled, Some(&Timespec::try_from(patience)?)) {
        Ok(_) | Err(rustix::io::Errno::INTR) => {
            Ok(polled.iter().map(|each| !each.revents().is_empty()).collect())
        }
        Err(error) => Err(error.into()),
    }
}

fn serve(pipes: [PipeReader; 2], drains: [&mut dyn Drain; 2], clock: &mut Clock) -> Result<()> {
    let mut open: Vec<_> = pipes.into_iter().zip(drains).collect();
    while !open.is_empty() {
        let readable = ready(&Vec::from_iter(open.iter().map(|(pipe, _)| pipe.as_fd())), TICK)?;
        for index in (0..open.len()).rev().filter(|&index| readable[index]) {
            let (pipe, drain) = &mut open[index];
            let drained = drain.drain(pipe)?;
            if drained.is_progress {
                clock.progress = Instant::now();
            }
            if drained.ended {
                open.remove(index);
            }
        }
        clock.check()?;
    }
    Ok(())
}

/// Waits for the child to end, without reaping it.
fn wait(pid: Pid, clock: &mut Clock) -> Result<()> {
    let signal = os::exit_signal(pid);
    while waitid(
        WaitId::Pid(pid),
        WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT,
    )?
    .is_none()
    {
        clock.check()?;
        match &signal {
            Some(signal) => drop(ready(&[signal.as_fd()], TICK)?),
            None => std::thread::sleep(Duration::from_millis(1)),
        }
    }
    Ok(())
}
