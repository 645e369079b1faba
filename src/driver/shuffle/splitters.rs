//! Divides the keys into buckets, so that a map need not sort them.
//!
//! The splitters are a sample of one sorted chunk. Buckets are numbered across the partitions, and
//! every item of a bucket sorts before every item of a later one. That holds for any sample: a poor
//! one only makes some buckets large.
//!
//! The splitters form a trie. A node has the prefix that all its splitters share, and compares the
//! next six bytes as one integer, a *word*. Splitters with the same word go into a child.
//!
//! An item first follows its words down through a hash table, which is cheap but ignores the bytes
//! between them. The node that it reaches checks the whole prefix, and sends a stray item back to
//! the root. From there on the way is exact: a search among the node's words gives a bucket or a
//! child.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::bytes::agreement;
use super::item::Item;
use crate::scan::{block, prefetch, sixteen, with_wide_instructions};

/// ```text
/// | a node's number: 12 bits | 6 bytes of an order | bytes left, at most 7: 4 bits |
/// ```
///
/// The node's number comes first, so one search serves all the nodes.
type Word = u64;

const WORD_BYTES: usize = 6;
/// "Bytes left" when the order goes on past the word.
const MORE: usize = WORD_BYTES + 1;
const NODE_SHIFT: u32 = 52;
/// The greatest word of the node numbered 0. No order has it.
const GREATEST: Word = (1 << NODE_SHIFT) - 1;
/// Each partition has a root. That leaves a node's number room for [`MOST_SPLITTERS`] more.
pub const MOST_PARTITIONS: u32 = 1 << 10;
const MOST_SPLITTERS: usize = 3 << 10;
/// This many items take each step together, so that their memory accesses overlap.
const BLOCK: usize = 256;
/// This many searches go on side by side, in registers.
const ABREAST: usize = 8;
/// A prefix up to this long is checked in a few instructions.
const HEAD: usize = 64;
const SHORTCUT_BITS: u32 = 12;
/// The first node is a root, and so is no node's child.
const NO_CHILD: u16 = 0;

/// For each number of bytes left, the mask of the bytes that a word takes.
const MASKS: [Word; MORE + 1] = {
    let mut masks = [GREATEST & !0xF; MORE + 1];
    let mut left = 0;
    while left < WORD_BYTES {
        masks[left] = GREATEST & !(GREATEST >> (8 * left));
        left += 1;
    }
    masks
};

#[repr(align(64))]
struct Node {
    /// The start of the prefix, and the mask of the bytes that it has there.
    head: [[u64; HEAD / 8]; 2],
    prefix: Box<[u8]>,
    /// The parent leads here if an order has this much of the prefix, and goes on after it.
    inherited: usize,
    /// An order of at least this length belongs here if it has the head.
    least: usize,
    root: u16,
}

/// A node has an exit for each distinct word in rising order, and then one for its greatest word.
/// An item takes the first whose word is not below its own.
#[derive(Clone, Copy)]
struct Exit {
    word: Word,
    bucket: u32,
    /// The node that decides instead of `bucket`, if the item has this very word.
    child: u16,
}

/// An item on its way to a bucket.
#[derive(Clone, Copy, Default)]
struct Descent {
    order_start: u32,
    order_length: u32,
    /// The offset of its next word.
    word_start: u32,
    node: u16,
    /// Its index in the block.
    index: u8,
}

/// Leads from a word to a child. Words that collide have only one shortcut between them.
#[derive(Clone, Copy, Default)]
struct Shortcut {
    word: Word,
    /// The length of the child's prefix.
    depth: u32,
    child: u16,
}

pub struct Splitters {
    /// The root of each partition, and then the other nodes.
    nodes: Vec<Node>,
    exits: Vec<Exit>,
    /// The exits' words as a complete binary tree, in which `n` has the children `2n + 1` and `2n + 2`.
    tree: Vec<Word>,
    /// This is `None` if no node has a child.
    shortcuts: Option<Box<[Shortcut; 1 << SHORTCUT_BITS]>>,
    /// The first bucket of each partition.
    first_buckets: Vec<u32>,
    stems: Vec<u32>,
}

/// A node that is yet to be made: its splitters, the depth to which they agree, and their partition.
type Planned = (Range<usize>, usize, u16);

/// `loaded` are the bytes of an order after the prefix of `node`, and `left` is how many it has.
#[inline(always)]
fn word(node: u16, loaded: [u8; 8], left: usize) -> Word {
    let (bytes, left) = (Word::from_be_bytes(loaded) >> (Word::BITS - NODE_SHIFT), left.min(MORE));
    Word::from(node) << NODE_SHIFT | bytes & MASKS[left] | left as Word
}

fn word_of(node: u16, rest: &[u8]) -> Word {
    word(node, sixteen(rest, 0).as_chunks().0[0], rest.len())
}

#[inline(always)]
fn shortcut_for(word: Word) -> usize {
    (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (Word::BITS - SHORTCUT_BITS)) as usize
}

/// The length of the common prefix of two orders that agree up to `depth`.
fn common(a: &[u8], b: &[u8], depth: usize) -> usize {
    agreement([(a, 0), (b, 0)], depth..a.len().min(b.len()))
}

impl Splitters {
    /// `sample` has partitions and orders, in rising order.
    pub fn new(mut sample: Vec<(u32, &[u8])>, partitions: u32) -> Self {
        sample.dedup();
        assert!(sample.len() <= MOST_SPLITTERS && partitions <= MOST_PARTITIONS);
        let orders = Vec::from_iter(sample.iter().map(|&(_, order)| order));
        let before = |partition| sample.partition_point(|&(other, _)| other < partition);
        let mut planned =
            Vec::from_iter((0..partitions).map(|it| (before(it)..before(it + 1), 0, it as u16)));
        let mut this = Self {
            nodes: Vec::new(),
            exits: Vec::new(),
            tree: Vec::new(),
            shortcuts: None,
            first_buckets: (0..partitions).map(|it| before(it) as u32 + it).collect(),
            stems: vec![0; sample.len() + partitions as usize],
        };
        for (at, &[(partition, low), (next, high)]) in (1..).zip(sample.array_windows()) {
            if partition == next {
                this.stems[at + partition as usize] = common(low, high, 0) as u32;
            }
        }
        while this.nodes.len() < planned.len() {
            this.add_node(&orders, &mut planned);
        }
        this.add_tree();
        this.add_shortcuts();
        this
    }

    /// Makes the next node and its exits, and plans its children.
    fn add_node(&mut self, orders: &[&[u8]], planned: &mut Vec<Planned>) {
        let number = self.nodes.len() as u16;
        let (range, inherited, root) = planned[usize::from(number)].clone();
        let (own, mut at) = (&orders[range.clone()], range.start);
        let prefix = match own {
            [first, .., last] => &first[..common(first, last, inherited)],
            _ => &[][..],
        };
        let word = |order: &[u8]| word_of(number, &order[prefix.len()..]);
        let bucket = |at: usize| u32::from(root) + at as u32;
        for tie in own.chunk_by(|a, b| word(a) == word(b)) {
            let mut child = NO_CHILD;
            if tie.len() > 1 {
                child = planned.len() as u16;
                planned.push((at..at + tie.len(), prefix.len() + WORD_BYTES, root));
            }
            self.exits.push(Exit { word: word(tie[0]), bucket: bucket(at), child });
            at += tie.len();
        }
        let word = Word::from(number) << NODE_SHIFT | GREATEST;
        self.exits.push(Exit { word, bucket: bucket(at), child: NO_CHILD });
        let head: [[u8; HEAD]; 2] = [
            std::array::from_fn(|at| prefix.get(at).copied().unwrap_or(0)),
            std::array::from_fn(|at| if at < prefix.len() { 0xFF } else { 0 }),
        ];
        let least = if prefix.len() > HEAD { usize::MAX } else { prefix.len().max(inherited + 1) };
        let (head, prefix) = (bytemuck::cast(head), prefix.into());
        self.nodes.push(Node { head, prefix, inherited, least, root });
    }

    fn add_tree(&mut self) {
        let leaves = self.exits.len().next_power_of_two();
        let word = |number: usize| {
            let rank = (2 * number + 1) * (leaves >> (number.ilog2() + 1)) - leaves - 1;
            self.exits.get(rank).map_or(Word::MAX, |exit| exit.word)
        };
        self.tree = (1..leaves).map(word).collect();
    }

    /// The exits nearest to the roots come last, and so win a collision.
    fn add_shortcuts(&mut self) {
        for &Exit { word, child, .. } in self.exits.iter().rev().filter(|it| it.child != NO_CHILD) {
            let empty = || Box::new([Shortcut::default(); _]);
            let depth = self.nodes[usize::from(child)].prefix.len() as u32;
            self.shortcuts.get_or_insert_with(empty)[shortcut_for(word)] =
                Shortcut { word, depth, child };
        }
    }

    pub fn buckets(&self) -> usize {
        self.stems.len()
    }

    /// The number of bytes that the orders of all items in a bucket start with alike.
    pub fn stem(&self, bucket: u32) -> usize {
        self.stems[bucket as usize] as usize
    }

    pub fn partition_of(&self, bucket: u32) -> u32 {
        self.first_buckets.partition_point(|&first| first <= bucket) as u32 - 1
    }

    /// Given each item's partition and offset, replaces the partition with the bucket.
    ///
    /// Each step is a loop of its own over a block of items. No turn of it waits for the turn before,
    /// or has a branch that the processor cannot predict.
    pub fn classify(&self, bytes: &[u8], places: &mut [(u32, u32)]) {
        let (mut descents, mut words, mut exits) =
            ([Descent::default(); BLOCK], [0; BLOCK], [0; BLOCK]);
        for places in places.chunks_mut(BLOCK) {
            let mut open = &mut descents[..places.len()];
            self.start(bytes, places, open);
            // A step that few items take costs more than their exact way down.
            while self.take_shortcuts(bytes, open) > open.len() / 8 {}
            while !open.is_empty() {
                self.load_words(bytes, open, &mut words);
                let count = open.len().div_ceil(ABREAST);
                self.search(&words.as_chunks().0[..count], exits.as_chunks_mut().0);
                open = self.leave(open, &words, &exits, places);
            }
        }
    }

    #[inline(never)]
    fn start(&self, bytes: &[u8], places: &[(u32, u32)], open: &mut [Descent]) {
        for ((descent, &(root, start)), index) in open.iter_mut().zip(places).zip(0..BLOCK) {
            bytes.get(start as usize + 4096).into_iter().for_each(prefetch);
            let order = Item::at(bytes, start as usize).order();
            *descent = Descent {
                order_start: order.start as u32,
                order_length: (order.end - order.start) as u32,
                word_start: (order.start + self.nodes[root as usize].prefix.len()) as u32,
                node: root as u16,
                index: index as u8,
            };
        }
    }

    /// Moves each item that has a shortcut to its child, and returns how many it moved.
    fn take_shortcuts(&self, bytes: &[u8], open: &mut [Descent]) -> usize {
        let Some(shortcuts) = self.shortcuts.as_deref() else { return 0 };
        with_wide_instructions(
            #[inline(always)]
            || {
                let mut moved = 0;
                for descent in open {
                    let Descent { order_start, word_start, node, .. } = *descent;
                    let Some(&loaded) = block(bytes, word_start as usize) else { continue };
                    let word = word(node, loaded, MORE);
                    let Shortcut { word: wanted, depth, child } = shortcuts[shortcut_for(word)];
                    (descent.node, descent.word_start) = select_unpredictable(
                        word == wanted,
                        (child, order_start.wrapping_add(depth)),
                        (node, word_start),
                    );
                    moved += usize::from(word == wanted);
                }
                moved
            },
        )
    }

    fn load_words(&self, bytes: &[u8], open: &[Descent], words: &mut [Word]) {
        let (nodes, mut done) = (&self.nodes[..], 0);
        while done < open.len() {
            done += with_wide_instructions(
                #[inline(always)]
                || load_while_at_home(nodes, bytes, &open[done..], &mut words[done..]),
            );
            if let Some(&Descent { order_start, order_length, node, .. }) = open.get(done) {
                words[done] =
                    self.word_at(node, &bytes[order_start as usize..][..order_length as usize]);
                done += 1;
            }
        }
    }

    /// An order that differs within the prefix gets the node's least or greatest word, neither of
    /// which has a child. One that does not belong in the node gets its word in the root.
    fn word_at(&self, number: u16, order: &[u8]) -> Word {
        let Node { ref prefix, inherited, root, .. } = self.nodes[usize::from(number)];
        let agreed = common(order, prefix, 0);
        if number != root && (agreed < inherited || order.len() == inherited) {
            self.word_at(root, order)
        } else if agreed == prefix.len() {
            word_of(number, &order[agreed..])
        } else {
            let is_above = order.get(agreed) > prefix.get(agreed);
            Word::from(number) << NODE_SHIFT | if is_above { GREATEST } else { 0 }
        }
    }

    /// Finds for each word the number of exits whose words are below it.
    #[inline(never)]
    fn search(&self, words: &[[Word; ABREAST]], exits: &mut [[usize; ABREAST]]) {
        let tree = &self.tree[..];
        for (words, exits) in words.iter().zip(exits) {
            let mut places = [0; ABREAST];
            while places[0] < tree.len() {
                for (place, &word) in places.iter_mut().zip(words) {
                    *place = 2 * *place + 1 + usize::from(tree[*place] < word);
                }
            }
            *exits = places.map(|place| place - tree.len());
        }
    }

    /// Gives each item its exit's bucket, and returns those that go on to a child instead.
    #[inline(never)]
    fn leave<'a>(
        &self,
        open: &'a mut [Descent],
        words: &[Word; BLOCK],
        exits: &[usize; BLOCK],
        places: &mut [(u32, u32)],
    ) -> &'a mut [Descent] {
        let mut count = 0;
        for turn in 0..open.len().min(BLOCK) {
            let (exit, descent) = (self.exits[exits[turn]], open[turn]);
            places[usize::from(descent.index)].0 = exit.bucket;
            let node = select_unpredictable(exit.word == words[turn], exit.child, NO_CHILD);
            open[count] = Descent { node, ..descent };
            count += usize::from(node != NO_CHILD);
        }
        &mut open[..count]
    }
}

/// As [`Splitters::word_at`] for the first items, up to one that lacks its node's head or is near
/// the end of `bytes`. Returns how many words it loaded.
#[inline(always)]
fn load_while_at_home(nodes: &[Node], bytes: &[u8], open: &[Descent], words: &mut [Word]) -> usize {
    for (done, (descent, loaded)) in open.iter().zip(words).enumerate() {
        let (node, length) = (&nodes[usize::from(descent.node)], descent.order_length as usize);
        let Some(order) = block::<{ HEAD + 8 }>(bytes, descent.order_start as usize) else {
            return done;
        };
        let (eights, [head, mask]) = (order.as_chunks().0, &node.head);
        let differing = |at: usize| (u64::from_ne_bytes(eights[at]) ^ head[at]) & mask[at];
        if length < node.least || (0..HEAD / 8).fold(0, |all, at| all | differing(at)) != 0 {
            return done;
        }
        let Some(&eight) = block(order, node.prefix.len()) else { return done };
        *loaded = word(descent.node, eight, length - node.prefix.len());
    }
    open.len()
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
                let value = random.u16(..).to_be_bytes();
                item::close(&mut bytes, start, 0, key[..].into(), value[..].into(), true);
                places.push((*partition, start as u32));
            }
            splitters.classify(&bytes, &mut places);
            let bucket = |at: usize| places[at].0;
            for (at, key) in keys.iter().enumerate() {
                let last = at.saturating_sub(1);
                assert_eq!(splitters.partition_of(bucket(at)), key.0);
                assert!(bucket(last) <= bucket(at) && (bucket(at) as usize) < splitters.buckets());
                let stem = splitters.stem(bucket(at));
                assert!(bucket(last) != bucket(at) || keys[last].1[..stem] == key.1[..stem]);
                assert!(keys[last] != *key || bucket(last) == bucket(at));
            }
            for pair in sampled.windows(2) {
                assert_eq!(keys[pair[0]] == keys[pair[1]], bucket(pair[0]) == bucket(pair[1]));
            }
        }
    }
}
