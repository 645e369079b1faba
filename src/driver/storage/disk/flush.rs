//! Has the disk empty its own cache while the parts are still being written.
//!
//! Write-back only hands the bytes to the disk, and a virtual disk may hold gigabytes of them until
//! it is asked for a sync. Without these early ones, the job would wait for all that at its end.

use std::fs::File;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use anyhow::Result;

use super::sync::unless_unsupported;
use crate::driver::base::threads;

/// A flush starts when this much has been written since the last one did, and that has ended.
const STEP: u64 = 32 << 20;

/// The parts of a job share one, so that no task waits for it.
#[derive(Default)]
pub struct Flusher(Mutex<State>);

#[derive(Default)]
struct State {
    unflushed: u64,
    running: Option<JoinHandle<Result<()>>>,
    failure: Option<anyhow::Error>,
}

impl Flusher {
    /// Notes that `count` more bytes of `file` are on their way to the disk.
    pub fn note(&self, file: &File, count: u64) {
        let mut state = self.lock();
        state.unflushed += count;
        if state.unflushed < STEP || state.running.as_ref().is_some_and(|it| !it.is_finished()) {
            return;
        }
        state.wait();
        state.unflushed = 0;
        // A flush that cannot start only costs time.
        let start = |file: File| threads::spawn(move || Ok(unless_unsupported(file.sync_data())?));
        state.running = file.try_clone().ok().and_then(|file| start(file).ok());
    }

    /// Fails if any flush has. The system reports a lost write only once, so a later sync of the
    /// same file would succeed.
    pub fn finish(&self) -> Result<()> {
        let mut state = self.lock();
        state.wait();
        state.failure.take().map_or(Ok(()), Err)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn wait(&mut self) {
        if let Some(Err(error)) = self.running.take().map(|it| threads::outcome(it.join())) {
            self.failure = Some(error);
        }
    }
}
