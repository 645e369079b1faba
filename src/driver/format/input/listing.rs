//! Finds the files that `-input` names (`FileInputFormat.listStatus`).

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use crate::driver::base::diagnostic::{Diagnostic, IO_AT_SUBMISSION, diagnostic};
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::storage::{Entry, Kind, Location, Status, Stores, glob};
use crate::properties::INPUT_RECURSIVE;

/// Which files a job reads.
pub struct ListOptions {
    /// What errors call the patterns, such as `-input`.
    pub label: &'static str,
    /// Paths and globs, separated by commas.
    pub patterns: String,

    pub recursive: bool,
    /// Without `recursive`, a folder inside an input folder is skipped instead of refused.
    pub ignore_folders: bool,
}

const ONLY_LOCAL: &str = "a local file has that path; copy it in with `hadoop fs -put`, or run a \
    script that is written for standalone Hadoop with streamrun exec --standalone";

fn is_only_local(text: &str, stores: &Stores) -> Result<bool> {
    let exists = |stores: &Stores| {
        stores
            .split(text)
            .and_then(|(root, pattern)| Ok(!glob::matches(&root, pattern)?.is_empty()))
    };
    Ok(!exists(stores)? && exists(&stores.with_local_default())?)
}

/// Returns the job's files, and its list of inputs as tasks see it.
pub fn list(
    options: &ListOptions,
    stores: &Stores,
    notices: &Notices,
) -> Result<(Vec<Arc<Entry>>, String)> {
    let mut listing = Listing {
        recursive: options.recursive,
        ignore_folders: options.ignore_folders,
        files: Vec::new(),
        ancestors: Vec::new(),
        notices: notices.clone(),
    };
    let mut uris = Vec::new();
    for piece in glob::split_commas(&options.patterns) {
        let (root, pattern) = stores.split(piece).context(options.label)?;
        let added = listing.add_pattern(&root, pattern);
        added.map_err(|error| {
            let error = Diagnostic::of(&error).context(format_args!("{} {piece}", options.label));
            let is_local =
                stores.imitates_cluster() && is_only_local(piece, stores).unwrap_or(false);
            let hint = error.hint.clone().or(is_local.then(|| ONLY_LOCAL.to_owned()));
            error.maybe_hint(hint).exit_code(IO_AT_SUBMISSION)
        })?;
        uris.push(root.resolve(pattern)?.uri());
    }
    let mut seen = HashSet::new();
    if let Some(twice) = listing.files.iter().find(|file| !seen.insert(&file.location)) {
        let path = &twice.location;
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
    files: Vec<Arc<Entry>>,
    /// The folders that are being listed, to which a link may lead back.
    ancestors: Vec<Status>,
    notices: Notices,
}

impl Listing {
    fn add_pattern(&mut self, root: &Location, pattern: &str) -> Result<()> {
        let matched = glob::matches(root, pattern)?;
        if matched.is_empty() && pattern.starts_with('-') {
            bail!(
                "Input path does not exist. This word is taken for a path, because -input takes \
                 every word up to the next streaming option"
            );
        }
        ensure!(!matched.is_empty(), "Input path does not exist: {}", root.resolve(pattern)?.uri());
        ensure!(
            !matched.iter().all(|entry| is_hidden(&entry.location)),
            diagnostic!("Hadoop treats a name that starts with _ or . as missing")
                .hint("rename it")
        );
        self.add_all(matched)
    }

    fn add_all(&mut self, entries: Vec<Entry>) -> Result<()> {
        for entry in entries {
            if is_hidden(&entry.location) {
                warn_of_hidden_data(&entry, &self.notices);
                continue;
            }
            let path = &entry.location;
            match &entry.status.kind {
                Kind::File => self.files.push(Arc::new(entry.with_version())),
                Kind::Folder => self.add_folder(entry)?,
                Kind::Special => bail!(
                    diagnostic!("{path} is not a regular file")
                        .hint("a job cannot split a pipe or a device, so save it to a file first")
                ),
                Kind::BrokenLink => bail!("cannot read {path}: No such file or directory"),
                Kind::Refused(reason) => bail!((**reason).clone()),
            }
        }
        Ok(())
    }

    fn add_folder(&mut self, Entry { location, status }: Entry) -> Result<()> {
        if !self.ancestors.is_empty() && !self.recursive {
            ensure!(
                self.ignore_folders,
                diagnostic!("Not a file: {location}")
                    .hint(format!("to read folders within folders, add -D {INPUT_RECURSIVE}=true"))
            );
            return Ok(());
        }
        ensure!(
            !self.ancestors.iter().any(|above| above.is_same_file(&status)),
            "{location} links back to a folder above it"
        );
        self.ancestors.push(status);
        self.add_all(location.list()?)?;
        self.ancestors.pop();
        Ok(())
    }
}

pub fn is_hidden(location: &Location) -> bool {
    matches!(location.name().as_encoded_bytes(), [b'_' | b'.', ..])
}

fn warn_of_hidden_data(entry: &Entry, notices: &Notices) {
    let path = &entry.location;
    if entry.status.length > 0 && path.path().extension().is_none_or(|suffix| suffix != "crc") {
        notices.warn(
            Topic::HiddenInput,
            format!(
                "{path} is skipped, as Hadoop skips names that start with _ or .; rename it if it \
                 is data"
            ),
        );
    }
}
