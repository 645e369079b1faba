//! Dates and times of day, in their usual spellings.
//!
//! Reading has two steps. The first is lenient and slow, and finds where the digits are. It
//! treats all digits alike, so a [`ShapeMemo`](super::read::ShapeMemo) can remember its answer.

mod calendar;
mod clock;
mod tokens;

pub mod zone;

pub use calendar::{Calendar, Date, DateFault, DateFormat, unix_time};
pub use clock::{Clock, Hour};
