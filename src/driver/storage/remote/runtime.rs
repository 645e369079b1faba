//! The threads on which the asynchronous clients run, and the ways to wait for them.
//!
//! The threads start at the first request, so a local job pays nothing for them.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::{supervisor, threads};

/// More threads than this would not move bytes any faster.
const MOST_THREADS: usize = 8;
/// How often a waiting thread looks for a signal.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);
/// How long one step of cleaning up may take.
const CLEAN_UP_LIMIT: Duration = Duration::from_secs(10);
/// A socket's buffer holds what a fast network brings in this time.
const NAP: Duration = Duration::from_millis(1);

thread_local! {
    static EXPECTS_MORE: Cell<bool> = const { Cell::new(false) };
}

pub fn get() -> io::Result<&'static Runtime> {
    static RUNTIME: OnceLock<Result<Runtime, String>> = OnceLock::new();
    let start = || {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // The tasks need the other cores, and idle threads here would only wake one another.
        let threads = cores.div_ceil(2).min(MOST_THREADS);
        let mut builder = Builder::new_multi_thread();
        Ok(builder.worker_threads(threads).on_thread_park(let_data_gather).enable_all().build()?)
    };
    // Tokio panics if the system refuses it a thread.
    let started = RUNTIME.get_or_init(|| threads::catch_panic(start).map_err(|e| e.to_string()));
    started.as_ref().map_err(|reason| {
        let failure = diagnostic!("cannot start the threads for remote storage: {reason}");
        io::Error::other(failure.hint("raise ulimit -u and ulimit -n").abort_job())
    })
}

/// Says that a transfer on this thread is far from its end, so nothing waits for its very next bytes.
pub fn expect_more() {
    EXPECTS_MORE.set(true);
}

/// A thread that waits on its sockets is woken for every packet, and then wakes the reader, which
/// wakes its task. After a nap the same bytes come in fewer pieces, for a fifth less processor time.
fn let_data_gather() {
    if EXPECTS_MORE.take() {
        std::thread::sleep(NAP);
    }
}

/// Runs `work` to its end, unless the driver receives SIGINT or SIGTERM first.
pub fn wait<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    get()?.block_on(async {
        let mut work = pin!(work);
        loop {
            if let Some(signal) = supervisor::received_signal() {
                let stop = diagnostic!("interrupted").exit_code(128 + signal).abort_job();
                return Err(io::Error::other(stop));
            }
            if let Ok(result) = timeout(SIGNAL_INTERVAL, &mut work).await {
                return result;
            }
        }
    })
}

/// Runs `work` whatever signal has come, but only for a few seconds.
pub fn clean_up<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    get()?.block_on(within(CLEAN_UP_LIMIT, work))
}

/// Fails with the kind `TimedOut` if `work` takes longer than `limit`.
pub async fn within<T>(
    limit: Duration,
    work: impl Future<Output = io::Result<T>>,
) -> io::Result<T> {
    timeout(limit, work).await.unwrap_or_else(|_| {
        let message = format!("no answer came in {} s", limit.as_secs_f32());
        Err(io::Error::new(ErrorKind::TimedOut, message))
    })
}
