//! Items that are sorted together: a map's chunk, or a stretch of a merge.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::item::{self, Item};
use super::sort::{Entry, Sorter, fetch_ahead, start_of};

#[derive(Default)]
pub struct Batch {
    /// The items, one after another. They take less than 4 GiB, so a `u32` can hold any offset.
    pub bytes: Vec<u8>,
    pub entries: Vec<Entry>,
    pub sorter: Sorter,
    /// The items in sorted order, or the lines made from them. The thread that sorted them fills
    /// this while they are still in its cache.
    pub gathered: Vec<u8>,
    /// Whether an item is longer than a chunk. The budget has no room for such a batch, so it is
    /// not gathered, no other is made while it lives, and its memory is not kept for reuse.
    pub has_long_item: bool,
}

impl Batch {
    pub fn clear(&mut self) {
        self.bytes.clear();
        if std::mem::take(&mut self.has_long_item) {
            // Shrinking returns the pages at once, where the allocator might keep a freed block.
            self.bytes.shrink_to(1);
        }
        self.entries.clear();
        self.gathered.clear();
    }

    /// Adds whole items.
    pub fn append(&mut self, items: &[u8]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(items);
        self.entries.extend(item::starts(&self.bytes, start).map(|start| start as Entry));
    }

    pub fn sort(&mut self) {
        self.sorter.sort(&self.bytes, &mut self.entries);
    }

    /// Copies the items into `gathered`, in sorted order. Returns their size with each repeat
    /// counted.
    pub fn gather(&mut self) -> Result<u64> {
        if self.has_long_item {
            return Ok(self.bytes.len() as u64);
        }
        let (mut out, mut weight) = (std::mem::take(&mut self.gathered), 0);
        self.for_each(&self.entries, |start, item| {
            out.extend_from_slice(&self.bytes[start..item.end]);
            weight += (item.end - start) as u64 * u64::from(item.times);
            Ok(())
        })?;
        self.gathered = out;
        Ok(weight)
    }

    /// Writes the items in sorted order, after [`Self::gather`].
    pub fn write_sorted(&self, mut write: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if self.has_long_item {
            return self.for_each(&self.entries, |start, item| write(&self.bytes[start..item.end]));
        }
        write(&self.gathered)
    }

    /// Visits each item and its start, in the order of `entries`.
    #[inline(always)]
    pub fn for_each(
        &self,
        entries: &[Entry],
        visit: impl FnMut(usize, Item) -> Result<()>,
    ) -> Result<()> {
        self.for_first(entries.len(), entries, visit)
    }

    /// As [`Self::for_each`], for only the first `count` entries. Later ones are still prefetched.
    #[inline(always)]
    pub fn for_first(
        &self,
        count: usize,
        entries: &[Entry],
        mut visit: impl FnMut(usize, Item) -> Result<()>,
    ) -> Result<()> {
        for (index, &entry) in entries[..count].iter().enumerate() {
            fetch_ahead(&self.bytes, entries, index);
            visit(start_of(entry), Item::at(&self.bytes, start_of(entry)))?;
        }
        Ok(())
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
