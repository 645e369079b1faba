//! What happened in a job, as plain data. The history stores these types, so a change to
//! their fields is a change of its format.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::driver::hadoop::counters::{Counters, builtin};

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Phase {
    Map,
    Reduce,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum State {
    Running,
    Succeeded,
    Failed,
    Killed,
    /// A cluster's job whose `submit` ended first. It is never stored.
    Unknown,
}

/// Times are in milliseconds since 1970.
#[derive(Clone, Deserialize, Serialize)]
pub struct JobSummary {
    pub id: String,
    pub name: String,
    pub user: String,
    pub output: String,
    pub maps: usize,
    pub reduces: usize,
    pub state: State,
    pub start: i64,
    pub finish: i64,
    pub diagnostics: String,
    pub notices: Vec<String>,
    /// Set if `submit` ran the job. It then has no tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterStats>,
}

/// What the client's log tells of a job on a real cluster.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct ClusterStats {
    /// Missing if the log had none.
    pub counters: Option<Counters>,
}

pub struct JobStats {
    pub summary: JobSummary,
    /// The tasks that started: the maps, then the reducers.
    pub tasks: Vec<TaskStats>,
}

#[derive(Deserialize, Serialize)]
pub struct TaskStats {
    pub id: String,
    pub phase: Phase,
    pub state: State,
    /// A map's split.
    pub input: Option<String>,
    pub attempts: Vec<AttemptStats>,
}

#[derive(Deserialize, Serialize)]
pub struct AttemptStats {
    pub id: String,
    pub state: State,
    pub start: i64,
    pub finish: i64,
    pub status: String,
    pub diagnostics: String,
    pub counters: Counters,
    /// The plain lines of its standard error.
    pub log: String,
}

/// A job's counters, from whatever source.
#[derive(Clone, Default)]
pub struct Totals {
    pub id: Option<String>,
    pub state: Option<State>,
    pub total: Counters,
    /// The maps' and the reducers' parts, which a log or a pipe does not give.
    pub by_phase: Option<[Counters; 2]>,
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp_millis()
}

impl Phase {
    pub fn name(self) -> &'static str {
        ["map", "reduce"][self as usize]
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(["RUNNING", "SUCCEEDED", "FAILED", "KILLED", "UNKNOWN"][*self as usize])
    }
}

impl JobSummary {
    pub fn task_id(&self, phase: Phase, task: usize) -> String {
        format!("{}_{}_{task:06}", self.id.replacen("job", "task", 1), &phase.name()[..1])
    }
}

impl TaskStats {
    pub fn next_attempt_id(&self) -> String {
        format!("{}_{}", self.id.replacen("task", "attempt", 1), self.attempts.len())
    }

    pub fn successful_attempt(&self) -> Option<&AttemptStats> {
        self.attempts.iter().find(|attempt| attempt.state == State::Succeeded)
    }
}

impl JobStats {
    /// Only each task's successful attempt counts.
    pub fn totals(&self) -> Totals {
        let (mut total, mut by_phase) = (Counters::default(), <[Counters; 2]>::default());
        for task in &self.tasks {
            let (plural, mut add) =
                (["MAPS", "REDUCES"][task.phase as usize], |name: String, amount| {
                    total.add(builtin::JOB, &name, amount)
                });
            for attempt in &task.attempts {
                add(format!("TOTAL_LAUNCHED_{plural}"), 1);
                add(format!("MILLIS_{plural}"), attempt.finish - attempt.start);
                match attempt.state {
                    State::Succeeded => by_phase[task.phase as usize].add_all(&attempt.counters),
                    state => add(format!("NUM_{state}_{plural}"), 1),
                }
            }
        }
        let cluster = self.summary.cluster.as_ref();
        let from_log = cluster.and_then(|cluster| cluster.counters.as_ref());
        by_phase.iter().chain(from_log).for_each(|counters| total.add_all(counters));
        Totals {
            id: Some(self.summary.id.clone()),
            state: Some(self.summary.state),
            total,
            by_phase: cluster.is_none().then_some(by_phase),
        }
    }
}

/// What YARN calls a job.
pub fn application_id(job: &str) -> String {
    job.replacen("job", "application", 1)
}
