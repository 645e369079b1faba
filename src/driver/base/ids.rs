//! The ids of jobs, tasks and attempts. This is the only place that parses or spells one.
//!
//! ```text
//! job_1798940423827_0002                  the cluster, and the job's number on it
//! application_1798940423827_0002          YARN's name for the same job
//! task_1798940423827_0002_m_000003        adds the phase and the task's number
//! attempt_1798940423827_0002_m_000003_1   adds the attempt's number
//! ```
//!
//! A parsed id holds only letters, digits and `_`, so it is safe in a file name or a command.

use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Phase {
    Map,
    Reduce,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct JobId {
    /// The time at which the resource manager started, or `local` and a random number in Hadoop's
    /// local runner. For a job that the driver runs, it is the time at which the job started.
    cluster: Arc<str>,
    number: u32,
}

/// The part of a task's id that does not depend on its job, such as `m_000003`.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct TaskName {
    pub phase: Phase,
    pub number: usize,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct TaskId {
    pub job: JobId,
    pub name: TaskName,
}

#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct AttemptId {
    pub task: TaskId,
    pub number: usize,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Map => "map",
            Self::Reduce => "reduce",
        }
    }

    fn letter(self) -> &'static str {
        &self.name()[..1]
    }

    fn from_letter(letter: &str) -> Option<Self> {
        [Self::Map, Self::Reduce].into_iter().find(|phase| phase.letter() == letter)
    }
}

/// The `N` fields of an id that follow its first word, which must be `kind`.
fn fields<'a, const N: usize>(kind: &str, text: &'a str) -> Option<[&'a str; N]> {
    let fields = Vec::from_iter(text.strip_prefix(kind)?.strip_prefix('_')?.split('_'));
    let is_plain =
        |field: &&str| !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_alphanumeric());
    fields.try_into().ok().filter(|fields: &[&str; N]| fields.iter().all(is_plain))
}

impl JobId {
    /// The id of a job that the driver starts at `start`, in milliseconds since 1970.
    pub fn started_at(start: i64, number: u32) -> Self {
        Self { cluster: start.to_string().into(), number }
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::from_fields(fields("job", text)?)
    }

    pub fn parse_application(text: &str) -> Option<Self> {
        Self::from_fields(fields("application", text)?)
    }

    fn from_fields([cluster, number]: [&str; 2]) -> Option<Self> {
        Some(Self { cluster: cluster.into(), number: number.parse().ok()? })
    }

    /// Whether Hadoop's local runner ran the job, inside the client's process.
    pub fn is_from_local_runner(&self) -> bool {
        self.cluster.starts_with("local")
    }

    /// YARN's id for the job.
    pub fn application(&self) -> String {
        self.spelled_as("application")
    }

    pub fn task(&self, phase: Phase, number: usize) -> TaskId {
        TaskId { job: self.clone(), name: TaskName { phase, number } }
    }

    fn spelled_as(&self, kind: &str) -> String {
        format!("{kind}_{}_{:04}", self.cluster, self.number)
    }
}

impl TaskName {
    /// Takes a task's id, an attempt's, or just the end of one, such as `m_000003`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let fields = Vec::from_iter(text.split('_'));
        let name = fields.windows(2).find_map(|pair| Self::from_fields([pair[0], pair[1]]));
        name.ok_or_else(|| {
            "write a task or attempt id, or its end, such as m_000003 or r_0".to_owned()
        })
    }

    fn from_fields([letter, number]: [&str; 2]) -> Option<Self> {
        Some(Self { phase: Phase::from_letter(letter)?, number: number.parse().ok()? })
    }
}

impl TaskId {
    pub fn parse(text: &str) -> Option<Self> {
        Self::from_fields(fields("task", text)?)
    }

    fn from_fields([cluster, job, letter, number]: [&str; 4]) -> Option<Self> {
        let job = JobId::from_fields([cluster, job])?;
        Some(Self { job, name: TaskName::from_fields([letter, number])? })
    }

    pub fn attempt(&self, number: usize) -> AttemptId {
        AttemptId { task: self.clone(), number }
    }
}

impl AttemptId {
    pub fn parse(text: &str) -> Option<Self> {
        let [task @ .., number] = fields::<5>("attempt", text)?;
        Some(Self { task: TaskId::from_fields(task)?, number: number.parse().ok()? })
    }

    /// The id without its job's part, such as `m_000003_0`.
    pub fn short(&self) -> String {
        format!("{}_{}", self.task.name, self.number)
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.spelled_as("job"))
    }
}

impl fmt::Display for TaskName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}_{:06}", self.phase.letter(), self.number)
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}_{}", self.job.spelled_as("task"), self.name)
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}_{}", self.task.job.spelled_as("attempt"), self.short())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_attempts_id_gives_the_ids_of_its_task_and_job() {
        for job in ["1798940423827_0002", "local1234567_0001", "200707121733_12345"] {
            let text = format!("attempt_{job}_r_1000003_12");
            let attempt = AttemptId::parse(&text).unwrap();
            let task = &attempt.task;
            assert_eq!(attempt.to_string(), text);
            assert_eq!(task.to_string(), format!("task_{job}_r_1000003"));
            assert_eq!(task.job.to_string(), format!("job_{job}"));
            assert_eq!(task.job.application(), format!("application_{job}"));
            assert_eq!(task.job.is_from_local_runner(), job.starts_with("local"));
            assert_eq!(TaskId::parse(&task.to_string()).as_ref(), Some(task));
            assert_eq!(JobId::parse_application(&task.job.application()).unwrap(), task.job);
            assert_eq!(TaskName::parse(&text), Ok(task.name));
        }
    }

    #[test]
    fn text_that_is_unsafe_in_a_path_or_a_command_is_not_an_id() {
        for text in ["job_", "job__1", "job_1", "job_1_2_3", "job_../x_1", "job_1_+1", "job_$a_1"] {
            assert_eq!(JobId::parse(text), None, "{text}");
        }
        assert_eq!(TaskId::parse("task_1_0001_x_000000"), None);
    }
}
