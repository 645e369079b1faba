//! What the stores that lie across a network share.

mod boundaries;
mod read_ahead;
mod request;
pub mod runtime;

pub use self::boundaries::Boundaries;
pub use self::read_ahead::ReadAhead;
pub use self::request::RangeSource;
