//! The driver's end of a child's standard input.

use std::io::{ErrorKind, PipeWriter, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionbio, ioctl_fionread, retry_on_intr};

use crate::driver::base::supervisor::Stopped;
use crate::driver::storage::Origin;

/// Splicing less than this would leave most of the pipe's slots nearly empty.
const LEAST_SPLICE: usize = 16 << 10;
const SHORTEST_NAP: Duration = Duration::from_micros(50);
const LONGEST_NAP: Duration = Duration::from_millis(2);

/// Shared by the thread that feeds the child and the one that watches it.
#[derive(Default)]
pub struct Feeding {
    pub written: AtomicU64,
    /// The watching thread sets this to make the feeding thread stop.
    pub abandoned: AtomicBool,
}

pub struct Stdin<'a> {
    /// The pipe is in non-blocking mode.
    pipe: PipeWriter,
    feeding: &'a Feeding,
    /// About how long the child takes to read half of a full pipe.
    nap: Duration,
}

impl<'a> Stdin<'a> {
    pub(super) fn new(pipe: PipeWriter, feeding: &'a Feeding) -> Result<Self> {
        ioctl_fionbio(&pipe, true)?;
        Ok(Self { pipe, feeding, nap: Duration::ZERO })
    }

    /// `origin` is a file and an offset at which the same bytes stand, so that the child can
    /// read them straight from the page cache.
    pub fn write(&mut self, bytes: &[u8], origin: Option<Origin>) -> Result<()> {
        let (mut origin, mut sent) = (origin.filter(|_| bytes.len() >= LEAST_SPLICE), 0);
        while !self.feeding.abandoned.load(Ordering::Relaxed) {
            let rest = &bytes[sent..];
            let result = match origin {
                _ if rest.is_empty() => return Ok(()),
                Some(origin) => origin.skip(sent).splice(rest.len(), self.pipe.as_fd()),
                None => self.pipe.write(rest),
            };
            match result {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.wait_for_room()?,
                Ok(0) | Err(_) if origin.is_some() => origin = None,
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
