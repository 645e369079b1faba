//! The readers and writers that a store hands out.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::BorrowedFd;

use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::base::os;

/// Reads a file in order, from the offset at which it was opened to the end of the file.
pub trait Reader: Read + Send {
    /// The length of the whole file.
    fn file_length(&self) -> io::Result<u64>;

    /// The local file that is being read, if there is one. The kernel can then do the copying.
    fn local_file(&self) -> Option<&File> {
        None
    }
}

impl Reader for File {
    fn file_length(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn local_file(&self) -> Option<&File> {
        Some(self)
    }
}

impl dyn Reader + '_ {
    /// Copies up to `most` bytes to `out`, and returns how many there were.
    pub fn copy_to(&mut self, out: &mut (impl Write + ?Sized), most: u64) -> io::Result<u64> {
        match self.local_file() {
            Some(file) => io::copy(&mut file.take(most), out),
            None => io::copy(&mut self.take(most), out),
        }
    }

    /// Where the bytes that were read at `offset` lie, if that is in a local file.
    pub fn origin(&self, offset: u64) -> Option<Origin<'_>> {
        self.local_file().map(|file| Origin { file, offset })
    }
}

/// The place in a local file that some bytes were read from. It lets a child process read the
/// same bytes straight from the page cache.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    file: &'a File,
    offset: u64,
}

impl Origin<'_> {
    /// The origin of the bytes that follow the first `count`.
    pub fn skip(self, count: usize) -> Self {
        Self { offset: self.offset + count as u64, ..self }
    }

    /// Gives up to `length` bytes to a pipe without copying them. Not every file system can.
    pub fn splice(self, length: usize, pipe: BorrowedFd) -> io::Result<usize> {
        os::splice(self.file, self.offset, length, pipe)
    }
}

/// Writes one file. A new file whose writer is dropped before [`Self::finish`] is discarded.
pub trait Writer: Write + Send {
    /// Writes all that `reader` has left.
    fn copy_from(&mut self, reader: &mut dyn Reader) -> io::Result<u64> {
        reader.copy_to(self, u64::MAX)
    }

    /// Completes the file, and returns its length.
    fn finish(self: Box<Self>) -> io::Result<u64>;
}

/// A store explains a failure of its own by putting a diagnostic inside the I/O error. Callers
/// pass that on, with its hint, and do not mistake it for damaged data.
pub fn diagnostic_in(error: &io::Error) -> Option<&Diagnostic> {
    error.get_ref()?.downcast_ref()
}
