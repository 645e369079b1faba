//! The user's Hadoop: finding its programs and its streaming jar, and running them.

use std::io::{
    BufRead, BufReader, Read, {self},
};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{
    RecvTimeoutError, {self},
};
use std::time::{Duration, Instant};
use std::{env, fmt};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};

use super::logger::Logger;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::{shell, threads};
use crate::driver::view::client_log::LONGEST_LINE;

/// Where the jar may be, relative to one of Hadoop's folders. Apache's layout and Homebrew's come
/// first. The packaged distributions have `/usr/bin/hadoop` and `/usr/lib/hadoop-mapreduce` or, in Bigtop 3,
/// `/usr/lib/hadoop/tools/lib`.
const JAR_FOLDERS: [&str; 9] = [
    "share/hadoop/tools/lib",
    "libexec/share/hadoop/tools/lib",
    "",
    "../hadoop-mapreduce",
    "lib/hadoop-mapreduce",
    "lib/hadoop",
    "tools/lib",
    "../hadoop/tools/lib",
    "lib/hadoop/tools/lib",
];
const POLL: Duration = Duration::from_millis(50);
/// How long a program has to exit after SIGTERM, before it gets SIGKILL.
const KILL_DELAY: Duration = Duration::from_secs(10);

fn home(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = home("HADOOP_HOME").map(|home| home.join("bin")).into_iter();
    folders.chain(env::split_paths(&path)).map(|bin| bin.join(name)).find(|path| path.is_file())
}

fn not_found(name: &str) -> Diagnostic {
    diagnostic!("cannot find {name}").hint("set HADOOP_HOME, or put Hadoop's bin folder on PATH")
}

fn find_jar() -> Result<PathBuf> {
    let program = find_program("hadoop").with_context(|| not_found("hadoop"))?;
    let installation = program.canonicalize()?.ancestors().nth(2).map(Path::to_owned);
    let roots = [home("HADOOP_MAPRED_HOME"), home("HADOOP_HOME"), installation];
    let is_jar = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let version = name.strip_prefix("hadoop-streaming").and_then(|n| n.strip_suffix(".jar"));
        version.is_some_and(|version| !version.ends_with("sources") && !version.ends_with("tests"))
    };
    let jar_in = |folder: PathBuf| {
        folder.read_dir().ok()?.flatten().map(|entry| entry.path()).filter(is_jar).max()
    };
    let mut folders = roots.iter().flatten().flat_map(|root| JAR_FOLDERS.map(|f| root.join(f)));
    folders.find_map(jar_in).with_context(|| {
        diagnostic!("cannot find hadoop-streaming.jar near {}", program.display())
            .hint("give its path with --streaming-jar")
    })
}

/// A call of one of Hadoop's programs. It displays as a quoted shell command.
pub struct Call {
    program: PathBuf,
    arguments: Vec<String>,
}

impl Call {
    pub fn new<'a>(name: &str, arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            program: find_program(name).unwrap_or_else(|| name.into()),
            arguments: arguments.into_iter().map(str::to_owned).collect(),
        }
    }

    pub fn streaming(jar: Option<&Path>, job: &[String]) -> Result<Self> {
        let jar = jar.map_or_else(find_jar, |jar| Ok(jar.to_owned()))?;
        ensure!(
            jar.is_file(),
            diagnostic!("{} is not a file", jar.display())
                .hint("give --streaming-jar the path of hadoop-streaming.jar")
        );
        let jar = jar.to_string_lossy();
        Ok(Self::new("hadoop", ["jar", &jar].into_iter().chain(job.iter().map(String::as_str))))
    }

    pub fn shell_line(&self) -> shell::Line {
        let program = shell::quote(&self.program.to_string_lossy());
        shell::Line { program, words: self.arguments.clone() }
    }

    /// Runs the program, passes each line of its standard output and error to `on_line`, and returns
    /// its exit status as a shell would. The program is terminated once `must_stop` returns true.
    pub fn follow(
        &self,
        must_stop: impl Fn() -> bool + Send,
        mut on_line: impl FnMut(&[u8]),
    ) -> Result<u8> {
        let (output, input) = io::pipe()?;
        let spawned = self.command().stdout(input.try_clone()?).stderr(input).spawn();
        let mut child = spawned.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => {
                anyhow::Error::new(not_found(&self.program.to_string_lossy()))
            }
            _ => anyhow::anyhow!("cannot start {}: {error}", self.program.display()),
        })?;
        let (group, (reading, has_ended)) = (Pid::from_child(&child), mpsc::channel::<()>());
        std::thread::scope(|scope| {
            let watcher = threads::spawn_in(scope, move || {
                let mut asked = None;
                while has_ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    if must_stop() {
                        let is_late = asked.get_or_insert_with(Instant::now).elapsed() > KILL_DELAY;
                        let _ = kill_process_group(
                            group,
                            if is_late { Signal::KILL } else { Signal::TERM },
                        );
                    }
                }
                Ok(())
            });
            // Nothing could stop a client that has no watcher, so it must not go on to submit a job.
            let watcher = watcher.inspect_err(|_| _ = kill_process_group(group, Signal::KILL))?;
            let (reading, mut output, mut line) = (reading, BufReader::new(output), Vec::new());
            while output.by_ref().take(LONGEST_LINE as u64).read_until(b'\n', &mut line)? > 0 {
                on_line(&line);
                line.clear();
            }
            drop(reading);
            threads::outcome(watcher.join())
        })?;
        let status = child.wait()?;
        Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
    }

    /// As [`Self::follow`], for a command that should be quick. Hadoop's clients retry for many
    /// minutes when a daemon is down, so it is stopped after `timeout`. Lines have no line end.
    pub fn follow_for(
        &self,
        timeout: Duration,
        must_stop: impl Fn() -> bool + Send,
        mut on_line: impl FnMut(String),
    ) -> Result<u8> {
        let start = Instant::now();
        self.follow(move || must_stop() || start.elapsed() > timeout, |line| on_line(text_of(line)))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).stdin(Stdio::null());
        Logger::default().set_up(&mut command);
        // A distribution's wrapper script may run Java as its child.
        command.process_group(0);
        command
    }
}

pub fn text_of(line: &[u8]) -> String {
    String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']).to_owned()
}

impl fmt::Display for Call {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.shell_line().fmt(formatter)
    }
}
