//! Tells orders from headers, titles, blank rows and bad records.

use std::ops::ControlFlow::Continue;

use super::amount::{self, Notation};
use super::columns::Columns;
use super::fault::Fault;
use super::titles::Titles;
use crate::jobs::read::csv::{self, Dialect, Row};
use crate::jobs::read::{BadRecords, Field, Memo, ShapeMemo, Split};
use crate::jobs::value::number::DecimalMark;
use crate::jobs::value::time::{Hour, TimeLayout};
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
    let mut reader = Reader {
        split: &split,
        options,
        columns: options.columns.unwrap_or(Columns::USUAL),
        titles: Titles::new(&split, task.progress()),
        bad: BadRecords::new(task, &split),
        progress: task.progress(),
        time_layouts: ShapeMemo::default(),
        amounts: Default::default(),
    };
    csv::read(&mut task.input, &split, Dialect::USUAL, reader.columns.width, |row| {
        match reader.order(row) {
            Ok(order) => {
                reader.bad.accept();
                reader.titles.end_at_row(&mut reader.bad)?;
                each(order)?;
            }
            Err(fault) => reader.other_row(row, fault)?,
        }
        Ok(Continue(reader.columns.width))
    })?;
    reader.titles.end_of_split(&mut reader.bad)
}

struct Reader<'a> {
    split: &'a Split,
    options: &'a Options,
    columns: Columns,
    titles: Titles<'a>,
    bad: BadRecords<Fault>,
    progress: Progress,
    time_layouts: ShapeMemo<Option<TimeLayout>, 3>,
    /// For rows cut at anything else, then for rows cut at commas.
    amounts: [Memo<std::result::Result<i64, Fault>, 1>; 2],
}

impl Reader<'_> {
    #[inline(always)]
    fn order<'r>(&mut self, row: &Row<'r>) -> std::result::Result<Order<'r>, Fault> {
        let field = |column| row.field(column).ok_or(Fault::ShortRow);
        let Columns { width, student, time, item, amount } = self.columns;
        let (time, item, amount) = (field(time)?, field(item)?, field(amount)?);
        // To ignore the rest would read an unquoted 1,200 as 1.
        if row.width() > width && row.filled_width() > width {
            return Err(Fault::LongRow);
        }
        let clock = self.time_layouts.get(time, TimeLayout::find);
        let hour = clock.and_then(|clock| clock.hour(time.bytes())).ok_or(Fault::Time)?;
        let notation = Notation { mark: self.options.decimal, in_comma_row: row.delimiter == b',' };
        let amounts = &mut self.amounts[usize::from(notation.in_comma_row)];
        let paise = amounts.get(amount, |text| amount::paise(text, notation))?;
        Ok(Order { student: student.and_then(|column| row.field(column)), hour, item, paise })
    }

    #[cold]
    fn other_row(&mut self, row: &Row, fault: Fault) -> Result {
        if row.filled_width() == 0 {
            self.titles.pass(row);
            Ok(())
        } else if Columns::is_header(row) {
            self.bad.accept();
            self.titles.end_at_header()?;
            self.follow_header(row)
        } else if self.titles.take(row, fault)? {
            self.bad.skip_line(row.source)
        } else {
            self.titles.end_at_row(&mut self.bad)?;
            self.bad.reject(fault, row.source)
        }
    }

    /// Other tasks do not see this header, so it may change the columns only if there are none.
    fn follow_header(&mut self, header: &Row) -> Result {
        let (line, text) = (header.source.line(), quote(header.source.text()));
        let refuse = |problem: &str, hint: &str| {
            Err(self.split.error(line, &format!("the header {text} {problem}"), hint))
        };
        match Columns::from_names(header.cells().take(header.filled_width())) {
            Ok(named) if named == self.columns => Ok(()),
            _ if self.columns.could_be_named(header) => {
                let (place, columns) = (self.split.place(line), self.columns);
                Ok(self
                    .progress
                    .log(&format!("{place}: reading the header {text} as {columns}"))?)
            }
            _ if self.options.columns.is_some() => {
                refuse("disagrees with --columns", "list every column, in the file's order")
            }
            Err(problem) => refuse(&problem, "rename the column, or give the order with --columns"),
            Ok(named) if self.split.is_whole => {
                self.columns = named;
                Ok(())
            }
            Ok(named) => refuse(
                "has other columns than order_id,student_id,time,item,amount, \
                 and the tasks of later splits cannot see it",
                &format!("run orders-map --columns {named}, or {}", Split::how_to_keep_whole()),
            ),
        }
    }
}
