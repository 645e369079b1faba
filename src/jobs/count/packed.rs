//! Packs keys and sums into the 16-byte words that the table stores.
//!
//! ```text
//! entry:  | the words of each part of the key ... | a word for each sum ... |
//! part:   | 15 bytes | MORE | ... | the last 0 to 15 bytes, then zeros | how many |
//! sum:    | scale (the lowest byte) | units (120 bits, signed) |
//! ```
//!
//! Among keys with the same number of parts, none is a prefix of another.

use wide::u8x16;

use crate::Escaped;
use crate::jobs::read::{Field, PREFIX_MASKS};
use crate::jobs::value::decimal::{Decimal, POWERS_OF_TEN};
use crate::scan::sixteen;

pub type Word = i128;

/// The sum 1.
pub const ONE: Word = 1 << 8;
const TEXT: usize = 15;
const MORE: u8 = 16;

/// Calls `each` with the words of one part of a key.
#[inline(always)]
pub fn of_part(part: Field, mut each: impl FnMut(Word)) {
    let word = |at| Word::from_le_bytes(sixteen(part.onward, at));
    let mut at = 0;
    while part.length - at > TEXT {
        each(word(at) & PREFIX_MASKS[TEXT] as Word | Word::from(MORE) << 120);
        at += TEXT;
    }
    each(word(at) & PREFIX_MASKS[part.length - at] as Word | ((part.length - at) as Word) << 120);
}

/// The word of a key of one short part, if a vector can be loaded from it.
#[inline(always)]
pub fn of_short(part: Field) -> Option<Word> {
    let text = Word::from_le_bytes(*part.onward.first_chunk()?);
    Some(text & *PREFIX_MASKS[..=TEXT].get(part.length)? as Word | (part.length as Word) << 120)
}

/// Packs `amount` at `scale`, which must be at least its own, or at its own scale if rescaling
/// could overflow. Returns None if it has more than 35 digits.
#[inline(always)]
pub fn of_amount(amount: Decimal, scale: u32) -> Option<Word> {
    match (i64::try_from(amount.units), scale - amount.scale) {
        (Ok(units), 0) => Some(Word::from(units) << 8 | Word::from(scale)),
        (Ok(units), places @ ..=16) => {
            let factor = POWERS_OF_TEN[places as usize] as i64;
            Some((Word::from(units) * Word::from(factor)) << 8 | Word::from(scale))
        }
        _ => pack(amount),
    }
}

#[inline]
fn pack(Decimal { units, scale }: Decimal) -> Option<Word> {
    (units << 8 >> 8 == units).then_some(units << 8 | Word::from(scale))
}

#[inline(always)]
fn unpack(word: Word) -> Decimal {
    Decimal { units: word >> 8, scale: (word as u8).into() }
}

/// Adds `amount` to `sum`. On overflow it returns false, and leaves the sum unchanged.
#[inline(always)]
pub fn add(sum: &mut Word, amount: Word) -> bool {
    #[cold]
    fn across_scales(sum: &mut Word, amount: Word) -> bool {
        let total = unpack(*sum).add(unpack(amount)).ok().and_then(pack);
        total.map(|total| *sum = total).is_some()
    }
    if *sum as u8 != amount as u8 {
        return across_scales(sum, amount);
    }
    sum.checked_add(amount & !0xFF).map(|total| *sum = total).is_some()
}

/// A key in the table. It is written with `|` between its parts, and with escapes that keep
/// different keys apart.
pub struct PackedKey<'a> {
    pub words: &'a [Word],
    is_joined: bool,
}

impl<'a> PackedKey<'a> {
    /// Returns the key at the start of `words`, given its number of `parts`.
    #[inline(always)]
    pub fn first_in(words: &'a [Word], parts: usize) -> Self {
        let (mut length, mut left) = (0, parts);
        while left > 0 {
            left -= usize::from((words[length] >> 120) as u8 != MORE);
            length += 1;
        }
        Self { words: &words[..length], is_joined: parts > 1 }
    }
}

impl crate::Field for PackedKey<'_> {
    #[inline(always)]
    fn write_to(&self, line: &mut Vec<u8>, _: &[u8]) {
        for word in self.words {
            let bytes: &[u8; 16] = bytemuck::cast_ref(word);
            let (lane, length) = (u8x16::from_array(*bytes), TEXT.min(bytes[TEXT].into()));
            let is = |byte| lane.simd_eq(u8x16::splat(byte));
            let special = is(b'\t') | is(b'\n') | is(b'\r') | is(b'\\') | is(b'|');
            if special.to_bitmask() & 0x7FFF == 0 {
                // A copy of fixed size is inlined, with no call to `memcpy`.
                line.extend_from_slice(bytes);
                line.truncate(line.len() - bytes.len() + length);
            } else {
                std::hint::cold_path();
                for &byte in &bytes[..length] {
                    line.extend((byte == b'|' && self.is_joined).then_some(b'\\'));
                    Escaped([byte]).write_to(line, b"");
                }
            }
            if bytes[TEXT] != MORE {
                line.push(b'|');
            }
        }
        line.pop();
    }
}

pub struct PackedSums<'a>(pub &'a [Word]);

impl PackedSums<'_> {
    pub fn iter(&self) -> impl Iterator<Item = Decimal> {
        self.0.iter().copied().map(unpack)
    }
}

impl crate::Field for PackedSums<'_> {
    #[inline(always)]
    fn write_to(&self, line: &mut Vec<u8>, _: &[u8]) {
        Decimal::write_columns(self.iter(), line);
    }
}
