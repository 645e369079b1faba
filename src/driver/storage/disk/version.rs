//! Tells whether a local input file is still the one whose splits were planned.
//!
//! A local file can be rewritten in place, which its status may not show. So samples of its
//! contents are compared too.

use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use super::status;
use crate::driver::storage::status::{Change, Status};

/// The samples are evenly spread, from the file's first byte to its last.
const SAMPLES: u64 = 5;
const SAMPLE_SIZE: u64 = 512;
/// An append sets the file's time before its size, so the size gets this many pauses to follow.
const PAUSES: usize = 50;
const PAUSE: Duration = Duration::from_millis(10);

pub fn change_since(path: &Path, then: &Status) -> Option<Change> {
    for _ in 0..PAUSES {
        // A file that is gone fails the next task that opens it.
        let now = status::of(&path.metadata().ok()?);
        let is_untouched = now.length == then.length && now.version.changed == then.version.changed;
        match then.change_to(&now) {
            Some(change @ (Change::Replaced | Change::Shrank { .. })) => return Some(change),
            _ if !is_untouched && samples_differ(path, then) => break,
            Some(Change::Rewritten) => std::thread::sleep(PAUSE),
            None => return None,
        }
    }
    Some(Change::Rewritten)
}

/// A file that is empty or cannot be read has no samples. Its task reports the latter.
fn samples_differ(path: &Path, then: &Status) -> bool {
    then.version.samples.zip(hash_samples(path, then.length)).is_some_and(|(then, now)| then != now)
}

/// Hashes samples of the file's first `length` bytes, or all of them if they are few.
pub fn hash_samples(path: &Path, length: u64) -> Option<u64> {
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
