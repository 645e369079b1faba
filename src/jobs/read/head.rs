//! Reads the head of a file, so that the tasks of all its splits see the same first bytes.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;
use bzip2::read::MultiBzDecoder;

use super::client;
use super::split::{Split, is_unsplittable};
use super::window::LONGEST_RECORD;
use crate::file_ends::{FOLDER, HEAD, HEAD_SIZE};
use crate::jobs::common::program::refuse_utf16;
use crate::{Config, Input, Result, Task};

/// Enough for any first record.
const SIZE: usize = LONGEST_RECORD;

/// Up to 1 MiB, as a task sees it: with no byte-order mark, and a line feed after each line.
pub struct Head(Rc<[u8]>);

impl Head {
    /// Takes the head from the task's input, without consuming it, if the split holds all of it.
    /// Otherwise it reads the file or the driver's copy of its head, and the inner error says why that failed.
    pub fn read(task: &mut Task, split: &Split) -> Result<std::result::Result<Self, String>> {
        let is_first = split.start == 0;
        if is_first && (split.is_whole || task.input.fill_at_least(SIZE)?.len() >= SIZE) {
            return Ok(Ok(Self::of(&mut task.input)?));
        }
        let head = match Self::open(&task.config) {
            Ok(head) => head,
            Err(error) => return Ok(Err(error.to_string())),
        };
        refuse_utf16(&head.0, &split.file)?;
        if is_first && !head.agrees_with(task.input.fill_at_least(SIZE)?) {
            return Ok(Err("the input format changes its lines".to_owned()));
        }
        Ok(Ok(head))
    }

    fn of(input: &mut Input) -> io::Result<Self> {
        let text = input.fill_at_least(SIZE)?;
        // XML may be all on one line.
        let length = match text.get(..SIZE) {
            Some(most) => most.rfind_byte(b'\n').filter(|&at| at > SIZE / 2).unwrap_or(SIZE),
            None => text.len(),
        };
        Ok(Self(text[..length].into()))
    }

    /// Whether the task's first line starts with the file's first line. They may differ at the end,
    /// because Streaming writes a tab after a key that has no value.
    fn agrees_with(&self, input: &[u8]) -> bool {
        let mut firsts = self.0.lines().zip(input.lines()).take(1);
        firsts.all(|(stored, given)| given.starts_with(stored.trim_ascii_end()))
    }

    /// Opens the input file, whatever the task has read of it.
    pub fn open(config: &Config) -> Result<Self> {
        if let Some(folder) = config.get(FOLDER) {
            return Self::of_text(File::open(Path::new(folder).join(HEAD))?);
        }
        let uri = config.input_file().ok_or("the job does not name it")?;
        // Of the codecs, only bzip2 lets a file be cut into splits.
        let decode = |stored: Box<dyn Read>| match uri.to_ascii_lowercase().ends_with(".bz2") {
            true => Self::of_text(MultiBzDecoder::new(stored)),
            false => Self::of_text(stored),
        };
        // `-text` takes any file that starts with `Obj` or `SEQ` for Avro or a SequenceFile, so it
        // is only for the files that `-cat` cannot give as text.
        let as_text = || client::read(&["-text"], uri, Self::of_text);
        let head = match uri.strip_prefix("file:") {
            Some(path) => decode(Box::new(File::open(path)?))?,
            None if is_unsplittable(uri) => return as_text(),
            None => client::read(&["-cat"], uri, decode)?,
        };
        if head.0.starts_with(b"SEQ\x06") { as_text() } else { Ok(head) }
    }

    fn of_text(text: impl Read + 'static) -> Result<Self> {
        Ok(Self::of(&mut Task::aside(text.take(HEAD_SIZE)).input)?)
    }

    pub fn text(&self) -> &Rc<[u8]> {
        &self.0
    }

    /// Returns a task that reads the head, and discards its counters and log.
    pub fn aside(&self) -> Task {
        Task::aside(Cursor::new(self.0.clone()))
    }
}
