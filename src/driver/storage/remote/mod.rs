//! What the stores that lie across a network share.

mod read_ahead;
pub mod runtime;

pub use self::read_ahead::{RangeSource, ReadAhead};
