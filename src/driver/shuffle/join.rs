//! Turns a sorted batch into the lines that a reducer reads, and counts its records and groups.

use std::ops::Range;

use super::batch::Batch;
use super::bytes::{Window, window_mut};
use super::item::{Item, Short};
use super::sort::{Entry, fetch_ahead, is_repeat, start_of};
use crate::scan::with_wide_instructions;

/// The lines made from a batch of folded records may take this many times its size. Any further
/// records go to the sink with their counts, and the sink repeats them in bounded memory.
const MOST_GROWTH: usize = 2;

/// The numbers of records and of key groups in a partition or a batch.
#[derive(Clone, Copy, Default)]
pub struct Delivered {
    pub records: u64,
    pub groups: u64,
}

/// Counts the batch's records and groups. With a `separator`, it also gathers the first items as
/// lines.
pub fn join_lines(batch: &mut Batch, separator: Option<&[u8]>) -> Delivered {
    let (bytes, entries) = (&batch.bytes[..], &batch.entries[..]);
    let mut joiner = Joiner { bytes, entries, next: 0, held: Delivered::default(), length: 0 };
    if let Some(separator) = separator.filter(|_| !batch.has_long_item) {
        let out = batch.gathered.room(bytes.len() * MOST_GROWTH + size_of::<Window>());
        while joiner.join_next(separator, out) {
            if let &[byte] = separator {
                with_wide_instructions(
                    #[inline(always)]
                    || joiner.join_short(byte, out),
                );
            }
        }
    }
    batch.ungathered = entries.len() - joiner.next;
    while let Some(item) = joiner.item(joiner.next) {
        joiner.count(item);
    }
    batch.gathered.length = joiner.length;
    joiner.held
}

struct Joiner<'a> {
    bytes: &'a [u8],
    entries: &'a [Entry],
    /// The entries before this one are counted.
    next: usize,
    held: Delivered,
    /// The bytes of the lines so far.
    length: usize,
}

impl Joiner<'_> {
    #[inline(always)]
    fn item(&self, index: usize) -> Option<Item> {
        self.entries.get(index).map(|&entry| Item::at(self.bytes, start_of(entry)))
    }

    /// Counts the next item.
    #[inline(always)]
    fn count(&mut self, item: Item) {
        fetch_ahead(self.bytes, self.entries, self.next);
        let continues_group = self.item(self.next.wrapping_sub(1)).is_some_and(|last| {
            match last.sorts_by_key() && item.sorts_by_key() {
                true => is_repeat(self.entries[self.next]),
                false => last.shares_key(item, self.bytes),
            }
        });
        self.held.groups += u64::from(!continues_group);
        self.held.records += u64::from(item.times);
        self.next += 1;
    }

    /// Says whether there was a next item, and room for its lines.
    fn join_next(&mut self, separator: &[u8], out: &mut [u8]) -> bool {
        let Some(item) = self.item(self.next) else { return false };
        let [head, tail] = item.key(self.bytes);
        let line = [head, tail, separator, &self.bytes[item.value()], b"\n"];
        let size: usize = line.iter().map(|piece| piece.len()).sum();
        if size * item.times as usize > out.len() - self.length {
            return false;
        }
        let start = self.length;
        for piece in line {
            out[self.length..][..piece.len()].copy_from_slice(piece);
            self.length += piece.len();
        }
        self.length = repeat(out, start..self.length, item.times);
        self.count(item);
        true
    }

    /// Does what [`Self::join_next`] does, for as long as the items are short and sort by their keys.
    #[inline(always)]
    fn join_short(&mut self, separator: u8, out: &mut [u8]) {
        let Self { bytes, entries, mut next, mut held, mut length } = *self;
        if !self.item(next - 1).is_some_and(|last| last.sorts_by_key()) {
            return;
        }
        while let Some(&entry) = entries.get(next)
            && let Some(short) = Short::at(bytes, start_of(entry))
            && let item = short.as_item()
            && item.sorts_by_key()
            && let Some(room) = window_mut(out, length)
        {
            fetch_ahead(bytes, entries, next);
            let size = short.write_line(separator, room);
            length = match item.times {
                1 => length + size,
                times if size * times as usize > out.len() - length => break,
                times => repeat(out, length..length + size, times),
            };
            held.groups += u64::from(!is_repeat(entry));
            held.records += u64::from(item.times);
            next += 1;
        }
        (self.next, self.held, self.length) = (next, held, length);
    }
}

/// Repeats the line in `out` until it stands there `times` times, and returns where the last ends.
#[inline(never)]
fn repeat(out: &mut [u8], line: Range<usize>, times: u32) -> usize {
    let all = &mut out[line.start..][..line.len() * times as usize];
    let mut filled = line.len();
    while filled < all.len() {
        let more = filled.min(all.len() - filled);
        all.copy_within(..more, filled);
        filled += more;
    }
    line.start + filled
}
