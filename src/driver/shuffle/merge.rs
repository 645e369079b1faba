//! Merging by batches: cut the same range of keys out of every run, and sort it in cache.
//!
//! The total order is by item order, then run, then place in the run, so a range can end in
//! the middle of one key's items. Ranges come from the runs themselves, not from a sample, so
//! sorted input or one huge key cannot unbalance them.
//!
//! Threads: workers take turns to cut the next batch, then sort and format theirs side by side. The caller
//! receives the batches in the order in which they were cut, and hands them back to the pool.
//! If it stops early, the workers find their channel closed and end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use anyhow::{Result, anyhow};

use super::batch::{Batch, Pool};
use super::cursor::Cursor;
use super::run::{Run, Storage};

const LEAST_ITEMS: usize = 64;
/// Spare batches, which keep the workers busy while the reducer waits for a core.
const SLACK: usize = 4;

/// The least that a merge looks at in a run. Less would make the batches' slices too thin.
pub fn narrowest_window(run: &Run, chunk: usize) -> usize {
    match run.storage {
        Storage::Memory(_) => (chunk / 512).min(LEAST_ITEMS * run.length() as usize / run.items),
        Storage::Disk(_) => chunk / 64,
    }
}

pub struct Merge<'a> {
    cursors: Vec<Cursor<'a>>,
    /// The first order and the index of each cursor that has items left.
    heads: BinaryHeap<Reverse<(Vec<u8>, usize)>>,
    active: Vec<(usize, Vec<u8>)>,
    chunk: usize,
    pub total: u64,
}

impl<'a> Merge<'a> {
    pub fn new(runs: &'a [Run], partition: u32, chunk: usize) -> Result<Self> {
        let segments =
            || runs.iter().filter_map(|run| Some((run, run.segment(partition)?.bytes.clone())));
        let total: u64 = segments().map(|(_, bytes)| bytes.end - bytes.start).sum();
        let mut merge = Self {
            cursors: Vec::new(),
            heads: BinaryHeap::new(),
            active: Vec::new(),
            chunk,
            total,
        };
        for (index, (run, bytes)) in segments().enumerate() {
            // Windows in proportion to the runs span about the same keys.
            let part = (bytes.end - bytes.start) as f64 / total as f64;
            let window = ((chunk as f64 * part) as usize).max(narrowest_window(run, chunk));
            merge.cursors.push(Cursor::new(run, bytes, window));
            merge.queue(index, Vec::new())?;
        }
        Ok(merge)
    }

    /// Hands the sorted batches to `consume`, in order. `prepare` runs on each side by side.
    pub fn run<T: Send>(
        mut self,
        workers: usize,
        pool: &Pool<Batch>,
        prepare: impl Fn(&mut Batch) -> Result<T> + Sync,
        mut consume: impl FnMut(&Batch, T) -> Result<()>,
    ) -> Result<()> {
        let workers = workers.min((self.total / self.chunk as u64) as usize);
        if workers == 0 {
            let mut batch = pool.take();
            while self.cut(&mut batch)? {
                batch.sort();
                let prepared = prepare(&mut batch)?;
                consume(&batch, prepared)?;
            }
            pool.give_back(batch);
            return Ok(());
        }
        let merge = Mutex::new(self);
        std::thread::scope(|scope| {
            let (turns, in_order) = sync_channel(if workers > 1 { workers + SLACK } else { 1 });
            for turns in std::iter::repeat_n(turns, workers) {
                let (merge, prepare) = (&merge, &prepare);
                scope.spawn(move || while Self::work(merge, &turns, pool, prepare).is_some() {});
            }
            for turn in in_order {
                let (batch, prepared) =
                    turn.recv().map_err(|_| anyhow!("a sorting thread ended early"))??;
                consume(&batch, prepared)?;
                pool.give_back(batch);
            }
            Ok(())
        })
    }

    /// Cuts, sorts and prepares one batch. None when there is nothing more to do.
    fn work<T>(
        merge: &Mutex<Self>,
        turns: &SyncSender<Receiver<Result<(Batch, T)>>>,
        pool: &Pool<Batch>,
        prepare: impl Fn(&mut Batch) -> Result<T>,
    ) -> Option<()> {
        let mut merge = merge.lock().ok().filter(|merge| !merge.heads.is_empty())?;
        let (done, turn) = sync_channel(1);
        turns.send(turn).ok()?;
        let mut batch = pool.take();
        let cut = merge.cut(&mut batch);
        drop(merge);
        batch.sort();
        done.send(cut.and_then(|_| prepare(&mut batch)).map(|prepared| (batch, prepared))).ok()
    }

    /// Fills `batch` with the next items, unsorted, and says whether there were any.
    fn cut(&mut self, batch: &mut Batch) -> Result<bool> {
        batch.clear();
        while batch.bytes.len() + size_of_val(&batch.entries[..]) < self.chunk / 2
            && !self.heads.is_empty()
        {
            self.round(batch)?;
        }
        Ok(!batch.entries.is_empty())
    }

    /// Takes every item up to the least of the windows' last items. Only runs whose head is
    /// within that bound are touched.
    fn round(&mut self, batch: &mut Batch) -> Result<()> {
        let mut bound: Option<(Vec<u8>, usize)> = None;
        while self
            .heads
            .peek()
            .is_some_and(|Reverse(head)| bound.as_ref().is_none_or(|bound| head <= bound))
        {
            let Some(Reverse((head, index))) = self.heads.pop() else { break };
            let cursor = &mut self.cursors[index];
            cursor.fill()?;
            if let Some(last) = cursor.last().filter(|_| cursor.has_more())
                && bound.as_ref().is_none_or(|(order, run)| (last, index) < (&order[..], *run))
            {
                bound = Some((last.to_vec(), index));
            }
            self.active.push((index, head));
        }
        self.active.sort_unstable_by_key(|&(index, _)| Reverse(index));
        while let Some((index, head)) = self.active.pop() {
            let is_due = |order: &[u8]| {
                bound.as_ref().is_none_or(|(last, run)| (order, index) <= (&last[..], *run))
            };
            self.cursors[index].take(is_due, batch);
            self.queue(index, head)?;
        }
        Ok(())
    }

    fn queue(&mut self, index: usize, mut head: Vec<u8>) -> Result<()> {
        let cursor = &mut self.cursors[index];
        if cursor.first().is_none() {
            cursor.fill()?;
        }
        if let Some(first) = cursor.first() {
            first.clone_into(&mut head);
            self.heads.push(Reverse((head, index)));
        }
        Ok(())
    }
}
