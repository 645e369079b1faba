//! Fetches ranges of a file from the data nodes.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use hdfs_native::file::FileReader;

use super::connection::Connection;
use super::error;
use super::version::ListedFile;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::storage::remote::RangeSource;

/// How long a read waits for a program that appends to the file to close it.
const WRITER_PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(100);

pub struct Source {
    connection: Arc<Connection>,
    file: Arc<ListedFile>,
    /// This knows where the blocks are. It never returns to a data node that has failed, so it is
    /// dropped after a failure, and the name node is asked again.
    blocks: Mutex<Option<Arc<FileReader>>>,
}

impl Source {
    pub fn new(connection: Arc<Connection>, file: Arc<ListedFile>, blocks: FileReader) -> Self {
        Self { connection, file, blocks: Mutex::new(Some(Arc::new(blocks))) }
    }

    /// The client library cannot read the last block of a file while a program is writing to it.
    async fn blocks_with(&self, offset: usize) -> io::Result<Arc<FileReader>> {
        let known = self.blocks.lock().unwrap().clone();
        if let Some(blocks) = known.filter(|blocks| offset < blocks.file_length()) {
            return Ok(blocks);
        }
        let start = Instant::now();
        while start.elapsed() < WRITER_PATIENCE {
            let blocks = Arc::new(self.file.open(&self.connection).await?);
            if offset < blocks.file_length() {
                *self.blocks.lock().unwrap() = Some(blocks.clone());
                return Ok(blocks);
            }
            tokio::time::sleep(PAUSE).await;
        }
        let failure =
            diagnostic!("cannot read the last block of {}: it is being written", self.uri());
        let cure = "wait until its writer closes it, or leave it out of the input";
        Err(io::Error::other(failure.hint(cure).abort_job()))
    }

    fn uri(&self) -> String {
        self.connection.uri(&self.file.path)
    }
}

impl RangeSource for Source {
    fn fetch(&self, range: Range<u64>) -> BoxStream<'_, io::Result<Bytes>> {
        let (start, end) = (range.start as usize, range.end as usize);
        let fail = |error| {
            self.blocks.lock().unwrap().take();
            io::Error::other(format!("{}: {}", self.uri(), error::reason(&error)))
        };
        let packets = move |blocks: Arc<FileReader>| {
            blocks.read_range_stream(start, end.min(blocks.file_length()) - start).map_err(fail)
        };
        stream::once(self.blocks_with(start)).map_ok(packets).try_flatten().boxed()
    }

    /// The client has shorter limits of its own, after which it tries the other replicas.
    fn stall_limit(&self) -> Duration {
        WRITER_PATIENCE + self.connection.settings.socket_timeout() * 6
    }
}
