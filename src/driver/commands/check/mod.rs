//! `streamrun check`: what a job's result depends on that a cluster does not promise.

mod compare;
mod tie_breaker;
mod variations;

use std::collections::HashSet;

use anyhow::Result;

use self::compare::{Difference, compare};
use self::variations::{Cause, NO_COMBINER, Variation};
use crate::driver::base::console::print;
use crate::driver::base::ids::Phase;
use crate::driver::base::notices::Notices;
use crate::driver::base::{console, secrets};
use crate::driver::commands::trial::{Bench, Outcome};
use crate::driver::job::Resources;
use crate::driver::job::spec::JobSpec;
use crate::driver::job::stats::JobStats;
use crate::driver::task::process::BUNDLED;
use crate::driver::view::display::Style;
use crate::quote;

const SHOWN: usize = 3;

/// Gives the job with more options and an `-output`.
type SpecFor<'a> = &'a dyn Fn(&str, String) -> Result<JobSpec>;

struct Check<'a> {
    bench: &'a Bench<'a>,
    spec_for: SpecFor<'a>,
    spec: &'a JobSpec,
    base: &'a Outcome<'a>,
    /// The job without its combiner, if it has one and that works.
    uncombined: Option<Outcome<'a>>,
    /// The splits that have been tried.
    plans: HashSet<Vec<(u64, u64)>>,
    blamed: Vec<Cause>,
}

/// Prints the verdict. Returns the job as given, and whether it passed.
pub fn run(
    make_spec: &dyn Fn(&str, String, &Notices) -> Result<JobSpec>,
    resources: &Resources,
    notices: &Notices,
) -> Result<(JobStats, bool)> {
    let bench = &Bench::new(resources)?;
    let spec = &make_spec("", bench.output(), notices)?;
    let base = bench.run(spec, Style::Trial)?;
    // The user did not set up the variations, so their notices would only mislead.
    let spec_for: SpecFor = &|options, output| make_spec(options, output, &Notices::silent());
    let mut passed = false;
    if base.succeeded() {
        let plans = HashSet::from([plan(spec)]);
        let mut check = Check {
            bench,
            spec_for,
            spec,
            base: &base,
            uncombined: None,
            plans,
            blamed: Vec::new(),
        };
        for variation in variations::of(spec) {
            check.vary(&variation)?;
        }
        passed = check.blamed.is_empty();
        print(&conclusion(spec, passed))?;
    } else if has_read_values(spec, &base) {
        try_other_orders(bench, spec_for, spec)?;
    }
    Ok((base.stats.clone(), passed))
}

/// A job that failed before any combiner or reducer ran would fail in every order.
fn has_read_values(spec: &JobSpec, failed: &Outcome) -> bool {
    spec.stages.combiner.is_some()
        || failed.stats.tasks.iter().any(|task| task.phase() == Phase::Reduce)
}

/// A job that fails in input order may have been passing on a cluster by luck.
fn try_other_orders(bench: &Bench, spec_for: SpecFor, spec: &JobSpec) -> Result<()> {
    for Variation { cause, options } in variations::of(spec) {
        if cause != Cause::ValueOrder {
            continue;
        }
        let varied = spec_for(&options, bench.output())?;
        if bench.run(&varied, Style::Unseen)?.succeeded() {
            return print(&format!(
                "PASSES   {options}\n\nThe result depends on {}.\n  The job fails as given, and \
                 passes with that change.\n{}\nTo see it:\n  {}{}\n\nFailed: on a cluster, the \
                 job may pass or fail.\n",
                cause.name(),
                secrets::mask(&cause.cure(spec)?),
                varied.run_options.command,
                varied.run_options.command.what_to_fill_in()
            ));
        }
        print(&format!("fails    {options}\n"))?;
    }
    print("Failed: the job fails in every order of values that was tried.\n")
}

fn plan(spec: &JobSpec) -> Vec<(u64, u64)> {
    spec.splits.iter().map(|split| (split.pieces[0].start, split.length())).collect()
}

impl Check<'_> {
    fn vary(&mut self, Variation { cause, options }: &Variation) -> Result<()> {
        // Against a result that changes by itself, no other run shows anything.
        if self.blamed.contains(cause) || self.blamed.contains(&Cause::Chance) {
            return Ok(());
        }
        let spec = (self.spec_for)(options, self.bench.output())?;
        if *cause == Cause::Splits && !self.plans.insert(plan(&spec)) {
            return Ok(());
        }
        let change = match cause {
            Cause::Chance => "the same run again".to_owned(),
            Cause::Splits => {
                format!("{} instead of {} splits", spec.splits.len(), self.spec.splits.len())
            }
            _ => options.clone(),
        };
        let outcome = self.bench.run(&spec, Style::Unseen)?;
        let difference =
            outcome.succeeded().then(|| compare([self.base, &outcome], self.bench)).transpose()?;
        match difference {
            Some(same) if !same.matters() => {
                print(&format!("same     {change}{}\n", secrets::mask(&last_digits(&same))))?
            }
            _ => {
                print(&format!("DIFFERS  {change}\n"))?;
                let cause = if self.combiner_explains(options)? { Cause::Combiner } else { *cause };
                let evidence =
                    difference.map_or_else(|| failure(&outcome), |found| evidence(&found));
                self.blame(cause, &evidence, &spec)?;
            }
        }
        if options == NO_COMBINER && outcome.succeeded() {
            self.uncombined = Some(outcome);
        }
        Ok(())
    }

    /// A faulty combiner also makes other splits or orders matter. Without it they do not.
    fn combiner_explains(&self, options: &str) -> Result<bool> {
        let Some(uncombined) = self.uncombined.as_ref() else { return Ok(false) };
        let spec = (self.spec_for)(&format!("{options} {NO_COMBINER}"), self.bench.output())?;
        let outcome = self.bench.run(&spec, Style::Unseen)?;
        Ok(outcome.succeeded() && !compare([uncombined, &outcome], self.bench)?.matters())
    }

    fn blame(&mut self, cause: Cause, evidence: &str, varied: &JobSpec) -> Result<()> {
        if self.blamed.contains(&cause) {
            return print("         (the combiner again)\n");
        }
        self.blamed.push(cause);
        print(&format!(
            "\nThe result depends on {}.\n{}\nTo see it:\n  {}{}\n\n",
            cause.name(),
            secrets::mask(&format!("{evidence}{}", cause.cure(self.spec)?)),
            varied.run_options.command,
            varied.run_options.command.what_to_fill_in()
        ))
    }
}

fn last_digits(difference: &Difference) -> String {
    difference.last_digits.as_ref().map_or(String::new(), |[first, second]| {
        format!(", but for a float's last digits: {} and {}", quote(first), quote(second))
    })
}

fn failure(outcome: &Outcome) -> String {
    let failure = outcome.stats.summary.failure.as_ref();
    let cause = failure.map(|failure| failure.without_replay().root_cause()).unwrap_or_default();
    format!(
        "  With that change the job fails:\n{}",
        String::from_iter(cause.lines().map(|line| format!("    {line}\n")))
    )
}

fn evidence(difference: &Difference) -> String {
    let mut text = String::new();
    for (side, run) in ["as given", "with that change"].into_iter().enumerate() {
        if let count @ 1.. = difference.counts[side] {
            text += &format!("  Records only {run}: {count}\n");
            text.extend(
                difference.only[side]
                    .iter()
                    .take(SHOWN)
                    .map(|record| format!("    {}\n", quote(record))),
            );
        }
    }
    text.extend(difference.counters.iter().take(SHOWN).map(|(name, [first, second])| {
        format!(
            "  Counter {}: {first} as given, {second} with that change\n",
            console::printable(name)
        )
    }));
    text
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
