//! Decides which rows of a table are counted, which are left out, and which stop the task.

use std::io::Cursor;
use std::ops::ControlFlow::{Break, Continue};

use bstr::ByteSlice;

use super::arguments::{Arguments, OnTotals};
use super::sink::RecordSink;
use crate::jobs::read::csv::Row;
use crate::jobs::read::table::{Layout, RowKind, Table, field};
use crate::jobs::read::{BadRecords, Cause, Split, Tail};
use crate::{Config, Error, Result, Task, quote};

crate::counters!(pub enum RowFault in "Bad records" {
    ShortRow = "short row",
    LongRow = "too many fields",
    Totals = "row of totals",
});

impl Cause for RowFault {
    fn hint(self) -> &'static str {
        match self {
            Self::ShortRow => {
                "if only its last fields are missing, --pad-short-rows reads them as empty"
            }
            Self::LongRow => "quote a field that holds the separator, or name all with --columns",
            Self::Totals => {
                "it is left out, so that nothing is added twice; --totals keep counts it"
            }
        }
    }
}

pub struct Rows {
    table: Table,
    /// The column of each slot of the query.
    columns: Vec<usize>,
    pads: bool,
    skips_totals: bool,
}

impl Rows {
    pub fn new(
        layout: Layout,
        arguments: &Arguments,
        fields: &[&str],
        split: &Split,
    ) -> Result<Self> {
        let columns =
            fields.iter().map(|field| layout.column(field, split)).collect::<Result<_>>()?;
        Ok(Self {
            table: Table::new(layout, arguments.totals != Some(OnTotals::Keep), split)?,
            columns,
            pads: arguments.pad_short_rows,
            skips_totals: arguments.totals == Some(OnTotals::Skip),
        })
    }

    pub fn read(
        &self,
        task: &mut Task,
        split: &Split,
        stops: bool,
        sink: &mut impl RecordSink,
    ) -> Result {
        let mut bad = BadRecords::new(task, split).stopping(stops);
        bad.accept();
        let mut last_totals = None;
        self.table.read(
            &mut task.input,
            split,
            #[inline(always)]
            |row, kind| {
                let is_plain = kind == RowKind::Record && last_totals.is_none();
                if !is_plain && !self.is_record(row, kind, split, &mut last_totals, &mut bad)? {
                    return Ok(Continue(()));
                }
                let flow = sink.take(
                    #[inline(always)]
                    |slot| field(row, self.columns[slot]),
                    &row.source,
                    &mut task.output,
                )?;
                if is_plain
                    && row.has_following()
                    && let Some(short_cut) = sink.short_cut()
                {
                    short_cut.take_following(&self.table, row, &self.columns, &mut task.output)?;
                }
                Ok(flow)
            },
        )?;
        let Some(totals) = last_totals else { return Ok(()) };
        match self.ends_with(split, &task.config) {
            Ok(is_last) => totals.settle(is_last, split),
            Err(cause) => {
                Err(totals.ask(&format!("the end of the file cannot be read ({cause})"), split))
            }
        }
    }

    #[inline(never)]
    fn is_record(
        &self,
        row: &Row,
        kind: RowKind,
        split: &Split,
        last_totals: &mut Option<Box<TotalsRow>>,
        bad: &mut BadRecords<RowFault>,
    ) -> Result<bool> {
        if let Some(totals) = last_totals.take_if(|_| kind != RowKind::Totals) {
            totals.settle(kind == RowKind::Header, split)?;
        }
        match kind {
            RowKind::Record => Ok(true),
            RowKind::Header => Ok(false),
            RowKind::Short if self.pads => Ok(true),
            RowKind::Short => bad.reject(RowFault::ShortRow, row.source).map(|()| false),
            RowKind::Long => bad.reject(RowFault::LongRow, row.source).map(|()| false),
            RowKind::Totals | RowKind::FullTotals => {
                let (line, text) = (row.source.line(), row.source.text());
                let is_record = kind == RowKind::FullTotals && !self.skips_totals;
                if !is_record {
                    bad.count(RowFault::Totals, line, text)?;
                }
                if bad.stops && !self.skips_totals {
                    last_totals.get_or_insert(Box::new(TotalsRow {
                        line,
                        text: quote(text),
                        is_record,
                    }));
                }
                Ok(is_record)
            }
        }
    }

    /// Whether the table ends with this split: the tail of the file has no further record of it.
    fn ends_with(&self, split: &Split, config: &Config) -> Result<bool> {
        if split.is_whole {
            return Ok(true);
        }
        // The task has read the line that holds the first byte after its split.
        let left = Tail::file_length(config)?.saturating_sub(split.start + split.length) as usize;
        let tail = Tail::read(config)?;
        let Some(from) = tail.text().len().checked_sub(left) else { return Ok(false) };
        let rest = &tail.text()[from..];
        let rest = rest.find_byteset("\r\n").map_or(&[][..], |end| &rest[end..]);
        let (mut input, mut is_last) = (Task::aside(Cursor::new(rest.to_vec())).input, true);
        self.table.read(&mut input, split, |_, kind| {
            is_last = matches!(kind, RowKind::Totals | RowKind::Header);
            Ok(if kind == RowKind::Totals { Continue(()) } else { Break(()) })
        })?;
        Ok(is_last)
    }
}

/// A row that starts with a word such as `Total`, with no record after it so far.
struct TotalsRow {
    line: u64,
    text: String,
    /// It has no empty cell, and so was counted as a record.
    is_record: bool,
}

impl TotalsRow {
    /// A row that was skipped must close the table, and one that was counted must not.
    fn settle(&self, closes_table: bool, split: &Split) -> Result {
        match (self.is_record, closes_table) {
            (false, false) => Err(self.ask("it does not close the table", split)),
            (true, true) => Err(self.ask("it closes the table, but has no empty cell", split)),
            _ => Ok(()),
        }
    }

    fn ask(&self, reason: &str, split: &Split) -> Error {
        let problem = format!("{} could be a row of totals or a record: {reason}", self.text);
        split.error(self.line, &problem, "say which with --totals skip or --totals keep")
    }
}
