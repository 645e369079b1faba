//! Parsers for the values in a record: exact decimals, formatted numbers, dates and times.

pub mod decimal;
pub mod number;
pub mod time;
