//! Marks the processes of a job, so that they can be found wherever they have gone.
//!
//! A daemon may drop its environment, its descriptors, its session and its parent, but it keeps
//! its resource limits. Linux no longer enforces the limit on file locks, so the driver sets its
//! own to a huge random number, which every task and all that a task starts then inherit. Unlike
//! a subreaper's list of children, the mark outlasts a driver that gets SIGKILL, and it is never
//! on a process that the driver inherited from its caller.

use std::hash::{BuildHasher, RandomState};

use crate::driver::base::os;

const HIGHEST: u64 = 1 << 62;
/// A mark is one of this many numbers, so two jobs do not choose the same.
const CHOICES: u64 = 1 << 56;

/// Processes that start while this value exists carry the mark.
pub struct Mark {
    pub number: u64,
    limit_before: Option<u64>,
}

impl Mark {
    /// Marks the driver, and so its future children. Returns `None` if the system has no limit on
    /// file locks, or the user has set it too low.
    pub fn set() -> Option<Self> {
        let limit_before = os::lock_limit();
        let ceiling = limit_before.unwrap_or(HIGHEST).min(HIGHEST);
        let number = ceiling.checked_sub(CHOICES)? + RandomState::new().hash_one(0) % CHOICES;
        // If this job runs inside a task, the outer job's mark lives on as the hard limit.
        os::set_lock_limit(Some(number), limit_before).then_some(Self { number, limit_before })
    }
}

impl Drop for Mark {
    fn drop(&mut self) {
        os::set_lock_limit(self.limit_before, self.limit_before);
    }
}
