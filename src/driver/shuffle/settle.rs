//! Makes runs fit for a merge, once it is known which runs the merge will take.
//!
//! If all of them are in memory, only the buckets that are too large for a batch need sorting. A
//! run on disk has no buckets, so beside one every run must be sorted throughout.

use std::ops::Range;

use anyhow::Result;

use super::Shuffle;
use super::batch::Batch;
use super::bucket::{self, Pieces};
use super::item;
use super::run::{Piece, Run, RunStorage};
use super::splitters::Splitters;
use crate::driver::base::threads;

impl Shuffle<'_> {
    /// `workers` is the number of threads that may help.
    pub(super) fn settle(&self, runs: &mut [Run], workers: usize) -> Result<()> {
        let Some(splitters) = self.sorter.splitters() else { return Ok(()) };
        if runs.iter().all(|run| run.pieces.is_empty()) {
            return Ok(());
        }
        if runs.iter().any(|run| matches!(run.storage, RunStorage::Disk(_))) {
            self.sort_pieces(runs, workers, &|_| true)?;
            runs.iter_mut().for_each(|run| run.pieces = Vec::new());
            return Ok(());
        }
        for run in runs.iter_mut().filter(|run| run.pieces.is_empty()) {
            run.pieces = find_pieces(run, splitters);
        }
        let all = Vec::from_iter(runs.iter().map(|run| Pieces { start: 0, pieces: &run.pieces }));
        let (buckets, most) = (bucket::sizes(&all, 0), self.budget.chunk as u64);
        self.sort_pieces(runs, workers, &|bucket| buckets[bucket as usize].bytes > most)
    }

    /// Sorts, in place, the pieces of the buckets that are `due`.
    fn sort_pieces(
        &self,
        runs: &mut [Run],
        workers: usize,
        is_due: &(dyn Fn(u32) -> bool + Sync),
    ) -> Result<()> {
        let needs_sorting = |piece: &Piece| !piece.is_sorted && is_due(piece.bucket);
        let work = |runs: &mut [&mut Run]| {
            let mut batch = self.batches.take();
            for run in runs {
                let RunStorage::Memory(memory) = &mut run.storage else { continue };
                let mut start = 0;
                for piece in &mut run.pieces {
                    let range =
                        std::mem::replace(&mut start, piece.end as usize)..piece.end as usize;
                    if needs_sorting(piece) {
                        sort_in_place(memory.bytes_mut(), range, &mut batch)?;
                        piece.is_sorted = true;
                    }
                }
                (self.check)()?;
            }
            self.batches.give_back(batch);
            Ok(())
        };
        let mut due =
            Vec::from_iter(runs.iter_mut().filter(|run| run.pieces.iter().any(needs_sorting)));
        let each = due.len().div_ceil(workers + 1).max(1);
        std::thread::scope(|scope| {
            let mut shares = due.chunks_mut(each);
            let own = shares.next().unwrap_or_default();
            let start = |share| threads::spawn_in(scope, move || work(share));
            let others: Vec<_> = shares.map(start).collect::<Result<_>>()?;
            work(own)?;
            others.into_iter().try_for_each(|other| threads::outcome(other.join()))
        })
    }
}

/// `batch` is empty before and after, as those in the pool are.
fn sort_in_place(bytes: &mut [u8], range: Range<usize>, batch: &mut Batch) -> Result<()> {
    batch.append([&bytes[range.clone()]]);
    batch.sort();
    batch.gather()?;
    bytes[range].copy_from_slice(batch.gathered.bytes());
    batch.clear();
    Ok(())
}

/// The pieces of a sorted run in memory, which was made before there were splitters.
fn find_pieces(run: &Run, splitters: &Splitters) -> Vec<Piece> {
    let mut places = Vec::new();
    for segment in &run.segments {
        let starts =
            item::starts(&run.memory()[..segment.bytes.end as usize], segment.bytes.start as usize);
        places.extend(starts.map(|start| (segment.partition, start as u32)));
    }
    splitters.classify(run.memory(), &mut places);
    places.dedup_by_key(|(bucket, _)| *bucket);
    let ends = places.iter().skip(1).map(|&(_, start)| start).chain([run.length() as u32]);
    places
        .iter()
        .zip(ends)
        .map(|(&(bucket, _), end)| Piece::new(splitters, bucket, end, true))
        .collect()
}
