//! Which neighbouring keys a reducer may treat as one group.

use anyhow::Result;
use bstr::ByteSlice;

use super::partition::{KeyHash, Partitioner};
use crate::driver::format::record::Writable;

/// A Streaming reducer finds its own groups, and the driver cannot see how. It usually compares
/// the key's first field, or the fields that the job partitions on.
#[derive(Clone)]
pub struct Grouping {
    /// Any of these ends the first field of a key.
    separators: Vec<Vec<u8>>,
    partition_key: Partitioner,
}

impl Grouping {
    pub fn new(separators: Vec<Vec<u8>>, hash: KeyHash, key: Writable) -> Self {
        let separators = if key == Writable::Text { separators } else { Vec::new() };
        Self { separators, partition_key: Partitioner::new(hash, key, u32::MAX) }
    }

    /// Whether both the first field and the partition key differ. Two partition keys that have the
    /// same hash count as equal, which only loses a place to cut.
    pub fn separates(&mut self, earlier: &[u8], later: &[u8]) -> Result<bool> {
        Ok(self.first_field(earlier) != self.first_field(later)
            && self.partition_key.partition(earlier)? != self.partition_key.partition(later)?)
    }

    fn first_field<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        let end = self.separators.iter().filter_map(|separator| key.find(separator)).min();
        &key[..end.unwrap_or(key.len())]
    }
}
