//! Amounts of rupees, as people and spreadsheets write them.
//!
//! Each amount is judged by itself. A notation learnt from other rows would vary with the splits.

use bstr::ByteSlice;

use super::fault::Fault;
use crate::jobs::value::decimal::Decimal;
use crate::jobs::value::number::{self, DecimalMark, Evidence};

/// Where one begins with another, the longer comes first.
const RUPEE_SIGNS: [&str; 6] = ["₹", "rs.", "rs", "inr", "rupees", "/-"];
/// Ten lakh crore rupees, which leaves a 64-bit counter room for the sums.
const LIMIT_IN_PAISE: i128 = 10_i128.pow(15);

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
    let text = text.to_str().map_err(|_| Fault::Amount)?;
    let (is_negative, number) = number::strip_sign_and_currency(text, &RUPEE_SIGNS);
    let paise =
        plain(number.as_bytes(), notation).map_or_else(|| unsigned(number, notation), Ok)?;
    Ok(if is_negative { -paise } else { paise })
}

fn unsigned(number: &str, notation: Notation) -> Result<i64, Fault> {
    let mark = match (notation.mark, number::evidence(number)) {
        (Some(mark), _) | (None, Evidence::For(mark)) => mark,
        (None, Evidence::None) => DecimalMark::Point,
        (None, Evidence::Ambiguous(DecimalMark::Comma)) if notation.in_comma_row => {
            DecimalMark::Point
        }
        (None, Evidence::Ambiguous(_)) => return Err(Fault::AmbiguousAmount),
    };
    in_paise(number::unsigned(number, mark).ok_or(Fault::Amount)?)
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
