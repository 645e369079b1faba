//! The read buffer under every stream of records, in tasks and in the driver.

use std::fmt;
use std::io::{self, Read};

/// The longest record that is read. On Hadoop, a task with the default heap runs out of memory well
/// before this.
pub(crate) const MAX_RECORD: usize = 1 << 30;

const FIRST_SIZE: usize = 16 << 10;
/// A stream that keeps filling the buffer grows it to this, which still fits in L2 cache.
const STREAMING_SIZE: usize = 256 << 10;

/// The cause inside the [`io::Error`] for a record that reaches [`MAX_RECORD`].
#[derive(Debug)]
pub(crate) struct RecordTooLong;

impl RecordTooLong {
    /// The suggested fix, if this is the cause of `error`.
    pub(crate) fn hint_for(error: &io::Error) -> Option<&'static str> {
        error.get_ref()?.is::<Self>().then_some("check that the data has line breaks")
    }
}

impl fmt::Display for RecordTooLong {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a record is longer than 1 GiB")
    }
}

impl std::error::Error for RecordTooLong {}

/// Bytes read and not yet consumed. It grows only for a busy stream or a long record.
#[derive(Default)]
pub(crate) struct ReadBuffer {
    bytes: Vec<u8>,
    /// `bytes[start..end]` is read and not yet consumed.
    start: usize,
    end: usize,
}

impl ReadBuffer {
    #[inline]
    pub(crate) fn data(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    /// Consumes the first `count` bytes and returns them.
    #[inline]
    pub(crate) fn take(&mut self, count: usize) -> &mut [u8] {
        let taken = &mut self.bytes[self.start..self.end][..count];
        self.start += count;
        taken
    }

    /// Reads once, and returns how many bytes came: 0 at the end of the stream.
    pub(crate) fn fill(&mut self, reader: &mut (impl Read + ?Sized)) -> io::Result<usize> {
        self.make_room()?;
        let count = loop {
            match reader.read(&mut self.bytes[self.end..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => break result?,
            }
        };
        self.end += count;
        Ok(count)
    }

    /// Lets `edit` shorten the last `count` bytes in place. It returns their new length.
    pub(crate) fn edit_last(&mut self, count: usize, edit: impl FnOnce(&mut [u8]) -> usize) {
        let from = self.end - count;
        self.end = from + edit(&mut self.bytes[from..self.end]);
    }

    fn make_room(&mut self) -> io::Result<()> {
        let was_full = self.end == self.bytes.len();
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            self.start = 0;
        }
        if self.end >= MAX_RECORD {
            return Err(io::Error::new(io::ErrorKind::InvalidData, RecordTooLong));
        }
        if was_full && self.bytes.len() < STREAMING_SIZE {
            // These zeros take no memory until a read reaches them.
            let mut larger = vec![0; (self.bytes.len() * 4).max(FIRST_SIZE)];
            larger[..self.end].copy_from_slice(self.data());
            self.bytes = larger;
        } else if self.bytes.len() - self.end < FIRST_SIZE / 2 {
            self.bytes.resize(self.bytes.len() + STREAMING_SIZE, 0);
        }
        Ok(())
    }
}
