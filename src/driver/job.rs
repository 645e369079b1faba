//! A job from submission to its output: the maps, the reducers, and the client's log.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::attempt::{Attempt, Job, Reached};
use super::cache::Links;
use super::conf::user_name;
use super::process::Supervisor;
use super::schedule::{Scheduler, Tasks};
use super::shuffle::{MapOutput, Shuffle};
use super::spec::{JobSpec, Stage};
use super::staging::Staging;
use super::stats::{JobStats, JobSummary, Phase, State, Totals, now};
use super::{history, log, paths};

/// Linux shrinks a user's new pipes once they hold 64 MiB in all.
const ALL_PIPES: usize = 32 << 20;

/// What the machine gives a job. Results do not depend on it.
pub struct Resources {
    pub memory: usize,
    pub threads: usize,
    pub temporary: PathBuf,
    pub quiet: bool,
}

pub struct Ended {
    pub stats: JobStats,
    /// The signal that interrupted the job.
    pub signal: Option<u8>,
}

/// An error means that the job could not be submitted. One that ran and failed has its totals.
pub fn run(spec: &JobSpec, resources: &Resources) -> Result<Ended> {
    let supervisor = Supervisor::start()?;
    let workspace = supervisor.make_folder(&resources.temporary, "streamrun-", 0o700);
    let workspace = workspace.with_context(|| {
        format!("cannot write in {}\nhint: give --tmp-dir", resources.temporary.display())
    })?;
    let links = Links::prepare(&spec.shipments, spec.stages.commands(), &workspace)?;
    if spec.is_local {
        links.lend_to(&std::env::current_dir()?, &supervisor)?;
    }
    let staging = Staging::new(&spec.output, &supervisor)?;
    let mut summary = new_summary(spec);
    let entry = history::Entry::start(&mut summary);
    announce(&summary.id, resources.quiet);

    let pipe_size = 1 << (ALL_PIPES / (3 * resources.threads)).clamp(64 << 10, 1 << 20).ilog2();
    let job = Job {
        id: &summary.id,
        spec,
        supervisor: &supervisor,
        staging: &staging,
        workspace: &workspace,
        links: &links,
        pipe_size,
    };
    let mut scheduler = Scheduler::new(&job, &summary, resources.threads, resources.quiet);
    let result = run_phases(spec, resources, &mut scheduler).and_then(|()| staging.publish());
    let (tasks, signal) = (scheduler.tasks, supervisor.signal().filter(|_| result.is_err()));
    (summary.state, summary.diagnostics) = match (result, signal) {
        (Ok(()), _) => (State::Succeeded, String::new()),
        (Err(_), Some(signal)) => (State::Killed, format!("the driver received signal {signal}")),
        (Err(error), None) => (State::Failed, format!("{error:#}")),
    };
    (summary.finish, summary.notices) = (now(), log::notices());
    let stats = JobStats { summary, tasks };
    entry.finish(&stats);
    let totals = stats.totals();
    conclude(&stats.summary, &totals, spec, resources.quiet);
    Ok(Ended { stats, signal })
}

fn new_summary(spec: &JobSpec) -> JobSummary {
    JobSummary {
        id: String::new(),
        name: spec.name.clone(),
        user: user_name(),
        output: paths::uri(&spec.output.folder),
        maps: spec.splits.len(),
        reduces: spec.reducers,
        state: State::Running,
        start: now(),
        finish: 0,
        diagnostics: String::new(),
        notices: Vec::new(),
        cluster: None,
    }
}

fn announce(id: &str, quiet: bool) {
    log::line(
        "INFO",
        "impl.YarnClientImpl",
        format_args!("Submitted application {}", id.replacen("job", "application", 1)),
    );
    log::info(format_args!("Running job: {id}"));
    if !quiet {
        log::info(format_args!("Job {id} running in uber mode : false"));
    }
}

fn conclude(summary: &JobSummary, totals: &Totals, spec: &JobSpec, quiet: bool) {
    let JobSummary { id, state, diagnostics, .. } = summary;
    match state {
        State::Succeeded => log::info(format_args!("Job {id} completed successfully")),
        _ => log::info(format_args!("Job {id} failed with state {state} due to: {diagnostics}")),
    }
    if !quiet {
        log::info(&totals.total);
    }
    match state {
        State::Succeeded => log::line(
            "INFO",
            "streaming.StreamJob",
            format_args!("Output directory: {}", spec.output.given),
        ),
        _ => log::error("Job not successful!\nStreaming Command Failed!"),
    }
}

fn run_phases(spec: &JobSpec, resources: &Resources, scheduler: &mut Scheduler) -> Result<()> {
    let shuffle = spec.keys.clone().map(|keys| {
        Shuffle::new(keys, resources.memory, resources.threads, resources.temporary.clone())
    });
    let outputs = scheduler.run(&Maps { spec, shuffle: shuffle.as_ref() })?;
    let (Some(shuffle), Some(reducer)) = (&shuffle, &spec.stages.reducer) else { return Ok(()) };

    let in_input_order: BTreeMap<_, _> =
        spec.splits.iter().map(|split| split.order).zip(outputs).collect();
    let input = shuffle.join(in_input_order.into_values().flatten())?;
    scheduler.run(&Reduces {
        count: spec.reducers,
        reducer,
        shuffle,
        sizes: input.partitions(),
        input,
    })?;
    Ok(())
}

struct Maps<'a> {
    spec: &'a JobSpec,
    shuffle: Option<&'a Shuffle>,
}

impl Tasks for Maps<'_> {
    type Output = MapOutput;
    const PHASE: Phase = Phase::Map;

    fn count(&self) -> usize {
        self.spec.splits.len()
    }

    fn describe(&self, task: usize) -> Option<String> {
        let (piece, others) = self.spec.splits[task].pieces.split_first()?;
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Some(format!("{}:{}+{}{more}", paths::uri(&piece.path), piece.start, piece.length))
    }

    fn attempt(&self, attempt: &mut Attempt, task: usize, reached: Reached) -> Result<MapOutput> {
        attempt.map(&self.spec.splits[task], self.shuffle, reached)
    }

    fn set_left(&self, tasks: usize) {
        self.shuffle.inspect(|shuffle| shuffle.set_tasks_left(tasks));
    }
}

struct Reduces<'a> {
    count: usize,
    reducer: &'a Stage,
    shuffle: &'a Shuffle,
    input: MapOutput,
    sizes: BTreeMap<u32, u64>,
}

impl Tasks for Reduces<'_> {
    type Output = ();
    const PHASE: Phase = Phase::Reduce;

    fn count(&self) -> usize {
        self.count
    }

    fn describe(&self, _: usize) -> Option<String> {
        None
    }

    fn attempt(&self, attempt: &mut Attempt, task: usize, reached: Reached) -> Result<()> {
        attempt.reduce(
            self.reducer,
            self.shuffle,
            &self.input,
            self.sizes.get(&(task as u32)).copied(),
            reached,
        )
    }

    fn set_left(&self, tasks: usize) {
        self.shuffle.set_tasks_left(tasks);
    }
}
