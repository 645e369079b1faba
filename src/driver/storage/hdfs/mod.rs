//! A real HDFS, reached through `hdfs-native`, which speaks Hadoop's protocols without Java.

mod connection;
mod error;
mod read;
mod settings;
mod staging;
mod store;
mod version;
mod write;

pub use self::store::Hdfs;
