//! The first rows of a table, and what they show about its separator and its header.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Cursor;
use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::TableOptions;
use super::names::columns_named;
use crate::jobs::read::Split;
use crate::jobs::read::csv::{self, Dialect, Quotes};
use crate::{Result, Task, quote};

/// How many rows are looked at, and how many of them may be titles. Blank lines and lines that
/// start with `#` do not count.
const SAMPLE: usize = 50;
pub const MOST_TITLES: usize = 20;

/// A row that is not blank, less any empty cells at its end.
#[derive(Clone, Default)]
pub struct Line {
    pub number: u64,
    /// The line starts at or before this offset in the file.
    pub latest_start: u64,
    pub cells: Vec<BString>,
    pub separator: u8,
    /// The number of cells, including empty ones at the end.
    pub width: usize,
    /// It starts with `#`, but is as wide as a row, and so is a comment only above the header.
    pub is_comment: bool,
    pub follows_blank: bool,
}

impl Line {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The first rows of `text`, without its comments. `width` is as for [`csv::read`].
    pub fn first_of(text: &Rc<[u8]>, split: &Split, dialect: Dialect, width: usize) -> Vec<Self> {
        let (mut lines, mut follows_blank, mut rows) = (Vec::new(), false, 0);
        // The framework may have dropped a byte-order mark, and a carriage return on each line.
        let mut next_start = 3;
        let mut input = Task::aside(Cursor::new(text.clone())).input;
        // An error in the sample is ignored here. The task whose split contains it reports it.
        let _ = csv::read(&mut input, &split.whole(), dialect, width, |row| {
            let cells = Vec::from_iter(row.cells().take(row.filled_width()).map(BString::from));
            let follows_blank = std::mem::replace(&mut follows_blank, cells.is_empty());
            let latest_start = next_start;
            next_start += row.source.length() as u64 + 1;
            if !cells.is_empty() {
                let (number, width, separator) = (row.source.line(), row.width(), row.delimiter);
                let is_comment = row.source.text().starts_with(b"#");
                rows += usize::from(!is_comment);
                lines.push(Self {
                    number,
                    latest_start,
                    cells,
                    separator,
                    width,
                    is_comment,
                    follows_blank,
                });
            }
            Ok(if rows < SAMPLE { Continue(()) } else { Break(()) })
        });
        let widths =
            lines.iter().filter(|line| rows == 0 || !line.is_comment).map(|line| line.width);
        let (usual, _) = commonest(widths);
        lines.retain(|line| !line.is_comment || line.width == usual);
        lines
    }
}

/// The first rows, as one separator cuts them.
pub struct Sample {
    pub separator: u8,
    pub lines: Vec<Line>,
    /// The line that has every name that is sought.
    pub named: Option<usize>,
    /// How many lines have the usual width, if that is more than 1.
    agreement: usize,
}

impl Sample {
    pub fn best(
        text: &Rc<[u8]>,
        split: &Split,
        options: &TableOptions,
        sought: &[&str],
    ) -> Result<Self> {
        let sample = |separator| Self::new(text, split, separator, options.quotes, sought);
        if let Some(separator) = options.separator {
            return Ok(sample(separator));
        }
        let present = Dialect::USUAL
            .delimiters
            .iter()
            .copied()
            .filter(|&byte| text.find_byte(byte).is_some());
        let mut samples = Vec::from_iter(present.map(sample));
        samples.retain(|sample| sample.agreement > 0);
        let merit = |sample: &Self| (sample.named.is_some(), sample.agreement);
        samples.sort_by_key(|sample| Reverse(merit(sample)));
        match &samples[..] {
            [first, second, ..] if merit(first) == merit(second) && first.named.is_none() => {
                let [first, second] = [first, second].map(|sample| quote(&[sample.separator]));
                let problem = format!("the separator could be {first} or {second}");
                Err(split.head_error(&problem, "say which with --separator"))
            }
            _ => Ok(samples.into_iter().next().unwrap_or_else(|| sample(b','))),
        }
    }

    fn new(text: &Rc<[u8]>, split: &Split, separator: u8, quotes: Quotes, sought: &[&str]) -> Self {
        let lines = Line::first_of(text, split, Dialect { delimiters: &[separator], quotes }, 0);
        let (width, count) = commonest(lines.iter().map(|line| line.width));
        let named = line_with_names(&lines, sought);
        // A header that the separator does not cut is that of one column, with commas in its text.
        let agreement = match named {
            Some(place) if lines[place].width == 1 => 0,
            _ if width > 1 => count,
            named => usize::from(named.is_some()),
        };
        Self { separator, lines, named, agreement }
    }
}

/// The commonest width, the greater of two that tie, and how often it comes.
fn commonest(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    widths.for_each(|width| *counts.entry(width).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default()
}

pub fn usual_width(lines: &[Line]) -> usize {
    commonest(lines.iter().map(|line| line.width)).0
}

/// The first line that reaches as far to the right as most do, or that leaves no gaps.
pub fn first_full_line(lines: &[Line]) -> Option<usize> {
    let (reach, _) = commonest(lines.iter().map(|line| line.cells.len()));
    let (filled, _) = commonest(lines.iter().map(Line::filled));
    let is_full = |line: &Line| line.cells.len() >= reach && line.filled() + 1 >= filled;
    lines.iter().position(is_full).map(|place| if place > MOST_TITLES { 0 } else { place })
}

/// A title may hold a name, as in `Region,All`, so a full line is preferred. A row of data may hold
/// one too, so no line is taken that has one as full right above it.
fn line_with_names(lines: &[Line], sought: &[&str]) -> Option<usize> {
    let (usual, _) = commonest(lines.iter().map(Line::filled));
    let titles =
        |block: usize, place: usize| lines[block..place].iter().filter(|it| !it.is_comment);
    let could_be_header = |&place: &usize| {
        let line = &lines[place];
        let block = || lines[..=place].iter().rposition(|line| line.follows_blank).unwrap_or(0);
        sought.iter().all(|name| !columns_named(&line.cells, name).is_empty())
            && (line.width > 1 || titles(0, place).next().is_none())
            && titles(block(), place).all(|title| title.filled() < line.filled())
    };
    let comments = lines.iter().take_while(|line| line.is_comment).count();
    let places = (0..lines.len().min(comments + MOST_TITLES + 1)).filter(could_be_header);
    // A header may start with `#`, but a comment may also list the names above the real header.
    let merit =
        |&place: &usize| (lines[place].filled().min(usual.max(2)), !lines[place].is_comment);
    let best = places.min_by_key(|place| Reverse(merit(place)));
    best.filter(|_| !sought.is_empty())
}

/// Whether the first line has no number, and a column under it has numbers and nothing else.
pub fn is_above_numbers(lines: &[Line]) -> bool {
    let is_number = |cell: &BString| {
        cell.iter().any(u8::is_ascii_digit) && !cell.iter().any(u8::is_ascii_alphabetic)
    };
    let Some((first, rest)) = lines.split_first() else { return false };
    let has_numbers = |column: usize| {
        let cells = rest.iter().filter_map(|line| line.cells.get(column));
        !first.cells[column].is_empty()
            && 4 * cells.filter(|cell| is_number(cell)).count() > 3 * rest.len()
    };
    !first.cells.iter().any(is_number) && (0..first.cells.len()).any(has_numbers)
}
