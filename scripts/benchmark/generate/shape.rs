//! Every kind of input has a usual shape, to profile and tune on, and a held-out one with another
//! seed. The held-out one shows whether a gain holds for the kind of input or only for one file.

use std::sync::atomic::{AtomicBool, Ordering};

static IS_HELD_OUT: AtomicBool = AtomicBool::new(false);

pub fn hold_out() {
    IS_HELD_OUT.store(true, Ordering::Relaxed);
}

pub fn is_held_out() -> bool {
    IS_HELD_OUT.load(Ordering::Relaxed)
}

/// The value for the shape that is being made.
pub fn pick<T>(usual: T, held_out: T) -> T {
    if is_held_out() { held_out } else { usual }
}
