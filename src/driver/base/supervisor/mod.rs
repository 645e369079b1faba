//! Makes sure that a job leaves no process and no folder behind, however it ends.
//!
//! SIGINT and SIGTERM stop the job in an orderly way, and dropping the [`Supervisor`] cleans up.
//! No code runs after SIGKILL, so a [`watchdog`] process is also told what to clean up.
//!
//! A task's program leads a process group. A process that leaves that group, as a daemon does, is
//! still found by the job's [`Mark`], or by its `TMPDIR`, which lies in the job's workspace.

mod lease;
mod mark;
mod processes;
mod removal;
mod watchdog;

use std::fmt;
use std::fs::DirBuilder;
use std::io::{self, PipeWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

pub use self::lease::Lease;
use self::mark::Mark;
pub use self::processes::{kill_tasks, task_processes};
use self::removal::Sweeper;
pub use self::removal::remove;
use self::watchdog::{ENDED, LEASE, MARK, PATH, STARTED, WORKSPACE};
pub use self::watchdog::{WATCHDOG_ARGUMENT, watch};
use super::diagnostic::diagnostic;
use super::os;

pub const WORKSPACE_PREFIX: &str = "streamrun-";
/// Process ids cannot wrap around in a job shorter than this. Its tasks then all have higher ids
/// than its watchdog, so the search for them can skip the older processes.
const SHORT_JOB: Duration = Duration::from_secs(1);

/// The signal that interrupted the driver, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// The SIGINT or SIGTERM that has come since the first [`Supervisor`] started.
pub fn received_signal() -> Option<u8> {
    Some(SIGNAL.load(Ordering::Relaxed) as u8).filter(|&signal| signal != 0)
}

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
    /// The pipe to the watchdog.
    messages: PipeWriter,
    /// What to remove when the job ends.
    paths: Mutex<Vec<PathBuf>>,
    sweeper: OnceLock<Option<Sweeper>>,
    workspace: OnceLock<PathBuf>,
    /// Set when the first task starts, so that a command that runs no tasks marks nothing.
    mark: OnceLock<Option<Mark>>,
    leases: Mutex<Vec<Lease>>,
    started: Instant,
    stopping: AtomicBool,
}

impl Supervisor {
    pub fn start() -> Result<Self> {
        // SIGHUP is left to the watchdog, because a handler would undo `nohup`.
        for number in [SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(number, SIGNAL.clone(), number as usize)?;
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
            sweeper: OnceLock::new(),
            workspace: OnceLock::new(),
            mark: OnceLock::new(),
            leases: Mutex::default(),
            started: Instant::now(),
            stopping: AtomicBool::new(false),
        })
    }

    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
    }

    pub fn signal(&self) -> Option<u8> {
        received_signal()
    }

    /// Fails with [`Stopped`] once the job is ending.
    pub fn check(&self) -> Result<()> {
        if self.stopping.load(Ordering::Relaxed) || self.signal().is_some() {
            Err(Stopped.into())
        } else {
            Ok(())
        }
    }

    /// Makes a folder with a random name, which is removed when the job ends.
    pub fn make_folder(&self, within: &Path, prefix: &str, mode: u32) -> io::Result<PathBuf> {
        new_folder(within, prefix, mode, |path| self.remove_at_end(path))
    }

    /// Makes the private folder that holds the tasks' working folders.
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

    /// Removes a folder, in the background if it can. Its name must not be used again, and it must
    /// be, or lie in, one that is removed when the job ends.
    pub fn remove_soon(&self, folder: &Path) {
        let sweeper = self.sweeper.get_or_init(|| Sweeper::start().ok());
        if !sweeper.as_ref().is_some_and(|sweeper| sweeper.takes(folder)) {
            remove(folder);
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
        // The driver drops its own mark first, or the search for marked processes would find it.
        let mark = self.mark.take().flatten().map(|mark| mark.number);
        if let Some(workspace) = self.workspace.get() {
            let first = self.watchdog.id() as i32;
            let ids_ascend = self.started.elapsed() < SHORT_JOB
                && os::latest_pid().is_some_and(|latest| latest.as_raw_pid() >= first);
            kill_tasks(workspace, mark, if ids_ascend { first } else { 0 });
        }
        self.leases.get_mut().into_iter().for_each(Vec::clear);
        self.sweeper.take().flatten().into_iter().for_each(Sweeper::finish);
        self.paths.get_mut().into_iter().flatten().for_each(|path| remove(path));
        let _ = self.watchdog.kill().and_then(|()| self.watchdog.wait());
    }
}

/// A task's process group, which is killed when this is dropped.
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

/// Makes a folder with a random name. `announce` is called before the folder exists, so that the
/// watchdog knows of it whenever the driver is killed.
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
