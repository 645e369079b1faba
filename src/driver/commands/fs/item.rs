//! A path as a command sees it (Hadoop's `PathData`).

use std::fmt::Display;
use std::fs::{File, Metadata};
use std::io::{
    ErrorKind, {self},
};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail, ensure};

use super::WRONG_USE;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::storage::paths::FileSystem;
use crate::driver::storage::{glob, paths};

pub const MISSING: &str = "No such file or directory";
pub const EXISTS: &str = "File exists";
pub const IS_FOLDER: &str = "Is a directory";
pub const NOT_FOLDER: &str = "Is not a directory";

#[derive(Clone)]
pub struct Item {
    pub system: FileSystem,
    /// The folders above it have been checked, but on HDFS it may itself be a link. Only what
    /// does not follow a link may use it without [`Self::checked`].
    pub path: PathBuf,
    /// In the form in which the user named it: relative, absolute or as a URI.
    pub shown: String,
    /// None if it does not exist.
    facts: Option<Metadata>,
}

impl Item {
    fn new(system: FileSystem, path: PathBuf, shown: String) -> Result<Self> {
        let facts = match system {
            FileSystem::Local => path.metadata(),
            FileSystem::Dfs(_) => {
                let is_link = path.is_symlink();
                system.check(path.parent().filter(|_| is_link).unwrap_or(&path))?;
                path.symlink_metadata()
            }
        };
        let facts = match facts {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) if error.kind() == ErrorKind::NotADirectory => {
                let file = path.ancestors().find(|up| up.exists()).unwrap_or(&path);
                bail!("{} (is not a directory)", system.inner(file));
            }
            Err(error) => bail!("`{shown}': {}", reason(&error)),
            Ok(facts) => Some(facts),
        };
        Ok(Self { system, path, shown, facts })
    }

    /// The one path that `text` names, which need not exist.
    pub fn named(default: FileSystem, text: &str) -> Result<Self> {
        let (system, path) = split(default, text)?;
        let path =
            system.place(path).map_err(|error| Diagnostic::new(error).exit_code(WRONG_USE))?;
        Self::new(system, path, text.to_owned())
    }

    /// What the glob `text` matches. One with no wildcard gives its path even if that is missing.
    pub fn matching(default: FileSystem, text: &str) -> Result<Vec<Self>> {
        let (system, pattern) = split(default, text)?;
        let paths = if pattern.contains(['*', '?', '[', '{', '\\']) {
            glob::matches(system, pattern)
                .map_err(|error| Diagnostic::of(&error).context(format_args!("`{text}'")))?
        } else {
            match Self::named(default, text)? {
                missing if !missing.exists() => return Ok(vec![missing]),
                item => vec![item.path],
            }
        };
        let prefix = match text.strip_suffix(pattern).unwrap_or(text) {
            scheme if scheme.ends_with(':') => format!("{scheme}//"),
            other => other.to_owned(),
        };
        let item = |path: PathBuf| {
            let shown = if text == pattern && !text.starts_with('/') {
                relative(&system.working_folder()?, &path)
            } else {
                format!("{prefix}{}", system.inner(&path))
            };
            Self::new(system, path, shown)
        };
        paths.into_iter().map(item).collect()
    }

    /// The item in this folder that has the last name of `other`.
    pub fn child(&self, other: &Path) -> Result<Self> {
        let name = other.file_name().unwrap_or_default();
        let shown = match self.shown.as_str() {
            "." => name.display().to_string(),
            folder => format!("{}/{}", folder.strip_suffix('/').unwrap_or(folder), name.display()),
        };
        Self::new(self.system, self.system.join(self.path.clone(), name.as_ref())?, shown)
    }

    pub fn children(&self) -> Result<Vec<Self>> {
        self.system.children(&self.path)?.iter().map(|path| self.child(path)).collect()
    }

    /// A folder's children, or a file itself.
    pub fn contents(&self) -> Result<Vec<Self>> {
        if self.is_folder() { self.children() } else { Ok(vec![self.clone()]) }
    }

    pub fn exists(&self) -> bool {
        self.facts.is_some()
    }

    pub fn is_folder(&self) -> bool {
        self.facts.as_ref().is_some_and(Metadata::is_dir)
    }

    /// As on HDFS, a folder's is 0.
    pub fn length(&self) -> u64 {
        self.facts.as_ref().filter(|facts| facts.is_file()).map_or(0, Metadata::len)
    }

    /// Fails if it is missing, or is something that HDFS could not hold.
    pub fn facts(&self) -> Result<&Metadata> {
        self.checked()?;
        self.facts.as_ref().ok_or_else(|| self.error(MISSING))
    }

    /// The path, for a call that would follow a link or wait on a pipe.
    pub fn checked(&self) -> Result<&Path> {
        self.system.check(&self.path)?;
        let is_plain = self.facts.as_ref().is_none_or(|facts| facts.is_file() || facts.is_dir());
        ensure!(
            is_plain || self.system == FileSystem::Local,
            self.error("Is neither a file nor a directory")
        );
        Ok(&self.path)
    }

    pub fn open(&self) -> Result<File> {
        ensure!(!self.facts()?.is_dir(), self.error(IS_FOLDER));
        self.blame(File::open(&self.path))
    }

    /// Fails unless the folder that is to hold it exists.
    pub fn require_parent(&self) -> Result<()> {
        let is_there = self.path.parent().is_none_or(Path::is_dir) && !self.shown.ends_with('/');
        ensure!(is_there, self.error(format!("{MISSING}: `{}'", paths::uri(&self.path))));
        Ok(())
    }

    /// Makes the folders that are to hold it.
    pub fn make_parent(&self) -> Result<()> {
        self.blame(self.checked()?.parent().map_or(Ok(()), std::fs::create_dir_all))
    }

    pub fn error(&self, problem: impl Display) -> Error {
        anyhow!("`{}': {problem}", self.shown)
    }

    pub fn blame<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| self.error(reason(&error)))
    }
}

fn split(default: FileSystem, text: &str) -> Result<(FileSystem, &str)> {
    if text.is_empty() {
        bail!(diagnostic!("Can not create a Path from an empty string").exit_code(WRONG_USE));
    }
    default.split(text)
}

/// The system's words, less Rust's `(os error 2)`.
fn reason(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

/// The way from `folder` to `path`.
fn relative(folder: &Path, path: &Path) -> String {
    let shared = folder.iter().zip(path).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    let way: PathBuf = up.chain(path.iter().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".to_owned() } else { way.display().to_string() }
}
