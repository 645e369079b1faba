//! Counts the distinct values of one key exactly, in bounded memory.
//!
//! Values go into a set until it is full. After that, a value that the set lacks goes to one of
//! several temporary files, chosen by its hash. No two files then share a value, so each is counted
//! by itself in the same way.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use foldhash::quality::RandomState;
use hashbrown::HashTable;

use crate::Progress;
use crate::hint::Hinted;

/// The set is full at this many bytes of values, or at this many values.
const FULL_BYTES: usize = 48 << 20;
const FULL_VALUES: usize = 7 << 18;
const FILES: usize = 64;

pub struct Distinct {
    /// Where each value starts and ends in `bytes`.
    set: HashTable<(u32, u32)>,
    bytes: Vec<u8>,
    most_values: usize,
    hasher: RandomState,
    /// This is empty until the set is full. Each file has a value on each line.
    files: Vec<BufWriter<File>>,
    progress: Progress,
}

impl Distinct {
    pub fn new(progress: Progress) -> Self {
        Self {
            set: HashTable::new(),
            bytes: Vec::new(),
            most_values: FULL_VALUES,
            hasher: RandomState::default(),
            files: Vec::new(),
            progress,
        }
    }

    pub fn add(&mut self, value: &[u8]) -> Result<(), Hinted> {
        self.insert(value).map_err(explain)
    }

    /// Returns the count, and starts afresh for the next key.
    pub fn take_count(&mut self) -> Result<u64, Hinted> {
        self.count_and_clear().map_err(explain)
    }

    fn insert(&mut self, value: &[u8]) -> io::Result<()> {
        let (hash, bytes) = (self.hasher.hash_one(value), &self.bytes);
        let text = |&(start, end): &(u32, u32)| &bytes[start as usize..end as usize];
        if self.set.find(hash, |known| text(known) == value).is_some() {
            return Ok(());
        }
        if bytes.len() >= FULL_BYTES || self.set.len() >= self.most_values {
            return self.spill(hash, value);
        }
        // A line is at most 1 GiB long, so the offsets fit.
        let range = (bytes.len() as u32, (bytes.len() + value.len()) as u32);
        self.set.insert_unique(hash, range, |known| self.hasher.hash_one(text(known)));
        self.bytes.extend_from_slice(value);
        Ok(())
    }

    fn spill(&mut self, hash: u64, value: &[u8]) -> io::Result<()> {
        while self.files.len() < FILES {
            self.files.push(BufWriter::with_capacity(32 << 10, tempfile::tempfile()?));
        }
        let file = &mut self.files[(hash >> 32) as usize % FILES];
        file.write_all(value)?;
        file.write_all(b"\n")
    }

    fn count_and_clear(&mut self) -> io::Result<u64> {
        let mut count = self.set.len() as u64;
        // Clearing takes time in proportion to the capacity, which a small key must not pay for.
        if self.set.capacity() > 8 * self.set.len() + 256 {
            self.set = HashTable::new();
        }
        self.set.clear();
        self.bytes.clear();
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
        for most_values in [5, 100, FULL_VALUES] {
            let progress = Task::aside(io::empty()).progress();
            let mut distinct = Distinct { most_values, ..Distinct::new(progress) };
            for reach in [1, 400, 3, 150, 6] {
                let values = Vec::from_iter((0..900).map(|_| format!("{}\r", random.u32(..reach))));
                values.iter().for_each(|value| assert!(distinct.add(value.as_bytes()).is_ok()));
                assert!(distinct.set.len() <= most_values);
                let expected = HashSet::<&String>::from_iter(&values).len() as u64;
                assert_eq!(distinct.take_count().ok(), Some(expected));
            }
        }
    }
}
