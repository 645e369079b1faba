//! `sum-reduce`: adds each key's values exactly.

mod distinct;
mod leaders;
mod ranking;
mod sums;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;

use crate::jobs::common::program;
use crate::jobs::common::reducing::{KeyFields, is_blank_line};
use crate::{Result, Task, quote};
use leaders::Leaders;
use ranking::Ranking;
use sums::{Columns, Sums};

const EXAMPLES: &str = "\
Examples:
  wordcount-map < book.txt | LC_ALL=C sort | sum-reduce
  count-map --by City --distinct Customer < orders.csv | LC_ALL=C sort | sum-reduce --top 10
  count-map --by City < orders.csv | LC_ALL=C sort | sum-reduce --counters Cities --top 10
  streamrun -input book.txt -output out -mapper wordcount-map -reducer sum-reduce";

/// Adds the values of each key exactly, and writes `key<TAB>sum`.
///
/// Standard input is `key<TAB>value` lines, sorted by key. A value is an integer or a
/// decimal of up to 38 digits, or several of them with tabs between, which are added
/// column by column. It also serves as a combiner.
///
/// The first column may instead be `distinct:TEXT`, as count-map --distinct writes it. Its result
/// is the number of different texts.
#[derive(clap::Parser)]
#[command(name = "sum-reduce", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(flatten)]
    key: KeyFields,

    /// Report each key's first sum as a counter in GROUP too, rounded to a whole number
    #[arg(long, value_name = "GROUP", value_parser = NonEmptyStringValueParser::new())]
    counters: Option<String>,

    /// Write only the N largest sums, largest first; with --counters, write all and keep counters
    /// for the N largest, with the rest in "other" (needs one reducer)
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
}

pub fn main() -> ExitCode {
    program::main(reduce)
}

fn reduce(task: &mut Task, arguments: &Arguments) -> Result {
    let fields = arguments.key.count(&task.config)?;
    let counters =
        arguments.counters.as_ref().map(|group| Ranking::new(task, group, arguments.top));
    let mut counters = counters.transpose()?;
    let top = arguments.top.filter(|_| counters.is_none());
    let mut leaders = top.map(|top| Leaders::new(&task.config, top)).transpose()?;
    let mut sums = Sums::new(task);
    let mut groups = task.input.groups_by_fields(fields);
    while let Some((key, mut values)) = groups.next_group()? {
        sums.clear();
        while let Some(value) = values.next_value()? {
            if !is_blank_line(key, value) {
                let record = || quote(&[key, value].join(&b'\t'));
                sums.add(value).map_err(|cause| {
                    cause.context(format!("cannot add the record {}", record()))
                })?;
                sums.add_following(&mut values);
            }
        }
        let columns @ &[first, ..] = sums.finish()? else { continue };
        match &mut leaders {
            Some(leaders) => leaders.add(key, columns, |_| Ok(()))?,
            None => task.output.emit(key, Columns(columns))?,
        }
        counters.as_mut().map_or(Ok(()), |counters| counters.add(key, first))?;
    }
    for leader in leaders.map_or(Ok(Vec::new()), |leaders| leaders.finish(|_| Ok(())))? {
        task.output.emit(&leader.key[..], Columns(&leader.sums))?;
    }
    counters.map_or(Ok(()), Ranking::finish)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::testing::feed;

    fn sum(input: &str) -> Result<String> {
        let outcome = feed(input).run(|task| reduce(task, &clap::Parser::parse_from([""])))?;
        Ok(outcome.output.to_string())
    }

    #[test]
    fn sums_are_exact_and_have_no_trailing_zeros() -> Result {
        assert_eq!(
            sum("a\t0.1\na\t0.2\nb\t1.50\nb\t+.5\nc\t-0.25\nc\t2e-1\n")?,
            "a\t0.3\nb\t2\nc\t-0.05\n"
        );
        assert_eq!(sum("\t9223372036854775807\n\t1\n")?, "\t9223372036854775808\n");
        assert_eq!(sum("z\t-0.5\nz\t0.50\n\nk\t1E3\n")?, "z\t0\nk\t1000\n");
        assert_eq!(sum("a\t1\t2.5\na\t 10 \t-3\n")?, "a\t11\t-0.5\n");
        Ok(())
    }

    #[test]
    fn distinct_values_are_counted_as_by_a_plain_set() -> Result {
        let mut random = fastrand::Rng::with_seed(44);
        let (mut input, mut expected) = (String::new(), String::new());
        for (key, count) in [("a", 1), ("aa", 5000), ("b", 40), ("c", 3000)] {
            let (mut values, mut total) = (BTreeSet::new(), 0);
            for _ in 0..count {
                let value =
                    String::from_iter((0..random.usize(..20)).map(|_| random.char('x'..='y')));
                let (has_sum, amount) = (key == "c", random.u32(..9));
                let sum = if has_sum {
                    format!("\t{amount}")
                } else {
                    "\t".repeat(random.usize(..9) / 8)
                };
                input += &format!("{key}\tdistinct:{value}{sum}\n");
                values.extend(Some(value).filter(|value| !value.is_empty()));
                total += amount;
            }
            let sum = if key == "c" { format!("\t{total}") } else { String::new() };
            expected += &format!("{key}\t{}{sum}\n", values.len());
        }
        assert_eq!(sum(&input)?, expected);
        Ok(())
    }

    #[test]
    fn a_refusal_quotes_the_record() {
        let big = "9".repeat(38);
        for (input, cause) in [
            ("k\t1\nk\t1,5\n".to_owned(), r#""k\t1,5": "1,5" is not a number"#.to_owned()),
            ("k\tNaN\n".to_owned(), "is not a number".to_owned()),
            ("k\t-.\n".to_owned(), "is not a number".to_owned()),
            ("k\n".to_owned(), "an empty value".to_owned()),
            ("k\t1\nk\t1\t2\n".to_owned(), "it has 2 value columns".to_owned()),
            (format!("k\t{big}\nk\t{big}\n"), format!(r#""k\t{big}": overflow"#)),
            (format!("k\t{big}\nk\t0.1\n"), "overflow".to_owned()),
        ] {
            let error = sum(&input).unwrap_err().to_string();
            assert!(error.contains(&cause), "{error}");
        }
    }

    #[test]
    fn the_key_has_as_many_fields_as_the_job_says() -> Result {
        let job = feed("a\t1\t5\na\t1\t6\na\t2\t7\n").set("stream.num.map.output.key.fields", "2");
        let outcome = job.run(|task| reduce(task, &clap::Parser::parse_from([""])))?;
        assert_eq!(outcome.output, "a\t1\t11\na\t2\t7\n");
        Ok(())
    }
}
