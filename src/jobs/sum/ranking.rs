//! `sum-reduce --counters`: reports each of the largest sums as a counter, and the rest as one
//! total.

use std::num::NonZeroUsize;

use super::leaders::Leaders;
use crate::hint::Hinted;
use crate::jobs::common::counter_names::{self, OTHER};
use crate::jobs::common::reducing::{explain, is_combiner};
use crate::jobs::value::decimal::Decimal;
use crate::{CounterGroup, Progress, Result, Task, quote};

/// How many built-in counters count towards the limit in a job with reducers.
const BUILT_IN: usize = 8;

pub struct Ranking {
    group: CounterGroup,
    progress: Progress,
    leaders: Option<Leaders>,
    /// How many more counters the job has room for.
    room: Option<usize>,
    other: Option<Decimal>,
    has_rounded: bool,
}

impl Ranking {
    pub fn new(task: &Task, group: &str, top: Option<NonZeroUsize>) -> Result<Self> {
        let config = &task.config;
        if is_combiner(config) {
            return Err(Hinted::new(
                "--counters is for a reducer",
                "use plain sum-reduce as the combiner",
            )
            .into());
        }
        Ok(Self {
            group: task.counter_group(group),
            progress: task.progress(),
            leaders: top.map(|top| Leaders::new(config, top)).transpose()?,
            room: counter_names::limit(config)?.map(|limit| limit.saturating_sub(BUILT_IN)),
            other: None,
            has_rounded: false,
        })
    }

    pub fn add(&mut self, key: &[u8], sum: Decimal) -> Result {
        match &mut self.leaders {
            Some(leaders) => leaders.add(key, &[sum], |sum| fold(&mut self.other, sum)),
            None => self.report(&counter_names::of_key(key, None), sum),
        }
    }

    pub fn finish(mut self) -> Result {
        if let Some(leaders) = self.leaders.take() {
            for leader in leaders.finish(|sum| fold(&mut self.other, sum))? {
                self.report(&counter_names::of_key(&leader.key, Some(OTHER)), leader.sums[0])?;
            }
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

fn fold(other: &mut Option<Decimal>, sum: Decimal) -> Result {
    *other = Some(other.unwrap_or_default().add(sum).map_err(|fault| explain(&fault, b""))?);
    Ok(())
}
