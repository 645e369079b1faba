//! The path of a query that counts, sums or writes one field by one other field, with no filters or
//! functions. It takes a record with a short key and a plain number.

use super::arguments::Arguments;
use super::convert::Notation;
use super::packed::{self, Word};
use super::query::Query;
use super::table::{KnownKeys, SumTable};
use crate::jobs::read::Field;
use crate::jobs::read::csv::Row;
use crate::jobs::read::table::{Table, field};
use crate::scan::with_wide_instructions;

/// The slots of such a query.
#[derive(Clone, Copy)]
pub struct FastPath {
    pub key: usize,
    pub amount: Option<usize>,
    pub writes_values: bool,
}

impl FastPath {
    pub fn of(arguments: &Arguments, query: &Query) -> Option<Self> {
        let (&[(key, None)], None) = (&query.keys[..], query.distinct) else { return None };
        let amount = match query.amounts[..] {
            [] => None,
            [slot] if !arguments.count && !arguments.counters => Some(slot),
            _ => return None,
        };
        let path = Self { key, amount, writes_values: arguments.values.is_some() };
        (query.filters.is_empty() && query.required.is_empty()).then_some(path)
    }

    /// Returns None for a query that writes values.
    #[inline(always)]
    pub fn packer<'a>(self, notations: &'a [Notation], table: &SumTable) -> Option<Packer<'a>> {
        let amount = self.amount.map(|slot| (slot, &notations[slot], table.scale()));
        (!self.writes_values).then_some(Packer { key: self.key, amount })
    }
}

/// Reads a record for the table. `key` and `amount` are indices of its fields.
#[derive(Clone, Copy)]
pub struct Packer<'a> {
    key: usize,
    /// With its notation, and the scale of the sums.
    amount: Option<(usize, &'a Notation<'a>, u32)>,
}

impl Packer<'_> {
    /// Returns the words of the key and the amount, or None if the record needs the general path.
    #[inline(always)]
    pub fn pack<'r>(self, field: impl Fn(usize) -> Field<'r>) -> Option<(Word, Word)> {
        let key = packed::of_short(field(self.key))?;
        let Some((index, notation, scale)) = self.amount else { return Some((key, packed::ONE)) };
        let number = notation.plain(field(index)).filter(|number| number.scale <= scale)?;
        Some((key, packed::of_amount(number, scale)?))
    }

    /// Adds the records that follow `row`, up to one that needs more than a known key's sum raised.
    /// `columns` has the column of each index.
    #[inline(always)]
    pub fn add_following(self, table: &Table, row: &Row, columns: &[usize], mut known: KnownKeys) {
        let amount = self.amount.map(|(index, notation, scale)| (columns[index], notation, scale));
        let packer = Self { key: columns[self.key], amount };
        with_wide_instructions(
            #[inline(always)]
            move || {
                table.offer_records(
                    row,
                    #[inline(always)]
                    move |fields| {
                        let packed = packer.pack(
                            #[inline(always)]
                            |column| field(fields, column),
                        );
                        let Some((key, amount)) = packed else { return false };
                        known.add(key, amount)
                    },
                );
            },
        );
    }
}
