//! The records of `--distinct`.
//!
//! The table takes the value as one more part of the key, so a task writes each pair once for each
//! time that the table fills. The value is written after the key's tab, so that all the values of
//! a key reach one reducer with no partitioner.

use super::arguments::Arguments;
use super::packed::{PackedKey, PackedSums};
use crate::Field;
use crate::jobs::common::reducing::DISTINCT;

#[derive(Clone, Copy)]
pub struct DistinctRecords {
    /// How many parts the key has without the value.
    key_parts: usize,
}

impl DistinctRecords {
    pub fn new(arguments: &Arguments) -> Option<Self> {
        arguments.distinct.as_ref().map(|_| Self { key_parts: arguments.by.len().max(1) })
    }

    /// Cuts an entry of the table into the key and the value of a record.
    #[inline(always)]
    pub fn of_entry<'a>(
        self,
        entry: PackedKey<'a>,
        sums: PackedSums<'a>,
    ) -> (PackedKey<'a>, impl Field) {
        let key = PackedKey::first_in(entry.words, self.key_parts);
        let value = PackedKey::first_in(&entry.words[key.words.len()..], 1);
        (key, Marked(value, sums))
    }
}

struct Marked<'a>(PackedKey<'a>, PackedSums<'a>);

impl Field for Marked<'_> {
    #[inline(always)]
    fn write_to(&self, line: &mut Vec<u8>, separator: &[u8]) {
        line.extend_from_slice(DISTINCT);
        self.0.write_to(line, separator);
        if let sums @ PackedSums([_, ..]) = &self.1 {
            line.push(b'\t');
            sums.write_to(line, separator);
        }
    }
}
