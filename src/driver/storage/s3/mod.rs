//! S3, and the servers that imitate it, as Hadoop's S3A sees them.
//!
//! A path is a key. A folder exists if some key starts with its name and a slash. A key that ends
//! in a slash is a folder marker, which keeps an empty folder in existence.

mod bucket;
mod claim;
mod commit;
mod failure;
mod keys;
mod object;
mod profile;
mod settings;
mod store;
mod upload;

pub use self::store::S3;
