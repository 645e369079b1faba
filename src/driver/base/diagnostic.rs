//! The driver's one error type.
//!
//! Errors travel as [`anyhow::Error`], so that any caller can add context. A [`Diagnostic`] in
//! that chain, as its root or as context, carries what is more than text: the hint, the retry
//! policy and the exit code. [`Diagnostic::of`] collects a whole chain where it is shown or stored.

use std::{fmt, io};

use rustix::io::Errno;

use crate::buffer::RecordTooLong;

/// Hadoop's exit code when a path is missing at submission, or the output exists.
pub const IO_AT_SUBMISSION: u8 = 5;

/// What an error in an attempt means for its task and its job.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RetryPolicy {
    /// Another attempt may succeed.
    #[default]
    Retry,
    /// The task fails at once, because another attempt would fail in the same way.
    NoRetry,
    /// The job fails, however many failed tasks it tolerates.
    AbortJob,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnostic {
    /// What went wrong, and where.
    pub message: String,
    /// What the user can do about it.
    pub hint: Option<String>,
    pub policy: RetryPolicy,
    /// The driver's exit code, if this error ends it.
    pub exit_code: u8,
}

/// Makes a [`Diagnostic`] whose message is formatted as by `format!`.
macro_rules! diagnostic {
    ($($message:tt)*) => {
        $crate::driver::base::diagnostic::Diagnostic::new(format_args!($($message)*))
    };
}
pub(crate) use diagnostic;

impl Diagnostic {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), hint: None, policy: RetryPolicy::Retry, exit_code: 1 }
    }

    /// Joins the messages of an error's chain, and takes the rest from its outermost diagnostic.
    pub fn of(error: &anyhow::Error) -> Self {
        let io_error = error.chain().find_map(|cause| cause.downcast_ref::<io::Error>());
        let in_io_error = || io_error?.get_ref()?.downcast_ref::<Self>();
        let message = format!("{error:#}");
        match error.downcast_ref::<Self>().or_else(in_io_error) {
            Some(found) => Self { message, ..found.clone() },
            None => Self::new(message)
                .maybe_hint(io_error.and_then(RecordTooLong::hint_for).map(str::to_owned)),
        }
    }

    /// Puts `context` in front of the message, as [`anyhow::Context`] does.
    pub fn context(self, context: impl fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// Replaces the hint. A cure that is not known is left out, not guessed.
    pub fn maybe_hint(self, hint: Option<String>) -> Self {
        Self { hint, ..self }
    }

    pub fn hint(self, hint: impl fmt::Display) -> Self {
        Self { hint: Some(hint.to_string()), ..self }
    }

    pub fn no_retry(self) -> Self {
        Self { policy: RetryPolicy::NoRetry, ..self }
    }

    pub fn abort_job(self) -> Self {
        Self { policy: RetryPolicy::AbortJob, ..self }
    }

    pub fn exit_code(self, exit_code: u8) -> Self {
        Self { exit_code, ..self }
    }

    /// The message's first line.
    pub fn headline(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// The message and the hint, as users read them.
    pub fn render(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}\n{}", self.message, hint_line(hint)),
            None => self.message.clone(),
        }
    }
}

/// How every hint is shown.
pub fn hint_line(hint: &str) -> String {
    format!("hint: {hint}")
}

/// Shows the message alone, because in a chain other messages may follow it.
impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}

/// When the machine runs out of something, the task is not at fault, so the error is neither
/// retried nor tolerated.
pub fn classify_resource_error(error: anyhow::Error) -> anyhow::Error {
    let number =
        error.chain().find_map(|cause| Errno::from_io_error(cause.downcast_ref::<io::Error>()?));
    let cure = match number {
        Some(Errno::NOSPC | Errno::DQUOT) => {
            "free some disk space, or give -output and --tmp-dir another disk"
        }
        Some(Errno::FBIG) => "raise ulimit -f, or write smaller parts with more reducers",
        // The driver already runs only as many tasks at once as `ulimit -n` has room for.
        Some(Errno::MFILE) => "raise ulimit -n",
        Some(Errno::NFILE) => "the whole system is out of file descriptors, so lower --threads",
        Some(Errno::AGAIN | Errno::NOMEM) => {
            "lower --threads or --memory, or raise ulimit -u or ulimit -v"
        }
        _ => return error,
    };
    Diagnostic::of(&error).hint(cure).abort_job().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_that_is_too_long_keeps_its_hint_under_context() {
        let error = anyhow::Error::from(io::Error::other(RecordTooLong)).context("in/a");
        let diagnostic = Diagnostic::of(&error);
        assert_eq!(diagnostic.message, "in/a: a record is longer than 1 GiB");
        assert_eq!(diagnostic.hint.as_deref(), Some("check that the data has line breaks"));
    }
}
