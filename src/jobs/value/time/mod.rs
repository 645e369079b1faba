//! Dates and times of day, in their usual spellings.
//!
//! Parsing has two steps. The first is lenient and slow, and finds the layout: where the digits
//! are. It treats all digits alike, so a [`ShapeMemo`](crate::jobs::read::ShapeMemo) can cache its
//! result. The second step reads the digits at those positions.

mod date_layout;
mod time_layout;
mod tokens;

pub mod zone;

pub use date_layout::{Date, DateError, DateFormat, DateLayout, unix_time};
pub use time_layout::{Hour, TimeLayout};
