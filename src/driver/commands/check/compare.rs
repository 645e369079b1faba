//! Whether two runs gave the same records, in any order, and the same counters.
//!
//! A sum of hashes recognises equal outputs. If the sums differ, both outputs go through the shuffle,
//! keyed by each record with its floats rounded, so memory stays within the budget at any size.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::{Captures, Regex};

use crate::driver::commands::trial::{Trial, TrialRunner};
use crate::driver::format::record::{Sink, Types, Writable};
use crate::driver::hadoop::counters::Counters;
use crate::driver::shuffle::Keys;
use crate::driver::shuffle::key::{KeyHash, Order, Partitioner};

/// Floats that differ by less than this fraction are taken as equal. Adding a million doubles in
/// another order stays well within it.
const TOLERANCE: f64 = 1e-9;
/// Past this many unmatched records on a side, they are only counted.
const MOST_KEPT: usize = 10_000;

static NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?").ok());

/// How two runs differ. Each pair holds the first run's value and then the second run's.
#[derive(Default)]
pub struct Difference {
    /// The records that the other run lacks, in sorted order and up to [`MOST_KEPT`].
    pub only: [Vec<Vec<u8>>; 2],
    /// How many such records there are in all.
    pub counts: [u64; 2],
    /// A record whose floats differ only in their last digits.
    pub last_digits: Option<[Vec<u8>; 2]>,
    pub counters: Vec<(String, [i64; 2])>,
}

impl Difference {
    pub fn matters(&self) -> bool {
        self.counts != [0, 0] || !self.counters.is_empty()
    }
}

pub fn compare(runs: [&Trial; 2], runner: &TrialRunner) -> Result<Difference> {
    let hasher = RandomState::new();
    let digest = |run: &Trial| {
        let mut sum = 0u64;
        run.each_record(&mut |line| {
            sum = sum.wrapping_add(hasher.hash_one(line));
            Ok(())
        })
        .map(|()| sum)
    };
    let is_same = digest(runs[0])? == digest(runs[1])?;
    let records = if is_same { Difference::default() } else { compare_records(runs, runner)? };
    Ok(Difference {
        counters: compare_counters(&runs.map(|run| run.stats.totals().total.clone())),
        ..records
    })
}

/// A counter that never appeared is 0.
fn compare_counters(totals: &[Counters; 2]) -> Vec<(String, [i64; 2])> {
    let names: BTreeSet<_> =
        totals.iter().flat_map(Counters::users).map(|(group, name, _)| (group, name)).collect();
    let values = names.into_iter().map(|(group, name)| {
        (
            format!("{group}/{name}"),
            totals.each_ref().map(|total| total.get(group, name).unwrap_or(0)),
        )
    });
    values.filter(|(_, [first, second])| first != second).collect()
}

fn compare_records(runs: [&Trial; 2], runner: &TrialRunner) -> Result<Difference> {
    let partitioner = Partitioner::new(KeyHash::WholeKey, Writable::Text, 1);
    let keys = Keys { types: Types::TEXT, order: Order::Bytes, partitioner };
    let check = runner.interrupt_checker();
    let shuffle = runner.resources.shuffle(keys, &check);
    let mut collector = shuffle.collector();
    for (side, run) in (0..).zip(runs) {
        run.each_record(&mut |line| {
            collector.put(&replace_numbers(line, round), &[&[side], line].concat())
        })?;
    }
    let (both, mut matcher) = (shuffle.join([collector.close()?].into_iter())?, Matcher::default());
    shuffle.deliver(&both, 0, &mut matcher, &|_| runner.check_interrupt())?;
    matcher.end_group();
    pair_leftovers(&mut matcher.found);
    Ok(matcher.found)
}

fn replace_numbers(line: &[u8], mut replace: impl FnMut(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let replaced = NUMBER
        .as_ref()
        .map(|number| number.replace_all(line, |found: &Captures| replace(&found[0])));
    replaced.as_deref().unwrap_or(line).to_vec()
}

/// Only a number of many digits can be a float that has picked up rounding errors. Others, such
/// as `007` or the version `1.10`, are text.
fn as_float(number: &[u8]) -> Option<f64> {
    let is_long = number.len() > 10 && !number.iter().all(u8::is_ascii_digit);
    crate::parse(number).ok().filter(|value: &f64| is_long && value.is_finite())
}

fn round(number: &[u8]) -> Vec<u8> {
    let short = as_float(number).and_then(|value| format!("{value:.8e}").parse::<f64>().ok());
    short.map_or_else(|| number.to_vec(), |short| short.to_string().into_bytes())
}

/// Counts each side's records under one rounded key.
#[derive(Default)]
struct Matcher {
    key: Vec<u8>,
    /// For each run, the number of records under the key and the first of them.
    sides: [(u64, Vec<u8>); 2],
    found: Difference,
}

impl Matcher {
    fn end_group(&mut self) {
        let [(firsts, first), (seconds, second)] = std::mem::take(&mut self.sides);
        if firsts.min(seconds) > 0 && first != second && self.found.last_digits.is_none() {
            self.found.last_digits = Some([first.clone(), second.clone()]);
        }
        let (side, record) = if firsts > seconds { (0, first) } else { (1, second) };
        let (kept, extra) = (&mut self.found.only[side], firsts.abs_diff(seconds));
        self.found.counts[side] += extra;
        kept.extend(std::iter::repeat_n(record, (MOST_KEPT - kept.len()).min(extra as usize)));
    }
}

impl Sink for Matcher {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if key != self.key {
            self.end_group();
            key.clone_into(&mut self.key);
        }
        let (count, first) = &mut self.sides[usize::from(value[0])];
        if *count == 0 {
            value[1..].clone_into(first);
        }
        *count += 1;
        Ok(())
    }
}

/// Pairs up the unmatched records that differ only in close floats. Rounding misses those that
/// fall on either side of a boundary, or are spelt differently, as `3.0` and `3.0000000000000004`.
fn pair_leftovers(found: &mut Difference) {
    let take_apart = |line: &Vec<u8>| {
        let mut numbers = Vec::new();
        let shape = replace_numbers(line, |number| {
            numbers.push(number.to_vec());
            vec![b'0']
        });
        (shape, numbers)
    };
    let [firsts, seconds] = &mut found.only;
    let mut candidates: Vec<_> = seconds.iter().map(take_apart).collect();
    firsts.retain(|line| {
        let (shape, numbers) = take_apart(line);
        let is_close = |(other_shape, others): &(Vec<u8>, Vec<Vec<u8>>)| {
            *other_shape == shape && numbers.iter().zip(others).all(|(a, b)| is_close(a, b))
        };
        let Some(at) = candidates.iter().position(is_close) else { return true };
        candidates.remove(at);
        let twin = seconds.remove(at);
        found.last_digits.get_or_insert([line.clone(), twin]);
        found.counts = found.counts.map(|count| count - 1);
        false
    });
}

fn is_close(a: &[u8], b: &[u8]) -> bool {
    let is_near = |float: &[u8], other: &[u8]| {
        let values = as_float(float).zip(crate::parse::<f64>(other).ok());
        values.is_some_and(|(float, other)| (float - other).abs() <= TOLERANCE * float.abs())
    };
    a == b || is_near(a, b) || is_near(b, a)
}
