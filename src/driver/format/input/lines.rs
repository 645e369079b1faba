//! The lines that belong to a piece (`LineRecordReader`).
//!
//! A piece ends after the first line ending whose last byte is at or past its end. The next
//! piece starts there, by throwing away everything through the same ending.

use std::ops::Range;

use anyhow::Result;
use memchr::{memchr2, memrchr2};

use super::split::Piece;
use super::stream::{Block, Stream};

pub struct Lines {
    stream: Stream,
    done: bool,
}

impl Lines {
    pub fn open(piece: &Piece) -> Result<Self> {
        let mut lines = Self { stream: Stream::open(piece)?, done: false };
        if piece.start > 0 {
            lines.skip_first()?;
        }
        Ok(lines)
    }

    /// The data, less a last CR that an LF may yet follow.
    fn settled(&self) -> &[u8] {
        let data = self.stream.data();
        data.strip_suffix(b"\r").filter(|_| !self.stream.ended).unwrap_or(data)
    }

    /// The end of the first line ending at or after `from`.
    fn after_ending(&self, from: usize) -> Option<usize> {
        let at = from + memchr2(b'\n', b'\r', self.settled().get(from..)?)?;
        Some(at + ending_length(&self.stream.data()[at..]))
    }

    fn skip_first(&mut self) -> Result<()> {
        loop {
            let found = self.after_ending(0);
            self.stream.take(found.unwrap_or(self.settled().len()));
            self.done =
                self.stream.offset > self.stream.end() || self.stream.ended && found.is_none();
            if self.done || found.is_some() {
                return Ok(());
            }
            self.stream.fill()?;
        }
    }

    /// Whole lines with their endings as stored. The file's last line may have none.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>> {
        let mut searched = 0;
        while !self.done {
            let stop = self.after_ending(self.stream.end_in_data().max(searched));
            let settled = self.settled();
            let length = if stop.is_some() || self.stream.ended {
                let length = stop.unwrap_or(settled.len());
                self.done = true;
                length
            } else {
                memrchr2(b'\n', b'\r', &settled[searched..]).map_or(0, |last| searched + last + 1)
            };
            if length > 0 {
                return Ok(Some(self.stream.take(length)));
            }
            if !self.done {
                searched = self.settled().len();
                self.stream.fill()?;
            }
        }
        Ok(None)
    }
}

pub fn ending_length(from_ending: &[u8]) -> usize {
    if from_ending.starts_with(b"\r\n") { 2 } else { from_ending.len().min(1) }
}

/// The range of each line of a block, and its size with its ending.
pub fn each_line(block: &[u8]) -> impl Iterator<Item = (Range<usize>, usize)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (start, rest) = (next, &block[next..]);
        let length = memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        next += length + ending_length(&rest[length..]);
        (!rest.is_empty()).then_some((start..start + length, next - start))
    })
}
