//! Exact percentiles by the nearest-rank method, which always gives one of the values.

use crate::jobs::value::decimal::{Decimal, POWERS_OF_TEN};

/// The most digits after the point, which keeps the rank's arithmetic from overflowing.
const MAX_PLACES: u32 = 9;

/// A number from 0 to 100.
#[derive(Clone, Copy)]
pub struct Percent(Decimal);

impl Percent {
    pub fn parse(text: &str) -> Result<Self, String> {
        let is_valid = |number: &Decimal| {
            number.scale <= MAX_PLACES && (0..=hundred(number.scale)).contains(&number.units)
        };
        let number = Decimal::parse(text.trim().as_bytes()).ok().filter(is_valid);
        number.map(Self).ok_or_else(|| {
            format!("give numbers from 0 to 100 with up to {MAX_PLACES} decimals, such as 50,99.9")
        })
    }

    /// The index of this percentile among `count` sorted values.
    fn index(self, count: usize) -> usize {
        let Decimal { units, scale } = self.0;
        let rank = (units as u128 * count as u128).div_ceil(hundred(scale) as u128);
        (rank as usize).saturating_sub(1)
    }
}

fn hundred(scale: u32) -> i128 {
    100 * POWERS_OF_TEN[scale as usize]
}

/// All the values of one key. They take 8 bytes each while they fit in 64 bits at one scale.
#[derive(Default)]
pub struct Sample {
    /// In units of 10^-`scale`.
    narrow: Vec<i64>,
    scale: u32,
    /// Once a value does not fit, all of them are here.
    wide: Vec<Decimal>,
}

impl Sample {
    pub fn clear(&mut self) {
        self.narrow.clear();
        (self.scale, self.wide) = (0, Vec::new());
    }

    #[inline]
    pub fn add(&mut self, number: Decimal) {
        if !self.wide.is_empty() || self.add_narrow(number).is_none() {
            let (narrow, scale) = (std::mem::take(&mut self.narrow), self.scale);
            self.wide.extend(narrow.into_iter().map(|units| widen(units, scale)));
            self.wide.push(number);
        }
    }

    /// Adds numbers that are in units of 10^-`scale`.
    pub fn add_all(&mut self, numbers: &[i64], scale: u32) {
        if self.wide.is_empty() && scale == self.scale {
            self.narrow.extend_from_slice(numbers);
        } else {
            numbers.iter().for_each(|&units| self.add(widen(units, scale)));
        }
    }

    #[inline]
    fn add_narrow(&mut self, number: Decimal) -> Option<()> {
        if number.scale > self.scale {
            self.rescale(number.scale)?;
        }
        self.narrow.push(number.narrow_at(self.scale)?.units as i64);
        Some(())
    }

    /// Changes nothing if a value would overflow.
    fn rescale(&mut self, scale: u32) -> Option<()> {
        let factor = 10_i64.checked_pow(scale - self.scale)?;
        self.narrow.iter().try_for_each(|units| units.checked_mul(factor).map(drop))?;
        self.narrow.iter_mut().for_each(|units| *units *= factor);
        self.scale = scale;
        Some(())
    }

    /// The sample must not be empty.
    pub fn percentile(&mut self, percent: Percent) -> Decimal {
        let index = percent.index(self.narrow.len() + self.wide.len());
        if self.wide.is_empty() {
            widen(*self.narrow.select_nth_unstable(index).1, self.scale)
        } else {
            *self.wide.select_nth_unstable_by(index, |ours, theirs| ours.compare(*theirs)).1
        }
    }
}

fn widen(units: i64, scale: u32) -> Decimal {
    Decimal { units: units.into(), scale }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_the_least_value_with_that_share_at_or_below_it() {
        let (mut random, mut sample, mut wide) =
            (fastrand::Rng::with_seed(42), Sample::default(), 0);
        for _ in 0..400 {
            let (count, bits, places) = (random.usize(1..40), random.u32(..63), random.u32(..8));
            let value = |_| widen(random.i64(..) >> bits, random.u32(..=places));
            let values = Vec::from_iter((0..count).map(value));
            sample.clear();
            values.iter().for_each(|&value| sample.add(value));
            wide += usize::from(!sample.wide.is_empty());
            for tenths in [0, 250, 500, 999, 1000, random.usize(..1000)] {
                let covers = |value: &&Decimal| {
                    let below = values.iter().filter(|other| other.compare(**value).is_le());
                    1000 * below.count() >= tenths * count
                };
                let expected = values.iter().filter(covers).min_by(|a, b| a.compare(**b)).unwrap();
                let percent = Percent::parse(&format!("{tenths}e-1")).unwrap();
                assert!(sample.percentile(percent).compare(*expected).is_eq(), "{values:?}");
            }
        }
        assert!((20..380).contains(&wide), "{wide} of the samples were wide");
    }
}
