//! What a mapper knows about its split, and error messages that name a place in it.

use crate::file_ends::IS_WHOLE;
use crate::hint::Hinted;
use crate::properties::{INPUT_LENGTH, MAPS, SPLIT_MIN_SIZE};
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
        Self { file, kind, start, length: length.unwrap_or(0), is_whole: start == 0 && is_last }
    }

    /// Names the file and a line, which is counted from the start of the split.
    pub fn place(&self, line: u64) -> String {
        match self.start {
            0 => format!("{}, line {line}", self.file),
            start => format!("{}, line {line} of the split that starts at byte {start}", self.file),
        }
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
