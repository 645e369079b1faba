//! Separates a table's records from its header, titles, blank rows and rows of totals.
//!
//! Each is recognized by its content rather than its position. It therefore does not matter which
//! split it falls in, and concatenated files may repeat their header.

use std::ops::ControlFlow::Continue;

use bstr::ByteSlice;

use super::layout::{Layout, is_spelling_of};
use super::sink::RecordSink;
use crate::jobs::read::csv::{self, Dialect, Row};
use crate::jobs::read::{BadRecords, Cause, Field, Split};
use crate::{Result, Task, quote};

const TOTALS: [&str; 4] = ["total", "totals", "subtotal", "grand total"];
const BOM: &[u8] = "\u{FEFF}".as_bytes();

crate::counters!(pub enum RowFault in "Bad records" {
    ShortRow = "short row",
    LongRow = "too many fields",
    Totals = "row of totals",
});

impl Cause for RowFault {
    fn hint(self) -> &'static str {
        match self {
            Self::ShortRow => "the row is used, with its missing last fields empty",
            Self::LongRow => "quote a field that holds the separator, or name all with --columns",
            Self::Totals => "the row is left out, so that nothing is added twice",
        }
    }
}

pub struct Rows {
    layout: Layout,
    has_quotes: bool,
    /// The column of each slot of the query.
    columns: Vec<usize>,
    /// A quick filter for rows that may be a header, a title or totals. It is indexed by the first
    /// byte of the first field, and has a bit for each suspect length of that field, up to 63.
    suspects: [u64; 256],
}

impl Rows {
    pub fn new(layout: Layout, has_quotes: bool, fields: &[&str], split: &Split) -> Result<Self> {
        let columns =
            fields.iter().map(|field| layout.column(field, split)).collect::<Result<_>>()?;
        // The header of a one-column table is recognized by its line number, which only the first
        // split knows.
        if let ([_], Some(header)) = (&layout.names[..], &layout.header)
            && header.number > 1
            && (1..2 * header.number + 2).contains(&split.start)
        {
            let problem = "the file is cut among the blank lines above its header";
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
        suspects[0] = u64::MAX;
        suspects[usize::from(BOM[0])] = u64::MAX;
        if layout.header.is_none() {
            // `--columns` may spell the header of a joined file another way.
            let first = layout.names[0].first().copied().unwrap_or_default();
            suspects[usize::from(first.to_ascii_lowercase())] = u64::MAX;
            suspects[usize::from(first.to_ascii_uppercase())] = u64::MAX;
        }
        Ok(Self { layout, has_quotes, columns, suspects })
    }

    /// Logs the lines above the header, because no counter shows that they were skipped.
    pub fn log_titles(&self, task: &Task, split: &Split) -> Result {
        for title in &self.layout.titles {
            let text = quote(&bstr::join([self.layout.separator], &title.cells));
            task.progress()
                .log(&format!("{}: skipping a title: {text}", split.place(title.number)))?;
        }
        Ok(())
    }

    pub fn read(&self, task: &mut Task, split: &Split, sink: &mut impl RecordSink) -> Result {
        let mut bad = BadRecords::new(task, split);
        bad.accept();
        let dialect = Dialect { delimiters: &[self.layout.separator], has_quotes: self.has_quotes };
        let width = self.layout.names.len();
        csv::read(&mut task.input, split, dialect, width.min(2), |row| {
            let first = field(row, 0).bytes();
            let lengths = self.suspects[usize::from(first.first().copied().unwrap_or_default())];
            let is_plain = row.width() == width && lengths >> first.len().min(63) & 1 == 0;
            if !is_plain && !self.is_record(row, split, &mut bad)? {
                return Ok(Continue(width.min(2)));
            }
            let flow = sink.take(
                #[inline(always)]
                |slot| field(row, self.columns[slot]),
                &row.source,
                &mut task.output,
            )?;
            Ok(flow.map_continue(|()| width.min(2)))
        })
    }

    #[inline(never)]
    fn is_record(&self, row: &Row, split: &Split, bad: &mut BadRecords<RowFault>) -> Result<bool> {
        let (filled, width) = (row.filled_width(), self.layout.names.len());
        if filled == 0 || self.is_title(row, filled) || self.is_header(row, filled, split)? {
            return Ok(false);
        }
        let fault = match () {
            // Ignoring the extra fields would read an unquoted 1,200 as 1.
            () if filled > width => RowFault::LongRow,
            () if is_totals(row) => RowFault::Totals,
            () if row.width() < width => RowFault::ShortRow,
            () => return Ok(true),
        };
        bad.reject(fault, row.source)?;
        Ok(fault == RowFault::ShortRow)
    }

    fn is_title(&self, row: &Row, filled: usize) -> bool {
        let mut titles = self.layout.titles.iter().map(|title| &title.cells);
        titles.any(|title| title.len() == filled && cells(row).zip(title).all(|(a, b)| a == b))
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
            let problem =
                format!("a header has its columns in another order: {}", quote(row.source.text()));
            let hint = "give each file to a task of its own, and have --columns follow the file";
            return Err(split.error(row.source.line(), &problem, hint));
        }
        Ok(false)
    }
}

#[inline(always)]
fn field<'a>(row: &Row<'a>, column: usize) -> Field<'a> {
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

/// Whether the row is `Total` followed only by numbers and at least one empty cell. A row with no
/// empty cell may belong to a firm named Total.
fn is_totals(row: &Row) -> bool {
    let mut cells = row.cells();
    let first = cells.next().unwrap_or_default();
    TOTALS.iter().any(|word| first.eq_ignore_ascii_case(word.as_bytes()))
        && cells.all(|cell| !cell.iter().any(u8::is_ascii_alphabetic))
        && row.cells().any(<[u8]>::is_empty)
}
