//! Reads the records of a range of a SequenceFile.

use std::fmt::Display;
use std::io;
use std::ops::Range;

use anyhow::{Result, bail};

use super::layout::{Compression, MAGIC, SYNC_ESCAPE};
use crate::buffer::ReadBuffer;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::format::codec::Codec;
use crate::driver::format::record::{Types, Writable, vint};
use crate::driver::storage::{self, Entry, Location, diagnostic_in};

/// The longest class name or metadata string.
const LONGEST_STRING: i64 = 1 << 20;

/// The store is told to expect a read of this much for a header.
const USUAL_HEADER: u64 = 4 << 10;

/// Whether the file starts as a SequenceFile of any version does.
pub fn has_magic(file: &Entry) -> Result<bool> {
    Ok(file.head(3).map_err(|error| unreadable(&file.location, &error))? == MAGIC[..3])
}

/// Whether the file starts as a SequenceFile of version 6 does, which text that merely starts with
/// `SEQ` does not.
pub fn is_current_version(file: &Entry) -> Result<bool> {
    Ok(file.head(4).map_err(|error| unreadable(&file.location, &error))? == MAGIC[..])
}

pub struct Reader<'a> {
    bytes: Bytes<'a>,
    pub types: Types,
    compression: Compression,
    /// The escape and the file's sync bytes.
    sync: Vec<u8>,
}

impl<'a> Reader<'a> {
    pub fn open(file: &'a Entry) -> Result<Self> {
        let path = &file.location;
        let mut bytes = Bytes::open(file, 0..USUAL_HEADER.min(file.status.length))?;
        if bytes.length < 4 || bytes.take(4)? != MAGIC {
            bail!(
                diagnostic!("{path} is not a SequenceFile of version 6")
                    .hint("for text, leave out -inputformat")
                    .no_retry()
            );
        }
        let in_file = |error| Diagnostic::of(&error).context(path).abort_job();
        let key = Writable::of_class(&bytes.string()?).map_err(in_file)?;
        let value = Writable::of_class(&bytes.string()?).map_err(in_file)?;
        let compression = match *bytes.take(2)? {
            [0, _] => Compression::None,
            [_, 0] => Compression::Record(Codec::of_class(&bytes.string()?).map_err(in_file)?),
            _ => Compression::Block(Codec::of_class(&bytes.string()?).map_err(in_file)?),
        };
        for _ in 0..2 * bytes.int()? {
            bytes.string()?;
        }
        let sync = [&SYNC_ESCAPE, bytes.take(16)?].concat();
        Ok(Self { bytes, types: Types { key, value }, compression, sync })
    }

    /// Calls `visit` with an offset, the key and the value of each record from the first sync
    /// that begins in `range` to the first that begins after it.
    pub fn read(
        mut self,
        range: Range<u64>,
        mut visit: impl FnMut(u64, &[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (header_end, start) = (self.bytes.offset, range.start.max(self.bytes.offset));
        self.bytes = Bytes::open(self.bytes.file, start..range.end.max(start))?;
        if range.start > header_end {
            self.bytes.skip_to(&self.sync, range.end)?;
        }
        if self.bytes.offset >= range.end {
            return Ok(());
        }
        let (path, types, mut plain) = (self.bytes.path(), self.types, <[Vec<u8>; 4]>::default());
        while self.bytes.offset < self.bytes.length {
            let offset = self.bytes.offset;
            let mut stored =
                |key: &[u8], value: &[u8]| match (types.key.bare(key), types.value.bare(value)) {
                    (Some(key), Some(value)) => visit(offset, key, value),
                    _ => Err(damaged(path, offset, format!("a record does not hold {types}"))),
                };
            match (self.bytes.int()?, self.compression) {
                (-1, _) if offset >= range.end => break,
                (-1, _) if self.bytes.take(16)? != &self.sync[4..] => {
                    return Err(damaged(path, offset, "a sync mark is wrong"));
                }
                (-1, Compression::Block(codec)) => {
                    self.read_block(codec, &mut plain, &mut stored)?
                }
                (-1, _) => {}
                (_, Compression::Block(_)) => {
                    return Err(damaged(path, offset, "a block has no sync mark"));
                }
                (length, _) => self.read_record(length, &mut plain[0], &mut stored)?,
            }
        }
        Ok(())
    }

    #[inline]
    fn read_record(
        &mut self,
        length: i64,
        plain: &mut Vec<u8>,
        visit: &mut impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (path, offset, key_length) = (self.bytes.path(), self.bytes.offset, self.bytes.int()?);
        let parts = self.bytes.take(length)?.split_at_checked(key_length as usize);
        let (key, value) =
            parts.ok_or_else(|| damaged(path, offset, "a key is longer than its record"))?;
        let Compression::Record(codec) = self.compression else { return visit(key, value) };
        codec.decompress(value, plain).map_err(|error| damaged(path, offset, error))?;
        visit(key, plain)
    }

    fn read_block(
        &mut self,
        codec: Codec,
        plain: &mut [Vec<u8>; 4],
        visit: &mut impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (path, offset, count) = (self.bytes.path(), self.bytes.offset, self.bytes.vint()?);
        for part in plain.iter_mut() {
            let length = self.bytes.vint()?;
            codec
                .decompress(self.bytes.take(length)?, part)
                .map_err(|error| damaged(path, offset, error))?;
        }
        let [mut key_lengths, mut keys, mut value_lengths, mut values] =
            plain.each_ref().map(Vec::as_slice);
        let miscounted =
            || damaged(path, offset, "a block does not hold as many records as it claims");
        for _ in 0..count {
            let key =
                vint::read(&mut key_lengths).and_then(|length| keys.split_off(..length as usize));
            let value = vint::read(&mut value_lengths)
                .and_then(|length| values.split_off(..length as usize));
            visit(key.ok_or_else(miscounted)?, value.ok_or_else(miscounted)?)?;
        }
        if key_lengths.is_empty() { Ok(()) } else { Err(miscounted()) }
    }
}

/// The file's bytes. A length that reaches past the end of the file is taken for damage.
struct Bytes<'a> {
    file: &'a Entry,
    reader: Box<dyn storage::Reader>,
    length: u64,
    buffer: ReadBuffer,
    /// Where the buffer's data starts.
    offset: u64,
}

impl<'a> Bytes<'a> {
    fn open(file: &'a Entry, range: Range<u64>) -> Result<Self> {
        let offset = range.start;
        let opened = file.open(range).and_then(|reader| Ok((reader.file_length()?, reader)));
        let (length, reader) = opened.map_err(|error| unreadable(&file.location, &error))?;
        Ok(Self { file, reader, length, buffer: ReadBuffer::default(), offset })
    }

    fn path(&self) -> &'a Location {
        &self.file.location
    }

    /// Reads once, and returns how many bytes came.
    fn fill(&mut self) -> Result<usize> {
        self.buffer.fill(&mut self.reader).map_err(|error| match diagnostic_in(&error) {
            Some(_) => unreadable(self.path(), &error),
            None => damaged(self.path(), self.offset, error),
        })
    }

    #[inline]
    fn take(&mut self, count: i64) -> Result<&[u8]> {
        if (self.buffer.data().len() as u64) < count as u64 {
            self.hold(count)?;
        }
        self.offset += count as u64;
        Ok(self.buffer.take(count as usize))
    }

    #[cold]
    fn hold(&mut self, count: i64) -> Result<()> {
        let (path, offset, left) =
            (self.path(), self.offset, self.length.saturating_sub(self.offset));
        let cut_short =
            || damaged(path, offset, format!("it claims {count} more bytes, and {left} are left"));
        if count as u64 > left {
            return Err(cut_short());
        }
        while self.buffer.data().len() < count as usize {
            if self.fill()? == 0 {
                return Err(cut_short());
            }
        }
        Ok(())
    }

    #[inline]
    fn int(&mut self) -> Result<i64> {
        Ok(Writable::Int.integer(self.take(4)?))
    }

    fn vint(&mut self) -> Result<i64> {
        self.hold(1)?;
        let size = vint::size_from(self.buffer.data()[0]);
        Ok(Writable::VLong.integer(self.take(size as i64)?))
    }

    fn string(&mut self) -> Result<String> {
        match self.vint()? {
            length @ 0..LONGEST_STRING => {
                Ok(String::from_utf8_lossy(self.take(length)?).into_owned())
            }
            length => Err(damaged(
                self.path(),
                self.offset,
                format!("a name in its header claims {length} bytes"),
            )),
        }
    }

    /// Moves to the next `mark` that begins before `end`, or else to `end` or beyond.
    fn skip_to(&mut self, mark: &[u8], end: u64) -> Result<()> {
        while self.offset < end && self.fill()? > 0 {
            let found = memchr::memmem::find(self.buffer.data(), mark);
            self.take(found.unwrap_or(self.buffer.data().len().saturating_sub(mark.len())) as i64)?;
            if found.is_some() {
                return Ok(());
            }
        }
        self.offset = self.offset.max(end);
        Ok(())
    }
}

fn unreadable(path: &Location, error: &io::Error) -> anyhow::Error {
    let failure =
        diagnostic_in(error).cloned().unwrap_or_else(|| Diagnostic::new(error).no_retry());
    failure.context(format_args!("cannot read {path}")).into()
}

#[cold]
fn damaged(path: &Location, offset: u64, cause: impl Display) -> anyhow::Error {
    diagnostic!("{path} is damaged at byte {offset}: {cause}")
        .hint("copy it again, or rerun the job that wrote it")
        .abort_job()
        .into()
}
