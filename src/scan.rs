//! Finds every delimiter in 64 bytes at once, as a bit mask.
//!
//! `memchr` is the tool for one distant byte. Where delimiters are a few bytes apart, a
//! call for each costs more than the search, and a mask is several times faster.

use wide::u8x16;

use crate::avx2::Avx2;

/// Up to 64 bytes held in vector registers. In each mask, bit `i` stands for byte `i`.
///
/// ```
/// use streamrun::scan::{Lanes, bits};
///
/// let commas = Lanes::load(b"a,bc,d", b' ').equal(b',');
/// assert_eq!(bits(commas).collect::<Vec<_>>(), [1, 4]);
/// ```
#[derive(Clone, Copy)]
pub struct Lanes([u8x16; 4], Option<Avx2>);

impl Lanes {
    /// How many bytes one mask covers.
    pub const WIDTH: usize = 64;

    /// Takes the first 64 of `bytes`. If there are fewer, `padding` stands for the rest.
    #[inline(always)]
    pub fn load(bytes: &[u8], padding: u8) -> Self {
        let block = bytes.first_chunk().copied().unwrap_or_else(|| {
            let mut block = [padding; Self::WIDTH];
            block[..bytes.len()].copy_from_slice(bytes);
            block
        });
        let (lanes, _) = block.as_chunks();
        Self(std::array::from_fn(|i| u8x16::from_array(lanes[i])), None)
    }

    /// Has the masks computed with wider vectors, if there are any.
    #[cfg(any(feature = "jobs", feature = "driver"))]
    #[inline(always)]
    pub(crate) fn using(self, avx2: Option<Avx2>) -> Self {
        Self(self.0, avx2)
    }

    /// The bytes that equal `byte`.
    #[inline(always)]
    pub fn equal(self, byte: u8) -> u64 {
        if let Some(avx2) = self.1 {
            return avx2.between(self.0, byte, byte);
        }
        self.mask(|lane| lane.simd_eq(u8x16::splat(byte)))
    }

    /// The bytes from `low` to `high`, both included.
    #[inline(always)]
    pub fn between(self, low: u8, high: u8) -> u64 {
        if let Some(avx2) = self.1 {
            return avx2.between(self.0, low, high);
        }
        self.mask(|lane| {
            let above_low = lane - u8x16::splat(low);
            above_low.min(u8x16::splat(high - low)).simd_eq(above_low)
        })
    }

    #[inline(always)]
    fn mask(self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        let part = |i: usize| u64::from(test(self.0[i]).to_bitmask()) << (16 * i);
        part(0) | part(1) | part(2) | part(3)
    }
}

/// Returns the mask of the bytes that equal `byte`, for up to 64 bytes. It uses overlapping loads,
/// which avoids copying a short key into a padded block.
#[cfg(feature = "driver")]
#[inline(always)]
pub(crate) fn short_mask(bytes: &[u8], byte: u8) -> u64 {
    let Some(last) = bytes.len().checked_sub(16) else {
        return bytes.iter().rev().fold(0, |mask, &each| mask << 1 | u64::from(each == byte));
    };
    let part = |at: usize| {
        let lane = u8x16::from_array(bytes[at..].first_chunk().copied().unwrap_or_default());
        u64::from(lane.simd_eq(u8x16::splat(byte)).to_bitmask()) << at
    };
    part(0) | part(last.min(16)) | part(last.min(32)) | part(last.min(48))
}

/// The positions of the set bits of `mask`, lowest first.
///
/// ```
/// assert_eq!(streamrun::scan::bits(0b1010).collect::<Vec<_>>(), [1, 3]);
/// ```
#[inline(always)]
pub fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        position
    })
}

/// Replaces `positions` with the offsets in `text` of the bits that `find` sets in each
/// 64 bytes. A last short block is padded with `padding`; `text` must be under 4 GiB.
///
/// ```
/// let mut tabs = Vec::new();
/// streamrun::scan::positions(b"a\tb\tc", b' ', &mut tabs, |lanes| lanes.equal(b'\t'));
/// assert_eq!(tabs, [1, 3]);
/// ```
#[inline(always)]
pub fn positions(
    text: &[u8],
    padding: u8,
    positions: &mut Vec<u32>,
    mut find: impl FnMut(Lanes) -> u64,
) {
    let (whole, rest) = text.as_chunks();
    let mut last = [padding; Lanes::WIDTH];
    last[..rest.len()].copy_from_slice(rest);
    let last = (!rest.is_empty()).then_some(std::slice::from_ref(&last));
    let (mut found, mut base) = (0, 0);
    for group in whole.chunks(GROUP).chain(last) {
        if positions.len() < found + GROUP * Lanes::WIDTH {
            positions.resize(found + 2 * GROUP * Lanes::WIDTH, 0);
        }
        // A test for few bits is made only where it would nearly always hold.
        let few = if found * 24 < base as usize { 5 } else { 0 };
        let slots = &mut positions[..];
        for block in group {
            let mask = find(Lanes::load(block, padding));
            let (count, room) = (mask.count_ones() as usize, &mut slots[found..][..Lanes::WIDTH]);
            // Offsets are written several at a time, even if there are fewer, so that no branch depends
            // on their exact number. The surplus is overwritten or truncated.
            if count < few {
                write_lowest(mask, base, &mut room[..4]);
            } else if count <= 8 {
                write_lowest(mask, base, &mut room[..8]);
            } else {
                let mut at = 0;
                for (index, byte) in (0..).zip(mask.to_le_bytes()) {
                    let bits = BITS_OF_BYTE[usize::from(byte)];
                    room[at..at + 8].copy_from_slice(&bits.map(|bit| base + 8 * index + bit));
                    at += byte.count_ones() as usize;
                }
            }
            (found, base) = (found + count, base.wrapping_add(Lanes::WIDTH as u32));
        }
    }
    positions.truncate(found);
}

/// Room is made for the positions of this many blocks at a time.
const GROUP: usize = 8;

#[inline(always)]
fn write_lowest(mut mask: u64, base: u32, slots: &mut [u32]) {
    for slot in slots {
        *slot = base + mask.trailing_zeros();
        mask &= mask.wrapping_sub(1);
    }
}

/// For each byte, the positions of its set bits, and then zeros.
static BITS_OF_BYTE: [[u32; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 0_usize);
    while byte < 256 {
        let (mut rest, mut count) = (byte, 0);
        while rest != 0 {
            table[byte][count] = rest.trailing_zeros();
            (rest, count) = (rest & (rest - 1), count + 1);
        }
        byte += 1;
    }
    table
};

/// Runs `work` in a copy of its code that uses AVX2 and the bit instructions, if this processor
/// has them. Only code that is inlined into `work` is copied, so mark it `#[inline(always)]`.
#[cfg(any(feature = "jobs", feature = "driver"))]
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+movbe+popcnt"))]
pub(crate) fn with_wide_instructions<T, F: FnOnce() -> T>(work: F) -> T {
    work()
}

/// Asks the processor to start loading `value`, which will be needed shortly.
///
/// ```
/// let table = vec![7_u64; 1 << 16];
/// let places = [40_000, 9, 65_000];
/// places.iter().for_each(|&place| streamrun::scan::prefetch(&table[place]));
/// assert_eq!(places.iter().map(|&place| table[place]).sum::<u64>(), 21);
/// ```
#[doc(hidden)]
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    safe_arch::prefetch_t0(value);
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// The 16 bytes of `bytes` from `at`, with zeros past its end.
///
/// ```
/// assert_eq!(u128::from_le_bytes(streamrun::scan::sixteen(b"a\x01\x02", 1)), 0x0201);
/// ```
#[doc(hidden)]
#[inline(always)]
pub fn sixteen(bytes: &[u8], at: usize) -> [u8; 16] {
    block(bytes, at).copied().unwrap_or_else(|| {
        std::hint::cold_path();
        // A call to copy them would cost the caller's loop its registers.
        bytes[at..].iter().rfold(0, |word, &byte| word << 8 | u128::from(byte)).to_le_bytes()
    })
}

/// The `N` bytes of `bytes` from `at`, if it has that many. This takes a single comparison.
#[inline(always)]
pub(crate) fn block<const N: usize>(bytes: &[u8], at: usize) -> Option<&[u8; N]> {
    bytes.get(at..at.wrapping_add(N))?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(any(feature = "jobs", feature = "driver"))]
    fn wide_vectors_give_the_same_masks() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let (bytes, low) = (Vec::from_iter((0..64).map(|_| random.u8(..))), random.u8(..));
            let (lanes, high) = (Lanes::load(&bytes, 0), random.u8(low..));
            let wide = lanes.using(Avx2::detect());
            assert_eq!(wide.between(low, high), lanes.between(low, high));
            assert_eq!(wide.equal(bytes[9]), lanes.equal(bytes[9]));
        }
    }

    #[test]
    fn positions_agree_with_a_plain_search() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut found = Vec::new();
        for _ in 0..500 {
            let top = random.u8(12..);
            let text: Vec<u8> = (0..random.usize(..3000)).map(|_| random.u8(8..=top)).collect();
            positions(&text, 0, &mut found, |l| l.between(9, 13) | l.equal(200));
            let plain = (0..).zip(&text).filter(|(_, b)| matches!(b, 9..=13 | 200));
            assert_eq!(found, plain.map(|(at, _)| at).collect::<Vec<u32>>());
        }
    }
}
