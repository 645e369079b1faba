//! Bytes that sort as `KeyFieldBasedComparator` orders a numeric field.
//!
//! Hadoop's comparison is not a consistent order: `07 < 7`, though both tie with `7.0`. Where
//! it is consistent, this encoding agrees with it; elsewhere Hadoop's own result is undefined.
//!
//! ```text
//! | sign | count of whole digits | whole digits | 2 | rest | 0 |         with a fraction
//! | sign | count of whole digits | whole digits | 1 | tie  | rest | 0 |   without
//! ```
//!
//! Whole digits go two to a byte. Everything after the sign is inverted for a number below zero.
//! `tie` is the byte at which Hadoop's scan stops, and `rest` is what follows the point.

const NEGATIVE: u8 = 1;
pub const NOT_NEGATIVE: u8 = 2;
pub const WHOLE: u8 = 1;
const WITH_FRACTION: u8 = 2;

/// `lead` is the key's byte where `field` starts: the separator, if the field is empty.
pub fn encode(field: &[u8], lead: u8, reverse: bool, out: &mut Vec<u8>) {
    let (minus, unsigned) = field.strip_prefix(b"-").map_or((false, field), |rest| (true, rest));
    let (whole, after) = unsigned.split_at(count_digits(unsigned));
    let whole = &whole[whole.iter().take_while(|&&digit| digit == b'0').count()..];
    let rest = after.strip_prefix(b".");
    let has_fraction =
        rest.is_some_and(|rest| rest[..count_digits(rest)].iter().any(|&digit| digit != b'0'));
    let negative = minus && (has_fraction || !whole.is_empty());

    let sign = if negative { NEGATIVE } else { NOT_NEGATIVE };
    let flip = if negative == reverse { 0 } else { 0xFF };
    let count = whole.len().min(255) as u8;
    out.extend_from_slice(&[if reverse { !sign } else { sign }, count ^ flip]);
    if count == 255 {
        out.extend((whole.len() as u32).to_be_bytes().map(|byte| byte ^ flip));
    }
    let (pairs, odd) = whole.as_chunks();
    out.extend(pairs.iter().map(|[high, low]| (high << 4 | low & 15) ^ flip));
    out.extend(odd.first().map(|last| last << 4 ^ flip));
    if has_fraction {
        out.push(WITH_FRACTION ^ flip);
    } else {
        let tie = match rest {
            None if minus == negative => after.first().copied().unwrap_or(lead),
            _ if negative => b'-',
            _ => whole.first().copied().unwrap_or(b'0'),
        };
        // Hadoop compares these as signed bytes.
        out.extend_from_slice(&[WHOLE ^ flip, tie ^ 0x80 ^ flip]);
    }
    for &byte in rest.map_or(&[][..], significant) {
        out.push(if byte.is_ascii_digit() { byte } else { 1 } ^ flip);
    }
    out.push(flip);
}

/// After the point Hadoop skips equal bytes of any kind, so with an open end (`-k2n`) later
/// fields count. There a digit beats any other byte, and other bytes tie.
fn significant(rest: &[u8]) -> &[u8] {
    let ends_in_digit = rest.last().is_some_and(u8::is_ascii_digit);
    let counts = |byte: &u8| byte.is_ascii_digit() && (*byte != b'0' || !ends_in_digit);
    &rest[..rest.iter().rposition(counts).map_or(0, |last| last + 1)]
}

#[inline]
fn count_digits(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()
}
