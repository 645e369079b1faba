//! The rules of Streaming's text protocol that tasks and the driver share.

use memchr::{memchr, memmem};
use wide::u8x16;

pub(crate) const BOM: &[u8] = b"\xEF\xBB\xBF";
/// Hadoop adds a counter of this name, in any group, to its own `Bytes Read`.
pub(crate) const TAKEN_COUNTER_NAME: &str = "MAP_INPUT_BYTES";

/// The environment variable that carries a property (`PipeMapRed.safeEnvVarName`).
pub(crate) fn variable_name(property: &str) -> String {
    let safe = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() => char::from(byte),
        _ => '_',
    };
    property.encode_utf16().map(safe).collect()
}

/// Cuts a line into key and value at the `fields`th separator.
#[derive(Clone, Debug)]
pub(crate) struct KeySplit {
    /// Never empty.
    pub(crate) separator: Vec<u8>,
    /// At least 1.
    pub(crate) fields: usize,
}

impl KeySplit {
    /// As [`Self::split`], for the line that is the first `length` bytes of `onward`. For a short
    /// key, a call to `memchr` costs more than the search.
    #[inline(always)]
    pub(crate) fn split_first<'a>(&self, onward: &'a [u8], length: usize) -> (&'a [u8], &'a [u8]) {
        let line = &onward[..length];
        if let (&[byte], 1) = (&self.separator[..], self.fields)
            && let Some(&head) = onward.first_chunk()
            && let found @ 1.. = u8x16::from_array(head).simd_eq(u8x16::splat(byte)).to_bitmask()
            && let Some((key, [_, value @ ..])) =
                line.split_at_checked(found.trailing_zeros() as usize)
        {
            return (key, value);
        }
        self.split(line)
    }

    /// Returns the key and the value. If the line has too few separators, all of it is the key.
    #[inline]
    pub(crate) fn split<'a>(&self, line: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        let mut value_start = 0;
        for _ in 0..self.fields {
            let found = match self.separator[..] {
                [byte] => memchr(byte, &line[value_start..]),
                _ => memmem::find(&line[value_start..], &self.separator),
            };
            match found {
                Some(at) => value_start += at + self.separator.len(),
                None => return (line, &[]),
            }
        }
        let key_end = value_start - self.separator.len();
        (&line[..key_end], &line[value_start..])
    }
}

/// Turns each CR and CRLF of a stream into LF, since Hadoop ends a line at any of the three.
#[derive(Default)]
pub(crate) struct LineEnds {
    /// The last piece ended in CR, so an LF at the head of the next is part of that ending.
    after_cr: bool,
}

impl LineEnds {
    /// Rewrites the next piece of the stream in place, and returns its new length.
    pub(crate) fn normalize(&mut self, piece: &mut [u8]) -> usize {
        let (mut read, mut written) = (0, 0);
        while read < piece.len() {
            if std::mem::take(&mut self.after_cr) && piece[read] == b'\n' {
                read += 1;
                continue;
            }
            let cr = memchr(b'\r', &piece[read..]);
            let length = cr.map_or(piece.len() - read, |at| at + 1);
            if read != written {
                piece.copy_within(read..read + length, written);
            }
            read += length;
            written += length;
            if cr.is_some() {
                piece[written - 1] = b'\n';
                self.after_cr = true;
            }
        }
        written
    }
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;

    #[test]
    fn line_ends_do_not_depend_on_where_the_stream_is_cut() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let text: Vec<u8> =
                (0..random.usize(..24)).map(|_| b"a\r\n"[random.usize(..3)]).collect();
            let (mut ends, mut got) = (LineEnds::default(), Vec::new());
            for piece in text.clone().chunks_mut(random.usize(1..9)) {
                let length = ends.normalize(piece);
                got.extend_from_slice(&piece[..length]);
            }
            assert_eq!(got, text.replace("\r\n", "\n").replace("\r", "\n"));
        }
    }

    #[test]
    fn a_character_outside_the_basic_plane_is_two_underscores() {
        assert_eq!(variable_name("my.Key-1/é😀"), "my_Key_1____");
    }
}
