//! What the fuzz targets of the tasks and of the driver share. It is no part of the interface.
//!
//! `scripts/fuzz` runs the targets under libFuzzer, and `cargo test` replays each one briefly.

use std::io::{self, Cursor, Read};

/// A parser, and the properties that it must have for every input.
pub struct Target {
    pub name: &'static str,
    /// Panics if a property does not hold for the input.
    pub check: fn(&[u8]),
    /// Valid inputs to start from, and every input that has ever found a fault.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Copies the seeds of a target.
pub fn seeds(inputs: &[&[u8]]) -> Vec<Vec<u8>> {
    inputs.iter().map(|input| input.to_vec()).collect()
}

/// A stream that gives a limited number of bytes for each read, as a slow pipe does.
pub struct ShortReads {
    bytes: Cursor<Vec<u8>>,
    limit: usize,
}

impl Read for ShortReads {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = into.len().min(self.limit);
        self.bytes.read(&mut into[..count])
    }
}

/// Checks that `parse` gives the same result whether `input` comes at once or in short reads.
pub fn same_at_any_read_size<T>(input: &[u8], parse: impl Fn(ShortReads) -> T) -> T
where
    T: PartialEq + std::fmt::Debug,
{
    let in_reads_of = |limit| parse(ShortReads { bytes: Cursor::new(input.to_vec()), limit });
    let (whole, limit) = (in_reads_of(usize::MAX), 1 + input.len() % 13);
    assert_eq!(whole, in_reads_of(limit), "the result differs with reads of {limit} bytes");
    whole
}

#[cfg(test)]
impl Target {
    /// Checks each seed, and then a fixed series of mutations of the seeds.
    pub fn replay(&self) {
        let (seeds, mut random) = ((self.seeds)(), fastrand::Rng::with_seed(1));
        let mutants = seeds.iter().cycle().take(200).map(|seed| mutate(seed, &mut random));
        for input in seeds.iter().cloned().chain(mutants) {
            let has_passed = std::panic::catch_unwind(|| (self.check)(&input)).is_ok();
            assert!(has_passed, "{} fails on b\"{}\"", self.name, input.escape_ascii());
        }
    }
}

/// Replaces a few short stretches of the seed with a random byte or with another stretch.
#[cfg(test)]
fn mutate(seed: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let stretch = |length: usize, random: &mut fastrand::Rng| {
        let start = random.usize(..=length);
        start..length.min(start + random.usize(..5))
    };
    let mut mutant = seed.to_vec();
    for _ in 0..random.usize(1..4) {
        let replacement = match random.bool() {
            true => vec![random.u8(..)],
            false => seed[stretch(seed.len(), random)].to_vec(),
        };
        mutant.splice(stretch(mutant.len(), random), replacement);
    }
    mutant
}
