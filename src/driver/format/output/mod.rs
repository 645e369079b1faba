//! From a task's last records to the job's output folder.

mod durable;
mod folder;
mod part;
mod staging;

pub use self::durable::PartFile;
pub use self::folder::Output;
pub use self::part::OutputFormat;
pub use self::staging::Staging;
