//! The records of a history file of format 1, and their conversion to and from the live model.
//!
//! Every later release must read these records, so their names and types never change. A new
//! field must be optional.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::base::ids::{AttemptId, JobId, Phase, TaskId};
use crate::driver::hadoop::counters::Counters;
use crate::driver::job::failure::JobFailure;
use crate::driver::job::stats::{
    AttemptStats, ClusterStats, JobSummary, ProcessorTime, State, TaskStats,
};

pub const FORMAT: u32 = 1;

/// The first line. A reader checks `format` before it parses `job`.
#[derive(Deserialize, Serialize)]
pub struct Header<T> {
    pub format: u32,
    pub job: T,
}

/// The second line.
#[derive(Deserialize, Serialize)]
pub struct Ending {
    #[serde(flatten)]
    pub job: StoredJob,
    /// How many lines follow.
    pub tasks: Option<usize>,
}

#[derive(Deserialize, Serialize)]
pub struct StoredJob {
    id: String,
    name: String,
    user: String,
    output: String,
    maps: usize,
    reduces: usize,
    state: StoredState,
    start: i64,
    finish: i64,
    /// The failure as it was shown, or nothing.
    diagnostics: String,
    notices: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cluster: Option<StoredCluster>,
}

#[derive(Deserialize, Serialize)]
struct StoredCluster {
    counters: Option<StoredCounters>,
}

/// Each line after the second.
#[derive(Deserialize, Serialize)]
pub struct StoredTask {
    id: String,
    phase: StoredPhase,
    state: StoredState,
    input: Option<String>,
    attempts: Vec<StoredAttempt>,
}

#[derive(Deserialize, Serialize)]
struct StoredAttempt {
    id: String,
    state: StoredState,
    start: i64,
    finish: i64,
    status: String,
    diagnostics: String,
    counters: StoredCounters,
    log: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    processor_micros: Option<StoredTime>,
}

#[derive(Deserialize, Serialize)]
struct StoredTime {
    command: u64,
    combiner: u64,
    driver: u64,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum StoredPhase {
    Map,
    Reduce,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum StoredState {
    Running,
    Succeeded,
    Failed,
    Killed,
    Unknown,
}

/// Values by group id and counter id.
#[derive(Default, Deserialize, Serialize)]
struct StoredCounters(BTreeMap<String, BTreeMap<String, i64>>);

impl StoredJob {
    pub fn of(job: &JobSummary) -> Self {
        let cluster = |cluster: &ClusterStats| StoredCluster {
            counters: cluster.counters.as_ref().map(StoredCounters::of),
        };
        Self {
            id: job.id.to_string(),
            name: job.name.clone(),
            user: job.user.clone(),
            output: job.output.clone(),
            maps: job.maps,
            reduces: job.reduces,
            state: StoredState::of(job.state),
            start: job.start,
            finish: job.finish,
            diagnostics: job.diagnostics(),
            notices: job.notices.clone(),
            cluster: job.cluster.as_ref().map(cluster),
        }
    }

    pub fn load(self) -> Result<JobSummary> {
        let cluster = |cluster: StoredCluster| ClusterStats {
            counters: cluster.counters.map(StoredCounters::load),
        };
        Ok(JobSummary {
            id: load_id(JobId::parse, &self.id)?,
            name: self.name,
            user: self.user,
            output: self.output,
            maps: self.maps,
            reduces: self.reduces,
            state: self.state.load(),
            start: self.start,
            finish: self.finish,
            failure: load_failure(&self.diagnostics).map(JobFailure::from),
            notices: self.notices,
            cluster: self.cluster.map(cluster),
        })
    }
}

impl StoredTask {
    pub fn of(task: &TaskStats) -> Self {
        Self {
            id: task.id.to_string(),
            phase: match task.phase() {
                Phase::Map => StoredPhase::Map,
                Phase::Reduce => StoredPhase::Reduce,
            },
            state: StoredState::of(task.state),
            input: task.input.clone(),
            attempts: task.attempts.iter().map(StoredAttempt::of).collect(),
        }
    }

    pub fn load(self) -> Result<TaskStats> {
        Ok(TaskStats {
            id: load_id(TaskId::parse, &self.id)?,
            state: self.state.load(),
            input: self.input,
            attempts: self.attempts.into_iter().map(StoredAttempt::load).collect::<Result<_>>()?,
        })
    }
}

impl StoredAttempt {
    fn of(attempt: &AttemptStats) -> Self {
        Self {
            id: attempt.id.to_string(),
            state: StoredState::of(attempt.state),
            start: attempt.start,
            finish: attempt.finish,
            status: attempt.status.clone(),
            diagnostics: attempt.diagnostics(),
            counters: StoredCounters::of(&attempt.counters),
            log: attempt.log.clone(),
            processor_micros: attempt.time.map(StoredTime::of),
        }
    }

    fn load(self) -> Result<AttemptStats> {
        Ok(AttemptStats {
            id: load_id(AttemptId::parse, &self.id)?,
            state: self.state.load(),
            start: self.start,
            finish: self.finish,
            status: self.status,
            failure: load_failure(&self.diagnostics),
            counters: self.counters.load(),
            log: self.log,
            time: self.processor_micros.map(StoredTime::load),
        })
    }
}

impl StoredTime {
    fn of(time: ProcessorTime) -> Self {
        let [command, combiner, driver] =
            [time.command, time.combiner, time.driver].map(|time| time.as_micros() as u64);
        Self { command, combiner, driver }
    }

    fn load(self) -> ProcessorTime {
        let [command, combiner, driver] =
            [self.command, self.combiner, self.driver].map(Duration::from_micros);
        ProcessorTime { command, combiner, driver }
    }
}

impl StoredState {
    fn of(state: State) -> Self {
        match state {
            State::Running => Self::Running,
            State::Succeeded => Self::Succeeded,
            State::Failed => Self::Failed,
            State::Killed => Self::Killed,
            State::Unknown => Self::Unknown,
        }
    }

    fn load(self) -> State {
        match self {
            Self::Running => State::Running,
            Self::Succeeded => State::Succeeded,
            Self::Failed => State::Failed,
            Self::Killed => State::Killed,
            Self::Unknown => State::Unknown,
        }
    }
}

impl StoredCounters {
    fn of(counters: &Counters) -> Self {
        let mut stored = Self::default();
        for (group, name, value) in counters.iter() {
            stored.0.entry(group.to_owned()).or_default().insert(name.to_owned(), value);
        }
        stored
    }

    fn load(self) -> Counters {
        let mut counters = Counters::default();
        for (group, names) in &self.0 {
            names.iter().for_each(|(name, &value)| counters.add(group, name, value));
        }
        counters
    }
}

fn load_id<T>(parse: fn(&str) -> Option<T>, text: &str) -> Result<T> {
    parse(text).with_context(|| format!("{text:?} is not a valid id"))
}

/// A past failure is only ever shown, so its text stays whole.
fn load_failure(text: &str) -> Option<Diagnostic> {
    (!text.is_empty()).then(|| Diagnostic::new(text))
}
