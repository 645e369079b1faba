//! The one interface to the places where a job's files are kept.
//!
//! [`Stores`] turns a path or URI into a [`Location`], which is a path in a [`Store`]. Callers
//! list, read and write through locations, and a job writes its output through a [`Committer`].
//! To add a file system, implement [`Store`] and give it a scheme in `Stores::store_for`.

mod commit;
mod disk;
pub mod glob;
#[cfg(feature = "remote")]
mod hdfs;
mod location;
#[cfg(feature = "remote")]
mod remote;
#[cfg(feature = "remote")]
mod s3;
mod status;
mod store;
mod stores;
mod stream;

pub use self::commit::Committer;
pub use self::disk::{RESERVED, identity, move_files};
pub use self::location::{Entry, Location};
pub use self::status::{Kind, Status};
pub use self::store::Store;
pub use self::stores::{
    DFS_ROOT, REAL_STORAGE, STANDALONE, StorageOptions, Stores, absolute, local_path,
};
pub use self::stream::{Origin, Reader, Writer, diagnostic_in};
