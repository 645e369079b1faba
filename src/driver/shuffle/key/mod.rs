//! What a key decides: its reducer, and its place in the order.

mod fields;
mod grouping;
mod numeric;
mod order;
mod partition;
mod plain;

pub use self::fields::KeyFields;
pub use self::grouping::Grouping;
pub use self::order::Order;
pub use self::partition::{KeyHash, Partitioner};
pub use self::plain::PlainFields;
