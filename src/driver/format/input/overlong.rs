//! Where `line.maxlength` would make Hadoop pass off the tail of a long line as a record.
//!
//! `LineRecordReader` gives up on a line at the split's end if it has read the limit by then. It
//! drops that much, finds itself still within the split, and reads the rest as a line of its own.

use anyhow::Result;
use memchr::{memchr2, memmem};

use super::lines::ending_length;
use super::split::Piece;
use super::stream::Stream;

/// Fails if that would happen at the end of `piece`.
pub fn check(piece: &Piece, limit: u64, delimiter: Option<&[u8]>) -> Result<()> {
    if piece.length < limit || piece.codec().is_some() {
        return Ok(());
    }
    let (end, width) = (piece.end(), delimiter.map_or(1, <[u8]>::len) as u64);
    let start = (end - limit).saturating_sub(width - 1).max(piece.start);
    let mut stream = Stream::open(&Piece { file: piece.file.clone(), start, length: end - start })?;
    match next_line_end(&mut stream, delimiter, end + limit.max(width))? {
        // The rest is dropped too if it reaches the limit, unless it starts inside a delimiter.
        Some(after) if after > end && after - end < limit.max(width) => Err(stream.ambiguous_boundary(
            "a split ends inside a line that line.maxlength drops, and its rest is short enough \
             to pass",
        )),
        _ => Ok(()),
    }
}

/// The offset after the first line ending, or the file's length. Gives up once past `enough`.
fn next_line_end(
    stream: &mut Stream,
    delimiter: Option<&[u8]>,
    enough: u64,
) -> Result<Option<u64>> {
    while stream.offset < enough {
        let data = stream.data();
        let after = match delimiter {
            Some(delimiter) => memmem::find(data, delimiter).map(|at| at + delimiter.len()),
            None => memchr2(b'\n', b'\r', data).map(|at| at + ending_length(&data[at..])),
        };
        // What comes next may complete the ending.
        if stream.ended || after.is_some_and(|after| after < data.len()) {
            return Ok(Some(stream.offset + after.unwrap_or(data.len()) as u64));
        }
        stream.take(data.len().saturating_sub(delimiter.map_or(2, <[u8]>::len)));
        stream.fill()?;
    }
    Ok(None)
}
