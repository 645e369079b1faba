//! Write Hadoop Streaming mappers and reducers in Rust.
//!
//! A task is a plain function that pulls lines or key groups from [`Task::input`] and
//! writes records to [`Task::output`]. The same program runs in a shell pipe, under the
//! `streamrun` driver and on a cluster.
//!
//! ```
//! use streamrun::{Result, Task};
//!
//! streamrun::counters!(enum Lines in "lines" { Blank = "blank" });
//!
//! fn map(task: &mut Task) -> Result {
//!     let counters = task.counters::<Lines>();
//!     while let Some(line) = task.input.next_line()? {
//!         match line.first() {
//!             Some(&initial) => task.output.emit([initial], line.len())?,
//!             None => counters.add(Lines::Blank, 1),
//!         }
//!     }
//!     Ok(())
//! }
//!
//! // A program's `main` returns `streamrun::run(map)`. A test runs it over memory:
//! let outcome = streamrun::testing::feed("fig\n\npear\n").run(map)?;
//! assert_eq!(outcome.output, "f\t3\np\t4\n");
//! assert_eq!(outcome.counter(Lines::Blank), 1);
//! # Result::Ok(())
//! ```

// The driver has a few calls to the operating system that need `unsafe`. Nothing else may use it.
#![deny(unsafe_code)]
#![cfg_attr(not(feature = "driver"), forbid(unsafe_code))]

// The public interface is what docs/library.md shows. Items marked `#[doc(hidden)]` serve the
// bundled programs and the `counters!` macro, and may change in any release.

// Each module uses only those above it.
pub mod scan;

mod buffer;

mod properties;

mod protocol;

mod error;
#[cfg(any(feature = "jobs", feature = "driver"))]
mod file_ends;

mod hint;

mod config;

mod reporter;

mod counters;

mod output;

mod avx2;
mod huge_pages;
mod input;

mod groups;

mod tally;

mod task;

pub mod testing;

#[cfg(any(test, feature = "fuzz"))]
#[doc(hidden)]
pub mod fuzz;

#[cfg(feature = "jobs")]
#[doc(hidden)]
pub mod jobs;

#[cfg(feature = "driver")]
#[doc(hidden)]
#[allow(unsafe_code)]
pub mod driver;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct Tutorial;

pub use config::Config;
pub use counters::{Counter, CounterGroup, Counters};
pub use error::{Error, Result, parse, quote};
pub use groups::{Groups, Values};
pub use input::Input;
pub use output::{Escaped, Field, Output};
pub use tally::Tally;
pub use task::{Progress, Task, run};

#[doc(hidden)]
pub use counters::is_valid_name;
#[doc(hidden)]
pub use task::run_on;
