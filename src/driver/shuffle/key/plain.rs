//! Writes the prefix for `-k` options that name whole fields, if the key is short and simple.

use bytemuck::cast;
use wide::{i16x8, u8x16};

use super::fields::KeyFields;
use super::numeric::{NOT_NEGATIVE, WHOLE};
use super::order::TEXT_END;
use crate::avx2::Avx2;
use crate::driver::shuffle::bytes::{Window, copy_short};
use crate::driver::shuffle::item::Prefix;
use crate::scan::{Lanes, sixteen};

const LONGEST_KEY: u8 = 127;
const MOST_FIELDS: usize = 15;

/// Sixteen bytes from `16 - n` on are the mask of the first `n`.
const MASKS: [[u8; 16]; 2] = [[0xFF; 16], [0; 16]];

/// The fields from `first` to `last`, counted from 1. A `last` of 0 stands for the key's end.
struct PlainSpec {
    first: usize,
    last: usize,
    numeric: bool,
    /// All ones for a reverse order.
    flip: u8,
}

pub struct PlainFields {
    specs: Vec<PlainSpec>,
    separator: u8,
    last_field: usize,
    avx2: Option<Avx2>,
}

impl PlainFields {
    pub fn new(fields: &KeyFields) -> Option<Self> {
        let &[separator] = &fields.separator[..] else { return None };
        let specs = fields.specs.iter().map(|spec| {
            let (first, last) = (spec.start_field, spec.end_field);
            let is_whole = spec.start_byte == 1 && spec.end_byte == 0;
            let flip = if spec.reverse { 0xFF } else { 0 };
            (is_whole && first > 0 && (last == 0 || last >= first)).then_some(PlainSpec {
                first,
                last,
                numeric: spec.numeric,
                flip,
            })
        });
        let last_field = Some(fields.last_field).filter(|&last| last <= MOST_FIELDS)?;
        Some(Self {
            specs: specs.collect::<Option<_>>()?,
            separator,
            last_field,
            avx2: Avx2::detect(),
        })
    }

    /// The key is the first `length` bytes of `line`, and has no zero.
    #[inline(always)]
    pub fn write_prefix(&self, line: &Window, length: u8, out: &mut [u8]) -> Option<Prefix> {
        if length > LONGEST_KEY {
            return None;
        }
        let [low, high] = [0, Lanes::WIDTH].map(|at| Lanes::load(&line[at..], 0).using(self.avx2));
        let mut marks =
            u128::from(low.equal(self.separator)) | u128::from(high.equal(self.separator)) << 64;
        // Where the key ends, and then where each field does.
        let mut ends = [length; MOST_FIELDS + 1];
        for end in ends.iter_mut().skip(1).take(self.last_field) {
            *end = length.min(marks.trailing_zeros() as u8);
            marks &= marks.wrapping_sub(1);
        }
        let mut prefix = Prefix::default();
        for spec in &self.specs {
            let start = if spec.first == 1 { 0 } else { ends[(spec.first - 1) % ends.len()] + 1 };
            if start >= length {
                return None;
            }
            let (field, size) = (&line[start.into()..], ends[spec.last % ends.len()] - start);
            let out = &mut out[prefix.length.into()..];
            let written = if spec.numeric {
                write_digits(field, size, spec.flip, out)?
            } else {
                if prefix.length == 0 && start == 0 && spec.flip == 0 {
                    prefix.shared = size;
                }
                write_text(field, size, spec.flip, out)
            };
            prefix.length = prefix.length.checked_add(written)?;
        }
        Some(prefix)
    }
}

#[inline(always)]
fn write_text(text: &[u8], length: u8, flip: u8, out: &mut [u8]) -> u8 {
    copy_short::<64>(text, length, out);
    out[length.into()..][..2].copy_from_slice(&TEXT_END);
    if flip != 0 {
        for lane in out.as_chunks_mut().0.iter_mut().take(usize::from(length + 2).div_ceil(16)) {
            *lane = (!u8x16::from_array(*lane)).to_array();
        }
    }
    length + 2
}

/// Takes up to 16 digits that do not start with a zero. There is no branch on their number, which
/// the processor could not predict.
#[inline(always)]
fn write_digits(field: &[u8], length: u8, flip: u8, out: &mut [u8]) -> Option<u8> {
    let absent = 16_usize.checked_sub(length.into())?;
    let mask = u8x16::from_array(sixteen(MASKS.as_flattened(), absent));
    let digits = (u8x16::from_array(sixteen(field, 0)) ^ u8x16::splat(b'0')) & mask;
    let leads_with_zero = digits.simd_eq(u8x16::ZERO).to_bitmask() & 1 != 0;
    if leads_with_zero || !digits.min(u8x16::splat(9)).simd_eq(digits).all() {
        return None;
    }
    let pairs: i16x8 = cast(digits);
    let pairs = (pairs << 4_u8 | pairs >> 8_u8) & i16x8::splat(0xFF);
    let whole = u8x16::narrow_i16x8(pairs, pairs) ^ u8x16::splat(flip);
    let (tie, end) =
        (b'0' | (cast::<_, [u64; 2]>(whole)[0].to_le() as u8 ^ flip) >> 4, 2 + length.div_ceil(2));
    out[..2].copy_from_slice(&[NOT_NEGATIVE ^ flip, length ^ flip]);
    out[2..18].copy_from_slice(&whole.to_array());
    out[end.into()..][..3].copy_from_slice(&[WHOLE ^ flip, tie ^ 0x80 ^ flip, flip]);
    Some(end + 3)
}
