//! Fresh memory, and how quickly it comes: for the driver itself, and for the page cache.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use memmap2::MmapMut;

use super::os;

pub const HUGE_PAGE: usize = 2 << 20;
/// A huge page usually comes in 0.1 ms, and the same memory in small pages in 0.6 ms. It can
/// take 5 ms where the kernel must compact memory first, or get it back from a hypervisor.
const SLOW_HUGE_PAGE: Duration = Duration::from_micros(1500);
/// A slow allocation loses as much time as this many quick ones save.
const SLOW_COST: u32 = 10;
/// Huge pages are given up for a while once they have lost this much.
const MOST_LOSS: u32 = 3 * SLOW_COST;
/// Slow pages come in stretches, some short. A try after each such pause costs little in a long one.
const PAUSE: Duration = Duration::from_millis(150);

#[derive(Default)]
pub struct PageSource(Mutex<Record>);

/// How huge pages have fared.
#[derive(Default)]
struct Record {
    /// The time that slow allocations have lost, less what quick ones have saved since.
    loss: u32,
    given_up: Option<Instant>,
}

impl Record {
    fn is_worth_trying(&self, now: Instant) -> bool {
        self.given_up.is_none_or(|at| now > at + PAUSE)
    }

    fn add(&mut self, is_slow: bool, now: Instant) {
        self.loss = match is_slow {
            true => MOST_LOSS.min(self.loss + SLOW_COST),
            false => self.loss.saturating_sub(1),
        };
        self.given_up = (self.loss == MOST_LOSS).then_some(now);
    }
}

impl PageSource {
    pub fn gives_huge_pages(&self) -> bool {
        os::has_huge_pages() && self.record().is_worth_trying(Instant::now())
    }

    /// Maps `length` bytes. The kernel aligns a mapping to huge pages only if its length is a
    /// multiple of their size.
    pub fn map(&self, length: usize) -> io::Result<MmapMut> {
        let is_huge = length.is_multiple_of(HUGE_PAGE) && self.gives_huge_pages();
        let (memory, started) = (MmapMut::map_anon(length)?, os::thread_time());
        os::populate(&memory, is_huge);
        if is_huge {
            let is_slow =
                os::thread_time() - started > SLOW_HUGE_PAGE * (length / HUGE_PAGE) as u32;
            self.record().add(is_slow, Instant::now());
        }
        Ok(memory)
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Writes are judged in steps of this size.
const WRITE_STEP: usize = 4 << 20;
/// Copying a step into the page cache takes about 1 ms of processor time. It takes longer than this
/// where the kernel must first reclaim the memory, or get it back from a hypervisor.
const SLOW_WRITE_STEP: Duration = Duration::from_millis(6);

/// Notices when writes to a file wait for memory. The writer should then free pages that are on the
/// disk already, so that its next writes can have them.
#[derive(Default)]
pub struct WriteTimer {
    bytes: usize,
    time: Duration,
}

impl WriteTimer {
    /// Returns the count that `write` does, and whether it has ended a slow step.
    pub fn time(&mut self, write: impl FnOnce() -> io::Result<usize>) -> io::Result<(usize, bool)> {
        let started = os::thread_time();
        let count = write()?;
        (self.bytes, self.time) = (self.bytes + count, self.time + (os::thread_time() - started));
        if self.bytes < WRITE_STEP {
            return Ok((count, false));
        }
        let Self { bytes, time } = std::mem::take(self);
        Ok((count, time > SLOW_WRITE_STEP.mul_f64(bytes as f64 / WRITE_STEP as f64)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn huge_pages_are_tried_once_for_each_pause_until_they_are_quick_again() {
        let (mut record, mut now) = (Record::default(), Instant::now());
        // Takes a page each millisecond, and returns how many were huge.
        let mut take = |pages: usize, is_slow: bool| {
            let is_huge = |_: &usize| {
                now += Duration::from_millis(1);
                record.is_worth_trying(now).then(|| record.add(is_slow, now)).is_some()
            };
            (0..pages).filter(is_huge).count()
        };
        let pause = PAUSE.as_millis() as usize;
        assert_eq!(take(pause, true), 3);
        assert_eq!(take(10 * pause, true), 10);
        assert!(take(10 * pause, false) >= 9 * pause);
        assert_eq!(take(2, true) + take(100, false), 102);
    }
}
