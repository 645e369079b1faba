//! A record that names its own fields: an XML element or a JSON object.

use std::ops::Range;

use super::{Excerpt, Field};

/// The wanted fields of a record that names its fields, each as written or decoded.
#[derive(Default)]
pub struct FieldValues {
    /// For each field, where it is written, if the record has it.
    pub(super) ranges: Vec<Option<Range<usize>>>,
    /// For each field with escapes, its place and where it is in `decoded`.
    rewritten: Vec<(usize, Range<usize>)>,
    decoded: Vec<u8>,
}

impl FieldValues {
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
    pub(super) values: &'a FieldValues,
    pub source: Excerpt<'a>,
}

impl<'a> Record<'a> {
    /// The decoded field at `place` among those asked for.
    #[inline(always)]
    pub fn field(&self, place: usize) -> Field<'a> {
        self.values.get(self.text, place)
    }
}
