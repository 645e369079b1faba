//! Copies and compares short ranges of a larger buffer.
//!
//! These work in whole blocks, and may read past the range. That spares a call, and the branches on
//! the length that the processor cannot predict.

use std::ops::Range;

use wide::u8x16;

use crate::scan::sixteen;

#[inline(always)]
pub fn append(out: &mut Vec<u8>, bytes: &[u8], range: Range<usize>) {
    let (onward, end) = (&bytes[range.start..], out.len() + range.len());
    match (range.len(), onward.first_chunk::<64>()) {
        (0..=16, Some(block)) => out.extend_from_slice(&block[..16]),
        (17..=64, Some(block)) => out.extend_from_slice(block),
        _ => out.extend_from_slice(&bytes[range]),
    }
    out.truncate(end);
}

/// Copies the first `length` bytes of `from` to the start of `to`, and may overwrite more of it.
#[inline(always)]
pub fn copy_to(to: &mut [u8], from: &[u8], length: usize) {
    match (length, to.first_chunk_mut::<128>(), from.first_chunk::<128>()) {
        (..=32, Some(to), Some(from)) => to[..32].copy_from_slice(&from[..32]),
        (33..=128, Some(to), Some(from)) => *to = *from,
        _ => to[..length].copy_from_slice(&from[..length]),
    }
}

/// The first place in `within` at which two texts differ, or else its end.
#[inline(always)]
pub fn agreement([a, b]: [&[u8]; 2], within: Range<usize>) -> usize {
    let mut at = within.start;
    while at < within.end {
        let (a, b) = (u8x16::from_array(sixteen(a, at)), u8x16::from_array(sixteen(b, at)));
        let differing = !a.simd_eq(b).to_bitmask() as u16;
        if differing != 0 {
            return within.end.min(at + differing.trailing_zeros() as usize);
        }
        at += 16;
    }
    within.end
}
