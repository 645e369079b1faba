//! The writers of files on disk.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempPath};

use super::flush::Flusher;
use crate::driver::base::os;
use crate::driver::base::pages::WriteTimer;
use crate::driver::storage::stream::{Reader, Writer};

/// A part is written in whole blocks of this size, each of which the page cache can hold in one piece.
const BLOCK: usize = 256 << 10;
/// A part goes to the disk in steps of this size while its task still runs.
const WRITE_BACK_STEP: u64 = 4 << 20;
/// This much of a part may still be on its way to the disk, and always stays in the cache.
const IN_FLIGHT: u64 = 8 * WRITE_BACK_STEP;

/// Starts a file that appears whole or not at all.
pub fn create(path: PathBuf, may_replace: bool) -> io::Result<Box<dyn Writer>> {
    if path.symlink_metadata().is_ok_and(|metadata| !metadata.is_file()) {
        // A local link or device, such as /dev/stdout, is written to and not replaced.
        return Ok(Box::new(File::create(path)?));
    }
    let mut builder = tempfile::Builder::new();
    builder.suffix("._COPYING_").permissions(Permissions::from_mode(0o644));
    Ok(Box::new(NewFile { file: builder.tempfile_in(path.with_file_name(""))?, path, may_replace }))
}

/// A file that is written in place.
impl Writer for File {
    fn copy_from(&mut self, reader: &mut dyn Reader) -> io::Result<u64> {
        reader.copy_to(self, u64::MAX)
    }

    fn finish(self: Box<Self>) -> io::Result<u64> {
        let length = self.metadata()?.len();
        os::close(*self).map(|()| length)
    }
}

/// A file that is written under a temporary name, and then renamed to `path`.
struct NewFile {
    file: NamedTempFile,
    path: PathBuf,
    may_replace: bool,
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.as_file_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer for NewFile {
    fn copy_from(&mut self, reader: &mut dyn Reader) -> io::Result<u64> {
        self.file.as_file_mut().copy_from(reader)
    }

    fn finish(self: Box<Self>) -> io::Result<u64> {
        let Self { file, path, may_replace } = *self;
        let kept = if may_replace { file.persist(path) } else { file.persist_noclobber(path) };
        kept?.file_length()
    }
}

/// A part file in an attempt's folder.
pub struct PartFile<'a> {
    file: File,
    /// This removes the file if the part is dropped unfinished.
    path: TempPath,
    /// This is set if the file will be synced, which an early write-back makes cheap.
    flusher: Option<&'a Flusher>,
    /// The bytes after `length`, which do not yet fill a block.
    block: Vec<u8>,
    length: u64,
    /// Disk space may be reserved past the end. Setting the length gives it back.
    has_spare_space: bool,
    /// Write-back has been started for the bytes before this offset.
    written_back: u64,
    timer: WriteTimer,
    /// The bytes before this offset have been dropped from the page cache.
    released: u64,
}

impl<'a> PartFile<'a> {
    pub fn create(path: PathBuf, flusher: Option<&'a Flusher>) -> Result<Self> {
        let file =
            File::create_new(&path).with_context(|| format!("cannot create {}", path.display()))?;
        let path = TempPath::try_from_path(path)?;
        Ok(Self {
            file,
            path,
            flusher,
            block: Vec::new(),
            length: 0,
            has_spare_space: false,
            written_back: 0,
            timer: WriteTimer::default(),
            released: 0,
        })
    }

    fn write_block(&mut self) -> io::Result<()> {
        // A part of less than one step is not worth it.
        if self.length > 0 && self.length.is_multiple_of(WRITE_BACK_STEP) {
            self.has_spare_space |= os::reserve_disk(&self.file, self.length, WRITE_BACK_STEP);
        }
        let write = || self.file.write_all(&self.block).map(|()| self.block.len());
        let (count, is_slow) = self.timer.time(write)?;
        self.length += count as u64;
        self.block.clear();
        self.write_back(self.length - self.length % WRITE_BACK_STEP);
        if is_slow {
            self.release_cache();
        }
        Ok(())
    }

    fn write_back(&mut self, end: u64) {
        if let Some(flusher) = self.flusher.filter(|_| end > self.written_back) {
            os::start_write_back(&self.file, self.written_back, end - self.written_back);
            flusher.note(&self.file, end - self.written_back);
            self.written_back = end;
        }
    }

    /// Frees the pages that are on the disk already, so that the next writes can have them. Where
    /// memory comes quickly they are kept instead, for whoever reads the part next.
    fn release_cache(&mut self) {
        let end = self.written_back.saturating_sub(IN_FLIGHT);
        os::release_cache(&self.file, self.released, end - self.released);
        self.released = end;
    }
}

impl Write for PartFile<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.block.len() == BLOCK {
            self.write_block()?;
        }
        let count = bytes.len().min(BLOCK - self.block.len());
        self.block.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer for PartFile<'_> {
    /// A network file system may report a failed write, or a full quota, only at the close.
    fn finish(mut self: Box<Self>) -> io::Result<u64> {
        self.write_block()?;
        if self.has_spare_space {
            self.file.set_len(self.length)?;
        }
        self.write_back(self.length);
        let Self { file, path, .. } = *self;
        os::close(file)?;
        // This also fails if the task has removed its own part.
        Ok(path.keep()?.metadata()?.len())
    }
}
