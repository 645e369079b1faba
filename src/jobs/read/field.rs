//! One value of a record, as every reader lends it.

use std::ops::Range;

/// For each length, the bits of that many bytes of a vector.
pub const PREFIX_MASKS: [u128; 17] = {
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
