//! Tells whether an input file is still the one whose splits were planned.
//!
//! Each map opens its file anew, and a mapper may read lent pages of it until it exits. So a map
//! has read the planned bytes only if the file passes this check after the map has ended.

use std::fs::{File, Metadata};
use std::hash::{DefaultHasher, Hasher};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::storage::paths::identity;

/// The samples are evenly spread, from the file's first byte to its last.
const SAMPLES: u64 = 5;
const SAMPLE_SIZE: u64 = 512;
/// An append sets the file's time before its size, so the size gets this many pauses to follow.
const PAUSES: usize = 50;
const PAUSE: Duration = Duration::from_millis(10);

/// A file as it was listed.
pub struct Version {
    identity: (u64, u64),
    pub length: u64,
    modified: (i64, i64),
    /// The inode's own time, which moves even if a writer puts `modified` back.
    changed: (i64, i64),
    /// None if the file is empty or cannot be read, which its task will report.
    samples: Option<u64>,
}

impl Version {
    pub(super) fn new(path: &Path, facts: &Metadata) -> Self {
        Self {
            identity: identity(facts),
            length: facts.len(),
            modified: modified(facts),
            changed: (facts.ctime(), facts.ctime_nsec()),
            samples: hash_samples(path, facts.len()),
        }
    }

    /// Fails the job unless the file at `path` is this one, or this one with more at its end.
    pub fn check(&self, path: &Path) -> Result<()> {
        let Some(change) = self.change(path) else { return Ok(()) };
        Err(diagnostic!("{} {change} during the job", path.display())
            .hint("run on a copy, or when nothing writes to it")
            .abort_job()
            .into())
    }

    fn change(&self, path: &Path) -> Option<String> {
        for _ in 0..PAUSES {
            // A file that is gone fails the next task that opens it.
            let now = path.metadata().ok()?;
            if identity(&now) != self.identity {
                return Some("was replaced by another file".to_owned());
            } else if now.len() < self.length {
                return Some(format!("shrank from {} to {} bytes", self.length, now.len()));
            }
            let is_same_size = now.len() == self.length;
            let is_untouched = is_same_size && (now.ctime(), now.ctime_nsec()) == self.changed;
            if !is_untouched && self.samples_differ(path) {
                break;
            } else if !is_same_size || modified(&now) == self.modified {
                return None;
            }
            std::thread::sleep(PAUSE);
        }
        Some("was rewritten".to_owned())
    }

    fn samples_differ(&self, path: &Path) -> bool {
        self.samples.zip(hash_samples(path, self.length)).is_some_and(|(then, now)| then != now)
    }
}

fn modified(facts: &Metadata) -> (i64, i64) {
    (facts.mtime(), facts.mtime_nsec())
}

/// Hashes samples of the file's first `length` bytes, or all of them if they are few.
fn hash_samples(path: &Path, length: u64) -> Option<u64> {
    let (count, size) = match length {
        0 => return None,
        _ if length <= SAMPLES * SAMPLE_SIZE => (1, length),
        _ => (SAMPLES, SAMPLE_SIZE),
    };
    let (file, mut hasher) = (File::open(path).ok()?, DefaultHasher::new());
    let mut sample = vec![0; size as usize];
    for index in 0..count {
        let read = file.read_at(&mut sample, (length - size) * index / (SAMPLES - 1)).ok()?;
        hasher.write(&sample[..read]);
    }
    Some(hasher.finish())
}
