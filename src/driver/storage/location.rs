//! A path together with the store that it is in (Hadoop's qualified `Path`).

use std::ffi::OsStr;
use std::hash::{Hash, Hasher};
use std::io::Read;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use anyhow::{Context, Result, bail, ensure};

use super::disk::Disk;
use super::status::Status;
use super::store::Store;
use super::stream::Reader;
use crate::driver::base::diagnostic::diagnostic;

#[derive(Clone)]
pub struct Location {
    store: Arc<dyn Store>,
    /// This is absolute, and holds no `.` or `..`.
    path: PathBuf,
}

/// A path that exists, with the status that it had when it was listed.
#[derive(Clone)]
pub struct Entry {
    pub location: Location,
    pub status: Status,
}

impl Location {
    pub(super) fn root_of(store: Arc<dyn Store>) -> Self {
        Self { store, path: "/".into() }
    }

    /// A path on this machine. A relative one starts in the current folder.
    pub fn local(path: impl AsRef<Path>) -> Result<Self> {
        Self::root_of(Arc::new(Disk::Local { dfs_root: None })).join(std::path::absolute(path)?)
    }

    /// The `/` of the stand-in for HDFS that is kept in the local folder `root`.
    pub fn dfs(root: PathBuf) -> Self {
        Self::root_of(Arc::new(Disk::Dfs { root }))
    }

    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    /// The path within the store.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The last name of the path, which is empty for `/`.
    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    pub fn uri(&self) -> String {
        format!("{}{}", self.store.uri_prefix(), self.path.display())
    }

    /// Whether this is a `file:` path.
    pub fn is_local(&self) -> bool {
        self.store.uri_prefix() == Disk::LOCAL_PREFIX
    }

    /// Where this lies on this machine, if its store keeps its files here.
    pub fn local_path(&self) -> Option<PathBuf> {
        self.store.local_path(&self.path)
    }

    pub fn is_in_store_of(&self, other: &Self) -> bool {
        self.store.identity() == other.store.identity()
    }

    /// Whether this is `folder` or lies below it, judged by the two paths alone.
    pub fn starts_with(&self, folder: &Self) -> bool {
        self.is_in_store_of(folder) && self.path.starts_with(&folder.path)
    }

    /// Whether this seems to be `folder` or to lie below it, although the two URIs name their
    /// servers differently. One name node goes by many names.
    pub fn seems_within(&self, folder: &Self) -> bool {
        let time = |place: &Self| Some(place.status().ok()??.modified);
        self.store.has_hdfs_names()
            && folder.store.has_hdfs_names()
            && self.path.starts_with(&folder.path)
            && time(&self.with_path(folder.path.clone())) == time(folder)
    }

    /// The one name that all the names of this path share: links are followed, and a path that
    /// lies on this machine becomes a local one. Returns none if such a path does not exist.
    pub fn canonical(&self) -> Option<Self> {
        match self.local_path() {
            Some(path) => Self::local(path.canonicalize().ok()?).ok(),
            None => Some(self.clone()),
        }
    }

    pub fn parent(&self) -> Option<Self> {
        self.path.parent().map(|path| self.with_path(path.to_owned()))
    }

    /// This location, and then each folder above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    fn with_path(&self, path: PathBuf) -> Self {
        Self { store: self.store.clone(), path }
    }

    /// Like Hadoop, this resolves `..` in the text, whatever links lie on the way.
    pub fn join(&self, path: impl AsRef<Path>) -> Result<Self> {
        let (mut joined, path) = (self.path.clone(), path.as_ref());
        for component in path.components() {
            let is_valid_on_hdfs = match component {
                Component::ParentDir => joined.pop(),
                Component::CurDir => true,
                Component::Prefix(_) | Component::RootDir | Component::Normal(_) => {
                    joined.push(component);
                    !component.as_os_str().as_encoded_bytes().contains(&b':')
                }
            };
            ensure!(
                is_valid_on_hdfs || !self.store.has_hdfs_names(),
                diagnostic!("{} is not a valid DFS filename", path.display())
                    .hint("it may hold no colon, and no .. that leads above /")
            );
        }
        Ok(self.with_path(joined))
    }

    /// The place of `path` in this store. A relative path starts in the store's working folder.
    pub fn resolve(&self, path: &str) -> Result<Self> {
        if path.starts_with('/') {
            return self.join(path);
        }
        self.join(self.store.working_folder()?)?.join(path)
    }

    /// Returns none if the path does not exist.
    pub fn status(&self) -> io::Result<Option<Status>> {
        self.store.status(&self.path)
    }

    /// Fails if the path does not exist.
    pub fn entry(self) -> Result<Entry> {
        let status = self.status().with_context(|| format!("cannot read {self}"))?;
        let status = status.with_context(|| format!("{self} does not exist"))?;
        Ok(Entry { location: self, status })
    }

    /// The entries of this folder whose names are `wanted`, in byte order, as HDFS lists them.
    pub fn list_matching(&self, wanted: &dyn Fn(&OsStr) -> bool) -> io::Result<Vec<Entry>> {
        let mut listed = self.store.list(&self.path, wanted)?;
        listed.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        let entry =
            |(name, status)| Entry { location: self.with_path(self.path.join(name)), status };
        Ok(listed.into_iter().map(entry).collect())
    }

    /// All the entries of this folder, in byte order.
    pub fn list(&self) -> Result<Vec<Entry>> {
        self.list_matching(&|_| true).with_context(|| format!("cannot list {self}"))
    }
}

impl Entry {
    /// Reads from the start of `range`, and on past its end if need be: see [`Store::open`].
    pub fn open(&self, range: Range<u64>) -> io::Result<Box<dyn Reader>> {
        self.location.store.open(&self.location.path, &self.status, range)
    }

    pub fn open_whole(&self) -> io::Result<Box<dyn Reader>> {
        self.open(0..self.status.length)
    }

    /// Up to `most` bytes from the start of a file. Anything but a file has none, since opening a
    /// named pipe would block.
    pub fn head(&self, most: u64) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        if self.status.is_file() {
            self.open(0..most.min(self.status.length))?.take(most).read_to_end(&mut head)?;
        }
        Ok(head)
    }

    /// Prepares the entry of an input file for [`Self::check_unchanged`].
    pub fn with_version(mut self) -> Self {
        self.location.store.complete_version(&self.location.path, &mut self.status);
        self
    }

    /// Fails the job unless the file is still the one that was listed, or that one with more at
    /// its end.
    ///
    /// Each map opens its file anew, and a mapper may read spliced pages of it until it exits. So
    /// a map has read the planned bytes only if the file passes this check after the map has ended.
    pub fn check_unchanged(&self) -> Result<()> {
        let Self { location, status } = self;
        let change = location.store.change_since(&location.path, status);
        match change.with_context(|| format!("cannot read {location}"))? {
            Some(change) => bail!(
                diagnostic!("{location} {change} during the job")
                    .hint("run on a copy, or when nothing writes to it")
                    .abort_job()
            ),
            None => Ok(()),
        }
    }
}

/// Shows the path on this machine if there is one, and otherwise the URI.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.local_path() {
            Some(path) => path.display().fmt(formatter),
            None => self.uri().fmt(formatter),
        }
    }
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        self.is_in_store_of(other) && self.path == other.path
    }
}

impl Eq for Location {}

impl Hash for Location {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.path.hash(hasher);
    }
}
