//! Writes one file to the data nodes.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::sync::Arc;

use bytes::Bytes;
use hdfs_native::HdfsError;
use hdfs_native::file::FileWriter;

use super::connection::Connection;
use super::error;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::storage::remote::runtime;
use crate::driver::storage::stream::Writer;

/// Sixteen hexadecimal digits that no other writer chooses.
pub fn unique_name() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}

/// A file that is written in place.
pub struct OpenFile {
    connection: Arc<Connection>,
    path: String,
    writer: FileWriter,
    written: u64,
}

impl OpenFile {
    pub fn new(connection: &Arc<Connection>, path: String, writer: FileWriter) -> Self {
        Self { connection: connection.clone(), path, writer, written: 0 }
    }

    /// The file's folder must exist.
    pub fn create(connection: &Arc<Connection>, path: String) -> io::Result<Self> {
        let writer = runtime::wait(connection.create(&path, false))?;
        Ok(Self::new(connection, path, writer))
    }

    /// The data nodes hold all the bytes once this returns.
    fn close(&mut self) -> io::Result<u64> {
        let closed = runtime::wait(async { Ok(self.writer.close().await) })?;
        closed.map(|()| self.written).map_err(|error| self.explain(&error))
    }

    /// A lost connection fails only the attempt, and the next one writes the file anew.
    fn explain(&self, error: &HdfsError) -> io::Error {
        let uri = self.connection.uri(&self.path);
        if !error::is_transient(error) && !matches!(error, HdfsError::DataTransferError(_)) {
            return error::to_io(error, &uri);
        }
        let failure = diagnostic!("cannot write {uri}: {}", error::reason(error));
        io::Error::other(failure.hint("check that this machine can reach the data nodes"))
    }
}

impl Write for OpenFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sending = self.writer.write_bytes(Bytes::copy_from_slice(bytes));
        let sent = runtime::wait(async { Ok(sending.await) })?;
        let count = sent.map_err(|error| self.explain(&error))?;
        self.written += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer for OpenFile {
    fn finish(mut self: Box<Self>) -> io::Result<u64> {
        self.close()
    }
}

/// A file that is written under a temporary name, and then renamed to `path`.
pub struct NewFile {
    file: OpenFile,
    path: String,
    may_replace: bool,
    is_in_place: bool,
}

impl NewFile {
    /// The temporary name is hidden, so that no job takes it for input.
    pub fn create(connection: &Arc<Connection>, path: &str, may_replace: bool) -> io::Result<Self> {
        let (folder, _) = path.rsplit_once('/').unwrap_or_default();
        let file = OpenFile::create(connection, format!("{folder}/.{}._COPYING_", unique_name()))?;
        Ok(Self { file, path: path.to_owned(), may_replace, is_in_place: false })
    }
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer for NewFile {
    fn finish(mut self: Box<Self>) -> io::Result<u64> {
        let length = self.file.close()?;
        runtime::wait(self.file.connection.rename(&self.file.path, &self.path, self.may_replace))?;
        self.is_in_place = true;
        Ok(length)
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        if !self.is_in_place {
            let _ = runtime::clean_up(self.file.connection.remove(&self.file.path, false));
        }
    }
}
