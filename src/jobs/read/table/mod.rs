//! The table reader. It separates a table's records from its header, titles, comments, blank rows
//! and rows of totals.
//!
//! Each is recognized by its content rather than its position. It therefore does not matter which
//! split it falls in, and concatenated files may repeat their header.

mod layout;
mod names;
mod options;
mod sample;

use std::cmp::Ordering::{Equal, Greater, Less};
use std::collections::HashSet;
use std::ops::ControlFlow::{self, Continue};

use bstr::{BString, ByteSlice};

use super::csv::{self, Dialect, Fields, Row};
use super::{Field, Split};
use crate::{Error, Input, Result, quote};
pub use layout::Layout;
use layout::is_hash_value;
use names::directive_names;
pub use names::{is_spelling_of, listing};
pub use options::TableOptions;
pub use sample::{Line, MOST_TITLES};

const TOTALS: [&str; 4] = ["total", "totals", "subtotal", "grand total"];
const BOM: &[u8] = "\u{FEFF}".as_bytes();

#[derive(Clone, Copy, PartialEq)]
pub enum RowKind {
    Record,
    /// It may have lost a field in the middle.
    Short,
    /// A field may have been cut in two, as an unquoted 1,200 is.
    Long,
    Header,
    /// A word such as `Total`, and then only numbers and at least one empty cell.
    Totals,
    /// The same with no empty cell, as the row of a firm named Total would be.
    FullTotals,
}

pub struct Table {
    pub layout: Layout,
    /// The number of columns up to the last that has a name, or of all if none has.
    pub named_width: usize,
    /// A row of this width is a record, unless it is a suspect.
    record_width: usize,
    finds_totals: bool,
    titles: HashSet<Vec<BString>>,
    /// A quick filter for rows that may be no records. It is indexed by the first byte of the first
    /// field, and has a bit for each suspect length of that field, up to 63.
    suspects: [u64; 256],
}

impl Table {
    pub fn new(layout: Layout, finds_totals: bool, split: &Split) -> Result<Self> {
        // The header of a one-column table is recognized by its line number, which only the first
        // split knows.
        if let ([_], Some(header)) = (&layout.names[..], &layout.header)
            && header.number > 1
            && (1..header.latest_start).contains(&split.start)
        {
            let problem = "the file is cut among the lines above its header";
            return Err(split.head_error(problem, &Split::how_to_keep_whole()));
        }
        let mut suspects = [0; 256];
        let header = layout.header.iter().flat_map(|header| &header.cells);
        let titles = layout.titles.iter().map(|title| &title.cells[0]);
        let known = header.chain(&layout.names).chain(titles).map(|cell| cell.as_bytes());
        for cell in known.chain(TOTALS.map(str::as_bytes)) {
            let first = cell.first().copied().unwrap_or_default();
            for first in [first.to_ascii_lowercase(), first.to_ascii_uppercase()] {
                suspects[usize::from(first)] |= 1 << cell.len().min(63);
            }
        }
        for first in [0, b'#', BOM[0]] {
            suspects[usize::from(first)] = u64::MAX;
        }
        if layout.header.is_none() {
            // `--columns` may spell the header of a joined file another way.
            let first = layout.names[0].first().copied().unwrap_or_default();
            suspects[usize::from(first.to_ascii_lowercase())] = u64::MAX;
            suspects[usize::from(first.to_ascii_uppercase())] = u64::MAX;
        }
        let last_name = layout.names.iter().rposition(|name| !name.is_empty());
        let named_width = last_name.map_or(layout.names.len(), |last| last + 1);
        let titles = layout.titles.iter().map(|title| title.cells.clone()).collect();
        let is_usual = (named_width..layout.names.len()).contains(&layout.usual_width);
        let record_width = if is_usual { layout.usual_width } else { layout.names.len() };
        Ok(Self { layout, named_width, record_width, finds_totals, titles, suspects })
    }

    /// Calls `each` for every row except blank ones, comments and titles.
    #[inline(always)]
    pub fn read(
        &self,
        input: &mut Input,
        split: &Split,
        each: impl FnMut(&Row, RowKind) -> Result<ControlFlow<()>>,
    ) -> Result {
        self.read_rows::<true>(input, split, each)
    }

    /// As [`read`](Self::read), but faster, because any row of the usual width is given as a record.
    /// The caller asks for the [`kind`](Self::kind) of one that it cannot read.
    #[inline(always)]
    pub fn read_by_width(
        &self,
        input: &mut Input,
        split: &Split,
        each: impl FnMut(&Row, RowKind) -> Result<ControlFlow<()>>,
    ) -> Result {
        self.read_rows::<false>(input, split, each)
    }

    #[inline(always)]
    fn read_rows<const SCREENS: bool>(
        &self,
        input: &mut Input,
        split: &Split,
        mut each: impl FnMut(&Row, RowKind) -> Result<ControlFlow<()>>,
    ) -> Result {
        let (Layout { separators, quotes, .. }, width) = (&self.layout, self.record_width);
        let dialect = Dialect { delimiters: separators, quotes: *quotes };
        // With one separator there is no choice to make, and any width may take the fast path.
        let expected = if separators.len() > 1 { self.named_width } else { width.min(2) };
        csv::read(
            input,
            split,
            dialect,
            expected,
            #[inline(always)]
            |row| {
                let is_plain = row.width() == width && !(SCREENS && self.is_suspect(row));
                let kind = if is_plain { Some(RowKind::Record) } else { self.kind(row, split)? };
                match kind {
                    Some(kind) => each(row, kind),
                    None => Ok(Continue(())),
                }
            },
        )
    }

    /// As [`Row::offer_following`], for rows that are surely records.
    #[inline(always)]
    pub fn offer_records(
        &self,
        row: &Row,
        mut take: impl FnMut(&Fields) -> Result<bool>,
    ) -> Result {
        if row.width() != self.record_width {
            return Ok(());
        }
        row.offer_following(
            #[inline(always)]
            move |fields| Ok(!self.is_suspect(fields) && take(fields)?),
        )
    }

    #[inline(always)]
    fn is_suspect(&self, row: &Fields) -> bool {
        let first = field(row, 0).bytes();
        let lengths = self.suspects[usize::from(first.first().copied().unwrap_or_default())];
        lengths >> first.len().min(63) & 1 != 0
    }

    /// Returns None for a blank row, a comment or a title.
    #[inline(never)]
    pub fn kind(&self, row: &Row, split: &Split) -> Result<Option<RowKind>> {
        let filled = row.filled_width();
        let text = row.source.text();
        let text = text.strip_prefix(BOM).unwrap_or(text);
        let shape = self.shape(row.width(), filled);
        if self.layout.is_log() && text.starts_with(b"#") {
            let header = self.layout.header.as_ref().map(|header| &header.cells);
            return match directive_names(text) {
                Some(names) if Some(&names) != header => Err(other_header(row, split)),
                _ => Ok(None),
            };
        }
        Ok(match shape {
            _ if filled == 0 || self.is_title(row, filled) => None,
            _ if self.is_header(row, filled, split)? => Some(RowKind::Header),
            RowKind::Short | RowKind::Long if text.starts_with(b"#") && !self.is_damaged(row) => {
                None
            }
            RowKind::Record | RowKind::Short if self.finds_totals && is_totals(row) => {
                let is_full = shape == RowKind::Record && !row.cells().any(<[u8]>::is_empty);
                Some(if is_full { RowKind::FullTotals } else { RowKind::Totals })
            }
            shape => Some(shape),
        })
    }

    /// A record is as wide as the header, but may lack its unnamed last columns if most rows do.
    /// Further empty fields do no harm unless the last column can be empty, since they could then
    /// have been pushed out of it.
    fn shape(&self, width: usize, filled: usize) -> RowKind {
        let Layout { names, usual_width, may_end_empty, .. } = &self.layout;
        match width.cmp(&names.len()) {
            Equal => RowKind::Record,
            Less if width == *usual_width && width >= self.named_width => RowKind::Record,
            Less => RowKind::Short,
            Greater if filled > names.len() || *may_end_empty => RowKind::Long,
            Greater => RowKind::Record,
        }
    }

    /// Whether a line of the wrong width that starts with `#` is a record rather than a comment.
    fn is_damaged(&self, row: &Row) -> bool {
        self.layout.has_hash_values && cells(row).next().is_some_and(is_hash_value)
    }

    fn is_title(&self, row: &Row, filled: usize) -> bool {
        !self.titles.is_empty()
            && self.titles.contains(&Vec::from_iter(cells(row).take(filled).map(BString::from)))
    }

    fn is_header(&self, row: &Row, filled: usize, split: &Split) -> Result<bool> {
        let Layout { names, header, .. } = &self.layout;
        if names.len() == 1 {
            // In one column, a value may well be the column's name.
            let line = header.as_ref().map(|header| header.number);
            return Ok(split.start == 0 && line == Some(row.source.line()));
        }
        let names = header.as_ref().map_or(names, |header| &header.cells);
        if filled != names.len() || names.iter().all(|name| name.is_empty()) {
            return Ok(false);
        }
        let is_same = |cell: &[u8], name: &[u8]| {
            cell == name || name.iter().any(u8::is_ascii_alphabetic) && is_spelling_of(cell, name)
        };
        if cells(row).zip(names).all(|(cell, name)| is_same(cell, name)) {
            return Ok(true);
        }
        if names.iter().all(|name| cells(row).any(|cell| cell == name)) {
            return Err(other_header(row, split));
        }
        Ok(false)
    }
}

fn other_header(row: &Row, split: &Split) -> Error {
    let problem = format!(
        "a header has other columns than the first, or another order: {}",
        quote(row.source.text())
    );
    split.error(row.source.line(), &problem, "give each table a file of its own")
}

#[inline(always)]
pub fn field<'a>(row: &Fields<'a>, column: usize) -> Field<'a> {
    match row.field(column) {
        Some(field) => field.unpadded(),
        None => Field::ABSENT,
    }
}

/// The row's cells, without the byte-order mark of a concatenated file or the quotes after that
/// mark.
fn cells<'a>(row: &Row<'a>) -> impl Iterator<Item = &'a [u8]> {
    row.cells().map(|cell| match cell.strip_prefix(BOM) {
        Some([b'"', name @ .., b'"'] | name) => name,
        None => cell,
    })
}

fn is_totals(row: &Row) -> bool {
    let mut cells = row.cells();
    let first = cells.next().unwrap_or_default();
    TOTALS.iter().any(|word| first.eq_ignore_ascii_case(word.as_bytes()))
        && cells.len() > 0
        && cells.all(|cell| !cell.iter().any(u8::is_ascii_alphabetic))
}
