//! Globs are shared with `hadoop fs`.

pub use crate::driver::paths::glob::{matches, split_commas};
