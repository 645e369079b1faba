//! Tells a title above the header from a bad row, alike wherever the splits fall.
//!
//! Text on a file's first line is a title. More text is a title if a header comes before any
//! row. A task that cannot tell has to fail, but only one that starts in the head of the file:
//! some such task sees the second line of a title, or sees that it may lie past the head.

use super::fault::Fault;
use crate::jobs::read::csv::Row;
use crate::jobs::read::{BadRecords, Split};
use crate::{Error, Progress, Result, quote};

/// A split that starts after this many bytes holds no title. A usual header and one row are longer.
const HEAD: u64 = 64;
/// As many lines as a file may open with before it is refused.
const MOST_LINES: usize = 20;

pub struct Titles<'a> {
    split: &'a Split,
    progress: Progress,
    /// No header or row has come yet, and the split starts within the head.
    is_open: bool,
    /// How far the blank and title lines that were seen may reach into the file.
    reach: Option<u64>,
    /// Each line that may be a title: its number, its text, and its fault if it is not.
    held: Vec<(u64, Vec<u8>, Fault)>,
}

impl<'a> Titles<'a> {
    pub fn new(split: &'a Split, progress: Progress) -> Self {
        Self { split, progress, is_open: split.start <= HEAD, reach: None, held: Vec::new() }
    }

    /// Takes a row that is no order, if it may be a title.
    pub fn take(&mut self, row: &Row, fault: Fault) -> Result<bool> {
        if !self.is_open || self.held.len() == MOST_LINES || resembles_order(row) {
            return Ok(false);
        }
        let (line, text) = (row.source.line(), row.source.text());
        if self.split.start == 0 && line == 1 {
            self.pass(row);
            self.skip(line, text)?;
            return Ok(true);
        }
        let words = text.split(|byte| !byte.is_ascii_alphanumeric() && byte.is_ascii());
        let is_phrase = words.filter(|word| !word.is_empty()).nth(1).is_some();
        if is_phrase {
            self.held.push((line, text.to_vec(), fault));
        }
        Ok(is_phrase)
    }

    /// Notes a line that leaves open whether more of a title follows.
    pub fn pass(&mut self, row: &Row) {
        // The framework may have dropped a byte-order mark, and a carriage return on each line.
        let first_line =
            if self.split.start == 0 { 3 } else { self.split.start + self.split.length };
        *self.reach.get_or_insert(first_line) += row.source.length() as u64 + 1;
    }

    pub fn end_at_header(&mut self) -> Result {
        if self.split.start > 0 && !self.held.is_empty() {
            return Err(self.cannot_tell());
        }
        self.is_open = false;
        std::mem::take(&mut self.held).iter().try_for_each(|(line, text, _)| self.skip(*line, text))
    }

    #[inline]
    pub fn end_at_row(&mut self, bad: &mut BadRecords<Fault>) -> Result {
        if std::mem::take(&mut self.is_open) {
            for (line, text, fault) in self.held.drain(..) {
                bad.count(fault, line, &text)?;
            }
        }
        Ok(())
    }

    pub fn end_of_split(&mut self, bad: &mut BadRecords<Fault>) -> Result {
        let is_undecided = !self.held.is_empty() || self.reach.is_some_and(|reach| reach > HEAD);
        if self.is_open && is_undecided && !self.split.is_whole {
            return Err(self.cannot_tell());
        }
        self.end_at_row(bad)
    }

    fn cannot_tell(&self) -> Error {
        let line = self.held.first().map_or(1, |&(line, ..)| line);
        let problem = "the file is cut so near its head that a title cannot be told from a bad row";
        self.split.error(line, problem, &Split::how_to_keep_whole())
    }

    fn skip(&self, line: u64, text: &[u8]) -> Result {
        let place = self.split.place(line);
        Ok(self.progress.log(&format!("{place}: skipping a title: {}", quote(text)))?)
    }
}

/// It opens with something like an order's id, or is nearly as full as an order and has a number.
fn resembles_order(row: &Row) -> bool {
    let has_digit = |cell: &[u8]| cell.iter().any(u8::is_ascii_digit);
    let has_id = row.cells().next().is_some_and(|first| has_digit(first) && !first.contains(&b' '));
    has_id || row.cells().filter(|cell| !cell.is_empty()).count() >= 4 && row.cells().any(has_digit)
}
