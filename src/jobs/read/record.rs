//! A record that names its own fields: an XML element or a JSON object.

use std::ops::Range;

use super::{Excerpt, Field};

/// The requested fields of the current record. A field is copied only if it has escapes.
#[derive(Default)]
pub struct FieldValues {
    /// Each field's range in the input, or None if the record lacks it.
    pub(super) ranges: Vec<Option<Range<usize>>>,
    /// For each field with escapes, its place and where it is in `decoded`.
    rewritten: Vec<(usize, Range<usize>)>,
    decoded: Vec<u8>,
}

impl FieldValues {
    pub(super) fn new(count: usize) -> Self {
        Self { ranges: vec![None; count], ..Self::default() }
    }

    /// Decodes each field for which `is_plain` is false.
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

    /// Returns the requested field number `place` of the record in `text`.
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
    pub(super) values: &'a FieldValues,
    pub source: Excerpt<'a>,
}

impl<'a> Record<'a> {
    /// Returns the requested field number `place`, decoded.
    #[inline(always)]
    pub fn field(&self, place: usize) -> Field<'a> {
        self.values.get(self.text, place)
    }
}
