//! The stores on this machine's disks: local files, and the folder that stands in for HDFS.

mod flush;
mod staging;
mod status;
mod store;
mod sync;
mod version;
mod write;

#[cfg(feature = "remote")]
pub use self::staging::merge;
pub use self::staging::move_files;
pub use self::status::identity;
pub use self::store::{Disk, NAME_NODE, RESERVED};
