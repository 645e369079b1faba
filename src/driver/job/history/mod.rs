//! Past jobs: one private file for each, in the user's state folder.
//!
//! A file is JSON Lines, and is only ever appended to:
//!
//! ```text
//! {"format": 1, "job": summary}     when the job starts
//! summary, with "tasks": count      when it ends
//! task                              one line for each
//! ```
//!
//! The count shows whether the file is whole. Release 0.1.0 may omit it. A local job that
//! succeeded must then have a line for each of its maps and reducers.
//!
//! Names sort by the time of the start. A local job's id holds that time, so it is the name. A
//! cluster's id does not, so the name is `job_START_0001@ID`.
//!
//! The driver holds a lock on the file until it is whole, so a reader can tell a running job
//! from one whose driver was killed, and pruning skips it.

mod format1;

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::format1::{Ending, FORMAT, Header, StoredJob, StoredTask};
use super::stats::{JobStats, JobSummary, State};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::ids::JobId;
use crate::driver::base::notices::{Notices, Topic};

const SUFFIX: &str = ".jsonl";
/// Pruning starts when there are a quarter more jobs than this, so that most jobs do not pay for it.
const KEPT_JOBS: usize = 200;
const KEPT_BYTES: u64 = 100 << 20;
/// After a job this large the sizes are checked, however few jobs there are.
const LARGE_JOB: u64 = 64 << 10;
const CUT_SHORT_CURE: &str = "read the job's log with streamrun counters, or run the job again";

fn folder() -> Result<PathBuf> {
    let absolute =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let state = absolute("XDG_STATE_HOME").or_else(|| Some(absolute("HOME")?.join(".local/state")));
    Ok(state.context("neither XDG_STATE_HOME nor HOME is set")?.join("streamrun/history"))
}

fn path_of(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}{SUFFIX}"))
}

fn id_of(name: &str) -> Option<JobId> {
    JobId::parse(name.split_once('@').map_or(name, |(_, id)| id))
}

/// A running job's file in the history. If it cannot be written, the job gets a notice and goes on.
pub struct Entry(Option<File>);

impl Entry {
    /// Gives a local job an id that no other job has. A cluster's job keeps its own.
    pub fn start(summary: &mut JobSummary, notices: &Notices) -> Self {
        Self(Self::create(summary).inspect_err(|error| not_recorded(error, notices)).ok())
    }

    fn name(summary: &mut JobSummary, number: u32) -> String {
        let own = JobId::started_at(summary.start, number);
        if summary.cluster.is_some() {
            return format!("{own}@{}", summary.id);
        }
        summary.id = own;
        summary.id.to_string()
    }

    fn create(summary: &mut JobSummary) -> Result<File> {
        let folder = folder()?;
        let mut create = || {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            for number in 1..=9999 {
                match File::options()
                    .append(true)
                    .create_new(true)
                    .mode(0o600)
                    .open(path_of(&folder, &Self::name(summary, number)))
                {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                    opened => return opened,
                }
            }
            Err(io::ErrorKind::AlreadyExists.into())
        };
        let mut file = create().with_context(|| folder.display().to_string())?;
        // On a file system without locks, the only harm is that a running job is listed as killed.
        let _ = file.lock();
        file.write_all(&json_line(&Header { format: FORMAT, job: StoredJob::of(summary) })?)?;
        Ok(file)
    }

    pub fn finish(self, job: &JobStats, notices: &Notices) {
        let Some(file) = self.0 else { return };
        let write = || {
            let mut out = BufWriter::new(&file);
            out.write_all(&json_line(&Ending {
                job: StoredJob::of(&job.summary),
                tasks: Some(job.tasks.len()),
            })?)?;
            for task in &job.tasks {
                out.write_all(&json_line(&StoredTask::of(task))?)?;
            }
            out.flush()?;
            prune(file.metadata()?.len() >= LARGE_JOB)
        };
        let _ = write().inspect_err(|error| not_recorded(error, notices));
    }
}

fn json_line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

fn not_recorded(error: &anyhow::Error, notices: &Notices) {
    notices.warn(
        Topic::History,
        format!(
            "this job is not kept in the history: {error:#}; set XDG_STATE_HOME to a folder that \
             can be written"
        ),
    );
}

fn is_running(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock))
}

/// Removes the oldest jobs.
fn prune(after_large_job: bool) -> Result<()> {
    let (folder, names) = (folder()?, names()?);
    if names.len() <= KEPT_JOBS * 5 / 4 && !after_large_job {
        return Ok(());
    }
    let mut bytes = 0;
    for (age, name) in names.iter().rev().enumerate() {
        let path = path_of(&folder, name);
        bytes += path.metadata().map_or(0, |facts| facts.len());
        if (age >= KEPT_JOBS || bytes > KEPT_BYTES && age > 0)
            && File::open(&path).is_ok_and(|file| !is_running(&file))
        {
            // Another job may be pruning too.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// The names of the files, without their suffix, oldest first.
fn names() -> Result<Vec<String>> {
    let folder = folder()?;
    let entries = match folder.read_dir() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed.with_context(|| format!("cannot list {}", folder.display()))?,
    };
    let name =
        |entry: fs::DirEntry| Some(entry.file_name().to_str()?.strip_suffix(SUFFIX)?.to_owned());
    let mut names: Vec<_> =
        entries.flatten().filter_map(name).filter(|name| id_of(name).is_some()).collect();
    names.sort();
    Ok(names)
}

/// The ids of the jobs that are kept, oldest first.
pub fn ids() -> Result<Vec<JobId>> {
    Ok(names()?.iter().filter_map(|name| id_of(name)).collect())
}

/// The id of the job that a job id, an application id or `last` stands for.
pub fn find(name: &str) -> Result<Option<JobId>> {
    let id = JobId::parse(name).or_else(|| JobId::parse_application(name));
    Ok(ids()?.into_iter().rfind(|known| name == "last" || id.as_ref() == Some(known)))
}

pub fn read(id: &JobId, with_tasks: bool) -> Result<JobStats> {
    let name = names()?.into_iter().rfind(|name| id_of(name).as_ref() == Some(id));
    let path = path_of(&folder()?, &name.unwrap_or_else(|| id.to_string()));
    let job =
        read_file(&path, with_tasks).with_context(|| format!("cannot read {}", path.display()))?;
    // Without this refusal, the missing counters would all read as 0 and pass any check.
    let lost_counters = job.summary.state == State::Succeeded
        && job.summary.cluster.as_ref().is_some_and(|cluster| cluster.counters.is_none());
    ensure!(
        !(with_tasks && lost_counters),
        diagnostic!("{id} succeeded on a cluster, but Hadoop's log gave no counters")
            .hint(ask_the_cluster(id))
    );
    Ok(job)
}

fn read_file(path: &Path, with_tasks: bool) -> Result<JobStats> {
    let file = File::open(path)?;
    let is_running = is_running(&file);
    let mut lines = BufReader::new(file).lines();
    let first = lines.next().context("it is empty")?;
    let Header { format, job } = parse::<Header<serde_json::Value>>(1, first)?;
    ensure!(
        format == FORMAT,
        diagnostic!("it has format {format}, from a later streamrun").hint("upgrade to read it")
    );
    let started = serde_json::from_value::<StoredJob>(job).context("line 1")?;
    let (summary, count) = match lines.next().filter(|_| !is_running) {
        Some(line) => {
            let Ending { job, tasks } = parse(2, line)?;
            (job.load().context("line 2")?, tasks)
        }
        None if is_running => (started.load().context("line 1")?, None),
        None => (abandoned(started.load().context("line 1")?), None),
    };
    if is_running || !with_tasks {
        return Ok(JobStats::new(summary, Vec::new()));
    }
    let load_task = |(number, line)| {
        parse::<StoredTask>(number, line)?.load().with_context(|| format!("line {number}"))
    };
    let tasks: Vec<_> = (3..).zip(lines).map(load_task).collect::<Result<_>>()?;
    let ran_all = summary.state == State::Succeeded && summary.cluster.is_none();
    let count = count.unwrap_or(if ran_all { summary.maps + summary.reduces } else { 0 });
    ensure!(
        tasks.len() >= count,
        diagnostic!("it was cut short, and holds {} of the job's {count} tasks", tasks.len())
            .hint(CUT_SHORT_CURE)
    );
    Ok(JobStats::new(summary, tasks))
}

/// The summary of a job whose driver ended without recording the job's end.
fn abandoned(started: JobSummary) -> JobSummary {
    let (state, cause) = if started.cluster.is_some() {
        let cause = diagnostic!("submit ended before the job did, so the job may still be running");
        (State::Unknown, cause.hint(ask_the_cluster(&started.id)))
    } else {
        (State::Killed, diagnostic!("the driver was killed"))
    };
    JobSummary { state, failure: Some(cause.into()), ..started }
}

fn ask_the_cluster(id: &JobId) -> String {
    format!("ask the cluster, with mapred job -status {id}")
}

fn parse<T: DeserializeOwned>(number: usize, line: io::Result<String>) -> Result<T> {
    match serde_json::from_str(&line.with_context(|| format!("line {number}"))?) {
        Err(error) if error.is_eof() => {
            bail!(diagnostic!("line {number} was cut short").hint(CUT_SHORT_CURE))
        }
        parsed => parsed.with_context(|| format!("line {number}")),
    }
}
