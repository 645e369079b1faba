//! Reads the decompressed bytes of a piece of a text file, and on past its end if need be.

use std::io::{self, BufReader};
use std::sync::Arc;

use anyhow::Result;

use super::split::Piece;
use crate::buffer::ReadBuffer;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::format::codec::{Bzip2Split, Codec};
use crate::driver::storage::{Entry, Location, Origin, Reader, diagnostic_in};

enum Source {
    Plain { reader: Box<dyn Reader>, end: u64 },
    Compressed(Box<dyn io::Read + Send>),
    Bzip2 { split: Box<Bzip2Split>, start: u64 },
}

pub struct Stream {
    source: Source,
    file: Arc<Entry>,
    buffer: ReadBuffer,
    /// Where `data` starts. In a compressed file it counts plain bytes.
    pub offset: u64,
    /// Nothing follows `data`.
    pub ended: bool,
}

/// Bytes taken from a stream.
pub struct Block<'a> {
    pub bytes: &'a mut [u8],
    pub offset: u64,
    /// Where these same bytes lie, if that is in a local file.
    pub origin: Option<Origin<'a>>,
}

impl Stream {
    pub fn open(piece: &Piece) -> Result<Self> {
        let source = Self::open_source(piece)
            .map_err(|error| unreadable(&piece.file.location, piece.start, &error))?;
        Ok(Self {
            source,
            file: piece.file.clone(),
            buffer: ReadBuffer::default(),
            offset: piece.start,
            ended: false,
        })
    }

    fn open_source(piece: &Piece) -> io::Result<Source> {
        let reader = piece.file.open(piece.start..piece.end())?;
        Ok(match piece.codec() {
            None => Source::Plain { reader, end: piece.end() },
            Some(Codec::Bzip2) => {
                let split = Box::new(Bzip2Split::open(reader, piece.start..piece.end())?);
                Source::Bzip2 { split, start: piece.start }
            }
            Some(_) if piece.start > 0 => {
                return Err(io::Error::other(
                    "AutoInputFormat has split it, which its codec does not allow",
                ));
            }
            Some(codec) => {
                Source::Compressed(codec.reader(BufReader::with_capacity(128 << 10, reader))?)
            }
        })
    }

    /// The offset at which the piece ends. It is known before `data` reaches it.
    pub fn end(&self) -> u64 {
        match &self.source {
            Source::Plain { end, .. } => *end,
            Source::Compressed(_) => u64::MAX,
            Source::Bzip2 { split, start } => {
                split.owned_length.map_or(u64::MAX, |length| start + length)
            }
        }
    }

    /// Where in `data` the piece ends, or the length of `data` if that is further on.
    pub fn end_in_data(&self) -> usize {
        self.end().saturating_sub(self.offset).min(self.data().len() as u64) as usize
    }

    pub fn data(&self) -> &[u8] {
        self.buffer.data()
    }

    pub fn take(&mut self, count: usize) -> Block<'_> {
        let offset = self.offset;
        self.offset += count as u64;
        let origin = match &self.source {
            Source::Plain { reader, .. } => reader.origin(offset),
            Source::Compressed(_) | Source::Bzip2 { .. } => None,
        };
        Block { bytes: self.buffer.take(count), offset, origin }
    }

    /// Adds to `data`, or sets `ended`.
    pub fn fill(&mut self) -> Result<()> {
        let read = match &mut self.source {
            Source::Plain { reader, .. } => self.buffer.fill(reader),
            Source::Compressed(reader) => self.buffer.fill(reader),
            Source::Bzip2 { split, .. } => self.buffer.fill(split),
        };
        self.ended = read.map_err(|error| {
            unreadable(&self.file.location, self.offset + self.data().len() as u64, &error)
        })? == 0;
        Ok(())
    }

    /// The error for when neighbouring splits would read the bytes at this piece's end in different ways.
    pub fn ambiguous_boundary(&self, cause: &str) -> anyhow::Error {
        diagnostic!(
            "{} at byte {}: {cause}, so Hadoop would repeat or change records",
            self.file.location,
            self.end()
        )
        .hint("set -D mapreduce.input.fileinputformat.split.minsize above the file's size")
        .abort_job()
        .into()
    }
}

fn unreadable(path: &Location, offset: u64, error: &io::Error) -> anyhow::Error {
    if let Some(failure) = diagnostic_in(error) {
        return failure.clone().context(format_args!("cannot read {path} at byte {offset}")).into();
    }
    let codec = Codec::of_file(path.path());
    let Some(codec) = codec.filter(|_| error.raw_os_error().is_none()) else {
        return diagnostic!("cannot read {path} at byte {offset}: {error}").no_retry().into();
    };
    let failure =
        diagnostic!("cannot decompress {path} after {offset} bytes: {error}").hint(format!(
            "its suffix selects {}; if the file is whole, decompress it with the tool that made it",
            codec.class()
        ));
    // Hadoop fails on a damaged stream of these codecs. With the others it can lose data.
    match codec {
        Codec::Gzip | Codec::Deflate => failure.no_retry().into(),
        Codec::Bzip2 | Codec::Snappy | Codec::Lz4 | Codec::Zstd => failure.abort_job().into(),
    }
}
