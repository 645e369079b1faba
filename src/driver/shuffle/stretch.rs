//! Cuts runs into stretches: the same consecutive buckets out of every run.
//!
//! A stretch that fits in a batch is sorted whole, and that is the only sort that its items get. A
//! bucket too large for that is a stretch by itself, whose pieces are sorted and then merged.

use std::collections::VecDeque;
use std::ops::Range;

use super::run::{Piece, Run};

/// What a bucket has in all runs together.
#[derive(Clone, Copy, Default)]
pub struct Bucket {
    pub bytes: u64,
    has_unsorted_piece: bool,
}

/// The pieces of a run from the offset `start` on.
#[derive(Clone, Copy)]
pub struct Pieces<'a> {
    pub start: u64,
    pub pieces: &'a [Piece],
}

/// Adds up the buckets from `first` on. No piece may be of an earlier one.
pub fn buckets(runs: &[Pieces], first: u32) -> Vec<Bucket> {
    let last = runs.iter().filter_map(|run| run.pieces.last()).map(|piece| piece.bucket).max();
    let mut buckets = vec![Bucket::default(); last.map_or(0, |last| (last - first) as usize + 1)];
    for &Pieces { mut start, pieces } in runs {
        for piece in pieces {
            let bucket = &mut buckets[(piece.bucket - first) as usize];
            bucket.bytes += u64::from(piece.end) - start;
            bucket.has_unsorted_piece |= !piece.is_sorted;
            start = piece.end.into();
        }
    }
    buckets
}

#[derive(Clone, Copy)]
pub enum Stretch {
    Small,
    /// Its part of each run is sorted.
    Large,
}

#[derive(Default)]
pub struct Stretches<'a> {
    rests: Vec<Pieces<'a>>,
    /// The stretches to come, each with its last bucket. None is empty.
    plan: VecDeque<(Stretch, u32)>,
}

impl<'a> Stretches<'a> {
    /// Plans the given bytes of each run. Returns `None` unless all runs are in buckets.
    pub fn new(runs: &'a [Run], bytes: &[Range<u64>], chunk: usize) -> Option<Self> {
        let within = |(run, bytes): (&'a Run, &Range<u64>)| {
            let index = |offset| run.pieces.partition_point(|piece| u64::from(piece.end) <= offset);
            let pieces = &run.pieces[index(bytes.start)..index(bytes.end)];
            (!run.pieces.is_empty()).then_some(Pieces { start: bytes.start, pieces })
        };
        let Some(rests) = runs.iter().zip(bytes).map(within).collect::<Option<Vec<_>>>() else {
            assert!(runs.iter().all(|run| run.pieces.is_empty()), "the runs are not settled");
            return None;
        };
        let first = rests.iter().filter_map(|run| Some(run.pieces.first()?.bucket)).min()?;
        // A smaller stretch would stay in a core's own cache, but would wake the threads too often.
        let enough = chunk as u64 / 4;
        let (mut plan, mut held) = (VecDeque::new(), u64::MAX);
        for (number, bucket) in (first..).zip(buckets(&rests, first)).filter(|(_, it)| it.bytes > 0)
        {
            if bucket.bytes > chunk as u64 && !bucket.has_unsorted_piece {
                plan.push_back((Stretch::Large, number));
                held = u64::MAX;
            } else if let Some((_, last)) = plan.back_mut().filter(|_| held < enough) {
                (*last, held) = (number, held + bucket.bytes);
            } else {
                plan.push_back((Stretch::Small, number));
                held = bucket.bytes;
            }
        }
        Some(Self { rests, plan })
    }

    pub fn is_empty(&self) -> bool {
        self.plan.is_empty()
    }

    /// The next stretch, and the bytes that it takes in each run.
    pub fn next(&mut self) -> Option<(Stretch, Vec<Range<u64>>)> {
        let (stretch, last) = self.plan.pop_front()?;
        let take = |rest: &mut Pieces| {
            let start = rest.start;
            while let [piece, later @ ..] = rest.pieces
                && piece.bucket <= last
            {
                *rest = Pieces { start: piece.end.into(), pieces: later };
            }
            start..rest.start
        };
        Some((stretch, self.rests.iter_mut().map(take).collect()))
    }
}
