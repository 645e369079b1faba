//! `streamrun check`: finds out whether a job's result depends on something that Hadoop leaves open.

mod changes;
mod tie_breaker;
mod variations;

use std::collections::HashSet;

use anyhow::Result;
use clap::Args;

use self::changes::Changes;
use self::variations::{Cause, NO_COMBINER, Variation};
use super::command::{Command, Invocation, Operands};
use super::local_job::LocalJob;
use super::options::{JobOptions, LogOptions, ResourceOptions, ResultOptions};
use super::trial::{Trial, TrialRunner};
use crate::driver::base::console::print;
use crate::driver::base::ids::Phase;
use crate::driver::base::notices::Notices;
use crate::driver::base::secrets;
use crate::driver::job::spec::JobSpec;
use crate::driver::job::stats::JobStats;
use crate::driver::job::{Resources, lint};
use crate::driver::task::bundled::BUNDLED;
use crate::driver::view::display::Style;

pub const COMMAND: Command = Command {
    name: "check",
    summary: "Rerun a job in the other ways that a cluster might, and compare the results",
    help: include_str!("../help/check.txt"),
    options: Options::augment_args,
    operands: Operands::Job,
    alternatives: &[("only-task", "leave it out, because check runs whole jobs")],
    run,
};

// A job's whole command line can follow `check`. It shows no progress and replaces no output, so
// --quiet and --overwrite are already satisfied.
#[derive(Args)]
struct Options {
    #[command(flatten)]
    results: ResultOptions,

    #[command(flatten)]
    resources: ResourceOptions,

    #[command(flatten)]
    job: JobOptions,

    #[command(flatten)]
    log: LogOptions,
}

fn run(invocation: &Invocation) -> Result<u8> {
    let Options { results, resources, job, log: _ } = invocation.options()?;
    results.validate(&invocation.sources())?;
    let resources = resources.resolve()?;
    let mut job = LocalJob::new(invocation, job, &resources);
    let tries_spread = std::mem::take(&mut job.options.spread);
    job.read_stdin(&resources)?;
    let given = job.arguments()?;
    lint::warn_of_glibc(&given, &invocation.notices);
    // The commands that `check` prints need an output, although it writes none itself.
    if !given.has("output") {
        job.added.push(("output", "out".to_owned()));
    }
    let (stats, passed) = check(&job, tries_spread, &resources)?;
    let code = results.apply(&stats, &invocation.notices);
    Ok(if passed { code } else { 1 })
}

/// Plans the job with `variations` applied, and with its output in the runner's folder.
fn varied_spec(job: &LocalJob, variations: &[Variation], runner: &TrialRunner) -> Result<JobSpec> {
    let mut job = job.clone();
    variations.iter().for_each(|variation| variation.apply(&mut job));
    job.spec(Some(runner.output()))
}

struct Checker<'a> {
    runner: &'a TrialRunner<'a>,
    job: &'a LocalJob<'a>,
    spec: &'a JobSpec,
    base: &'a Trial<'a>,
    /// The run without the combiner, if the job has a combiner and that run succeeded.
    uncombined: Option<Trial<'a>>,
    /// The start and length of the splits in each run so far, so that none is tried twice.
    split_plans: HashSet<Vec<(u64, u64)>>,
    /// The causes that have been reported so far.
    causes: Vec<Cause>,
}

/// Prints the verdict. Returns the statistics of the unchanged job, and whether the check passed.
fn check(job: &LocalJob, tries_spread: bool, resources: &Resources) -> Result<(JobStats, bool)> {
    let runner = &TrialRunner::new(resources)?;
    let spec = &varied_spec(job, &[], runner)?;
    let base = runner.run(spec, Style::Trial)?;
    // The user did not set up the variations, so their notices would only mislead.
    let job = &job.with_notices(Notices::silent());
    let mut passed = false;
    if base.succeeded() {
        let split_plans = HashSet::from([split_plan(spec)]);
        let mut checker = Checker {
            runner,
            job,
            spec,
            base: &base,
            uncombined: None,
            split_plans,
            causes: Vec::new(),
        };
        for variation in variations::of(spec) {
            checker.vary(variation)?;
        }
        if tries_spread {
            checker.vary(variations::spread(spec))?;
        }
        passed = checker.causes.is_empty();
        if tries_spread && passed {
            print("The job may run with --spread.\n")?;
        }
        print(&conclusion(spec, passed))?;
    } else if has_read_values(spec, &base) {
        try_other_orders(runner, job, spec)?;
    }
    Ok((base.stats.clone(), passed))
}

/// A job that failed before any combiner or reducer ran would fail in every order.
fn has_read_values(spec: &JobSpec, failed: &Trial) -> bool {
    spec.stages.combiner.is_some()
        || failed.stats.tasks.iter().any(|task| task.phase() == Phase::Reduce)
}

/// A job that fails in input order may have been passing on a cluster by luck.
fn try_other_orders(runner: &TrialRunner, job: &LocalJob, spec: &JobSpec) -> Result<()> {
    for variation in variations::of(spec) {
        if variation.cause() != Cause::ValueOrder {
            continue;
        }
        let (cause, varied) = (variation.cause(), varied_spec(job, &[variation], runner)?);
        if runner.run(&varied, Style::Unseen)?.succeeded() {
            return print(&format!(
                "PASSES   {variation}\n\nThe result depends on {}.\n  The job fails as given, and \
                 passes with that change.\n{}\nTo see it:\n  {}{}\n\nFailed: on a cluster, the \
                 job may pass or fail.\n",
                cause.name(),
                secrets::mask(&cause.cure(spec)?),
                varied.run_options.command,
                varied.run_options.command.what_to_fill_in()
            ));
        }
        print(&format!("fails    {variation}\n"))?;
    }
    print("Failed: the job fails in every order of values that was tried.\n")
}

fn split_plan(spec: &JobSpec) -> Vec<(u64, u64)> {
    spec.splits.iter().map(|split| (split.pieces[0].start, split.length())).collect()
}

impl Checker<'_> {
    fn vary(&mut self, variation: Variation) -> Result<()> {
        let cause = variation.cause();
        // If the result changes from run to run anyway, no further comparison means anything.
        if self.causes.contains(&cause) || self.causes.contains(&Cause::Chance) {
            return Ok(());
        }
        let spec = varied_spec(self.job, &[variation], self.runner)?;
        if cause == Cause::Splits && !self.split_plans.insert(split_plan(&spec)) {
            return Ok(());
        }
        let change = if cause == Cause::Splits {
            format!("{} instead of {} splits", spec.splits.len(), self.spec.splits.len())
        } else {
            variation.to_string()
        };
        let trial = self.runner.run(&spec, Style::Unseen)?;
        let difference = trial
            .succeeded()
            .then(|| {
                let changes = Changes::between([self.base, &trial], self.runner)?;
                if cause == Cause::Spread {
                    changes.with_order([self.base, &trial])
                } else {
                    Ok(changes)
                }
            })
            .transpose()?;
        match difference {
            Some(same) if !same.matter() => print(&format!(
                "same     {change}{}\n",
                secrets::mask(&same.records.rounding_remark())
            ))?,
            _ => {
                print(&format!("DIFFERS  {change}\n"))?;
                let cause =
                    if self.combiner_explains(variation)? { Cause::Combiner } else { cause };
                let evidence = difference.map_or_else(|| failure(&trial), |found| found.evidence());
                self.report_cause(cause, &evidence, &spec)?;
            }
        }
        if variation == NO_COMBINER && trial.succeeded() {
            self.uncombined = Some(trial);
        }
        Ok(())
    }

    /// A faulty combiner also makes the splits and the order of values matter. It is the real
    /// cause if `variation` makes no difference once the combiner is turned off.
    fn combiner_explains(&self, variation: Variation) -> Result<bool> {
        let Some(uncombined) = self.uncombined.as_ref() else { return Ok(false) };
        let spec = varied_spec(self.job, &[variation, NO_COMBINER], self.runner)?;
        let trial = self.runner.run(&spec, Style::Unseen)?;
        Ok(trial.succeeded() && !Changes::between([uncombined, &trial], self.runner)?.matter())
    }

    fn report_cause(&mut self, cause: Cause, evidence: &str, varied: &JobSpec) -> Result<()> {
        if self.causes.contains(&cause) {
            return print("         (the combiner again)\n");
        }
        self.causes.push(cause);
        print(&format!(
            "\nThe result depends on {}.\n{}\nTo see it:\n  {}{}\n\n",
            cause.name(),
            secrets::mask(&format!("{evidence}{}", cause.cure(self.spec)?)),
            varied.run_options.command,
            varied.run_options.command.what_to_fill_in()
        ))
    }
}

fn failure(trial: &Trial) -> String {
    let failure = trial.stats.summary.failure.as_ref();
    let cause = failure.map(|failure| failure.without_replay().root_cause()).unwrap_or_default();
    format!(
        "  With that change the job fails:\n{}",
        String::from_iter(cause.lines().map(|line| format!("    {line}\n")))
    )
}

fn conclusion(spec: &JobSpec, passed: bool) -> String {
    let mut text = String::new();
    if spec.sets_reducers() && spec.reducers > 0 {
        text += &format!(
            "The job sets its number of reducers ({}), so no other was tried.\n",
            spec.reducers
        );
    }
    let is_unshipped = |task: &&str| {
        spec.stages.commands().any(|command| command.mentions(task))
            && spec.shipments.iter().all(|shipment| shipment.name != *task)
    };
    let tasks = Vec::from_iter(BUNDLED.into_iter().filter(is_unshipped)).join(",");
    if !tasks.is_empty() {
        text += &format!(
            "Plain `hadoop jar` would need these in -files: {tasks}. `streamrun submit` ships \
             them.\n"
        );
    }
    text + if passed {
        "Passed: every run gave the same records and counters.\n"
    } else {
        "Failed: a cluster may give another result.\n"
    }
}
