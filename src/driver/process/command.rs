//! From a `-mapper` string to a program and its arguments. No shell takes part.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bstr::ByteSlice;
use rustix::io::Errno;

use crate::driver::failure::Failure;
use crate::driver::log;

/// The tasks that are installed beside the driver.
pub const BUNDLED: [&str; 7] = [
    "wordcount-map",
    "sum-reduce",
    "records-map",
    "records-reduce",
    "accesslog-map",
    "badges-map",
    "orders-map",
];

pub fn bundled_task(name: &str) -> Option<PathBuf> {
    let name = BUNDLED.into_iter().find(|task| *task == name.trim_start_matches("./"))?;
    Some(std::env::current_exe().ok()?.with_file_name(name)).filter(|path| path.is_file())
}

pub struct Command {
    pub text: String,
    /// Never empty.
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
        let is_shell_syntax = |word: &&str| matches!(*word, "|" | "&&" | ">" | "<" | "2>&1");
        if let Some(word) =
            text.split(['\'', '"']).next().and_then(|bare| bare.split(' ').find(is_shell_syntax))
        {
            log::notice(
                "no shell",
                format!(
                    "no shell reads {text:?}, so {word} is a plain argument, as on Hadoop; write sh -c '...'"
                ),
            );
        }
        Ok(Self { text: text.to_owned(), words })
    }

    pub fn arguments(&self) -> &[String] {
        &self.words[1..]
    }

    /// Looks in the working folder, among the bundled tasks, and then along `search_path`.
    pub fn locate(&self, folder: &Path, search_path: Option<&OsStr>) -> Result<PathBuf> {
        let name = &self.words[0];
        let along_path = std::env::split_paths(search_path.unwrap_or_default())
            .map(|entry| folder.join(entry).join(name));
        let mut places =
            [folder.join(name)].into_iter().chain(bundled_task(name)).chain(along_path);
        places.find(|place| place.is_file()).ok_or_else(|| {
            let hint = self.unshipped_hint(folder).unwrap_or_else(|| {
                "hint: ship a script with -files, or put the program on PATH. streamrun cannot run your own Java classes".to_owned()
            });
            Failure::Lasting.because(format!("cannot find the program {name:?} among shipped files, bundled tasks or PATH\n{hint}"))
        })
    }

    /// Points at a word that names a file where the job was started, but not in the task's folder.
    pub fn unshipped_hint(&self, folder: &Path) -> Option<String> {
        let word = self
            .words
            .iter()
            .find(|word| Path::new(word).is_file() && !folder.join(word).exists())?;
        let name = Path::new(word).file_name()?.display();
        Some(format!(
            "hint: {word} is not in the task's own folder. Ship it with -files {word}, and call it {name}"
        ))
    }
}

/// The first line of a file, if it starts with `#!`.
fn shebang(program: &Path) -> Option<Vec<u8>> {
    let mut head = Vec::new();
    File::open(program).ok()?.take(256).read_to_end(&mut head).ok()?;
    Some(head.strip_prefix(b"#!")?.split(|&byte| byte == b'\n').next()?.to_vec())
}

/// What runs a script that the system would not: one with no `#!` line, or a user's own that
/// is not executable. Hadoop would change that file's mode, and we must not.
pub fn interpreter(program: &Path, folder: &Path, error: &io::Error) -> Option<Vec<OsString>> {
    let is_unknown_format = Errno::from_io_error(error) == Some(Errno::NOEXEC);
    let is_users_own =
        error.kind() == io::ErrorKind::PermissionDenied && program.starts_with(folder);
    if !is_unknown_format && !is_users_own {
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

pub fn cannot_start(program: &Path, error: &io::Error) -> anyhow::Error {
    let hint = match (error.kind(), shebang(program)) {
        (io::ErrorKind::ArgumentListTooLong, _) => {
            "a property is too long for the environment; set -D stream.jobconf.truncate.limit=20000"
                .to_owned()
        }
        (_, Some(line)) if line.ends_with(b"\r") => {
            "its #! line ends in CRLF; save the script with LF line endings".to_owned()
        }
        (io::ErrorKind::NotFound, Some(line)) => {
            format!("its #! line names {:?}, which is not here", line.as_bstr())
        }
        _ => "check that it is a program for this machine, and executable".to_owned(),
    };
    anyhow::anyhow!("cannot start {}: {error}\nhint: {hint}", program.display())
}
