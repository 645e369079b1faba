//! A reduce task: it feeds one partition to the reducer, and writes a part file.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use super::attempt::{Attempt, Flow, SEGMENT_TRAILER};
use super::context::ProgressFn;
use super::schedule::Tasks;
use super::spec::{JobSpec, Stage};
use crate::driver::base::ids::Phase;
use crate::driver::base::notices::Topic;
use crate::driver::format::record::{Discard, Sink, Types};
use crate::driver::hadoop::counters::builtin;
use crate::driver::shuffle::{KeyRange, MapOutput, Shuffle};

pub struct Reduces<'a> {
    pub count: usize,
    pub reducer: &'a Stage,
    pub shuffle: &'a Shuffle<'a>,
    pub input: MapOutput,
    pub sizes: BTreeMap<u32, u64>,
    pub total_size: u64,
}

impl Reduces<'_> {
    /// What each process of a task reads.
    fn ranges(&self, spec: &JobSpec, task: usize) -> Result<Vec<KeyRange>> {
        let partition = task as u32;
        let Some((spread, grouping)) =
            spec.spread_for(Phase::Reduce, self.reducer).zip(spec.grouping.clone())
        else {
            return Ok(vec![self.input.whole(partition)]);
        };
        let processes = spread.processes(self.size(task), self.total_size);
        self.shuffle.divide(&self.input, partition, processes, grouping)
    }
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
        let ranges = self.ranges(attempt.job.spec, task)?;
        attempt.reduce(
            self.reducer,
            self.shuffle,
            &self.input,
            &ranges,
            self.sizes.get(&(task as u32)).copied(),
            progress,
        )
    }

    fn set_left(&self, tasks: usize) {
        self.shuffle.set_tasks_left(tasks);
    }
}

impl Attempt<'_> {
    /// `size` is the partition's size in Hadoop's map output files, or `None` if it is empty.
    fn reduce(
        &mut self,
        reducer: &Stage,
        shuffle: &Shuffle,
        input: &MapOutput,
        ranges: &[KeyRange],
        size: Option<u64>,
        progress: ProgressFn,
    ) -> Result<()> {
        for (name, _) in builtin::SHUFFLE_ERROR_COUNTERS {
            self.reports.counters().add(builtin::SHUFFLE_ERRORS, name, 0);
        }
        let (maps, groups, types) =
            (self.job.spec.splits.len() as u64, AtomicU64::new(0), shuffle.types());
        let (read, written) = if size.is_some() {
            let run = |attempt: &mut Attempt,
                       range: &KeyRange,
                       sink: &mut dyn Sink,
                       progress: ProgressFn| {
                let source = attempt.selected(types, |sink: &mut dyn Sink| {
                    let delivered =
                        shuffle.deliver_range(input, range, ranges.len(), sink, progress)?;
                    groups.fetch_add(delivered.groups, Relaxed);
                    Ok(delivered.records)
                });
                attempt.run(reducer, types, source, sink)
            };
            self.write_part(reducer.output_types(types), |attempt, sink| {
                attempt.run_portions(ranges, &run, sink, progress)
            })?
        } else {
            self.run_without_input(reducer, shuffle.types())?
        };
        self.count([
            ("COMBINE_INPUT_RECORDS", 0),
            ("COMBINE_OUTPUT_RECORDS", 0),
            ("REDUCE_INPUT_GROUPS", groups.into_inner()),
            ("REDUCE_SHUFFLE_BYTES", size.unwrap_or(0) + SEGMENT_TRAILER * maps),
            ("REDUCE_INPUT_RECORDS", read),
            ("REDUCE_OUTPUT_RECORDS", written),
            ("SPILLED_RECORDS", read),
            ("SHUFFLED_MAPS", maps),
            ("MERGED_MAP_OUTPUTS", maps),
        ]);
        Ok(())
    }

    /// Hadoop starts a reducer that has no input, and reads none of its output or reports.
    fn run_without_input(&mut self, reducer: &Stage, types: Types) -> Result<Flow> {
        let flow = self.write_part(reducer.output_types(types), |_, _| Ok((0, 0)))?;
        self.reports.discard = true;
        let printed = self.run(reducer, types, |_| Ok(0), &mut Discard)?.1 > 0;
        let lost = if printed {
            Some("what it printed".to_owned())
        } else {
            self.reports.first_discarded.take()
        };
        if let Some(lost) = lost {
            let message = format!(
                "reducer {} got no record, so {lost} is thrown away, as by Hadoop; do not count \
                 on a total or header from it",
                self.id.task.name.number
            );
            self.job.spec.notices.warn(Topic::EmptyReducerCounter, message);
        }
        Ok(flow)
    }
}
