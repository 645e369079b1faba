//! Makes sure that a job leaves no process and no folder behind, however it ends.
//!
//! An interrupt stops the job in order. No code runs after SIGKILL, so a watchdog process is
//! told what to clean up, through a pipe that closes when the driver dies. Each message is a
//! tag byte, a process group's number or a path, and a NUL.
//!
//! A task's program leads a process group. What leaves that group, as a daemon does, is still
//! known by its `TMPDIR`, which lies in the job's workspace.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fmt;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, BufRead, PipeWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

use crate::driver::os;

pub const WATCHDOG_ARGUMENT: &str = "__watchdog";
const STARTED: u8 = b'+';
const ENDED: u8 = b'-';
const PATH: u8 = b'/';
const WORKSPACE: u8 = b'w';
/// In a job shorter than this, process numbers are taken not to have wrapped round.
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
        // The watchdog hears first, or a kill could fall between the two.
        let make = |path: &Path| {
            self.remove_at_end(path);
            DirBuilder::new().mode(mode).create(path)
        };
        let mut builder = tempfile::Builder::new();
        let made =
            builder.prefix(prefix).rand_bytes(12).disable_cleanup(true).make_in(within, make)?;
        Ok(made.path().to_owned())
    }

    /// Makes the private folder that holds the tasks' own.
    pub fn make_workspace(&self, within: &Path) -> Result<&Path> {
        let folder = self.make_folder(within, "streamrun-", 0o700).with_context(|| {
            format!("cannot write in {}\nhint: give --tmp-dir", within.display())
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

    /// The group that `leader` leads is killed when the result is dropped.
    pub(super) fn adopt(&self, leader: Pid) -> Group<'_> {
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
        let after = if self.started.elapsed() < BRIEF { self.watchdog.id() as i32 } else { 0 };
        self.workspace.get().inspect(|workspace| kill_under(workspace, after));
        self.paths.get_mut().into_iter().flatten().for_each(|path| remove(path));
        let _ = self.watchdog.kill().and_then(|()| self.watchdog.wait());
    }
}

pub(super) struct Group<'a> {
    supervisor: &'a Supervisor,
    leader: Pid,
}

impl Drop for Group<'_> {
    fn drop(&mut self) {
        let _ = kill_process_group(self.leader, Signal::KILL);
        self.supervisor.send(ENDED, self.leader.as_raw_pid().to_string().as_bytes());
    }
}

/// The processes of the tasks whose folders are under `folder`.
pub(super) fn processes_under(folder: &Path, after: i32) -> Vec<Pid> {
    os::processes_with(&[b"TMPDIR=", folder.as_os_str().as_bytes(), b"/"].concat(), after)
}

pub(super) fn kill_under(folder: &Path, after: i32) {
    // One may start another between the listing and the kill.
    for _ in 0..100 {
        let killed = |pid: &Pid| kill_process(*pid, Signal::KILL).is_ok();
        if processes_under(folder, after).into_iter().filter(killed).count() == 0 {
            return;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The watchdog's whole life.
pub fn watch() {
    let (mut groups, mut paths, mut workspace) = (HashSet::new(), Vec::new(), None);
    for message in io::stdin().lock().split(0).map_while(Result::ok) {
        match &message[..] {
            [STARTED, digits @ ..] => groups.extend(os::parse_pid(digits)),
            [ENDED, digits @ ..] => groups.retain(|&group| Some(group) != os::parse_pid(digits)),
            [PATH, path @ ..] => paths.push(PathBuf::from(OsStr::from_bytes(path))),
            [WORKSPACE, path @ ..] => workspace = Some(PathBuf::from(OsStr::from_bytes(path))),
            _ => {}
        }
    }
    for group in groups {
        let _ = kill_process_group(group, Signal::KILL);
    }
    workspace.inspect(|workspace| kill_under(workspace, 0));
    paths.iter().for_each(|path| remove(path));
}

/// Removes a folder or a link, as far as it can. A task may have made its folders read-only.
pub fn remove(path: &Path) {
    fn unlock(folder: &Path) {
        let _ = fs::set_permissions(folder, Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .for_each(|entry| unlock(&entry.path()));
    }
    if fs::remove_dir_all(path).is_err()
        && path.symlink_metadata().is_ok_and(|facts| facts.is_dir())
    {
        unlock(path);
        let _ = fs::remove_dir_all(path);
    }
}
