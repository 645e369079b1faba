//! Errors that decide more than a message: the exit code, or whether to try again.

use std::{fmt, io};

use rustix::io::Errno;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// Submission fails with this code of Hadoop's, where any other error gives 1.
    Exit(u8),
    /// The task fails, and another attempt would fail the same way.
    Lasting,
    /// The job fails whatever it tolerates: Hadoop would go on, to a result that we do not give.
    Refusal,
}

/// A path is missing at submission, or the output exists.
pub const IO_AT_SUBMISSION: Failure = Failure::Exit(5);

#[derive(Debug)]
struct Classified(Failure, String);

impl fmt::Display for Classified {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.1.fmt(formatter)
    }
}

impl std::error::Error for Classified {}

impl Failure {
    pub fn because(self, message: impl fmt::Display) -> anyhow::Error {
        Classified(self, message.to_string()).into()
    }

    pub fn of(error: &anyhow::Error) -> Option<Self> {
        error.downcast_ref().map(|Classified(failure, _)| *failure)
    }
}

/// A machine that has run out of something is not a task's fault, to retry or to tolerate.
pub fn blame_shortage(error: anyhow::Error) -> anyhow::Error {
    let number =
        error.chain().find_map(|cause| Errno::from_io_error(cause.downcast_ref::<io::Error>()?));
    let cure = match number {
        Some(Errno::NOSPC | Errno::DQUOT) => {
            "free some disk space, or give -output and --tmp-dir another disk"
        }
        Some(Errno::FBIG) => "raise ulimit -f, or write smaller parts with more reducers",
        Some(Errno::MFILE | Errno::NFILE) => "raise ulimit -n, or lower --threads",
        Some(Errno::AGAIN | Errno::NOMEM) => "lower --threads or --memory, or raise ulimit -u",
        _ => return error,
    };
    Failure::Refusal.because(format!("{error:#}\nhint: {cure}"))
}
