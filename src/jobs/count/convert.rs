//! Converts a field to a number, or to a part of a time.

use super::terms::Function;
use crate::jobs::read::{Field, ShapeMemo};
use crate::jobs::value::decimal::Decimal;
use crate::jobs::value::number::{self, Amount, Currency, DecimalMark, Evidence};
use crate::jobs::value::time::{
    Date, DateError, DateFormat, DateLayout, Hour, TimeLayout, unix_time, zone,
};

/// What stands for a missing number, in any letter case.
const NULLS: [&str; 5] = ["NA", "N/A", "NULL", "NaN", "\\N"];

/// Why a field cannot be converted. `Number` and `Time` make a bad record, and the others fail the
/// task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldError {
    Number,
    Time,
    AmbiguousMark,
    AmbiguousDate,
    UnixTime,
    NoZone,
    SecondCurrency,
    Fraction,
}

/// Whether a field of a column of numbers has no value. `others` are the texts of `--null`.
pub fn is_null(text: &[u8], others: &[String]) -> bool {
    let text = text.trim_ascii();
    let mut nulls = NULLS.into_iter().chain(others.iter().map(String::as_str));
    text.is_empty() || nulls.any(|null| text.eq_ignore_ascii_case(null.as_bytes()))
}

/// How one column writes its numbers.
#[derive(Clone)]
pub struct Notation<'a> {
    /// None if the head of the file has whole numbers only.
    pub mark: Option<DecimalMark>,
    /// The only currency that the column may have.
    pub currency: Option<Currency>,
    /// The head of the file is being read, so the first currency becomes the column's.
    pub adopts_currency: bool,
    /// In JSON, an unquoted number always has a decimal point, whatever mark the strings use.
    pub is_json: bool,
    pub nulls: &'a [String],
    /// One of `nulls` may be a number, such as -999, which the fast path would take for a value.
    pub has_numeric_null: bool,
}

impl Notation<'_> {
    pub const HINT: &'static str = "say what marks decimals: --decimal point or --decimal comma";

    /// Parses a number. Returns None for a field that has no value.
    #[inline(always)]
    pub fn read(&mut self, field: Field) -> Result<Option<Decimal>, FieldError> {
        match self.plain(field) {
            Some(number) if !self.has_numeric_null => Ok(Some(number)),
            _ => self.read_any(field.bytes(), self.mark_of(field)),
        }
    }

    /// The fast path, for plain digits with an optional minus sign and decimal mark.
    #[inline(always)]
    pub fn plain(&self, field: Field) -> Option<Decimal> {
        let mark = self.mark_of(field);
        let number =
            Decimal::plain(field.onward, field.length, mark.map_or(b'.', DecimalMark::byte))?;
        (mark.is_some() || number.scale != 3).then_some(number)
    }

    #[inline(always)]
    fn mark_of(&self, field: Field) -> Option<DecimalMark> {
        if self.is_json && !field.is_quoted() { Some(DecimalMark::Point) } else { self.mark }
    }

    #[inline(never)]
    fn read_any(
        &mut self,
        text: &[u8],
        mark: Option<DecimalMark>,
    ) -> Result<Option<Decimal>, FieldError> {
        if is_null(text, self.nulls) {
            return Ok(None);
        }
        let text = number::decode(text);
        let amount = Amount::of(&text);
        let evidence = mark.map_or_else(|| amount.evidence(), Evidence::For);
        let number = amount.value(evidence.mark()).ok_or(FieldError::Number)?;
        if mark.is_none() && !matches!(evidence, Evidence::None | Evidence::For(DecimalMark::Point))
        {
            return Err(FieldError::AmbiguousMark);
        }
        if self.adopts_currency {
            self.currency = self.currency.or(amount.currency);
        }
        if amount.currency.is_some() && amount.currency != self.currency {
            return Err(FieldError::SecondCurrency);
        }
        Ok(Some(number))
    }
}

/// Evaluates `hour()`, `day()`, `month()` and `lower()`.
pub struct Functions {
    format: Option<DateFormat>,
    in_utc: bool,
    /// The first time whose offset from UTC was not applied, for the note at the end of the task.
    pub zoned: Option<Vec<u8>>,
    /// The caches are allocated on first use.
    time_layouts: Option<ShapeMemo<Option<TimeLayout>, 3>>,
    date_layouts: Option<ShapeMemo<Option<DateLayout>, 3>>,
    /// The last result, and room for a vector that is loaded from it.
    result: Vec<u8>,
}

impl Functions {
    pub fn new(format: Option<DateFormat>, in_utc: bool) -> Self {
        Self {
            format,
            in_utc,
            zoned: None,
            time_layouts: None,
            date_layouts: None,
            result: Vec::new(),
        }
    }

    /// Any function of an empty field is empty.
    #[inline(always)]
    pub fn apply<'a>(
        &'a mut self,
        function: Option<Function>,
        field: Field<'a>,
    ) -> Result<Field<'a>, FieldError> {
        let Some(function) = function.filter(|_| field.length > 0) else { return Ok(field) };
        let length = self.call(function, field.onward, field.length)?;
        Ok(Field { onward: &self.result, length })
    }

    /// Writes the result to `self.result`, and returns its length. The field is passed as two
    /// arguments so that it stays in registers.
    #[inline(never)]
    fn call(
        &mut self,
        function: Function,
        onward: &[u8],
        length: usize,
    ) -> Result<usize, FieldError> {
        let field = Field { onward, length };
        let two = |number: u8| [b'0' + number / 10, b'0' + number % 10];
        let mut text = *b"0000-00-00\0\0\0\0\0\0";
        self.result.clear();
        let length = match function {
            Function::Lower => {
                for chunk in field.bytes().utf8_chunks() {
                    self.result.extend_from_slice(chunk.valid().to_lowercase().as_bytes());
                    self.result.extend_from_slice(chunk.invalid());
                }
                self.result.len()
            }
            Function::Hour => {
                let hour = if self.in_utc { self.utc(field)?.1 } else { self.hour(field)? };
                text[..2].copy_from_slice(&two(hour.0));
                2
            }
            Function::Day | Function::Month => {
                let Date { year, month, day } =
                    if self.in_utc { self.utc(field)?.0 } else { self.date(field)? };
                let day = if function == Function::Day { day.ok_or(FieldError::Time)? } else { 0 };
                for (at, number) in
                    [(0, (year / 100) as u8), (2, (year % 100) as u8), (5, month), (8, day)]
                {
                    text[at..at + 2].copy_from_slice(&two(number));
                }
                if function == Function::Day { 10 } else { 7 }
            }
        };
        self.result.extend_from_slice(&text);
        Ok(length)
    }

    #[inline]
    fn time_layout(&mut self, field: Field) -> Option<TimeLayout> {
        self.time_layouts.get_or_insert_default().get(field, |text| {
            note_zone(&mut self.zoned, text);
            TimeLayout::find(text)
        })
    }

    #[inline]
    fn hour(&mut self, field: Field) -> Result<Hour, FieldError> {
        match self.time_layout(field).and_then(|layout| layout.hour(field.bytes())) {
            Some(hour) => Ok(hour),
            None => Ok(self.unix(field)?.1),
        }
    }

    #[inline]
    fn date(&mut self, field: Field) -> Result<Date, FieldError> {
        let date_layouts = self.date_layouts.get_or_insert_default();
        let layout = date_layouts.get(field, |text| {
            note_zone(&mut self.zoned, text);
            DateLayout::find(text, self.format)
        });
        match layout.map(|layout| layout.date(field.bytes())) {
            Some(Ok(date)) => Ok(date),
            Some(Err(DateError::Ambiguous)) => Err(FieldError::AmbiguousDate),
            Some(Err(DateError::Unreadable)) | None => Ok(self.unix(field)?.0),
        }
    }

    fn utc(&mut self, field: Field) -> Result<(Date, Hour), FieldError> {
        let Some(layout) = self.time_layout(field) else { return self.unix(field) };
        let (text, date, hour) = (field.bytes(), self.date(field)?, self.hour(field)?);
        let offset = zone::offset(text).ok_or(FieldError::NoZone)?;
        zone::in_utc(date, hour, layout.minute(text), offset).ok_or(FieldError::Time)
    }

    fn unix(&self, field: Field) -> Result<(Date, Hour), FieldError> {
        let time = unix_time(field.bytes()).ok_or(FieldError::Time)?;
        if self.format == Some(DateFormat::Unix) { Ok(time) } else { Err(FieldError::UnixTime) }
    }
}

/// Remembers the first time that has an offset. It runs only on a cache miss, so most records do
/// not pay for it.
fn note_zone(zoned: &mut Option<Vec<u8>>, text: &[u8]) {
    if zoned.is_none() && zone::offset(text).is_some_and(|minutes| minutes != 0) {
        *zoned = Some(text.to_vec());
    }
}
