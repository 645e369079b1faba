//! How records are spelt as bytes, in files and in pipes.

pub mod codec;
pub mod record;
pub mod sequence;
