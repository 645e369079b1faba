//! Counts the distinct values of one key exactly, in bounded memory.
//!
//! Values go into a tally. Whenever that is full, each of its values goes to one of several
//! temporary files, chosen by its hash. No two files share a value, so each is then counted by
//! itself in the same way.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use foldhash::quality::RandomState;
use wide::u8x16;

use crate::hint::Hinted;
use crate::jobs::common::reducing::DISTINCT;
use crate::{Progress, Tally, Values, scan};

const FILES: usize = 64;
/// The values wait until they have this many bytes, because the tally takes many at once faster.
const WAITING_BYTES: usize = 4 << 10;

pub struct Distinct {
    tally: Tally,
    /// The values that wait for the tally, and where each of them starts and ends.
    bytes: Vec<u8>,
    waiting: Vec<[u32; 2]>,
    hasher: RandomState,
    /// This is empty until the tally is full. Each file has a value on each line.
    files: Vec<BufWriter<File>>,
    progress: Progress,
}

impl Distinct {
    pub fn new(progress: Progress) -> Self {
        Self {
            tally: Tally::new(),
            bytes: Vec::new(),
            waiting: Vec::new(),
            hasher: RandomState::default(),
            files: Vec::new(),
            progress,
        }
    }

    /// `value` must not be empty.
    #[inline]
    pub fn add(&mut self, value: &[u8]) -> Result<(), Hinted> {
        self.insert(value).map_err(explain)
    }

    /// Takes the next values for as long as they are short, have no further column, and can wait.
    #[inline(never)]
    pub fn add_following(&mut self, values: &mut Values) {
        let Self { bytes, waiting, .. } = self;
        values.offer_following(DISTINCT, |onward, length| {
            let tabs = u8x16::from_array(*onward).simd_eq(u8x16::splat(b'\t')).to_bitmask();
            let is_plain = length > 0 && tabs.trailing_zeros() as usize > length;
            let is_taken = is_plain && bytes.len() < WAITING_BYTES;
            if is_taken {
                waiting.push([bytes.len(), bytes.len() + length].map(|at| at as u32));
                // A copy of fixed size needs no call, and the bytes after the value do no harm.
                bytes.extend_from_slice(onward);
            }
            is_taken
        });
    }

    /// Returns the count, and starts afresh for the next key.
    pub fn take_count(&mut self) -> Result<u64, Hinted> {
        self.count_and_clear().map_err(explain)
    }

    #[inline]
    fn insert(&mut self, value: &[u8]) -> io::Result<()> {
        // A line is at most 1 GiB long, so the offsets fit.
        self.waiting.push([self.bytes.len(), self.bytes.len() + value.len()].map(|at| at as u32));
        self.bytes.extend_from_slice(value);
        if self.bytes.len() < WAITING_BYTES {
            return Ok(());
        }
        self.tally_waiting();
        // One huge value would fill the tally again each time that its file was read.
        if self.tally.is_full() && self.tally.keys() > 1 { self.spill() } else { Ok(()) }
    }

    fn tally_waiting(&mut self) {
        scan::with_wide_instructions(
            #[inline(always)]
            || self.tally.count_all(&self.bytes, &self.waiting),
        );
        self.bytes.clear();
        self.waiting.clear();
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        while self.files.len() < FILES {
            self.files.push(BufWriter::with_capacity(32 << 10, tempfile::tempfile()?));
        }
        self.tally.drain(|value, _| {
            let file = &mut self.files[self.hasher.hash_one(value) as usize % FILES];
            file.write_all(value)?;
            file.write_all(b"\n")
        })
    }

    fn count_and_clear(&mut self) -> io::Result<u64> {
        self.tally_waiting();
        if !self.files.is_empty() {
            self.spill()?;
        }
        let mut count = self.tally.keys() as u64;
        self.tally.clear();
        for file in std::mem::take(&mut self.files) {
            // The values of one file agree in some bits of the old hash.
            self.hasher = RandomState::default();
            self.insert_lines(file.into_inner()?)?;
            count += self.count_and_clear()?;
        }
        Ok(count)
    }

    fn insert_lines(&mut self, mut file: File) -> io::Result<()> {
        self.progress.keep_alive()?;
        file.rewind()?;
        let (mut lines, mut line) = (BufReader::with_capacity(128 << 10, file), Vec::new());
        while lines.read_until(b'\n', &mut line)? > 0 {
            self.insert(&line[..line.len() - 1])?;
            line.clear();
        }
        Ok(())
    }
}

#[cold]
fn explain(error: io::Error) -> Hinted {
    let folder = std::env::temp_dir();
    Hinted::new(
        format!("cannot keep the distinct values in {}: {error}", folder.display()),
        "make room there, or name another folder in TMPDIR (for streamrun, in --tmp-dir)",
    )
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::Task;

    #[test]
    fn the_count_agrees_with_a_plain_set_however_small_the_memory() {
        let mut random = fastrand::Rng::with_seed(41);
        for memory in [0, 100_000, 64 << 20] {
            let progress = Task::aside(io::empty()).progress();
            let mut distinct =
                Distinct { tally: Tally::with_memory(memory), ..Distinct::new(progress) };
            for (reach, width) in [(1, 1), (9000, 1), (3, 1), (150, 20), (1, 9000), (4, 9000)] {
                let value = |_| format!("{:width$}\r", random.u32(..reach));
                let values = Vec::from_iter((0..9000 / width + 20).map(value));
                values.iter().for_each(|value| assert!(distinct.add(value.as_bytes()).is_ok()));
                assert!(!distinct.tally.is_full() || distinct.tally.keys() == 1);
                assert!(reach < 9000 || distinct.files.is_empty() == (memory > 100_000));
                let expected = HashSet::<&String>::from_iter(&values).len() as u64;
                assert_eq!(distinct.take_count().ok(), Some(expected));
            }
        }
    }
}
