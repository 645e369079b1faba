//! Remembers what a field's spelling means, so that a lenient, slow parser runs once for each.

use wide::u8x16;

use super::csv::Field;

const SLOT_BITS: u32 = 11;
const LANE: usize = 16;
const PLACES: [u8; LANE] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// `| the field's bytes, then zeros | its length (1) |`
type Key<const LANES: usize> = [u8x16; LANES];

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
    /// What `parse` makes of the field.
    #[inline(always)]
    pub fn get(&mut self, field: Field, parse: impl FnOnce(&[u8]) -> V) -> V {
        self.look_up(field, |lane| lane, parse)
    }

    /// As `get`, for a `parse` that treats all ASCII digits alike.
    #[inline(always)]
    pub fn get_by_shape(&mut self, field: Field, parse: impl FnOnce(&[u8]) -> V) -> V {
        let zero_digits = |lane: u8x16| {
            let value = lane - u8x16::splat(b'0');
            lane - (value & value.min(u8x16::splat(9)).simd_eq(value))
        };
        self.look_up(field, zero_digits, parse)
    }

    #[inline(always)]
    fn look_up(
        &mut self,
        field: Field,
        blur: impl Fn(u8x16) -> u8x16,
        parse: impl FnOnce(&[u8]) -> V,
    ) -> V {
        let lanes = field.onward.as_chunks::<LANE>().0.first_chunk::<LANES>();
        let Some(lanes) = lanes.filter(|_| field.length < LANES * LANE) else {
            return parse(field.bytes());
        };
        let length = u8x16::splat(field.length as u8);
        let mut key: Key<LANES> = std::array::from_fn(|index| {
            let places = u8x16::from_array(PLACES) + u8x16::splat((index * LANE) as u8);
            blur(u8x16::from_array(lanes[index])) & !places.max(length).simd_eq(places)
        });
        key[LANES - 1] |= length & u8x16::from_array((0xFF_u128 << 120).to_le_bytes());
        match &mut self.slots[slot_of(&key)] {
            Some((known, value)) if *known == key => *value,
            slot => slot.insert((key, parse(field.bytes()))).1,
        }
    }
}

#[inline(always)]
fn slot_of(key: &[u8x16]) -> usize {
    let mix = |hash: u64, lane: &u8x16| {
        let lane = u128::from_le_bytes(lane.to_array());
        (hash ^ lane as u64 ^ ((lane >> 64) as u64).rotate_left(29))
            .wrapping_mul(0x9E37_79B9_7F4A_7C15)
    };
    (key.iter().fold(0, mix) >> (u64::BITS - SLOT_BITS)) as usize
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
        let (mut exact, mut shaped) = (Memo::<_, 1>::default(), Memo::<_, 2>::default());
        for _ in 0..50_000 {
            let mut text = vec![0; random.usize(1..50)];
            for _ in 0..3 {
                let at = random.usize(..text.len());
                text[at] = b"09/:\x10"[random.usize(..5)];
            }
            let field = Field { onward: &text, length: random.usize(..=text.len()) };
            assert_eq!(exact.get(field, digest), digest(field.bytes()));
            assert_eq!(shaped.get_by_shape(field, shape), shape(field.bytes()));
        }
    }
}
