//! A child's lines: read in blocks, and cut into keys and values 64 bytes at a time.

use std::io::{
    Read, {self},
};

use anyhow::Result;
use bstr::ByteSlice;

use crate::buffer::ReadBuffer;
use crate::driver::base::secrets;
use crate::protocol::{KeySplit, LineEnds};
use crate::quote;
use crate::scan::{
    Lanes, {self},
};

/// The positions of the separators in this many bytes fit in the L1 cache.
const PIECE: usize = 16 << 10;

pub fn count_lines(lines: &[u8]) -> u64 {
    bytecount::count(lines, b'\n') as u64
}

/// Lines from a pipe, each ending in LF whatever it ended in.
#[derive(Default)]
pub struct LineStream {
    buffer: ReadBuffer,
    ends: LineEnds,
    pub ended: bool,
}

impl LineStream {
    /// Reads once, and returns the lines that are now whole. A line longer than `longest` is cut.
    pub fn read(&mut self, pipe: &mut dyn Read, longest: usize) -> io::Result<&[u8]> {
        let held = self.buffer.data().len();
        let count = self.buffer.fill(pipe)?;
        self.ended = count == 0;
        self.buffer.edit_last(count, |piece| self.ends.normalize(piece));
        let mut last = memchr::memrchr(b'\n', &self.buffer.data()[held..]).map(|at| held + at);
        if last.is_none() && held > 0 && (self.ended || held > longest) {
            last = Some(self.buffer.data().len());
            self.buffer.fill(&mut &b"\n"[..])?;
        }
        Ok(self.buffer.take(last.map_or(0, |last| last + 1)))
    }
}

/// How lines become records.
#[derive(Clone)]
pub struct LineSplit {
    /// None if the whole line is the key.
    key: Option<KeySplit>,
    marks: Vec<u32>,
    pub unsplit: Unsplit,
}

/// The lines that had no separator. A line that has one costs nothing here.
#[derive(Clone, Default)]
pub struct Unsplit {
    pub count: u64,
    /// The first such line, quoted.
    pub first: String,
}

impl Unsplit {
    #[inline(always)]
    fn add(&mut self, line: &[u8]) {
        if self.count == 0 {
            self.keep(line);
        }
        self.count += 1;
    }

    #[cold]
    fn keep(&mut self, line: &[u8]) {
        self.first = quote(&secrets::mask_bytes(line));
    }
}

impl LineSplit {
    pub fn new(key: Option<KeySplit>) -> Self {
        Self { key, marks: Vec::new(), unsplit: Unsplit::default() }
    }

    /// Calls `put` for each of `lines`, which end in LF, and returns how many there were.
    #[inline(always)]
    pub fn for_each<'l>(
        &mut self,
        lines: &'l [u8],
        mut put: impl FnMut(&'l [u8], &'l [u8]) -> Result<()>,
    ) -> Result<u64> {
        let (separator, fields, long_separator) = match &self.key {
            Some(KeySplit { separator, fields }) if separator.len() == 1 => {
                (separator[0], *fields, None)
            }
            other => (b'\n', 1, other.as_ref()),
        };
        let (mut start, mut key_end, mut separators, mut count) = (0, 0, 0, 0);
        for (index, piece) in lines.chunks(PIECE).enumerate() {
            scan::positions(piece, 0, &mut self.marks, |lanes| {
                lanes.equal(b'\n') | lanes.equal(separator)
            });
            for &mark in &self.marks {
                let at = index * PIECE + mark as usize;
                if lines[at] != b'\n' {
                    separators += 1;
                    key_end = if separators == fields { at } else { key_end };
                    continue;
                }
                let (key, value) = match long_separator {
                    Some(split) => {
                        let (key, value) = split.split(&lines[start..at]);
                        if key.len() == at - start
                            && (split.fields == 1 || !key.contains_str(&split.separator))
                        {
                            self.unsplit.add(key);
                        }
                        (key, value)
                    }
                    None if separators >= fields => {
                        (&lines[start..key_end], &lines[key_end + 1..at])
                    }
                    None => {
                        if separators == 0 {
                            self.unsplit.add(&lines[start..at]);
                        }
                        (&lines[start..at], &lines[at..at])
                    }
                };
                put(key, value)?;
                (start, separators, count) = (at + 1, 0, count + 1);
            }
        }
        Ok(count)
    }

    /// Whether cutting `lines` and joining them again with `joiner` would change nothing.
    pub fn is_undone_by(&self, joiner: &[u8], lines: &[u8]) -> bool {
        match (&self.key, joiner) {
            (None, _) => true,
            (Some(KeySplit { separator, fields: 1 }), &[byte]) if separator == joiner => {
                every_line_has(byte, lines)
            }
            _ => false,
        }
    }
}

fn every_line_has(separator: u8, lines: &[u8]) -> bool {
    let (mut after_end, mut carry, mut bare) = (1, false, 0);
    for block in lines.chunks(Lanes::WIDTH) {
        let lanes = Lanes::load(block, 0);
        let ends = lanes.equal(b'\n');
        // Adding a line's first bit carries up through plain bytes, to its first mark.
        let first_marks;
        (first_marks, carry) =
            (!(ends | lanes.equal(separator))).carrying_add(ends << 1 | after_end, carry);
        bare |= first_marks & ends;
        after_end = ends >> 63;
    }
    bare == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_cut_as_single_lines_are() {
        let mut random = fastrand::Rng::with_seed(6);
        for round in 0..1500 {
            let mut text = Vec::new();
            let rarity = random.u32(2..40);
            for _ in 0..random.usize(..if round % 100 == 0 { 900 } else { 6 }) {
                text.extend(
                    (0..random.usize(..150))
                        .map(|_| if random.u32(..rarity) == 0 { b',' } else { b'x' }),
                );
                text.push(b'\n');
            }
            let key = KeySplit {
                separator: [",", ",", ",x"][random.usize(..3)].into(),
                fields: random.usize(1..3),
            };
            let mut split = LineSplit::new(Some(key.clone()));
            let mut want = text.lines().map(|line| key.split(line));
            let check = |key: &[u8], value: &[u8]| {
                assert_eq!(Some((key, value)), want.next());
                Ok(())
            };
            assert_eq!(split.for_each(&text, check).unwrap(), text.lines().count() as u64);
            let unsplit = text.lines().filter(|line| !line.contains_str(&key.separator));
            assert_eq!(split.unsplit.count, unsplit.count() as u64);
            assert_eq!(every_line_has(b',', &text), text.lines().all(|line| line.contains(&b',')));
        }
    }
}
