//! The path of a query that counts, sums or writes one field by one other field, with no filters or
//! functions. It takes a record with a short key and a plain number.

use std::io;

use super::arguments::Arguments;
use super::convert::Notation;
use super::packed::{self, PackedKey, Word};
use super::query::Query;
use super::table::SumTable;
use crate::Output;
use crate::jobs::read::Field;
use crate::jobs::read::csv::{Fields, Row};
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

    /// `notations` has one for each slot.
    #[inline(always)]
    pub fn packer<'a>(self, notations: &'a [Notation], table: &SumTable) -> Packer<'a> {
        let amount = self.amount.map(|slot| (slot, &notations[slot], table.scale()));
        Packer { key: self.key, amount }
    }
}

/// Reads a record for the table, or for the output. `key` and `amount` are indices of its fields.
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

    /// Writes the key and the amount, or returns None if the record needs the general path.
    #[inline(always)]
    pub fn write<'r>(
        self,
        field: impl Fn(usize) -> Field<'r>,
        output: &mut Output,
    ) -> Option<io::Result<()>> {
        let (key, (index, notation, _)) = (packed::of_short(field(self.key))?, self.amount?);
        Some(output.emit(PackedKey::first_in(&[key], 1), notation.plain(field(index))?))
    }
}

/// Takes rows in a loop that is shorter than the reader's own.
pub struct ShortCut<'a> {
    pub packer: Packer<'a>,
    /// None if the values are written.
    pub sums: Option<&'a mut SumTable>,
}

impl ShortCut<'_> {
    /// Takes some of the records that follow `row`. `columns` has the column of each index.
    #[inline(never)]
    pub fn take_following(
        self,
        table: &Table,
        row: &Row,
        columns: &[usize],
        output: &mut Output,
    ) -> io::Result<()> {
        let Packer { key, amount } = self.packer;
        let amount = amount.map(|(index, notation, scale)| (columns[index], notation, scale));
        let (packer, mut written) = (Packer { key: columns[key], amount }, Ok(()));
        let Some(sums) = self.sums else {
            offer(
                table,
                row,
                #[inline(always)]
                |fields| {
                    let result = packer.write(
                        #[inline(always)]
                        |column| field(fields, column),
                        output,
                    );
                    result
                        .is_some_and(|result| result.map_err(|error| written = Err(error)).is_ok())
                },
            );
            return written;
        };
        match sums.known_keys() {
            Some(mut known) => offer_packed(
                table,
                row,
                packer,
                #[inline(always)]
                move |key, amount| known.add(key, amount),
            ),
            None => offer_packed(
                table,
                row,
                packer,
                #[inline(always)]
                move |key, amount| {
                    (!sums.is_due()).then(|| sums.push_to_batch(key, amount)).is_some()
                },
            ),
        }
        Ok(())
    }
}

#[inline(always)]
fn offer(table: &Table, row: &Row, take: impl FnMut(&Fields) -> bool) {
    with_wide_instructions(
        #[inline(always)]
        move || table.offer_records(row, take),
    );
}

#[inline(always)]
fn offer_packed(
    table: &Table,
    row: &Row,
    packer: Packer,
    mut take: impl FnMut(Word, Word) -> bool,
) {
    offer(
        table,
        row,
        #[inline(always)]
        move |fields| {
            let packed = packer.pack(
                #[inline(always)]
                |column| field(fields, column),
            );
            let Some((key, amount)) = packed else { return false };
            take(key, amount)
        },
    );
}
