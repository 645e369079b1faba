//! The driver's end of a child's standard input.

use std::io::{ErrorKind, PipeWriter, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use memmap2::MmapMut;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionbio, ioctl_fionread, retry_on_intr};

use crate::driver::base::os;
use crate::driver::base::pages::{HUGE_PAGE, PageSource};
use crate::driver::base::supervisor::Stopped;
use crate::driver::storage::Origin;

/// Splicing less than this would leave most of the pipe's slots nearly empty.
const LEAST_SPLICE: usize = 16 << 10;
/// A child that has been given this much is worth a huge page.
const LEAST_LENT: u64 = 8 << 20;
const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(2);

/// Shared by the thread that feeds the child and the one that watches it.
#[derive(Default)]
pub struct Feeding {
    pub written: AtomicU64,
    /// The watching thread sets this to make the feeding thread stop.
    pub abandoned: AtomicBool,
}

/// How bytes get into the pipe.
#[derive(Clone, Copy)]
enum Route<'a> {
    Copy,
    /// The same bytes are in a file.
    Splice(Origin<'a>),
    /// The bytes are in memory that is never written again, so the pipe may refer to it.
    Lend,
}

pub struct Stdin<'a> {
    /// The pipe is in non-blocking mode.
    pipe: PipeWriter,
    feeding: &'a Feeding,
    /// About how long the child takes to read half of a full pipe.
    nap: Duration,
    pages: PageSource,
    /// The page that is being lent, and how many of its bytes have been.
    page: Option<(MmapMut, usize)>,
}

impl<'a> Stdin<'a> {
    pub(super) fn new(pipe: PipeWriter, feeding: &'a Feeding) -> Result<Self> {
        ioctl_fionbio(&pipe, true)?;
        Ok(Self { pipe, feeding, nap: Duration::ZERO, pages: PageSource::default(), page: None })
    }

    /// `origin` is a file and an offset at which the same bytes stand, so that the child can
    /// read them straight from the page cache.
    pub fn write(&mut self, bytes: &[u8], origin: Option<Origin>) -> Result<()> {
        let is_busy = self.feeding.written.load(Ordering::Relaxed) >= LEAST_LENT;
        match origin {
            _ if bytes.len() < LEAST_SPLICE => self.send(bytes, Route::Copy),
            Some(origin) => self.send(bytes, Route::Splice(origin)),
            None if is_busy && self.pages.gives_huge_pages() => self.lend(bytes),
            None => self.send(bytes, Route::Copy),
        }
    }

    /// A plain write has the kernel allocate and free a page for every 4 KiB, which costs several
    /// times more than a copy into a huge page. That page must be a new one each time, because the
    /// child may splice it onward, and nothing tells when it has been read for the last time.
    fn lend(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let (mut page, used) = match self.page.take() {
                Some(partly_used) => partly_used,
                None => (self.pages.map(HUGE_PAGE)?, 0),
            };
            let end = HUGE_PAGE.min(used + bytes.len());
            let copied;
            (copied, bytes) = bytes.split_at(end - used);
            page[used..end].copy_from_slice(copied);
            self.send(&page[used..end], Route::Lend)?;
            self.page = (end < HUGE_PAGE).then_some((page, end));
        }
        Ok(())
    }

    fn send(&mut self, bytes: &[u8], mut route: Route) -> Result<()> {
        let mut sent = 0;
        while !self.feeding.abandoned.load(Ordering::Relaxed) {
            let rest = &bytes[sent..];
            let result = match route {
                _ if rest.is_empty() => return Ok(()),
                Route::Copy => self.pipe.write(rest),
                Route::Splice(origin) => origin.skip(sent).splice(rest.len(), self.pipe.as_fd()),
                Route::Lend => os::lend(rest, &self.pipe),
            };
            match result {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.wait_for_room()?,
                Ok(0) | Err(_) if !matches!(route, Route::Copy) => route = Route::Copy,
                result => {
                    let count = result?;
                    self.feeding.written.fetch_add(count as u64, Ordering::Relaxed);
                    sent += count;
                }
            }
        }
        Err(Stopped.into())
    }

    /// Waits until the child has emptied the pipe.
    pub fn wait_until_read(&mut self) -> Result<()> {
        let start = Instant::now();
        loop {
            // The driver empties the pipe of a child that has failed, but abandons it first.
            let is_empty = ioctl_fionread(&self.pipe)? == 0;
            if self.feeding.abandoned.load(Ordering::Relaxed) {
                return Err(Stopped.into());
            } else if is_empty {
                return Ok(());
            }
            std::thread::sleep((start.elapsed() / 8).clamp(SHORTEST_NAP / 8, LONGEST_NAP));
        }
    }

    /// A child that finds a writer waiting wakes it at every read. For `uniq`, which reads 4 KiB at
    /// a time, that is a fifth of its time. So for a slow reader the driver sleeps instead,
    /// until the pipe has plenty of room.
    fn wait_for_room(&mut self) -> Result<()> {
        let full = ioctl_fionread(&self.pipe)?;
        if self.nap < SHORTEST_NAP {
            retry_on_intr(|| poll(&mut [PollFd::new(&self.pipe, PollFlags::OUT)], None))?;
        } else {
            std::thread::sleep(self.nap);
        }
        let left = ioctl_fionread(&self.pipe)?;
        if left > full / 8 * 7 {
            self.nap = (self.nap * 2).clamp(SHORTEST_NAP, LONGEST_NAP);
        } else if left < full / 2 {
            self.nap /= 4;
        }
        Ok(())
    }
}
