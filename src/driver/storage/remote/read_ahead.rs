//! Reads a remote file in order, with several ranges on their way at once.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, Bytes};
use futures::StreamExt;
use futures::stream::BoxStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::AbortHandle;

use super::runtime;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::storage::stream::{Reader, diagnostic_in};

/// The buffer is divided between this many requests.
const REQUESTS: u64 = 4;
/// A reader of records goes a little past its range, so this much more is fetched with it.
const OVERRUN: u64 = 64 << 10;
/// A range fails after this many tries in a row that bring no bytes.
const TRIES: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(100);

/// One version of a remote file.
pub trait RangeSource: Send + Sync {
    /// The bytes of `range`, which is not empty and lies within the file. The stream is polled on
    /// the runtime. An error that holds a diagnostic is final. After any other error, the rest of
    /// the range is asked for again.
    fn fetch(&self, range: Range<u64>) -> BoxStream<'_, io::Result<Bytes>>;

    /// How long the stream may bring nothing before it is dropped and asked for again.
    fn stall_limit(&self) -> Duration;
}

pub struct ReadAhead {
    source: Arc<dyn RangeSource>,
    length: u64,
    request_size: u64,
    /// The bytes before this offset have been requested.
    requested: u64,
    /// Requests stop here until the caller has read that far.
    horizon: u64,
    /// How far the horizon moves next. It doubles each time.
    step: u64,
    requests: VecDeque<Request>,
    /// The bytes that have arrived and are next to be read.
    current: Bytes,
}

/// A range that is on its way. Dropping it cancels the transfer.
struct Request {
    arrivals: UnboundedReceiver<io::Result<Bytes>>,
    /// How many bytes are still to be taken from `arrivals`.
    left: u64,
    task: AbortHandle,
}

impl ReadAhead {
    /// Reads a file of `length` bytes as [`Store::open`] describes, and holds at most `buffer`
    /// bytes of it. Nothing is requested before the first read.
    ///
    /// [`Store::open`]: crate::driver::storage::Store::open
    pub fn new(
        source: Arc<dyn RangeSource>,
        length: u64,
        range: Range<u64>,
        buffer: usize,
    ) -> Self {
        Self {
            source,
            length,
            request_size: (buffer as u64 / REQUESTS).max(1),
            requested: range.start,
            horizon: range.end.max(range.start).saturating_add(OVERRUN).min(length),
            step: OVERRUN,
            requests: VecDeque::new(),
            current: Bytes::new(),
        }
    }

    fn request_more(&mut self) -> io::Result<()> {
        if self.requests.is_empty() && self.requested >= self.horizon {
            self.step = self.step.saturating_mul(2);
            self.horizon = self.horizon.saturating_add(self.step).min(self.length);
        }
        while (self.requests.len() as u64) < REQUESTS && self.requested < self.horizon {
            let range = self.requested..self.horizon.min(self.requested + self.request_size);
            let (left, source) = (range.end - range.start, self.source.clone());
            let (sender, arrivals) = unbounded_channel();
            let task = runtime::get()?.spawn(transfer(source, range, sender)).abort_handle();
            self.requests.push_back(Request { arrivals, left, task });
            self.requested += left;
        }
        Ok(())
    }

    /// Returns no bytes at the end of the file.
    fn next_bytes(&mut self) -> io::Result<Bytes> {
        self.request_more()?;
        let Some(request) = self.requests.front_mut() else { return Ok(Bytes::new()) };
        let bytes = runtime::wait(async {
            let broken = || Err(io::Error::other(diagnostic!("the transfer has failed")));
            request.arrivals.recv().await.unwrap_or_else(broken)
        })?;
        request.left -= bytes.len() as u64;
        if request.left == 0 {
            self.requests.pop_front();
        }
        Ok(bytes)
    }
}

impl Read for ReadAhead {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.current.is_empty() && !out.is_empty() {
            self.current = self.next_bytes()?;
        }
        let count = out.len().min(self.current.len());
        self.current.copy_to_slice(&mut out[..count]);
        Ok(count)
    }
}

impl Reader for ReadAhead {
    fn file_length(&self) -> io::Result<u64> {
        Ok(self.length)
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Sends the bytes of `range`, and resumes where a connection drops or stalls.
async fn transfer(
    source: Arc<dyn RangeSource>,
    mut range: Range<u64>,
    sender: UnboundedSender<io::Result<Bytes>>,
) {
    let mut failures = 0;
    let failure = loop {
        let start = range.start;
        let Err(error) = try_transfer(&*source, &mut range, &sender).await else { return };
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
    // The reader may be gone, and then nobody needs to know.
    let _ = sender.send(Err(failure));
}

/// Moves the start of `range` past the bytes that it sends.
async fn try_transfer(
    source: &dyn RangeSource,
    range: &mut Range<u64>,
    sender: &UnboundedSender<io::Result<Bytes>>,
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
        if !bytes.is_empty() {
            let _ = sender.send(Ok(bytes));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// Gives a random part of each range, and then ends, fails or stalls.
    struct Unreliable(Bytes, Mutex<fastrand::Rng>);

    impl RangeSource for Unreliable {
        fn fetch(&self, range: Range<u64>) -> BoxStream<'_, io::Result<Bytes>> {
            let mut random = self.1.lock().unwrap();
            let end = range.end.min(range.start + random.u64(1..40_000));
            let given = futures::stream::iter([Ok(self.0.slice(range.start as usize..end as _))]);
            match random.u8(..10) {
                0 => given.chain(futures::stream::pending()).boxed(),
                1..4 => given.chain(futures::stream::iter([Err(ErrorKind::Other.into())])).boxed(),
                _ => given.boxed(),
            }
        }

        fn stall_limit(&self) -> Duration {
            Duration::from_millis(1)
        }
    }

    #[test]
    fn a_reader_gives_the_rest_of_the_file_however_its_connections_break() {
        let mut random = fastrand::Rng::with_seed(1);
        let file = Bytes::from_iter((0..400_000).map(|_| random.u8(..)));
        for _ in 0..50 {
            let (length, start) = (file.len() as u64, random.u64(..=400_000));
            let source = Arc::new(Unreliable(file.clone(), Mutex::new(random.fork())));
            let (range, buffer) = (start..random.u64(start..=length), random.usize(9_000..300_000));
            let mut read = Vec::new();
            ReadAhead::new(source, length, range, buffer).read_to_end(&mut read).unwrap();
            assert!(read == file[start as usize..]);
        }
    }
}
