//! Errors that decide more than a message: the exit code, or whether to try again.

use std::fmt;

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
