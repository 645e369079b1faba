//! The four formats behind one interface.

use std::ops::ControlFlow::{self, Continue};

use super::arguments::{Arguments, Format};
use super::log_fields::LogField;
use super::query::Query;
use super::rows::Rows;
use super::sink::RecordSink;
use crate::jobs::read::csv::{self, Dialect};
use crate::jobs::read::table::Layout;
use crate::jobs::read::{BadRecords, Head, Record, Split, json, log, xml};
use crate::{Output, Result, Task};

pub struct Source<'a> {
    reader: Reader<'a>,
    stops: bool,
    /// The texts that stand for a missing number, besides the usual ones.
    pub nulls: Vec<String>,
}

enum Reader<'a> {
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
        let mut nulls = arguments.nulls.clone();
        let reader = match arguments.format {
            Format::Csv => match Layout::find(head, split, &arguments.table, fields)? {
                None => Reader::Blank,
                Some(layout) => {
                    layout.log_titles(task, split)?;
                    nulls.extend(layout.is_log().then(|| "-".to_owned()));
                    Reader::Csv(Box::new(Rows::new(layout, arguments, fields, split)?))
                }
            },
            Format::Jsonl => Reader::Json(fields),
            Format::Xml => Reader::Xml(arguments.element.as_deref().unwrap_or("row"), fields),
            Format::AccessLog => {
                let fields = fields.iter().map(|name| LogField::named(name));
                Reader::Log(fields.collect::<std::result::Result<_, _>>()?)
            }
        };
        Ok(Self { reader, stops: arguments.stops(), nulls })
    }

    /// Passes each record of the task's split to `sink`.
    pub fn read(&self, task: &mut Task, split: &Split, sink: &mut impl RecordSink) -> Result {
        self.read_any(task, split, false, sink).map(drop)
    }

    /// Passes the records of the head to `sink`, and passes over bad ones. Returns true if the file
    /// starts with some content but no records.
    pub fn read_head(
        &self,
        head: &Head,
        split: &Split,
        sink: &mut impl RecordSink,
    ) -> Result<bool> {
        self.read_any(&mut head.aside(), &split.whole(), true, sink)
    }

    fn read_any(
        &self,
        task: &mut Task,
        split: &Split,
        is_head: bool,
        sink: &mut impl RecordSink,
    ) -> Result<bool> {
        let stops = self.stops && !is_head;
        match &self.reader {
            Reader::Blank => read_blank(task, split).map(|()| false),
            Reader::Csv(rows) => rows.read(task, split, stops, sink).map(|()| false),
            Reader::Json(paths) => {
                let mut bad = BadRecords::new(task, split).stopping(stops);
                let each = forward(sink, &mut task.output);
                json::read(&mut task.input, split, &mut bad, paths, each)?;
                Ok(bad.found_no_records())
            }
            Reader::Xml(element, attributes) => {
                let mut bad = BadRecords::new(task, split).stopping(stops);
                let each = forward(sink, &mut task.output);
                let root =
                    xml::read(&mut task.input, split, &mut bad, (element, attributes), each)?;
                if !is_head {
                    xml::finish(task, split, &bad, element, root)?;
                }
                Ok(bad.found_no_records())
            }
            Reader::Log(fields) => {
                let mut bad = BadRecords::new(task, split).stopping(stops);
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
        matches!(self.reader, Reader::Json(_) | Reader::Xml(..))
    }

    /// The names that such a record gives.
    pub fn names_in(&self, record: &[u8]) -> Vec<String> {
        if matches!(self.reader, Reader::Json(_)) {
            json::names(record)
        } else {
            xml::names(record)
        }
    }
}

fn forward(
    sink: &mut impl RecordSink,
    output: &mut Output,
) -> impl FnMut(&Record) -> Result<ControlFlow<()>> {
    #[inline(always)]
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
        0 => Ok(Continue(())),
        _ => {
            Err(split
                .head_error("there is no header in the first 1 MiB", "check that the file is CSV"))
        }
    })
}
