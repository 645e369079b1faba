//! Jobs that run for what they show, and leave no output folder: `check` and `--only-task`.

// Each module uses only those above it.
mod outcome;

mod compare;

mod tie_breaker;

mod variations;

pub mod check;

pub mod replay;
