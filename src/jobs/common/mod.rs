//! What several of the programs share: their `main`, counter names, and the reducers' options.

pub mod counter_names;
pub mod program;
pub mod reducing;
