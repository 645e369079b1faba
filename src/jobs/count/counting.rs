//! Filters each record, and then adds it to the table or, for `--values`, writes it.

use std::ops::ControlFlow::{self, Break, Continue};

use bstr::ByteSlice;

use super::arguments::Arguments;
use super::convert::{FieldError, Functions, Notation};
use super::emitter::Emitter;
use super::fast_path::{FastPath, ShortCut};
use super::query::Query;
use super::sink::RecordSink;
use super::table::SumTable;
use super::terms::{Filter, Test};
use crate::jobs::read::{BadRecords, Cause, Excerpt, Field, MAX_QUOTED, Split};
use crate::jobs::value::decimal::Decimal;
use crate::jobs::value::number::Currency;
use crate::{Counter, CounterGroup, Output, Progress, Result, Task, quote};

/// The key when there is no `--by`.
const ALL: Field = Field { onward: b"all             ", length: 3 };

crate::counters!(enum ValueFault in "Bad records" {
    Number = "unreadable number",
    Time = "unreadable time",
});

impl Cause for ValueFault {
    fn hint(self) -> &'static str {
        match self {
            Self::Number => "write a number such as 1234.5, or name a missing value with --null",
            Self::Time => "write a time such as 2025-01-06 20:15, or see --date-format",
        }
    }
}

/// The slot of the field that could not be used, and why.
type FieldResult<T> = std::result::Result<T, (usize, FieldError)>;

pub struct Counting<'a> {
    split: &'a Split,
    arguments: &'a Arguments,
    query: &'a Query<'a>,
    /// Whether the first column is the count.
    counts: bool,
    fast_path: Option<FastPath>,
    /// Whether the last record took it.
    was_fast: bool,
    pub notations: Vec<Notation<'a>>,
    /// Reads the head again for the currency of each slot. Few files have one, so that waits until
    /// a sign is met.
    pub head_currencies: Option<&'a dyn Fn() -> Vec<Option<Currency>>>,
    functions: Functions,
    table: SumTable,
    emitter: Emitter,
    bad: BadRecords<ValueFault>,
    missing: CounterGroup,
    /// For each slot, how many records that lack it were quoted.
    quoted: Vec<u8>,
    progress: Progress,
}

impl<'a> Counting<'a> {
    pub fn new(
        task: &Task,
        split: &'a Split,
        arguments: &'a Arguments,
        query: &'a Query,
        notations: Vec<Notation<'a>>,
        stops: bool,
    ) -> Result<Self> {
        let counts = arguments.count || query.amounts.is_empty() && query.distinct.is_none();
        let missing = task.counter_group("Missing fields");
        query.required.iter().try_for_each(|&slot| missing.add(query.fields[slot], 0))?;
        Ok(Self {
            split,
            arguments,
            query,
            counts,
            fast_path: FastPath::of(arguments, query)
                .filter(|_| !notations.iter().any(|notation| notation.has_numeric_null)),
            was_fast: false,
            notations,
            head_currencies: None,
            functions: Functions::new(arguments.date_format, arguments.utc),
            table: SumTable::new(
                query.keys.len().max(1) + usize::from(query.distinct.is_some()),
                usize::from(counts) + query.amounts.len(),
            )?,
            emitter: Emitter::new(task, arguments, counts)?,
            bad: BadRecords::new(task, split).stopping(stops),
            missing,
            quoted: vec![0; query.fields.len()],
            progress: task.progress(),
        })
    }

    pub fn finish(mut self, output: &mut Output) -> Result {
        if let Some(time) = self.functions.zoned.as_ref().filter(|_| !self.arguments.utc) {
            let note = "are taken as written; --utc applies their offsets";
            self.progress.log(&format!("times such as {} {note}", quote(time)))?;
        }
        self.apply_batch(output)?;
        self.emitter.drain(&mut self.table, output)
    }

    #[inline(always)]
    fn passes(
        &mut self,
        slot: usize,
        filter: &Filter,
        field: Field,
    ) -> std::result::Result<bool, FieldError> {
        let value = self.functions.apply(filter.term.function, field)?;
        let text = value.bytes();
        Ok(match filter.test {
            Test::Contains(wanted, ref part) => text.contains_str(part) == wanted,
            Test::Matches(wanted, ref pattern) => pattern.is_match(&text.to_str_lossy()) == wanted,
            Test::Text(comparison, _) if comparison.is_order() && text.is_empty() => false,
            Test::Text(comparison, ref other) => comparison.has(text.cmp(other)),
            Test::Number(comparison, other) => match self.notations[slot].read(value) {
                Ok(Some(number)) => comparison.has(number.compare(other)),
                // Text that is not a number is unequal to every number. An empty field is neither
                // less nor greater than one.
                Ok(None) if comparison.is_order() => false,
                Ok(None) | Err(FieldError::Number) if !comparison.is_order() => {
                    comparison.has(std::cmp::Ordering::Less)
                }
                unread => return unread.map(|_| false),
            },
        })
    }

    /// Stages the record's key in the table, unless a filter drops it.
    #[inline(always)]
    fn stage_key<'r>(&mut self, field: &impl Fn(usize) -> Field<'r>) -> FieldResult<bool> {
        for &(slot, filter) in &self.query.filters {
            if !self.passes(slot, filter, field(slot)).map_err(|error| (slot, error))? {
                return Ok(false);
            }
        }
        for &(slot, function) in &self.query.keys {
            let part =
                self.functions.apply(function, field(slot)).map_err(|error| (slot, error))?;
            self.table.stage_part(part);
        }
        if self.query.keys.is_empty() {
            self.table.stage_part(ALL);
        }
        if let Some((slot, function)) = self.query.distinct {
            let value =
                self.functions.apply(function, field(slot)).map_err(|error| (slot, error))?;
            self.table.stage_part(value);
        }
        Ok(true)
    }

    #[inline(always)]
    fn add<'r>(&mut self, field: &impl Fn(usize) -> Field<'r>) -> FieldResult<bool> {
        if !self.stage_key(field)? {
            return Ok(false);
        }
        if self.counts {
            self.table.stage_count();
        }
        for (column, &slot) in self.query.amounts.iter().enumerate() {
            let amount = self.notations[slot].read(field(slot)).map_err(|error| (slot, error))?;
            let amount = amount.unwrap_or_default();
            // Each value is checked, because whether a task's sum is whole would depend on the
            // splits.
            if self.arguments.counters && !amount.rounded().1 {
                return Err((slot, FieldError::Fraction));
            }
            self.table.stage_amount(column, amount).ok_or((slot, FieldError::Number))?;
        }
        self.table.commit();
        Ok(true)
    }

    /// For `--values`: stages the record's key and parses its number. The outer None means that a
    /// filter dropped the record, and the inner None that the field is empty.
    #[inline(never)]
    fn value<'r>(
        &mut self,
        field: &impl Fn(usize) -> Field<'r>,
    ) -> FieldResult<Option<Option<Decimal>>> {
        let slot = self.query.amounts[0];
        let number = self.stage_key(field)?.then(|| self.notations[slot].read(field(slot)));
        number.transpose().map_err(|error| (slot, error))
    }

    #[cold]
    fn reject(
        &mut self,
        (slot, error): (usize, FieldError),
        value: &[u8],
        source: Excerpt,
    ) -> Result {
        self.table.unstage();
        let subject = format!("{} in {:?}", quote(value), self.query.fields[slot]);
        let (problem, hint) = match error {
            FieldError::Number | FieldError::Time => {
                let fault =
                    if error == FieldError::Time { ValueFault::Time } else { ValueFault::Number };
                if !self.bad.stops {
                    return self.bad.count(fault, source.line(), source.text());
                }
                let problem = format!("{subject} is an {}", ValueFault::NAMES[fault.index()]);
                return Err(self.bad.stop(fault, source.line(), &problem));
            }
            FieldError::AmbiguousMark => (
                "has a point or a comma, but the head of the file has only whole numbers",
                Notation::HINT,
            ),
            FieldError::AmbiguousDate => (
                "could be either of two dates",
                "give the order of day, month and year: --date-format dmy, mdy or ymd",
            ),
            FieldError::UnixTime => {
                ("has no zone", "--date-format unix reads it as a time since 1970, in UTC")
            }
            FieldError::NoZone => {
                ("has no offset from UTC", "leave out --utc to take times as written")
            }
            FieldError::SecondCurrency => (
                "is in another currency than the head of the file has",
                "choose one with --where 'FIELD ~ $', and name it with --currency '$' if the head lacks it",
            ),
            FieldError::Fraction => (
                "has a fraction, and a counter holds whole numbers",
                "leave out --counters, and use -reducer 'sum-reduce --counters GROUP'",
            ),
        };
        Err(self.split.error(source.line(), &format!("{subject} {problem}"), hint))
    }

    /// Returns false if the currencies were known already.
    #[cold]
    fn learn_currencies(&mut self) -> bool {
        let Some(head_currencies) = self.head_currencies.take() else { return false };
        for (notation, currency) in self.notations.iter_mut().zip(head_currencies()) {
            notation.currency = currency;
        }
        self.table.unstage();
        true
    }

    /// Whether this is a reading of the head that has found a currency for every number.
    #[inline(never)]
    fn has_adopted_currencies(&self) -> bool {
        let mut notations = self.query.numeric.iter().map(|&slot| &self.notations[slot]).peekable();
        notations.peek().is_some()
            && notations.all(|it| it.adopts_currency && it.currency.is_some())
    }

    #[inline(never)]
    fn count_missing(&mut self, slot: usize, source: Excerpt) -> Result {
        let name = self.query.fields[slot];
        if self.quoted[slot] < MAX_QUOTED {
            self.quoted[slot] += 1;
            let place = self.split.place(source.line());
            self.progress.log(&format!("{place}: no {name:?} in {}", quote(source.text())))?;
        }
        Ok(self.missing.add(name, 1)?)
    }

    #[inline(never)]
    fn apply_batch(&mut self, output: &mut Output) -> Result {
        self.table.apply_batch()?;
        self.emitter.check_room(&self.table)?;
        if self.table.is_full() { self.emitter.drain(&mut self.table, output) } else { Ok(()) }
    }

    #[inline(never)]
    fn take_any<'r>(
        &mut self,
        field: &impl Fn(usize) -> Field<'r>,
        source: &Excerpt,
        output: &mut Output,
    ) -> Result {
        let is_used = if self.arguments.values.is_none() {
            self.add(field)
        } else {
            let value = self.value(field);
            if let Ok(Some(Some(number))) = value {
                output.emit(self.table.staged_key(), number)?;
            }
            self.table.unstage();
            value.map(|value| value.is_some())
        };
        match is_used {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err((_, FieldError::SecondCurrency)) if self.learn_currencies() => {
                return self.take_any(field, source, output);
            }
            Err(error) => return self.reject(error, field(error.0).bytes(), *source),
        }
        for &slot in &self.query.required {
            if field(slot).bytes().trim_ascii_start().is_empty() {
                self.count_missing(slot, *source)?;
            }
        }
        Ok(())
    }
}

impl RecordSink for Counting<'_> {
    #[inline(always)]
    fn take<'a>(
        &mut self,
        field: impl Fn(usize) -> Field<'a>,
        source: &Excerpt,
        output: &mut Output,
    ) -> Result<ControlFlow<()>> {
        self.was_fast = match self.fast_path {
            Some(path) => path.short_cut(&self.notations, &mut self.table).take(&field, output)?,
            None => false,
        };
        if !self.was_fast {
            self.take_any(&field, source, output)?;
        }
        if self.table.is_due() {
            self.apply_batch(output)?;
            if self.has_adopted_currencies() {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    #[inline(always)]
    fn short_cut(&mut self) -> Option<ShortCut<'_>> {
        let path = self.fast_path.filter(|_| self.was_fast)?;
        Some(path.short_cut(&self.notations, &mut self.table))
    }
}
