//! Reads the end and the length of a file, so that the tasks of all its splits see the same ones.
//!
//! On a cluster each of them starts a JVM, so ask only where a rule needs the answer. A task whose
//! split is the whole file sees the end in its own input, and has no need to ask.

use std::fs::{self, File};
use std::io::{Cursor, Read, Seek, SeekFrom};

use super::client;
use super::split::is_compressed;
use crate::{Config, Result, Task};

/// This is what `hadoop fs -tail` prints, and a job must see the same bytes wherever it runs.
const SIZE: u64 = 1024;

/// The last 1 KiB of a file, as it is stored. It may start in the middle of a line.
pub struct Tail(Vec<u8>);

impl Tail {
    /// An error says why the tail cannot be read, in words that can follow a colon.
    pub fn read(config: &Config) -> Result<Self> {
        let uri = plain_file(config)?;
        let read_rest = |from: &mut dyn Read| {
            let mut bytes = Vec::new();
            from.read_to_end(&mut bytes)?;
            Ok(Self(bytes))
        };
        let Some(path) = uri.strip_prefix("file:") else {
            return client::read(&["-tail"], uri, read_rest);
        };
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(SIZE)))?;
        read_rest(&mut file)
    }

    /// The length of the task's input file in bytes. It fails where [`read`](Self::read) does.
    pub fn file_length(config: &Config) -> Result<u64> {
        let uri = plain_file(config)?;
        match uri.strip_prefix("file:") {
            Some(path) => Ok(fs::metadata(path)?.len()),
            None => client::read(&["-stat", "%b"], uri, |output| {
                Ok(std::io::read_to_string(output)?.trim().parse()?)
            }),
        }
    }

    /// The bytes with their own line endings, so that the first is at the offset
    /// `file_length - text().len()`.
    pub fn text(&self) -> &[u8] {
        &self.0
    }

    /// Whether the tail is the whole file, and so starts with a whole line.
    pub fn is_whole_file(&self) -> bool {
        (self.0.len() as u64) < SIZE
    }

    /// Returns a task that reads the tail with a line feed after each line.
    pub fn aside(&self) -> Task {
        Task::aside(Cursor::new(self.0.clone()))
    }
}

/// Returns the URI of the task's input file, if its stored bytes are its text.
fn plain_file(config: &Config) -> Result<&str> {
    let uri = config.input_file().ok_or("the job does not name the file")?;
    if is_compressed(uri) { Err("the file is compressed".into()) } else { Ok(uri) }
}
