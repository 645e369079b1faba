//! A record as the shuffle stores it, in memory and on disk alike.
//!
//! ```text
//! short:  | times: u24 | shared | order end | key start | key end | length | body |
//! long:   | times: u24 | 0 | 0 | 0 | 0 | 255 | the same five, each a u32 | body |
//! body:   | prefix | key, less its first `shared` bytes | value |
//! ```
//!
//! An item's *order* is the bytes by which it sorts: the body up to `order end`. That is the
//! comparator's prefix, and nearly always the key too. The prefix starts with the first `shared`
//! bytes of the key. `times` counts the equal records that have been folded into the item.

use std::ops::Range;

use super::bytes::{Span, Window, agreement, copy_short};
use crate::scan::block;

pub const SHORT_HEADER: usize = 8;
pub const LONG_HEADER: usize = 28;
const LONG: u8 = 255;
pub const MOST_TIMES: u32 = (1 << 24) - 1;

/// Where the parts of an item lie, as offsets in the bytes that it was read from.
#[derive(Clone, Copy)]
pub struct Item {
    body: usize,
    shared_end: usize,
    order_end: usize,
    key_start: usize,
    key_end: usize,
    pub end: usize,
    pub times: u32,
}

impl Item {
    /// Reads the item that starts at `start`. Only its header has to be within `bytes`.
    #[inline(always)]
    pub fn at(bytes: &[u8], start: usize) -> Self {
        let header = &bytes[start..start + SHORT_HEADER];
        let (body, marks) = if header[7] == LONG {
            std::hint::cold_path();
            (start + LONG_HEADER, long_marks(&bytes[start + SHORT_HEADER..start + LONG_HEADER]))
        } else {
            (
                start + SHORT_HEADER,
                [
                    header[3].into(),
                    header[4].into(),
                    header[5].into(),
                    header[6].into(),
                    header[7].into(),
                ],
            )
        };
        Self {
            body,
            shared_end: body + marks[0],
            order_end: body + marks[1],
            key_start: body + marks[2],
            key_end: body + marks[3],
            end: body + marks[4],
            times: u32::from_le_bytes([header[0], header[1], header[2], header[3]]) & MOST_TIMES,
        }
    }

    #[inline(always)]
    pub fn order(&self) -> Range<usize> {
        self.body..self.order_end
    }

    /// The two pieces of the key. The first is nearly always empty.
    #[inline(always)]
    pub fn key<'a>(&self, bytes: &'a [u8]) -> [&'a [u8]; 2] {
        let [head, tail] = self.key_ranges();
        [&bytes[head], &bytes[tail]]
    }

    #[inline(always)]
    pub fn key_ranges(&self) -> [Range<usize>; 2] {
        [self.body..self.shared_end, self.key_start..self.key_end]
    }

    /// The key, put together in `scratch` if it is in two pieces.
    #[inline(always)]
    pub fn whole_key<'a>(&self, bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let [head, tail] = self.key(bytes);
        if head.is_empty() {
            return tail;
        }
        scratch.clear();
        scratch.extend_from_slice(head);
        scratch.extend_from_slice(tail);
        scratch
    }

    #[inline(always)]
    pub fn key_length(&self) -> usize {
        self.shared_end - self.body + self.key_end - self.key_start
    }

    /// About how many bytes it takes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        SHORT_HEADER + self.end - self.body
    }

    #[inline(always)]
    pub fn value_length(&self) -> usize {
        self.end - self.key_end
    }

    #[inline(always)]
    pub fn has_key(&self, bytes: &[u8], key: Span) -> bool {
        let [head, tail] = self.key_ranges();
        let agrees = |piece: Range<usize>, at: usize| {
            let length = piece.end - piece.start;
            agreement([(bytes, piece.start), (key.onward, at)], 0..length) == length
        };
        key.length == self.key_length() && agrees(tail, head.end - head.start) && agrees(head, 0)
    }

    /// Whether the key is not empty, and the order holds it. Two such items have equal keys
    /// exactly when their orders are equal.
    #[inline(always)]
    pub fn sorts_by_key(&self) -> bool {
        self.order_end == self.key_end && self.key_length() > 0
    }

    #[inline(always)]
    pub fn shares_key(self, other: Self, bytes: &[u8]) -> bool {
        match (self.key(bytes), other.key(bytes)) {
            ([[], ours], [[], theirs]) => ours == theirs,
            (ours, theirs) => ours.into_iter().flatten().eq(theirs.into_iter().flatten()),
        }
    }

    #[inline(always)]
    pub fn value(&self) -> Range<usize> {
        self.key_end..self.end
    }
}

/// A short item that has a whole window after its start. The loops that every record goes through
/// take these, and leave any other item to [`Item`].
#[derive(Clone, Copy)]
pub struct Short<'a>(&'a Window);

impl<'a> Short<'a> {
    #[inline(always)]
    pub fn at(bytes: &'a [u8], start: usize) -> Option<Self> {
        block(bytes, start).filter(|window: &&Window| window[7] != LONG).map(Self)
    }

    /// Its offsets are those in the window.
    #[inline(always)]
    pub fn as_item(self) -> Item {
        Item::at(self.0, 0)
    }

    #[inline(always)]
    fn header(self) -> &'a [u8; SHORT_HEADER] {
        self.0.first_chunk().unwrap_or(&[0; SHORT_HEADER])
    }

    /// Copies the item to the start of `out`, and returns its size.
    #[inline(always)]
    pub fn copy_to(self, out: &mut Window) -> usize {
        out[..SHORT_HEADER].copy_from_slice(self.header());
        copy_short::<96>(&self.0[SHORT_HEADER..], self.0[7], &mut out[SHORT_HEADER..]);
        SHORT_HEADER + usize::from(self.0[7])
    }

    /// Writes the record as a line at the start of `out`, and returns its size.
    #[inline(always)]
    pub fn write_line(self, separator: u8, out: &mut Window) -> usize {
        let &[.., shared, _, key_start, key_end, length] = self.header();
        let from = |mark: u8| &self.0[SHORT_HEADER + usize::from(mark)..];
        if shared != 0 {
            copy_short::<64>(from(0), shared, out);
        }
        let (tail, value) = (key_end.wrapping_sub(key_start), length.wrapping_sub(key_end));
        copy_short::<64>(from(key_start), tail, &mut out[shared.into()..]);
        let key = usize::from(shared.wrapping_add(tail));
        out[key] = separator;
        copy_short::<64>(from(key_end), value, &mut out[key + 1..]);
        out[key + 1 + usize::from(value)] = b'\n';
        key + usize::from(value) + 2
    }
}

#[inline(always)]
fn long_marks(bytes: &[u8]) -> [usize; 5] {
    let (words, _) = bytes.as_chunks();
    let mark = |index: usize| u32::from_le_bytes(words[index]) as usize;
    [mark(0), mark(1), mark(2), mark(3), mark(4)]
}

/// The bytes by which the item at `start` sorts.
#[inline(always)]
pub fn order_at(bytes: &[u8], start: usize) -> &[u8] {
    &bytes[Item::at(bytes, start).order()]
}

/// The offsets of the items from `start` to the end of `bytes`.
#[inline(always)]
pub fn starts(bytes: &[u8], mut start: usize) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let end = (start < bytes.len()).then(|| Item::at(bytes, start).end)?;
        Some(std::mem::replace(&mut start, end))
    })
}

/// Starts an item. The caller appends its prefix, if it has one, and then calls [`close`].
#[inline(always)]
pub fn open(out: &mut Vec<u8>) -> usize {
    out.extend_from_slice(&[0; SHORT_HEADER]);
    out.len() - SHORT_HEADER
}

/// Ends the item at `start`. It sorts by its prefix, and also by its key if `key_orders`.
#[inline(always)]
pub fn close(
    out: &mut Vec<u8>,
    start: usize,
    shared: usize,
    key: Span,
    value: Span,
    key_orders: bool,
) {
    let body = start + SHORT_HEADER;
    let key_start = out.len() - body;
    let key_end = key_start + key.length - shared;
    let marks = [
        shared,
        if key_orders { key_end } else { key_start },
        key_start,
        key_end,
        key_end + value.length,
    ];
    if marks[4] < usize::from(LONG) {
        out[start..body].copy_from_slice(&[
            1,
            0,
            0,
            marks[0] as u8,
            marks[1] as u8,
            marks[2] as u8,
            marks[3] as u8,
            marks[4] as u8,
        ]);
    } else {
        std::hint::cold_path();
        out[start..body].copy_from_slice(&[1, 0, 0, 0, 0, 0, 0, LONG]);
        out.extend_from_slice(marks.map(|mark| (mark as u32).to_le_bytes()).as_flattened());
        out[body..].rotate_left(key_start);
    }
    Span::new(key.onward, shared..key.length).append_to(out);
    value.append_to(out);
}

/// As [`close`], for an item that sorts by its key and starts `out`, where its `prefix` stands
/// already. The key starts `line`. Returns the item's size, or `None` if it would not be short.
#[inline(always)]
pub fn close_short(
    out: &mut Window,
    Prefix { length: key_start, shared }: Prefix,
    line: &Window,
    key_length: u8,
    value: Range<u8>,
) -> Option<usize> {
    let (tail, value_length) =
        (key_length.wrapping_sub(shared), value.end.wrapping_sub(value.start));
    let key_end = key_start.checked_add(tail)?;
    let length = key_end.checked_add(value_length).filter(|&length| length < LONG)?;
    let (header, body) = out.split_at_mut(SHORT_HEADER);
    header.copy_from_slice(&[1, 0, 0, shared, key_end, key_start, key_end, length]);
    copy_short::<64>(&line[shared.into()..], tail, &mut body[key_start.into()..]);
    copy_short::<64>(&line[value.start.into()..], value_length, &mut body[key_end.into()..]);
    Some(SHORT_HEADER + usize::from(length))
}

/// The size of a short item's prefix, and how many bytes of the key it starts with.
#[derive(Clone, Copy, Default)]
pub struct Prefix {
    pub length: u8,
    pub shared: u8,
}

/// `times` must be from 1 to [`MOST_TIMES`].
pub fn set_times(bytes: &mut [u8], start: usize, times: u32) {
    bytes[start..start + 3].copy_from_slice(&times.to_le_bytes()[..3]);
}
