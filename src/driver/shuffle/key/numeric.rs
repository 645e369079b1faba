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

use std::ops::Range;

const NEGATIVE: u8 = 1;
const NOT_NEGATIVE: u8 = 2;

/// Encodes the number at `field` of `key`. The field starts within the key.
#[inline(always)]
pub fn encode(key: &[u8], field: Range<usize>, reverse: bool, out: &mut Vec<u8>) {
    if encode_plain(&key[..field.end], field.len(), reverse, out).is_none() {
        encode_any(&key[field.clone()], key[field.start], reverse, out);
    }
}

/// The fast path, for the last `length` bytes of `text` if they are up to 16 digits that do not
/// start with a zero. It has no branch on their number, which the processor could not predict.
#[inline(always)]
fn encode_plain(text: &[u8], length: usize, reverse: bool, out: &mut Vec<u8>) -> Option<()> {
    let last = match text.last_chunk() {
        Some(&last) => u128::from_le_bytes(last),
        None => text.iter().fold(0, |last, &byte| last >> 8 | u128::from(byte) << 120),
    };
    let before = 16_usize.checked_sub(length).filter(|&before| before < 16)?;
    let digits = (last ^ u128::from_le_bytes([b'0'; 16])) >> (8 * before);
    // Adding 6 carries out of the low four bits of any byte that is no digit.
    let (six, high) = (u128::from_le_bytes([6; 16]), u128::from_le_bytes([0xF0; 16]));
    if (digits | digits.wrapping_add(six)) & high != 0 || digits as u8 == 0 {
        return None;
    }
    let pairs = |eight: u64| {
        let spaced = (eight << 4 | eight >> 8) & 0x00FF_00FF_00FF_00FF;
        let halves = (spaced | spaced >> 8) & 0x0000_FFFF_0000_FFFF;
        u64::from((halves | halves >> 16) as u32)
    };
    let whole = pairs(digits as u64) | pairs((digits >> 64) as u64) << 32;
    let (start, flip) = (out.len(), if reverse { u64::MAX } else { 0 });
    out.extend_from_slice(&[NOT_NEGATIVE ^ flip as u8, length as u8 ^ flip as u8]);
    out.extend_from_slice(&(whole ^ flip).to_le_bytes());
    out.truncate(start + 2 + length.div_ceil(2));
    out.extend_from_slice(&[1, (digits as u8 + b'0') ^ 0x80, 0].map(|byte| byte ^ flip as u8));
    Some(())
}

/// `lead` is the key's byte where `field` starts: the separator, if the field is empty.
#[inline(never)]
fn encode_any(field: &[u8], lead: u8, reverse: bool, out: &mut Vec<u8>) {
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
        out.push(2 ^ flip);
    } else {
        let tie = match rest {
            None if minus == negative => after.first().copied().unwrap_or(lead),
            _ if negative => b'-',
            _ => whole.first().copied().unwrap_or(b'0'),
        };
        // Hadoop compares these as signed bytes.
        out.extend_from_slice(&[1 ^ flip, tie ^ 0x80 ^ flip]);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_path_writes_what_the_general_one_does() {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(21), 0);
        for _ in 0..20_000 {
            let byte =
                |_| if random.u8(..30) == 0 { random.u8(..) } else { random.u8(b'0'..=b'9') };
            let text = Vec::from_iter((0..40).map(byte));
            let text = &text[..random.usize(1..40)];
            let (length, reverse) = (random.usize(..=text.len().min(18)), random.bool());
            let (field, mut fast, mut general) = (&text[text.len() - length..], vec![7], vec![7]);
            if encode_plain(text, length, reverse, &mut fast).is_some() {
                encode_any(field, field[0], reverse, &mut general);
                taken += 1;
            }
            assert_eq!(fast, general, "{field:?}");
        }
        assert!(taken > 10_000, "only {taken} numbers took the fast path");
    }
}
