//! Rows of delimited text, with RFC 4180's quotes.
//!
//! Rows with the same delimiter and width as the one before are cut with bit masks: many at once if
//! they have no quotes, and otherwise one by one. Any other row is cut byte by byte.

mod dialect;
mod plain;
#[cfg(test)]
mod tests;
mod tokenizer;

use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Deref;

use super::window::{self, Unfinished};
use super::{Excerpt, Field, Split};
use crate::avx2::Avx2;
use crate::scan::Lanes;
use crate::{Input, Result};
pub use dialect::{Dialect, Quotes};
use plain::{PIECE, PlainRows};
use tokenizer::Tokenizer;

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    text: &'a [u8],
    /// Each field's start and end in `text`. Never empty.
    spans: &'a [[u32; 2]],
}

pub struct Row<'a> {
    fields: Fields<'a>,
    pub delimiter: u8,
    pub source: Excerpt<'a>,
    /// The spans of the next rows, if they are cut already, and how many of them have been taken.
    following: (&'a [[u32; 2]], Cell<usize>),
}

impl<'a> Deref for Row<'a> {
    type Target = Fields<'a>;

    #[inline(always)]
    fn deref(&self) -> &Fields<'a> {
        &self.fields
    }
}

impl Row<'_> {
    #[inline(always)]
    pub fn has_following(&self) -> bool {
        !self.following.0.is_empty()
    }

    /// Offers some of the next rows, which are as wide as this one, until `take` declines one. The
    /// reader skips those that were taken. This loop is shorter than the reader's own.
    #[inline(always)]
    pub fn offer_following(&self, mut take: impl FnMut(&Fields) -> Result<bool>) -> Result {
        let (Fields { text, spans }, mut rest) = (self.fields, self.following.0);
        while let Some((spans, later)) = rest.split_at_checked(spans.len())
            && take(&Fields { text, spans })?
        {
            rest = later;
        }
        self.following.1.set(self.following.0.len() - rest.len());
        Ok(())
    }
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn width(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn field(&self, column: usize) -> Option<Field<'a>> {
        let &[start, end] = self.spans.get(column)?;
        Some(Field::within(self.text, start as usize..end as usize))
    }

    /// Every field, trimmed.
    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &'a [u8]> + ExactSizeIterator {
        self.spans.iter().map(|&[start, end]| self.text[start as usize..end as usize].trim_ascii())
    }

    /// The width without empty fields at the end: 0 for a blank row.
    pub fn filled_width(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// Calls `each` for every row, including blank ones, until it returns `Break`. The expected `width`
/// decides between delimiters when a row contains several.
pub fn read(
    input: &mut Input,
    split: &Split,
    dialect: Dialect,
    width: usize,
    mut each: impl FnMut(&Row) -> Result<ControlFlow<()>>,
) -> Result {
    let mut tokenizer = Tokenizer { quotes: dialect.quotes, ..Tokenizer::default() };
    let quote_mask = if dialect.quotes.are_text { 0 } else { u64::MAX };
    // The delimiter of the last row that was not short, and room for as many fields as it had.
    let (mut usual, mut room) = (b',', Vec::new());
    let (mut plain, avx2) = (PlainRows::default(), Avx2::detect());
    let quote = (!dialect.quotes.are_text).then_some(b'"');
    window::slide(
        input,
        split,
        #[inline(always)]
        |window| {
            let (lines, mut at) = (window.whole_lines(), 0);
            let mut next_try = 0;
            while at < lines.len() {
                let rest = &lines[at..];
                if at >= next_try {
                    let (base, mut left) = (at, plain.cut(rest, usual, quote, room.len()));
                    next_try = if left.is_empty() { at + PIECE } else { 0 };
                    at += left.last().map_or(0, |&[_, end]| end as usize + 1);
                    while let Some(spans) = left.split_off(..room.len().max(1)) {
                        let [start, end] = [spans[0][0], spans[spans.len() - 1][1] + 1];
                        let row = Row {
                            fields: Fields { text: rest, spans },
                            delimiter: usual,
                            source: window.excerpt(base + start as usize..base + end as usize),
                            following: (left, Cell::new(0)),
                        };
                        if each(&row)?.is_break() {
                            return Ok(Break(()));
                        }
                        left = &left[row.following.1.get()..];
                    }
                    continue;
                }
                let (text, spans, delimiter, length) =
                    match cut_by_masks(rest, usual, quote_mask, &mut room, avx2) {
                        Some((length, false)) => (rest, &room[..], usual, length),
                        Some((length, true)) => (
                            tokenizer.unescape_quotes(&rest[..length], &mut room),
                            &room[..],
                            usual,
                            length,
                        ),
                        None => {
                            let cut = tokenizer.cut_by_best(rest, dialect, width, window.is_last);
                            let Some(length) = cut.length else {
                                return Ok(Continue(Unfinished { at, inside: "quote" }));
                            };
                            tokenizer.check_quotes(cut, window.excerpt(at..at + length), split)?;
                            // The masks know nothing of backslashes.
                            if tokenizer.spans.len() >= width && !dialect.quotes.have_backslashes {
                                usual = cut.delimiter;
                                room.resize(tokenizer.spans.len(), [0; 2]);
                            }
                            (&tokenizer.decoded[..], &tokenizer.spans[..], cut.delimiter, length)
                        }
                    };
                let row = Row {
                    fields: Fields { text, spans },
                    delimiter,
                    source: window.excerpt(at..at + length),
                    following: Default::default(),
                };
                if each(&row)?.is_break() {
                    return Ok(Break(()));
                }
                at += length;
            }
            Ok(Continue(Unfinished { at, inside: "line" }))
        },
    )
}

/// The fast path. It cuts a row that has exactly `spans.len()` fields, and whose quotes all enclose
/// a field or are doubled inside one. Returns the row's length and whether it has doubled quotes,
/// or None for any other row.
#[inline(always)]
fn cut_by_masks(
    text: &[u8],
    delimiter: u8,
    quote_mask: u64,
    mut spans: &mut [[u32; 2]],
    avx2: Option<Avx2>,
) -> Option<(usize, bool)> {
    let (mut start, mut base) = (0, 0);
    // The lowest bit of each flag describes the last byte of the previous block.
    let (mut was_inside, mut was_end, mut was_closing) = (0_u64, 1, 0);
    let mut doubled = 0;
    loop {
        let lanes = Lanes::load(text.get(base..)?, b'\n').using(avx2);
        let (feeds, quotes) = (lanes.equal(b'\n'), lanes.equal(b'"') & quote_mask);
        let in_line = feeds ^ feeds.wrapping_sub(1);
        let mut ends = (lanes.equal(delimiter) | feeds) & in_line;
        let mut cut = |mut ends: u64, after_closing: u64| {
            for span in spans.split_off_mut(..ends.count_ones() as usize)? {
                let bit = ends.trailing_zeros();
                let (end, quoted) = (base as u32 + bit, after_closing.wrapping_shr(bit) as u32 & 1);
                *span = [start + quoted, end - quoted];
                (start, ends) = (end + 1, ends & ends.wrapping_sub(1));
            }
            Some(())
        };
        if quotes & in_line | was_inside | was_closing == 0 {
            cut(ends, 0)?;
        } else {
            let inside = running_parity(quotes) ^ was_inside.wrapping_neg();
            let (opening, closing) = (quotes & inside, quotes & !inside);
            let after_closing = closing << 1 | was_closing;
            ends &= !inside;
            doubled |= opening & after_closing & in_line;
            let stray = opening & !(ends << 1 | was_end | after_closing)
                | after_closing & !(ends | opening);
            if (stray | feeds & inside) & in_line != 0 {
                return None;
            }
            cut(ends, after_closing)?;
            (was_inside, was_closing) = (inside >> 63, closing >> 63);
        }
        if feeds != 0 {
            let length = text.len().min(base + feeds.trailing_zeros() as usize + 1);
            return spans.is_empty().then_some((length, doubled != 0));
        }
        (base, was_end) = (base + Lanes::WIDTH, ends >> 63);
    }
}

/// Sets each bit that has an odd number of set bits at or below it.
#[inline(always)]
fn running_parity(mask: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(mask, |mask, shift| mask ^ mask << shift)
}
