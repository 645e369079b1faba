//! Numbers as people and spreadsheets write them: `1,234.50`, `1.234,5`, `(45)`, `₹ 45`.

use std::borrow::Cow;

use crate::jobs::value::decimal::Decimal;

const LONGEST_NUMBER: usize = 60;
pub const RUPEE: Currency = "₹";
/// Each way to write a currency, in any letter case. Where one begins with another, the longer
/// comes first.
const SIGNS: [(&str, Currency); 10] = [
    ("$", "$"),
    ("€", "€"),
    ("£", "£"),
    ("¥", "¥"),
    ("₹", RUPEE),
    ("rs.", RUPEE),
    ("rs", RUPEE),
    ("inr", RUPEE),
    ("rupees", RUPEE),
    ("/-", RUPEE),
];

/// A currency's usual sign.
pub type Currency = &'static str;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
#[repr(u8)]
pub enum DecimalMark {
    Point = b'.',
    Comma = b',',
}

impl DecimalMark {
    #[inline]
    pub fn byte(self) -> u8 {
        self as u8
    }

    pub fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// What one number shows about the decimal mark of its column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// It has neither a point nor a comma.
    None,
    For(DecimalMark),
    /// The mark could separate decimals or thousands, as in `1,200`.
    Ambiguous(DecimalMark),
}

impl Evidence {
    /// The mark with which the number can be read, if it can be read at all.
    pub fn mark(self) -> DecimalMark {
        match self {
            Self::For(mark) | Self::Ambiguous(mark) => mark,
            Self::None => DecimalMark::Point,
        }
    }
}

/// Decodes a field for [`Amount::of`]. Windows saves currency signs in its own encoding.
pub fn decode(text: &[u8]) -> Cow<'_, str> {
    str::from_utf8(text).map_or_else(|_| encoding_rs::WINDOWS_1252.decode(text).0, Cow::from)
}

/// A written number, taken apart.
pub struct Amount<'a> {
    is_negative: bool,
    pub currency: Option<Currency>,
    digits: &'a str,
}

impl<'a> Amount<'a> {
    /// Removes padding, the signs of one currency, and one sign or pair of brackets.
    pub fn of(text: &'a str) -> Self {
        let mut currency = None;
        let text = strip_currency(text, &mut currency);
        let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        // Accounting systems write the minus sign last.
        let negated = bracketed.or(text.strip_prefix(['-', '−'])).or(text.strip_suffix('-'));
        let digits = negated.or(text.strip_prefix('+'));
        let digits = digits.map_or(text, |rest| strip_currency(rest, &mut currency));
        Self { is_negative: negated.is_some(), currency, digits }
    }

    pub fn evidence(&self) -> Evidence {
        evidence(self.digits)
    }

    /// Returns None if this is not a number with that mark.
    pub fn value(&self, mark: DecimalMark) -> Option<Decimal> {
        let Decimal { units, scale } = unsigned(self.digits, mark)?;
        Some(Decimal { units: if self.is_negative { -units } else { units }, scale })
    }
}

fn strip_currency<'a>(text: &'a str, found: &mut Option<Currency>) -> &'a str {
    let mut text = text.trim();
    for (sign, currency) in SIGNS {
        if let [b'0'..=b'9'] | [b'0'..=b'9', .., b'0'..=b'9'] = text.as_bytes() {
            break;
        }
        let from_end = text.len().saturating_sub(sign.len());
        text = match (text.split_at_checked(sign.len()), text.split_at_checked(from_end)) {
            _ if found.is_some_and(|other| other != currency) => continue,
            (Some((head, rest)), _) if head.eq_ignore_ascii_case(sign) => rest.trim_start(),
            (_, Some((rest, tail))) if tail.eq_ignore_ascii_case(sign) => rest.trim_end(),
            _ => continue,
        };
        *found = Some(currency);
    }
    text
}

fn split_exponent(number: &str) -> (&str, &str) {
    number.split_at(number.find(['e', 'E']).unwrap_or(number.len()))
}

/// The last point or comma marks the decimals, unless it is repeated or could mark thousands.
fn evidence(number: &str) -> Evidence {
    let (digits, exponent) = split_exponent(number);
    let Some(at) = digits.rfind(['.', ',']) else { return Evidence::None };
    let (before, after) = (&digits[..at], &digits[at + 1..]);
    let mark = if digits[at..].starts_with('.') { DecimalMark::Point } else { DecimalMark::Comma };
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let could_be_thousands = after.len() == 3
        && (1..=3).contains(&before.len())
        && is_number(before)
        && is_number(after)
        && !before.starts_with('0')
        && exponent.is_empty();
    match mark {
        _ if before.as_bytes().contains(&mark.byte()) => Evidence::For(mark.other()),
        _ if could_be_thousands => Evidence::Ambiguous(mark),
        _ => Evidence::For(mark),
    }
}

fn unsigned(number: &str, mark: DecimalMark) -> Option<Decimal> {
    let (mark, (digits, exponent)) = (char::from(mark.byte()), split_exponent(number));
    let (whole, fraction) = digits.rsplit_once(mark).unwrap_or((digits, ""));
    if number.len() > LONGEST_NUMBER || !is_well_grouped(whole, mark) {
        return None;
    }
    let (mut bare, mut length) = ([0; LONGEST_NUMBER + 1], 0);
    let whole = whole.bytes().filter(u8::is_ascii_digit);
    for byte in whole.chain(*b".").chain(fraction.bytes()).chain(exponent.bytes()) {
        bare[length] = byte;
        length += 1;
    }
    Decimal::parse(&bare[..length]).ok()
}

/// Whether `whole` is plain digits, or is grouped as in 1,234,567 or 12,34,567 with one kind of
/// separator.
fn is_well_grouped(whole: &str, decimal_mark: char) -> bool {
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else { return true };
    let is_separator = separator.is_whitespace() || ".,'’".contains(separator);
    let last = whole.chars().filter(|&c| c == separator).count();
    let fits = |(place, group): (usize, &str)| {
        let least = if place == last { 3 } else { 1 + usize::from(place > 0) };
        (least..=3).contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    // A number with a leading zero has no thousands groups: 0,125 is an eighth, or is invalid.
    is_separator
        && separator != decimal_mark
        && !whole.starts_with('0')
        && whole.split([separator]).enumerate().all(fits)
}
