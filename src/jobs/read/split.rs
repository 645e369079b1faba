//! What a mapper knows about its split, and error messages that name a place in it.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use crate::file_ends::IS_WHOLE;
use crate::hint::Hinted;
use crate::properties::{INPUT_LENGTH, MAPS, RECORD_DELIMITER, SPLIT_MIN_SIZE};
use crate::{Config, Error};

/// Hadoop never cuts a file with one of these suffixes.
const UNSPLITTABLE: [&str; 5] = [".gz", ".deflate", ".snappy", ".lz4", ".zst"];

pub fn is_unsplittable(file: &str) -> bool {
    UNSPLITTABLE.iter().any(|suffix| file.to_ascii_lowercase().ends_with(suffix))
}

pub fn is_compressed(file: &str) -> bool {
    is_unsplittable(file) || file.to_ascii_lowercase().ends_with(".bz2")
}

/// The part of a file that a task reads. In a shell pipe it is all of standard input.
#[derive(Clone)]
pub struct Split {
    pub file: String,
    /// What the file should be, such as "an access log".
    pub kind: &'static str,
    /// The offset in the file. The first line read is the first that starts after it.
    pub start: u64,
    /// In bytes as stored, or 0 if the framework does not say.
    pub length: u64,
    /// No other task reads this file. False also when that cannot be known.
    pub is_whole: bool,
    /// The lines that the task reads are stored as they are.
    has_lines: bool,
}

impl Split {
    pub fn new(config: &Config, kind: &'static str) -> Self {
        let file = config.input_file().unwrap_or("standard input").to_owned();
        let start = config.input_start().unwrap_or(0);
        let number = |name| config.parse::<u64>(name).ok().flatten();
        let length = number(INPUT_LENGTH);
        // A split with another after it is never shorter than the least size.
        let is_short =
            length.zip(number(SPLIT_MIN_SIZE)).is_some_and(|(length, least)| length < least);
        let is_last = !config.in_job()
            || number(MAPS) == Some(1)
            || is_short
            || config.get(IS_WHOLE).is_some()
            || is_unsplittable(&file);
        let has_lines = !is_compressed(&file) && config.get(RECORD_DELIMITER).is_none();
        let (length, is_whole) = (length.unwrap_or(0), start == 0 && is_last);
        Self { file, kind, start, length, is_whole, has_lines }
    }

    /// The same file as one split, for reading its head.
    pub fn whole(&self) -> Self {
        Self { start: 0, is_whole: true, ..self.clone() }
    }

    /// Names the file and the place of a line, which is counted from the start of the split. A
    /// later split does not know the line's number in the file, so it gives the byte offset.
    pub fn place(&self, line: u64) -> String {
        match (self.start, self.offset_of(line)) {
            (0, _) => format!("{}, line {line}", self.file),
            (_, Some(offset)) => format!("{}, byte {offset}", self.file),
            (start, None) => format!("{}, line {line} after byte {start}", self.file),
        }
    }

    /// Finds a line of a later split in the stored file. The task's input does not show where it
    /// is, because the framework has skipped part of a line and removed the carriage returns.
    fn offset_of(&self, line: u64) -> Option<u64> {
        let path = self.file.strip_prefix("file:").filter(|_| self.start > 0 && self.has_lines)?;
        let mut file = BufReader::new(File::open(path).ok()?);
        if file.fill_buf().ok()?.starts_with(b"SEQ\x06") {
            return None;
        }
        file.seek(SeekFrom::Start(self.start)).ok()?;
        let (mut previous, mut starts) = (0, 0);
        let distance = file.bytes().map_while(Result::ok).position(|byte| {
            starts += u64::from(previous == b'\n' || previous == b'\r' && byte != b'\n');
            previous = byte;
            starts == line
        });
        Some(self.start + distance? as u64)
    }

    pub fn error(&self, line: u64, problem: &str, hint: &str) -> Error {
        Hinted::new(problem, hint).context(self.place(line)).into()
    }

    /// Makes an error about the head of the file. Its text is the same in the task of every split.
    pub fn head_error(&self, problem: &str, hint: &str) -> Error {
        Hinted::new(problem, hint).context(&self.file).into()
    }

    /// The hint for any error that is caused by a boundary between splits.
    pub fn how_to_keep_whole() -> String {
        format!("give each file to one task: -D {SPLIT_MIN_SIZE}=N, with N above the file's size")
    }
}
