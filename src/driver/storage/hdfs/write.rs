//! Writes one file to the data nodes.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{Either, select};
use hdfs_native::HdfsError;
use hdfs_native::file::FileWriter;

use super::connection::Connection;
use super::error;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::storage::remote::runtime;
use crate::driver::storage::stream::Writer;

const FIRST_PAUSE: Duration = Duration::from_millis(20);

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
    is_new: bool,
}

impl OpenFile {
    pub fn for_append(connection: &Arc<Connection>, path: String, writer: FileWriter) -> Self {
        Self { connection: connection.clone(), path, writer, written: 0, is_new: false }
    }

    /// The file's folder must exist.
    pub fn create(connection: &Arc<Connection>, path: String) -> io::Result<Self> {
        let writer = runtime::wait(connection.create(&path, false))?;
        Ok(Self { connection: connection.clone(), path, writer, written: 0, is_new: true })
    }

    /// The data nodes hold all the bytes once this returns.
    fn close(&mut self) -> io::Result<u64> {
        let closed = runtime::wait(async { Ok(self.close_promptly().await) })?;
        closed.map(|()| self.written).map_err(|error| self.explain(&error))
    }

    /// The name node closes a file only when a data node has reported its last block. If that
    /// report is a moment late, as it was for one file in five, the client sleeps for half a second.
    /// A new file has its full length once the name node has had the first request to close it, so
    /// from then on the sleep can be cut short by asking again.
    async fn close_promptly(&mut self) -> hdfs_native::Result<()> {
        let Self { connection, path, writer, written, is_new } = self;
        if !*is_new || *written == 0 {
            return writer.close().await;
        }
        let (client, length) = (&connection.client, *written as usize);
        let has_full_length = async {
            for pause in std::iter::successors(Some(FIRST_PAUSE), |pause| Some(*pause * 2)) {
                tokio::time::sleep(pause).await;
                if client.get_file_info(path).await.is_ok_and(|file| file.length == length) {
                    break;
                }
            }
        };
        if let Either::Left((closed, _)) = select(pin!(writer.close()), pin!(has_full_length)).await
        {
            return closed;
        }
        match writer.close().await {
            // The first request has closed the file after all, so its last block can be read.
            Err(_) if client.read(path).await.is_ok_and(|file| file.file_length() == length) => {
                Ok(())
            }
            closed => closed,
        }
    }

    /// A lost connection fails only the attempt, and the next one writes the file anew.
    fn explain(&self, error: &HdfsError) -> io::Error {
        let uri = self.connection.uri(&self.path);
        if !error::is_transient(error) && !matches!(error, HdfsError::DataTransferError(_)) {
            return error::to_io(error, &uri);
        }
        let failure = diagnostic!("cannot write {uri}: {}", error::reason(error));
        io::Error::other(
            failure.hint("check that this machine can reach the name node and the data nodes"),
        )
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
