//! Caches the parsed values of fields, so that a slow, lenient parser runs once for each distinct
//! text.

use wide::u8x16;

use super::{Field, PREFIX_MASKS};

const SLOT_BITS: u32 = 11;
const LANE: usize = 16;

/// `| the field's bytes, then zeros | its length (1) |`
type Key<const LANES: usize> = [u128; LANES];

/// A cache of fixed size for fields shorter than `16 * LANES` bytes. A look-up has no branch
/// on the field's length, which the processor could not predict.
pub struct Memo<V, const LANES: usize> {
    slots: Vec<Option<(Key<LANES>, V)>>,
}

impl<V: Copy, const LANES: usize> Default for Memo<V, LANES> {
    fn default() -> Self {
        Self { slots: vec![None; 1 << SLOT_BITS] }
    }
}

impl<V: Copy, const LANES: usize> Memo<V, LANES> {
    /// Returns the cached result for the field, or calls `parse`.
    #[inline(always)]
    pub fn get(&mut self, field: Field, parse: impl FnOnce(&[u8]) -> V) -> V {
        match lanes(field) {
            Some(lanes) => self.look_up(key(lanes, field.length), || parse(field.bytes())),
            None => parse(field.bytes()),
        }
    }

    #[inline(always)]
    fn look_up(&mut self, key: Key<LANES>, parse: impl FnOnce() -> V) -> V {
        let mix = |hash: u64, &lane: &u128| {
            (hash ^ lane as u64 ^ ((lane >> 64) as u64).rotate_left(29))
                .wrapping_mul(0x9E37_79B9_7F4A_7C15)
        };
        match &mut self.slots[(key.iter().fold(0, mix) >> (u64::BITS - SLOT_BITS)) as usize] {
            Some((known, value)) if *known == key => *value,
            slot => slot.insert((key, parse())).1,
        }
    }
}

/// As [`Memo`], for a parser that treats all ASCII digits alike.
pub struct ShapeMemo<V, const LANES: usize> {
    memo: Memo<V, LANES>,
    /// The previous field's shape. Most fields match it, and checking that needs no hash.
    last: Option<(Shape<LANES>, V)>,
}

impl<V: Copy, const LANES: usize> Default for ShapeMemo<V, LANES> {
    fn default() -> Self {
        Self { memo: Memo::default(), last: None }
    }
}

impl<V: Copy, const LANES: usize> ShapeMemo<V, LANES> {
    #[inline(always)]
    pub fn get(&mut self, field: Field, parse: impl FnOnce(&[u8]) -> V) -> V {
        let Some(lanes) = lanes(field) else { return parse(field.bytes()) };
        if let Some((shape, value)) = &self.last
            && shape.fits(lanes, field.length)
        {
            return *value;
        }
        let shape = Shape::of(lanes, field.length);
        let key = key(&shape.least.map(u8x16::to_array), field.length);
        let value = self.memo.look_up(key, || parse(field.bytes()));
        self.last.insert((shape, value)).1
    }
}

/// The fields of one length whose bytes each lie from `least` to `least + leeway`.
struct Shape<const LANES: usize> {
    length: usize,
    least: [u8x16; LANES],
    /// 9 for a digit, 0 for any other byte, and 255 past the end.
    leeway: [u8x16; LANES],
}

impl<const LANES: usize> Shape<LANES> {
    #[inline(always)]
    fn of(lanes: &[[u8; LANE]; LANES], length: usize) -> Self {
        let mut shape = Self { length, least: [u8x16::ZERO; LANES], leeway: [u8x16::ZERO; LANES] };
        for (index, lane) in lanes.map(u8x16::from_array).into_iter().enumerate() {
            let (value, nine) = (lane - u8x16::splat(b'0'), u8x16::splat(9));
            let digits = value.min(nine).simd_eq(value);
            shape.least[index] = lane - (value & digits);
            shape.leeway[index] = nine & digits | !u8x16::from(kept(length, index).to_le_bytes());
        }
        shape
    }

    #[inline(always)]
    fn fits(&self, lanes: &[[u8; LANE]; LANES], length: usize) -> bool {
        let excess = (0..LANES).fold(u8x16::ZERO, |excess, i| {
            excess | (u8x16::from_array(lanes[i]) - self.least[i]).saturating_sub(self.leeway[i])
        });
        length == self.length && excess == u8x16::ZERO
    }
}

/// Returns the vectors that start at the field, if it is short enough to be a key.
#[inline(always)]
fn lanes<const LANES: usize>(field: Field<'_>) -> Option<&[[u8; LANE]; LANES]> {
    field.onward.as_chunks().0.first_chunk().filter(|_| field.length < LANES * LANE)
}

#[inline(always)]
fn kept(length: usize, lane: usize) -> u128 {
    PREFIX_MASKS[length.saturating_sub(lane * LANE).min(LANE)]
}

#[inline(always)]
fn key<const LANES: usize>(lanes: &[[u8; LANE]; LANES], length: usize) -> Key<LANES> {
    let mut key = std::array::from_fn(|i| u128::from_le_bytes(lanes[i]) & kept(length, i));
    key[LANES - 1] |= (length as u128) << 120;
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_never_that_of_another_field() {
        let mut random = fastrand::Rng::with_seed(11);
        let digest =
            |bytes: &[u8]| bytes.iter().fold(1_u64, |n, &b| n.wrapping_mul(257) ^ u64::from(b));
        let shape = |bytes: &[u8]| {
            digest(&Vec::from_iter(bytes.iter().map(|&b| if b == b'9' { b'0' } else { b })))
        };
        let (mut exact, mut shaped) = (Memo::<_, 1>::default(), ShapeMemo::<_, 2>::default());
        for _ in 0..50_000 {
            let mut text = vec![0; random.usize(1..50)];
            for _ in 0..3 {
                let at = random.usize(..text.len());
                text[at] = b"09/:\x10"[random.usize(..5)];
            }
            let field = Field { onward: &text, length: random.usize(..=text.len()) };
            assert_eq!(exact.get(field, digest), digest(field.bytes()));
            assert_eq!(shaped.get(field, shape), shape(field.bytes()));
        }
    }
}
