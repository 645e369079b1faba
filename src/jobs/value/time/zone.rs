//! Reads and applies a time's offset from UTC, for `--utc`.

use chrono::{NaiveDate, TimeDelta, Timelike};

use super::{Date, Hour};

/// The minutes east of UTC, if the time has `Z`, `UTC`, `GMT`, `+05:30`, `-0800` or `+02`.
pub fn offset(text: &[u8]) -> Option<i64> {
    let is_clock = |pair: &[u8]| matches!(pair, [b':', _] | [b'T', b'0'..=b'9']);
    let after_clock = &text[text.windows(2).position(is_clock)?..];
    let zone =
        after_clock.iter().position(|byte| b"+-".contains(byte)).map(|at| &after_clock[at..]);
    let Some((sign, digits)) = zone.and_then(<[u8]>::split_first) else {
        let is_utc = ["Z", "UTC", "GMT"].iter().any(|name| text.ends_with(name.as_bytes()));
        return is_utc.then_some(0);
    };
    let number = |tens: u8, units: u8| {
        (tens.is_ascii_digit() && units.is_ascii_digit())
            .then(|| i64::from((tens - b'0') * 10 + units - b'0'))
    };
    let minutes = match *digits.split(|&byte| byte == b' ').next()? {
        [a, b, b':', c, d] | [a, b, c, d] => 60 * number(a, b)? + number(c, d)?,
        [a, b] => 60 * number(a, b)?,
        _ => return None,
    };
    (minutes <= 14 * 60).then_some(if *sign == b'-' { -minutes } else { minutes })
}

/// The date and the hour in UTC of a time that is `offset` minutes east of it.
pub fn in_utc(date: Date, hour: Hour, minute: u8, offset: i64) -> Option<(Date, Hour)> {
    let day = NaiveDate::from_ymd_opt(date.year.into(), date.month.into(), date.day?.into())?;
    let time = day.and_hms_opt(hour.0.into(), minute.into(), 0)? - TimeDelta::minutes(offset);
    let date = Date::from(time.date());
    (date.year < 10_000).then_some((date, Hour(time.hour() as u8)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_follows_the_clock_is_an_offset() {
        let times = [
            ("2025-01-06T08:15:00.5+05:30", Some(330)),
            ("06/Jan/2025:08:15:00 -0800", Some(-480)),
            ("Mon Jan 6 08:15:00 +02 2025", Some(120)),
            ("2025-01-06T08:15Z", Some(0)),
            ("20250106T201500Z", Some(0)),
            ("20250106T2015-0800", Some(-480)),
            ("2025-01-06 08:15", None),
            ("08:15 06-01-2025", None),
            ("2025-01-06", None),
        ];
        for (text, minutes) in times {
            assert_eq!(offset(text.as_bytes()), minutes, "{text}");
        }
    }
}
