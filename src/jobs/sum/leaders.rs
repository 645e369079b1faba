//! Keeps the keys with the N largest sums, in memory for twice as many.

use std::cmp::Ordering;
use std::num::NonZeroUsize;

use crate::hint::Hinted;
use crate::jobs::common::reducing::is_combiner;
use crate::jobs::value::decimal::Decimal;
use crate::properties::{REDUCES, SPREAD};
use crate::{Config, Result};

pub struct Leader {
    pub key: Vec<u8>,
    /// The first sum decides the rank.
    pub sums: Vec<Decimal>,
}

pub struct Leaders {
    top: usize,
    /// They are pruned when there are twice `top` of them, so that pruning takes amortized constant
    /// time for each key.
    candidates: Vec<Leader>,
    /// The smallest sum that survived the last pruning.
    threshold: Option<Decimal>,
}

impl Leaders {
    /// Fails unless this task sees the whole sum of every key.
    pub fn new(config: &Config, top: NonZeroUsize) -> Result<Self> {
        let reducers = config.parse(REDUCES)?.unwrap_or(1_u32);
        if is_combiner(config) {
            let hint = "use plain sum-reduce as the combiner";
            return Err(Hinted::new("--top is for a reducer", hint).into());
        }
        if config.get(SPREAD).is_some() {
            let problem = "--top needs every key, and --spread gives each process only some";
            return Err(Hinted::new(problem, "leave out --spread").into());
        }
        if reducers > 1 {
            let problem = format!("--top needs every key, and the job has {reducers} reducers");
            return Err(Hinted::new(problem, "give -numReduceTasks 1").into());
        }
        Ok(Self { top: top.get(), candidates: Vec::new(), threshold: None })
    }

    /// Calls `lose` with the first sum of each key that drops out.
    pub fn add(
        &mut self,
        key: &[u8],
        sums: &[Decimal],
        mut lose: impl FnMut(Decimal) -> Result,
    ) -> Result {
        if self.threshold.is_some_and(|threshold| sums[0].compare(threshold).is_lt()) {
            return lose(sums[0]);
        }
        self.candidates.push(Leader { key: key.to_vec(), sums: sums.to_vec() });
        if self.candidates.len() / 2 >= self.top { self.prune(lose) } else { Ok(()) }
    }

    /// Returns the leaders, largest first.
    pub fn finish(mut self, lose: impl FnMut(Decimal) -> Result) -> Result<Vec<Leader>> {
        self.prune(lose)?;
        self.candidates.sort_unstable_by(rank);
        Ok(self.candidates)
    }

    fn prune(&mut self, mut lose: impl FnMut(Decimal) -> Result) -> Result {
        if self.candidates.len() <= self.top {
            return Ok(());
        }
        self.threshold = Some(self.candidates.select_nth_unstable_by(self.top - 1, rank).1.sums[0]);
        self.candidates.drain(self.top..).try_for_each(|loser| lose(loser.sums[0]))
    }
}

/// Ties go to the key that comes first in byte order.
fn rank(ours: &Leader, theirs: &Leader) -> Ordering {
    theirs.sums[0].compare(ours.sums[0]).then_with(|| ours.key.cmp(&theirs.key))
}
