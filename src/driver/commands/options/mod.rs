//! streamrun's own options, in groups. A command flattens the groups that it obeys into its own
//! `clap::Args` type. To add an option, add a field to a group or to a command's type.

mod counters;
mod job;
mod log;
mod replay;
mod resources;
mod results;
mod site;
mod sources;

pub use self::counters::{CounterOptions, FAILED_CHECK};
pub use self::job::JobOptions;
pub use self::log::LogOptions;
pub use self::replay::ReplayOptions;
pub use self::resources::ResourceOptions;
pub use self::results::ResultOptions;
pub use self::site::{SiteOptions, with_generic};
pub use self::sources::Sources;
