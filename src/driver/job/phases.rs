//! Runs the map phase and then the reduce phase.

use std::collections::BTreeMap;

use anyhow::Result;

use super::attempt::{Attempt, Job, ProgressFn};
use super::schedule::{Scheduler, Tasks};
use super::spec::{JobSpec, Stage};
use crate::driver::base::ids::Phase;
use crate::driver::shuffle::{MapOutput, Shuffle};

pub fn run(job: &Job, scheduler: &mut Scheduler) -> Result<()> {
    let Job { spec, shuffle, .. } = *job;
    let outputs = scheduler.run(&Maps { spec, shuffle })?;
    let (Some(shuffle), Some(reducer)) = (shuffle, &spec.stages.reducer) else { return Ok(()) };

    // The values of one key reach the reducer in the order of the maps that wrote them.
    let rank =
        |map: usize| spec.run_options.value_order.map_or(map as u64, |order| order.rank(map, 0));
    let mut outputs: Vec<_> = spec.splits.iter().zip(outputs).collect();
    outputs.sort_by_key(|(split, _)| rank(split.order));
    let input = shuffle.join(outputs.into_iter().filter_map(|(_, output)| output))?;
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
    shuffle: Option<&'a Shuffle<'a>>,
}

impl Tasks for Maps<'_> {
    type Output = MapOutput;
    const PHASE: Phase = Phase::Map;

    fn count(&self) -> usize {
        self.spec.splits.len()
    }

    fn size(&self, task: usize) -> u64 {
        self.spec.splits[task].length()
    }

    fn describe(&self, task: usize) -> Option<String> {
        let (piece, others) = self.spec.splits[task].pieces.split_first()?;
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Some(format!("{}:{}+{}{more}", piece.file.location.uri(), piece.start, piece.length))
    }

    fn attempt(
        &self,
        attempt: &mut Attempt,
        task: usize,
        progress: ProgressFn,
    ) -> Result<MapOutput> {
        attempt.map(&self.spec.splits[task], self.shuffle, progress)
    }

    fn set_left(&self, tasks: usize) {
        self.shuffle.inspect(|shuffle| shuffle.set_tasks_left(tasks));
    }
}

struct Reduces<'a> {
    count: usize,
    reducer: &'a Stage,
    shuffle: &'a Shuffle<'a>,
    input: MapOutput,
    sizes: BTreeMap<u32, u64>,
}

impl Tasks for Reduces<'_> {
    type Output = ();
    const PHASE: Phase = Phase::Reduce;

    fn count(&self) -> usize {
        self.count
    }

    fn size(&self, task: usize) -> u64 {
        self.sizes.get(&(task as u32)).copied().unwrap_or(0)
    }

    fn describe(&self, _: usize) -> Option<String> {
        None
    }

    fn attempt(&self, attempt: &mut Attempt, task: usize, progress: ProgressFn) -> Result<()> {
        attempt.reduce(
            self.reducer,
            self.shuffle,
            &self.input,
            self.sizes.get(&(task as u32)).copied(),
            progress,
        )
    }

    fn set_left(&self, tasks: usize) {
        self.shuffle.set_tasks_left(tasks);
    }
}
