//! From a `-mapper` string to a program and its arguments. No shell takes part.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{
    Read, {self},
};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use rustix::io::Errno;

use crate::driver::task::bundled::bundled_task;

pub struct Command {
    pub text: String,
    /// The program and its arguments. There is always at least one word.
    words: Vec<String>,
}

impl Command {
    /// Splits as `PipeMapRed.splitArgs` does: at spaces, and also at every quote mark.
    pub fn new(text: &str) -> Result<Self> {
        let mut quote = None;
        let ends_word = |character| match (quote, character) {
            (None, '\'' | '"') => quote.replace(character).is_none(),
            (None, _) => character == ' ',
            (Some(mark), _) => quote.take_if(|_| character == mark).is_some(),
        };
        let words: Vec<_> =
            text.split(ends_word).filter(|word| !word.is_empty()).map(str::to_owned).collect();
        ensure!(!words.is_empty(), "the command {text:?} names no program");
        Ok(Self { text: text.to_owned(), words })
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    pub fn program(&self) -> &str {
        &self.words[0]
    }

    pub fn arguments(&self) -> &[String] {
        &self.words[1..]
    }

    /// Whether `name` stands anywhere in the command as a file's name, inside `sh -c '...'` too.
    pub fn mentions(&self, name: &str) -> bool {
        names_file(&self.text, name)
    }

    /// Looks in the working folder, among the bundled tasks, and then along `search_path`.
    pub fn locate(&self, folder: &Path, search_path: Option<&OsStr>) -> Option<PathBuf> {
        let name = self.program();
        let along_path = std::env::split_paths(search_path.unwrap_or_default())
            .map(|entry| folder.join(entry).join(name));
        let mut places =
            [folder.join(name)].into_iter().chain(bundled_task(name)).chain(along_path);
        places.find(|place| place.is_file())
    }
}

/// Whether `command` has `name` as a file's whole name: `count-map.py` is not `count-map`.
pub fn names_file(command: &str, name: &str) -> bool {
    has_word(command.as_bytes(), name, b"_-.")
}

/// Whether `word` stands in `text` with no letter, digit or one of `joiners` next to it.
pub fn has_word(text: &[u8], word: &str, joiners: &[u8]) -> bool {
    let joins = |byte: Option<&u8>| {
        byte.is_some_and(|byte| joiners.contains(byte) || byte.is_ascii_alphanumeric())
    };
    text.find_iter(word).any(|at| !joins(text[..at].last()) && !joins(text.get(at + word.len())))
}

/// Reads the first bytes of a file. The result is empty if the file cannot be read.
pub fn head(path: &Path, most: u64) -> Vec<u8> {
    let mut head = Vec::new();
    // Opening a named pipe would block.
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(most).read_to_end(&mut head));
    }
    head
}

/// The first line of a file, if it starts with `#!`.
pub(super) fn shebang(program: &Path) -> Option<Vec<u8>> {
    Some(head(program, 256).strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?.to_vec())
}

/// The interpreter for a script that the system refused to run, because it has no `#!` line or is
/// not executable. Hadoop would change the file's mode, but streamrun leaves users' files alone.
pub fn interpreter(program: &Path, folder: &Path, error: &io::Error) -> Option<Vec<OsString>> {
    let is_unknown_format = Errno::from_io_error(error) == Some(Errno::NOEXEC);
    let is_users_own =
        error.kind() == io::ErrorKind::PermissionDenied && program.starts_with(folder);
    if !is_unknown_format && (!is_users_own || head(program, 4) == b"\x7fELF") {
        return None;
    }
    let line = shebang(program).unwrap_or_else(|| b"/bin/sh".to_vec());
    let words = line.trim_ascii_start().splitn(2, |byte| b" \t".contains(byte));
    Some(
        words
            .map(|word| word.to_os_str_lossy().into_owned())
            .filter(|word| !word.is_empty())
            .collect(),
    )
}
