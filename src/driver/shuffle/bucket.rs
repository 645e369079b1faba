//! Takes one bucket after another out of all runs.
//!
//! A bucket that fits in a batch is sorted whole, and that is the only sort that its items get. The
//! pieces of a larger one are sorted and then merged.

use std::collections::VecDeque;
use std::ops::Range;

use super::run::{Piece, Run};

/// What a bucket has in all runs together.
#[derive(Clone, Copy, Default)]
pub struct Bucket {
    number: u32,
    pub bytes: u64,
    pub stem: u16,
    has_unsorted_piece: bool,
}

/// The pieces of a run from the offset `start` on.
#[derive(Clone, Copy)]
pub struct Pieces<'a> {
    pub start: u64,
    pub pieces: &'a [Piece],
}

/// Adds up the buckets from `first` on. No piece may be of an earlier one.
pub fn sizes(runs: &[Pieces], first: u32) -> Vec<Bucket> {
    let last = runs.iter().filter_map(|run| run.pieces.last()).map(|piece| piece.bucket).max();
    let mut buckets = vec![Bucket::default(); last.map_or(0, |last| (last - first) as usize + 1)];
    for &Pieces { mut start, pieces } in runs {
        for piece in pieces {
            let bucket = &mut buckets[(piece.bucket - first) as usize];
            (bucket.number, bucket.stem) = (piece.bucket, piece.stem);
            bucket.bytes += u64::from(piece.end) - start;
            bucket.has_unsorted_piece |= !piece.is_sorted;
            start = piece.end.into();
        }
    }
    buckets
}

impl Bucket {
    /// Whether it is too large for a batch. Its piece of each run is then sorted.
    pub fn needs_merging(&self, chunk: usize) -> bool {
        self.bytes > chunk as u64 && !self.has_unsorted_piece
    }
}

#[derive(Default)]
pub struct Buckets<'a> {
    rests: Vec<Pieces<'a>>,
    /// None of these is empty.
    pub to_come: VecDeque<Bucket>,
}

impl<'a> Buckets<'a> {
    /// The buckets in the given bytes of each run. Returns `None` unless all runs are in buckets.
    pub fn new(runs: &'a [Run], bytes: &[Range<u64>]) -> Option<Self> {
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
        let to_come = sizes(&rests, first).into_iter().filter(|bucket| bucket.bytes > 0).collect();
        Some(Self { rests, to_come })
    }

    /// The next bucket if it `is_wanted`, and the bytes that it takes in each run.
    pub fn next_if(
        &mut self,
        is_wanted: impl FnOnce(&Bucket) -> bool,
    ) -> Option<(Bucket, Vec<Range<u64>>)> {
        let bucket = self.to_come.pop_front_if(|bucket| is_wanted(bucket))?;
        let take = |rest: &mut Pieces| {
            let start = rest.start;
            if let [piece, later @ ..] = rest.pieces
                && piece.bucket == bucket.number
            {
                *rest = Pieces { start: piece.end.into(), pieces: later };
            }
            start..rest.start
        };
        Some((bucket, self.rests.iter_mut().map(take).collect()))
    }
}
