//! Finds where in its file a record of a split stands.

use std::cell::Cell;
use std::fmt;

use anyhow::{Result, bail};

use super::lines::{Lines, each_line};
use super::split::Piece;
use super::stream::Stream;
use crate::driver::base::supervisor::Stopped;
use crate::driver::format::codec::Codec;

/// A place in a whole file, counted from 1. In a compressed file it is that of the plain text.
pub enum Position {
    Line(u64),
    /// A SequenceFile has no lines.
    Record(u64),
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(number) => write!(formatter, "line {number}"),
            Self::Record(number) => write!(formatter, "record {number}"),
        }
    }
}

/// Is called with a record's offset and 1, or with a dropped line's offset and 0.
pub type Count<'a> = &'a dyn Fn(u64, u64) -> Result<()>;

/// Reads the records of a piece.
pub type Read<'a> = &'a dyn Fn(&Piece, Count) -> Result<()>;

/// Returns the piece that holds the record `index`, the record's number within that piece, and
/// the offset that the reader gave it.
pub fn find<'a>(pieces: &'a [Piece], mut index: u64, read: Read) -> Result<(&'a Piece, u64, u64)> {
    for piece in pieces {
        let (records, found) = (Cell::new(0), Cell::new(None));
        let result = read(piece, &|offset, more| {
            records.set(records.get() + more);
            if records.get() > index {
                found.set(Some(offset));
                bail!(Stopped);
            }
            Ok(())
        });
        if let Some(offset) = found.get() {
            return Ok((piece, index, offset));
        }
        result?;
        index -= records.get();
    }
    bail!("the input has changed since the task read it")
}

/// The position of a SequenceFile's record, from its number within `piece`.
pub fn of_record(piece: &Piece, index: u64, read: Read) -> Result<Position> {
    let records = Cell::new(0);
    read(&before(piece), &|_, more| {
        records.set(records.get() + more);
        Ok(())
    })?;
    Ok(Position::Record(records.get() + index + 1))
}

/// The position of the byte that a reader of `piece` gave this offset.
pub fn of_line(piece: &Piece, offset: u64, check: &dyn Fn() -> Result<()>) -> Result<Position> {
    let offset = plain_start(piece, check)? + (offset - piece.start);
    let (mut lines, mut number) = (Lines::open(&Piece::whole(piece.file.clone()))?, 0);
    while let Some(block) = lines.next_block()?.filter(|block| block.offset <= offset) {
        let starts = each_line(block.bytes).map(|(line, _)| block.offset + line.start as u64);
        number += starts.take_while(|&start| start <= offset).count() as u64;
        check()?;
    }
    Ok(Position::Line(number))
}

/// How many plain bytes come before a piece. Only bzip2 is both compressed and split.
fn plain_start(piece: &Piece, check: &dyn Fn() -> Result<()>) -> Result<u64> {
    if piece.start == 0 || !matches!(piece.codec(), Some(Codec::Bzip2)) {
        return Ok(piece.start);
    }
    let mut stream = Stream::open(&before(piece))?;
    while !stream.ended && stream.offset < stream.end() {
        stream.fill()?;
        stream.take(stream.data().len());
        check()?;
    }
    Ok(stream.offset.min(stream.end()))
}

fn before(piece: &Piece) -> Piece {
    Piece { file: piece.file.clone(), start: 0, length: piece.start }
}
