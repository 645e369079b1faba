//! Finds the bucket of each item.
//!
//! An item first follows its words down through a hash table, which is cheap but ignores the bytes
//! between them. The node that it reaches checks the whole prefix, and sends a stray item back to
//! the root. From there on the way is exact: a search among the node's words gives a bucket or a
//! child.

use std::hint::select_unpredictable;

use super::trie::{
    GREATEST, HEAD, MORE, MOST_EXITS, NO_CHILD, NODE_SHIFT, Node, Shortcut, Splitters, Word,
    common, shortcut_for, word, word_of,
};
use crate::driver::shuffle::item::Item;
use crate::scan::{block, prefetch, with_wide_instructions};

/// This many items take each step together, so that their memory accesses overlap.
const BLOCK: usize = 256;
/// This many searches go on side by side, in registers.
const ABREAST: usize = 8;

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

impl Splitters {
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
        let (tree, leaves) = (&*self.tree, self.exits.len().next_power_of_two());
        for (words, exits) in words.iter().zip(exits) {
            let mut places = [1; ABREAST];
            while places[0] < leaves {
                for (place, &word) in places.iter_mut().zip(words) {
                    // The remainder changes nothing, but spares a check of the bounds.
                    *place = 2 * *place + usize::from(tree[*place % MOST_EXITS] < word);
                }
            }
            *exits = places.map(|place| place - leaves);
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
    use super::*;
    use crate::driver::shuffle::item;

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
                assert!(bucket(last) <= bucket(at));
                assert!((bucket(at) as usize) < splitters.stems.len());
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
