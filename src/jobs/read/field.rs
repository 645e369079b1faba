//! One value of a record, as every reader lends it.

use std::ops::Range;

/// For each length, the bits of that many bytes of a vector.
pub const KEPT: [u128; 17] = {
    let mut kept = [0; 17];
    let mut length = 1;
    while length <= 16 {
        kept[length] = u128::MAX >> (8 * (16 - length));
        length += 1;
    }
    kept
};

/// A field without its quotes.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    /// The field and whatever follows it, so that a vector can be loaded from its start. After
    /// a field that was quoted comes a quote.
    pub onward: &'a [u8],
    pub length: usize,
}

impl<'a> Field<'a> {
    /// What a record has for a field that it lacks.
    pub const ABSENT: Self = Self { onward: &[], length: 0 };

    #[inline(always)]
    pub fn within(text: &'a [u8], range: Range<usize>) -> Self {
        Self { onward: &text[range.start..], length: range.end - range.start }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.onward[..self.length]
    }

    pub fn is_absent(self) -> bool {
        self.onward.is_empty()
    }

    #[inline]
    pub fn is_quoted(self) -> bool {
        self.onward.get(self.length) == Some(&b'"')
    }

    /// Without the white space around it, unless that was inside quotes.
    #[inline(always)]
    pub fn unpadded(self) -> Self {
        let (start, length) = match *self.bytes() {
            [..=b' ', ..] | [.., ..=b' '] => trim(self.onward, self.length),
            _ => return self,
        };
        Self { onward: &self.onward[start..], length }
    }
}

/// The start and the length. A `Field` is too large for registers, and one that passes through
/// memory for a rare call stalls the processor for every record.
#[cold]
#[inline(never)]
fn trim(onward: &[u8], length: usize) -> (usize, usize) {
    let (field, text) = (Field { onward, length }, &onward[..length]);
    match field.is_quoted() {
        true => (0, length),
        false => (length - text.trim_ascii_start().len(), text.trim_ascii().len()),
    }
}

/// The wanted fields of a record that names its fields, each as written or decoded.
#[derive(Default)]
pub struct Values {
    /// For each field, where it is written, if the record has it.
    pub(super) ranges: Vec<Option<Range<usize>>>,
    /// For each field with escapes, its place and where it is in `decoded`.
    rewritten: Vec<(usize, Range<usize>)>,
    decoded: Vec<u8>,
}

impl Values {
    pub(super) fn new(count: usize) -> Self {
        Self { ranges: vec![None; count], ..Self::default() }
    }

    /// Takes what `decode` makes of each field that `is_plain` turns down.
    #[inline(always)]
    pub(super) fn decode<E>(
        &mut self,
        text: &[u8],
        is_plain: impl Fn(Field) -> bool,
        decode: impl Fn(&[u8], &mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.rewritten.clear();
        self.decoded.clear();
        for (place, range) in self.ranges.iter().enumerate() {
            if let &Some(Range { start, end }) = range
                && !is_plain(Field::within(text, start..end))
            {
                let (raw, start) = (&text[start..end], self.decoded.len());
                decode(raw, &mut self.decoded)?;
                self.rewritten.push((place, start..self.decoded.len()));
                self.decoded.push(b'"');
            }
        }
        Ok(())
    }

    /// The field at `place` among those asked for, of the record in `text`.
    #[inline(always)]
    pub(super) fn get<'a>(&'a self, text: &'a [u8], place: usize) -> Field<'a> {
        let Some(written) = &self.ranges[place] else { return Field::ABSENT };
        let (text, range) = match self.rewritten.iter().find(|(other, _)| *other == place) {
            Some((_, range)) => (&self.decoded[..], range),
            None => (text, written),
        };
        Field::within(text, range.start..range.end)
    }
}

/// A row of XML or a line of JSON.
pub struct Record<'a> {
    pub(super) text: &'a [u8],
    pub(super) values: &'a Values,
    pub source: super::Excerpt<'a>,
}

impl<'a> Record<'a> {
    /// The decoded field at `place` among those asked for.
    #[inline(always)]
    pub fn field(&self, place: usize) -> Field<'a> {
        self.values.get(self.text, place)
    }
}
