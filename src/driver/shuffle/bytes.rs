//! Copies and compares short ranges of a larger buffer.
//!
//! These work in whole blocks, and may read past the range. That spares a call, and the branches on
//! the length that the processor cannot predict.

use std::ops::Range;

use wide::u8x16;

use crate::scan::sixteen;

const BLOCK: usize = 64;

/// A key or a value, and any bytes that follow it in its buffer.
#[derive(Clone, Copy, Default)]
pub struct Span<'a> {
    pub onward: &'a [u8],
    pub length: usize,
}

impl<'a> From<&'a [u8]> for Span<'a> {
    #[inline(always)]
    fn from(bytes: &'a [u8]) -> Self {
        Self { onward: bytes, length: bytes.len() }
    }
}

impl<'a> Span<'a> {
    #[inline(always)]
    pub fn new(buffer: &'a [u8], range: Range<usize>) -> Self {
        Self { onward: &buffer[range.start..], length: range.end - range.start }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.onward[..self.length]
    }

    #[inline(always)]
    pub fn append_to(self, out: &mut Vec<u8>) {
        let end = out.len() + self.length;
        match self.onward.first_chunk::<BLOCK>() {
            Some(block) if self.length <= BLOCK => out.extend_from_slice(block),
            _ => append_exactly(self.bytes(), out),
        }
        out.truncate(end);
    }
}

/// If this were inlined, the compiler would make one call of it and the copy of a block.
#[inline(never)]
fn append_exactly(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(bytes);
}

/// The bytes from the start of a short record on. Any offset and length that are each a `u8` lie
/// within it, so the compiler checks no bounds.
pub type Window = [u8; 528];

#[inline(always)]
pub fn window_mut(bytes: &mut [u8], at: usize) -> Option<&mut Window> {
    bytes.get_mut(at..)?.first_chunk_mut()
}

/// Copies `length` bytes to the start of `to`. The first `N`, from 64 to 128, are copied in any case.
/// A longer copy ends where the bytes do, because what follows them is seldom in the cache.
#[inline(always)]
pub fn copy_short<const N: usize>(from: &[u8], length: u8, to: &mut [u8]) {
    let (from, to, length) = (&from[..256], &mut to[..256], usize::from(length));
    to[..N].copy_from_slice(&from[..N]);
    if length > N {
        if length > 2 * N {
            to[N..256 - N].copy_from_slice(&from[N..256 - N]);
        }
        to[length - N..][..N].copy_from_slice(&from[length - N..][..N]);
    }
}

/// The first place in `within` at which two texts differ, or else its end. Each text is given as a
/// buffer and an offset.
#[inline(always)]
pub fn agreement([a, b]: [(&[u8], usize); 2], within: Range<usize>) -> usize {
    let mut at = within.start;
    while at < within.end {
        let load = |(bytes, start): (&[u8], usize)| u8x16::from_array(sixteen(bytes, start + at));
        let differing = !load(a).simd_eq(load(b)).to_bitmask() as u16;
        if differing != 0 {
            return within.end.min(at + differing.trailing_zeros() as usize);
        }
        at += 16;
    }
    within.end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_copy_of_any_length_is_whole() {
        let from = Vec::from_iter((1..=u8::MAX).chain([1]));
        for copy in [copy_short::<64>, copy_short::<96>] {
            for length in 0..=u8::MAX {
                let mut to = [0; 256];
                copy(&from, length, &mut to);
                assert_eq!(to[..length.into()], from[..length.into()]);
            }
        }
    }
}
