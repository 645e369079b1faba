//! Input formats: which files a job reads, how they are split, and the records of a split.

mod delimited;
mod format;
mod lines;
mod listing;
mod overlong;
mod plan;
mod position;
mod split;
mod spread;
mod stream;
#[cfg(test)]
mod tests;

mod xml;

use std::cell::Cell;

use anyhow::Result;

pub use self::format::Format;
use self::lines::{Lines, each_line};
pub use self::listing::{ListOptions, is_hidden, list};
pub use self::plan::{SplitSizes, plan};
pub use self::position::Position;
pub use self::split::{Piece, Split};
pub use self::spread::Spread;
pub use self::xml::Marks;
use super::record::{BareLines, Discard, Sink, Types, count_lines};
use super::sequence;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::storage::Location;
use crate::properties::MAX_LINE_LENGTH;
use crate::protocol::{BOM, LineEnds};

/// A slow reader reports progress, and can be stopped, this many records apart.
const REPORT_EVERY: u64 = 1024;

pub struct Input {
    pub format: Format,
    pub delimiter: Option<Vec<u8>>,
    /// A line this long with its ending is dropped.
    pub max_length: Option<usize>,
    /// The byte at which `KeyValue` cuts a line.
    pub separator: u8,
    pub notices: Notices,
}

impl Input {
    /// The format with Hadoop's default settings, and no notices.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            delimiter: None,
            max_length: None,
            separator: b'\t',
            notices: Notices::silent(),
        }
    }

    pub fn is_sequence(&self, piece: &Piece) -> Result<bool> {
        match self.format {
            Format::Sequence { .. } => Ok(true),
            Format::Auto => sequence::has_magic(&piece.file),
            Format::Text
            | Format::KeyValue
            | Format::NLine(_)
            | Format::Combine
            | Format::Xml(_) => Ok(false),
        }
    }

    pub fn types(&self, split: &Split) -> Result<Types> {
        let piece = &split.pieces[0];
        Ok(match self.format {
            Format::KeyValue | Format::Xml(_) | Format::Sequence { as_text: true } => Types::TEXT,
            Format::Auto if !self.is_sequence(piece)? => Types::LINES,
            Format::Auto | Format::Sequence { as_text: false } => {
                sequence::Reader::open(&piece.file)?.types
            }
            Format::Text | Format::NLine(_) | Format::Combine => Types::LINES,
        })
    }

    /// Puts the split's records into `sink`, and returns how many there were. `progress` is told
    /// what share of the split is read, and can stop the work.
    pub fn read(
        &self,
        split: &Split,
        sink: &mut dyn Sink,
        progress: &dyn Fn(f64) -> Result<()>,
    ) -> Result<u64> {
        let (records, total, mut before) = (Cell::new(0), split.length().max(1) as f64, 0);
        for piece in &split.pieces {
            let report = |offset: u64| {
                progress((before + (offset - piece.start).min(piece.length)) as f64 / total)
            };
            let count = |offset: u64, more: u64| {
                let earlier = records.replace(records.get() + more);
                if earlier / REPORT_EVERY == records.get() / REPORT_EVERY {
                    Ok(())
                } else {
                    report(offset)
                }
            };
            self.read_piece(piece, sink, &count)?;
            before += piece.length;
        }
        Ok(records.get())
    }

    /// Finds the file and the position of the split's record `index`, counted from 0. `check` can
    /// stop the work.
    pub fn locate<'a>(
        &self,
        split: &'a Split,
        index: u64,
        check: &dyn Fn() -> Result<()>,
    ) -> Result<(&'a Location, Position)> {
        let read = |piece: &Piece, count: position::Count| {
            let count = |offset, more| check().and_then(|()| count(offset, more));
            self.read_piece(piece, &mut Discard, &count)
        };
        let (piece, index, offset) = position::find(&split.pieces, index, &read)?;
        let position = match self.is_sequence(piece)? {
            true => position::of_record(piece, index, &read)?,
            false => position::of_line(piece, offset, check)?,
        };
        Ok((&piece.file.location, position))
    }

    fn read_piece(
        &self,
        piece: &Piece,
        sink: &mut dyn Sink,
        count: &impl Fn(u64, u64) -> Result<()>,
    ) -> Result<()> {
        let is_plain = self.delimiter.is_none()
            && self.max_length.is_none()
            && !matches!(self.format, Format::KeyValue);
        if let Format::Xml(marks) = &self.format {
            marks
                .read(piece, |offset, record| sink.put(record, b"").and_then(|()| count(offset, 1)))
        } else if self.is_sequence(piece)? {
            let reader = sequence::Reader::open(&piece.file)?;
            let (types, as_text) =
                (reader.types, matches!(self.format, Format::Sequence { as_text: true }));
            reader.read(piece.start..piece.end(), |offset, key, value| {
                if as_text {
                    sink.put(
                        types.key.string(key)?.as_bytes(),
                        types.value.string(value)?.as_bytes(),
                    )?;
                } else {
                    sink.put(key, value)?;
                }
                count(offset, 1)
            })
        } else if let Some(bulk) = sink.bare_lines().filter(|_| is_plain) {
            send_lines(piece, bulk, count)
        } else {
            self.each_record(piece, |offset, line, size| {
                count(offset, self.put_line(offset, line, size, sink)?.into())
            })
        }
    }

    fn each_record(
        &self,
        piece: &Piece,
        mut visit: impl FnMut(u64, &[u8], usize) -> Result<()>,
    ) -> Result<()> {
        if let Some(limit) = self.max_length {
            overlong::check(piece, limit as u64, self.delimiter.as_deref())?;
        }
        if let Some(delimiter) = &self.delimiter {
            return delimited::read(piece, delimiter, visit);
        }
        let mut lines = Lines::open(piece)?;
        while let Some(block) = lines.next_block()? {
            for (line, size) in each_line(block.bytes) {
                visit(block.offset + line.start as u64, &block.bytes[line], size)?;
            }
        }
        Ok(())
    }

    /// Puts the line into `sink` if it is a record, and says whether it was.
    /// `size` includes its ending.
    fn put_line(&self, offset: u64, line: &[u8], size: usize, sink: &mut dyn Sink) -> Result<bool> {
        let bom = bom_length(offset, line);
        let (line, size) = (&line[bom..], size - bom);
        if size == 0 {
            return Ok(false);
        } else if self.max_length.is_some_and(|limit| size >= limit) {
            self.notices.warn(
                Topic::Property(MAX_LINE_LENGTH.into()),
                format!(
                    "lines are dropped whole and uncounted by {MAX_LINE_LENGTH}, as by Hadoop; \
                     raise it to keep them"
                ),
            );
            return Ok(false);
        }
        match self.format {
            Format::KeyValue => match memchr::memchr(self.separator, line) {
                Some(at) => sink.put(&line[..at], &line[at + 1..])?,
                None => sink.put(line, b"")?,
            },
            Format::Text | Format::NLine(_) | Format::Combine | Format::Auto => {
                sink.put(&offset.to_be_bytes(), line)?
            }
            Format::Sequence { .. } | Format::Xml(_) => unreachable!("these formats have no lines"),
        }
        Ok(true)
    }
}

fn bom_length(offset: u64, bytes: &[u8]) -> usize {
    if offset == 0 && bytes.starts_with(BOM) { BOM.len() } else { 0 }
}

/// The usual case: lines go to the mapper in blocks, untouched unless they hold a CR.
fn send_lines(
    piece: &Piece,
    sink: &mut dyn BareLines,
    count: &impl Fn(u64, u64) -> Result<()>,
) -> Result<()> {
    let mut lines = Lines::open(piece)?;
    while let Some(block) = lines.next_block()? {
        let bom = bom_length(block.offset, block.bytes);
        let (mut bytes, mut origin) =
            (&mut block.bytes[bom..], block.origin.map(|origin| origin.skip(bom)));
        if memchr::memchr(b'\r', bytes).is_some() {
            let length = LineEnds::default().normalize(bytes);
            (bytes, origin) = (&mut bytes[..length], None);
        }
        sink.send(bytes, origin)?;
        let is_open = bytes.last().is_some_and(|&last| last != b'\n');
        if is_open {
            sink.send(b"\n", None)?;
        }
        count(block.offset, count_lines(bytes) + u64::from(is_open))?;
    }
    Ok(())
}
