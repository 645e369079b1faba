//! A path as a command sees it (Hadoop's `PathData`).

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail, ensure};

use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::storage::{
    Entry, Kind, Location, Reader, Status, Store, Stores, Writer, diagnostic_in, glob,
};

/// The exit code for a wrong command line, which Java reports by `IllegalArgumentException`.
pub const WRONG_USE: u8 = 255;

pub const MISSING: &str = "No such file or directory";
pub const EXISTS: &str = "File exists";
pub const IS_FOLDER: &str = "Is a directory";
pub const NOT_FOLDER: &str = "Is not a directory";

#[derive(Clone)]
pub struct Item {
    pub location: Location,
    /// The path in the form in which the user named it: relative, absolute or as a URI.
    pub shown: String,
    /// This is none if the path does not exist.
    status: Option<Status>,
}

impl Item {
    fn new(location: Location, status: Option<Status>, shown: String) -> Self {
        Self { location, shown, status: status.filter(|status| status.kind != Kind::BrokenLink) }
    }

    fn look_up(location: Location, shown: String) -> Result<Self> {
        match location.status() {
            Ok(status) => Ok(Self::new(location, status, shown)),
            Err(error) if error.kind() == ErrorKind::NotADirectory => {
                let file = location.ancestors().find(|up| matches!(up.status(), Ok(Some(_))));
                bail!("{} (is not a directory)", file.unwrap_or(location).path().display())
            }
            Err(error) => Err(error_at(&shown, &error)),
        }
    }

    /// The one path that `text` names, which need not exist.
    pub fn named(stores: &Stores, text: &str) -> Result<Self> {
        let (root, path) = split(stores, text)?;
        let location =
            root.resolve(path).map_err(|error| Diagnostic::of(&error).exit_code(WRONG_USE))?;
        Self::look_up(location, text.to_owned())
    }

    /// What the glob `text` matches. One with no wildcard gives its path even if that is missing.
    pub fn matching(stores: &Stores, text: &str) -> Result<Vec<Self>> {
        let (root, pattern) = split(stores, text)?;
        let entries = if pattern.contains(['*', '?', '[', '{', '\\']) {
            glob::matches(&root, pattern)
                .map_err(|error| Diagnostic::of(&error).context(format_args!("`{text}'")))?
        } else {
            match Self::named(stores, text)? {
                Self { location, status: Some(status), .. } => vec![Entry { location, status }],
                missing => return Ok(vec![missing]),
            }
        };
        let prefix = match text.strip_suffix(pattern).unwrap_or(text) {
            scheme if scheme.ends_with(':') => format!("{scheme}//"),
            other => other.to_owned(),
        };
        let item = |Entry { location, status }| {
            let shown = if text == pattern && !text.starts_with('/') {
                relative(root.resolve(".")?.path(), location.path())
            } else {
                format!("{prefix}{}", location.path().display())
            };
            Ok(Self::new(location, Some(status), shown))
        };
        entries.into_iter().map(item).collect()
    }

    /// The same path, with its status as it is now.
    pub fn refreshed(&self) -> Result<Self> {
        Self::look_up(self.location.clone(), self.shown.clone())
    }

    /// The item of this name in this folder, which need not exist.
    pub fn child(&self, name: &OsStr) -> Result<Self> {
        Self::look_up(self.location.join(name)?, self.shown_child(name))
    }

    fn shown_child(&self, name: &OsStr) -> String {
        match self.shown.as_str() {
            "." => name.display().to_string(),
            folder => format!("{}/{}", folder.strip_suffix('/').unwrap_or(folder), name.display()),
        }
    }

    pub fn children(&self) -> Result<Vec<Self>> {
        let item = |Entry { location, status }| {
            let shown = self.shown_child(location.name());
            Self::new(location, Some(status), shown)
        };
        Ok(self.location.list()?.into_iter().map(item).collect())
    }

    /// A folder's children, or a file itself.
    pub fn contents(&self) -> Result<Vec<Self>> {
        if self.is_folder() { self.children() } else { Ok(vec![self.clone()]) }
    }

    pub fn exists(&self) -> bool {
        self.status.is_some()
    }

    pub fn is_folder(&self) -> bool {
        self.status.as_ref().is_some_and(Status::is_folder)
    }

    pub fn length(&self) -> u64 {
        self.status.as_ref().map_or(0, |status| status.length)
    }

    /// Fails if the path is missing, or is something that HDFS could not hold.
    pub fn status(&self) -> Result<&Status> {
        self.check()?;
        self.status.as_ref().ok_or_else(|| self.error(MISSING))
    }

    /// Fails if the path is something that HDFS could not hold, such as a link or a pipe.
    pub fn check(&self) -> Result<()> {
        let Some(status) = &self.status else { return Ok(()) };
        status.check()?;
        ensure!(
            status.kind != Kind::Special || self.location.is_local(),
            self.error("Is neither a file nor a directory")
        );
        Ok(())
    }

    /// Fails if the path is missing or is a folder.
    pub fn file(&self) -> Result<Entry> {
        ensure!(!self.status()?.is_folder(), self.error(IS_FOLDER));
        Ok(Entry { location: self.location.clone(), status: self.status()?.clone() })
    }

    pub fn open(&self) -> Result<Box<dyn Reader>> {
        self.name_in_error(self.file()?.open_whole())
    }

    /// Calls an operation of the store on this path.
    pub fn apply<T>(
        &self,
        operation: impl FnOnce(&dyn Store, &Path) -> io::Result<T>,
    ) -> Result<T> {
        self.check()?;
        self.name_in_error(operation(self.location.store(), self.location.path()))
    }

    /// Creates the file with what `fill` writes. An older file stays until the new one is whole.
    pub fn write_whole(
        &self,
        may_replace: bool,
        fill: impl FnOnce(&mut dyn Writer) -> Result<()>,
    ) -> Result<()> {
        self.check()?;
        ensure!(may_replace || !self.exists(), self.error(EXISTS));
        ensure!(!self.is_folder(), self.error(IS_FOLDER));
        let mut writer = self.apply(|store, path| store.create(path, may_replace))?;
        fill(&mut *writer)?;
        self.name_in_error(writer.finish()).map(drop)
    }

    /// Unlike the other operations, this also works on a link or a pipe in the DFS root.
    pub fn remove(&self, is_recursive: bool) -> Result<()> {
        ensure!(
            self.location.parent().is_some(),
            Diagnostic::of(&self.error("Input/output error"))
                .hint("/ itself cannot be removed; name what is in it")
        );
        self.name_in_error(self.location.store().remove(self.location.path(), is_recursive))
    }

    /// Fails unless the folder that is to hold this path exists.
    pub fn require_parent(&self) -> Result<()> {
        let is_there = match self.location.parent() {
            Some(parent) => self.name_in_error(parent.status())?.is_some_and(|up| up.is_folder()),
            None => true,
        };
        ensure!(
            is_there && !self.shown.ends_with('/'),
            self.error(format!("{MISSING}: `{}'", self.location.uri()))
        );
        Ok(())
    }

    /// Makes the folders that are to hold this path.
    pub fn make_parent(&self) -> Result<()> {
        self.apply(|store, path| path.parent().map_or(Ok(()), |parent| store.make_folders(parent)))
    }

    pub fn error(&self, problem: impl Display) -> Error {
        anyhow!("`{}': {problem}", self.shown)
    }

    /// Puts this path in front of an error's message, as `FsShell` does.
    pub fn name_in_error<T>(&self, result: io::Result<T>) -> Result<T> {
        result.map_err(|error| error_at(&self.shown, &error))
    }
}

fn split<'t>(stores: &Stores, text: &'t str) -> Result<(Location, &'t str)> {
    if text.is_empty() {
        bail!(diagnostic!("Can not create a Path from an empty string").exit_code(WRONG_USE));
    }
    stores.split(text)
}

/// A store's own diagnostic names the path already. The system's message loses its `(os error 2)`.
fn error_at(shown: &str, error: &io::Error) -> Error {
    if let Some(diagnostic) = diagnostic_in(error) {
        return diagnostic.clone().into();
    }
    let text = error.to_string();
    anyhow!("`{shown}': {}", text.split(" (os error").next().unwrap_or_default())
}

/// The relative path that leads from `folder` to `path`.
fn relative(folder: &Path, path: &Path) -> String {
    let shared = folder.iter().zip(path).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    let way: PathBuf = up.chain(path.iter().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".to_owned() } else { way.display().to_string() }
}
