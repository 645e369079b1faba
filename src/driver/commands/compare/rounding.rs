//! Recognises records that differ only in the rounding errors of their floats.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

/// Floats that differ by less than this fraction are taken as equal. Adding a million doubles in
/// another order stays well within it.
const TOLERANCE: f64 = 1e-9;

static NUMBER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?-u)[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?").ok());

/// The record with its floats rounded, which most records with close floats then have in common.
pub fn rounded(record: &[u8]) -> Vec<u8> {
    replace_numbers(record, round)
}

/// A record, taken apart into its numbers and the text around them.
pub struct Shape {
    text: Vec<u8>,
    numbers: Vec<Vec<u8>>,
}

impl Shape {
    pub fn of(record: &[u8]) -> Self {
        let mut numbers = Vec::new();
        let text = replace_numbers(record, |number| {
            numbers.push(number.to_vec());
            vec![b'0']
        });
        Self { text, numbers }
    }

    pub fn is_close_to(&self, other: &Self) -> bool {
        self.text == other.text
            && self.numbers.iter().zip(&other.numbers).all(|(a, b)| is_close(a, b))
    }
}

fn replace_numbers(line: &[u8], mut replace: impl FnMut(&[u8]) -> Vec<u8>) -> Vec<u8> {
    let replaced = NUMBER
        .as_ref()
        .map(|number| number.replace_all(line, |found: &Captures| replace(&found[0])));
    replaced.as_deref().unwrap_or(line).to_vec()
}

/// Only a number of many digits can be a float that has picked up rounding errors. Others, such
/// as `007` or the version `1.10`, are text.
fn as_float(number: &[u8]) -> Option<f64> {
    let is_long = number.len() > 10 && !number.iter().all(u8::is_ascii_digit);
    crate::parse(number).ok().filter(|value: &f64| is_long && value.is_finite())
}

fn round(number: &[u8]) -> Vec<u8> {
    let short = as_float(number).and_then(|value| format!("{value:.8e}").parse::<f64>().ok());
    short.map_or_else(|| number.to_vec(), |short| short.to_string().into_bytes())
}

fn is_close(a: &[u8], b: &[u8]) -> bool {
    let is_near = |float: &[u8], other: &[u8]| {
        let values = as_float(float).zip(crate::parse::<f64>(other).ok());
        values.is_some_and(|(float, other)| (float - other).abs() <= TOLERANCE * float.abs())
    };
    a == b || is_near(a, b) || is_near(b, a)
}
