//! A total for each distinct value of one reduce group, within the budget.
//!
//! Most groups are small, and stay in a tree. One that outgrows the tree goes through the
//! shuffle once more, as records of a value and an amount, and its totals are added up as the
//! sorted records come back.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Shuffle;
use super::collect::Collector;
use crate::driver::format::record::Sink;

/// What the tree and the allocator add to the bytes of each value.
const ENTRY_OVERHEAD: usize = 80;

pub struct Totals<'a> {
    shuffle: &'a Shuffle<'a>,
    /// The tree is empty once there is an `overflow`.
    tree: BTreeMap<Box<[u8]>, i64>,
    tree_bytes: usize,
    overflow: Option<Collector<'a>>,
}

impl<'a> Totals<'a> {
    pub fn new(shuffle: &'a Shuffle) -> Self {
        Self { shuffle, tree: BTreeMap::new(), tree_bytes: 0, overflow: None }
    }

    /// A lower bound on the number of distinct values.
    pub fn known_distinct(&self) -> usize {
        self.tree.len()
    }

    /// Adds to the total of `value`. Totals wrap round, as Java's do.
    pub fn add(&mut self, value: &[u8], amount: i64) -> Result<()> {
        if let Some(overflow) = &mut self.overflow {
            return overflow.put(value, &amount.to_le_bytes());
        } else if let Some(total) = self.tree.get_mut(value) {
            *total = total.wrapping_add(amount);
            return Ok(());
        }
        self.tree_bytes += value.len() + ENTRY_OVERHEAD;
        if self.tree_bytes <= self.shuffle.budget.chunk {
            self.tree.insert(value.into(), amount);
            return Ok(());
        }
        let overflow = self.overflow.insert(Collector::for_scratch(self.shuffle));
        for (value, total) in std::mem::take(&mut self.tree) {
            overflow.put(&value, &total.to_le_bytes())?;
        }
        self.add(value, amount)
    }

    /// Visits each distinct value and its total, in byte order, and forgets them all.
    pub fn drain(&mut self, mut visit: impl FnMut(&[u8], i64) -> Result<()>) -> Result<()> {
        self.tree_bytes = 0;
        let Some(overflow) = self.overflow.take() else {
            let tree = std::mem::take(&mut self.tree);
            return tree.into_iter().try_for_each(|(value, total)| visit(&value, total));
        };
        let (shuffle, mut sorted) = (self.shuffle, overflow.close()?);
        shuffle.prepare(&mut sorted)?;
        let mut adder = Adder { value: Vec::new(), total: None, visit };
        shuffle.deliver(&sorted, 0, &mut adder, &|_| (shuffle.check)())?;
        shuffle.recycle(sorted.runs);
        shuffle.sorter.pages.free_used();
        adder.finish()
    }
}

/// Adds up the amounts of each value in sorted records.
struct Adder<F> {
    value: Vec<u8>,
    /// This is `None` before the first record.
    total: Option<i64>,
    visit: F,
}

impl<F: FnMut(&[u8], i64) -> Result<()>> Sink for Adder<F> {
    fn put(&mut self, value: &[u8], amount: &[u8]) -> Result<()> {
        self.put_repeated(value, amount, 1)
    }

    fn put_repeated(&mut self, value: &[u8], amount: &[u8], times: u32) -> Result<()> {
        if self.value != value {
            self.finish()?;
            value.clone_into(&mut self.value);
        }
        let amount = i64::from_le_bytes(amount.try_into()?).wrapping_mul(times.into());
        self.total = Some(self.total.unwrap_or(0).wrapping_add(amount));
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.total.take().map_or(Ok(()), |total| (self.visit)(&self.value, total))
    }
}
