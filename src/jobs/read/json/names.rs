//! Tells which of the requested paths a member's name belongs to, and remembers the answer.
//!
//! In nearly every file, a name is followed by one of very few others. Each name is therefore kept
//! under the *context* of the name before it, and one comparison usually replaces reading it. A
//! member that only some lines have does not disturb the names after it.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use wide::u8x16;

use crate::scan::bits;

/// How many names are kept for each context.
const WAYS: usize = 4;
/// A name that takes more bytes than this, with its quotes, colon and spaces, is not kept.
const LONGEST: usize = 32;

/// The mask of the requested paths that lead into an object, and the length of their prefix that
/// has been matched.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Trail {
    paths: u64,
    taken: usize,
}

impl Trail {
    pub const ROOT: Self = Self { paths: u64::MAX, taken: 0 };

    pub fn is_wanted(self) -> bool {
        self.paths != 0
    }
}

/// What a name says of its member.
#[derive(Clone, Copy, Default)]
pub struct Member {
    /// The number of bytes between the brace or comma and the value.
    pub length: usize,
    /// The mask of the paths that end at this member.
    pub ends_here: u64,
    pub inner: Trail,
    /// The context of the name that follows.
    pub context: u8,
}

#[derive(Clone, Copy, Default)]
struct Known {
    written: [u8; LONGEST],
    /// The mask of the bytes of `written` that count.
    mask: u32,
    /// The trail of the object that holds the member. An unused entry has none.
    outer: Option<Trail>,
    member: Member,
}

pub struct Names<'a> {
    paths: &'a [&'a str],
    /// For each context, the names that were last learnt in it, the latest first.
    known: Box<[[Known; WAYS]; 256]>,
}

impl<'a> Names<'a> {
    pub fn new(paths: &'a [&'a str]) -> Self {
        Self { paths, known: Box::new([Default::default(); 256]) }
    }

    /// The member that `text` starts with, if its name is known in this context.
    #[inline(always)]
    pub fn recall(&self, context: u8, outer: Trail, text: &[u8]) -> Option<Member> {
        let text: [u8x16; 2] = bytemuck::cast(*text.first_chunk::<LONGEST>()?);
        for known in &self.known[usize::from(context)] {
            let written: [u8x16; 2] = bytemuck::cast(known.written);
            let same = |half: usize| text[half].simd_eq(written[half]).to_bitmask() << (16 * half);
            if !(same(0) | same(1)) & known.mask == 0 && known.outer == Some(outer) {
                return Some(known.member);
            }
        }
        None
    }

    /// Looks up the decoded `name`. `written` is the text from the brace or comma to the value.
    pub fn learn(&mut self, context: u8, outer: Trail, written: &[u8], name: &[u8]) -> Member {
        let (mut ends_here, mut paths) = (0, 0);
        for place in bits(outer.paths).take_while(|&place| place < self.paths.len()) {
            match self.paths[place].as_bytes()[outer.taken..].strip_prefix(name) {
                Some([]) => ends_here |= 1 << place,
                Some([b'.', ..]) => paths |= 1 << place,
                _ => {}
            }
        }
        let taken = if paths == 0 { 0 } else { outer.taken + name.len() + 1 };
        let member = Member {
            length: written.len(),
            ends_here,
            inner: Trail { paths, taken },
            context: FixedState::default().hash_one(name) as u8,
        };
        if written.len() <= LONGEST {
            let ways = &mut self.known[usize::from(context)];
            ways.copy_within(..WAYS - 1, 1);
            let mask = u32::MAX >> (LONGEST - written.len());
            ways[0] = Known { written: [0; LONGEST], mask, outer: Some(outer), member };
            ways[0].written[..written.len()].copy_from_slice(written);
        }
        member
    }
}
