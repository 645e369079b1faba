//! From `-input` words to files (`FileInputFormat.listStatus`).

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::Version;
use crate::driver::base::diagnostic::{Diagnostic, IO_AT_SUBMISSION, diagnostic};
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::storage::paths::FileSystem;
use crate::driver::storage::{glob, paths};
use crate::properties::INPUT_RECURSIVE;

pub struct InputFile {
    pub path: Arc<Path>,
    pub length: u64,
    pub version: Version,
}

/// Which files a job reads.
pub struct ListOptions {
    /// Paths and globs, separated by commas.
    pub patterns: String,
    /// Where a pattern without a scheme points.
    pub default_system: FileSystem,
    pub recursive: bool,
    /// Without `recursive`, a folder inside an input folder is skipped instead of refused.
    pub ignore_folders: bool,
}

/// The job's files, and its list of inputs as tasks see it.
pub fn list(options: &ListOptions, notices: &Notices) -> Result<(Vec<InputFile>, String)> {
    let mut listing = Listing {
        recursive: options.recursive,
        ignore_folders: options.ignore_folders,
        files: Vec::new(),
        ancestors: Vec::new(),
        notices: notices.clone(),
    };
    let mut uris = Vec::new();
    for piece in glob::split_commas(&options.patterns) {
        let (system, pattern) = options.default_system.split(piece).context("-input")?;
        let added = listing.add_pattern(system, pattern);
        added.map_err(|error| {
            Diagnostic::of(&error)
                .context(format_args!("-input {piece}"))
                .exit_code(IO_AT_SUBMISSION)
        })?;
        uris.push(paths::uri(&system.place(pattern)?));
    }
    let mut seen = HashSet::new();
    if let Some(twice) = listing.files.iter().find(|file| !seen.insert(&file.path)) {
        let path = twice.path.display();
        notices.warn(
            Topic::InputTwice,
            format!(
                "{path} is named more than once and is read each time, as by Hadoop; make the \
                 -input paths disjoint"
            ),
        );
    }
    Ok((listing.files, uris.join(",")))
}

struct Listing {
    recursive: bool,
    ignore_folders: bool,
    files: Vec<InputFile>,
    /// The device and inode of each folder being listed.
    ancestors: Vec<(u64, u64)>,
    notices: Notices,
}

impl Listing {
    fn add_pattern(&mut self, system: FileSystem, pattern: &str) -> Result<()> {
        let matched = glob::matches(system, pattern)?;
        if matched.is_empty() && pattern.starts_with('-') {
            bail!(
                "Input path does not exist. This word is taken for a path, because -input takes \
                 every word up to the next streaming option"
            );
        }
        ensure!(
            !matched.is_empty(),
            "Input path does not exist: {}",
            paths::uri(&system.place(pattern)?)
        );
        ensure!(
            !matched.iter().all(|path| is_hidden(path)),
            diagnostic!("Hadoop treats a name that starts with _ or . as missing")
                .hint("rename it")
        );
        self.add_all(system, matched)
    }

    fn add_all(&mut self, system: FileSystem, paths: Vec<PathBuf>) -> Result<()> {
        for path in paths {
            if is_hidden(&path) {
                note_hidden(&path, &self.notices);
                continue;
            }
            system.check(&path)?;
            let shown = path.display();
            let facts = path.metadata().with_context(|| format!("cannot read {shown}"))?;
            if facts.is_file() {
                let version = Version::new(&path, &facts);
                self.files.push(InputFile { path: path.into(), length: facts.len(), version });
            } else if !facts.is_dir() {
                bail!(
                    diagnostic!("{shown} is not a regular file")
                        .hint("a job cannot split a pipe or a device, so save it to a file first")
                );
            } else if self.ancestors.is_empty() || self.recursive {
                ensure!(
                    !self.ancestors.contains(&paths::identity(&facts)),
                    "{shown} links back to a folder above it"
                );
                self.ancestors.push(paths::identity(&facts));
                self.add_all(system, system.children(&path)?)?;
                self.ancestors.pop();
            } else if !self.ignore_folders {
                bail!(diagnostic!("Not a file: {shown}").hint(format!(
                    "to read folders within folders, add -D {INPUT_RECURSIVE}=true"
                )));
            }
        }
        Ok(())
    }
}

pub fn is_hidden(path: &Path) -> bool {
    matches!(path.file_name().map(|name| name.as_encoded_bytes()), Some([b'_' | b'.', ..]))
}

fn note_hidden(path: &Path, notices: &Notices) {
    let holds_data = path.metadata().is_ok_and(|facts| facts.is_file() && facts.len() > 0);
    if holds_data && path.extension().is_none_or(|suffix| suffix != "crc") {
        let path = path.display();
        notices.warn(
            Topic::HiddenInput,
            format!(
                "{path} is skipped, as Hadoop skips names that start with _ or .; rename it if it \
                 is data"
            ),
        );
    }
}
