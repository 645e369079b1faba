//! The fast path for a row that differs from an earlier row only in its values.
//!
//! ```text
//! <row Id="17" Class="3" />
//! ^^^^^^^^^  ^^^^^^^^^ ^^^^   the literals, which quick-xml has found well formed
//! ```

use std::ops::Range;

use wide::u8x16;

const LANE: usize = 16;

/// The text before a value, or after the last.
struct Literal {
    text: Vec<u8>,
    /// The first 16 bytes of the text, and a mask of the positions that the text fills.
    head: (u8x16, u32),
    /// The quote that opens the next value, repeated in every byte.
    quote: u8x16,
}

impl Literal {
    fn new(text: &[u8]) -> Self {
        let (mut head, length) = ([0; LANE], text.len().min(LANE));
        head[..length].copy_from_slice(&text[..length]);
        let quote = u8x16::splat(text.last().copied().unwrap_or_default());
        Self { text: text.to_vec(), head: (head.into(), (1 << length) - 1), quote }
    }

    /// Returns the end of the literal, if it is at `at`.
    #[inline(always)]
    fn skip(&self, text: &[u8], at: usize) -> Option<usize> {
        let differing = !lane(text, at)?.simd_eq(self.head.0).to_bitmask() & self.head.1;
        let is_here =
            differing == 0 && (self.text.len() <= LANE || text[at..].starts_with(&self.text));
        is_here.then_some(at + self.text.len())
    }

    /// Returns the end of the value that starts at `at`. It also stops at `<`, where the next
    /// literal then fails to match.
    #[inline(always)]
    fn skip_value(&self, text: &[u8], mut at: usize) -> Option<usize> {
        let stops = |lane: u8x16| {
            (lane.simd_eq(self.quote) | lane.simd_eq(u8x16::splat(b'<'))).to_bitmask()
        };
        loop {
            let found = stops(lane(text, at)?) | stops(lane(text, at + LANE)?) << LANE;
            if found != 0 {
                return Some(at + found.trailing_zeros() as usize);
            }
            at += 2 * LANE;
        }
    }
}

#[inline(always)]
fn lane(text: &[u8], at: usize) -> Option<u8x16> {
    Some(u8x16::from_array(*text.get(at..)?.first_chunk()?))
}

/// A start tag with its values left out.
pub struct Template {
    /// The literal before each value, and the value's place among those that are wanted.
    attributes: Vec<(Literal, Option<usize>)>,
    ending: Literal,
}

impl Template {
    /// `values` has the range in `tag` of each value, and its place among those wanted.
    pub fn new(tag: &[u8], values: &[(Range<usize>, Option<usize>)]) -> Self {
        let (mut attributes, mut from) = (Vec::new(), 0);
        for (value, place) in values {
            attributes.push((Literal::new(&tag[from..value.start]), *place));
            from = value.end;
        }
        Self { attributes, ending: Literal::new(&tag[from..]) }
    }

    /// If a matching tag is at `at`, sets the ranges of the requested values and returns the tag's
    /// end. A tag in the last bytes of `text` may be missed, and is then left to quick-xml.
    #[inline(always)]
    pub fn read(
        &self,
        text: &[u8],
        mut at: usize,
        wanted: &mut [Option<Range<usize>>],
    ) -> Option<usize> {
        wanted.fill(None);
        for (literal, place) in &self.attributes {
            let start = literal.skip(text, at)?;
            at = literal.skip_value(text, start)?;
            if let Some(place) = *place {
                wanted[place] = Some(start..at);
            }
        }
        self.ending.skip(text, at)
    }
}
