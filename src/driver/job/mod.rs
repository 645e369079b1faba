//! A job from submission to its output.

pub mod advice;
mod attempt;
pub mod bad_records;
mod context;
pub mod failure;
mod file_ends;
mod finding;
pub mod history;
pub mod lint;
mod map_task;
mod no_input;
pub mod no_output;
pub mod observer;
mod phases;
mod reduce_task;
mod schedule;
mod search;
mod selection;
mod show_input;
pub mod spec;
mod spread;
pub mod stats;
mod tolerated;

use std::path::PathBuf;

use anyhow::Result;

use self::context::Job;
use self::failure::{JobFailure, masked};
use self::observer::Observer;
use self::schedule::Scheduler;
use self::spec::JobSpec;
use self::stats::{JobStats, JobSummary, State, Totals, now};
use crate::driver::base::diagnostic::{Diagnostic, classify_resource_error, diagnostic};
use crate::driver::base::ids::JobId;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::supervisor::Supervisor;
use crate::driver::base::{console, secrets};
use crate::driver::hadoop::conf::user_name;
use crate::driver::shuffle::{Check, Keys, Shuffle};
use crate::driver::storage::Committer;
use crate::driver::task::cache::Links;

/// Linux shrinks a user's new pipes once they hold 64 MiB in all.
const ALL_PIPES: usize = 32 << 20;

/// The memory, threads and temporary folder that a job may use. Results do not depend on them.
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

/// What a run's result is for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// The user wants the output, and the history keeps the job. The output replaces an older
    /// one, and gets `_SUCCESS`, only if its totals are `acceptable`.
    Output { acceptable: &'a dyn Fn(&Totals) -> bool },
    /// The caller reads the output and throws it away.
    Trial,
}

/// Returns an error only if the job could not be submitted. A job that ran and failed has ended.
pub fn run(
    spec: &JobSpec,
    resources: &Resources,
    purpose: Purpose,
    observer: &mut dyn Observer,
) -> Result<Ended> {
    let supervisor = &Supervisor::start().map_err(classify_resource_error)?;
    let workspace = supervisor.make_workspace(&resources.temporary)?;
    let links = &Links::prepare(&spec.shipments, spec.stages.commands(), workspace, supervisor)
        .map_err(classify_resource_error)?;
    if spec.is_local {
        links.lend_to(&std::env::current_dir()?, supervisor)?;
    }
    let is_kept = matches!(purpose, Purpose::Output { .. });
    let is_durable = is_kept && !spec.run_options.prints_output;
    let folder = &spec.output.folder;
    let committer = &*folder.store().committer(folder.path(), supervisor, workspace, is_durable)?;
    let mut summary = new_summary(spec);
    let entry = is_kept.then(|| history::Entry::start(&mut summary, &spec.notices));
    observer.on_job_start(&summary);

    let pipe_size = 1 << (ALL_PIPES / (3 * resources.threads)).clamp(64 << 10, 1 << 20).ilog2();
    let check = || supervisor.check();
    let memory = resources.memory.saturating_sub(resources.threads * spec.buffer_per_task());
    let rest = Resources { memory, temporary: resources.temporary.clone(), ..*resources };
    let shuffle = spec.keys.clone().map(|keys| rest.shuffle(keys, &check));
    let job = Job {
        id: &summary.id,
        spec,
        supervisor,
        committer,
        workspace,
        links,
        shuffle: shuffle.as_ref(),
        observer,
        pipe_size,
    };
    let mut scheduler = Scheduler::new(&job, resources.threads);
    let result = phases::run(&job, &mut scheduler);
    let Scheduler { tasks, culprit, .. } = scheduler;
    let mut stats = JobStats::new(summary, tasks);

    let result = result.and_then(|()| {
        // The checks see the totals as they will be if the output is published.
        stats.set_state(State::Succeeded);

        publish(committer, spec, &stats, purpose)
    });
    let signal = supervisor.signal().filter(|_| result.is_err());
    let (state, cause) = outcome(result, signal);
    let culprit = stats.tasks.iter().find(|task| Some(task.id.name) == culprit);
    let task = culprit.map(|task| task.failure(&spec.run_options));
    stats.set_state(state);
    stats.summary.failure = cause.map(|cause| JobFailure { cause, task });
    (stats.summary.finish, stats.summary.notices) = (now(), spec.notices.messages());
    entry.into_iter().for_each(|entry| entry.finish(&stats, &spec.notices));
    observer.on_job_end(&stats, &secrets::mask(&spec.output.given));
    Ok(Ended { stats, signal })
}

/// The job's final state, and its cause unless the job succeeded.
fn outcome(result: Result<()>, signal: Option<u8>) -> (State, Option<Diagnostic>) {
    match (result, signal) {
        (Ok(()), _) => (State::Succeeded, None),
        (Err(_), Some(signal)) => {
            (State::Killed, Some(diagnostic!("the driver received signal {signal}")))
        }
        (Err(error), None) => {
            (State::Failed, Some(masked(Diagnostic::of(&classify_resource_error(error)))))
        }
    }
}

fn publish(
    committer: &dyn Committer,
    spec: &JobSpec,
    stats: &JobStats,
    purpose: Purpose,
) -> Result<()> {
    let totals = stats.totals();
    totals.total.mention_near_limit(&spec.site_limits, &spec.notices);
    no_input::warn(spec, totals);
    if spec.run_options.only_task.is_none() {
        no_output::mention(&totals.total, &spec.notices);
    }
    tolerated::mention(stats, &spec.run_options, &spec.notices);
    bad_records::mention(stats, &totals.total, &spec.notices);
    let passes = match purpose {
        Purpose::Output { acceptable } => acceptable(totals),
        Purpose::Trial => true,
    };
    if spec.run_options.overwrites && spec.output.exists()? && !passes {
        let message = format!(
            "{} keeps the older output, since this one does not pass --fail-if",
            spec.output.given
        );
        spec.notices.warn(Topic::OutputNotReplaced, message);
        return Ok(());
    }
    no_input::keep_older_output(spec, totals)?;
    if !passes && spec.output.marks_success {
        mention_no_marker(&spec.output.given, &spec.notices);
    }
    spec.output.publish(committer, spec.run_options.overwrites, passes)
}

fn new_summary(spec: &JobSpec) -> JobSummary {
    let start = now();
    JobSummary {
        id: JobId::started_at(start, 1),
        name: secrets::mask(&spec.name),
        user: user_name(),
        output: match spec.run_options.prints_output {
            true => spec.output.given.clone(),
            false => secrets::mask(&spec.output.folder.uri()),
        },
        maps: spec.splits.len(),
        reduces: spec.reducers,
        state: State::Running,
        start,
        finish: 0,
        failure: None,
        notices: Vec::new(),
        cluster: None,
    }
}

/// Warns that `output` gets no `_SUCCESS`.
pub fn mention_no_marker(output: &str, notices: &Notices) {
    let output = console::printable(output);
    notices.warn(
        Topic::NoSuccessMarker,
        format!("{output} gets no _SUCCESS, since the job does not pass --fail-if"),
    );
}
