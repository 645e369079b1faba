//! Partitioners: which reducer gets a key.

use anyhow::Result;

use super::fields::KeyFields;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::java;
use crate::driver::format::record::Writable;
use crate::quote;

#[derive(Clone)]
pub struct Partitioner {
    hash: KeyHash,
    key: Writable,
    pub reducers: u32,
}

/// What a partitioner hashes.
#[derive(Clone)]
pub enum KeyHash {
    /// `HashPartitioner`: the `hashCode` of the key.
    WholeKey,
    /// `KeyFieldBasedPartitioner` with no options.
    JavaString,
    /// `KeyFieldBasedPartitioner`, with scratch space for the positions of separators.
    Fields(KeyFields, Vec<usize>),
    /// `BinaryPartitioner`'s first and last offset.
    Slice(i32, i32),
}

impl Partitioner {
    pub fn new(hash: KeyHash, key: Writable, reducers: u32) -> Self {
        Self { hash, key, reducers }
    }

    #[inline(always)]
    pub fn partition(&mut self, key: &[u8]) -> Result<u32> {
        if self.reducers <= 1 { Ok(0) } else { self.by_hash(key) }
    }

    fn by_hash(&mut self, key: &[u8]) -> Result<u32> {
        let hash = match &mut self.hash {
            KeyHash::WholeKey => self.key.hash(key),
            KeyHash::JavaString => {
                let step = |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(i32::from(unit));
                self.key.string(key)?.encode_utf16().fold(0, step)
            }
            KeyHash::Fields(fields, marks) => {
                let text = self.key.string(key)?;
                let (text, mut hash) = (text.as_bytes(), 0);
                fields.select(text, marks, |_, range| {
                    hash = java::hash(
                        hash,
                        range.and_then(|(start, end)| text.get(start..end)).unwrap_or_default(),
                    );
                });
                hash
            }
            KeyHash::Slice(left, right) => java::hash(1, slice(key, *left, *right)?),
        };
        // Hadoop clears the sign bit. The absolute value would pick other part files.
        Ok((hash & i32::MAX) as u32 % self.reducers)
    }
}

fn slice(key: &[u8], left: i32, right: i32) -> Result<&[u8]> {
    let index = |offset| (i64::from(offset) + key.len() as i64).checked_rem(key.len() as i64);
    match (index(left), index(right)) {
        (Some(first), Some(last)) if last < first => Ok(&[]),
        (Some(first @ 0..), Some(last)) => Ok(&key[first as usize..=last as usize]),
        _ => Err(diagnostic!(
            "the key {} is too short for BinaryPartitioner's offsets {left} and {right}",
            quote(key)
        )
        .no_retry()
        .into()),
    }
}
