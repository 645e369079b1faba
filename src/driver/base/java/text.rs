//! Java's strings: decoding, order, length and hash.

use std::borrow::Cow;
use std::cmp::Ordering;

/// Decodes UTF-8 as Java does. Unlike Rust, it gives one U+FFFD for an encoded surrogate.
pub fn decode(mut bytes: &[u8]) -> Cow<'_, str> {
    let mut text = String::new();
    loop {
        let error = match std::str::from_utf8(bytes) {
            Ok(rest) if text.is_empty() => return rest.into(),
            Ok(rest) => return (text + rest).into(),
            Err(error) => error,
        };
        let (valid, rest) = bytes.split_at(error.valid_up_to());
        text += &String::from_utf8_lossy(valid);
        text.push(char::REPLACEMENT_CHARACTER);
        let invalid = match rest {
            [0xED, 0xA0..=0xBF, 0x80..=0xBF, ..] => 3,
            [0xED, 0xA0..=0xBF, ..] => 2,
            _ => error.error_len().unwrap_or(rest.len()),
        };
        bytes = &rest[invalid..];
    }
}

/// `String.trim`: strips spaces and control characters.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|character| character <= ' ')
}

/// `String.compareTo`.
pub fn utf16_order(a: &str, b: &str) -> Ordering {
    a.encode_utf16().cmp(b.encode_utf16())
}

/// The first `units` UTF-16 units. Half a surrogate pair shows as `?`, as when Java writes it.
pub fn cut(text: &str, units: usize) -> String {
    char::decode_utf16(text.encode_utf16().take(units)).map(|unit| unit.unwrap_or('?')).collect()
}

/// Continues `hash = 31 * hash + byte` over signed bytes.
#[inline]
pub fn hash(start: i32, bytes: &[u8]) -> i32 {
    let step = |hash: i32, &byte: &u8| hash.wrapping_mul(31).wrapping_add(i32::from(byte as i8));
    // Taking eight bytes at a step lets the processor run their multiplications in parallel.
    let (eights, rest) = bytes.as_chunks::<8>();
    let leap = |hash: i32, eight: &[u8; 8]| {
        hash.wrapping_mul(31i32.wrapping_pow(8)).wrapping_add(eight.iter().fold(0, step))
    };
    rest.iter().fold(eights.iter().fold(start, leap), step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_agrees_with_one_step_at_a_time() {
        let mut random = fastrand::Rng::with_seed(5);
        for length in 0..100 {
            let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            let plain = bytes.iter().fold(1i64, |h, &b| (31 * h + i64::from(b as i8)) % (1 << 32));
            assert_eq!(hash(1, &bytes), plain as i32);
        }
    }

    #[test]
    fn an_encoded_surrogate_is_one_replacement() {
        assert_eq!(
            decode(b"a\xED\xA0\x80b\xED\xA0c\xC0\x80\xE2\x82"),
            "a\u{FFFD}b\u{FFFD}c\u{FFFD}\u{FFFD}\u{FFFD}"
        );
    }
}
