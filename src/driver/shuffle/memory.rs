//! Memory for runs. Getting fresh pages can cost more than sorting what goes into them.

use anyhow::{Result, anyhow};
use memmap2::MmapMut;

use super::batch::Pool;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::pages::{HUGE_PAGE, PageSource};

const SMALLEST_MAPPING: usize = 256 << 10;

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
    source: PageSource,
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
        let rounded = Some(length.next_multiple_of(HUGE_PAGE)).filter(|&rounded| fits(rounded));
        self.source.map(rounded.unwrap_or(length)).map(Memory::Mapped).map_err(|error| {
            anyhow!(diagnostic!("out of memory: {error}").hint("give a smaller --memory"))
        })
    }
}
