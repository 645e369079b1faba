//! Reads a remote file in order, with several ranges on their way at once.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};

use super::boundaries::{Boundaries, Part};
use super::request::{RangeSource, Request};
use crate::driver::storage::stream::Reader;

/// The buffer is divided between this many requests.
const REQUESTS: u64 = 4;
/// A reader of records goes a little past its range, so this much more is fetched with it.
const OVERRUN: u64 = 64 << 10;
pub struct ReadAhead {
    source: Arc<dyn RangeSource>,
    length: u64,
    request_size: u64,
    range: Range<u64>,
    /// Where the requests at the ends of the range are shared, and the name of the file there.
    shared: Option<(Arc<Boundaries>, String)>,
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
            range,
            shared: None,
            step: OVERRUN,
            requests: VecDeque::new(),
            current: Bytes::new(),
        }
    }

    /// Shares the requests at both ends of the range with the readers of the neighbouring ranges.
    /// `file` must name this version of this file.
    pub fn sharing(self, boundaries: Arc<Boundaries>, file: String) -> Self {
        Self { shared: Some((boundaries, file)), ..self }
    }

    fn request_more(&mut self) -> io::Result<()> {
        if self.requests.is_empty() && self.requested >= self.horizon {
            self.step = self.step.saturating_mul(2);
            self.horizon = self.requested.saturating_add(self.step).min(self.length);
        }
        while (self.requests.len() as u64) < REQUESTS && self.requested < self.horizon {
            let request = self.at_boundary()?.map_or_else(|| self.own_request(), Ok)?;
            self.requested += request.left;
            self.requests.push_back(request);
        }
        Ok(())
    }

    fn own_request(&self) -> io::Result<Request> {
        let shares_end = self.is_split() && self.requested < self.range.end;
        let end = if shares_end { self.range.end.min(self.horizon) } else { self.horizon };
        // A server keeps an object in parts, and may read all of each part that a request touches.
        let length =
            (self.request_size - self.requested % self.request_size).min(end - self.requested);
        Request::start(&self.source, self.requested, [length]).map(|[request]| request)
    }

    /// A shorter range is a look at a file's head or tail, and has no neighbour to share with.
    fn is_split(&self) -> bool {
        self.shared.is_some()
            && self.range.end.saturating_sub(self.range.start) >= self.request_size
    }

    /// The next request, if it starts at an end of the range and is shared with a neighbour.
    fn at_boundary(&self) -> io::Result<Option<Request>> {
        let offset = self.requested;
        let is_boundary = offset > 0 && [self.range.start, self.range.end].contains(&offset);
        let Some((boundaries, file)) = self.shared.as_ref().filter(|_| is_boundary) else {
            return Ok(None);
        };
        let (is_start, part) =
            (offset == self.range.start, |is_start| Part { file: file.clone(), offset, is_start });
        let claimed = boundaries.claim(&part(is_start));
        if claimed.is_some() || !self.is_split() {
            return Ok(claimed);
        }
        let first = self.request_size.min(self.length - offset);
        let lengths =
            if is_start { [first, first.min(OVERRUN)] } else { [first.min(OVERRUN), first] };
        let [own, other] = Request::start(&self.source, offset, lengths)?;
        boundaries.leave(part(!is_start), other, self.request_size * REQUESTS);
        Ok(Some(own))
    }

    /// Returns no bytes at the end of the file.
    fn next_bytes(&mut self) -> io::Result<Bytes> {
        self.request_more()?;
        let Some(request) = self.requests.front_mut() else { return Ok(Bytes::new()) };
        let bytes = request.next_bytes()?;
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

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;
    use std::sync::Mutex;
    use std::time::Duration;

    use futures::StreamExt;
    use futures::stream::BoxStream;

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

    /// Gives each range whole, and notes where it starts.
    struct Recording(Bytes, Mutex<Vec<u64>>);

    impl RangeSource for Recording {
        fn fetch(&self, range: Range<u64>) -> BoxStream<'_, io::Result<Bytes>> {
            self.1.lock().unwrap().push(range.start);
            futures::stream::iter([Ok(self.0.slice(range.start as usize..range.end as _))]).boxed()
        }

        fn stall_limit(&self) -> Duration {
            Duration::from_secs(60)
        }
    }

    #[test]
    fn neighbouring_splits_fetch_their_boundary_once_whichever_comes_first() {
        let mut random = fastrand::Rng::with_seed(2);
        let file = Bytes::from_iter((0..1_700_000).map(|_| random.u8(..)));
        for _ in 0..20 {
            let source = Arc::new(Recording(file.clone(), Mutex::default()));
            let (boundaries, mut splits) = (Arc::<Boundaries>::default(), [0, 1, 2, 3]);
            random.shuffle(&mut splits);
            for start in splits.map(|split| split * 450_000) {
                let range = start..(start + 450_000).min(1_700_000);
                let wanted = &file[start as usize..(range.end as usize + 100).min(file.len())];
                let mut read = vec![0; wanted.len()];
                let reader = ReadAhead::new(source.clone(), 1_700_000, range, 400_000);
                reader
                    .sharing(boundaries.clone(), "file".to_owned())
                    .read_exact(&mut read)
                    .unwrap();
                assert!(read == wanted);
            }
            let starts = source.1.lock().unwrap();
            assert_eq!(
                starts.iter().filter(|&start| start % 450_000 == 0).count(),
                4,
                "{splits:?}"
            );
        }
    }
}
