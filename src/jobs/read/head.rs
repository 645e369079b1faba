//! Reads the head of a file, so that the tasks of all its splits see the same first bytes.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;
use bzip2::read::MultiBzDecoder;

use super::Split;
use super::window::LONGEST_RECORD;
use crate::jobs::common::program::refuse_utf16;
use crate::{Input, Result, Task, quote};

/// Enough for any first record.
const SIZE: usize = LONGEST_RECORD;

/// Up to 1 MiB, as a task sees it: with no byte-order mark, and a line feed after each line.
pub struct Head(Vec<u8>);

impl Head {
    /// Takes the head from the task's input, without consuming it, if the split holds all of it.
    /// Otherwise it opens the file, and the inner error says why that failed.
    pub fn read(task: &mut Task, split: &Split) -> Result<std::result::Result<Self, String>> {
        let is_first = split.start == 0;
        if is_first && (split.is_whole || task.input.fill_at_least(SIZE)?.len() >= SIZE) {
            return Ok(Ok(Self::of(&mut task.input)?));
        }
        let head = match task.config.input_file().ok_or("the job does not name it".into()) {
            Ok(uri) => Self::open(uri),
            Err(error) => Err(error),
        };
        let head = match head {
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
        Ok(Self(text[..length].to_vec()))
    }

    /// Whether the task's first line starts with the file's first line. They may differ at the end,
    /// because Streaming writes a tab after a key that has no value.
    fn agrees_with(&self, input: &[u8]) -> bool {
        let mut firsts = self.0.lines().zip(input.lines()).take(1);
        firsts.all(|(stored, given)| given.starts_with(stored.trim_ascii_end()))
    }

    fn open(uri: &str) -> Result<Self> {
        let Some(path) = uri.strip_prefix("file:") else { return Self::through_hadoop(uri) };
        let file = File::open(path)?;
        // Of the codecs, only bzip2 lets a file be cut into splits.
        let mut aside = match path.to_ascii_lowercase().ends_with(".bz2") {
            true => Task::aside(MultiBzDecoder::new(file)),
            false => Task::aside(file),
        };
        let head = Self::of(&mut aside.input)?;
        if head.0.starts_with(b"SEQ\x06") { Self::through_hadoop(uri) } else { Ok(head) }
    }

    fn through_hadoop(uri: &str) -> Result<Self> {
        let home = std::env::var_os("HADOOP_HOME").map(|home| Path::new(&home).join("bin/hadoop"));
        let hadoop = home.filter(|path| path.is_file()).unwrap_or_else(|| PathBuf::from("hadoop"));
        let mut child = Command::new(hadoop)
            .args(["fs", "-text", &without_globs(uri)])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| format!("hadoop is not under HADOOP_HOME or on PATH ({error})"))?;
        let (stdout, mut stderr) = child
            .stdout
            .take()
            .zip(child.stderr.take())
            .ok_or("cannot read the output of hadoop")?;
        let errors = std::thread::Builder::new().spawn(move || {
            let mut text = Vec::new();
            stderr.read_to_end(&mut text).map(|_| text)
        });
        let errors = errors.map_err(|error| format!("cannot start a thread ({error})"))?;
        let mut aside = Task::aside(stdout);
        let head = Self::of(&mut aside.input)?;
        if aside.input.fill_at_least(SIZE)?.len() >= SIZE {
            child.kill()?;
            child.wait()?;
            return Ok(head);
        }
        let status = child.wait()?;
        if status.success() {
            return Ok(head);
        }
        let errors = errors.join().map_err(|_| "cannot read the errors of hadoop")??;
        let last = errors.trim_ascii().lines().next_back().unwrap_or_default();
        Err(format!("hadoop fs -text failed ({status}): {}", quote(last)).into())
    }

    pub fn text(&self) -> &[u8] {
        &self.0
    }

    /// Returns a task that reads the head, and discards its counters and log.
    pub fn aside(&self) -> Task {
        Task::aside(Cursor::new(self.0.clone()))
    }
}

/// Escapes glob characters, because `hadoop fs` treats every path as a pattern. The brackets around
/// an IPv6 host are left alone.
fn without_globs(uri: &str) -> String {
    let host = uri.find("://").map_or(0, |at| at + 3);
    let (place, path) = uri.split_at(host + uri[host..].find('/').unwrap_or(0));
    let escaped =
        path.chars().flat_map(|c| "\\*?[]{}".contains(c).then_some('\\').into_iter().chain([c]));
    place.chars().chain(escaped).collect()
}
