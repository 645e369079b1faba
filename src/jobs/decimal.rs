//! Exact decimal numbers. A sum of floats would vary with the splits, and the usual decimal
//! crate rounds a sum that needs more digits than it has.

use crate::Field;

/// The most digits after the point.
const MAX_SCALE: u32 = 38;

/// `units` × 10^-`scale`: any number of up to 38 digits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Decimal {
    pub units: i128,
    pub scale: u32,
}

#[derive(Debug, PartialEq)]
pub enum Fault {
    NotANumber,
    Overflow,
}

impl Decimal {
    /// Reads `-12`, `+0.50`, `.5`, `5.` or `1.5e-3`.
    #[inline]
    pub fn parse(text: &[u8]) -> Result<Self, Fault> {
        if (1..=18).contains(&text.len()) && text.iter().all(u8::is_ascii_digit) {
            let units = text.iter().fold(0, |n, digit| n * 10 + u64::from(digit - b'0'));
            return Ok(Self { units: units.into(), scale: 0 });
        }
        Self::parse_any(std::str::from_utf8(text).map_err(|_| Fault::NotANumber)?)
    }

    fn parse_any(text: &str) -> Result<Self, Fault> {
        let (number, exponent) = match text.split_once(['e', 'E']) {
            Some((number, power)) => (number, power.parse::<i16>().map_err(|_| Fault::NotANumber)?),
            None => (text, 0),
        };
        let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let mut all = whole.bytes().chain(fraction.bytes()).peekable();
        if all.peek().is_none() || !all.all(|byte| byte.is_ascii_digit()) {
            return Err(Fault::NotANumber);
        }
        let fraction = fraction.trim_end_matches('0');
        let append = |n: i128, digit: u8| n.checked_mul(10)?.checked_add((digit - b'0').into());
        let units =
            whole.bytes().chain(fraction.bytes()).try_fold(0, append).ok_or(Fault::Overflow)?;
        let units = if number.starts_with('-') { -units } else { units };
        let scale = fraction.len() as i64 - i64::from(exponent);
        match u32::try_from(scale) {
            Ok(scale @ ..=MAX_SCALE) => Ok(Self { units, scale }),
            Ok(_) => Err(Fault::Overflow),
            Err(_) => Ok(Self { units: shift(units, scale.unsigned_abs() as u32)?, scale: 0 }),
        }
    }

    #[inline]
    pub fn add(self, other: Self) -> Result<Self, Fault> {
        let scale = self.scale.max(other.scale);
        let sum = shift(self.units, scale - self.scale)?
            .checked_add(shift(other.units, scale - other.scale)?);
        Ok(Self { units: sum.ok_or(Fault::Overflow)?, scale })
    }
}

#[inline]
fn shift(units: i128, places: u32) -> Result<i128, Fault> {
    if places == 0 || units == 0 {
        return Ok(units);
    }
    let factor = 10i128.checked_pow(places);
    factor.and_then(|factor| units.checked_mul(factor)).ok_or(Fault::Overflow)
}

/// Plain digits, with no trailing zeros after the point.
impl Field for Decimal {
    fn write_to(&self, line: &mut Vec<u8>, separator: &[u8]) {
        if self.scale == 0 {
            return self.units.write_to(line, separator);
        }
        let scale = self.scale as usize;
        let digits = format!("{:0width$}", self.units.unsigned_abs(), width = scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let fraction = fraction.trim_end_matches('0');
        let sign = if self.units < 0 { "-" } else { "" };
        let point = if fraction.is_empty() { "" } else { "." };
        (sign, whole, point, fraction).write_to(line, b"");
    }
}
