//! Reads the end and the length of a file, so that the tasks of all its splits see the same ones.
//!
//! On a cluster each of them starts a JVM, so ask only where a rule needs the answer. A task whose
//! split is the whole file sees the end in its own input, and must not ask: the driver
//! copies nothing for it.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use super::client;
use super::split::is_compressed;
use crate::file_ends::{FOLDER, LENGTH, TAIL, TAIL_SIZE};
use crate::{Config, Result, Task};

/// Streaming sets this on a cluster.
const INPUT_FORMAT: &str = "mapred.input.format.class";

/// The last 1 KiB of a file, as it is stored. It may start in the middle of a line.
pub struct Tail(Vec<u8>);

impl Tail {
    /// An error says why the tail cannot be read, in words that can follow a colon.
    pub fn read(config: &Config) -> Result<Self> {
        let read_rest = |mut from: Box<dyn Read>| {
            let mut bytes = Vec::new();
            from.read_to_end(&mut bytes)?;
            Ok(Self(bytes))
        };
        match Place::of(config)? {
            Place::Copied(folder) => Ok(Self(fs::read(folder.join(TAIL))?)),
            Place::Local(mut file) => {
                file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_SIZE)))?;
                read_rest(Box::new(file.take(TAIL_SIZE)))
            }
            Place::Remote(uri) => client::read(&["-tail"], uri, read_rest),
        }
    }

    /// The length of the task's input file in bytes. It fails where [`read`](Self::read) does.
    pub fn file_length(config: &Config) -> Result<u64> {
        let parse = |text: Box<dyn Read>| Ok(io::read_to_string(text)?.trim().parse()?);
        match Place::of(config)? {
            Place::Copied(folder) => parse(Box::new(File::open(folder.join(LENGTH))?)),
            Place::Local(file) => Ok(file.metadata()?.len()),
            Place::Remote(uri) => client::read(&["-stat", "%b"], uri, parse),
        }
    }

    /// The bytes with their own line endings, so that the first is at the offset
    /// `file_length - text().len()`.
    pub fn text(&self) -> &[u8] {
        &self.0
    }

    /// Whether the tail is the whole file, and so starts with a whole line.
    pub fn is_whole_file(&self) -> bool {
        (self.0.len() as u64) < TAIL_SIZE
    }

    /// Returns a task that reads the tail with a line feed after each line.
    pub fn aside(&self) -> Task {
        Task::aside(Cursor::new(self.0.clone()))
    }
}

/// Where the end of the task's input file can be read.
enum Place<'a> {
    /// The folder in which the driver has put it.
    Copied(&'a Path),
    Local(File),
    Remote(&'a str),
}

impl<'a> Place<'a> {
    /// Fails unless the file's stored bytes are its text.
    fn of(config: &'a Config) -> Result<Self> {
        let uri = config.input_file().ok_or("the job does not name the file")?;
        if is_compressed(uri) {
            return Err("the file is compressed".into());
        }
        let (place, is_sequence) = if let Some(folder) = config.get(FOLDER).map(Path::new) {
            (Self::Copied(folder), !folder.join(TAIL).exists())
        } else if let Some(path) = uri.strip_prefix("file:") {
            let (mut file, mut magic) = (File::open(path)?, [0; 4]);
            let is_sequence = file.read_exact(&mut magic).is_ok() && magic == *b"SEQ\x06";
            (Self::Local(file), is_sequence)
        } else {
            let format = config.get(INPUT_FORMAT).unwrap_or_default();
            (Self::Remote(uri), format.contains("SequenceFile"))
        };
        if is_sequence { Err("the file is a SequenceFile".into()) } else { Ok(place) }
    }
}
