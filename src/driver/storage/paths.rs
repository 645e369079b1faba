//! Hadoop's paths and URIs as local paths.
//!
//! Under `streamrun exec` one local folder, the DFS root, stands in for HDFS. No HDFS path leads
//! out of it: a `..` above the root is refused, and so is a symbolic link inside it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::hadoop::conf::user_name;

pub const DEFAULT_FS: &str = "fs.defaultFS";
/// Set under `exec`, to the DFS root.
pub const DFS_ROOT: &str = "STREAMRUN_DFS_ROOT";
/// How the DFS root calls itself. Nothing listens there, and any other name node means the same.
pub const NAME_NODE: &str = "hdfs://localhost:8020";
/// HDFS keeps this top-level name from its users, so `exec` can keep its own files under it.
pub const RESERVED: &str = ".reserved";

#[derive(Clone, Copy, PartialEq)]
pub enum FileSystem {
    Local,
    Dfs(&'static Path),
}

impl FileSystem {
    /// The stand-in for HDFS, if there is one.
    pub fn dfs() -> Option<Self> {
        static ROOT: LazyLock<Option<PathBuf>> =
            LazyLock::new(|| absolute(std::env::var_os(DFS_ROOT)?).ok());
        ROOT.as_deref().map(Self::Dfs)
    }

    /// The file system of paths that name none, given the value of `fs.defaultFS`.
    pub fn by_default(setting: &str) -> Self {
        Self::dfs().filter(|_| setting.starts_with("hdfs:")).unwrap_or(Self::Local)
    }

    /// The file system that `text` names, or else this one, and the path in it.
    pub fn split(self, text: &str) -> Result<(Self, &str)> {
        ensure!(
            !text.is_empty(),
            diagnostic!("a path is empty")
                .hint("look for a doubled comma or an unset shell variable")
        );
        let is_scheme = |word: &str| {
            word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+.-".contains(&byte))
        };
        match (text.split_once(':'), Self::dfs()) {
            (Some(("file", rest)), _) => match rest.strip_prefix("//") {
                None => Ok((Self::Local, rest)),
                Some(path) if path.starts_with('/') => Ok((Self::Local, path)),
                Some(_) => bail!(
                    diagnostic!("{text} names a host").hint("a local path is written file:///path")
                ),
            },
            (Some(("hdfs", rest)), Some(dfs)) if rest.starts_with('/') => {
                let Some(rest) = rest.strip_prefix("//") else { return Ok((dfs, rest)) };
                Ok((dfs, rest.find('/').map_or(".", |after_host| &rest[after_host..])))
            }
            (Some((scheme, rest)), _) if rest.starts_with('/') && is_scheme(scheme) => {
                bail!(diagnostic!("streamrun has no {scheme}: file system for {text}").hint(
                    "run the job on the cluster with `streamrun submit`, or copy the data here \
                     with `hadoop fs -get`"
                ))
            }
            _ => Ok((self, text)),
        }
    }

    /// Where `/` is.
    pub fn top(self) -> &'static Path {
        match self {
            Self::Local => Path::new("/"),
            Self::Dfs(root) => root,
        }
    }

    /// Where relative paths start: on HDFS, the user's home.
    pub fn working_folder(self) -> Result<PathBuf> {
        match self {
            Self::Local => Ok(std::env::current_dir()?),
            Self::Dfs(root) => self.join(root.join("user"), user_name().as_ref()),
        }
    }

    /// Like Hadoop, resolves `..` in the text, whatever links lie on the way.
    pub fn join(self, mut folder: PathBuf, path: &Path) -> Result<PathBuf> {
        for component in path.components() {
            let is_valid = match component {
                Component::ParentDir => folder != self.top(),
                _ => !component.as_os_str().as_encoded_bytes().contains(&b':'),
            };
            ensure!(
                is_valid || self == Self::Local,
                diagnostic!("{} is not a valid DFS filename", path.display())
                    .hint("it may hold no colon, and no .. that leads above /")
            );
            match component {
                Component::RootDir => folder = self.top().to_owned(),
                Component::ParentDir => _ = folder.pop(),
                Component::Normal(name) => folder.push(name),
                _ => {}
            }
        }
        Ok(folder)
    }

    /// The local path for a path in this file system. It has yet to pass [`Self::check`].
    pub fn place(self, path: &str) -> Result<PathBuf> {
        let start = if path.starts_with('/') { PathBuf::new() } else { self.working_folder()? };
        self.join(start, path.as_ref())
    }

    /// The file system and the checked local path for `text`.
    pub fn resolve(self, text: &str) -> Result<(Self, PathBuf)> {
        let (system, path) = self.split(text)?;
        let path = system.place(path)?;
        system.check(&path).map(|()| (system, path))
    }

    /// Fails if opening `path` could reach anything that is not this file system's.
    pub fn check(self, path: &Path) -> Result<()> {
        let Self::Dfs(root) = self else { return Ok(()) };
        ensure!(
            !self.is_reserved(path),
            diagnostic!("/{RESERVED} is reserved, as on HDFS").hint("use another name")
        );
        match path.ancestors().take_while(|&up| up != root).find(|up| up.is_symlink()) {
            Some(link) => bail!(
                diagnostic!("{} is a symbolic link, which HDFS does not have", link.display())
                    .hint("copy the data in with `hadoop fs -put`, or name it as file:///path")
            ),
            None => Ok(()),
        }
    }

    pub(super) fn is_reserved(self, path: &Path) -> bool {
        matches!(self, Self::Dfs(root) if path.starts_with(root.join(RESERVED)))
    }

    /// In byte order, as HDFS lists them. Each has yet to pass [`Self::check`].
    pub fn children(self, folder: &Path) -> Result<Vec<PathBuf>> {
        self.check(folder)?;
        let listed =
            folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> =
            listed.with_context(|| format!("cannot list {}", folder.display()))?;
        // On a cluster, HDFS is not among the client's own files.
        let root = Self::dfs().map(Self::top);
        paths.retain(|path| !self.is_reserved(path) && Some(&**path) != root);
        paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        Ok(paths)
    }

    /// The absolute path that a local one has in this file system.
    pub fn inner(self, path: &Path) -> String {
        format!("/{}", path.strip_prefix(self.top()).unwrap_or(path).display())
    }
}

/// Like Hadoop, resolves `..` in the text, whatever links lie on the way.
pub fn absolute(path: impl AsRef<Path>) -> Result<PathBuf> {
    FileSystem::Local.join(PathBuf::new(), &std::path::absolute(path)?)
}

/// The device and inode, which all the names of one file share.
pub fn identity(facts: &Metadata) -> (u64, u64) {
    (facts.dev(), facts.ino())
}

/// The local path for a job's output.
pub fn local(text: &str) -> Result<PathBuf> {
    Ok(FileSystem::dfs().unwrap_or(FileSystem::Local).resolve(text)?.1)
}

pub fn uri(path: &Path) -> String {
    match FileSystem::dfs().filter(|dfs| path.starts_with(dfs.top())) {
        Some(dfs) => format!("{NAME_NODE}{}", dfs.inner(path)),
        None => format!("file:{}", path.display()),
    }
}
