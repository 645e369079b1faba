//! Finds the date in a timestamp. If the day and the month could be swapped, it reports that and
//! does not guess.

use bstr::ByteSlice;
use chrono::{DateTime, Datelike, Days, NaiveDate, Timelike};

use super::Hour;
use super::tokens::{Tokens, month_named};

/// How to read a date whose format is ambiguous.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateFormat {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
    /// Year, month, day
    Ymd,
    /// Seconds, milliseconds, microseconds or nanoseconds since 1970, in UTC
    Unix,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Date {
    pub year: u16,
    pub month: u8,
    /// None in `2025-01` and `Jan 2025`.
    pub day: Option<u8>,
}

impl From<NaiveDate> for Date {
    fn from(date: NaiveDate) -> Self {
        Self { year: date.year() as u16, month: date.month() as u8, day: Some(date.day() as u8) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateError {
    Unreadable,
    /// The text means different dates under different [`DateFormat`]s.
    Ambiguous,
}

/// A run of digits: its offset and its length.
#[derive(Clone, Copy)]
pub struct Digits(u8, u8);

impl Digits {
    #[inline(always)]
    fn read(self, text: &[u8]) -> u32 {
        let digits = &text[self.0.into()..][..self.1.into()];
        digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
    }

    /// Two digits are a year from 1969 to 2068, as in POSIX.
    #[inline(always)]
    fn year(self, text: &[u8]) -> u32 {
        match (self.1, self.read(text)) {
            (4, year) => year,
            (_, year) => year + if year < 69 { 2000 } else { 1900 },
        }
    }
}

/// Where a date's digits are. It is the same for all dates that differ only in their digits.
#[derive(Clone, Copy)]
pub enum DateLayout {
    Numbered {
        year: Digits,
        month: Digits,
        day: Option<Digits>,
    },
    Named {
        year: Digits,
        month: u8,
        day: Option<Digits>,
    },
    /// The day and the month come in either order, and only their values can tell.
    Either {
        year: Digits,
        pair: [Digits; 2],
    },
    /// The year has two digits, and nothing shows which of the numbers it is.
    Ambiguous,
    /// A spreadsheet's count of days, such as 45663.
    Serial(Digits),
}

impl DateLayout {
    #[inline(never)]
    pub fn find(text: &[u8], format: Option<DateFormat>) -> Option<Self> {
        let text = text.to_str().ok()?.trim_end();
        let tokens = Tokens::of(text)?;
        let first = usize::from(tokens.kinds.first() == Some(&b' '));
        let part = |from, length| Digits(tokens.offsets[first] + from, length);
        match tokens.kinds[first..] {
            [b'5'] | [b'5', b'.' | b',', b'1'..=b'9'] => return Some(Self::Serial(part(0, 5))),
            [b'8'] | [b'8', b'T' | b' ', ..] => return Some(Self::compact(part, format)),
            [b'4', b'-' | b'/', length @ (b'1' | b'2')] => {
                let month = part(5, length - b'0');
                return Some(Self::Numbered { year: part(0, 4), month, day: None });
            }
            _ => {}
        }
        let mut words = (0..tokens.kinds.len()).filter(|&at| tokens.kinds[at] == b'w');
        match words.find_map(|at| month_named(&text[tokens.offsets[at].into()..])) {
            Some(month) => Self::around_name(&tokens, month, format),
            None => Self::numbered(&tokens, format),
        }
    }

    fn compact(part: impl Fn(u8, u8) -> Digits, format: Option<DateFormat>) -> Self {
        let (year, month, day) = match format {
            Some(DateFormat::Dmy) => (4, 2, 0),
            Some(DateFormat::Mdy) => (4, 0, 2),
            _ => (0, 4, 6),
        };
        Self::Numbered { year: part(year, 4), month: part(month, 2), day: Some(part(day, 2)) }
    }

    /// Finds three numbers with the same mark between them. A match with a four-digit year is
    /// preferred to one such as `20.15.00`, which may be a time.
    fn numbered(tokens: &Tokens, format: Option<DateFormat>) -> Option<Self> {
        let triples = tokens.kinds.windows(5).enumerate().filter(|(_, kinds)| match **kinds {
            [b'4', mark, b'1' | b'2', again, b'1' | b'2']
            | [b'1' | b'2', mark, b'1' | b'2', again, b'2' | b'4'] => {
                mark == again && b"-/.".contains(&mark)
            }
            _ => false,
        });
        let (at, _) = triples.min_by_key(|(_, kinds)| !kinds.contains(&b'4'))?;
        let [first, second, third] = [0, 2, 4].map(|step| digits(tokens, at + step));
        let (year, month, day) = match (first.1, third.1, format) {
            (4, ..) | (2, 2, Some(DateFormat::Ymd)) => (first, second, third),
            (.., Some(DateFormat::Dmy)) => (third, second, first),
            (.., Some(DateFormat::Mdy)) => (third, first, second),
            (_, 4, _) => return Some(Self::Either { year: third, pair: [first, second] }),
            _ => return Some(Self::Ambiguous),
        };
        Some(Self::Numbered { year, month, day: Some(day) })
    }

    fn around_name(tokens: &Tokens, month: u8, format: Option<DateFormat>) -> Option<Self> {
        let kinds = &tokens.kinds;
        let is_of_date = |&at: &usize| match (&kinds[..at], &kinds[at..]) {
            ([.., b':' | b'+'] | [.., b' ', b'-'] | [.., b'2', b'.'], _) => false,
            (_, [b'4', ..]) => true,
            (_, [_, b':', ..] | [_, b'.', b'2', ..]) => false,
            (_, [b'1' | b'2', rest @ ..]) => !matches!(rest.trim_ascii_start(), [b'a' | b'p', ..]),
            _ => false,
        };
        let numbers = (0..kinds.len()).filter(is_of_date).map(|at| digits(tokens, at));
        let (year, day) = match (&Vec::from_iter(numbers)[..], format) {
            (&[year @ Digits(_, 4)], _) => (year, None),
            (&[year @ Digits(_, 4), day @ Digits(_, ..=2), ..], _)
            | (&[day @ Digits(_, ..=2), year @ Digits(_, 4), ..], _)
            | (&[year @ Digits(_, 2), day @ Digits(_, ..=2)], Some(DateFormat::Ymd))
            | (&[day @ Digits(_, ..=2), year], Some(DateFormat::Dmy | DateFormat::Mdy)) => {
                (year, Some(day))
            }
            ([Digits(_, ..=2), _], _) => return Some(Self::Ambiguous),
            _ => return None,
        };
        Some(Self::Named { year, month, day })
    }

    /// Reads the date from `text`, which must have the shape that this layout was found in.
    #[inline(always)]
    pub fn date(self, text: &[u8]) -> Result<Date, DateError> {
        let read = |digits: Digits| digits.read(text);
        let (year, month, day) = match self {
            Self::Numbered { year, month, day } => (year, read(month), day.map(read)),
            Self::Named { year, month, day } => (year, month.into(), day.map(read)),
            Self::Either { year, pair } => match pair.map(read) {
                [day, month] if day > 12 || day == month => (year, month, Some(day)),
                [month, day] if day > 12 || day * month == 0 => (year, month, Some(day)),
                _ => return Err(DateError::Ambiguous),
            },
            Self::Ambiguous => return Err(DateError::Ambiguous),
            Self::Serial(days) => {
                let origin = NaiveDate::from_ymd_opt(1899, 12, 30);
                let date = origin.map(|origin| origin + Days::new(read(days).into()));
                return date.map(Date::from).ok_or(DateError::Unreadable);
            }
        };
        let year = year.year(text);
        NaiveDate::from_ymd_opt(year as i32, month, day.unwrap_or(1))
            .map(|_| Date { year: year as u16, month: month as u8, day: day.map(|day| day as u8) })
            .ok_or(DateError::Unreadable)
    }
}

fn digits(tokens: &Tokens, at: usize) -> Digits {
    Digits(tokens.offsets[at], tokens.kinds[at] - b'0')
}

/// Parses a Unix time between 1973 and 2286. In that range, the number of digits shows the unit.
pub fn unix_time(text: &[u8]) -> Option<(Date, Hour)> {
    let text = text.trim_ascii();
    let (whole, fraction) = text.split_once_str(".").unwrap_or((text, b""));
    if !matches!(whole.len(), 9 | 10 | 12 | 13 | 15 | 16 | 18 | 19)
        || !whole.iter().chain(fraction).all(u8::is_ascii_digit)
    {
        return None;
    }
    let seconds = Digits(0, 9).read(whole).into();
    let seconds = match whole.len() % 3 {
        0 => seconds,
        _ => seconds * 10 + i64::from(whole[9] - b'0'),
    };
    let time = DateTime::from_timestamp(seconds, 0)?;
    Some((time.date_naive().into(), Hour(time.hour() as u8)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATE: Date = Date { year: 2025, month: 1, day: Some(6) };

    fn assert_all(dates: &str, format: Option<DateFormat>, expected: Result<Date, DateError>) {
        for text in dates.split('|') {
            let layout = DateLayout::find(text.as_bytes(), format).ok_or(DateError::Unreadable);
            assert_eq!(layout.and_then(|found| found.date(text.as_bytes())), expected, "{text}");
        }
    }

    #[test]
    fn spellings_of_one_date_agree() {
        let dates = "2025-01-06| 2025/1/6 |2025.01.06 20.15.00|20.15.00 2025.01.06|20250106|\
            2025-01-06T23:15:00-08:00|20250106T201500Z|06/Jan/2025:20:15:00 -0800|6 January 2025|\
            Jan 6th, 2025 at 8:15 PM|Mon Jan  6 20:15:00 +0530 2025|8 pm, 6. Jan. 2025|06-JAN-2025|\
            2025 Jan 6|45663|45663,84375";
        assert_all(dates, None, Ok(DATE));
        assert_all("06/01/2025|6.1.25 8:15|06-Jan-25|06012025", Some(DateFormat::Dmy), Ok(DATE));
        assert_all("1/6/2025 8:15 PM|01-06-25|2025-01-06", Some(DateFormat::Mdy), Ok(DATE));
        assert_all("25-01-06|25 Jan 06", Some(DateFormat::Ymd), Ok(DATE));
        assert_all("2025-01|Jan 2025", None, Ok(Date { day: None, ..DATE }));
    }

    #[test]
    fn a_day_and_a_month_that_could_be_swapped_are_not_guessed() {
        assert_all("06/01/2025|1.6.2025|13/01/25|06-Jan-25", None, Err(DateError::Ambiguous));
        assert_all("13/01/2025|1/13/2025", None, Ok(Date { day: Some(13), ..DATE }));
        assert_all("1/13/2025", Some(DateFormat::Dmy), Err(DateError::Unreadable));
    }

    #[test]
    fn what_is_no_date_is_refused() {
        let dates = "|8:15|2025|2025-02-30|2025-13-01|13/13/2025|0/1/2025|Jan 6|1736151300|soon";
        assert_all(dates, None, Err(DateError::Unreadable));
    }

    #[test]
    fn a_unix_time_may_have_any_usual_unit() {
        for text in ["1736151300", "1736151300.25", "1736151300000", "1736151300000000000"] {
            assert_eq!(unix_time(text.as_bytes()), Some((DATE, Hour(8))), "{text}");
        }
        assert_eq!(unix_time(b"17361513000"), None);
    }
}
