//! A job from submission to its output.

// Each module uses only those above it.
mod attempt;
pub mod bad_records;
pub mod failure_summary;
pub mod history;
pub mod lint;
pub mod spec;
pub mod stats;

mod schedule;

mod phases;

mod no_input;
mod tolerated;

use std::path::PathBuf;

use anyhow::Result;

use self::attempt::Job;
use self::failure_summary::failure_summary;
use self::schedule::Scheduler;
use self::spec::JobSpec;
use self::stats::{JobStats, JobSummary, State, Totals, now};
use crate::driver::base::diagnostic::{Diagnostic, classify_resource_error};
use crate::driver::base::notices::Topic;
use crate::driver::base::secrets;
use crate::driver::base::supervisor::Supervisor;
use crate::driver::format::output::Staging;
use crate::driver::hadoop::conf::user_name;
use crate::driver::shuffle::{Check, Keys, Shuffle};
use crate::driver::storage::paths;
use crate::driver::task::cache::Links;
use crate::driver::view::counters;
use crate::driver::view::display::{Display, Style};

/// Linux shrinks a user's new pipes once they hold 64 MiB in all.
const ALL_PIPES: usize = 32 << 20;

/// What the machine gives a job. Results do not depend on it.
pub struct Resources {
    pub memory: usize,
    pub threads: usize,
    pub temporary: PathBuf,
}

impl Resources {
    pub fn shuffle<'a>(&self, keys: Keys, check: Check<'a>) -> Shuffle<'a> {
        Shuffle::new(keys, self.memory, self.threads, self.temporary.clone(), check)
    }
}

pub struct Ended {
    pub stats: JobStats,
    /// The signal that interrupted the job.
    pub signal: Option<u8>,
}

/// An error means that the job could not be submitted. One that ran and failed has its totals.
/// Only output whose totals are `acceptable` replaces an older one, or gets `_SUCCESS`.
pub fn run(
    spec: &JobSpec,
    resources: &Resources,
    style: Style,
    acceptable: &dyn Fn(&Totals) -> bool,
) -> Result<Ended> {
    let supervisor = &Supervisor::start().map_err(classify_resource_error)?;
    let workspace = supervisor.make_workspace(&resources.temporary)?;
    let links = &Links::prepare(&spec.shipments, spec.stages.commands(), workspace, supervisor)
        .map_err(classify_resource_error)?;
    if spec.is_local {
        links.lend_to(&std::env::current_dir()?, supervisor)?;
    }
    let is_kept = !matches!(style, Style::Trial | Style::Unseen);
    let staging = &Staging::new(&spec.output, supervisor, is_kept)?;
    let mut summary = new_summary(spec);
    let entry = is_kept.then(|| history::Entry::start(&mut summary, &spec.notices));
    let display = &Display::start(style, &summary);

    let pipe_size = 1 << (ALL_PIPES / (3 * resources.threads)).clamp(64 << 10, 1 << 20).ilog2();
    let check = || supervisor.check();
    let shuffle = spec.keys.clone().map(|keys| resources.shuffle(keys, &check));
    let job = Job {
        id: &summary.id,
        spec,
        supervisor,
        staging,
        workspace,
        links,
        shuffle: shuffle.as_ref(),
        display,
        pipe_size,
    };
    let mut scheduler = Scheduler::new(&job, &summary, resources.threads);
    let result = phases::run(&job, &mut scheduler);
    let Scheduler { tasks, culprit, .. } = scheduler;
    let mut stats = JobStats { summary, tasks };

    let result = result.and_then(|()| publish(staging, spec, &stats, acceptable));
    let signal = supervisor.signal().filter(|_| result.is_err());
    let (state, cause) = match (result, signal) {
        (Ok(()), _) => (State::Succeeded, String::new()),
        (Err(_), Some(signal)) => (State::Killed, format!("the driver received signal {signal}")),
        (Err(error), None) => (
            State::Failed,
            secrets::mask(&Diagnostic::of(&classify_resource_error(error)).render()),
        ),
    };
    let culprit = stats.tasks.iter().find(|task| Some(&task.id) == culprit.as_ref());
    let task_summary = culprit.map(|task| failure_summary(task, &spec.run_options));
    let summary = &mut stats.summary;
    summary.diagnostics = task_summary
        .iter()
        .fold(cause.clone(), |cause, task_summary| format!("{cause}\n{task_summary}"));
    (summary.state, summary.finish, summary.notices) = (state, now(), spec.notices.messages());
    entry.into_iter().for_each(|entry| entry.finish(&stats, &spec.notices));
    display.conclude(&stats, &secrets::mask(&spec.output.given), &cause, task_summary.as_deref());
    Ok(Ended { stats, signal })
}

fn publish(
    staging: &Staging,
    spec: &JobSpec,
    stats: &JobStats,
    acceptable: &dyn Fn(&Totals) -> bool,
) -> Result<()> {
    let totals = &Totals { state: Some(State::Succeeded), ..stats.totals() };
    totals.total.mention_near_limit(&spec.site_limits, &spec.notices);
    no_input::warn(spec, totals);
    tolerated::mention(stats, &spec.run_options, &spec.notices);
    bad_records::mention(stats, &totals.total, &spec.notices);
    let passes = acceptable(totals);
    if spec.run_options.overwrites && spec.output.exists() && !passes {
        let message = format!(
            "{} keeps the older output, since this one does not pass --fail-if",
            spec.output.given
        );
        spec.notices.warn(Topic::OutputNotReplaced, message);
        return Ok(());
    }
    no_input::keep_older_output(spec, totals)?;
    if !passes && spec.output.marks_success {
        counters::mention_no_marker(&spec.output.given, &spec.notices);
    }
    staging.publish(spec.run_options.overwrites, passes)
}

fn new_summary(spec: &JobSpec) -> JobSummary {
    let start = now();
    JobSummary {
        id: format!("job_{start}_0001"),
        name: secrets::mask(&spec.name),
        user: user_name(),
        output: secrets::mask(&paths::uri(&spec.output.folder)),
        maps: spec.splits.len(),
        reduces: spec.reducers,
        state: State::Running,
        start,
        finish: 0,
        diagnostics: String::new(),
        notices: Vec::new(),
        cluster: None,
    }
}
