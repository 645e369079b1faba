//! Output formats, and the rules for a job's output folder.

mod folder;
mod part;

pub use self::folder::Output;
pub use self::part::OutputFormat;
