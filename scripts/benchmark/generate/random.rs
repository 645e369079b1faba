//! Seeded random numbers.

use crate::shape::is_held_out;

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        ((u128::from(self.next()) * u128::from(limit)) >> 64) as u64
    }

    /// A number in `1..=limit` whose chance falls as its reciprocal.
    pub fn zipf(&mut self, limit: usize) -> usize {
        let share = (self.next() >> 11) as f64 / (1u64 << 53) as f64;
        ((share * (limit as f64 + 1.0).ln()).exp() as usize).min(limit)
    }

    pub fn any<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u64) as usize]
    }

    /// Favours the first items in the usual shape, and none in the held-out one.
    pub fn typical<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        if is_held_out() {
            &items[self.below(items.len() as u64) as usize]
        } else {
            self.popular(items)
        }
    }

    /// Favours the first items.
    pub fn popular<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.zipf(items.len()) - 1]
    }
}
