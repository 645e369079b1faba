//! What happened in a job, as plain data. The history has its own types for storing it.

use std::fmt;
use std::time::Duration;

use super::failure::{JobFailure, Replay, TaskFailure, log_tail};
use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::base::ids::{AttemptId, JobId, Phase, TaskId};
use crate::driver::job::spec::{ReplayMode, RunOptions};

use crate::driver::hadoop::counters::{Counters, builtin};

/// How many lines of a failed attempt's standard error its summary quotes.
const QUOTED_LINES: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Running,
    Succeeded,
    Failed,
    Killed,
    /// `submit` ended before its job did, so only the cluster knows. This is never stored.
    Unknown,
}

/// Times are in milliseconds since 1970.
#[derive(Clone)]
pub struct JobSummary {
    pub id: JobId,
    pub name: String,
    pub user: String,
    pub output: String,
    pub maps: usize,
    pub reduces: usize,
    pub state: State,
    pub start: i64,
    pub finish: i64,
    pub failure: Option<JobFailure>,
    pub notices: Vec<String>,
    /// This is set if `submit` ran the job. The tasks of such a job are not known.
    pub cluster: Option<ClusterStats>,
}

/// What Hadoop's client logged about a job on a real cluster.
#[derive(Clone, Default)]
pub struct ClusterStats {
    /// This is `None` if the log had no counters.
    pub counters: Option<Counters>,
}

#[derive(Clone)]
pub struct JobStats {
    pub summary: JobSummary,
    /// The tasks that started: the maps, then the reducers.
    pub tasks: Vec<TaskStats>,
    totals: Totals,
}

#[derive(Clone)]
pub struct TaskStats {
    pub id: TaskId,
    pub state: State,
    /// The split that a map task read.
    pub input: Option<String>,
    pub attempts: Vec<AttemptStats>,
}

#[derive(Clone)]
pub struct AttemptStats {
    pub id: AttemptId,
    pub state: State,
    pub start: i64,
    pub finish: i64,
    pub status: String,
    pub failure: Option<Diagnostic>,
    pub counters: Counters,
    /// The lines of its standard error that are not counter or status reports.
    pub log: String,
    /// Older histories do not have this.
    pub time: Option<ProcessorTime>,
}

/// How an attempt's processor time divides.
#[derive(Clone, Copy, Default)]
pub struct ProcessorTime {
    /// The mapper's or the reducer's command, with the children that it waited for.
    pub command: Duration,
    pub combiner: Duration,
    /// The driver's own threads, which read, shuffle, write and run library classes.
    pub driver: Duration,
}

impl ProcessorTime {
    pub fn total(&self) -> Duration {
        self.command + self.combiner + self.driver
    }
}

/// A job's counters, whether they come from a run, the history, a client's log or a pipe.
#[derive(Clone, Default)]
pub struct Totals {
    pub id: Option<JobId>,
    pub state: Option<State>,
    pub total: Counters,
    /// The sums for the maps and for the reducers. A log or a pipe does not give these.
    pub by_phase: Option<[Counters; 2]>,
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Running => "RUNNING",
            Self::Succeeded => "SUCCEEDED",
            Self::Failed => "FAILED",
            Self::Killed => "KILLED",
            Self::Unknown => "UNKNOWN",
        })
    }
}

impl JobSummary {
    /// The whole failure as text, which is empty if there was none.
    pub fn diagnostics(&self) -> String {
        self.failure.as_ref().map(JobFailure::to_string).unwrap_or_default()
    }
}

impl AttemptStats {
    /// The failure as text, which is empty if there was none.
    pub fn diagnostics(&self) -> String {
        self.failure.as_ref().map(Diagnostic::render).unwrap_or_default()
    }
}

impl TaskStats {
    pub fn phase(&self) -> Phase {
        self.id.name.phase
    }

    pub fn next_attempt_id(&self) -> AttemptId {
        self.id.attempt(self.attempts.len())
    }

    /// The first line of the last attempt's error.
    pub fn last_error(&self) -> &str {
        let error = self.attempts.last().and_then(|attempt| attempt.failure.as_ref());
        error.map_or("", Diagnostic::headline)
    }

    /// Describes the failure of the last attempt.
    pub fn failure(&self, run_options: &RunOptions) -> TaskFailure {
        let Self { id, input, attempts, .. } = self;
        let reading = input.as_ref().map_or(String::new(), |input| format!(", reading {input}"));
        let times =
            if attempts.len() > 1 { format!(" {} times", attempts.len()) } else { String::new() };
        let error = attempts.last().and_then(|attempt| attempt.failure.as_ref());
        // A replay has just shown the whole log, and its user knows the command.
        let is_replay = run_options.only_task == Some(id.name);
        let is_searched = is_replay && run_options.replay_mode == ReplayMode::FindRecord;
        let log = attempts.last().filter(|_| !is_replay || is_searched);
        let log = log.map_or("", |attempt| &attempt.log);
        let search = (is_replay && !is_searched)
            .then(|| "to find the record on which it fails, add --find-record".to_owned());
        TaskFailure {
            heading: format!("{} task {id} failed{times}{reading}", self.phase().name()),
            cause: error.map(|error| error.message.clone()),
            stderr_tail: log_tail(log, QUOTED_LINES),
            hints: Vec::from_iter(error.and_then(|error| error.hint.clone()).or(search)),
            replay: (!is_replay).then(|| Replay {
                command: run_options.command.clone(),
                task: id.name,
                reads_stdin: run_options.stdin_copy.is_some(),
                offers_search: error.is_none_or(|error| error.hint.is_none()),
            }),
        }
    }

    pub fn successful_attempt(&self) -> Option<&AttemptStats> {
        self.attempts.iter().find(|attempt| attempt.state == State::Succeeded)
    }
}

impl JobStats {
    /// Adds up the counters, once, of tasks that have all ended.
    pub fn new(summary: JobSummary, tasks: Vec<TaskStats>) -> Self {
        Self { totals: Totals::of(&summary, &tasks), summary, tasks }
    }

    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    /// Sets the state in both the summary and the totals.
    pub fn set_state(&mut self, state: State) {
        (self.summary.state, self.totals.state) = (state, Some(state));
    }
}

impl Totals {
    /// Only each task's successful attempt adds its own counters.
    fn of(summary: &JobSummary, tasks: &[TaskStats]) -> Self {
        let (mut total, mut by_phase) = (Counters::default(), <[Counters; 2]>::default());
        for task in tasks {
            let (plural, mut add) =
                (["MAPS", "REDUCES"][task.phase() as usize], |name: String, amount| {
                    total.add(builtin::JOB, &name, amount)
                });
            for attempt in &task.attempts {
                add(format!("TOTAL_LAUNCHED_{plural}"), 1);
                add(format!("MILLIS_{plural}"), attempt.finish - attempt.start);
                match attempt.state {
                    State::Succeeded => by_phase[task.phase() as usize].add_all(&attempt.counters),
                    state @ (State::Running | State::Failed | State::Killed | State::Unknown) => {
                        add(format!("NUM_{state}_{plural}"), 1)
                    }
                }
            }
        }
        let cluster = summary.cluster.as_ref();
        let from_log = cluster.and_then(|cluster| cluster.counters.as_ref());
        by_phase.iter().chain(from_log).for_each(|counters| total.add_all(counters));
        Self {
            id: Some(summary.id.clone()),
            state: Some(summary.state),
            total,
            by_phase: cluster.is_none().then_some(by_phase),
        }
    }
}
