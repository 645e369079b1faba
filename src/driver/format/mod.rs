//! How records are stored as bytes, in files and in pipes.

pub mod codec;
pub mod input;
pub mod output;
pub mod record;
pub mod sequence;
