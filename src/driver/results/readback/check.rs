//! `--fail-if`: comparisons of counters.
//!
//! ```text
//! check   = term ("<" | "<=" | ">" | ">=" | "==" | "=" | "!=") term
//! term    = number | number "%" "of" counter | counter
//! counter = name | name "/" name | name "/" "*"
//! ```

use std::cmp::Ordering::{self, Equal, Greater, Less};

use anyhow::{Context, Result, bail};
use nom::branch::alt;
use nom::bytes::complete::{is_a, is_not, tag, tag_no_case, take_till};
use nom::character::complete::{char, one_of, space0, space1};
use nom::combinator::{all_consuming, eof, opt, peek, recognize, value};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::names::{counter_id, group_id, near_miss, point_out_missing_group};
use super::with_commas;
use crate::driver::counters::{Counters, builtin};
use crate::driver::log;

const DECIMALS: usize = 6;
/// Values are compared exactly, as whole numbers of this unit: a number's last decimal, in percent.
const ONE: i128 = 100_000_000;

#[derive(Clone)]
pub struct Check {
    text: String,
    terms: [Term; 2],
    /// The outcomes of comparing the terms that fail the job.
    fails_on: &'static [Ordering],
}

/// `factor` times the counter, if there is one.
#[derive(Clone)]
struct Term {
    factor: i128,
    counter: Option<Counter>,
}

#[derive(Clone)]
enum Counter {
    Bare(String),
    InGroup(String, String),
    WholeGroup(String),
}

impl Check {
    pub fn parse(text: &str) -> Result<Self, String> {
        let parsed = all_consuming((term, operator, term)).parse(text.trim()).ok();
        let check = parsed.map(|(_, (left, fails_on, right))| Self {
            text: text.to_owned(),
            terms: [left, right],
            fails_on,
        });
        check.filter(|check| check.terms.iter().any(|term| term.counter.is_some())).ok_or_else(|| {
            "write a comparison such as 'GROUP/NAME > 0' or 'GROUP/* >= 1% of MAP_INPUT_RECORDS', and quote a name that has / < > = or !".to_owned()
        })
    }

    /// Says what failed, if the comparison holds.
    pub fn failure(&self, counters: &Counters) -> Result<Option<String>> {
        let evaluate = |term: &Term| {
            let count = term.counter.as_ref().map_or(Ok(1), |counter| counter.value(counters))?;
            count.checked_mul(term.factor).context("the numbers are too large")
        };
        let [left, right] = self
            .terms
            .each_ref()
            .map(|term| evaluate(term).with_context(|| format!("--fail-if '{}'", self.text)));
        let (left, right) = (left?, right?);
        let message = || {
            format!(
                "check failed: {} ({} against {})",
                log::printable(&self.text),
                show(left),
                show(right)
            )
        };
        Ok(self.fails_on.contains(&left.cmp(&right)).then(message))
    }
}

fn show(units: i128) -> String {
    let fraction = format!(".{:08}", units.abs() % ONE);
    let sign = if units < 0 { "-" } else { "" };
    format!(
        "{sign}{}{}",
        with_commas(units.abs() / ONE),
        fraction.trim_end_matches('0').trim_end_matches('.')
    )
}

impl Counter {
    fn value(&self, counters: &Counters) -> Result<i128> {
        match self {
            Self::InGroup(group, name) => look_up(counters, &group_id(counters, group), name),
            Self::WholeGroup(given) => {
                let id = group_id(counters, given);
                let sum = counters
                    .iter()
                    .filter(|(group, ..)| *group == id)
                    .map(|(.., value)| i128::from(value))
                    .reduce(|a, b| a + b);
                point_out_missing_group(counters, &id);
                sum.or(builtin::group(&id).is_none().then_some(0)).with_context(|| lacks(given))
            }
            Self::Bare(name) => {
                if let Some(group) = builtin::GROUPS
                    .iter()
                    .find(|group| group.place(&counter_id(group.id, name)).is_some())
                {
                    return look_up(counters, group.id, name);
                }
                match counters.iter().filter(|(_, known, _)| known == name).collect::<Vec<_>>()[..]
                {
                    [] => Ok(never_appeared(
                        name,
                        counters.iter().map(|(_, known, _)| known.to_owned()),
                    )),
                    [(.., value)] => Ok(value.into()),
                    [(first, ..), (second, ..), ..] => bail!(
                        "{name} is in the groups {first:?} and {second:?}\nhint: write GROUP/{name}"
                    ),
                }
            }
        }
    }
}

fn look_up(counters: &Counters, group: &str, given: &str) -> Result<i128> {
    let name = counter_id(group, given);
    match (counters.get(group, &name), builtin::group(group)) {
        (Some(value), _) => Ok(value.into()),
        (None, None) => {
            let known = counters.iter().map(|(group, name, _)| format!("{group}/{name}"));
            Ok(never_appeared(&format!("{group}/{name}"), known))
        }
        (None, Some(built_in)) => {
            // Hadoop leaves out the counts of failed and killed attempts when there are none.
            let is_left_out = group == builtin::JOB
                && name.starts_with("NUM_")
                && built_in.place(&name).is_some();
            if is_left_out && counters.iter().any(|(known, ..)| known == group) {
                Ok(0)
            } else {
                bail!(lacks(given))
            }
        }
    }
}

fn never_appeared(name: &str, known: impl Iterator<Item = String>) -> i128 {
    if let Some(near) = near_miss(name, known) {
        log::notice(
            name,
            format!("the counter {name:?} never appeared, so it is 0; did you mean {near:?}?"),
        );
    }
    0
}

fn lacks(name: &str) -> String {
    format!(
        "these counters do not include Hadoop's {name}\nhint: a shell pipe has no built-in counters, and a map-only job none of the reducers'"
    )
}

fn operator(text: &str) -> IResult<&str, &'static [Ordering]> {
    alt((
        value(&[Less, Equal][..], tag("<=")),
        value(&[Greater, Equal][..], tag(">=")),
        value(&[Less, Greater][..], tag("!=")),
        value(&[Equal][..], tag("==").or(tag("="))),
        value(&[Less][..], tag("<")),
        value(&[Greater][..], tag(">")),
    ))
    .parse(text)
}

fn term(text: &str) -> IResult<&str, Term> {
    let percent_of = (space0, char('%'), space0, tag_no_case("of"), space1);
    let share = (terminated(number, percent_of), counter)
        .map(|(factor, counter)| Term { factor: factor / 100, counter: Some(counter) });
    let term_ends = (space0, peek(eof.or(recognize(one_of("<>=!")))));
    let constant = terminated(number, term_ends).map(|factor| Term { factor, counter: None });
    let whole = counter.map(|counter| Term { factor: ONE, counter: Some(counter) });
    delimited(space0, alt((share, constant, whole)), space0).parse(text)
}

/// Digits may be grouped in threes by commas, as they are printed.
fn number(text: &str) -> IResult<&str, i128> {
    let to_units = |(sign, digits): (Option<char>, &str)| {
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let is_plain = fraction.len() <= DECIMALS
            && digits != "."
            && whole.split(',').skip(1).all(|group| group.len() == 3);
        let units: i128 = format!("{}{fraction:0<8}", whole.replace([',', '_'], ""))
            .parse()
            .ok()
            .filter(|_| is_plain)?;
        Some(if sign == Some('-') { -units } else { units })
    };
    (opt(one_of("+-")), is_a("0123456789,_.")).map_opt(to_units).parse(text)
}

fn counter(text: &str) -> IResult<&str, Counter> {
    let all = value(None, (space0, char('*')));
    let parts = (name, opt(preceded(char('/'), all.or(name.map(Some)))));
    // A bare word that starts like a number is a slip, not a counter that never appeared.
    let is_slip = text.starts_with(|first: char| first.is_ascii_digit() || "+-.*".contains(first));
    let build = |(first, second)| match second {
        None => (!is_slip).then_some(Counter::Bare(first)),
        Some(None) => Some(Counter::WholeGroup(first)),
        Some(Some(name)) => Some(Counter::InGroup(first, name)),
    };
    parts.map_opt(build).parse(text)
}

fn name(text: &str) -> IResult<&str, String> {
    let quoted =
        |mark| delimited(char(mark), take_till(move |character| character == mark), char(mark));
    let bare = is_not("/<>=!\"%").map(str::trim_end);
    delimited(space0, alt((quoted('"'), quoted('\''), bare)), space0).map(str::to_owned).parse(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(text: &str) -> Result<bool> {
        let mut counters = Counters::default();
        for (group, name, value) in [
            ("Bad records", "short", 7),
            ("Bad records", "a/b > c", 3),
            ("Revenue (Rs)", "MEAL", 1500),
            ("Category", "MEAL", 2),
            ("Orders by hour", "08", 4),
            (builtin::TASK, "MAP_INPUT_RECORDS", 1000),
        ] {
            counters.add(group, name, value);
        }
        Ok(Check::parse(text).map_err(anyhow::Error::msg)?.failure(&counters)?.is_some())
    }

    #[test]
    fn comparisons_are_exact() -> Result<()> {
        for (text, want) in [
            ("Bad records/* > 1% of MAP_INPUT_RECORDS", false),
            ("Bad records/*>=1 % of Map input records", true),
            ("Bad records/* > 0.999999% of TaskCounter/MAP_INPUT_RECORDS", true),
            ("'Bad records' / \"a/b > c\" = 3", true),
            ("Revenue (Rs)/MEAL != 1,500", false),
            ("-1 < Orders by hour/08", true),
            ("short <= Orders by hour/08", false),
            ("Absent/counter == 0", true),
        ] {
            assert_eq!(holds(text)?, want, "{text}");
        }
        Ok(())
    }

    #[test]
    fn slips_and_missing_built_ins_are_errors() {
        for text in [
            "short",
            "1 > 0",
            "short > 5%",
            "short > 1,5",
            "short > 1e3",
            "a/b/c > 0",
            "MEAL > 0",
            "REDUCE_INPUT_GROUPS > 0",
            "Job Counters/* > 0",
        ] {
            assert!(holds(text).is_err(), "{text}");
        }
    }
}
