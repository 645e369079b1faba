//! The shuffle partitions and sorts the maps' records. It knows nothing of processes or properties.
//!
//! A map turns its output, a cache-sized chunk at a time, into runs that belong to its attempt.
//! The job's first full chunk is sorted, and its keys divide all later chunks into buckets. A
//! reducer takes each bucket out of all runs and sorts it, so most records are sorted only once.
//! Runs on disk, and buckets that turn out large, are sorted first and then merged.
//!
//! Runs are kept in input order and every step is stable, so the result depends on neither the
//! threads, the budget nor the buckets.

mod batch;
mod bucket;
mod budget;
mod bytes;
mod chunk;
mod collect;
mod cursor;
mod deliver;
mod fold;
mod item;
mod join;
pub mod key;
mod memory;
mod merge;
mod plain;
mod radix;
mod range;
mod run;
mod scramble;
mod settle;
mod sort;
mod splitters;
#[cfg(test)]
mod tests;
mod totals;

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

use self::batch::{Batch, Pool};
use self::budget::{Budget, Reservation};
use self::chunk::ChunkSorter;
use self::memory::Memory;
use self::merge::{Merge, narrowest_window};
pub use self::range::KeyRange;
use self::run::{Landmark, Run, RunStorage, Segment, SpillFiles};
pub use self::scramble::ValueOrder;
pub use self::totals::Totals;
use crate::driver::base::{os, threads};
use crate::driver::format::record::Types;
use crate::driver::shuffle::key::{Order, Partitioner};

const SPILL_WRITE: usize = 512 << 10;
/// Fewer runs than this are not worth a thread to free them.
const LEAST_DISCARDED: usize = 16;

/// The types of the map output, and how its keys are sorted and partitioned.
#[derive(Clone)]
pub struct Keys {
    pub types: Types,
    pub order: Order,
    pub partitioner: Partitioner,
    /// Whether partitions are divided into ranges of keys. That searches the runs, so it needs them
    /// sorted.
    pub is_divided: bool,
}

/// A callback that returns an error once the job is being stopped.
pub type Check<'a> = &'a (dyn Fn() -> Result<()> + Sync);

pub struct Shuffle<'a> {
    keys: Keys,
    budget: Budget,
    threads: usize,
    /// How many tasks share the threads at present.
    tasks: AtomicUsize,
    spill_files: SpillFiles,
    sorter: Arc<ChunkSorter>,
    batches: Pool<Batch>,
    /// A merge calls this after each batch, and ends if it fails.
    check: Check<'a>,
}

/// The sorted output of one map, or of several in input order.
#[derive(Default)]
pub struct MapOutput {
    runs: Vec<Run>,
    reservations: Vec<Reservation>,
    /// Hadoop's `Map output bytes`.
    pub stored_bytes: u64,
}

impl MapOutput {
    /// The partitions that have records, each with the size that it would have in Hadoop's map
    /// output files.
    pub fn partitions(&self) -> BTreeMap<u32, u64> {
        materialized(&self.runs)
    }
}

fn materialized(runs: &[Run]) -> BTreeMap<u32, u64> {
    let mut sizes = BTreeMap::new();
    for segment in runs.iter().flat_map(|run| &run.segments) {
        *sizes.entry(segment.partition).or_default() += segment.materialized;
    }
    sizes
}

impl<'a> Shuffle<'a> {
    pub fn new(
        keys: Keys,
        memory: usize,
        threads: usize,
        spill_folder: PathBuf,
        check: Check<'a>,
    ) -> Self {
        let budget = Budget::new(memory, threads);
        let bucketed_partitions = (!keys.is_divided).then_some(keys.partitioner.reducers.max(1));
        Self {
            sorter: Arc::new(ChunkSorter::new(keys.types, bucketed_partitions, budget.chunk)),
            keys,
            budget,
            threads,
            tasks: AtomicUsize::new(1),
            spill_files: SpillFiles::new(spill_folder, threads),
            batches: Pool::default(),
            check,
        }
    }

    /// Sets how many tasks have yet to finish in this phase. When few are left, each gets more
    /// threads.
    pub fn set_tasks_left(&self, tasks: usize) {
        self.tasks.store(tasks.clamp(1, self.threads), Ordering::Relaxed);
    }

    fn spare_threads(&self) -> usize {
        self.threads / self.tasks.load(Ordering::Relaxed) - 1
    }

    pub fn types(&self) -> Types {
        self.keys.types
    }

    /// Joins the maps' outputs, given in input order, into the reducers' input.
    pub fn join(&self, outputs: impl Iterator<Item = MapOutput>) -> Result<MapOutput> {
        let mut all = MapOutput::default();
        for mut output in outputs {
            all.runs.append(&mut output.runs);
            all.reservations.append(&mut output.reservations);
        }
        self.prepare(&mut all)?;
        self.sorter.pages.free_used();
        Ok(all)
    }

    /// Must come before an output is delivered.
    pub fn prepare(&self, output: &mut MapOutput) -> Result<()> {
        self.limit_fan_in(output)?;
        self.settle(&mut output.runs, self.spare_threads())
    }

    /// Merges neighbouring runs until one merge can take them all within the budget.
    fn limit_fan_in(&self, output: &mut MapOutput) -> Result<()> {
        let width = |run: &Run| {
            // A merge reads a run in memory in place, but must load a whole item of a run on disk.
            let loaded =
                if matches!(run.storage, RunStorage::Disk(_)) { run.largest_item } else { 0 };
            narrowest_window(run, self.budget.chunk).max(loaded).min(run.length() as usize)
        };
        loop {
            let mut excess = output
                .runs
                .iter()
                .map(width)
                .sum::<usize>()
                .saturating_sub(self.budget.merge_width);
            if excess == 0 || output.runs.len() <= 2 {
                return Ok(());
            }
            let mut rest = std::mem::take(&mut output.runs).into_iter().peekable();
            while excess > 0 && rest.len() >= 2 {
                let (mut group, mut group_width) = (Vec::new(), 0);
                while let Some(run) = rest.next_if(|run| {
                    group.len() < 2 || group_width + width(run) <= self.budget.merge_width
                }) {
                    group_width += width(&run);
                    group.push(run);
                }
                let merged = self.merge_to_disk(group, self.spare_threads())?;
                excess = (excess + width(&merged)).saturating_sub(group_width);
                output.runs.push(merged);
            }
            output.runs.extend(rest);
        }
    }

    fn merge_to_disk(&self, mut runs: Vec<Run>, workers: usize) -> Result<Run> {
        self.settle(&mut runs, workers)?;
        let extent = self.spill_files.allocate(runs.iter().map(Run::length).sum())?;
        let mut out =
            BufWriter::with_capacity(SPILL_WRITE.min(self.budget.chunk / 4), extent.writer());
        let (mut segments, mut landmarks, mut written) = (Vec::new(), Vec::new(), 0);
        for (partition, materialized) in materialized(&runs) {
            let merge =
                Merge::over(&runs, &KeyRange::whole(&runs, partition).0, self.budget.chunk)?;
            segments.push(Segment {
                partition,
                bytes: written..written + merge.total,
                materialized,
            });
            merge.run(workers, &self.batches, Batch::gather, |batch, weight| {
                landmarks.push(Landmark { offset: written, weight });
                batch.write_sorted(|bytes| {
                    written += bytes.len() as u64;
                    out.write_all(bytes).map_err(|error| extent.failed(&error))
                })?;
                (self.check)()
            })?;
        }
        out.flush().map_err(|error| extent.failed(&error))?;
        drop(out);
        let items = runs.iter().map(|run| run.items).sum();
        let largest_item = runs.iter().map(|run| run.largest_item).max().unwrap_or(0);
        self.recycle(runs);
        let (storage, pieces) = (RunStorage::Disk(extent), Vec::new());
        Ok(Run { storage, segments, items, largest_item, landmarks, pieces })
    }

    /// Drops an output with the help of every thread, because one frees only about 10 GB a second.
    pub fn discard(&self, mut output: MapOutput) {
        let mut mappings =
            Vec::from_iter(output.runs.iter_mut().filter_map(|run| match &mut run.storage {
                RunStorage::Memory(Memory::Mapped(mapped)) => Some(mapped),
                _ => None,
            }));
        let each = mappings.len().div_euclid(self.threads).max(LEAST_DISCARDED);
        std::thread::scope(|scope| {
            for share in mappings.chunks_exact_mut(each) {
                // What a thread does not free is freed when the output is dropped.
                let _ = threads::spawn_in(scope, || {
                    share.iter_mut().for_each(|mapping| os::free_pages(mapping));
                    Ok(())
                });
            }
        });
    }

    /// Frees the disk of runs that will not be read again, and keeps their memory for new runs.
    fn recycle(&self, runs: Vec<Run>) {
        for run in runs {
            match run.storage {
                RunStorage::Memory(memory) => self.sorter.pages.give_back(memory),
                RunStorage::Disk(merged) => merged.release(),
            }
        }
    }
}
