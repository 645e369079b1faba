//! How the memory budget is divided.
//!
//! ```text
//! | working buffers, for each thread | a share for each running map | kept: finished maps |
//! ```
//!
//! A running map may also borrow from the part that is kept for finished maps. Once the maps are
//! done, the reducers use their shares for merging.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A chunk of this size and its sort entries still fit in the processor's cache.
const LARGEST_CHUNK: usize = 4 << 20;
const SMALLEST_CHUNK: usize = 16 << 10;
/// The working memory of one thread, counted in chunks. It covers the chunk itself, its entries,
/// a first trial of folding, a batch for spilling, and the pipe buffers.
const WORKING_CHUNKS: usize = 7;
/// A share of this size holds the output of a 128 MiB split, so that a map spills only one run.
const LARGEST_SHARE: usize = 192 << 20;

pub struct Budget {
    /// The bytes that are sorted at once.
    pub chunk: usize,
    /// The bytes that a running map may hold without a reservation.
    pub share: usize,
    /// The most bytes that one merge looks at, over all its runs.
    pub merge_width: usize,
    unreserved: Arc<AtomicUsize>,
}

impl Budget {
    pub fn new(memory: usize, threads: usize) -> Self {
        let each = memory / threads;
        let chunk = (each / 32).clamp(SMALLEST_CHUNK, LARGEST_CHUNK);
        let for_runs = each.saturating_sub(WORKING_CHUNKS * chunk);
        let share = (for_runs / 2).min(LARGEST_SHARE.max(for_runs / 8));
        Self {
            chunk,
            share,
            merge_width: (share / 12).clamp(2 * chunk, 256 << 20),
            unreserved: Arc::new(AtomicUsize::new((for_runs - share) * threads)),
        }
    }

    pub fn reservation(&self) -> Reservation {
        Reservation { bytes: 0, unreserved: self.unreserved.clone() }
    }
}

/// A claim on the memory that is kept for finished maps. Dropping it gives the memory back.
pub struct Reservation {
    bytes: usize,
    unreserved: Arc<AtomicUsize>,
}

impl Reservation {
    /// Returns `false`, and claims nothing more, if there is no room.
    pub fn grow_to(&mut self, bytes: usize) -> bool {
        let more = bytes.saturating_sub(self.bytes);
        let taken = self
            .unreserved
            .try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(more));
        self.bytes += taken.map_or(0, |_| more);
        taken.is_ok()
    }

    pub fn release(&mut self) {
        self.unreserved.fetch_add(std::mem::take(&mut self.bytes), Ordering::Relaxed);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release();
    }
}
