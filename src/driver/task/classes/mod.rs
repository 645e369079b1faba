//! The library classes that can stand in for a mapper, combiner or reducer command.

mod aggregate;
mod selection;
mod simple;

use anyhow::{Context, Result, bail, ensure};

use self::aggregate::Aggregate;
use self::selection::Selection;
use self::simple::LongSum;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::java;
use crate::driver::format::record::{Reject, Sink, Types, Writable};
use crate::driver::hadoop::conf::Conf;
use crate::driver::shuffle::Shuffle;

const PACKAGE: &str = "org.apache.hadoop.mapred.lib.";
pub const AGGREGATE_REDUCER: &str = "org.apache.hadoop.mapred.lib.aggregate.ValueAggregatorReducer";
pub const AGGREGATE_COMBINER: &str =
    "org.apache.hadoop.mapred.lib.aggregate.ValueAggregatorCombiner";
const ONE: [u8; 8] = 1i64.to_be_bytes();

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Says whether the input format is TextInputFormat.
    Mapper { on_text: bool },
    /// Or a combiner.
    Reducer,
}

pub enum Class {
    Identity,
    Inverse,
    TokenCount,
    /// With the number of the group to emit.
    Regex(java::Pattern, usize),
    LongSum,
    /// With the most distinct values to count.
    AggregateReducer(usize),
    AggregateCombiner,
    Selection(Selection),
}

impl Class {
    /// None if `name` is not a class of Hadoop's, and so a command.
    pub fn named(name: &str, role: Role, conf: &Conf) -> Result<Option<Self>> {
        if !name.starts_with("org.apache.hadoop.") {
            return Ok(None);
        }
        Ok(Some(match (name.strip_prefix(PACKAGE).unwrap_or(name), role) {
            ("IdentityMapper", Role::Mapper { .. }) | ("IdentityReducer", Role::Reducer) => {
                Self::Identity
            }
            ("InverseMapper", Role::Mapper { .. }) => Self::Inverse,
            ("TokenCountMapper", Role::Mapper { .. }) => Self::TokenCount,
            ("RegexMapper", Role::Mapper { .. }) => {
                let Some(pattern) = conf.get("mapreduce.mapper.regex")? else {
                    bail!("RegexMapper needs -D mapreduce.mapper.regex=PATTERN")
                };
                let (regex, group) = (
                    java::Pattern::new(&pattern)?,
                    conf.count("mapreduce.mapper.regexmapper..group")?,
                );
                ensure!(
                    regex.has_group(group),
                    "the regular expression {pattern:?} has no group {group}"
                );
                Self::Regex(regex, group)
            }
            ("LongSumReducer", Role::Reducer) => Self::LongSum,
            ("aggregate.ValueAggregatorReducer", Role::Reducer) => {
                let cap =
                    conf.integer::<i64>("aggregate.max.num.unique.values")?.filter(|&cap| cap > 0);
                Self::AggregateReducer(cap.map_or(usize::MAX, |cap| cap as usize + 1))
            }
            ("aggregate.ValueAggregatorCombiner", Role::Reducer) => Self::AggregateCombiner,
            ("FieldSelectionMapReduce", _) => Self::Selection(Selection::new(role, conf)?),
            _ => bail!(
                diagnostic!(
                    "streamrun does not have {name} as a {}",
                    if role == Role::Reducer { "reducer" } else { "mapper" }
                )
                .hint(format!(
                    "it has the identity, inverse, token, regex, sum, field selection and \
                     aggregate classes of {PACKAGE}*"
                ))
            ),
        }))
    }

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
            _ => given,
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

/// A class that takes a key's values together.
trait Reduce {
    /// `is_first` starts a new group.
    fn add(&mut self, key: &[u8], value: &[u8], times: u32, is_first: bool) -> Result<()>;
    fn emit(&mut self, key: &[u8], out: &mut dyn Sink) -> Result<()>;
}

struct Grouped<'a, R> {
    reduce: R,
    /// The open group's key.
    key: Option<Vec<u8>>,
    out: &'a mut dyn Sink,
}

impl<'a, R: Reduce> Grouped<'a, R> {
    fn new(reduce: R, out: &'a mut dyn Sink) -> Self {
        Self { reduce, key: None, out }
    }
}

impl<R: Reduce> Sink for Grouped<'_, R> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.put_repeated(key, value, 1)
    }

    fn put_repeated(&mut self, key: &[u8], value: &[u8], times: u32) -> Result<()> {
        let is_first = self.key.as_deref() != Some(key);
        if is_first {
            self.finish()?;
            key.clone_into(self.key.get_or_insert_default());
        }
        self.reduce.add(key, value, times, is_first)
    }

    fn finish(&mut self) -> Result<()> {
        self.key.as_ref().map_or(Ok(()), |key| self.reduce.emit(key, self.out))
    }
}
