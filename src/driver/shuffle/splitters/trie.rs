//! The splitters form a trie. A node has the prefix that all its splitters share, and compares the
//! next six bytes as one integer, a *word*. Splitters with the same word go into a child.

use std::ops::Range;

use crate::driver::shuffle::bytes::agreement;
use crate::scan::sixteen;

/// ```text
/// | a node's number: 12 bits | 6 bytes of an order | bytes left, at most 7: 4 bits |
/// ```
///
/// The node's number comes first, so one search serves all the nodes.
pub(super) type Word = u64;

const WORD_BYTES: usize = 6;
/// "Bytes left" when the order goes on past the word.
pub(super) const MORE: usize = WORD_BYTES + 1;
pub(super) const NODE_SHIFT: u32 = 52;
/// The greatest word of the node numbered 0. No order has it.
pub(super) const GREATEST: Word = (1 << NODE_SHIFT) - 1;
/// Each partition has a root. That leaves a node's number room for [`MOST_SPLITTERS`] more.
pub const MOST_PARTITIONS: u32 = 1 << 10;
const MOST_SPLITTERS: usize = 3 << 10;
/// A node has an exit for each splitter or child, and one more. This is a power of two.
pub(super) const MOST_EXITS: usize = 16 << 10;
/// A prefix up to this long is checked in a few instructions.
pub(super) const HEAD: usize = 64;
const SHORTCUT_BITS: u32 = 12;
/// The first node is a root, and so is no node's child.
pub(super) const NO_CHILD: u16 = 0;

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
pub(super) struct Node {
    /// The start of the prefix, and the mask of the bytes that it has there.
    pub head: [[u64; HEAD / 8]; 2],
    pub prefix: Box<[u8]>,
    /// The parent leads here if an order has this much of the prefix, and goes on after it.
    pub inherited: usize,
    /// An order of at least this length belongs here if it has the head.
    pub least: usize,
    pub root: u16,
}

/// A node has an exit for each distinct word in rising order, and then one for its greatest word.
/// An item takes the first whose word is not below its own.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub word: Word,
    pub bucket: u32,
    /// The node that decides instead of `bucket`, if the item has this very word.
    pub child: u16,
}

/// Leads from a word to a child. Words that collide have only one shortcut between them.
#[derive(Clone, Copy, Default)]
pub(super) struct Shortcut {
    pub word: Word,
    /// The length of the child's prefix.
    pub depth: u32,
    pub child: u16,
}

pub struct Splitters {
    /// The root of each partition, and then the other nodes.
    pub(super) nodes: Vec<Node>,
    pub(super) exits: Vec<Exit>,
    /// The exits' words as a complete binary tree, from 1 on. `n` has the children `2n` and `2n + 1`.
    pub(super) tree: Box<[Word; MOST_EXITS]>,
    /// This is `None` if no node has a child.
    pub(super) shortcuts: Option<Box<[Shortcut; 1 << SHORTCUT_BITS]>>,
    /// The first bucket of each partition.
    first_buckets: Vec<u32>,
    pub(super) stems: Vec<u32>,
}

/// A node that is yet to be made: its splitters, the depth to which they agree, and their partition.
type Planned = (Range<usize>, usize, u16);

/// `loaded` are the bytes of an order after the prefix of `node`, and `left` is how many it has.
#[inline(always)]
pub(super) fn word(node: u16, loaded: [u8; 8], left: usize) -> Word {
    let (bytes, left) = (Word::from_be_bytes(loaded) >> (Word::BITS - NODE_SHIFT), left.min(MORE));
    Word::from(node) << NODE_SHIFT | bytes & MASKS[left] | left as Word
}

pub(super) fn word_of(node: u16, rest: &[u8]) -> Word {
    word(node, sixteen(rest, 0).as_chunks().0[0], rest.len())
}

#[inline(always)]
pub(super) fn shortcut_for(word: Word) -> usize {
    (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (Word::BITS - SHORTCUT_BITS)) as usize
}

/// The length of the common prefix of two orders that agree up to `depth`.
pub(super) fn common(a: &[u8], b: &[u8], depth: usize) -> usize {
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
            tree: Box::new([0; _]),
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
        (1..leaves).for_each(|number| self.tree[number] = word(number));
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

    /// The number of bytes that the orders of all items in a bucket start with alike.
    pub fn stem(&self, bucket: u32) -> usize {
        self.stems[bucket as usize] as usize
    }

    pub fn partition_of(&self, bucket: u32) -> u32 {
        self.first_buckets.partition_point(|&first| first <= bucket) as u32 - 1
    }
}
