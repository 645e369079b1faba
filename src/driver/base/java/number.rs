//! Java's spelling of numbers.

use std::fmt::LowerExp;

/// The zero of each script's digits, up to U+FFFF. The other nine follow it.
const ZEROS: [u32; 37] = [
    0x30, 0x660, 0x6F0, 0x7C0, 0x966, 0x9E6, 0xA66, 0xAE6, 0xB66, 0xBE6, 0xC66, 0xCE6, 0xD66,
    0xDE6, 0xE50, 0xED0, 0xF20, 0x1040, 0x1090, 0x17E0, 0x1810, 0x1946, 0x19D0, 0x1A80, 0x1A90,
    0x1B50, 0x1BB0, 0x1C40, 0x1C50, 0xA620, 0xA8D0, 0xA900, 0xA9D0, 0xA9F0, 0xAA50, 0xABF0, 0xFF10,
];

/// `Long.parseLong`, which takes the digits of any script.
pub fn parse_long(text: &str) -> Option<i64> {
    let to_ascii = |character: char| {
        let digit = |zero| char::from_digit(u32::from(character).checked_sub(zero)?, 10);
        ZEROS.into_iter().find_map(digit).unwrap_or(character)
    };
    text.parse().or_else(|_| text.chars().map(to_ascii).collect::<String>().parse()).ok()
}

/// `Double.parseDouble`.
pub fn parse_double(text: &str) -> Option<f64> {
    let text = super::trim(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let number = unsigned.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(unsigned);
    let magnitude = match (unsigned, number.strip_prefix("0x").or(number.strip_prefix("0X"))) {
        ("NaN", _) => f64::NAN,
        ("Infinity", _) => f64::INFINITY,
        (_, Some(hexadecimal)) => parse_hexadecimal(hexadecimal)?,
        _ if number.starts_with(|c: char| c.is_ascii_digit() || c == '.') => number.parse().ok()?,
        _ => return None,
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

fn parse_hexadecimal(text: &str) -> Option<f64> {
    let (digits, power) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut power = i64::from(power.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = (whole.len() + fraction.len() > 0).then_some(0u128)?;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if mantissa >> 120 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits this far down can only break a tie in rounding.
            mantissa |= u128::from(digit != 0);
            power += 4;
        }
    }
    let power = power.clamp(-2000, 2000) as i32;
    Some(mantissa as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2))
}

/// `Double.toString` and `Float.toString`.
pub fn print_float(number: impl LowerExp) -> String {
    let mut shortest = format!("{number:e}");
    if !shortest.contains('.') {
        shortest = format!("{number:.1e}");
    }
    let Some((mantissa, power)) = shortest.split_once('e') else {
        return shortest.replace("inf", "Infinity");
    };
    let (sign, digits) = mantissa.split_at(usize::from(mantissa.starts_with('-')));
    let digits = digits.replace('.', "");
    let digits = digits.trim_end_matches('0');
    match power.parse::<i32>().unwrap_or(0) {
        power @ -3..0 => format!("{sign}0.{}{digits}", "0".repeat((-power - 1) as usize)),
        power @ 0..7 => {
            let padded = format!("{digits:0<width$}", width = power as usize + 2);
            let (whole, fraction) = padded.split_at(power as usize + 1);
            format!("{sign}{whole}.{fraction}")
        }
        power => format!("{mantissa}E{power}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_print_as_in_java_and_read_back() {
        for text in [
            "0.0",
            "-0.0",
            "100.0",
            "0.001",
            "9.9E-4",
            "1234567.5",
            "1.0E7",
            "4.9E-324",
            "-Infinity",
            "NaN",
        ] {
            assert_eq!(print_float(parse_double(text).unwrap()), text);
        }
        assert_eq!(print_float(0.1f32), "0.1");
        assert_eq!(parse_double(" 0x1.8p1d "), Some(3.0));
        assert_eq!(["inf", "nan", "--1", "", "0x1", "."].map(parse_double), [None; 6]);
    }
}
