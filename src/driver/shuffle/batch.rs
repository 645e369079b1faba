//! Items that are sorted together: a map's chunk, or a stretch of a merge.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::bytes::{Window, window_mut};
use super::item::{self, Item, Short};
use super::sort::{Entry, Sorter, fetch_ahead, mark_repeats, start_of};
use crate::scan::with_wide_instructions;

/// Copying two of so few items could cost more than passing on all of them.
const FEW_ITEMS: usize = 16;

#[derive(Default)]
pub struct Batch {
    /// The items, one after another. They take less than 4 GiB, so a `u32` can hold any offset.
    pub bytes: Vec<u8>,
    pub entries: Vec<Entry>,
    pub sorter: Sorter,
    /// If the items are whole buckets: where each bucket's entries end, and its stem.
    pub buckets: Vec<(usize, usize)>,
    /// The items in sorted order, or the lines made from them. The thread that sorted them fills
    /// this while they are still in its cache.
    pub gathered: Gathered,
    /// How many of the last entries `gathered` lacks.
    pub ungathered: usize,
    /// Whether an item is longer than a chunk. The budget has no room for such a batch, so it is
    /// not gathered, no other is made while it lives, and its memory is not kept for reuse.
    pub has_long_item: bool,
    /// Whether all the items are known to tie, as they do within a key of many records.
    pub has_one_order: bool,
}

impl Batch {
    pub fn clear(&mut self) {
        self.bytes.clear();
        if std::mem::take(&mut self.has_long_item) {
            // Shrinking returns the pages at once, where the allocator might keep a freed block.
            self.bytes.shrink_to(1);
        }
        self.entries.clear();
        self.buckets.clear();
        self.has_one_order = false;
        (self.gathered.length, self.ungathered) = (0, 0);
    }

    /// Adds pieces of whole items. Finding the items after all the copies lets those overlap.
    pub fn append<'a>(&mut self, pieces: impl IntoIterator<Item = &'a [u8]>) {
        let start = self.bytes.len();
        pieces.into_iter().for_each(|piece| self.bytes.extend_from_slice(piece));
        self.entries.extend(item::starts(&self.bytes, start).map(|start| start as Entry));
    }

    pub fn sort(&mut self) {
        if self.has_one_order {
            return mark_repeats(&mut self.entries);
        }
        let mut start = 0;
        for (end, stem) in self.buckets.drain(..).chain([(self.entries.len(), 0)]) {
            let bucket = std::mem::replace(&mut start, end)..end;
            self.sorter.sort(&self.bytes, &mut self.entries[bucket], stem);
        }
    }

    /// Copies the items into `gathered`, in sorted order. Returns their size with each repeat
    /// counted.
    pub fn gather(&mut self) -> Result<u64> {
        if self.has_long_item {
            self.ungathered = self.entries.len();
            return Ok(self.bytes.len() as u64);
        }
        let out = self.gathered.room(self.bytes.len() + size_of::<Window>());
        let mut weight = 0;
        let weigh = |item: Item| weight += item.size() as u64 * u64::from(item.times);
        self.gathered.length = with_wide_instructions(
            #[inline(always)]
            || copy_items(&self.bytes, &self.entries, self.entries.len(), out, weigh),
        );
        Ok(weight)
    }

    /// Returns the batch for another thread to read, in exchange for an empty one. If all its items are
    /// gathered, only the first and the last go with it. This thread then keeps the buffers that are in
    /// its cache.
    pub fn pass_on(&mut self, mut empty: Self) -> Self {
        if self.ungathered > 0 || self.entries.len() <= FEW_ITEMS {
            return std::mem::replace(self, empty);
        }
        let ends = [0, self.entries.len() - 1].map(|at| start_of(self.entries[at]));
        empty.append(ends.map(|start| &self.bytes[start..Item::at(&self.bytes, start).end]));
        std::mem::swap(&mut self.gathered, &mut empty.gathered);
        empty
    }

    /// Writes the items in sorted order, after [`Self::gather`].
    pub fn write_sorted(&self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        write(self.gathered.bytes())?;
        self.for_each_ungathered(|start, item| write(&self.bytes[start..item.end]))
    }

    /// Visits each item that is not gathered and its start, in sorted order.
    #[inline(always)]
    pub fn for_each_ungathered(
        &self,
        mut visit: impl FnMut(usize, Item) -> Result<()>,
    ) -> Result<()> {
        let entries = &self.entries[self.entries.len() - self.ungathered..];
        for (index, &entry) in entries.iter().enumerate() {
            fetch_ahead(&self.bytes, entries, index);
            visit(start_of(entry), Item::at(&self.bytes, start_of(entry)))?;
        }
        Ok(())
    }
}

/// Copies the items of the first `count` entries to `out`, and returns their size. Later entries are
/// only prefetched.
#[inline(always)]
pub fn copy_items(
    bytes: &[u8],
    entries: &[impl Into<Entry> + Copy],
    count: usize,
    out: &mut [u8],
    mut note: impl FnMut(Item),
) -> usize {
    let (mut index, mut length) = (0, 0);
    loop {
        while index < count
            && let Some(item) = Short::at(bytes, start_of(entries[index]))
            && let Some(room) = window_mut(out, length)
        {
            fetch_ahead(bytes, entries, index);
            length += item.copy_to(room);
            note(item.as_item());
            index += 1;
        }
        let Some(&entry) = entries[..count].get(index) else { return length };
        fetch_ahead(bytes, entries, index);
        let (start, item) = (start_of(entry), Item::at(bytes, start_of(entry)));
        out[length..][..item.end - start].copy_from_slice(&bytes[start..item.end]);
        length += item.end - start;
        note(item);
        index += 1;
    }
}

/// A buffer that is written as a slice, which takes half the instructions that appending does.
#[derive(Default)]
pub struct Gathered {
    room: Vec<u8>,
    pub length: usize,
}

impl Gathered {
    /// The first `size` bytes, whatever they hold.
    pub fn room(&mut self, size: usize) -> &mut [u8] {
        if self.room.len() < size {
            // These zeros take no memory until they are written.
            self.room = vec![0; size + size / 4];
        }
        &mut self.room[..size]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.room[..self.length]
    }
}

/// Buffers kept for reuse, because a new one costs a page fault for every 4 KiB.
#[derive(Default)]
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    pub fn take(&self) -> T {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    pub fn give_back(&self, used: T) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push(used);
    }
}
