//! `sum-reduce --counters`: reports each of the largest sums as a counter, and the rest as one
//! total.

use std::cmp::Ordering;
use std::num::NonZeroUsize;

use crate::hint::Hinted;
use crate::jobs::common::counter_names::{self, OTHER};
use crate::jobs::common::reducing::{explain, is_combiner};
use crate::jobs::value::decimal::Decimal;
use crate::properties::REDUCES;
use crate::{CounterGroup, Progress, Result, Task, quote};

/// How many built-in counters count towards the limit in a job with reducers.
const BUILT_IN: usize = 8;

pub struct Ranking {
    group: CounterGroup,
    progress: Progress,
    top: Option<usize>,
    /// How many more counters the job has room for.
    room: Option<usize>,
    /// The candidates for the top places. They are pruned when there are twice `top` of them, so
    /// that pruning takes amortized constant time for each key.
    leaders: Vec<(Decimal, Vec<u8>)>,
    /// The smallest sum that survived the last pruning.
    threshold: Option<Decimal>,
    other: Option<Decimal>,
    has_rounded: bool,
}

impl Ranking {
    pub fn new(task: &Task, group: &str, top: Option<NonZeroUsize>) -> Result<Self> {
        let (config, top) = (&task.config, top.map(NonZeroUsize::get));
        let reducers = config.parse(REDUCES)?.unwrap_or(1_u32);
        if is_combiner(config) {
            return Err(Hinted::new(
                "--counters is for a reducer",
                "use plain sum-reduce as the combiner",
            )
            .into());
        }
        if top.is_some() && reducers > 1 {
            let problem = format!("--top needs every key, and the job has {reducers} reducers");
            return Err(Hinted::new(problem, "give -numReduceTasks 1").into());
        }
        Ok(Self {
            group: task.counter_group(group),
            progress: task.progress(),
            top,
            room: counter_names::limit(config)?.map(|limit| limit.saturating_sub(BUILT_IN)),
            leaders: Vec::new(),
            threshold: None,
            other: None,
            has_rounded: false,
        })
    }

    pub fn add(&mut self, key: &[u8], sum: Decimal) -> Result {
        let Some(top) = self.top else {
            return self.report(&counter_names::of_key(key, None), sum);
        };
        if self.threshold.is_some_and(|threshold| sum.compare(threshold).is_lt()) {
            return self.fold(sum);
        }
        self.leaders.push((sum, key.to_vec()));
        if self.leaders.len() / 2 >= top { self.prune(top) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result {
        self.prune(self.top.unwrap_or(0))?;
        for (sum, key) in std::mem::take(&mut self.leaders) {
            self.report(&counter_names::of_key(&key, Some(OTHER)), sum)?;
        }
        if let Some(other) = self.other {
            self.report(OTHER, other)?;
        }
        if self.has_rounded {
            self.progress
                .log("the counters are rounded to whole numbers; the records are exact")?;
        }
        Ok(())
    }

    /// Keeps the `top` largest sums. Ties go to the key that comes first in byte order.
    fn prune(&mut self, top: usize) -> Result {
        if self.leaders.len() <= top {
            return Ok(());
        }
        let rank = |ours: &(Decimal, Vec<u8>), theirs: &(Decimal, Vec<u8>)| -> Ordering {
            theirs.0.compare(ours.0).then_with(|| ours.1.cmp(&theirs.1))
        };
        self.threshold = Some(self.leaders.select_nth_unstable_by(top - 1, rank).1.0);
        self.leaders.split_off(top).into_iter().try_for_each(|(sum, _)| self.fold(sum))
    }

    fn fold(&mut self, sum: Decimal) -> Result {
        let total = self.other.unwrap_or_default().add(sum);
        self.other = Some(total.map_err(|fault| explain(&fault, b""))?);
        Ok(())
    }

    fn report(&mut self, name: &[u8], sum: Decimal) -> Result {
        if let Some(room) = &mut self.room {
            *room = room.checked_sub(1).ok_or_else(|| {
                Hinted::new(
                    "the keys need more counters than the job may have",
                    "give --top 100, or less if the job has other counters",
                )
            })?;
        }
        let (whole, is_exact) = sum.rounded();
        self.has_rounded |= !is_exact;
        let whole = whole.try_into().map_err(|_| {
            let hint = "use a larger unit, or leave out --counters";
            Hinted::new(format!("the sum of {} is too large for a counter", quote(name)), hint)
        })?;
        Ok(self.group.add(name, whole)?)
    }
}
