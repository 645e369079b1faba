//! The hour of a time of day, in its usual spellings. The date and the zone are not read.

use bstr::ByteSlice;

use super::tokens::Tokens;

/// From 0 to 23.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hour(pub u8);

/// Where a time's digits are. It is the same for all times that differ only in their digits.
#[derive(Clone, Copy)]
pub enum TimeLayout {
    Written {
        /// The offsets of the hour's first and last digit.
        hour: [u8; 2],
        /// The offsets of the first digit of the minutes and of the seconds.
        sixtieths: [Option<u8>; 2],
        /// 0 for AM, 1 for PM and 2 for neither.
        half: u8,
    },
    /// A spreadsheet's count of days, such as 45663.34375.
    Serial,
}

/// The hour of the day, indexed by AM, PM or neither and by the written hour. 24 marks an invalid
/// hour.
const HOURS: [[u8; 24]; 3] = {
    let mut hours = [[24; 24]; 3];
    let mut written = 0;
    while written < 24 {
        let hour = written as u8;
        hours[0][written] = if hour <= 12 { hour % 12 } else { 24 };
        hours[1][written] = if hour > 0 { hour % 12 + 12 } else { 24 };
        hours[2][written] = hour;
        written += 1;
    }
    hours
};

impl TimeLayout {
    #[inline(never)]
    pub fn find(text: &[u8]) -> Option<Self> {
        let Tokens { kinds, offsets } = Tokens::of(text.to_str().ok()?)?;
        if matches!(kinds.trim_ascii(), [b'5', b'.' | b',', b'1'..=b'9']) {
            return Some(Self::Serial);
        }
        let half = match Vec::from_iter(kinds.iter().filter(|kind| b"ap".contains(kind)))[..] {
            [] => 2,
            [&kind] => u8::from(kind == b'p'),
            _ => return None,
        };
        let at = (0..kinds.len()).find(|&at| starts_time(&kinds[..at], &kinds[at..]))?;
        let (first, offset) = (offsets[at], |token: usize| Some(offsets[at + token]));
        let (last, sixtieths) = match kinds[at..] {
            [b'4', ..] => (first + 1, [Some(first + 2), None]),
            [b'6', ..] => (first + 1, [Some(first + 2), Some(first + 4)]),
            [digits, b':' | b'.', _, b':' | b'.', b'2', ..] => {
                (first + digits - b'1', [offset(2), offset(4)])
            }
            [_, b':', _, b':', ..] => return None,
            [digits, b':' | b'.', ..] => (first + digits - b'1', [offset(2), None]),
            [digits, ..] => (first + digits - b'1', [None, None]),
            [] => return None,
        };
        Some(Self::Written { hour: [first, last], sixtieths, half })
    }

    /// Reads the hour from `text`, which must have the shape that this layout was found in.
    #[inline(always)]
    pub fn hour(self, text: &[u8]) -> Option<Hour> {
        let Self::Written { hour: [first, last], sixtieths, half } = self else {
            return hour_of_serial(text);
        };
        let digit = |at: u8| text[usize::from(at)] - b'0';
        if sixtieths.into_iter().flatten().any(|at| digit(at) > 5) {
            return None;
        }
        let written = digit(first) * 10 * (last - first) + digit(last);
        let hour = *HOURS[usize::from(half)].get(usize::from(written))?;
        (hour < 24).then_some(Hour(hour))
    }

    /// The minutes of a time whose hour could be read, or 0 if it has none.
    pub fn minute(self, text: &[u8]) -> u8 {
        let Self::Written { sixtieths: [Some(at), _], .. } = self else { return 0 };
        text[at.into()..][..2].iter().fold(0, |minute, digit| minute * 10 + digit - b'0')
    }
}

/// Whether the hour is the first of the tokens `from`, which follow `before`.
fn starts_time(before: &[u8], from: &[u8]) -> bool {
    // A number after a sign is a zone offset. `4:` matches the year before an access log's time.
    let stands_apart = matches!(before, [] | [.., b' ' | b'T' | b'_' | b','] | [.., b'4', b':']);
    match from {
        [b'1' | b'2', b':', b'2', ..] => stands_apart,
        [b'4' | b'6', ..] => before.ends_with(b"8T"),
        [b'1' | b'2', rest @ ..] if stands_apart => {
            // Points could be those of a date, unless AM or PM follows or a year has gone before.
            let after = rest.strip_prefix(b".2.2").or(rest.strip_prefix(b".2"));
            matches!(after.unwrap_or(rest).trim_ascii_start(), [b'a' | b'p', ..])
                || after
                    .is_some_and(|after| after.trim_ascii().is_empty() && before.contains(&b'4'))
        }
        _ => false,
    }
}

/// Rounds to the second first, since 08:00 is written 0.3333333333.
fn hour_of_serial(text: &[u8]) -> Option<Hour> {
    let days: f64 = text.to_str().ok()?.trim().replace(',', ".").parse().ok()?;
    Some(Hour(((days.fract() * 86_400.0).round() as u32 / 3600 % 24) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hour(text: &str) -> Option<u8> {
        Some(TimeLayout::find(text.as_bytes())?.hour(text.as_bytes())?.0)
    }

    #[test]
    fn the_hour_is_as_written() {
        let times = "2025-01-06 20:15:00|2025-01-06T20:15:00.123456+05:30|2025-01-06T20:15Z|20:15|\
            6/1/2025 8:15 PM|8:15:09pm|8 p.m.|8.15 PM|Jan 6th, 2025 at 8:15\u{202F}PM|20:15 PM|\
            06/Jan/2025:20:15:00 -0800|Mon Jan  6 20:15:00 CEST 2025|20250106T201500Z|\
            06.01.2025 20.15| 20:15 06-01-2025 |45663.84375|45663,8333333333";
        for time in times.split('|') {
            assert_eq!(hour(time), Some(20), "{time}");
        }
        let around_twelve = ["12:05 AM", "0:05", "12:05 PM", "12:05", "1:05 am"].map(hour);
        assert_eq!(around_twelve, [0, 0, 12, 12, 1].map(Some));
    }

    #[test]
    fn no_hour_is_guessed() {
        let times = "|2025-01-06|06.01.25|Mon 06.01.25|2025-01-06+05:30|1736151300|45663|8|8.15|\
            24:00|8:60|8:15:75|8:5|8:15:1|123:15:00|13:15 AM|0:15 PM|8:15 evening|下午 8:15|8:15 am pm";
        for time in times.split('|') {
            assert_eq!(hour(time), None, "{time}");
        }
    }
}
