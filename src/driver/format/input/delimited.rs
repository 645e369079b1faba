//! Records that end at `textinputformat.record.delimiter`.

use anyhow::Result;
use memchr::memmem::Finder;

use super::split::Piece;
use super::stream::Stream;

/// Calls `visit` with the offset, the bytes and the size with its delimiter of each record
/// whose preceding delimiter starts within `piece`.
pub fn read(
    piece: &Piece,
    delimiter: &[u8],
    mut visit: impl FnMut(u64, &[u8], usize) -> Result<()>,
) -> Result<()> {
    let (mut stream, finder) = (Stream::open(piece)?, Finder::new(delimiter));
    let mut is_ours = piece.start == 0;
    while let Some(length) = next_delimiter(&mut stream, &finder, is_ours)? {
        let (end, size) = (stream.end_in_data(), length + delimiter.len());
        let is_last = stream.offset + length as u64 >= stream.end();
        // The next piece looks for its first delimiter from our end.
        if !is_last
            && end < size
            && finder.find(&stream.data()[end..]).is_some_and(|at| end + at < size)
        {
            return Err(stream
                .ambiguous_boundary("two splits find the record delimiter in different places"));
        }
        let record = stream.take(size);
        if std::mem::replace(&mut is_ours, true) {
            visit(record.offset, &record.bytes[..length], size)?;
        }
        if is_last {
            return Ok(());
        }
    }
    match stream.data() {
        rest @ [_, ..] if is_ours => visit(stream.offset, rest, rest.len()),
        _ => Ok(()),
    }
}

/// Reads until the data holds a delimiter and room for an overlapping one. Without `keep`,
/// what precedes it may be dropped, and the search ends with the piece.
fn next_delimiter(stream: &mut Stream, finder: &Finder, keep: bool) -> Result<Option<usize>> {
    let (width, mut searched) = (finder.needle().len(), 0);
    loop {
        let found = finder.find(&stream.data()[searched..]).map(|at| searched + at);
        if stream.ended || found.is_some_and(|at| at + 2 * width <= stream.data().len()) {
            return Ok(found);
        }
        searched = found.unwrap_or(stream.data().len().saturating_sub(width));
        if !keep {
            stream.take(std::mem::take(&mut searched));
            if stream.offset >= stream.end() {
                return Ok(None);
            }
        }
        stream.fill()?;
    }
}
