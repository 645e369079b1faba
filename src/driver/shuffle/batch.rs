//! Items that are sorted together: a map's chunk, or a stretch of a merge.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::item::Item;
use super::sort::{Entry, Sorter, fetch_ahead, start_of};

#[derive(Default)]
pub struct Batch {
    /// Items, one after another. Under 4 GiB.
    pub bytes: Vec<u8>,
    pub entries: Vec<Entry>,
    pub sorter: Sorter,
}

impl Batch {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
    }

    pub fn sort(&mut self) {
        self.sorter.sort(&self.bytes, &mut self.entries);
    }

    /// Visits each item and its start, in the order of `entries`.
    #[inline(always)]
    pub fn for_each(
        &self,
        entries: &[Entry],
        mut visit: impl FnMut(usize, Item) -> Result<()>,
    ) -> Result<()> {
        for (index, &entry) in entries.iter().enumerate() {
            fetch_ahead(&self.bytes, entries, index);
            visit(start_of(entry), Item::at(&self.bytes, start_of(entry)))?;
        }
        Ok(())
    }
}

/// Used buffers. New ones would cost a page fault for every 4 KiB.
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
