//! Divides the keys into buckets, so that a map need not sort them.
//!
//! The splitters are a sample of one sorted chunk. Buckets are numbered across the partitions, and
//! every item of a bucket sorts before every item of a later one. That holds for any sample: a poor
//! one only makes some buckets large.

mod classify;
mod trie;

pub use self::trie::{MOST_PARTITIONS, Splitters};
