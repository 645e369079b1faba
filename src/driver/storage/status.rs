//! What a store knows about a path (Hadoop's `FileStatus`).

use std::fmt;
use std::time::SystemTime;

use crate::driver::base::diagnostic::Diagnostic;

#[derive(Clone, PartialEq)]
pub enum Kind {
    File,
    Folder,
    /// A pipe, a socket or a device.
    Special,
    /// A symbolic link whose target does not exist.
    BrokenLink,
    /// A name that the store can list and remove, but for this reason will not otherwise use.
    Refused(Box<Diagnostic>),
}

#[derive(Clone)]
pub struct Status {
    pub kind: Kind,
    /// Whether the name is a symbolic link. The other fields then describe its target.
    pub is_link: bool,
    /// As on HDFS, this is 0 for anything but a file.
    pub length: u64,
    pub modified: SystemTime,
    /// The nine permission bits.
    pub mode: u32,
    /// Where a store has no value for one of these four, that of the imitated cluster applies.
    pub block_size: Option<u64>,
    pub replication: Option<u64>,
    pub owner: Option<String>,
    pub group: Option<String>,
    pub version: Version,
}

/// What tells a file from a later one at the same path.
#[derive(Clone, Default)]
pub struct Version {
    /// An inode number, a file id or an ETag. Replacing the file changes it, and appending does not.
    pub id: Option<String>,
    /// When the inode last changed. This moves even if a writer puts the modification time back.
    pub changed: Option<SystemTime>,
    /// A hash of samples of the contents, for a store whose files can be rewritten in place.
    pub samples: Option<u64>,
}

/// A change that makes a file unfit for the splits that were planned on it. An append is not one.
pub enum Change {
    Replaced,
    Shrank { from: u64, to: u64 },
    Rewritten,
}

impl Status {
    /// An empty file or a folder about which nothing more is known.
    pub fn new(kind: Kind) -> Self {
        Self {
            mode: if kind == Kind::Folder { 0o777 } else { 0o666 },
            kind,
            is_link: false,
            length: 0,
            modified: SystemTime::UNIX_EPOCH,
            block_size: None,
            replication: None,
            owner: None,
            group: None,
            version: Version::default(),
        }
    }

    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    pub fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }

    /// Whether both statuses are known to describe one file or folder.
    pub fn is_same_file(&self, other: &Self) -> bool {
        self.version.id.is_some() && self.version.id == other.version.id
    }

    /// Fails if the store refuses to use the path.
    pub fn check(&self) -> Result<(), Diagnostic> {
        match &self.kind {
            Kind::Refused(reason) => Err((**reason).clone()),
            Kind::File | Kind::Folder | Kind::Special | Kind::BrokenLink => Ok(()),
        }
    }

    /// The change that a later status of the same path shows.
    pub fn change_to(&self, now: &Self) -> Option<Change> {
        if now.version.id != self.version.id {
            Some(Change::Replaced)
        } else if now.length < self.length {
            Some(Change::Shrank { from: self.length, to: now.length })
        } else {
            (now.length == self.length && now.modified != self.modified)
                .then_some(Change::Rewritten)
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Replaced => formatter.write_str("was replaced by another file"),
            Self::Shrank { from, to } => write!(formatter, "shrank from {from} to {to} bytes"),
            Self::Rewritten => formatter.write_str("was rewritten"),
        }
    }
}
