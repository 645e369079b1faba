//! One value of a record, borrowed from a reader's buffer.

use std::ops::Range;

/// `PREFIX_MASKS[n]` selects the first `n` bytes of a 16-byte vector.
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
    /// The field and the bytes after it, so that a vector can be loaded from its start. If the
    /// field was quoted, the byte after it is a quote.
    pub onward: &'a [u8],
    pub length: usize,
}

impl<'a> Field<'a> {
    /// Stands for a field that the record lacks.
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

    /// Trims the white space around the field, unless the field was quoted.
    #[inline(always)]
    pub fn unpadded(self) -> Self {
        let (start, length) = match *self.bytes() {
            [..=b' ', ..] | [.., ..=b' '] => trim(self.onward, self.length),
            _ => return self,
        };
        Self { onward: &self.onward[start..], length }
    }
}

/// Returns the start and the length of the trimmed field. It takes no `Field`, because that would
/// be passed through memory, which stalls every record for the sake of a rare call.
#[cold]
#[inline(never)]
fn trim(onward: &[u8], length: usize) -> (usize, usize) {
    let (field, text) = (Field { onward, length }, &onward[..length]);
    match field.is_quoted() {
        true => (0, length),
        false => (length - text.trim_ascii_start().len(), text.trim_ascii().len()),
    }
}
