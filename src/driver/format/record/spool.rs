//! Records that wait in a temporary file until it is their turn to go into a sink.
//!
//! ```text
//! entry:  | key length: u32 | value length: u32 | key | value |
//! ```
//!
//! A block of lines is stored uncut, as a value whose key length is [`LINES`].

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::{FLUSH_SIZE, LineSplit, Sink, count_lines};

const LINES: u32 = u32::MAX;
const FAILED: &str = "cannot keep a task's output in the temporary folder";

pub struct Spool {
    file: BufWriter<File>,
    /// How the blocks of lines become records. All blocks come from one command.
    split: Option<LineSplit>,
}

impl Spool {
    pub fn new(folder: &Path) -> Result<Self> {
        let file = tempfile::tempfile_in(folder).context(FAILED)?;
        Ok(Self { file: BufWriter::with_capacity(FLUSH_SIZE, file), split: None })
    }

    fn write(&mut self, key_length: u32, key: &[u8], value: &[u8]) -> Result<()> {
        let lengths = [key_length, value.len().try_into()?].map(u32::to_le_bytes);
        let mut pieces = [lengths.as_flattened(), key, value].into_iter();
        pieces.try_for_each(|piece| self.file.write_all(piece)).context(FAILED)
    }

    /// Puts the records into `sink`, in the order in which they came.
    pub fn replay(mut self, sink: &mut dyn Sink, check: impl Fn() -> Result<()>) -> Result<()> {
        self.file.rewind().context(FAILED)?;
        let mut file = BufReader::with_capacity(FLUSH_SIZE, self.file.get_ref());
        let mut bytes = Vec::new();
        while let Some(key_length) = read_entry(&mut file, &mut bytes).context(FAILED)? {
            match &mut self.split {
                Some(split) if key_length == LINES => drop(sink.put_lines(&bytes, split)?),
                _ => sink.put(&bytes[..key_length as usize], &bytes[key_length as usize..])?,
            }
            check()?;
        }
        Ok(())
    }
}

/// Reads the next key and value into `bytes`, and returns the stored length of the key.
fn read_entry(file: &mut BufReader<&File>, bytes: &mut Vec<u8>) -> io::Result<Option<u32>> {
    if file.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut lengths = [[0; 4]; 2];
    file.read_exact(lengths.as_flattened_mut())?;
    let [key, value] = lengths.map(u32::from_le_bytes);
    bytes.resize(value as usize + if key == LINES { 0 } else { key as usize }, 0);
    file.read_exact(bytes).map(|()| Some(key))
}

impl Sink for Spool {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.write(key.len().try_into()?, key, value)
    }

    fn put_lines(&mut self, lines: &[u8], split: &mut LineSplit) -> Result<u64> {
        self.split.get_or_insert_with(|| split.clone());
        self.write(LINES, b"", lines).map(|()| count_lines(lines))
    }
}
