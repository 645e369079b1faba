//! The ways in which a cluster may run a job otherwise, each as options to add to its command.

use anyhow::Result;

use super::tie_breaker;
use crate::driver::format::input::Format;
use crate::driver::job::spec::JobSpec;
use crate::driver::task::process::own_packages;

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Chance,
    Combiner,
    ValueOrder,
    Splits,
    Reducers,
    Packages,
}

pub struct Variation {
    pub cause: Cause,
    pub options: String,
}

pub const NO_COMBINER: &str = "--combiner-runs 0";

pub fn of(spec: &JobSpec) -> Vec<Variation> {
    let mut all = Vec::new();
    let mut add = |cause, applies: bool, options: &str| {
        all.extend(applies.then(|| Variation { cause, options: options.to_owned() }));
    };
    add(Cause::Chance, true, "");
    let may_use_packages = !spec.is_local && spec.stages.commands().next().is_some();
    add(Cause::Packages, may_use_packages && own_packages().is_some(), "--no-user-packages");
    for options in [NO_COMBINER, "--combiner-runs 2"] {
        add(Cause::Combiner, spec.stages.combiner.is_some(), options);
    }
    for order in ["reversed", "1", "2"] {
        add(Cause::ValueOrder, spec.reducers > 0, &format!("--value-order {order}"));
    }
    add(Cause::Splits, true, "-jobconf mapreduce.job.maps=1 --site dfs.blocksize=1000T");
    let largest = spec.versions.values().map(|version| version.length).max().unwrap_or(0);
    // Cut finer than the job's own splits too, unless that would make very many tasks.
    for pieces in [5, 23].into_iter().filter(|&pieces| pieces == 5 || spec.versions.len() <= 20) {
        add(
            Cause::Splits,
            true,
            &format!("--site dfs.blocksize={}", (largest / pieces).clamp(1, 100 << 20)),
        );
    }
    for reducers in [2, 7] {
        add(Cause::Reducers, !spec.sets_reducers(), &format!("-numReduceTasks {reducers}"));
    }
    all
}

impl Cause {
    /// Follows "The result depends on".
    pub fn name(self) -> &'static str {
        match self {
            Self::Chance => "chance: the same run twice gives two results",
            Self::Combiner => "how often the combiner runs",
            Self::ValueOrder => "the order of the values under a key",
            Self::Splits => "where the input is split",
            Self::Reducers => "the number of reducers",
            Self::Packages => "your virtualenv or user packages",
        }
    }

    pub fn cure(self, spec: &JobSpec) -> Result<String> {
        Ok(match self {
            Self::Chance => "Seed random numbers from the data, sort sets before printing them, \
                             and keep times, process numbers and task ids out of the output. A \
                             cluster reruns tasks at will."
                .to_owned(),
            Self::Combiner => "A cluster runs a combiner any number of times, so it must write \
                               what it reads, and change nothing that the reducer needs. For a \
                               mean, pass on the sum and the count, and divide in the reducer. Or \
                               leave -combiner out."
                .to_owned(),
            Self::ValueOrder => tie_breaker::cure(spec)?,
            Self::Splits => format!(
                "Each split has a mapper of its own, and most start in the middle of a file. Know \
                 a header by its text, or skip a line only where $mapreduce_map_input_start is 0, \
                 and leave totals to a reducer.{}",
                whole_files(spec).unwrap_or_default()
            ),
            Self::Packages => format!(
                "A cluster's nodes will not have {}. Install what the job needs on every node. Or \
                 put it in a folder named packages, as pip install --target does, and give {} \
                 -cmdenv PYTHONPATH=.:packages",
                own_packages().unwrap_or_default(),
                spec.shipped.option_with("packages")
            ),
            Self::Reducers => "Each reducer sees only some of the keys. For a total, a top list \
                               or one sorted file, give -numReduceTasks 1. If keys that share a \
                               first field must meet, partition on that field."
                .to_owned(),
        })
    }
}

/// The least size of a split is heeded by every format but these two.
fn whole_files(spec: &JobSpec) -> Option<String> {
    (!matches!(spec.input.format, Format::Combine | Format::NLine(_))).then(|| {
        format!(
            " To keep each file whole, give -D mapreduce.input.fileinputformat.split.minsize={}",
            i64::MAX
        )
    })
}
