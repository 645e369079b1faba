//! The bundled tasks. They use the library's public interface only.

mod decimal;
mod program;

pub mod records;
pub mod sum;
pub mod wordcount;
