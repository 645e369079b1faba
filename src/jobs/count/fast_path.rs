//! The path of a query with no filters or functions, whose key has one or two parts, and which
//! counts, sums or writes one field. It takes a record with short parts and a plain number.

use super::arguments::Arguments;
use super::convert::Notation;
use super::packed::{self, PackedKey, Word};
use super::query::Query;
use super::table::SumTable;
use crate::jobs::read::Field;
use crate::jobs::read::csv::{Fields, Row};
use crate::jobs::read::table::{Table, field};
use crate::scan::with_wide_instructions;
use crate::{Output, Result};

/// What becomes of a record.
#[derive(Clone, Copy)]
enum Route {
    Written,
    SummedByOne,
    SummedByTwo,
}

/// The slots of such a query.
#[derive(Clone, Copy)]
pub struct FastPath {
    route: Route,
    /// The second is unused if the key has one part.
    parts: [usize; 2],
    amount: Option<usize>,
}

impl FastPath {
    pub fn of(arguments: &Arguments, query: &Query) -> Option<Self> {
        let (route, parts) = match (&query.keys[..], query.distinct, arguments.values.is_some()) {
            (&[(key, None)], None, true) => (Route::Written, [key; 2]),
            (&[(key, None)], None, false) => (Route::SummedByOne, [key; 2]),
            (&[(first, None), (second, None)], None, false)
            | (&[(first, None)], Some((second, None)), false) => {
                (Route::SummedByTwo, [first, second])
            }
            _ => return None,
        };
        let amount = match query.amounts[..] {
            [] => None,
            [slot] if !arguments.count && !arguments.counters => Some(slot),
            _ => return None,
        };
        (query.filters.is_empty() && query.required.is_empty()).then_some(Self {
            route,
            parts,
            amount,
        })
    }

    /// `notations` has one for each slot.
    #[inline(always)]
    pub fn short_cut<'a>(self, notations: &'a [Notation], sums: &'a mut SumTable) -> ShortCut<'a> {
        let amount = self.amount.map(|slot| (slot, &notations[slot], sums.scale()));
        ShortCut { route: self.route, packer: Packer { parts: self.parts, amount }, sums }
    }
}

/// Reads a record for the table, or for the output. It holds indices of the record's fields.
#[derive(Clone, Copy)]
struct Packer<'a> {
    parts: [usize; 2],
    /// With its notation, and the scale of the sums.
    amount: Option<(usize, &'a Notation<'a>, u32)>,
}

impl Packer<'_> {
    /// Returns the words of the key and the amount, or None if the record needs the general path.
    #[inline(always)]
    fn pack<'r, const PARTS: usize>(
        self,
        field: impl Fn(usize) -> Field<'r>,
    ) -> Option<([Word; PARTS], Word)> {
        let mut key = [0; PARTS];
        for (word, index) in key.iter_mut().zip(self.parts) {
            *word = packed::of_short(field(index))?;
        }
        let Some((index, notation, scale)) = self.amount else { return Some((key, packed::ONE)) };
        let number = notation.plain(field(index)).filter(|number| number.scale <= scale)?;
        Some((key, packed::of_amount(number, scale)?))
    }

    /// Adds the record to `sums`, or returns false if it needs the general path.
    #[inline(always)]
    fn push<'r, const PARTS: usize>(
        self,
        field: impl Fn(usize) -> Field<'r>,
        sums: &mut SumTable,
    ) -> bool {
        let Some((key, amount)) = self.pack::<PARTS>(field) else { return false };
        sums.push(key, amount);
        true
    }

    /// Writes the key and the amount, or returns false if the record needs the general path.
    #[inline(always)]
    fn write<'r>(self, field: impl Fn(usize) -> Field<'r>, output: &mut Output) -> Result<bool> {
        if let Some(key) = packed::of_short(field(self.parts[0]))
            && let Some((index, notation, _)) = self.amount
            && let Some(number) = notation.plain(field(index))
        {
            output.emit(PackedKey::first_in(&[key], 1), number)?;
            return Ok(true);
        }
        std::hint::cold_path();
        Ok(false)
    }
}

/// Takes records by the fast path.
pub struct ShortCut<'a> {
    route: Route,
    packer: Packer<'a>,
    sums: &'a mut SumTable,
}

impl ShortCut<'_> {
    /// Returns false if the record needs the general path.
    #[inline(always)]
    pub fn take<'r>(self, field: impl Fn(usize) -> Field<'r>, output: &mut Output) -> Result<bool> {
        let Self { route, packer, sums } = self;
        match route {
            Route::Written => packer.write(field, output),
            Route::SummedByOne => Ok(packer.push::<1>(field, sums)),
            Route::SummedByTwo => Ok(packer.push::<2>(field, sums)),
        }
    }

    /// Takes some of the records that follow `row`, in a loop that is shorter than the reader's own.
    /// `columns` has the column of each slot.
    #[inline(never)]
    pub fn take_following(
        self,
        table: &Table,
        row: &Row,
        columns: &[usize],
        output: &mut Output,
    ) -> Result {
        let Self { route, packer: Packer { parts, amount }, sums } = self;
        let amount = amount.map(|(slot, notation, scale)| (columns[slot], notation, scale));
        let packer = Packer { parts: parts.map(|slot| columns[slot]), amount };
        match route {
            Route::SummedByOne => sum_following::<1>(table, row, packer, sums),
            Route::SummedByTwo => sum_following::<2>(table, row, packer, sums),
            Route::Written => offer(
                table,
                row,
                #[inline(always)]
                move |fields| {
                    packer.write(
                        #[inline(always)]
                        |column| field(fields, column),
                        output,
                    )
                },
            ),
        }
    }
}

#[inline(always)]
fn sum_following<const PARTS: usize>(
    table: &Table,
    row: &Row,
    packer: Packer,
    sums: &mut SumTable,
) -> Result {
    match sums.known_keys() {
        Some(mut known) => offer_packed::<PARTS>(
            table,
            row,
            packer,
            #[inline(always)]
            move |key, amount| known.add(key, amount),
        ),
        None => offer_packed::<PARTS>(
            table,
            row,
            packer,
            #[inline(always)]
            move |key, amount| (!sums.is_due()).then(|| sums.push_to_batch(key, amount)).is_some(),
        ),
    }
}

#[inline(always)]
fn offer(table: &Table, row: &Row, take: impl FnMut(&Fields) -> Result<bool>) -> Result {
    with_wide_instructions(
        #[inline(always)]
        move || table.offer_records(row, take),
    )
}

#[inline(always)]
fn offer_packed<const PARTS: usize>(
    table: &Table,
    row: &Row,
    packer: Packer,
    mut take: impl FnMut([Word; PARTS], Word) -> bool,
) -> Result {
    offer(
        table,
        row,
        #[inline(always)]
        move |fields| {
            let packed = packer.pack(
                #[inline(always)]
                |column| field(fields, column),
            );
            let Some((key, amount)) = packed else { return Ok(false) };
            Ok(take(key, amount))
        },
    )
}
