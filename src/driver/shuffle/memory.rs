//! Memory for runs. Getting fresh pages can cost more than sorting what goes into them.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use memmap2::MmapMut;

use super::batch::Pool;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::os::{self, HUGE_PAGE};

const SMALLEST_MAPPING: usize = 256 << 10;
/// A huge page usually comes in 0.1 ms, and the same memory in small pages in 0.6 ms. It can
/// take 5 ms where the kernel must compact memory first, or get it back from a hypervisor.
const SLOW_HUGE_PAGE: Duration = Duration::from_micros(1500);
/// After this many slow allocations in a row, small pages are used. Huge ones are tried again at
/// each multiple of it, because small ones are also slower to read and to free.
const MOST_SLOW_ALLOCATIONS: u32 = 8;

pub enum Memory {
    Heap(Vec<u8>),
    /// A mapping returns to the system as soon as it is dropped.
    Mapped(MmapMut),
}

impl Memory {
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Mapped(bytes) => bytes,
        }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Heap(bytes) => bytes,
            Self::Mapped(bytes) => bytes,
        }
    }
}

#[derive(Default)]
pub struct Pages {
    slow_in_a_row: AtomicU32,
    /// Mappings left by spilled runs. A new run takes one of them before it asks for more, so they
    /// never raise the peak.
    used: Pool<Option<MmapMut>>,
}

impl Pages {
    pub fn give_back(&self, memory: Memory) {
        if let Memory::Mapped(mapped) = memory {
            self.used.give_back(Some(mapped));
        }
    }

    pub fn free_used(&self) {
        while self.used.take().is_some() {}
    }

    /// Returns memory of at least `length` bytes.
    pub fn allocate(&self, length: usize) -> Result<Memory> {
        if length < SMALLEST_MAPPING {
            return Ok(Memory::Heap(vec![0; length]));
        }
        let fits = |size: usize| (length..length + length / 8).contains(&size);
        if let Some(used) = self.used.take().filter(|used| fits(used.len())) {
            return Ok(Memory::Mapped(used));
        }
        // The kernel aligns a mapping to huge pages only if its length is a multiple of their size.
        let rounded = length.next_multiple_of(HUGE_PAGE);
        let slow = self.slow_in_a_row.load(Ordering::Relaxed);
        let is_huge = fits(rounded)
            && (slow < MOST_SLOW_ALLOCATIONS || slow.is_multiple_of(MOST_SLOW_ALLOCATIONS));
        let memory =
            MmapMut::map_anon(if fits(rounded) { rounded } else { length }).map_err(|error| {
                anyhow!(diagnostic!("out of memory: {error}").hint("give a smaller --memory"))
            })?;
        let started = Instant::now();
        os::populate(&memory, is_huge);
        if is_huge && started.elapsed() <= SLOW_HUGE_PAGE * (rounded / HUGE_PAGE) as u32 {
            self.slow_in_a_row.store(0, Ordering::Relaxed);
        } else if fits(rounded) {
            self.slow_in_a_row.fetch_add(1, Ordering::Relaxed);
        }
        Ok(Memory::Mapped(memory))
    }
}
