//! Makes sure that a job leaves no process and no folder behind, however it ends.
//!
//! An interrupt stops the job in order. No code runs after SIGKILL, so a watchdog process is
//! told what to clean up, through a pipe that closes when the driver dies. Each message is a
//! tag byte, a number or a path, and a NUL.
//!
//! A task's program leads a process group. What leaves that group, as a daemon does, is still
//! known by the job's [`Mark`], and by its `TMPDIR`, which lies in the job's workspace.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fmt;
use std::fs::DirBuilder;
use std::io::{
    BufRead, PipeWriter, Write, {self},
};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

use super::lease::Lease;
use super::mark::Mark;
use super::removal::remove;
use super::{lease, os};
use crate::driver::base::diagnostic::diagnostic;

pub const WATCHDOG_ARGUMENT: &str = "__watchdog";
pub const WORKSPACE_PREFIX: &str = "streamrun-";
const STARTED: u8 = b'+';
const ENDED: u8 = b'-';
const PATH: u8 = b'/';
const WORKSPACE: u8 = b'w';
const MARK: u8 = b'm';
const LEASE: u8 = b'l';
/// In a job shorter than this, process numbers cannot have gone through their whole range.
const BRIEF: Duration = Duration::from_secs(1);

/// The work was stopped from outside, for a cause that is reported elsewhere.
#[derive(Debug)]
pub struct Stopped;

impl fmt::Display for Stopped {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("stopped, because the job is ending")
    }
}

impl std::error::Error for Stopped {}

pub struct Supervisor {
    watchdog: Child,
    messages: PipeWriter,
    paths: Mutex<Vec<PathBuf>>,
    workspace: OnceLock<PathBuf>,
    /// Set when the first task starts, so that a command that runs no tasks marks nothing.
    mark: OnceLock<Option<Mark>>,
    leases: Mutex<Vec<Lease>>,
    started: Instant,
    stopping: AtomicBool,
    /// The signal that interrupted the driver, or 0.
    signal: Arc<AtomicUsize>,
}

impl Supervisor {
    pub fn start() -> Result<Self> {
        let signal = Arc::new(AtomicUsize::new(0));
        // SIGHUP is left to the watchdog, because a handler would undo `nohup`.
        for number in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, signal.clone(), number as usize)?;
        }
        // A file past `ulimit -f` then gives an error, as a full disk does.
        signal_hook::flag::register(SIGXFSZ, Arc::default())?;
        let (listener, messages) = io::pipe()?;
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg(WATCHDOG_ARGUMENT)
            .stdin(listener)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0);
        let watchdog = command.spawn().context("cannot start the watchdog process")?;
        Ok(Self {
            watchdog,
            messages,
            paths: Mutex::default(),
            workspace: OnceLock::new(),
            mark: OnceLock::new(),
            leases: Mutex::default(),
            started: Instant::now(),
            stopping: AtomicBool::new(false),
            signal,
        })
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub fn signal(&self) -> Option<u8> {
        Some(self.signal.load(Ordering::Relaxed) as u8).filter(|&signal| signal != 0)
    }

    /// Fails with [`Stopped`] once the job is ending.
    pub fn check(&self) -> Result<()> {
        if self.stopping.load(Ordering::Relaxed) || self.signal().is_some() {
            Err(Stopped.into())
        } else {
            Ok(())
        }
    }

    /// Makes a folder of a new name, which is removed when the job ends.
    pub fn make_folder(&self, within: &Path, prefix: &str, mode: u32) -> io::Result<PathBuf> {
        new_folder(within, prefix, mode, |path| self.remove_at_end(path))
    }

    /// Makes the private folder that holds the tasks' own.
    pub fn make_workspace(&self, within: &Path) -> Result<&Path> {
        let folder = self.make_folder(within, WORKSPACE_PREFIX, 0o700).map_err(|error| {
            anyhow::anyhow!(
                diagnostic!("cannot write in {}: {error:#}", within.display())
                    .hint("give --tmp-dir another folder")
            )
        })?;
        self.send(WORKSPACE, folder.as_os_str().as_bytes());
        Ok(self.workspace.get_or_init(|| folder))
    }

    pub fn remove_at_end(&self, path: &Path) {
        self.send(PATH, path.as_os_str().as_bytes());
        if let Ok(mut paths) = self.paths.lock() {
            paths.push(path.to_owned());
        }
    }

    /// Moves `copy` out of the workspace, with the folder that holds it, so that other jobs can
    /// share it through `link`. Returns its new path.
    pub fn lease(&self, link: &Path, copy: &Path) -> Result<PathBuf> {
        let temporary = self.workspace.get().and_then(|workspace| workspace.parent());
        let ((temporary, holder), name) = (temporary.zip(copy.parent()).zip(copy.file_name()))
            .context("the job has no workspace")?;
        let announce = |path: &Path| self.send(LEASE, path.as_os_str().as_bytes());
        let lease =
            Lease::create(new_folder(temporary, lease::PREFIX, 0o700, announce)?, link, holder)?;
        let moved = lease.copy().join(name);
        self.hold(lease);
        Ok(moved)
    }

    /// Keeps another job's leased copy in place until this job ends too.
    pub fn join_lease(&self, folder: &Path) -> io::Result<()> {
        self.send(LEASE, folder.as_os_str().as_bytes());
        Lease::join(folder.to_owned()).map(|lease| self.hold(lease))
    }

    fn hold(&self, lease: Lease) {
        if let Ok(mut leases) = self.leases.lock() {
            leases.push(lease);
        }
    }

    /// Every process that the driver starts from now on is killed when the job ends.
    pub fn mark_children(&self) {
        let announce = |mark: &Mark| self.send(MARK, mark.number.to_string().as_bytes());
        self.mark.get_or_init(|| Mark::set().inspect(announce));
    }

    /// The group that `leader` leads is killed when the result is dropped.
    pub fn adopt(&self, leader: Pid) -> Group<'_> {
        self.send(STARTED, leader.as_raw_pid().to_string().as_bytes());
        Group { supervisor: self, leader }
    }

    fn send(&self, tag: u8, text: &[u8]) {
        // Without its watchdog a job still cleans up after everything but SIGKILL.
        let _ = (&self.messages).write_all(&[&[tag], text, &[0]].concat());
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        // The driver sheds the mark here, before the search for those that carry it.
        let mark = self.mark.take().flatten().map(|mark| mark.number);
        if let Some(workspace) = self.workspace.get() {
            let first = self.watchdog.id() as i32;
            let are_in_order = self.started.elapsed() < BRIEF
                && os::latest_pid().is_some_and(|latest| latest.as_raw_pid() >= first);
            kill_tasks(workspace, mark, if are_in_order { first } else { 0 });
        }
        self.leases.get_mut().into_iter().for_each(Vec::clear);
        self.paths.get_mut().into_iter().flatten().for_each(|path| remove(path));
        let _ = self.watchdog.kill().and_then(|()| self.watchdog.wait());
    }
}

pub struct Group<'a> {
    supervisor: &'a Supervisor,
    leader: Pid,
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        let _ = kill_process_group(self.leader, Signal::KILL);
        self.supervisor.send(ENDED, self.leader.as_raw_pid().to_string().as_bytes());
    }
}

/// `announce` hears the name before the folder exists, or a kill could fall between the two.
fn new_folder(
    within: &Path,
    prefix: &str,
    mode: u32,
    announce: impl Fn(&Path),
) -> io::Result<PathBuf> {
    let make = |path: &Path| {
        announce(path);
        DirBuilder::new().mode(mode).create(path)
    };
    let mut builder = tempfile::Builder::new();
    let made = builder.prefix(prefix).rand_bytes(12).disable_cleanup(true).make_in(within, make)?;
    Ok(made.path().to_owned())
}

/// The processes numbered above `after` that carry `mark`, or whose `TMPDIR` is under `folder`.
pub fn task_processes(folder: &Path, mark: Option<u64>, after: i32) -> impl Iterator<Item = Pid> {
    let setting = [b"TMPDIR=", folder.as_os_str().as_bytes(), b"/"].concat();
    os::processes(after).filter(move |&pid| {
        mark.is_some_and(|mark| os::has_lock_limit(pid, mark)) || os::has_variable(pid, &setting)
    })
}

pub fn kill_tasks(folder: &Path, mark: Option<u64>, after: i32) {
    // One may start another between the listing and the kill.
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

/// The watchdog's whole life.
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
