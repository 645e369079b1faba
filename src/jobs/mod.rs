//! The bundled tasks. Each program has a file or a folder, and is built on `common`, `read` and
//! `value`.

mod common;
pub mod read;
mod value;

pub mod accesslog;
pub mod badges;
pub mod count;
pub mod orders;
pub mod records;
pub mod stats;
pub mod sum;
pub mod wordcount;

#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;

#[cfg(test)]
mod generated_tests;
#[cfg(test)]
mod split_tests;
