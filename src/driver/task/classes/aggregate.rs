//! `-reducer aggregate`: each key is `TYPE:id`, and TYPE says how its values are combined.

use std::cmp::Ordering;

use anyhow::{Result, bail};

use super::group::Reduce;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::java;
use crate::driver::format::record::Sink;
use crate::driver::shuffle::{Shuffle, Totals};
use crate::quote;

#[derive(Clone)]
enum Aggregator {
    Long(fn(i64, i64, u32) -> i64, i64),
    DoubleSum(f64),
    /// A new value replaces the held one if it compares to it in this way.
    String(Ordering, Option<String>),
    /// These two keep their values in [`Aggregate::totals`].
    Unique,
    Histogram,
}

static AGGREGATORS: [(&str, Aggregator); 8] = [
    (
        "LongValueSum",
        Aggregator::Long(|sum, n, times| sum.wrapping_add(n.wrapping_mul(times.into())), 0),
    ),
    ("LongValueMax", Aggregator::Long(|max, n, _| max.max(n), i64::MIN)),
    ("LongValueMin", Aggregator::Long(|min, n, _| min.min(n), i64::MAX)),
    ("DoubleValueSum", Aggregator::DoubleSum(0.0)),
    ("StringValueMax", Aggregator::String(Ordering::Greater, None)),
    ("StringValueMin", Aggregator::String(Ordering::Less, None)),
    ("UniqValueCount", Aggregator::Unique),
    ("ValueHistogram", Aggregator::Histogram),
];

pub struct Aggregate<'a> {
    shuffle: &'a Shuffle<'a>,
    /// The group's distinct values. Emitting the group empties it.
    totals: Totals<'a>,
    is_combiner: bool,
    most_unique: usize,
    aggregator: Aggregator,
    /// Where the id starts in the group's key.
    id: usize,
}

impl<'a> Aggregate<'a> {
    pub fn reducer(most_unique: usize, shuffle: &'a Shuffle) -> Self {
        Self {
            shuffle,
            totals: Totals::new(shuffle),
            is_combiner: false,
            most_unique,
            aggregator: Aggregator::DoubleSum(0.0),
            id: 0,
        }
    }

    pub fn combiner(shuffle: &'a Shuffle) -> Self {
        Self { is_combiner: true, ..Self::reducer(usize::MAX, shuffle) }
    }

    fn start(&mut self, key: &[u8]) -> Result<()> {
        let colon = memchr::memchr(b':', key);
        let name = &key[..colon.unwrap_or(0)];
        let Some((_, aggregator)) =
            AGGREGATORS.iter().find(|(known, _)| name.eq_ignore_ascii_case(known.as_bytes()))
        else {
            let known = Vec::from_iter(AGGREGATORS.iter().map(|(name, _)| *name)).join(", ");
            let key = quote(key);
            bail!(
                diagnostic!("aggregate cannot take the key {key}")
                    .hint(format!("write TYPE:id, with one of {known}"))
                    .no_retry()
            );
        };
        (self.aggregator, self.id) = (aggregator.clone(), name.len() + 1);
        Ok(())
    }

    fn take(&mut self, key: &[u8], value: &str, times: u32) -> Result<()> {
        let not_a_number = || {
            let (value, key) = (quote(value.as_bytes()), quote(key));
            diagnostic!("aggregate cannot read the number in {value} for the key {key}")
                .hint("write it as Java does, with no spaces")
                .no_retry()
        };
        let long = |text| java::parse_long(text).ok_or_else(not_a_number);
        match &mut self.aggregator {
            Aggregator::Long(combine, held) => *held = combine(*held, long(value)?, times),
            Aggregator::DoubleSum(sum) => {
                let number = java::parse_double(value).ok_or_else(not_a_number)?;
                (0..times).for_each(|_| *sum += number);
            }
            Aggregator::String(better, held) => {
                if held.as_ref().is_none_or(|held| java::utf16_order(value, held) == *better) {
                    value.clone_into(held.get_or_insert_default());
                }
            }
            Aggregator::Unique if self.totals.known_distinct() >= self.most_unique => {}
            Aggregator::Unique => self.totals.add(value.as_bytes(), 0)?,
            Aggregator::Histogram => {
                let (item, count) = value.rsplit_once('\t').unwrap_or((value, "1"));
                self.totals.add(item.as_bytes(), long(count)?.wrapping_mul(times.into()))?;
            }
        }
        Ok(())
    }
}

impl Reduce for Aggregate<'_> {
    fn add(&mut self, key: &[u8], value: &[u8], times: u32, is_first: bool) -> Result<()> {
        if is_first {
            self.start(key)?;
        }
        self.take(key, &java::decode(value), times)
    }

    fn emit(&mut self, key: &[u8], out: &mut dyn Sink) -> Result<()> {
        let id = java::decode(&key[self.id..]);
        let key = if self.is_combiner { key } else { id.as_bytes() };
        let mut put = |value: &str| out.put(key, value.as_bytes());
        match &self.aggregator {
            Aggregator::Long(_, number) => put(itoa::Buffer::new().format(*number)),
            Aggregator::DoubleSum(sum) => put(&java::print_float(sum)),
            Aggregator::String(_, held) => put(held.as_deref().unwrap_or_default()),
            Aggregator::Unique if self.is_combiner => {
                self.totals.drain(|value, _| out.put(key, value))
            }
            Aggregator::Unique => {
                let mut count = 0;
                self.totals.drain(|_, _| {
                    count += 1;
                    Ok(())
                })?;
                put(itoa::Buffer::new().format(self.most_unique.min(count)))
            }
            Aggregator::Histogram if self.is_combiner => self.totals.drain(|item, total| {
                out.put(key, &[item, b"\t", itoa::Buffer::new().format(total).as_bytes()].concat())
            }),
            Aggregator::Histogram => put(&describe(&mut self.totals, self.shuffle)?),
        }
    }
}

/// Formats the number of totals, and their minimum, median, maximum, mean and standard deviation.
fn describe(totals: &mut Totals, shuffle: &Shuffle) -> Result<String> {
    // The totals must be sorted too, since the deviation is summed in their order. With its sign
    // bit flipped, a number sorts by its bytes.
    let (mut frequencies, mut count, mut sum) = (Totals::new(shuffle), 0, 0i64);
    totals.drain(|_, total| {
        (count, sum) = (count + 1, sum.wrapping_add(total));
        frequencies.add(&(total ^ i64::MIN).to_be_bytes(), 1)
    })?;
    let (mean, mut squares, mut seen) = (sum as f64 / count as f64, 0.0, 0);
    let (mut least, mut median, mut greatest) = (i64::MAX, 0, 0);
    frequencies.drain(|bytes, frequency| {
        let total = i64::from_be_bytes(bytes.try_into()?) ^ i64::MIN;
        (least, greatest) = (least.min(total), total);
        if seen <= count / 2 {
            median = total;
        }
        seen += frequency;
        (0..frequency).for_each(|_| squares += (total as f64 - mean) * (total as f64 - mean));
        Ok(())
    })?;
    let [mean, deviation] = [mean, (squares / count as f64).sqrt()].map(java::print_float);
    Ok(format!("{count}\t{least}\t{median}\t{greatest}\t{mean}\t{deviation}"))
}
