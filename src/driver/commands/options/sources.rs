//! Keeps `--report` and `--counters-json` from replacing a file that the command reads.
//!
//! This runs before anything is written and does not need a valid job, because the counters of a
//! job that is refused are written too.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Notices;
use crate::driver::format::input::is_hidden;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::job::spec::settings;
use crate::driver::storage::{Entry, Location, StorageOptions, Stores, glob, identity};
use crate::properties::{CACHE_ARCHIVES, CACHE_FILES, INPUT_DIR, INPUT_RECURSIVE};

/// The options that name local files, and those that name files on the cluster.
const LOCAL: [&str; 6] = ["conf", "additionalconfspec", "files", "file", "archives", "libjars"];
const CACHED: [&str; 2] = ["cacheFile", "cacheArchive"];
const CACHED_PROPERTIES: [&str; 2] = [CACHE_FILES, CACHE_ARCHIVES];

/// The parts of a command line that name files to read.
pub struct Sources<'a> {
    /// The values of `--site`.
    pub site: Vec<String>,
    pub storage: &'a StorageOptions,
    pub operands: &'a [String],
    /// Whether the command reads a log from an operand or from standard input.
    pub reads_log: bool,
}

impl Sources<'_> {
    /// Fails unless `option` can write `path` without replacing a source.
    pub fn check_target(&self, option: &str, path: &Path) -> Result<()> {
        self.protect(option, path)?;
        let folder = std::path::absolute(path)?.with_file_name("");
        ensure!(
            folder.is_dir() && !path.is_dir(),
            diagnostic!("{option} cannot write {}", path.display())
                .hint("name a file in a folder that exists")
        );
        Ok(())
    }

    /// Fails if `path`, which `option` would write, is a file that the command reads.
    pub fn protect(&self, option: &str, path: &Path) -> Result<()> {
        let Some(facts) = path.metadata().ok().filter(Metadata::is_file) else { return Ok(()) };
        let mut search = Search { target: identity(&facts), folders: HashSet::new() };
        let Some(source) = search.in_command(self) else { return Ok(()) };
        bail!(
            diagnostic!(
                "{option} would replace {}, which this command reads as {source}",
                path.display()
            )
            .hint(format!("give {option} another file"))
        )
    }
}

/// A search for one file, under any of its names.
struct Search {
    target: (u64, u64),
    /// The folders searched so far, since links can form a circle.
    folders: HashSet<(u64, u64)>,
}

impl Search {
    /// Describes the role of the file, if the command reads it.
    fn in_command(&mut self, sources: &Sources) -> Option<&'static str> {
        let Sources { site, operands: words, reads_log, storage } = sources;
        let arguments = Arguments::parse_leniently(words);
        let site_conf = Conf::of_site(site, &Notices::silent()).unwrap_or_default();
        let site_conf = storage.adjust_site(site_conf.clone()).unwrap_or(site_conf);
        let mut conf = settings::generic(&arguments, &site_conf).unwrap_or(site_conf);
        for (name, value) in arguments.all("jobconf").filter_map(|setting| setting.split_once('='))
        {
            // The job itself reports a setting that is not valid.
            let _ = conf.set(name, value);
        }
        let stores = &Stores::new(storage, &conf)
            .or_else(|_| Stores::new(storage, &Conf::default()))
            .ok()?;
        if site.iter().any(|file| self.is_target(file.as_ref())) {
            Some("a --site file")
        } else if *reads_log && self.is_log(words) {
            Some("its log")
        } else if named_files(&arguments, &conf, stores).iter().any(|entry| self.is_under(entry)) {
            Some("a shipped file or a -conf file")
        } else {
            self.is_input(&arguments, &conf, stores).then_some("input")
        }
    }

    fn is_target(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|facts| identity(&facts) == self.target)
    }

    fn is_log(&self, words: &[String]) -> bool {
        let stdin = std::io::stdin().as_fd().try_clone_to_owned().map(File::from);
        stdin.and_then(|file| file.metadata()).is_ok_and(|facts| identity(&facts) == self.target)
            || words.iter().any(|word| self.is_target(word.as_ref()))
    }

    /// Whether the file is `entry`, or is anywhere inside it.
    fn is_under(&mut self, entry: &Entry) -> bool {
        self.is_within(entry, usize::MAX, |_| false)
    }

    fn is_input(&mut self, arguments: &Arguments, conf: &Conf, stores: &Stores) -> bool {
        let depth = if conf.flag(INPUT_RECURSIVE).unwrap_or(false) { usize::MAX } else { 1 };
        let expanded = |list: &str| {
            let mut conf = conf.clone();
            conf.set(INPUT_DIR, list).and_then(|()| conf.text(INPUT_DIR)).unwrap_or_default()
        };
        let lists = Vec::from_iter(
            conf.raw(INPUT_DIR).into_iter().chain(arguments.all("input")).map(expanded),
        );
        let matches = |text| {
            let (root, pattern) =
                stores.split(text).ok().filter(|(root, _)| is_on_this_machine(root))?;
            glob::matches(&root, pattern).ok()
        };
        let patterns = lists.iter().flat_map(|list| glob::split_commas(list));
        patterns.filter_map(matches).flatten().any(|entry| self.is_within(&entry, depth, is_hidden))
    }

    fn is_within(
        &mut self,
        entry: &Entry,
        depth: usize,
        is_skipped: fn(&Location) -> bool,
    ) -> bool {
        let Some(Ok(facts)) = entry.location.local_path().map(std::fs::metadata) else {
            return false;
        };
        if !facts.is_dir() {
            return identity(&facts) == self.target;
        } else if depth == 0 || !self.folders.insert(identity(&facts)) {
            return false;
        }
        let children = entry.location.list().unwrap_or_default();
        let mut read = children.iter().filter(|child| !is_skipped(&child.location));
        read.any(|child| self.is_within(child, depth - 1, is_skipped))
    }
}

/// Only such a store can hold the local file that an option would write.
fn is_on_this_machine(location: &Location) -> bool {
    location.local_path().is_some()
}

/// The files and folders that a job ships or takes settings from.
fn named_files(arguments: &Arguments, conf: &Conf, stores: &Stores) -> Vec<Entry> {
    let local_stores = &stores.with_local_default();
    let values = |option| arguments.all(option).map(str::to_owned);
    let local = LOCAL.into_iter().flat_map(values).map(|list| (local_stores, list));
    let properties = CACHED_PROPERTIES.into_iter().filter_map(|name| conf.text(name).ok());
    let cached = CACHED.into_iter().flat_map(values).chain(properties).map(|list| (stores, list));
    let mut paths = Vec::new();
    for (stores, list) in local.chain(cached) {
        let entries = list.split(',').filter_map(|entry| entry.trim().split('#').next());
        // The value of -conf is one path, whatever it holds.
        let locations = entries.chain([&*list]).filter_map(|text| stores.locate(text).ok());
        paths.extend(locations.filter(is_on_this_machine).filter_map(|path| path.entry().ok()));
    }
    paths
}
