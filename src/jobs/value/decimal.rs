//! Exact decimal numbers. A sum of floats would vary with the splits, and the usual decimal
//! crate rounds a sum that needs more digits than it has.

use std::cmp::Ordering;

use crate::Field;

/// The most digits after the point.
const MAX_SCALE: u32 = 38;

pub const POWERS_OF_TEN: [i128; MAX_SCALE as usize + 1] = {
    let mut powers = [1; MAX_SCALE as usize + 1];
    let mut places = 1;
    while places < powers.len() {
        powers[places] = 10 * powers[places - 1];
        places += 1;
    }
    powers
};

/// `units` × 10^-`scale`: any number of up to 38 digits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Decimal {
    pub units: i128,
    pub scale: u32,
}

#[derive(Debug, PartialEq)]
pub enum DecimalError {
    NotANumber,
    Overflow,
}

impl Decimal {
    /// Reads `-12`, `+0.50`, `.5`, `5.` or `1.5e-3`.
    #[inline(always)]
    pub fn parse(text: &[u8]) -> Result<Self, DecimalError> {
        match Self::plain(text, text.len(), b'.') {
            Some(number) => Ok(number),
            None => {
                Self::parse_any(std::str::from_utf8(text).map_err(|_| DecimalError::NotANumber)?)
            }
        }
    }

    /// Parses the first `length` bytes of `onward`, if they are at most 18 digits with an optional
    /// minus sign and one `mark`. This fast path covers nearly every number.
    #[inline(always)]
    pub fn plain(onward: &[u8], length: usize, mark: u8) -> Option<Self> {
        let sign = usize::from(onward.first() == Some(&b'-'));
        let (onward, length) = (&onward[sign..], length.checked_sub(sign)?);
        let (units, scale) = match first_word(onward) {
            Some(word) if (1..=8).contains(&length) => in_one_word(word, length, mark)?,
            _ => digit_by_digit(&onward[..length], mark)?,
        };
        Some(Self { units: (units as i64 * (1 - 2 * sign as i64)).into(), scale })
    }

    fn parse_any(text: &str) -> Result<Self, DecimalError> {
        let (number, exponent) = match text.split_once(['e', 'E']) {
            Some((number, power)) => {
                (number, power.parse::<i16>().map_err(|_| DecimalError::NotANumber)?)
            }
            None => (text, 0),
        };
        let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let mut all = whole.bytes().chain(fraction.bytes()).peekable();
        if all.peek().is_none() || !all.all(|byte| byte.is_ascii_digit()) {
            return Err(DecimalError::NotANumber);
        }
        let fraction = fraction.trim_end_matches('0');
        let append = |n: i128, digit: u8| n.checked_mul(10)?.checked_add((digit - b'0').into());
        let units = whole
            .bytes()
            .chain(fraction.bytes())
            .try_fold(0, append)
            .ok_or(DecimalError::Overflow)?;
        let units = if number.starts_with('-') { -units } else { units };
        let scale = fraction.len() as i64 - i64::from(exponent);
        match u32::try_from(scale) {
            Ok(scale @ ..=MAX_SCALE) => Ok(Self { units, scale }),
            Ok(_) => Err(DecimalError::Overflow),
            Err(_) => Ok(Self { units: shift(units, scale.unsigned_abs() as u32)?, scale: 0 }),
        }
    }

    /// Appends numbers with tabs between.
    #[inline]
    pub fn write_columns(numbers: impl Iterator<Item = Self>, line: &mut Vec<u8>) {
        for (column, number) in numbers.enumerate() {
            if column > 0 {
                line.push(b'\t');
            }
            number.write_to(line, b"");
        }
    }

    /// Compares the values, so that 1.5 equals 1.50.
    #[inline(always)]
    pub fn compare(self, other: Self) -> Ordering {
        if self.scale == other.scale {
            return self.units.cmp(&other.units);
        }
        let scale = self.scale.max(other.scale);
        match [self, other].map(|number| shift(number.units, scale - number.scale)) {
            [Ok(ours), Ok(theirs)] => ours.cmp(&theirs),
            [Err(_), _] => self.units.cmp(&0),
            [_, Err(_)] => 0.cmp(&other.units),
        }
    }

    /// Rounds to the nearest integer, with halves away from zero. Also returns whether the number
    /// was already an integer.
    #[inline]
    pub fn rounded(self) -> (i128, bool) {
        if self.scale == 0 {
            return (self.units, true);
        }
        let one = POWERS_OF_TEN[self.scale as usize];
        let rest = self.units % one;
        (self.units / one + rest / (one / 2), rest == 0)
    }

    /// The same number at `scale`, if that is no less than its own and the units fit in 64 bits.
    #[inline(always)]
    pub fn narrow_at(self, scale: u32) -> Option<Self> {
        let factor = *POWERS_OF_TEN[..=18].get(scale.checked_sub(self.scale)? as usize)? as i64;
        Some(Self { units: i64::try_from(self.units).ok()?.checked_mul(factor)?.into(), scale })
    }

    #[inline]
    pub fn add(self, other: Self) -> Result<Self, DecimalError> {
        let scale = self.scale.max(other.scale);
        let sum = shift(self.units, scale - self.scale)?
            .checked_add(shift(other.units, scale - other.scale)?);
        Ok(Self { units: sum.ok_or(DecimalError::Overflow)?, scale })
    }
}

/// Loads up to eight leading bytes. Returns None if there are so few that a loop is faster.
#[inline(always)]
fn first_word(text: &[u8]) -> Option<u64> {
    if let Some(&word) = text.first_chunk() {
        return Some(u64::from_le_bytes(word));
    }
    let [head, tail] =
        [text.first_chunk()?, text.last_chunk()?].map(|&half| u32::from_le_bytes(half));
    Some(u64::from(head) | u64::from(tail) << (8 * (text.len() - 4)))
}

/// Returns the units and the scale, without branching on the length or on the mark's position.
#[inline(always)]
fn in_one_word(word: u64, length: usize, mark: u8) -> Option<(u64, u32)> {
    const EACH: u64 = u64::MAX / 0xFF;
    // Each byte holds a digit's value. The last digit is in the highest byte, and the bytes before
    // the first digit are zero.
    let digits = (word ^ (EACH * 0x30)) << (64 - 8 * length);
    // This sets the lowest bit of each byte that is not a digit.
    let others = (digits.wrapping_add(EACH * 0x76) | digits) >> 7 & EACH;
    let is_marked = others != 0;
    let is_plain = (others & others.wrapping_sub(1) == 0)
        & (digits & (others * 0xFF) == others * u64::from(mark ^ 0x30))
        & (length > usize::from(is_marked));
    let before_mark = others - u64::from(is_marked);
    let digits = (digits & before_mark) << 8 | digits & !(before_mark | others.wrapping_mul(0xFF));
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00FF_00FF_00FF_00FF;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_FFFF_0000_FFFF;
    let units = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
    is_plain.then_some((units, others.leading_zeros() / 8 % 8))
}

#[inline]
fn digit_by_digit(text: &[u8], mark: u8) -> Option<(u64, u32)> {
    let (mut units, mut scale) = (0_u64, None);
    for (at, &byte) in text.iter().enumerate() {
        if byte.is_ascii_digit() {
            units = units.wrapping_mul(10).wrapping_add((byte - b'0').into());
        } else if byte != mark || scale.replace(text.len() - at - 1).is_some() {
            return None;
        }
    }
    let digits = text.len() - usize::from(scale.is_some());
    (1..=18).contains(&digits).then_some((units, scale.unwrap_or(0) as u32))
}

#[inline]
fn shift(units: i128, places: u32) -> Result<i128, DecimalError> {
    match (i64::try_from(units), POWERS_OF_TEN.get(places as usize)) {
        (Ok(small), Some(&factor)) if places <= 18 => Ok(i128::from(small) * factor),
        (Ok(0), _) => Ok(0),
        (_, factor) => {
            factor.and_then(|&factor| units.checked_mul(factor)).ok_or(DecimalError::Overflow)
        }
    }
}

/// Writes the number with no exponent, and no trailing zeros after the point.
impl Field for Decimal {
    #[inline(always)]
    fn write_to(&self, line: &mut Vec<u8>, _: &[u8]) {
        if self.units < 0 {
            line.push(b'-');
        }
        match (self.units.unsigned_abs(), self.scale) {
            (magnitude @ ..100_000_000, scale @ ..8) => {
                write_one_word(magnitude as u64, scale, line)
            }
            (magnitude, scale) => {
                std::hint::cold_path();
                write_any(magnitude, scale as usize, line)
            }
        }
    }
}

/// Writes up to eight digits, without branching on how many there are.
#[inline(always)]
fn write_one_word(magnitude: u64, scale: u32, line: &mut Vec<u8>) {
    // Each step halves every lane. The factors divide by 100 and by 10.
    let fours = (magnitude / 10_000) | (magnitude % 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007F_0000_007F;
    let pairs = hundreds | (fours - 100 * hundreds) << 16;
    let tens = (pairs * 103) >> 10 & 0x000F_000F_000F_000F;
    let digits = tens | (pairs - 10 * tens) << 8;
    let (text, whole) = (digits | u64::from_le_bytes([b'0'; 8]), 8 - scale);
    let skipped = (digits.trailing_zeros() / 8).min(whole - 1);
    let kept = scale.saturating_sub(digits.leading_zeros() / 8);
    let fraction = text >> (8 * (whole - 1)) & !0xFF | u64::from(b'.');
    for (word, length) in [(text >> (8 * skipped), whole - skipped), (fraction, kept + kept.min(1))]
    {
        line.extend_from_slice(&word.to_le_bytes());
        line.truncate(line.len() - 8 + length as usize);
    }
}

#[inline(never)]
fn write_any(magnitude: u128, scale: usize, line: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = match u64::try_from(magnitude) {
        Ok(small) => buffer.format(small),
        Err(_) => buffer.format(magnitude),
    };
    let (whole, fraction) = digits.as_bytes().split_at(digits.len().saturating_sub(scale));
    line.extend_from_slice(if whole.is_empty() { b"0" } else { whole });
    if let Some(last) = fraction.iter().rposition(|&digit| digit != b'0') {
        line.push(b'.');
        line.resize(line.len() + scale - fraction.len(), b'0');
        line.extend_from_slice(&fraction[..=last]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_numbers_agree_with_the_general_parser_and_are_written_back() {
        let (mut random, mut read) = (fastrand::Rng::with_seed(31), 0);
        for _ in 0..100_000 {
            let byte = |_| match random.u8(..8) {
                0 => b"..-/:,\xB9\0"[random.usize(..8)],
                _ => b"00159"[random.usize(..5)],
            };
            let onward: Vec<u8> = (0..24).map(byte).collect();
            let text = &onward[..random.usize(..=18)];
            let general = str::from_utf8(text).ok().and_then(|text| Decimal::parse_any(text).ok());
            let in_sight = if random.bool() { &onward } else { text };
            let plain = Decimal::plain(in_sight, text.len(), b'.');
            assert_eq!(plain.is_some(), general.is_some(), "{text:?}");
            let Some((plain, general)) = plain.zip(general) else { continue };
            assert!(plain.compare(general).is_eq(), "{text:?}");
            let mut written = Vec::new();
            plain.write_to(&mut written, b"");
            assert_eq!(Decimal::parse_any(str::from_utf8(&written).unwrap()), Ok(general));
            read += 1;
        }
        assert!(read > 30_000, "only {read} were numbers");
    }

    #[test]
    fn one_word_is_written_as_any_number_is() {
        let mut random = fastrand::Rng::with_seed(32);
        for _ in 0..100_000 {
            let zeros = 10_u64.pow(random.u32(..8));
            let magnitude = (random.u64(..100_000_000) >> random.u32(..27)) / zeros * zeros;
            let (scale, mut fast, mut general) = (random.u32(..8), vec![7], vec![7]);
            write_one_word(magnitude, scale, &mut fast);
            write_any(magnitude.into(), scale as usize, &mut general);
            assert_eq!(fast, general, "{magnitude} at {scale}");
        }
    }

    #[test]
    fn numbers_of_far_scales_compare_and_halves_round_away_from_zero() {
        let number = |text: &str| Decimal::parse(text.as_bytes()).unwrap();
        assert!(number("-1e30").compare(number("1e-30")).is_lt());
        assert!(number("1e-30").compare(number("1e30")).is_lt());
        let rounded = ["2.5", "-2.5", "2.49", "3.00"].map(|text| number(text).rounded());
        assert_eq!(rounded, [(3, false), (-3, false), (2, false), (3, true)]);
    }
}
