//! Java's rules for text and numbers, wherever they show in a job's results.

mod number;
mod regex;
mod text;

pub use number::{parse_double, parse_long, print_float};
pub use regex::Pattern;
pub use text::{cut, decode, hash, trim, utf16_order};
