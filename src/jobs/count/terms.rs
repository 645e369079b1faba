//! Parses the terms of `--by` and the filters of `--where`.

use std::cmp::Ordering;

use regex::Regex;

use crate::jobs::value::decimal::Decimal;

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Hour,
    Day,
    Month,
    Lower,
}

/// A field, or a function of one.
#[derive(Clone)]
pub struct Term {
    /// As the user wrote it.
    pub text: String,
    pub field: String,
    pub function: Option<Function>,
}

impl Term {
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let call = text.strip_suffix(')').and_then(|call| call.split_once('('));
        let (function, field) = match call {
            Some(("hour", field)) => (Some(Function::Hour), field),
            Some(("day", field)) => (Some(Function::Day), field),
            Some(("month", field)) => (Some(Function::Month), field),
            Some(("lower", field)) => (Some(Function::Lower), field),
            _ => (None, text),
        };
        Ok(Self { text: text.to_owned(), field: field_name(field)?, function })
    }
}

/// A comparison operator, stored as whether it accepts less, equal and greater.
#[derive(Clone, Copy)]
pub struct Comparison([bool; 3]);

impl Comparison {
    fn of(operator: &str) -> Option<Self> {
        let is_known = ["=", "==", "!=", "<>", "<", "<=", ">", ">="].contains(&operator);
        let operator = if operator == "!=" { "<>" } else { operator };
        is_known.then(|| Self(['<', '=', '>'].map(|sign| operator.contains(sign))))
    }

    #[inline]
    pub fn has(self, ordering: Ordering) -> bool {
        self.0[(ordering as i8 + 1) as usize]
    }

    /// Whether the operator is one of `<`, `<=`, `>` and `>=`.
    pub fn is_order(self) -> bool {
        self.0[0] != self.0[2]
    }
}

#[derive(Clone)]
pub enum Test {
    Text(Comparison, Vec<u8>),
    Number(Comparison, Decimal),
    Contains(bool, Vec<u8>),
    Matches(bool, Regex),
}

#[derive(Clone)]
pub struct Filter {
    pub term: Term,
    pub test: Test,
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, String> {
        let usage =
            "write TERM OP VALUE, such as 'status >= 400'; OP is = != < <= > >= ~ !~ =~ or !=~";
        let (term, operator, value) = split_at_operator(text).ok_or(usage)?;
        let (term, value) = (Term::parse(term)?, value.trim());
        let unquoted = ['"', '\''].iter().find_map(|&q| value.strip_prefix(q)?.strip_suffix(q));
        if unquoted.is_none() && has_second_test(value) {
            return Err("give each test a --where of its own, or quote the value".into());
        }
        if let "=~" | "!=~" = operator {
            let pattern =
                Regex::new(unquoted.unwrap_or(value)).map_err(|error| error.to_string())?;
            return Ok(Self { term, test: Test::Matches(operator == "=~", pattern) });
        }
        let bytes = Vec::from(unquoted.unwrap_or(value));
        if let "~" | "!~" = operator {
            return Ok(Self { term, test: Test::Contains(operator == "~", bytes) });
        }
        let comparison = Comparison::of(operator).ok_or(usage)?;
        // A value with a leading zero, such as 01234, is a code, and must not equal 1234.
        let is_code = matches!(bytes[..], [b'0', b'0'..=b'9', ..]) && !comparison.is_order();
        let number = Decimal::parse(value.as_bytes()).ok().filter(|_| !is_code);
        let is_like = |shape: &[u8]| {
            bytes.iter().map(|&c| if c.is_ascii_digit() { b'0' } else { c }).eq(shape.to_vec())
        };
        let test = match (term.function, number) {
            (Some(Function::Day), _) if !is_like(b"0000-00-00") && !bytes.is_empty() => {
                return Err("write a day as 2025-01-06".into());
            }
            (Some(Function::Month), _) if !is_like(b"0000-00") && !bytes.is_empty() => {
                return Err("write a month as 2025-01".into());
            }
            (Some(Function::Day | Function::Month), _) => Test::Text(comparison, bytes),
            (None | Some(Function::Hour), Some(number)) => Test::Number(comparison, number),
            _ if comparison.is_order() => {
                return Err("only a number such as 1234.5, day() and month() have an order".into());
            }
            _ => Test::Text(comparison, bytes),
        };
        Ok(Self { term, test })
    }
}

/// Returns the term, the operator and the value.
fn split_at_operator(text: &str) -> Option<(&str, &str, &str)> {
    let is_sign = |c| "=!<>~".contains(c);
    let (term, rest) = text.split_at(text.find(is_sign)?);
    // A regular expression may itself start with a sign.
    let length = match ["=~", "!=~"].into_iter().find(|operator| rest.starts_with(operator)) {
        Some(operator) => operator.len(),
        None => rest.find(|c| !is_sign(c)).unwrap_or(rest.len()),
    };
    Some((term, &rest[..length], &rest[length..]))
}

/// Detects `a = 1 and b = 2`. It would otherwise compare with the text `1 and b = 2`, and silently
/// match nothing.
fn has_second_test(value: &str) -> bool {
    let is_joint = |word: &str| ["and", "or", "&&", "||"].contains(&&*word.to_lowercase());
    value.split(' ').any(is_joint) && value.contains(['=', '<', '>', '~'])
}

pub fn field_name(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("a field needs a name or a number".into()),
        name => Ok(name.to_owned()),
    }
}
