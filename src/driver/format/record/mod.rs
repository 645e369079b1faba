//! Records as they flow between the stages of a task.
//!
//! A key or value is bare bytes: what Hadoop stores, less the length prefix of the kinds that
//! have one. All records of a stream have the same [`Types`].

mod lines;
mod print;
mod spool;
pub mod typedbytes;
pub mod vint;
mod writable;

use anyhow::Result;

use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::storage::Origin;

pub use self::lines::{Cut, LineSplit, LineStream, count_lines};
pub use self::spool::Spool;
pub use self::writable::{Types, Writable};

/// A sink writes when it holds this much, which is still in the processor's cache.
pub const FLUSH_SIZE: usize = 256 << 10;

/// Where a stage puts its records.
pub trait Sink {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()>;

    fn put_repeated(&mut self, key: &[u8], value: &[u8], times: u32) -> Result<()> {
        (0..times).try_for_each(|_| self.put(key, value))
    }

    /// Puts each of `lines`, which end in LF, and returns how many there were. Each sink
    /// gets its own copy of this loop, so a record costs no dynamic call.
    fn put_lines(&mut self, lines: &[u8], split: &mut LineSplit) -> Result<u64> {
        split.for_each(lines, |key, value| self.put(key, value))
    }

    /// Returns the sink's fast path, if it only passes each line of input on.
    fn bare_lines(&mut self) -> Option<&mut dyn BareLines> {
        None
    }

    /// Returns the sink's separator and fast path, if it only turns each record into a line of
    /// key, separator and value.
    fn joined_lines(&mut self) -> Option<(Vec<u8>, &mut dyn BareLines)> {
        None
    }

    /// Waits until the program behind the sink, if there is one, has read every record so far.
    fn wait_until_read(&mut self) -> Result<()> {
        Ok(())
    }

    /// Passes on what is held back. Called once, after the last record.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Takes lines in bulk, after any records that it was given. A line may span several calls.
pub trait BareLines {
    /// `origin` is where the same bytes lie, if they come unchanged from a local file.
    fn send(&mut self, lines: &[u8], origin: Option<Origin>) -> Result<()>;
}

/// Throws records away.
pub struct Discard;

impl Sink for Discard {
    fn put(&mut self, _: &[u8], _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// Fails at the first record, which is when Hadoop notices that types do not fit.
pub struct Reject(pub Diagnostic);

impl Sink for Reject {
    fn put(&mut self, _: &[u8], _: &[u8]) -> Result<()> {
        Err(self.0.clone().no_retry().into())
    }
}
