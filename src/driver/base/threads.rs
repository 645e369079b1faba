//! Starts the driver's threads, so that a lack of threads and a panic are both ordinary errors.
//!
//! Code that waits for another thread must release that thread before it returns such an error.
//! Where unwinding would skip the release, the work goes through [`catch_panic`] first.

use std::cell::Cell;
use std::io::Write;
use std::panic::{
    AssertUnwindSafe, {self},
};
use std::thread::{Builder, JoinHandle, Scope, ScopedJoinHandle};

use anyhow::{Context, Result};

use super::diagnostic::classify_resource_error;
use super::{console, meter};
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};

const CANNOT_START: &str = "cannot start a thread";

thread_local! {
    /// Whether this thread is within [`catch_panic`].
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    /// The source location of the panic that this thread is unwinding from.
    static LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Replaces Rust's panic message. A panic outside [`catch_panic`] is logged as an internal error.
pub fn report_panics_as_errors() {
    panic::set_hook(Box::new(|panic| {
        let location = panic.location().map(ToString::to_string);
        // A second panic during unwinding aborts the process, so it is never caught.
        if !IS_CATCHING.get() || LOCATION.replace(location.clone()).is_some() {
            // This bypasses the log, whose lock this very thread may hold.
            let error = internal_error(panic.payload_as_str(), location);
            let _ =
                writeln!(std::io::stderr(), "ERROR streamrun: {}", Diagnostic::of(&error).render());
        }
    }));
}

/// Runs `work`. A panic in it becomes an error that no job retries or tolerates.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_catching = IS_CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CATCHING.set(was_catching);
    result.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Err(internal_error(text.or(payload.downcast_ref().copied()), LOCATION.take()))
    })
}

fn internal_error(message: Option<&str>, location: Option<String>) -> anyhow::Error {
    diagnostic!(
        "internal error{}: {}",
        location.map_or_else(String::new, |location| format!(" at {location}")),
        console::printable(message.unwrap_or("no message"))
    )
    .hint("this is a bug in streamrun and not in the job; please report it")
    .abort_job()
    .into()
}

/// Starts a thread that owns its data.
pub fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<JoinHandle<Result<T>>> {
    Builder::new()
        .spawn(meter::inherit(|| catch_panic(work)))
        .context(CANNOT_START)
        .map_err(classify_resource_error)
}

/// Starts a thread that ends before `scope` does. Its error is lost unless it is joined.
pub fn spawn_in<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> Result<T> + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, Result<T>>> {
    let started = Builder::new().spawn_scoped(scope, meter::inherit(|| catch_panic(work)));
    started.context(CANNOT_START).map_err(classify_resource_error)
}

/// Unwraps what `join` returned for a thread that [`spawn`] or [`spawn_in`] started.
pub fn outcome<T>(joined: std::thread::Result<Result<T>>) -> Result<T> {
    joined.unwrap_or_else(|_| Err(internal_error(None, None)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::base::diagnostic::RetryPolicy;

    #[test]
    fn a_panic_in_a_thread_is_an_error_that_no_job_tolerates() -> Result<()> {
        let number = std::hint::black_box(7);
        let thread = spawn::<()>(move || panic!("index {number} is\u{1b} wrong"))?;
        let error = outcome(thread.join()).unwrap_err();
        assert_eq!(Diagnostic::of(&error).policy, RetryPolicy::AbortJob);
        assert!(error.to_string().starts_with(r"internal error: index 7 is\u{1b} wrong"));
        Ok(())
    }
}
