//! `count-map`: counts or sums the records of CSV, JSON Lines, XML or an access log by any fields.
//!
//! ```text
//! arguments -> query ---------------------+
//! head of the file -> table (CSV only)    |
//!                  -> survey (numbers) ---+-> counting -> sums -> emitter
//! the split -> source --------------------+
//! ```
//!
//! Whatever is learnt from the data is learnt from the head of the file, which every task reads,
//! so the totals do not depend on where the splits fall.

mod arguments;
mod convert;
mod counting;
mod distinct;
mod emitter;
mod fast_path;
mod log_fields;
mod packed;
mod query;
mod rows;
mod sink;
mod source;
mod survey;
mod table;
mod terms;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use clap::CommandFactory;
use clap::error::ErrorKind;

use crate::hint::Hinted;
use crate::jobs::common::program;
use crate::jobs::read::{Head, Split};
use crate::{Result, Task};
use arguments::{Arguments, Format};
use counting::Counting;
use query::Query;
use source::Source;

/// A split that starts after this offset is assumed to contain no title lines.
const TITLES_END: u64 = 4096;

pub fn main() -> ExitCode {
    program::main(|task, arguments: &Arguments| {
        if let Err(problem) = query::check_arguments(arguments) {
            Arguments::command().error(ErrorKind::ArgumentConflict, problem).exit();
        }
        map(task, arguments)
    })
}

fn map(task: &mut Task, arguments: &Arguments) -> Result {
    let query = Query::new(arguments);
    let split = Split::new(&task.config, arguments.format.kind());
    let head = head(task, &split, arguments, &query)?;
    let source = Source::new(task, &split, arguments, &query, head.as_ref())?;
    let notations = survey::notations(&source, &split, arguments, &query, head.as_ref())?;
    let config = task.config.clone();
    let head_currencies = || {
        let late = if head.is_none() { Head::open(&config).ok() } else { None };
        let mut notations = notations.clone();
        notations.iter_mut().for_each(|notation| notation.adopts_currency = true);
        let (head, aside) = (head.as_ref().or(late.as_ref())?, Task::aside(std::io::empty()));
        let mut counting =
            Counting::new(&aside, &split, arguments, &query, notations, false).ok()?;
        // A fault in the head is reported by the task whose split it is in.
        let _ = source.read_head(head, &split, &mut counting);
        Some(Vec::from_iter(counting.notations.iter().map(|notation| notation.currency)))
    };
    let head_currencies = || head_currencies().unwrap_or_default();
    let mut counting =
        Counting::new(task, &split, arguments, &query, notations.clone(), arguments.stops())?;
    if arguments.currency.is_none() {
        counting.head_currencies = Some(&head_currencies);
    }
    source.read(task, &split, &mut counting)?;
    counting.finish(&mut task.output)
}

/// Reads the head of the file. On a cluster that starts a JVM, so a later split skips it if the
/// options make it unnecessary.
fn head(
    task: &mut Task,
    split: &Split,
    arguments: &Arguments,
    query: &Query,
) -> Result<Option<Head>> {
    let lacks_layout = arguments.format == Format::Csv && !arguments.table.is_complete();
    let lacks_mark = arguments.decimal.is_none()
        && arguments.format != Format::AccessLog
        && !query.numeric.is_empty();
    if !lacks_layout && !lacks_mark && split.start > TITLES_END {
        return Ok(None);
    }
    match Head::read(task, split)? {
        Ok(head) => Ok(Some(head)),
        Err(cause) if lacks_layout => {
            let problem = format!("cannot read the header of {}: {cause}", split.file);
            let keep_whole = Split::how_to_keep_whole();
            let hint = format!("give --columns NAME,NAME,... and --separator, or {keep_whole}");
            Err(Hinted::new(problem, hint).into())
        }
        Err(_) => Ok(None),
    }
}

#[cfg(any(test, feature = "fuzz"))]
pub(super) fn map_with(task: &mut Task, options: &str) -> Result {
    map(task, &clap::Parser::try_parse_from(["count-map"].into_iter().chain(options.split(' ')))?)
}
