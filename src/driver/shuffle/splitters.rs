//! Divides the keys into buckets, so that a map need not sort them.
//!
//! The splitters are a sample of one sorted chunk. Buckets are numbered across the partitions, and
//! every item of a bucket sorts before every item of a later one. That holds for any sample: a poor
//! one only makes some buckets large.
//!
//! The splitters form a trie. A node skips the bytes that all its splitters share, and compares the
//! next seven as one integer, a *word*. Splitters with the same word go into a child.

use std::ops::Range;

use wide::u8x16;

use super::bytes::agreement;
use super::item::Item;
use crate::scan::{sixteen, with_wide_instructions};

/// Up to seven bytes of an order, then zeros, and last the number of bytes that were left, at most
/// eight. No order has the word `Word::MAX`.
type Word = u64;

const WORD_BYTES: usize = 7;
/// A step of a search chooses among this many branches.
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

struct Node {
    /// The place in an order of the bytes that are skipped. The word follows them.
    skipped: Range<usize>,
    /// The first 16 of those bytes, and the mask of the ones that exist.
    head: (u8x16, u16),
    /// One of the node's splitters as far as its word, and then zeros to load a vector from.
    prefix: Vec<u8>,
    /// The step at which a search of the node's exits starts.
    top: u32,
}

/// A node has an exit for each distinct word in rising order, and then one for `Word::MAX`. An
/// item takes the first whose word is not below its own.
#[derive(Clone, Copy)]
struct Exit {
    word: Word,
    bucket: u32,
    /// The node that decides instead of `bucket`, if the item has this very word.
    child: u32,
}

/// A step of a search, which fills a cache line. Its branches are steps, or at the last are exits.
#[repr(align(64))]
struct Step {
    /// The greatest word under each branch but the last.
    words: [Word; FAN - 1],
    first_branch: u32,
}

#[derive(Default)]
pub struct Splitters {
    /// The root of each partition, and then the other nodes, level by level.
    nodes: Vec<Node>,
    exits: Vec<Exit>,
    steps: Vec<Step>,
    /// For each level, the number of steps that a search takes in any of its nodes.
    levels: Vec<u32>,
    /// The first bucket of each partition.
    first_buckets: Vec<u32>,
    pub buckets: usize,
}

/// A node that is yet to be made: its splitters, the depth to which they agree, and their partition.
type Planned = (Range<usize>, usize, u32);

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
        let mut planned =
            Vec::from_iter((0..partitions).map(|it| (before(it)..before(it + 1), 0, it)));
        let mut this = Self {
            first_buckets: (0..partitions).map(|it| before(it) as u32 + it).collect(),
            buckets: sample.len() + partitions as usize,
            ..Self::default()
        };
        while this.nodes.len() < planned.len() {
            let level = this.nodes.len()..planned.len();
            let exits =
                Vec::from_iter(level.clone().map(|at| this.add_node(&orders, at, &mut planned)));
            let most = exits.iter().map(|exits| exits.len() - 1).max().unwrap_or(0);
            let steps = most.checked_ilog(FAN).map_or(0, |below| below + 1);
            for (at, exits) in level.zip(exits) {
                this.nodes[at].top = this.add_search(exits, steps);
            }
            this.levels.push(steps);
        }
        this
    }

    /// Makes the node `number` but for its search, plans its children, and returns its exits.
    fn add_node(
        &mut self,
        orders: &[&[u8]],
        number: usize,
        planned: &mut Vec<Planned>,
    ) -> Range<usize> {
        let (range, depth, partition) = planned[number].clone();
        let (own, mut at, first_exit) = (&orders[range.clone()], range.start, self.exits.len());
        let prefix = match own {
            [first, .., last] => {
                &first[..agreement([first, last], depth..first.len().min(last.len()))]
            }
            _ => &[][..],
        };
        let word_of = |order: &[u8]| word(&order[prefix.len()..], order.len() - prefix.len());
        for tie in own.chunk_by(|a, b| word_of(a) == word_of(b)) {
            let mut child = NO_CHILD;
            if tie.len() > 1 {
                child = planned.len() as u32;
                planned.push((at..at + tie.len(), prefix.len() + WORD_BYTES, partition));
            }
            self.exits.push(Exit { word: word_of(tie[0]), bucket: partition + at as u32, child });
            at += tie.len();
        }
        self.exits.push(Exit { word: Word::MAX, bucket: partition + at as u32, child: NO_CHILD });
        let skipped = depth..prefix.len();
        let head = (sixteen(prefix, depth).into(), !u16::MAX.unbounded_shl(skipped.len() as u32));
        self.nodes.push(Node { skipped, head, prefix: [prefix, &[0; 16]].concat(), top: 0 });
        first_exit..self.exits.len()
    }

    /// Makes a search of `exits` from the bottom up, and returns where it starts.
    fn add_search(&mut self, exits: Range<usize>, steps: u32) -> u32 {
        let mut first = exits.start;
        let mut greatest = Vec::from_iter(self.exits[exits].iter().map(|exit| exit.word));
        for _ in 0..steps {
            let below = std::mem::replace(&mut first, self.steps.len());
            self.steps.extend(greatest.chunks(FAN).enumerate().map(|(number, words)| Step {
                words: std::array::from_fn(|at| words.get(at).copied().unwrap_or(Word::MAX)),
                first_branch: (below + number * FAN) as u32,
            }));
            greatest = greatest.chunks(FAN).map(|words| words[words.len() - 1]).collect();
        }
        first as u32
    }

    pub fn partition_of(&self, bucket: u32) -> u32 {
        self.first_buckets.partition_point(|&first| first <= bucket) as u32 - 1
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

    /// Takes the items down the trie side by side. No turn of a loop here waits for the turn before
    /// it, or has a branch that the processor cannot predict.
    #[inline(always)]
    fn classify_block(&self, bytes: &[u8], places: &mut [(u32, u32)]) {
        // The items that are still in a node. The place of each holds that node.
        let (mut open, mut count) =
            (std::array::from_fn::<_, BLOCK, _>(|at| at as u8), places.len());
        let mut searches = [(0, 0); BLOCK];
        for &steps in &self.levels {
            let searches = &mut searches[..count];
            for (search, &index) in searches.iter_mut().zip(&open) {
                let (node, start) = places[usize::from(index)];
                let (node, order) =
                    (&self.nodes[node as usize], Item::at(bytes, start as usize).order());
                *search = (node.word(&bytes[order.start..], order.len()), node.top);
            }
            for _ in 0..steps {
                for (word, at) in &mut *searches {
                    let step = &self.steps[*at as usize];
                    *at = step
                        .words
                        .iter()
                        .fold(step.first_branch, |at, other| at + u32::from(other < word));
                }
            }
            count = 0;
            for (turn, &(word, at)) in searches.iter().enumerate() {
                let (exit, index) = (self.exits[at as usize], open[turn]);
                let descends = (exit.word == word) & (exit.child != NO_CHILD);
                places[usize::from(index)].0 =
                    std::hint::select_unpredictable(descends, exit.child, exit.bucket);
                open[count % BLOCK] = index;
                count += usize::from(descends);
            }
            if count == 0 {
                return;
            }
        }
    }
}

impl Node {
    /// The word of the order that is the first `length` bytes of `onward`. An order that differs in
    /// the skipped bytes gets the least or the greatest word, neither of which has a child.
    #[inline(always)]
    fn word(&self, onward: &[u8], length: usize) -> Word {
        let (Range { start, end }, (head, mask)) = (self.skipped.clone(), self.head);
        let differing =
            !u8x16::from_array(sixteen(onward, start)).simd_eq(head).to_bitmask() as u16;
        if length < end
            || differing & mask != 0
            || agreement([onward, &self.prefix], start + 16..end) < end
        {
            return if onward[..length] > self.prefix[..end] { Word::MAX } else { 0 };
        }
        word(&onward[end..], length - end)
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
