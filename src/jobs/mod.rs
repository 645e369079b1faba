//! The bundled tasks. They use the library's public interface only.

mod decimal;
mod program;

pub mod read;

pub mod accesslog;
pub mod badges;
pub mod orders;
pub mod records;
pub mod sum;
pub mod wordcount;

#[cfg(test)]
mod split_tests;
