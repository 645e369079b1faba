//! Lets two neighbouring splits share the request at their boundary.
//!
//! A split's reader goes a little past its end, into bytes that the next split reads too. A small
//! request for them costs a round trip, and some servers read a whole block to answer it. So the
//! first of the two readers to need the boundary starts the later split's first request, and leaves
//! the other reader's part of it here. That also fetches a split's start before its task begins.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::request::Request;

/// Names one reader's part of the request at a boundary.
#[derive(PartialEq)]
pub struct Part {
    /// Names one version of one file.
    pub file: String,
    pub offset: u64,
    /// Whether this is for the split that starts at the offset, or for the one that ends there.
    pub is_start: bool,
}

/// The parts that nobody has claimed yet, oldest first.
#[derive(Default)]
pub struct Boundaries(Mutex<VecDeque<(Part, Request)>>);

impl Boundaries {
    pub fn claim(&self, part: &Part) -> Option<Request> {
        let mut waiting = self.lock();
        let index = waiting.iter().position(|(known, _)| known == part)?;
        waiting.remove(index).map(|(_, request)| request)
    }

    /// A part may never be claimed, so the oldest are dropped when they hold more than `budget`.
    pub fn leave(&self, part: Part, request: Request, budget: u64) {
        let mut waiting = self.lock();
        waiting.push_back((part, request));
        while waiting.iter().map(|(_, request)| request.left).sum::<u64>() > budget {
            waiting.pop_front();
        }
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<(Part, Request)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
