//! Turns an amount into paise, and names the causes of a bad order.
//!
//! Each amount is judged by itself, so that a task needs nothing from the head of the file.

use crate::jobs::read::Cause;
use crate::jobs::value::decimal::Decimal;
use crate::jobs::value::number::{self, Amount, DecimalMark, Evidence, RUPEE};

crate::counters!(pub enum Fault in "Bad records" {
    ShortRow = "short row",
    LongRow = "too many fields",
    Time = "unreadable time",
    Amount = "unreadable amount",
    AmbiguousAmount = "ambiguous amount",
    FractionOfPaisa = "fraction of a paisa",
});

impl Cause for Fault {
    fn hint(self) -> &'static str {
        match self {
            Self::ShortRow => "a row is order_id,student_id,time,item,amount",
            Self::LongRow => "quote a field that holds the delimiter, or name all with --columns",
            Self::Time => "write a time of day, such as 2025-01-06 20:15 or 8:15 PM",
            Self::Amount => "write a number of rupees, such as 45.50 or Rs 1200",
            Self::AmbiguousAmount => "say what marks decimals: --decimal point or --decimal comma",
            Self::FractionOfPaisa => "round the amount to two decimals",
        }
    }
}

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
    let usual = notation.mark.unwrap_or(DecimalMark::Point);
    if let Some(number @ Decimal { scale: ..=2, .. }) =
        Decimal::plain(text, text.len(), usual.byte())
    {
        return in_paise(number);
    }
    let text = number::decode(text);
    let amount = Amount::of(&text);
    let mark = match (notation.mark, amount.evidence()) {
        _ if amount.currency.is_some_and(|sign| sign != RUPEE) => return Err(Fault::Amount),
        (Some(mark), _) => mark,
        (None, Evidence::Ambiguous(DecimalMark::Comma)) if notation.in_comma_row => {
            DecimalMark::Point
        }
        (None, Evidence::Ambiguous(_)) => return Err(Fault::AmbiguousAmount),
        (None, evidence) => evidence.mark(),
    };
    in_paise(amount.value(mark).ok_or(Fault::Amount)?)
}

/// Only the noise of binary floats is rounded away, as in 12.300000000000001.
#[inline]
fn in_paise(Decimal { units, scale }: Decimal) -> Result<i64, Fault> {
    let paise = match scale.checked_sub(2) {
        None | Some(0) if units.abs() < LIMIT_IN_PAISE => units * [100, 10, 1][scale as usize],
        None | Some(0) => return Err(Fault::Amount),
        Some(extra) => {
            let paisa = 10_i128.pow(extra);
            let (below, over) = (units.abs() / paisa, units.abs() % paisa);
            if over.min(paisa - over) > paisa / 10_000_000 {
                return Err(Fault::FractionOfPaisa);
            }
            units.signum() * (below + i128::from(over > paisa / 2))
        }
    };
    if paise.abs() < LIMIT_IN_PAISE { Ok(paise as i64) } else { Err(Fault::Amount) }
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
        assert_all(
            "-45.50|(45.50)|-Rs 45.5|₹ -45,5|−45.5|(₹45.50)|45.5-|-45.4999999999999",
            UNKNOWN,
            Ok(-4550),
        );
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
        let amounts = "|.|-|Rs|$25|NaN|inf|n/a|about 25|--5|(-5)|1,2,3|1.2.3|12 50|1e99|-5-|１２|\
            10000000000000|1,234,56|1.-5";
        assert_all(amounts, UNKNOWN, Err(Fault::Amount));
        assert_all("0.125|45.1234|1234.567|1e-3", UNKNOWN, Err(Fault::FractionOfPaisa));
    }
}
