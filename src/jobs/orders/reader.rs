//! Reads orders from the rows of a table.

use std::ops::ControlFlow::{Break, Continue};

use bstr::BString;

use super::amount::{self, Fault, Notation};
use super::columns::Columns;
use super::layout;
use crate::jobs::read::csv::{Fields, Row};
use crate::jobs::read::table::RowKind;
use crate::jobs::read::{BadRecords, Field, Memo, ShapeMemo, Split};
use crate::jobs::value::number::DecimalMark;
use crate::jobs::value::time::{Hour, TimeLayout};
use crate::scan::with_wide_instructions;
use crate::{Progress, Result, Task, quote};

/// Hadoop cuts a counter's name well before this, so the rest would only take memory.
const LONGEST_STUDENT: usize = 256;

#[derive(clap::Args)]
pub struct Options {
    /// The file's columns in order, with commas between; any but time, item, amount and
    /// student_id is ignored [default: the header's, or order_id,student_id,time,item,amount]
    #[arg(long, value_name = "NAMES", value_parser = Columns::from_list)]
    columns: Option<Columns>,

    /// What marks the decimals of an amount, which settles 1.200 and 1,200
    #[arg(long, value_name = "MARK")]
    decimal: Option<DecimalMark>,
}

pub struct Order<'a> {
    student: Option<Field<'a>>,
    pub hour: Hour,
    pub item: Field<'a>,
    pub paise: i64,
}

impl Order<'_> {
    pub fn student(&self) -> &[u8] {
        match self.student.map(|id| id.bytes().trim_ascii()) {
            None | Some([]) => b"(none)",
            Some(id) => &id[..id.len().min(LONGEST_STUDENT)],
        }
    }
}

/// Calls `each` for every order, and counts what cannot be read under `Bad records`.
pub fn read(task: &mut Task, options: &Options, mut each: impl FnMut(Order) -> Result) -> Result {
    let split = Split::new(&task.config, "a CSV file of orders");
    let (table, columns) = layout::find(task, &split, options.columns)?;
    let mut reader = Reader {
        split: &split,
        columns,
        mark: options.decimal,
        progress: task.progress(),
        time_layouts: ShapeMemo::default(),
        amounts: Default::default(),
    };
    let mut bad = BadRecords::new(task, &split);
    table.read_by_width(
        &mut task.input,
        &split,
        #[inline(always)]
        |row, kind| {
            match reader.order(row, kind) {
                Ok(order) => {
                    bad.accept();
                    each(order)?;
                    if kind == RowKind::Record && row.has_following() {
                        reader.read_following(row, &mut each)?;
                    }
                }
                Err(fault) => {
                    if let Some(kind) = table.kind(row, &split)? {
                        reader.other_row(row, kind, fault, &mut bad)?;
                    }
                }
            }
            Ok(Continue(()))
        },
    )?;
    bad.confirm_kind(task, |head, whole, bad| {
        table.read(head, whole, |row, kind| {
            let cells = Vec::from_iter(row.cells().map(BString::from));
            match kind == RowKind::Header || layout::is_order(&cells, columns) {
                true => Ok(Break(())),
                false => bad.skip_line(row.source).map(Continue),
            }
        })
    })
    .map(drop)
}

struct Reader<'a> {
    split: &'a Split,
    columns: Columns,
    mark: Option<DecimalMark>,
    progress: Progress,
    time_layouts: ShapeMemo<Option<TimeLayout>, 3>,
    /// For rows cut at anything else, then for rows cut at commas.
    amounts: [Memo<std::result::Result<i64, Fault>, 1>; 2],
}

impl Reader<'_> {
    #[inline(always)]
    fn order<'r>(&mut self, row: &Row<'r>, kind: RowKind) -> std::result::Result<Order<'r>, Fault> {
        let width = self.columns.width;
        // Empty fields at the end do not matter, since a shifted time or amount cannot be read.
        match kind {
            RowKind::Short if row.width() < width => Err(Fault::ShortRow),
            RowKind::Long if row.filled_width() > width => Err(Fault::LongRow),
            _ => self.parse(row, row.delimiter),
        }
    }

    /// Calls `each` for some of the orders that follow `row`, in a loop that is shorter than the
    /// table's own.
    #[inline(never)]
    fn read_following(&mut self, row: &Row, each: &mut impl FnMut(Order) -> Result) -> Result {
        let delimiter = row.delimiter;
        with_wide_instructions(
            #[inline(always)]
            || {
                row.offer_following(
                    #[inline(always)]
                    |fields| {
                        let Ok(order) = self.parse(fields, delimiter) else { return Ok(false) };
                        each(order).map(|()| true)
                    },
                )
            },
        )
    }

    #[inline(always)]
    fn parse<'r>(
        &mut self,
        row: &Fields<'r>,
        delimiter: u8,
    ) -> std::result::Result<Order<'r>, Fault> {
        let Columns { student, time, item, amount, .. } = self.columns;
        let field = |column| row.field(column).ok_or(Fault::ShortRow);
        let (time, item, amount) = (field(time)?, field(item)?, field(amount)?);
        let clock = self.time_layouts.get(time, TimeLayout::find).ok_or(Fault::Time)?;
        let hour = clock.hour(time.bytes()).ok_or(Fault::Time)?;
        let notation = Notation { mark: self.mark, in_comma_row: delimiter == b',' };
        let amounts = &mut self.amounts[usize::from(notation.in_comma_row)];
        let paise = amounts.get(amount, |text| amount::paise(text, notation))?;
        Ok(Order { student: student.and_then(|column| row.field(column)), hour, item, paise })
    }

    #[cold]
    fn other_row(
        &self,
        row: &Row,
        kind: RowKind,
        fault: Fault,
        bad: &mut BadRecords<Fault>,
    ) -> Result {
        let cells = Vec::from_iter(row.cells().take(row.filled_width()).map(BString::from));
        let (line, text) = (row.source.line(), quote(row.source.text()));
        if kind == RowKind::Header || Columns::is_header(&cells) {
            bad.accept();
            // A joined file may spell its header another way.
            if kind != RowKind::Header && !self.columns.fit(&cells) {
                let problem = format!("the header {text} has other columns than {}", self.columns);
                let hint = "give each table a file of its own, with its header at the top";
                return Err(self.split.error(line, &problem, hint));
            }
            Ok(())
        } else if self.split.start == 0 && line == 1 && !layout::resembles_order(&cells) {
            self.progress.log(&format!("{}: skipping a title: {text}", self.split.place(line)))?;
            bad.skip_line(row.source)
        } else {
            bad.reject(fault, row.source)
        }
    }
}
