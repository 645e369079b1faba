//! Fetches one range of a remote file, and resumes where a connection drops or stalls.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::AbortHandle;

use super::runtime;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::storage::stream::diagnostic_in;

/// A range fails after this many tries in a row that bring no bytes.
const TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// A transfer with this much to come is far from its end.
const MUCH_LEFT: u64 = 512 << 10;

/// One version of a remote file.
pub trait RangeSource: Send + Sync {
    /// The bytes of `range`, which is not empty and lies within the file. The stream is polled on
    /// the runtime. An error that holds a diagnostic is final. After any other error, the rest of
    /// the range is asked for again.
    fn fetch(&self, range: Range<u64>) -> BoxStream<'_, io::Result<Bytes>>;

    /// How long the stream may bring nothing before it is dropped and asked for again.
    fn stall_limit(&self) -> Duration;
}

/// Bytes that are on their way to one reader.
pub struct Request {
    arrivals: UnboundedReceiver<io::Result<Bytes>>,
    /// How many bytes are still to be taken from `arrivals`.
    pub left: u64,
    _transfer: Arc<Transfer>,
}

/// The transfer is cancelled when the last request that waits for it is dropped.
struct Transfer(AbortHandle);

/// The sending end of a request.
struct Outlet {
    sender: UnboundedSender<io::Result<Bytes>>,
    left: u64,
}

impl Request {
    /// Starts one transfer from `start`, and returns a request for each of `lengths` of its first
    /// bytes. No length is zero.
    pub fn start<const N: usize>(
        source: &Arc<dyn RangeSource>,
        start: u64,
        lengths: [u64; N],
    ) -> io::Result<[Self; N]> {
        let mut outlets = Vec::new();
        let inlets = lengths.map(|left| {
            let (sender, arrivals) = unbounded_channel();
            outlets.push(Outlet { sender, left });
            (arrivals, left)
        });
        let range = start..start + lengths.into_iter().max().unwrap_or(0);
        let task = runtime::get()?.spawn(transfer(source.clone(), range, outlets));
        let transfer = Arc::new(Transfer(task.abort_handle()));
        Ok(inlets.map(|(arrivals, left)| Self { arrivals, left, _transfer: transfer.clone() }))
    }

    pub fn next_bytes(&mut self) -> io::Result<Bytes> {
        let bytes = runtime::wait(async {
            let broken = || Err(io::Error::other(diagnostic!("the transfer has failed")));
            self.arrivals.recv().await.unwrap_or_else(broken)
        })?;
        self.left -= bytes.len() as u64;
        Ok(bytes)
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Outlet {
    fn send(&mut self, bytes: &Bytes) {
        let length = self.left.min(bytes.len() as u64);
        self.left -= length;
        if length > 0 {
            let _ = self.sender.send(Ok(bytes.slice(..length as usize)));
        }
    }
}

/// Sends the bytes of `range`, and resumes where a connection drops or stalls.
async fn transfer(source: Arc<dyn RangeSource>, mut range: Range<u64>, mut outlets: Vec<Outlet>) {
    let mut failures = 0;
    let failure = loop {
        let start = range.start;
        let Err(error) = try_transfer(&*source, &mut range, &mut outlets).await else { return };
        failures = if range.start > start { 0 } else { failures + 1 };
        if diagnostic_in(&error).is_some() {
            break error;
        } else if failures == TRIES {
            let failure = diagnostic!("{TRIES} tries in a row brought no data: {error}");
            let hint = "check the network and the storage's servers, and run the job again";
            break io::Error::other(failure.hint(hint).abort_job());
        } else if failures > 0 {
            tokio::time::sleep(FIRST_PAUSE * (1 << failures)).await;
        }
    };
    for (outlet, cause) in outlets.iter().zip(diagnostic_in(&failure).into_iter().cycle()) {
        // The reader may be gone, and then nobody needs to know.
        let _ = outlet.sender.send(Err(io::Error::new(failure.kind(), cause.clone())));
    }
}

/// Moves the start of `range` past the bytes that it sends.
async fn try_transfer(
    source: &dyn RangeSource,
    range: &mut Range<u64>,
    outlets: &mut [Outlet],
) -> io::Result<()> {
    let mut stream = source.fetch(range.clone());
    loop {
        let next = async { stream.next().await.transpose() };
        // Waiting for the stream's end, even after its last byte, lets the connection be reused.
        let mut bytes = match runtime::within(source.stall_limit(), next).await {
            _ if range.is_empty() => return Ok(()),
            next => next?.ok_or(ErrorKind::UnexpectedEof)?,
        };
        bytes.truncate((range.end - range.start) as usize);
        range.start += bytes.len() as u64;
        outlets.iter_mut().for_each(|outlet| outlet.send(&bytes));
        if range.end - range.start >= MUCH_LEFT {
            runtime::expect_more();
        }
    }
}
