//! `accesslog-map`: counts the requests of an access log by status.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{Break, Continue};
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use memchr::memmem::Finder;

use crate::jobs::common::program;
use crate::jobs::read::{BadRecords, Split, log};
use crate::{Result, Task};

crate::counters!(enum Requests in "COUNTERS" {
    Errors = "ERROR_COUNT",
    MissingFields = "MISSING_FIELDS_RECORD_COUNT",
});

const EXAMPLES: &str = "\
Examples:
  accesslog-map --keyword menu < access.log
  streamrun -input access.log -output out -mapper accesslog-map -reducer sum-reduce";

/// Counts the requests of an Apache or nginx access log on standard input, and writes
/// `status<TAB>count`.
///
/// A status of 400 or more is counted in COUNTERS/ERROR_COUNT, and each class in Status/2xx and
/// so on. A line that lacks its host, time, request, status or size is counted only in
/// COUNTERS/MISSING_FIELDS_RECORD_COUNT and under "Bad records".
#[derive(clap::Parser)]
#[command(name = "accesslog-map", version, after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// Count the request lines that hold WORD, in Keywords/WORD (may be repeated)
    #[arg(long = "keyword", value_name = "WORD", value_parser = NonEmptyStringValueParser::new())]
    keywords: Vec<String>,
}

pub fn main() -> ExitCode {
    program::main(map)
}

/// The hundreds of a status, from 1 to 5.
#[derive(Clone, Copy)]
struct Class(u16);

impl crate::Counter for Class {
    const GROUP: &str = "Status";
    const NAMES: &[&str] = &["1xx", "2xx", "3xx", "4xx", "5xx"];
    fn index(self) -> usize {
        usize::from(self.0 - 1)
    }
}

pub(super) fn map(task: &mut Task, arguments: &Arguments) -> Result {
    let (requests, classes) = (task.counters::<Requests>(), task.counters::<Class>());
    let (odd_classes, keywords) = (task.counter_group("Status"), task.counter_group("Keywords"));
    let words = BTreeSet::from_iter(&arguments.keywords);
    words.iter().try_for_each(|word| keywords.add(word, 0))?;
    let finders = Vec::from_iter(words.into_iter().map(Finder::new));

    let split = Split::new(&task.config, "an access log");
    let mut bad = BadRecords::new(task, &split);
    let mut by_status = [0_u64; 1000];
    log::read(
        &mut task.input,
        &split,
        #[inline(always)]
        |entry, line| {
            let Some(entry) = entry else {
                requests.add(Requests::MissingFields, 1);
                return bad.reject(log::Fault::NotARequest, line).map(Continue);
            };
            bad.accept();
            by_status[usize::from(entry.status)] += 1;
            requests.add(Requests::Errors, i64::from(entry.status >= 400));
            match entry.status / 100 {
                class @ 1..=5 => classes.add(Class(class), 1),
                class => odd_classes.add(format!("{class}xx"), 1)?,
            }
            for finder in finders.iter().filter(|finder| finder.find(entry.request).is_some()) {
                keywords.add(finder.needle(), 1)?;
            }
            Ok(Continue(()))
        },
    )?;
    bad.confirm_kind(task, |head, whole, bad| {
        log::read(head, whole, |entry, line| match entry {
            Some(_) => Ok(Break(())),
            None => bad.skip_line(line).map(Continue),
        })
    })?;
    for (status, count) in by_status.iter().enumerate().filter(|&(_, &count)| count > 0) {
        task.output.emit(format!("{status:03}"), count)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Outcome, feed};

    fn count(input: &[u8], keywords: &[&str]) -> Result<Outcome> {
        let keywords = keywords.iter().map(|&word| word.to_owned()).collect();
        feed(input).run(|task| map(task, &Arguments { keywords }))
    }

    #[test]
    fn formats_may_be_mixed_and_a_broken_line_counts_only_as_bad() -> Result {
        let outcome = count(include_bytes!("../../fixtures/access-odd.log"), &["menu"])?;
        assert_eq!(outcome.output, "000\t1\n200\t3\n304\t1\n400\t1\n404\t1\n408\t1\n999\t1\n");
        assert_eq!(outcome.counter(Requests::Errors), 4);
        assert_eq!(outcome.counter(Requests::MissingFields), 3);
        assert_eq!(outcome.counter(log::Fault::NotARequest), 3);
        assert_eq!([1, 2, 3, 4, 5].map(|class| outcome.counter(Class(class))), [0, 3, 1, 3, 0]);
        assert_eq!(outcome.counter_named("Status", "9xx"), Some(1));
        assert_eq!(outcome.counter_named("Keywords", "menu"), Some(2));
        Ok(())
    }

    #[test]
    fn a_keyword_counts_once_for_a_request_line_and_shows_even_at_zero() -> Result {
        let line = br#"h - - [1] "GET /tea/tea,cup HTTP/1.1" 200 5 "/milk" "milk""#;
        let outcome = count(line, &["tea", "tea", "milk", "TEA", "a,c"])?;
        let found =
            ["tea", "milk", "TEA", "a,c"].map(|word| outcome.counter_named("Keywords", word));
        assert_eq!(found, [1, 0, 0, 1].map(Some));
        Ok(())
    }
}
