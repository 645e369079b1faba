//! `-reducer aggregate`: each key is `TYPE:id`, and TYPE says how its values are combined.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Reduce;
use crate::driver::failure::Failure;
use crate::driver::format::record::Sink;
use crate::driver::java;
use crate::quote;

#[derive(Clone)]
enum State {
    Long(fn(i64, i64, u32) -> i64, i64),
    DoubleSum(f64),
    /// Keeps a value that compares this way with the one held.
    String(Ordering, Option<String>),
    Unique(BTreeSet<String>),
    Histogram(BTreeMap<String, i64>),
}

static AGGREGATORS: [(&str, State); 8] = [
    (
        "LongValueSum",
        State::Long(|sum, n, times| sum.wrapping_add(n.wrapping_mul(times.into())), 0),
    ),
    ("LongValueMax", State::Long(|max, n, _| max.max(n), i64::MIN)),
    ("LongValueMin", State::Long(|min, n, _| min.min(n), i64::MAX)),
    ("DoubleValueSum", State::DoubleSum(0.0)),
    ("StringValueMax", State::String(Ordering::Greater, None)),
    ("StringValueMin", State::String(Ordering::Less, None)),
    ("UniqValueCount", State::Unique(BTreeSet::new())),
    ("ValueHistogram", State::Histogram(BTreeMap::new())),
];

pub struct Aggregate {
    is_combiner: bool,
    most_unique: usize,
    state: State,
    /// Where the id starts in the group's key.
    id: usize,
}

impl Aggregate {
    pub fn reducer(most_unique: usize) -> Self {
        Self { is_combiner: false, most_unique, state: State::DoubleSum(0.0), id: 0 }
    }

    pub fn combiner() -> Self {
        Self { is_combiner: true, ..Self::reducer(usize::MAX) }
    }

    fn start(&mut self, key: &[u8]) -> Result<()> {
        let colon = memchr::memchr(b':', key);
        let name = &key[..colon.unwrap_or(0)];
        let Some((_, state)) =
            AGGREGATORS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes()))
        else {
            let known = Vec::from_iter(AGGREGATORS.iter().map(|(name, _)| *name)).join(", ");
            let key = quote(key);
            return Err(Failure::Lasting.because(format!(
                "aggregate cannot take the key {key}\nhint: write TYPE:id, with one of {known}"
            )));
        };
        (self.state, self.id) = (state.clone(), name.len() + 1);
        Ok(())
    }

    /// None if the value is not the number that it must be.
    fn take(&mut self, value: &str, times: u32) -> Option<()> {
        match &mut self.state {
            State::Long(combine, held) => *held = combine(*held, java::parse_long(value)?, times),
            State::DoubleSum(sum) => {
                let number = java::parse_double(value)?;
                (0..times).for_each(|_| *sum += number);
            }
            State::String(better, held) => {
                if held.as_ref().is_none_or(|held| java::utf16_order(value, held) == *better) {
                    value.clone_into(held.get_or_insert_default());
                }
            }
            State::Unique(seen) => {
                if seen.len() < self.most_unique && !seen.contains(value) {
                    seen.insert(value.to_owned());
                }
            }
            State::Histogram(counts) => {
                let (item, count) = value.rsplit_once('\t').unwrap_or((value, "1"));
                let total = counts.entry(item.to_owned()).or_default();
                *total = total.wrapping_add(java::parse_long(count)?.wrapping_mul(times.into()));
            }
        }
        Some(())
    }
}

impl Reduce for Aggregate {
    fn add(&mut self, key: &[u8], value: &[u8], times: u32, is_first: bool) -> Result<()> {
        if is_first {
            self.start(key)?;
        }
        self.take(&java::decode(value), times).ok_or_else(|| {
            let (value, key) = (quote(value), quote(key));
            Failure::Lasting.because(format!("aggregate cannot read the number in {value} for the key {key}\nhint: write it as Java does, with no spaces"))
        })
    }

    fn emit(&mut self, key: &[u8], out: &mut dyn Sink) -> Result<()> {
        let id = java::decode(&key[self.id..]);
        let mut put = |value: &str| {
            out.put(if self.is_combiner { key } else { id.as_bytes() }, value.as_bytes())
        };
        match &self.state {
            State::Long(_, number) => put(itoa::Buffer::new().format(*number)),
            State::DoubleSum(sum) => put(&java::print_float(sum)),
            State::String(_, held) => put(held.as_deref().unwrap_or_default()),
            State::Unique(seen) if self.is_combiner => seen.iter().try_for_each(|value| put(value)),
            State::Unique(seen) => put(&seen.len().to_string()),
            State::Histogram(counts) if self.is_combiner => {
                counts.iter().try_for_each(|(item, total)| put(&format!("{item}\t{total}")))
            }
            State::Histogram(counts) => put(&describe(counts.values().copied().collect())),
        }
    }
}

/// How many totals there are, and their least, median, greatest, mean and deviation.
fn describe(mut totals: Vec<i64>) -> String {
    totals.sort_unstable();
    let count = totals.len();
    let mean = totals.iter().copied().fold(0, i64::wrapping_add) as f64 / count as f64;
    let squares =
        totals.iter().fold(0.0, |sum, &total| sum + (total as f64 - mean) * (total as f64 - mean));
    let [mean, deviation] = [mean, (squares / count as f64).sqrt()].map(java::print_float);
    format!(
        "{count}\t{}\t{}\t{}\t{mean}\t{deviation}",
        totals[0],
        totals[count / 2],
        totals[count - 1]
    )
}
