//! A child's lines: read in blocks, and cut into keys and values 64 bytes at a time.

use std::io::{self, Read};
use std::ops::Range;

use anyhow::Result;
use bstr::ByteSlice;

use crate::avx2::Avx2;
use crate::buffer::ReadBuffer;
use crate::driver::base::secrets;
use crate::protocol::{KeySplit, LineEnds};
use crate::quote;
use crate::scan::{self, Lanes, with_wide_instructions};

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
    cuts: Vec<Cut>,
    pub unsplit: Unsplit,
}

/// The lines that had no separator.
#[derive(Clone, Default)]
pub struct Unsplit {
    pub count: u64,
    /// The first such line, quoted.
    pub first: String,
}

/// Where a line's key and value lie.
#[derive(Clone, Copy, Default)]
pub struct Cut {
    pub start: u32,
    pub key_end: u32,
    pub value_start: u32,
    pub end: u32,
}

impl Cut {
    #[inline(always)]
    pub fn key(self) -> Range<usize> {
        self.start as usize..self.key_end as usize
    }

    #[inline(always)]
    pub fn value(self) -> Range<usize> {
        self.value_start as usize..self.end as usize
    }
}

/// A line whose end has not been seen yet.
#[derive(Clone, Copy, Default)]
struct OpenLine {
    start: u32,
    key_end: u32,
    separators: usize,
}

impl OpenLine {
    /// `marks` are the places in `piece` of line ends, and of separators of one byte. Returns the
    /// number of lines that end there, and of those that have no separator.
    #[inline(never)]
    fn cut(
        &mut self,
        piece: &[u8],
        base: u32,
        marks: &[u32],
        fields: usize,
        cuts: &mut [Cut],
    ) -> (usize, usize) {
        let Self { mut start, mut key_end, mut separators } = *self;
        let (mut count, mut unsplit) = (0, 0);
        for &mark in marks {
            let at = base + mark;
            if piece[mark as usize] != b'\n' {
                separators += 1;
                key_end = if separators == fields { at } else { key_end };
                continue;
            }
            cuts[count] = if separators >= fields {
                Cut { start, key_end, value_start: key_end + 1, end: at }
            } else {
                unsplit += usize::from(separators == 0);
                Cut { start, key_end: at, value_start: at, end: at }
            };
            (start, separators, count) = (at + 1, 0, count + 1);
        }
        *self = Self { start, key_end, separators };
        (count, unsplit)
    }
}

impl LineSplit {
    pub fn new(key: Option<KeySplit>) -> Self {
        Self { key, marks: Vec::new(), cuts: Vec::new(), unsplit: Unsplit::default() }
    }

    /// Calls `put` for each of `lines`, which end in LF and take less than 4 GiB, and returns how
    /// many there were.
    #[inline(always)]
    pub fn for_each<'l>(
        &mut self,
        lines: &'l [u8],
        mut put: impl FnMut(&'l [u8], &'l [u8]) -> Result<()>,
    ) -> Result<u64> {
        self.for_each_piece(
            lines,
            #[inline(always)]
            |cuts| cuts.iter().try_for_each(|cut| put(&lines[cut.key()], &lines[cut.value()])),
        )
    }

    /// As [`Self::for_each`], with the places of many lines at a time.
    #[inline(always)]
    pub fn for_each_piece(
        &mut self,
        lines: &[u8],
        mut put: impl FnMut(&[Cut]) -> Result<()>,
    ) -> Result<u64> {
        let (mut open, mut count) = (OpenLine::default(), 0);
        for (index, piece) in lines.chunks(PIECE).enumerate() {
            let cuts = self.cut(lines, index * PIECE, piece, &mut open);
            count += cuts.len() as u64;
            put(cuts)?;
        }
        Ok(count)
    }

    /// Cuts the lines that end in `piece`, which is at the offset `base` of `lines`.
    fn cut(&mut self, lines: &[u8], base: usize, piece: &[u8], open: &mut OpenLine) -> &[Cut] {
        let (separator, fields, long_separator) = match &self.key {
            Some(KeySplit { separator, fields }) if separator.len() == 1 => {
                (separator[0], *fields, None)
            }
            other => (b'\n', 1, other.as_ref()),
        };
        with_wide_instructions(
            #[inline(always)]
            || {
                let avx2 = Avx2::detect();
                scan::positions(
                    piece,
                    0,
                    &mut self.marks,
                    #[inline(always)]
                    |lanes| {
                        let lanes = lanes.using(avx2);
                        lanes.equal(b'\n') | lanes.equal(separator)
                    },
                );
            },
        );
        self.cuts.resize(self.marks.len().max(self.cuts.len()), Cut::default());
        let (count, mut unsplit) =
            open.cut(piece, base as u32, &self.marks, fields, &mut self.cuts);
        let cuts = &mut self.cuts[..count];
        let is_unsplit = |cut: &&Cut| {
            let line = &lines[cut.start as usize..cut.end as usize];
            self.key.as_ref().is_none_or(|split| !line.contains_str(&split.separator))
        };
        if let Some(split) = long_separator {
            for cut in &mut *cuts {
                let (key, value) = split.split(&lines[cut.key()]);
                cut.key_end = cut.start + key.len() as u32;
                cut.value_start = cut.end - value.len() as u32;
            }
            unsplit = cuts.iter().filter(|cut| cut.key_end == cut.end).filter(is_unsplit).count();
        }
        if self.unsplit.count == 0
            && unsplit > 0
            && let Some(first) = cuts.iter().find(is_unsplit)
        {
            self.unsplit.first = quote(&secrets::mask_bytes(&lines[first.key()]));
        }
        self.unsplit.count += unsplit as u64;
        cuts
    }

    /// Counts `lines`, if cutting them and joining them again with `joiner` would change nothing.
    pub fn count_if_undone_by(&self, joiner: &[u8], lines: &[u8]) -> Option<u64> {
        match (&self.key, joiner) {
            (None, _) => Some(count_lines(lines)),
            (Some(KeySplit { separator, fields: 1 }), &[byte]) if separator == joiner => {
                with_wide_instructions(
                    #[inline(always)]
                    || count_if_all_have(byte, lines),
                )
            }
            _ => None,
        }
    }
}

#[inline(always)]
fn count_if_all_have(separator: u8, lines: &[u8]) -> Option<u64> {
    let (mut after_end, mut carry, mut bare, mut count) = (1, false, 0, 0);
    let avx2 = Avx2::detect();
    for block in lines.chunks(Lanes::WIDTH) {
        let lanes = Lanes::load(block, 0).using(avx2);
        let ends = lanes.equal(b'\n');
        // Adding a line's first bit carries up through plain bytes, to its first mark.
        let first_marks;
        (first_marks, carry) =
            (!(ends | lanes.equal(separator))).carrying_add(ends << 1 | after_end, carry);
        bare |= first_marks & ends;
        after_end = ends >> 63;
        count += u64::from(ends.count_ones());
    }
    (bare == 0).then_some(count)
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
            let all_have = text.lines().all(|line| line.contains(&b','));
            assert_eq!(count_if_all_have(b',', &text), all_have.then(|| count_lines(&text)));
        }
    }
}
