//! Turns the system's metadata into a [`Status`].

use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::storage::status::{Kind, Status, Version};

/// The device and inode, which all the names of one file share.
pub fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

pub fn of(metadata: &Metadata) -> Status {
    let (kind, length) = match metadata.file_type() {
        kind if kind.is_file() => (Kind::File, metadata.len()),
        kind if kind.is_dir() => (Kind::Folder, 0),
        _ => (Kind::Special, 0),
    };
    let (device, inode) = identity(metadata);
    let changed = Duration::new(metadata.ctime() as u64, metadata.ctime_nsec() as u32);
    Status {
        length,
        modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH),
        mode: metadata.mode() & 0o777,
        version: Version {
            id: Some(format!("{device}:{inode}")),
            changed: SystemTime::UNIX_EPOCH.checked_add(changed),
            samples: None,
        },
        ..Status::new(kind)
    }
}

/// The status of what the link at `path` leads to.
pub fn of_link(path: &Path) -> Status {
    let status = match path.metadata() {
        Ok(metadata) => of(&metadata),
        Err(error) if error.kind() == ErrorKind::NotFound => Status::new(Kind::BrokenLink),
        Err(error) => refused(diagnostic!("cannot read {}: {error}", path.display())),
    };
    Status { is_link: true, ..status }
}

pub fn refused(reason: Diagnostic) -> Status {
    Status::new(Kind::Refused(Box::new(reason)))
}
