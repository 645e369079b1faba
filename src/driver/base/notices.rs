//! Notices: warnings that a job does what was asked, but probably not what was meant.
//!
//! A command makes one [`Notices`] for its job and hands it down, mostly inside the job's `Conf`.
//! Each notice is printed when it arises, and is kept for the job's history and report.

use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{console, secrets};

/// What a notice is about. A job shows only the first notice on each topic, so a variant with a
/// value allows one notice for each property, task or other thing that the value names.
#[derive(PartialEq)]
pub enum Topic {
    // The command line and the properties.
    RepeatedOption(&'static str),
    ConfFile(String),
    IgnoredSetting(String),
    Property(String),
    FinalProperty(String),
    TaskEnvironment,
    LibJars,
    MapOnlyJob,
    KeyFieldCount,
    KeyFieldOption(String),
    PipeProtocol(String),
    /// A finding of the lint, which is identified by its own text.
    Lint(String),

    // Shipped files.
    ShippedTwice,
    GlibcVersion,
    UserPackages,
    DynamicTask(String),
    TaskProcessor,

    // Input.
    InputTwice,
    HiddenInput,
    NoInput,
    UnendedXmlRecord,

    // Running tasks.
    CounterOnStdout,
    CarriageReturn,
    StrayLine,
    Debugger,
    IgnoredSignal,
    UnreadInput,
    RetriedTask,
    /// The failures that `failures.maxpercent` allowed in the phase of this name.
    ToleratedFailures(&'static str),
    ToleratedTask(String),

    // Counters.
    WrappedCounter,
    CounterLimit,
    DroppedCounter,
    ReservedCounterName,
    SpaceInCounterName,
    MergedCounters,
    CombinerCounter,
    EmptyReducerCounter,
    BadRecords,
    UnknownCounter(String),
    UnknownGroup(String),
    SeveralJobsInLog,

    // The end of the job.
    NoMapOutput,

    OutputNotReplaced,
    NoSuccessMarker,
    History,
}

/// The notices of one job. This is a handle: its clones share one list, across threads too.
#[derive(Clone, Default)]
pub struct Notices {
    shown: Arc<Mutex<Vec<(Topic, String)>>>,
    is_silent: bool,
}

impl Notices {
    /// Notices that are neither printed nor kept, for a run that the user did not set up.
    pub fn silent() -> Self {
        Self { is_silent: true, ..Self::default() }
    }

    /// Prints and keeps `message`, unless the job already has a notice on `topic`.
    pub fn warn(&self, topic: Topic, message: impl Display) {
        let mut shown = self.shown();
        if !self.is_silent && shown.iter().all(|(earlier, _)| *earlier != topic) {
            shown.push((topic, secrets::mask(&message.to_string())));
            console::warn(message);
        }
    }

    pub fn has(&self, topic: &Topic) -> bool {
        self.shown().iter().any(|(earlier, _)| earlier == topic)
    }

    /// The messages so far, oldest first, with secrets masked.
    pub fn messages(&self) -> Vec<String> {
        self.shown().iter().map(|(_, message)| message.clone()).collect()
    }

    fn shown(&self) -> MutexGuard<'_, Vec<(Topic, String)>> {
        self.shown.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_keeps_the_first_notice_on_each_topic_and_none_of_another_job() {
        let (job, other, trial) = (Notices::default(), Notices::default(), Notices::silent());
        let task = job.clone();
        job.warn(Topic::Property("a".into()), "first");
        task.warn(Topic::Property("a".into()), "repeated");
        task.warn(Topic::Property("b".into()), "second");
        other.warn(Topic::Property("a".into()), "other");
        trial.warn(Topic::NoInput, "unseen");

        assert_eq!(job.messages(), ["first", "second"]);
        assert_eq!(other.messages(), ["other"]);
        assert!(trial.messages().is_empty());
    }
}
