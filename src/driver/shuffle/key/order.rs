//! Each comparator is encoded as a prefix in front of the key, so the shuffle only compares bytes.

use bstr::ByteSlice;

use super::fields::KeyFields;
use super::numeric;
use crate::driver::format::record::Writable;
use crate::driver::shuffle::bytes::Span;
use crate::scan::{Lanes, short_mask};

// No encoded field is a prefix of another. A text is encoded as its own bytes and then `TEXT_END`,
// so anything that must sort before every text has to start with a zero too.
const MISSING: [u8; 3] = [0, 0, 0];
const BACKWARDS: [u8; 3] = [0, 0, 1];
pub const TEXT_END: [u8; 2] = [0, 1];
const ZERO_IN_TEXT: [u8; 2] = [0, 2];

#[derive(Clone)]
pub enum Order {
    /// Keys compare as unsigned bytes, and need no prefix.
    Bytes,
    Number(Writable),
    DecreasingLong,
    /// `KeyFieldBasedComparator`, with scratch space for the positions of separators.
    Fields(KeyFields, Vec<usize>),
}

impl Order {
    /// The order of the key type's own comparator.
    pub fn natural(key: Writable) -> Self {
        if key.is_bytes() { Self::Bytes } else { Self::Number(key) }
    }

    pub fn by_fields(fields: KeyFields) -> Self {
        Self::Fields(fields, Vec::new())
    }

    /// Appends bytes that, followed by the key itself, sort as the comparator says. Keys that it
    /// finds equal thus come in byte order, which is one of the orders that Hadoop allows.
    ///
    /// Returns the number of bytes that the prefix and the key have in common at their start, which
    /// need not be stored twice. Keys with equal prefixes get the same number.
    #[inline(always)]
    pub fn write_prefix(&mut self, key: Span, out: &mut Vec<u8>) -> usize {
        match self {
            Self::Bytes => {}
            Self::Number(kind) => out.extend_from_slice(&kind.sortable(key.bytes())),
            Self::DecreasingLong => {
                out.extend(Writable::Long.sortable(key.bytes()).map(|byte| !byte))
            }
            Self::Fields(fields, marks) => return write_fields(fields, marks, key, out),
        }
        0
    }
}

#[inline(always)]
fn write_fields(fields: &KeyFields, marks: &mut Vec<usize>, key: Span, out: &mut Vec<u8>) -> usize {
    let mut shared = None;
    fields.select(
        key.bytes(),
        marks,
        #[inline(always)]
        |spec, range| {
            let (part, mut verbatim) = (out.len(), 0);
            match range {
                None => out.extend_from_slice(&MISSING),
                Some((start, end)) if spec.numeric => {
                    let key = key.bytes();
                    numeric::encode(&key[start..end.max(start)], key[start], spec.reverse, out)
                }
                Some((start, end)) if start <= end => {
                    verbatim = write_text(Span::new(key.onward, start..end), out)
                }
                // Hadoop compares such ranges by their negative lengths.
                Some((start, end)) => {
                    out.extend(BACKWARDS.into_iter().chain((!((start - end) as u32)).to_be_bytes()))
                }
            }
            if spec.reverse && !(spec.numeric && range.is_some()) {
                out[part..].iter_mut().for_each(|byte| *byte = !*byte);
            }
            let is_head = spec.start_field <= 1 && spec.start_byte == 1 && !spec.reverse;
            shared.get_or_insert(if is_head { verbatim } else { 0 });
        },
    );
    shared.unwrap_or(0)
}

/// Encodes `text`, and returns how many of its first bytes were written unchanged.
#[inline(always)]
fn write_text(text: Span, out: &mut Vec<u8>) -> usize {
    let has_zero = match text.length {
        ..=Lanes::WIDTH => short_mask(text.bytes(), 0) != 0,
        _ => text.bytes().contains(&0),
    };
    if has_zero {
        out.extend(text.bytes().replace([0], ZERO_IN_TEXT));
    } else {
        text.append_to(out);
    }
    out.extend_from_slice(&TEXT_END);
    if has_zero { 0 } else { text.length }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::base::notices::Notices;

    fn encoder(options: &str) -> impl FnMut(&str) -> Vec<u8> {
        let fields = KeyFields::new(options, b",".to_vec(), &Notices::silent()).unwrap();
        let mut order = Order::by_fields(fields);
        move |key| {
            let mut prefix = Vec::new();
            let shared = order.write_prefix(key.as_bytes().into(), &mut prefix);
            assert_eq!(prefix[..shared], key.as_bytes()[..shared]);
            prefix
        }
    }

    #[test]
    fn prefixes_order_as_comparing_field_by_field_does() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut row = || {
            let text: String =
                (0..random.usize(..4)).map(|_| ['\0', '\u{1}', 'é'][random.usize(..3)]).collect();
            let number = f64::from(random.i32(-200..200)) / [1.0, 8.0, 0.01][random.usize(..3)];
            let spelling = if random.bool() { format!("{number}") } else { format!("{number:.4}") };
            (format!("{text},{spelling},end"), text, number)
        };
        let (mut text_first, mut number_first) =
            (encoder("-k1,1 -k2,2nr"), encoder("-k2,2n -k1,1r"));
        for _ in 0..20_000 {
            let (a, b) = (row(), row());
            let (texts, numbers) = (a.1.cmp(&b.1), a.2.total_cmp(&b.2));
            assert_eq!(
                text_first(&a.0).cmp(&text_first(&b.0)),
                texts.then(numbers.reverse()),
                "{a:?} {b:?}"
            );
            assert_eq!(
                number_first(&a.0).cmp(&number_first(&b.0)),
                numbers.then(texts.reverse()),
                "{a:?} {b:?}"
            );
        }
    }

    #[test]
    fn an_open_ended_number_goes_on_into_the_next_field_after_a_point() {
        let keys = ["1.5,3", "1.5,4", "1.55,1", "2.0,3", "2.0,10000x"];
        let [a, b, c, d, e] = keys.map(encoder("-k1n"));
        assert!(a < b && b < c && c < e && e < d);
    }
}
