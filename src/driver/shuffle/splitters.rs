//! Divides the keys into buckets, so that a map need not sort them.
//!
//! The splitters are a sample of one sorted chunk. Buckets are numbered across the partitions, and
//! every item of a bucket sorts before every item of a later one. That holds for any sample: a poor
//! one only makes some buckets large.
//!
//! The splitters form a trie. A node skips the bytes that all its splitters share, and compares the
//! next seven as one integer, a *word*. Splitters with the same word go into a child.

use std::ops::Range;

use super::bytes::agreement;
use super::item::Item;
use crate::scan::{sixteen, with_wide_instructions};

/// Up to seven bytes of an order, then zeros, and last the number of bytes that were left, at most
/// eight. No order has the word `Word::MAX`.
type Word = u64;

const WORD_BYTES: usize = 7;
/// A search compares this many words at once, which fill a cache line.
const FAN: usize = 8;
/// This many items go down the trie together, a level at a time, so that their searches overlap.
const BLOCK: usize = 256;
/// The first node is a root, and so is no node's child.
const NO_CHILD: u32 = 0;

/// For each number of bytes left, the mask of the bytes that a word takes.
const MASKS: [Word; WORD_BYTES + 2] = {
    let mut masks = [!0xFF; WORD_BYTES + 2];
    let mut left = 0;
    while left < WORD_BYTES {
        masks[left] = !(Word::MAX >> (8 * left));
        left += 1;
    }
    masks
};

#[derive(Default)]
struct Node {
    /// The place in an order of the bytes that are skipped. The word follows them.
    skipped: Range<usize>,
    /// One of the node's splitters as far as its word, and then zeros to load a vector from.
    prefix: Vec<u8>,
    /// One exit for each distinct word in rising order, and then one for `Word::MAX`. An item takes
    /// the first whose word is not below its own.
    exits: Vec<Exit>,
    /// A search tree of the exits' words, tier after tier. Each word is the greatest below it.
    tree: Vec<[Word; FAN]>,
    tiers: u32,
}

#[derive(Clone, Copy)]
struct Exit {
    word: Word,
    bucket: u32,
    /// The node that decides instead of `bucket`, if the item has this very word.
    child: u32,
}

pub struct Splitters {
    /// The root of each partition, and then the other nodes.
    nodes: Vec<Node>,
    partitions: usize,
    pub buckets: usize,
}

/// The word at the start of `onward`, of which `left` bytes belong to the order.
#[inline(always)]
fn word(onward: &[u8], left: usize) -> Word {
    let left = left.min(WORD_BYTES + 1);
    let bytes = match onward.first_chunk() {
        Some(&bytes) => Word::from_be_bytes(bytes),
        None => (u128::from_be_bytes(sixteen(onward, 0)) >> 64) as Word,
    };
    bytes & MASKS[left] | left as Word
}

impl Splitters {
    /// `sample` has partitions and orders, in rising order.
    pub fn new(mut sample: Vec<(u32, &[u8])>, partitions: u32) -> Self {
        sample.dedup();
        let orders = Vec::from_iter(sample.iter().map(|&(_, order)| order));
        let before = |partition| sample.partition_point(|&(other, _)| other < partition);
        // Each node's splitters, the depth that they are known to agree to, and their partition.
        let mut planned =
            Vec::from_iter((0..partitions).map(|it| (before(it)..before(it + 1), 0, it)));
        let mut nodes = Vec::new();
        while let Some((range, depth, partition)) = planned.get(nodes.len()).cloned() {
            let (own, mut node, mut at) = (&orders[range.clone()], Node::default(), range.start);
            if let [first, .., last] = own {
                node.skipped = depth..agreement([first, last], depth..first.len().min(last.len()));
                node.prefix = [&first[..node.skipped.end], &[0; 16]].concat();
            }
            let depth = node.skipped.end;
            let word_of = |order: &[u8]| word(&order[depth..], order.len() - depth);
            for tie in own.chunk_by(|a, b| word_of(a) == word_of(b)) {
                let mut child = NO_CHILD;
                if tie.len() > 1 {
                    child = planned.len() as u32;
                    planned.push((at..at + tie.len(), depth + WORD_BYTES, partition));
                }
                node.exits.push(Exit {
                    word: word_of(tie[0]),
                    bucket: partition + at as u32,
                    child,
                });
                at += tie.len();
            }
            node.exits.push(Exit {
                word: Word::MAX,
                bucket: partition + at as u32,
                child: NO_CHILD,
            });
            node.build_tree();
            nodes.push(node);
        }
        Self { nodes, partitions: partitions as usize, buckets: sample.len() + partitions as usize }
    }

    pub fn partition_of(&self, bucket: u32) -> u32 {
        let roots = &self.nodes[..self.partitions];
        roots.partition_point(|root| root.exits[0].bucket <= bucket) as u32 - 1
    }

    /// Given each item's partition and offset, replaces the partition with the bucket.
    pub fn classify(&self, bytes: &[u8], places: &mut [(u32, u32)]) {
        with_wide_instructions(
            #[inline(always)]
            || {
                for block in places.chunks_mut(BLOCK) {
                    self.classify_block(bytes, block);
                }
            },
        );
    }

    /// A place holds its item's node for as long as the item is `open`.
    #[inline(always)]
    fn classify_block(&self, bytes: &[u8], places: &mut [(u32, u32)]) {
        let mut open: [u8; BLOCK] = std::array::from_fn(|index| index as u8);
        let mut count = places.len();
        while count > 0 {
            for turn in 0..std::mem::take(&mut count) {
                let index = open[turn % BLOCK];
                let (place, start) = &mut places[usize::from(index)];
                let order = Item::at(bytes, *start as usize).order();
                let (exit, is_tie) =
                    self.nodes[*place as usize].exit(&bytes[order.start..], order.len());
                let descends = is_tie & (exit.child != NO_CHILD);
                *place = std::hint::select_unpredictable(descends, exit.child, exit.bucket);
                open[count % BLOCK] = index;
                count += usize::from(descends);
            }
        }
    }
}

impl Node {
    fn build_tree(&mut self) {
        let last = self.exits.len() - 1;
        self.tiers = last.checked_ilog(FAN).map_or(1, |below| below + 1);
        for tier in 0..self.tiers {
            let span = FAN.pow(self.tiers - 1 - tier);
            let greatest = |at: usize| self.exits[last.min((at + 1) * span - 1)].word;
            let block = |number| std::array::from_fn(|at| greatest(number * FAN + at));
            self.tree.extend((0..FAN.pow(tier)).map(block));
        }
    }

    /// The exit for the order that is the first `length` bytes of `onward`, and whether the order
    /// has that exit's word.
    #[inline(always)]
    fn exit(&self, onward: &[u8], length: usize) -> (Exit, bool) {
        let Range { start, end } = self.skipped;
        if length < end || agreement([onward, &self.prefix], start..end) < end {
            let is_above = onward[..length] > self.prefix[..end];
            return (self.exits[if is_above { self.exits.len() - 1 } else { 0 }], false);
        }
        let word = word(&onward[end..], length - end);
        let mut at = 0;
        for _ in 0..self.tiers {
            let below = self.tree[at].iter().map(|&other| usize::from(other < word));
            at = at * FAN + 1 + below.sum::<usize>();
        }
        let exit = self.exits[at - self.tree.len()];
        (exit, exit.word == word)
    }
}

#[cfg(test)]
mod tests {
    use super::super::item;
    use super::*;

    #[test]
    fn buckets_rise_with_the_keys_and_keep_the_splitters_apart() {
        let mut random = fastrand::Rng::with_seed(22);
        for _ in 0..200 {
            let (partitions, rarity) = (random.u32(1..4), random.usize(2..40));
            let stem = Vec::from_iter((0..random.usize(..70)).map(|_| random.u8(..3)));
            let mut keys = Vec::from_iter((0..random.usize(..600)).map(|_| {
                let kept = if random.usize(..rarity) == 0 { random.usize(..70) } else { 70 };
                let mut key = stem[..kept.min(stem.len())].to_vec();
                key.extend((0..random.usize(..20)).map(|_| [0, 1, 255][random.usize(..3)]));
                (random.u32(..partitions), key)
            }));
            keys.sort();
            let sampled = Vec::from_iter((0..keys.len()).filter(|_| random.u8(..8) == 0));
            let sample = sampled.iter().map(|&at| (keys[at].0, &keys[at].1[..]));
            let splitters = Splitters::new(sample.collect(), partitions);
            let (mut bytes, mut places) = (Vec::new(), Vec::new());
            for (partition, key) in &keys {
                let start = item::open(&mut bytes);
                item::close(&mut bytes, start, 0, key, &random.u16(..).to_be_bytes(), true);
                places.push((*partition, start as u32));
            }
            splitters.classify(&bytes, &mut places);
            let bucket = |at: usize| places[at].0;
            for (at, key) in keys.iter().enumerate() {
                let last = at.saturating_sub(1);
                assert_eq!(splitters.partition_of(bucket(at)), key.0);
                assert!(bucket(last) <= bucket(at) && (bucket(at) as usize) < splitters.buckets);
                assert!(keys[last] != *key || bucket(last) == bucket(at));
            }
            for pair in sampled.windows(2) {
                assert_eq!(keys[pair[0]] == keys[pair[1]], bucket(pair[0]) == bucket(pair[1]));
            }
        }
    }
}
