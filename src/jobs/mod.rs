//! The bundled tasks. They use the library's public interface only.

mod counter_names;
mod decimal;
mod number;
mod program;
mod ranking;
mod reducing;
mod time;

pub mod read;

pub mod accesslog;
pub mod badges;
pub mod count;
pub mod orders;
pub mod records;
pub mod stats;
pub mod sum;
pub mod wordcount;

#[cfg(test)]
mod split_tests;
