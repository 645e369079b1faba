//! `--fail-if`: comparisons of counters.
//!
//! ```text
//! check   = term ("<" | "<=" | ">" | ">=" | "==" | "=" | "!=") term
//! term    = number | number "%" "of" counter | counter
//! counter = (name | name "/" name | name "/" "*") ["?"]
//! ```
//!
//! A counter that does not exist fails the check, unless `?` says that it is then 0.

mod term;

use std::cmp::Ordering::{self, Equal, Greater, Less};

use anyhow::{Context, Result, bail};
use nom::branch::alt;
use nom::bytes::complete::{is_a, is_not, tag, tag_no_case, take_till};
use nom::character::complete::{char, one_of, space0, space1};
use nom::combinator::{all_consuming, consumed, eof, not, opt, peek, recognize, value};
use nom::multi::many1_count;
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use self::term::{Counter, existing};
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::wording::with_commas;
use crate::driver::base::{console, shell};
use crate::driver::hadoop::counters::Counters;

/// How the message of a failed check starts.
pub const CHECK_FAILED: &str = "check failed:";
const DECIMALS: usize = 6;
/// The number 1 in fixed point. It has two more decimals than users may write, so that a
/// percentage is exact too.
const ONE: i128 = 100_000_000;

#[derive(Clone)]
pub struct Check {
    text: String,
    terms: [Term; 2],
    operator: String,
    /// The outcomes of comparing the terms that fail the job.
    fails_on: &'static [Ordering],
}

/// One side of a comparison: `factor` times a counter, or `factor` alone if there is no counter.
#[derive(Clone)]
struct Term {
    text: String,
    factor: i128,
    counter: Option<Counter>,
    may_be_absent: bool,
}

impl Check {
    pub fn parse(text: &str) -> Result<Self, String> {
        let parsed = all_consuming((term, consumed(operator), term)).parse(text.trim()).ok();
        let check = parsed.map(|(_, (left, (operator, fails_on), right))| Self {
            text: text.to_owned(),
            terms: [left, right],
            operator: operator.to_owned(),
            fails_on,
        });
        check.filter(|check| check.terms.iter().any(|term| term.counter.is_some())).ok_or_else(
            || {
                "write a comparison such as 'GROUP/NAME > 0' or 'GROUP/* >= 1% of \
                 MAP_INPUT_RECORDS', and quote a name that has / < > = or !"
                    .to_owned()
            },
        )
    }

    /// Says what failed, if the comparison holds or cannot be made.
    pub fn failure(&self, counters: &Counters, notices: &Notices) -> Option<String> {
        let text = console::printable(&self.text);
        match self.values(counters, notices) {
            Ok([left, right]) => self
                .fails_on
                .contains(&left.cmp(&right))
                .then(|| format!("{CHECK_FAILED} {text} ({} against {})", show(left), show(right))),
            Err(error) => {
                Some(format!("{CHECK_FAILED} {text}: {}", Diagnostic::of(&error).render()))
            }
        }
    }

    fn values(&self, counters: &Counters, notices: &Notices) -> Result<[i128; 2]> {
        let values =
            [self.terms[0].value(counters, notices)?, self.terms[1].value(counters, notices)?];
        if let [Some(left), Some(right)] = values {
            return Ok([left, right]);
        }
        let absent = self.terms.iter().zip(values).filter(|(_, value)| value.is_none());
        let absent = absent.map(|(term, _)| {
            let near = term.counter.as_ref().and_then(|counter| counter.near_miss(counters));
            let guess = near.map_or(String::new(), |near| format!(" (did you mean {near}?)"));
            format!("{} names no counter{guess}", term.text)
        });
        let [left, right] = [0, 1].map(|side| {
            format!("{}{}", self.terms[side].text, if values[side].is_none() { "?" } else { "" })
        });
        let absent = console::printable(&Vec::from_iter(absent).join(", and "));
        let optional =
            console::printable(&shell::quote(&format!("{left} {} {right}", self.operator)));
        let hint = format!(
            "if the name is right and tasks report it only when it happens, a ? makes it 0 when \
             absent: --fail-if {optional}"
        );
        bail!(diagnostic!("{absent}\n{}", existing(counters)).hint(hint))
    }
}

impl Term {
    /// Returns `None` if the term names no counter and has no `?`.
    fn value(&self, counters: &Counters, notices: &Notices) -> Result<Option<i128>> {
        let Some(counter) = &self.counter else { return Ok(Some(self.factor)) };
        let Some(count) = counter.value(counters)? else {
            if let Some(near) = counter.near_miss(counters).filter(|_| self.may_be_absent) {
                let message =
                    format!("{} names no counter, so it is 0 (did you mean {near}?)", self.text);
                notices
                    .warn(Topic::UnknownCounter(self.text.clone()), console::printable(&message));
            }
            return Ok(self.may_be_absent.then_some(0));
        };
        count.checked_mul(self.factor).context("the numbers are too large").map(Some)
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
        .map(|(factor, counter)| (factor / 100, Some(counter)));
    let constant = terminated(number, term_end).map(|factor| (factor, None));
    let whole = counter.map(|counter| (ONE, Some(counter)));
    let parts = (alt((share, constant, whole)), opt((space0, char('?'))));
    let build = |(text, ((factor, counter), mark)): (&str, (_, Option<_>))| Term {
        text: text.trim_end().to_owned(),
        factor,
        counter,
        may_be_absent: mark.is_some(),
    };
    delimited(space0, consumed(parts).map(build), space0).parse(text)
}

fn term_end(text: &str) -> IResult<&str, &str> {
    preceded(space0, peek(eof.or(recognize(one_of("<>=!"))))).parse(text)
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
    // A bare word that starts like a number is a mistyped number, not a counter that never appeared.
    let is_mistyped_number =
        text.starts_with(|first: char| first.is_ascii_digit() || "+-.*".contains(first));
    let build = |(first, second)| match second {
        None => (!is_mistyped_number).then_some(Counter::Bare(first)),
        Some(None) => Some(Counter::WholeGroup(first)),
        Some(Some(name)) => Some(Counter::InGroup(first, name)),
    };
    parts.map_opt(build).parse(text)
}

fn name(text: &str) -> IResult<&str, String> {
    let quoted =
        |mark| delimited(char(mark), take_till(move |character| character == mark), char(mark));
    // A question mark belongs to the name unless it ends the term.
    let inner_mark = recognize((char('?'), not(term_end)));
    let bare = recognize(many1_count(is_not("/<>=!\"%?").or(inner_mark))).map(str::trim_end);
    delimited(space0, alt((quoted('"'), quoted('\''), bare)), space0).map(str::to_owned).parse(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::hadoop::counters::builtin;

    fn holds(text: &str) -> Result<bool> {
        let mut counters = Counters::default();
        for (group, name, value) in [
            ("Bad records", "short", 7),
            ("Bad records", "a/b > c", 3),
            ("Revenue (Rs)", "MEAL", 1500),
            ("Category", "MEAL", 2),
            ("Why?", "is it? no", 5),
            ("Why?", "really?", 6),
            ("Orders by hour", "08", 4),
            (builtin::TASK, "MAP_INPUT_RECORDS", 1000),
        ] {
            counters.add(group, name, value);
        }
        let check = Check::parse(text).map_err(anyhow::Error::msg)?;
        check
            .values(&counters, &Notices::silent())
            .map(|_| check.failure(&counters, &Notices::silent()).is_some())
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
            ("Absent/counter? == 0", true),
            ("Absent/*? == 50% of absent ?", true),
            ("REDUCE_INPUT_GROUPS?<short?", true),
            ("Why?/is it? no == 5", true),
            ("Why?/'really?'? == 6", true),
        ] {
            assert_eq!(holds(text)?, want, "{text}");
        }
        Ok(())
    }

    #[test]
    fn typos_and_unknown_counters_are_errors() {
        for text in [
            "short",
            "1 > 0",
            "short > 5%",
            "short > 1,5",
            "short > 1e3",
            "a/b/c > 0",
            "MEAL > 0",
            "MEAL? > 0",
            "short > 1?",
            "Absent/counter == 0",
            "Absent/* == 0",
            "Bad records > 0",
            "short > 1% of absent",
            "REDUCE_INPUT_GROUPS > 0",
            "Job Counters/* > 0",
        ] {
            assert!(holds(text).is_err(), "{text}");
        }
    }
}
