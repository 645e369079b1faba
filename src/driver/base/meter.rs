//! Measures the processor time of a piece of work, including the threads that it starts.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::os;

thread_local! {
    /// The nanoseconds used so far by the work that this thread is a part of.
    static METER: RefCell<Option<Arc<AtomicU64>>> = const { RefCell::new(None) };
}

/// Runs `work`, and returns the time that it used. A thread that outlives it is not counted.
pub fn measure<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    let meter = Arc::default();
    let result = charge(&meter, work);
    (result, Duration::from_nanos(meter.load(Relaxed)))
}

/// Wraps the work of a new thread, so that its time counts as that of the calling thread.
pub(super) fn inherit<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let meter = METER.with_borrow(Clone::clone);
    move || match meter {
        Some(meter) => charge(&meter, work),
        None => work(),
    }
}

fn charge<T>(meter: &Arc<AtomicU64>, work: impl FnOnce() -> T) -> T {
    let (outer, before) = (METER.replace(Some(meter.clone())), os::thread_time());
    let result = work();
    meter.fetch_add(os::thread_time().saturating_sub(before).as_nanos() as u64, Relaxed);
    METER.set(outer);
    result
}
