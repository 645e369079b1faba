//! Amounts of rupees, as people and spreadsheets write them.
//!
//! Each amount is judged by itself. A notation learnt from other rows would vary with the splits.

use bstr::ByteSlice;

use super::reader::Fault;
use crate::jobs::decimal::Decimal;

/// Where one begins with another, the longer comes first.
const RUPEE_SIGNS: [&str; 6] = ["₹", "rs.", "rs", "inr", "rupees", "/-"];
/// Ten lakh crore rupees, which leaves a 64-bit counter room for the sums.
const LIMIT_IN_PAISE: i128 = 10_i128.pow(15);
const LONGEST_NUMBER: usize = 40;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy)]
pub struct Notation {
    pub mark: Option<DecimalMark>,
    /// Where commas mark decimals, spreadsheets put semicolons between the fields.
    pub in_comma_row: bool,
}

#[inline(never)]
pub fn paise(text: &[u8], notation: Notation) -> Result<i64, Fault> {
    if let Some(paise) = plain(text, notation) {
        return Ok(paise);
    }
    let (is_negative, number) = undress(text.to_str().map_err(|_| Fault::Amount)?);
    let paise =
        plain(number.as_bytes(), notation).map_or_else(|| unsigned(number, notation), Ok)?;
    Ok(if is_negative { -paise } else { paise })
}

fn unsigned(number: &str, notation: Notation) -> Result<i64, Fault> {
    let (digits, exponent) = number.split_at(number.find(['e', 'E']).unwrap_or(number.len()));
    let mark = match notation.mark {
        Some(DecimalMark::Point) => Some('.'),
        Some(DecimalMark::Comma) => Some(','),
        None => decimal_mark(digits, !exponent.is_empty(), notation.in_comma_row)?,
    };
    let (whole, fraction) = mark.and_then(|mark| digits.rsplit_once(mark)).unwrap_or((digits, ""));
    if number.len() > LONGEST_NUMBER || !is_well_grouped(whole, mark) {
        return Err(Fault::Amount);
    }
    let mut bare = Vec::with_capacity(LONGEST_NUMBER + 1);
    bare.extend(whole.bytes().filter(u8::is_ascii_digit));
    bare.extend([b'.'].into_iter().chain(fraction.bytes()).chain(exponent.bytes()));
    match plain(&bare, Notation { mark: Some(DecimalMark::Point), ..notation }) {
        Some(paise) => Ok(paise),
        None => in_paise(Decimal::parse(&bare).map_err(|_| Fault::Amount)?),
    }
}

/// Digits and perhaps one or two decimals, which is nearly every amount.
#[inline]
fn plain(text: &[u8], notation: Notation) -> Option<i64> {
    let is_mark = |byte| match byte {
        b'.' => notation.mark != Some(DecimalMark::Comma),
        b',' => notation.mark != Some(DecimalMark::Point),
        _ => false,
    };
    let (whole, fraction) = match *text {
        [ref whole @ .., mark, tens, units] if is_mark(mark) => (whole, [tens, units]),
        [ref whole @ .., mark, tens] if is_mark(mark) => (whole, [tens, b'0']),
        _ => (text, [b'0'; 2]),
    };
    let append =
        |n: i64, &byte: &u8| byte.is_ascii_digit().then(|| n * 10 + i64::from(byte - b'0'));
    (1..=12).contains(&whole.len()).then(|| whole.iter().chain(&fraction).try_fold(0, append))?
}

/// Takes off padding, rupee signs, and one sign or pair of brackets. Says if it was negative.
fn undress(text: &str) -> (bool, &str) {
    let text = without_currency(text);
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    match bracketed.or(text.strip_prefix(['-', '−'])) {
        Some(rest) => (true, without_currency(rest)),
        None => (false, text.strip_prefix('+').map_or(text, without_currency)),
    }
}

fn without_currency(text: &str) -> &str {
    let mut text = text.trim();
    let is_sign = |part: &str, sign: &str| part.eq_ignore_ascii_case(sign);
    for sign in RUPEE_SIGNS {
        if let [b'0'..=b'9', .., b'0'..=b'9'] = text.as_bytes() {
            break;
        }
        let from_end = text.len().saturating_sub(sign.len());
        match (text.split_at_checked(sign.len()), text.split_at_checked(from_end)) {
            (Some((head, rest)), _) if is_sign(head, sign) => text = rest.trim_start(),
            (_, Some((rest, tail))) if is_sign(tail, sign) => text = rest.trim_end(),
            _ => {}
        }
    }
    text
}

/// The last point or comma marks the decimals, unless it is repeated or could mark thousands.
fn decimal_mark(
    digits: &str,
    has_exponent: bool,
    in_comma_row: bool,
) -> Result<Option<char>, Fault> {
    let Some(at) = digits.rfind(['.', ',']) else { return Ok(None) };
    let (before, mark, after) =
        (&digits[..at], char::from(digits.as_bytes()[at]), &digits[at + 1..]);
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let could_be_thousands = after.len() == 3
        && (1..=3).contains(&before.len())
        && is_number(before)
        && is_number(after)
        && !before.starts_with('0')
        && !has_exponent;
    match mark {
        _ if before.contains(mark) => Ok(None),
        ',' if could_be_thousands && in_comma_row => Ok(None),
        _ if could_be_thousands => Err(Fault::AmbiguousAmount),
        _ => Ok(Some(mark)),
    }
}

/// Bare digits, or groups as in 1,234,567 or 12,34,567 with one kind of separator.
fn is_well_grouped(whole: &str, decimal_mark: Option<char>) -> bool {
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else { return true };
    let is_separator = separator.is_whitespace() || ".,'’".contains(separator);
    let last = whole.chars().filter(|&c| c == separator).count();
    let fits = |(place, group): (usize, &str)| {
        let least = if place == last { 3 } else { 1 + usize::from(place > 0) };
        (least..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    is_separator
        && Some(separator) != decimal_mark
        && whole.split([separator]).enumerate().all(fits)
}

/// Only the noise of binary floats is rounded away, as in 12.300000000000001.
fn in_paise(Decimal { units, scale }: Decimal) -> Result<i64, Fault> {
    let paise = match scale.checked_sub(2) {
        None | Some(0) => units.checked_mul(10_i128.pow(2 - scale)).ok_or(Fault::Amount)?,
        Some(extra) => {
            let paisa = 10_i128.pow(extra);
            let (below, over) = (units / paisa, units % paisa);
            if over.min(paisa - over) > paisa / 10_000_000 {
                return Err(Fault::FractionOfPaisa);
            }
            below + i128::from(over > paisa / 2)
        }
    };
    if paise < LIMIT_IN_PAISE { Ok(paise as i64) } else { Err(Fault::Amount) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNKNOWN: Notation = Notation { mark: None, in_comma_row: false };

    fn assert_all(amounts: &str, notation: Notation, expected: Result<i64, Fault>) {
        for amount in amounts.split('|') {
            assert_eq!(paise(amount.as_bytes(), notation), expected, "{amount}");
        }
    }

    #[test]
    fn spellings_of_one_amount_agree() {
        let amounts = "1234.5|1234,50| 1234.500 |1,234.50|1.234,5|1\u{A0}234,5|1'234.5|+1234.5|\
            ₹1234.5|Rs. 1,234.50/-|RS1234.5|1234.5 INR|1.2345E+03|1234.4999999999998";
        assert_all(amounts, UNKNOWN, Ok(123_450));
        assert_all("-45.50|(45.50)|-Rs 45.5|₹ -45,5|−45.5|(₹45.50)", UNKNOWN, Ok(-4550));
        assert_all("12,34,567|1,234,567|1.234.567|1234567.", UNKNOWN, Ok(123_456_700));
    }

    #[test]
    fn three_digits_after_a_lone_mark_are_not_guessed_at() {
        assert_all("1.200|1,200|Rs 45.125", UNKNOWN, Err(Fault::AmbiguousAmount));
        let in_comma_row = Notation { in_comma_row: true, ..UNKNOWN };
        assert_all("1,200", in_comma_row, Ok(120_000));
        assert_all("1.200", in_comma_row, Err(Fault::AmbiguousAmount));
        for (mark, decimal, thousands, wrong) in [
            (DecimalMark::Point, "1.200", "1,200", "12,50"),
            (DecimalMark::Comma, "1,200", "1.200", "12.50"),
        ] {
            let notation = Notation { mark: Some(mark), ..UNKNOWN };
            assert_all(decimal, notation, Ok(120));
            assert_all(thousands, notation, Ok(120_000));
            assert_all(wrong, notation, Err(Fault::Amount));
        }
    }

    #[test]
    fn what_is_not_an_amount_of_rupees_is_refused() {
        let amounts = "|.|-|Rs|$25|NaN|inf|n/a|about 25|--5|(-5)|1,2,3|1.2.3|12 50|1e99|5-|１２|\
            10000000000000|1,234,56|1.-5";
        assert_all(amounts, UNKNOWN, Err(Fault::Amount));
        assert_all("0.125|45.1234|1234.567|1e-3", UNKNOWN, Err(Fault::FractionOfPaisa));
    }
}
