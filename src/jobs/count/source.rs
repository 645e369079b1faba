//! The four formats behind one interface.

use std::ops::ControlFlow::{self, Continue};

use super::arguments::{Arguments, Format};
use super::layout::Layout;
use super::log_fields::LogField;
use super::query::Query;
use super::rows::Rows;
use super::sink::RecordSink;
use crate::jobs::read::csv::{self, Dialect};
use crate::jobs::read::{BadRecords, Head, Record, Split, json, log, xml};
use crate::{Output, Result, Task};

pub enum Source<'a> {
    /// A table with no rows in its head, and so with no columns.
    Blank,
    Csv(Box<Rows>),
    Json(&'a [&'a str]),
    Xml(&'a str, &'a [&'a str]),
    Log(Vec<LogField>),
}

impl<'a> Source<'a> {
    pub fn new(
        task: &Task,
        split: &Split,
        arguments: &'a Arguments,
        query: &'a Query,
        head: Option<&Head>,
    ) -> Result<Self> {
        let fields = &query.fields;
        Ok(match arguments.format {
            Format::Csv => {
                let options = &arguments.table;
                let Some(layout) = Layout::find(head, split, options, fields)? else {
                    return Ok(Self::Blank);
                };
                let rows = Rows::new(layout, !options.no_quotes, fields, split)?;
                if split.start == 0 {
                    rows.log_titles(task, split)?;
                }
                Self::Csv(Box::new(rows))
            }
            Format::Jsonl => Self::Json(fields),
            Format::Xml => Self::Xml(arguments.element.as_deref().unwrap_or("row"), fields),
            Format::AccessLog => {
                let fields = fields.iter().map(|name| LogField::named(name));
                Self::Log(fields.collect::<std::result::Result<_, _>>()?)
            }
        })
    }

    /// Passes each record to `sink`. Returns true if the file starts with some content but no
    /// records.
    pub fn read(&self, task: &mut Task, split: &Split, sink: &mut impl RecordSink) -> Result<bool> {
        match self {
            Self::Blank => read_blank(task, split).map(|()| false),
            Self::Csv(rows) => rows.read(task, split, sink).map(|()| false),
            Self::Json(paths) => {
                let mut bad = BadRecords::new(task, split);
                let each = forward(sink, &mut task.output);
                json::read(&mut task.input, split, &mut bad, paths, each)?;
                Ok(bad.found_no_records())
            }
            Self::Xml(element, attributes) => {
                let mut bad = BadRecords::new(task, split);
                let each = forward(sink, &mut task.output);
                xml::read(&mut task.input, split, &mut bad, (element, attributes), each)?;
                Ok(bad.found_no_records())
            }
            Self::Log(fields) => {
                let mut bad = BadRecords::new(task, split);
                log::read(&mut task.input, split, |entry, line| {
                    let Some(entry) = entry else {
                        return bad.reject(log::Fault::NotARequest, line).map(Continue);
                    };
                    bad.accept();
                    sink.take(|slot| line.field(fields[slot].of(&entry)), &line, &mut task.output)
                })?;
                Ok(bad.found_no_records())
            }
        }
    }

    /// Whether each record names its own fields.
    pub fn is_self_describing(&self) -> bool {
        matches!(self, Self::Json(_) | Self::Xml(..))
    }

    /// The names that such a record gives.
    pub fn names_in(&self, record: &[u8]) -> Vec<String> {
        if matches!(self, Self::Json(_)) { json::names(record) } else { xml::names(record) }
    }
}

fn forward(
    sink: &mut impl RecordSink,
    output: &mut Output,
) -> impl FnMut(&Record) -> Result<ControlFlow<()>> {
    |record| {
        sink.take(
            #[inline(always)]
            |slot| record.field(slot),
            &record.source,
            output,
        )
    }
}

/// Reads a table in which no header was found. Any content is an error, so that a cause such as an
/// open quote is not mistaken for an empty file.
fn read_blank(task: &mut Task, split: &Split) -> Result {
    csv::read(&mut task.input, split, Dialect::USUAL, 0, |row| match row.filled_width() {
        0 => Ok(Continue(0)),
        _ => {
            Err(split
                .head_error("there is no header in the first 1 MiB", "check that the file is CSV"))
        }
    })
}
