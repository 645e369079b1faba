//! Finds whether two outputs hold the same records, in any order. `diff` and `check` both use it.
//!
//! The first pass sums the records' hashes in buckets, and is all that equal outputs need. The
//! second sends only the records of unequal buckets through the shuffle. So a few differences
//! cost hardly any sorting, and many stay within the memory budget.

mod matcher;
mod queue;
mod rounding;

use std::hash::{BuildHasher, Hasher, RandomState};

use anyhow::Result;

pub use self::matcher::Difference;
use self::matcher::Matcher;
use self::queue::Queue;
use crate::driver::format::input::Split;
use crate::driver::format::record::{Sink, Types, Writable};
use crate::driver::job::Resources;
use crate::driver::shuffle::key::{KeyHash, Order, Partitioner};
use crate::driver::shuffle::{Check, Keys};

/// A bucket takes 12 bits of a hash. The other 52 make equal sums of unequal records less likely
/// than one in 10^15.
const BUCKETS: usize = 1 << 12;

pub struct Comparison<'a> {
    pub resources: &'a Resources,
    pub check: Check<'a>,
    /// Whether floats that differ only in their last digits are taken as equal.
    pub ignores_rounding: bool,
    /// How many distinct unmatched records of each side the caller wants to show.
    pub examples: usize,
}

/// What the first pass learns.
struct Digest {
    /// For each bucket, the sum of the first side's hashes less that of the second side's.
    balances: Vec<i128>,
    records: [u64; 2],
}

impl Digest {
    fn new() -> Self {
        Self { balances: vec![0; BUCKETS], records: [0, 0] }
    }

    fn add(&mut self, side: usize, hash: u64) {
        self.balances[bucket(hash)] += if side == 0 { hash.into() } else { -i128::from(hash) };
        self.records[side] += 1;
    }

    fn merge(mut self, other: Self) -> Self {
        self.balances.iter_mut().zip(other.balances).for_each(|(sum, more)| *sum += more);
        self.records = [0, 1].map(|side| self.records[side] + other.records[side]);
        self
    }
}

fn bucket(hash: u64) -> usize {
    hash as usize % BUCKETS
}

/// This is SipHash under a new random key for each comparison, so no input can be made to collide.
fn hash(key: &RandomState, record: &[u8]) -> u64 {
    let mut hasher = key.build_hasher();
    hasher.write(record);
    hasher.finish()
}

impl Comparison<'_> {
    /// `sides` come from [`super::records::plan`].
    pub fn run(&self, sides: [&[Split]; 2]) -> Result<Difference> {
        let key = RandomState::new();
        let digests = Queue::new(sides, self.check).share(self.resources.threads, |queue| {
            let mut digest = Digest::new();
            queue.each_record(|side, record| {
                digest.add(side, hash(&key, record));
                Ok(())
            })?;
            Ok(digest)
        })?;
        let Digest { balances, records } = digests.into_iter().fold(Digest::new(), Digest::merge);
        let found = if balances.iter().all(|&balance| balance == 0) {
            Difference::default()
        } else {
            self.sort_and_match(sides, |record| balances[bucket(hash(&key, record))] != 0)?
        };
        Ok(Difference { records, ..found })
    }

    fn sort_and_match(
        &self,
        sides: [&[Split]; 2],
        may_differ: impl Fn(&[u8]) -> bool + Sync,
    ) -> Result<Difference> {
        let partitioner = Partitioner::new(KeyHash::WholeKey, Writable::Text, 1);
        let keys = Keys { types: Types::TEXT, order: Order::Bytes, partitioner, is_divided: false };
        let shuffle = self.resources.shuffle(keys, self.check);
        shuffle.set_tasks_left(sides[0].len() + sides[1].len());
        let outputs = Queue::new(sides, self.check).share(self.resources.threads, |queue| {
            let mut collector = shuffle.collector();
            queue.each_record(|side, record| {
                if !may_differ(record) {
                    Ok(())
                } else if self.ignores_rounding {
                    collector.put(&rounding::rounded(record), &[&[side as u8], record].concat())
                } else {
                    collector.put(record, &[side as u8])
                }
            })?;
            collector.close()
        })?;
        shuffle.set_tasks_left(1);
        let mut matcher = Matcher::new(self.examples, self.ignores_rounding);
        shuffle
            .deliver(&shuffle.join(outputs.into_iter())?, 0, &mut matcher, &|_| (self.check)())?;
        Ok(matcher.into_difference())
    }
}
