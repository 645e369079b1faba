//! The library classes that can stand in for a mapper, combiner or reducer command.

mod aggregate;
mod group;
mod long_sum;
mod role;
mod selection;

use anyhow::{Context, Result};

use self::aggregate::Aggregate;
use self::group::Grouped;
use self::long_sum::LongSum;
pub use self::role::Role;
pub use self::selection::Selection;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::java;
use crate::driver::format::record::{Reject, Sink, Types, Writable};
use crate::driver::shuffle::Shuffle;

const ONE: [u8; 8] = 1i64.to_be_bytes();

pub enum Class {
    Identity,
    Inverse,
    TokenCount,
    /// The pattern, and the number of the group to emit.
    Regex(java::Pattern, usize),
    LongSum,
    /// The number at which `UniqValueCount` stops counting.
    AggregateReducer(usize),
    AggregateCombiner,
    Selection(Selection),
}

impl Class {
    pub fn output_types(&self, input: Types) -> Types {
        match self {
            Self::Identity => input,
            Self::Inverse => Types::new(input.value, input.key),
            Self::TokenCount | Self::Regex(..) => Types::new(Writable::Text, Writable::Long),
            Self::LongSum => Types::new(input.key, Writable::Long),
            Self::AggregateReducer(_) | Self::AggregateCombiner => Types::TEXT,
            Self::Selection(selection) => selection.output_types(),
        }
    }

    /// The types that the class casts its input to.
    fn input_types(&self, given: Types) -> Types {
        match self {
            Self::TokenCount | Self::Regex(..) => Types::new(given.key, Writable::Text),
            Self::LongSum => Types::new(given.key, Writable::Long),
            Self::AggregateReducer(_) | Self::AggregateCombiner => Types::TEXT,
            Self::Selection(selection) if selection.role == Role::Reducer => Types::TEXT,
            Self::Identity | Self::Inverse | Self::Selection(_) => given,
        }
    }

    /// Runs the class over what `source` puts, and returns how many records went in and came out.
    /// A class sorts in `shuffle` what it cannot hold in memory.
    pub fn run(
        &self,
        given: Types,
        source: impl FnOnce(&mut dyn Sink) -> Result<u64>,
        sink: &mut dyn Sink,
        shuffle: Option<&Shuffle>,
    ) -> Result<(u64, u64)> {
        let needed = self.input_types(given);
        let shuffle = || shuffle.context("aggregate can only be a reducer or a combiner");
        let mut out = Counted { sink, records: 0 };
        let mut class: Box<dyn Sink> = match self {
            _ if given != needed => Box::new(Reject(
                diagnostic!("the class needs {needed}, but gets {given}")
                    .hint("a command writes text, which -reducer sum-reduce can add"),
            )),
            Self::Identity => return source(out.sink).map(|records| (records, records)),
            Self::Inverse => Box::new(Each(|key: &[u8], value: &[u8]| out.put(value, key))),
            Self::TokenCount => Box::new(Each(|_: &[u8], line: &[u8]| {
                java::decode(line)
                    .split_ascii_whitespace()
                    .try_for_each(|token| out.put(token.as_bytes(), &ONE))
            })),
            Self::Regex(regex, group) => {
                let (mut finder, out) = (regex.finder(), &mut out);
                Box::new(Each(move |_: &[u8], line: &[u8]| {
                    finder.find_all(*group, &java::decode(line), |found| {
                        out.put(found.as_bytes(), &ONE)
                    })
                }))
            }
            Self::LongSum => Box::new(Grouped::new(LongSum::default(), &mut out)),
            Self::AggregateReducer(cap) => {
                Box::new(Grouped::new(Aggregate::reducer(*cap, shuffle()?), &mut out))
            }
            Self::AggregateCombiner => {
                Box::new(Grouped::new(Aggregate::combiner(shuffle()?), &mut out))
            }
            Self::Selection(selection) => Box::new(Each(|key: &[u8], value: &[u8]| {
                selection.select(given, key, value, &mut out)
            })),
        };
        let records = source(&mut *class)?;
        class.finish()?;
        drop(class);
        Ok((records, out.records))
    }
}

struct Counted<'a> {
    sink: &'a mut dyn Sink,
    records: u64,
}

impl Sink for Counted<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.records += 1;
        self.sink.put(key, value)
    }
}

/// A class that takes one record at a time.
struct Each<F>(F);

impl<F: FnMut(&[u8], &[u8]) -> Result<()>> Sink for Each<F> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.0(key, value)
    }
}
