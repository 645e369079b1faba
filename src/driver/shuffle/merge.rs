//! Merging by batches: cut the same range of keys out of every run, and sort it in cache.
//!
//! The total order is by item order, then run, then place in the run, so a range can end in
//! the middle of one key's items. Ranges come from the runs themselves, not from a sample, so
//! sorted input or one huge key cannot unbalance them. Runs that are in buckets are taken a
//! bucket at a time, and small buckets go into a batch as they stand.
//!
//! Worker threads take turns to cut the next batch, and then sort and format their batches in
//! parallel. The caller receives the batches in the order in which they were cut, and hands them
//! back to the pool. If it stops early, the workers find their channel closed and end. A worker
//! that cuts a batch with a long item keeps the others from cutting until the caller is done with
//! that batch.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

use anyhow::Result;

use super::batch::{Batch, Pool};
use super::bucket::Buckets;
use super::cursor::Cursor;
use super::run::{Run, RunStorage};
use crate::driver::base::threads;
use crate::scan::prefetch;

const LEAST_ITEMS: usize = 64;
/// This many extra batches may be queued, to keep the workers busy while the reducer waits for a
/// core.
const EXTRA_BATCHES: usize = 4;
/// A batch takes no further bucket once it has this much, so that it stays in a core's own cache.
const BUCKETS_BYTES: usize = 256 << 10;
/// The heap copies this much of a run's first order, which decides nearly every comparison.
const COPIED_ORDER: usize = 128;

/// Delivers a worker's batch and what was prepared from it. With a long item it also carries a
/// sender, and dropping that tells the worker that the batch has been consumed.
type BatchReceiver<T> = Receiver<(Batch, T, Option<Sender<()>>)>;

/// The smallest window that a merge uses on a run. With less, each round would take too few items
/// from it.
pub fn narrowest_window(run: &Run, chunk: usize) -> usize {
    match run.storage {
        RunStorage::Memory(_) => (chunk / 512).min(LEAST_ITEMS * run.length() as usize / run.items),
        RunStorage::Disk(_) => chunk / 64,
    }
}

fn length(bytes: &[Range<u64>]) -> u64 {
    bytes.iter().map(|bytes| bytes.end - bytes.start).sum()
}

/// A run that has items left. Heads compare by their first item's order, and then by their run.
struct Head<'a> {
    /// The start of the first item's order.
    order: Vec<u8>,
    index: usize,
    cursor: Box<Cursor<'a>>,
}

impl Head<'_> {
    #[inline]
    fn first(&self) -> (&[u8], usize) {
        if self.order.len() < COPIED_ORDER {
            return (&self.order, self.index);
        }
        (self.cursor.first().unwrap_or_default(), self.index)
    }

    fn last(&self) -> (&[u8], usize) {
        (self.cursor.last().unwrap_or_default(), self.index)
    }
}

impl Ord for Head<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.first().cmp(&other.first())
    }
}

impl PartialOrd for Head<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Head<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl Eq for Head<'_> {}

pub struct Merge<'a> {
    runs: &'a [Run],
    /// What follows once the heads have ended.
    buckets: Buckets<'a>,
    heads: BinaryHeap<Reverse<Head<'a>>>,
    /// The runs in the present round. `counts` has the number of items that each of them gives.
    active: Vec<Head<'a>>,
    counts: Vec<usize>,
    chunk: usize,
    pub total: u64,
}

impl<'a> Merge<'a> {
    /// Merges the given bytes of each run, which all belong to one partition.
    pub fn over(runs: &'a [Run], bytes: &[Range<u64>], chunk: usize) -> Result<Self> {
        let mut merge = Self {
            runs,
            buckets: Buckets::default(),
            heads: BinaryHeap::new(),
            active: Vec::new(),
            counts: Vec::new(),
            chunk,
            total: length(bytes),
        };
        match Buckets::new(runs, bytes) {
            Some(buckets) => merge.buckets = buckets,
            None => merge.open(bytes)?,
        }
        Ok(merge)
    }

    /// Starts on the given bytes of each run, which are sorted.
    fn open(&mut self, bytes: &[Range<u64>]) -> Result<()> {
        let (total, chunk) = (length(bytes), self.chunk);
        let segments = self.runs.iter().zip(bytes).filter(|(_, bytes)| !bytes.is_empty());
        for (index, (run, bytes)) in segments.enumerate() {
            // A window in proportion to its run's length covers about the same keys as the other
            // windows.
            let part = (bytes.end - bytes.start) as f64 / total as f64;
            let window = ((chunk as f64 * part) as usize).max(narrowest_window(run, chunk));
            let cursor = Box::new(Cursor::new(run, bytes.clone(), window));
            self.queue(Head { order: Vec::new(), index, cursor })?;
        }
        Ok(())
    }

    fn has_ended(&self) -> bool {
        self.heads.is_empty() && self.buckets.to_come.is_empty()
    }

    /// Hands the sorted batches to `consume`, in order. The workers call `prepare` on them in
    /// parallel, and then [`Batch::pass_on`].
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
            let (turns, in_order) =
                sync_channel(if workers > 1 { workers + EXTRA_BATCHES } else { 1 });
            let start = |turns| {
                let (merge, prepare) = (&merge, &prepare);
                threads::spawn_in(scope, move || {
                    let mut batch = pool.take();
                    while Self::work(merge, &turns, &mut batch, pool, prepare)? {}
                    batch.clear();
                    pool.give_back(batch);
                    Ok(())
                })
            };
            let workers: Vec<_> =
                std::iter::repeat_n(turns, workers).map(start).collect::<Result<_>>()?;
            // If a batch never arrives, its worker has failed, and joining the worker reports why.
            for (mut batch, prepared, _in_use) in
                in_order.into_iter().map_while(|turn| turn.recv().ok())
            {
                consume(&batch, prepared)?;
                batch.clear();
                pool.give_back(batch);
            }
            workers.into_iter().try_for_each(|worker| threads::outcome(worker.join()))
        })
    }

    /// Cuts, sorts and prepares one batch, and says whether there may be more to do.
    fn work<T>(
        merge: &Mutex<Self>,
        turns: &SyncSender<BatchReceiver<T>>,
        batch: &mut Batch,
        pool: &Pool<Batch>,
        prepare: impl Fn(&mut Batch) -> Result<T>,
    ) -> Result<bool> {
        let Some(mut merge) = merge.lock().ok().filter(|merge| !merge.has_ended()) else {
            return Ok(false);
        };
        let (done, turn) = sync_channel(1);
        if turns.send(turn).is_err() {
            return Ok(false);
        }
        merge.cut(batch)?;
        let lock = batch.has_long_item.then_some(merge);
        let (in_use, consumed) = lock.is_some().then(channel).unzip();
        batch.sort();
        let prepared = prepare(batch)?;
        let is_wanted = done.send((batch.pass_on(pool.take()), prepared, in_use)).is_ok();
        drop(done);
        consumed.inspect(|consumed| _ = consumed.recv());
        Ok(is_wanted)
    }

    /// Fills `batch` with the next items, unsorted, and says whether there were any.
    pub fn cut(&mut self, batch: &mut Batch) -> Result<bool> {
        batch.clear();
        let chunk = self.chunk;
        while self.heads.is_empty()
            && batch.bytes.len() < BUCKETS_BYTES.min(chunk / 4)
            && let Some((bucket, bytes)) =
                self.buckets.next_if(|it| batch.entries.is_empty() || !it.needs_merging(chunk))
        {
            if bucket.needs_merging(chunk) {
                self.open(&bytes)?;
            } else {
                self.take_all(&bytes, batch);
                batch.buckets.push((batch.entries.len(), bucket.stem.into()));
            }
        }
        let first = self.next_order().map(<[u8]>::to_vec);
        while batch.bytes.len() + size_of_val(&batch.entries[..]) < self.chunk / 2
            && !self.heads.is_empty()
        {
            self.round(batch)?;
        }
        batch.has_one_order = first.is_some_and(|first| self.next_order() == Some(&first));
        Ok(!batch.entries.is_empty())
    }

    /// The order of the item that the next round starts with, unless that is long.
    fn next_order(&self) -> Option<&[u8]> {
        self.heads.peek().map(|head| &head.0.order[..]).filter(|order| order.len() < COPIED_ORDER)
    }

    fn take_all(&self, bytes: &[Range<u64>], batch: &mut Batch) {
        let pieces = self.runs.iter().zip(bytes).filter(|(_, bytes)| !bytes.is_empty());
        let pieces =
            pieces.map(|(run, bytes)| &run.memory()[bytes.start as usize..bytes.end as usize]);
        let mut ahead = pieces.clone().skip(1);
        batch.append(pieces.inspect(|_| {
            // The processor's own prefetching would start only after most of a short piece.
            ahead.next().unwrap_or_default().iter().step_by(64).take(64).for_each(prefetch);
        }));
    }

    /// Takes every item up to a bound, which is the smallest of the windows' last items. A run
    /// whose first item is past the bound is not touched.
    fn round(&mut self, batch: &mut Batch) -> Result<()> {
        let mut active = std::mem::take(&mut self.active);
        // The index in `active` of the run whose window ends at the bound.
        let mut bounding: Option<usize> = None;
        while let Some(Reverse(head)) = self.heads.peek()
            && bounding.is_none_or(|at| head.first() <= active[at].last())
            && let Some(Reverse(mut head)) = self.heads.pop()
        {
            head.cursor.fill()?;
            if head.cursor.limits_round()
                && bounding.is_none_or(|at| head.last() < active[at].last())
            {
                bounding = Some(active.len());
            }
            active.push(head);
        }
        let bounding = bounding.map(|at| active[at].index);
        active.sort_unstable_by_key(|head| head.index);
        let bound = active.iter().find(|head| Some(head.index) == bounding).map(Head::last);
        self.counts.clear();
        self.counts.extend(active.iter().map(|head| {
            head.cursor.count(|order| bound.is_none_or(|bound| (order, head.index) <= bound))
        }));
        for (at, mut head) in active.drain(..).enumerate() {
            batch.has_long_item |= head.cursor.take(self.counts[at], batch) > self.chunk;
            self.queue(head)?;
        }
        self.active = active;
        Ok(())
    }

    /// Puts a run on the heap. A run that has ended is dropped, which frees its buffer.
    fn queue(&mut self, mut head: Head<'a>) -> Result<()> {
        if head.cursor.first().is_none() {
            head.cursor.fill()?;
        }
        if let Some(first) = head.cursor.first() {
            first[..first.len().min(COPIED_ORDER)].clone_into(&mut head.order);
            self.heads.push(Reverse(head));
        }
        Ok(())
    }
}
