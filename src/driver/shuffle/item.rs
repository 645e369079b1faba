//! A record as the shuffle stores it, in memory and on disk alike.
//!
//! ```text
//! short:  | order end | key start | key end | length | times: u32 | body |     length < 255
//! long:   | 0 | 0 | 0 | 255 | times: u32 | the same four, each a u32 | body |
//! body:   | prefix | key | value |
//! ```
//!
//! Items sort by the body up to `order end`: the comparator's prefix, and nearly always the
//! key. `times` folds a run of records that are the same.

use std::ops::Range;

const SHORT_HEADER: usize = 8;
pub const LONG_HEADER: usize = 24;
const LONG: u8 = 255;

/// Where the parts of an item lie, as offsets in the bytes that it was read from.
#[derive(Clone, Copy)]
pub struct Item {
    body: usize,
    order_end: usize,
    key_start: usize,
    key_end: usize,
    pub end: usize,
    pub times: u32,
}

impl Item {
    /// Only the header need be within `bytes`.
    #[inline(always)]
    pub fn at(bytes: &[u8], start: usize) -> Self {
        let header = &bytes[start..start + SHORT_HEADER];
        let word = |bytes: &[u8], at: usize| {
            u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
        };
        let (body, marks) = if header[3] == LONG {
            let long = &bytes[start..start + LONG_HEADER];
            (start + LONG_HEADER, [8, 12, 16, 20].map(|at| word(long, at) as usize))
        } else {
            (start + SHORT_HEADER, [0, 1, 2, 3].map(|at| usize::from(header[at])))
        };
        let [order_end, key_start, key_end, end] = marks.map(|mark| body + mark);
        Self { body, order_end, key_start, key_end, end, times: word(header, 4) }
    }

    #[inline(always)]
    pub fn order(&self) -> Range<usize> {
        self.body..self.order_end
    }

    #[inline(always)]
    pub fn key(&self) -> Range<usize> {
        self.key_start..self.key_end
    }

    #[inline(always)]
    pub fn value(&self) -> Range<usize> {
        self.key_end..self.end
    }
}

/// The bytes by which the item at `start` sorts.
#[inline(always)]
pub fn order_at(bytes: &[u8], start: usize) -> &[u8] {
    &bytes[Item::at(bytes, start).order()]
}

/// Appends an item that sorts by the first `order_end` bytes of its body.
#[inline(always)]
pub fn write(out: &mut Vec<u8>, prefix: &[u8], key: &[u8], value: &[u8], order_end: usize) {
    let key_end = prefix.len() + key.len();
    let marks = [order_end, prefix.len(), key_end, key_end + value.len()];
    if marks[3] < usize::from(LONG) {
        let [a, b, c, d] = marks.map(|mark| mark as u8);
        out.extend_from_slice(&[a, b, c, d, 1, 0, 0, 0]);
    } else {
        out.extend_from_slice(&[0, 0, 0, LONG, 1, 0, 0, 0]);
        out.extend_from_slice(marks.map(|mark| (mark as u32).to_le_bytes()).as_flattened());
    }
    if !prefix.is_empty() {
        out.extend_from_slice(prefix);
    }
    out.extend_from_slice(key);
    out.extend_from_slice(value);
}

#[inline(always)]
pub fn set_times(bytes: &mut [u8], start: usize, times: u32) {
    bytes[start + 4..start + 8].copy_from_slice(&times.to_le_bytes());
}
