//! The ways in which a cluster may run a job differently, and the cure for depending on each.

use std::fmt;

use anyhow::Result;

use super::tie_breaker;
use crate::driver::commands::local_job::LocalJob;
use crate::driver::format::input::Format;
use crate::driver::job::spec::JobSpec;
use crate::driver::shuffle::ValueOrder;
use crate::driver::task::packages::own_packages;
use crate::properties::{BLOCK_SIZE, MAPS};

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Chance,
    Combiner,
    ValueOrder,
    Splits,
    Reducers,
    Packages,
    Spread,
}

/// One change to how a job runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    /// The job runs again with no change.
    Repeat,
    NoUserPackages,
    CombinerRuns(u8),
    ValueOrder(ValueOrder),
    /// Each file is one split.
    WholeFiles,
    /// Files are split into blocks of this many bytes.
    BlockSize(u64),
    Reducers(usize),
    /// The job is spread over this many cores.
    Spread(usize),
}

pub const NO_COMBINER: Variation = Variation::CombinerRuns(0);

/// The variations that could change this job's result, in the order in which to try them.
pub fn of(spec: &JobSpec) -> Vec<Variation> {
    let mut all = vec![Variation::Repeat];
    if !spec.is_local && spec.stages.commands().next().is_some() && own_packages().is_some() {
        all.push(Variation::NoUserPackages);
    }
    if spec.stages.combiner.is_some() {
        all.extend([NO_COMBINER, Variation::CombinerRuns(2)]);
    }
    if spec.reducers > 0 {
        let orders = [ValueOrder::Reversed, ValueOrder::Seeded(1), ValueOrder::Seeded(2)];
        all.extend(orders.map(Variation::ValueOrder));
    }
    all.push(Variation::WholeFiles);
    let largest = spec.files.iter().map(|file| file.status.length).max().unwrap_or(0);
    // The finer cut is left out for a job with many files, where it would make too many tasks.
    for pieces in [5, 23].into_iter().filter(|&pieces| pieces == 5 || spec.files.len() <= 20) {
        all.push(Variation::BlockSize((largest / pieces).clamp(1, 100 << 20)));
    }
    if !spec.sets_reducers() {
        all.extend([2, 7].map(Variation::Reducers));
    }
    all
}

/// Spreads the job over enough cores that each task is divided, whatever this machine has.
pub fn spread(spec: &JobSpec) -> Variation {
    let tasks = if spec.reducers > 0 { spec.reducers } else { spec.splits.len() };
    Variation::Spread((5 * tasks).clamp(5, 1024))
}

impl Variation {
    /// What the result depends on, if this variation changes it.
    pub fn cause(self) -> Cause {
        match self {
            Self::Repeat => Cause::Chance,
            Self::NoUserPackages => Cause::Packages,
            Self::CombinerRuns(_) => Cause::Combiner,
            Self::ValueOrder(_) => Cause::ValueOrder,
            Self::WholeFiles | Self::BlockSize(_) => Cause::Splits,
            Self::Reducers(_) => Cause::Reducers,
            Self::Spread(_) => Cause::Spread,
        }
    }

    pub fn apply(self, job: &mut LocalJob) {
        match self {
            Self::Repeat => {}
            Self::NoUserPackages => job.options.no_user_packages = true,
            Self::CombinerRuns(runs) => job.options.combiner_runs = Some(runs),
            Self::ValueOrder(order) => job.options.value_order = Some(order),
            Self::WholeFiles => {
                job.added.push(("jobconf", format!("{MAPS}=1")));
                job.options.site.settings.push(format!("{BLOCK_SIZE}=1000T"));
            }
            Self::BlockSize(size) => job.options.site.settings.push(format!("{BLOCK_SIZE}={size}")),
            Self::Reducers(count) => job.added.push(("numReduceTasks", count.to_string())),
            Self::Spread(cores) => (job.options.spread, job.cores) = (true, cores),
        }
    }
}

/// Names the variation in the output of `check`, by its option where it has just one.
impl fmt::Display for Variation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Repeat => write!(formatter, "the same run again"),
            Self::NoUserPackages => write!(formatter, "--no-user-packages"),
            Self::CombinerRuns(runs) => write!(formatter, "--combiner-runs {runs}"),
            Self::ValueOrder(order) => write!(formatter, "--value-order {order}"),
            Self::WholeFiles => write!(formatter, "one split for each file"),
            Self::BlockSize(size) => write!(formatter, "--site dfs.blocksize={size}"),
            Self::Reducers(count) => write!(formatter, "-numReduceTasks {count}"),
            Self::Spread(_) => write!(formatter, "--spread"),
        }
    }
}

impl Cause {
    /// Completes the sentence "The result depends on".
    pub fn name(self) -> &'static str {
        match self {
            Self::Chance => "chance: the same run twice gives two results",
            Self::Combiner => "how often the combiner runs",
            Self::ValueOrder => "the order of the values under a key",
            Self::Splits => "where the input is split",
            Self::Reducers => "the number of reducers",
            Self::Packages => "your virtualenv or user packages",
            Self::Spread => "one process seeing all of a task's input",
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
            Self::Spread => "Under --spread, each process sees only some of a task's records, so \
 a total, a top list or a sorted part comes out in pieces. Leave out --spread."
                .to_owned(),
            Self::Reducers => "Each reducer sees only some of the keys. For a total, a top list \
                               or one sorted file, give -numReduceTasks 1. If keys that share a \
                               first field must meet, partition on that field."
                .to_owned(),
        })
    }
}

/// Every input format except these two obeys the minimum split size.
fn whole_files(spec: &JobSpec) -> Option<String> {
    (!matches!(spec.input.format, Format::Combine | Format::NLine(_))).then(|| {
        format!(
            " To keep each file whole, give -D mapreduce.input.fileinputformat.split.minsize={}",
            i64::MAX
        )
    })
}
