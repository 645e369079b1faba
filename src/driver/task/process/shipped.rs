//! What a job ships, as the user wrote it, so that a cure can name the user's own files.

use std::path::{Path, PathBuf};

use crate::driver::base::shell;
use crate::driver::hadoop::arguments::Arguments;

pub struct Shipped {
    /// The value of `-files`.
    list: Option<String>,
    /// Each entry of `-files` and `-file`: its name in a task's folder, and its path as given.
    entries: Vec<(String, PathBuf)>,
    /// Under plain `exec`, `--standalone` would also give a task the user's files.
    pub imitates_cluster: bool,
}

impl Shipped {
    pub fn new(arguments: &Arguments, imitates_cluster: bool) -> Self {
        let list = arguments.first("files");
        let entries = list.into_iter().chain(arguments.all("file")).flat_map(|all| all.split(','));
        let entries = entries.map(|entry| {
            let entry = entry.trim_start_matches("file:").trim_end_matches('/');
            let name = entry.rsplit(['#', '/']).next().unwrap_or(entry);
            (name.to_owned(), entry.split('#').next().unwrap_or(entry).into())
        });
        Self { list: list.map(str::to_owned), entries: entries.collect(), imitates_cluster }
    }

    /// Each file's name in a task's folder, and its path here.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.entries.iter().map(|(name, path)| (&**name, &**path))
    }

    pub fn source(&self, name: &str) -> Option<&Path> {
        self.entries().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// The option that ships `path` too. It repeats the job's list, as a second `-files` is ignored.
    pub fn option_with(&self, path: &str) -> String {
        let entries = Vec::from_iter(self.list.as_deref().into_iter().chain([path]));
        format!("-files {}", shell::quote(&entries.join(",")))
    }

    /// How to ship `path`, and what a task must then call it.
    pub fn cure(&self, path: &str) -> String {
        let path = path.trim_start_matches("./");
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
        if path.contains([' ', ',', '#', '%', ':']) {
            "give it a path with no space or punctuation, so that it can be shipped".to_owned()
        } else if let Some(source) = self.source(&name) {
            if source.canonicalize().ok() == Path::new(path).canonicalize().ok() {
                format!("it is shipped without its folder, so call it ./{name}")
            } else {
                format!("another {name} is shipped, so rename this one before you ship it")
            }
        } else if name == path {
            format!("ship it with {}", self.option_with(path))
        } else {
            format!("ship it with {}, and call it ./{name}", self.option_with(path))
        }
    }
}
