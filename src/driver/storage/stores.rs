//! Finds the store that a path or a URI names.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};

use super::disk::{Disk, NAME_NODE};
use super::location::Location;
use super::store::Store;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::hadoop::conf::Conf;
use crate::properties::{BLOCK_SIZE, DEFAULT_FS, FRAMEWORK, TRASH_INTERVAL};

/// `streamrun exec` sets this variable to the DFS root.
pub const DFS_ROOT: &str = "STREAMRUN_DFS_ROOT";
/// `streamrun exec --real-storage` sets this variable instead.
pub const REAL_STORAGE: &str = "STREAMRUN_REAL_STORAGE";
/// `streamrun exec --standalone` sets this variable as well as the DFS root.
pub const STANDALONE: &str = "STREAMRUN_STANDALONE";

/// What decides which stores a command can reach, apart from Hadoop's properties.
#[derive(Clone, Default)]
pub struct StorageOptions {
    /// Under `streamrun exec`, the local folder that stands in for HDFS.
    pub dfs_root: Option<PathBuf>,
    /// Whether this runs under `streamrun exec --real-storage`. There is no DFS root then.
    pub is_real_exec: bool,
    /// Whether this runs under `streamrun exec --standalone`, where bare paths are local.
    pub is_standalone: bool,
    /// The share of `--memory` that each running task has, if the command has a budget.
    pub task_memory: Option<usize>,
}

impl StorageOptions {
    pub fn from_env() -> Self {
        let dfs_root = std::env::var_os(DFS_ROOT).and_then(|root| absolute(root).ok());
        let is_real_exec = dfs_root.is_none() && std::env::var_os(REAL_STORAGE).is_some();
        let is_standalone = dfs_root.is_some() && std::env::var_os(STANDALONE).is_some();
        Self { dfs_root, is_real_exec, is_standalone, ..Self::default() }
    }

    /// The same options, for a command that runs `threads` tasks at once within `memory`.
    pub fn with_budget(&self, memory: usize, threads: usize) -> Self {
        Self { task_memory: Some(memory / threads), ..self.clone() }
    }

    /// The bytes that one open remote file may hold in memory.
    pub fn buffer(&self) -> usize {
        self.task_memory.map_or(usize::MAX, |memory| memory / 8).clamp(256 << 10, 32 << 20)
    }

    pub fn is_under_exec(&self) -> bool {
        self.dfs_root.is_some() || self.is_real_exec
    }

    /// Under plain `exec`, no setting of the site's may turn a script's HDFS paths into local ones.
    pub fn adjust_site(&self, mut site: Conf) -> Result<Conf> {
        if self.is_real_exec {
            let installed = site.over_installed()?;
            for name in [DEFAULT_FS, TRASH_INTERVAL] {
                site.set(name, &installed.text(name)?)?;
            }
        } else if self.is_standalone {
            // Hadoop gives local files blocks of 32 MiB.
            for (name, value) in [(FRAMEWORK, "local"), (BLOCK_SIZE, "33554432")] {
                if site.given().all(|(given, _)| given != name) {
                    site.set(name, value)?;
                }
            }
        } else if self.is_under_exec() && !site.text(DEFAULT_FS)?.starts_with("hdfs:") {
            site.set(DEFAULT_FS, NAME_NODE)?;
        }
        Ok(site)
    }
}

/// The stores that a job or a `hadoop fs` command can reach. Each is known by its root.
#[derive(Clone)]
pub struct Stores {
    local: Location,
    dfs: Option<Location>,
    /// The store of the paths that name none.
    default: Location,
    /// A script's bare paths are never local ones, so they are refused if it has no other default.
    refuses_bare_paths: bool,
    remote: Arc<RemoteStores>,
}

impl Stores {
    /// `fs.defaultFS` names the default store only under `exec` or with `-fs`, so that a job on
    /// local files can be given a cluster's `core-site.xml` unchanged.
    pub fn new(options: &StorageOptions, conf: &Conf) -> Result<Self> {
        let local = Location::root_of(Arc::new(Disk::Local { dfs_root: options.dfs_root.clone() }));
        let mut stores = Self {
            default: local.clone(),
            refuses_bare_paths: false,
            local,
            remote: Arc::new(RemoteStores {
                conf: conf.clone(),
                buffer: options.buffer(),
                roots: Mutex::default(),
            }),
            dfs: options.dfs_root.clone().map(Location::dfs),
        };
        if options.is_under_exec() || conf.has_fs_option() {
            let system = conf.text(DEFAULT_FS)?;
            let (scheme, rest) = system.split_once(':').unwrap_or_default();
            stores.default =
                stores.store_for(scheme, split_authority(rest).0)?.ok_or_else(|| {
                    diagnostic!("-fs {system} names another file system than streamrun has").hint(
                        "give a URI such as hdfs://HOST:8020 or s3a://BUCKET, or leave it out",
                    )
                })?;
            stores.refuses_bare_paths =
                options.is_real_exec && !conf.has_fs_option() && stores.default.is_local();
        }
        Ok(stores)
    }

    /// The root of the store that has this scheme and authority, if streamrun has such a store.
    fn store_for(&self, scheme: &str, authority: &str) -> Result<Option<Location>> {
        Ok(match (scheme, &self.dfs) {
            ("file", _) => Some(self.local.clone()),
            // In a rehearsal, every name node means the stand-in, and nothing remote is reached.
            ("hdfs", Some(dfs)) => Some(dfs.clone()),
            (_, Some(_)) => None,
            (_, None) => self.remote.root(scheme, authority)?,
        })
    }

    /// Whether a path has named S3, whose credentials are then the driver's own.
    pub fn has_used_s3(&self) -> bool {
        self.remote.roots.lock().unwrap().keys().any(|root| root.starts_with("s3"))
    }

    /// The same stores, for paths that are local unless they say otherwise.
    pub fn with_local_default(&self) -> Self {
        Self { default: self.local.clone(), refuses_bare_paths: false, ..self.clone() }
    }

    /// Whether a path that names no store is a path on this machine.
    pub fn has_local_default(&self) -> bool {
        self.default.is_local() && !self.refuses_bare_paths
    }

    /// Whether a path that names no store is in the DFS root of `exec`.
    pub fn imitates_cluster(&self) -> bool {
        self.dfs.as_ref().is_some_and(|dfs| dfs.is_in_store_of(&self.default))
    }

    /// The root of the store of the paths that name none.
    pub fn default_store(&self) -> &Location {
        &self.default
    }

    /// The root of the store that `text` names, and the path or the glob that follows.
    pub fn split<'t>(&self, text: &'t str) -> Result<(Location, &'t str)> {
        let Some(Uri { scheme, authority, path }) = Uri::parse(text)? else {
            ensure!(
                !self.refuses_bare_paths,
                diagnostic!("{text} names no file system, and no {DEFAULT_FS} is set").hint(
                    format!(
                        "point HADOOP_CONF_DIR at the cluster's settings, or give exec --site \
                     {DEFAULT_FS}=URI"
                    )
                )
            );
            return Ok((self.default.clone(), text));
        };
        match self.store_for(scheme, authority).with_context(|| text.to_owned())? {
            Some(root) => Ok((root, path)),
            None => bail!(no_such_store(scheme, text)),
        }
    }

    /// The location that a path or a URI names. It need not exist.
    pub fn locate(&self, text: &str) -> Result<Location> {
        let (root, path) = self.split(text)?;
        root.resolve(path)
    }
}

/// The stores across a network. Each is set up when a path first names it.
#[cfg_attr(not(feature = "remote"), expect(dead_code))]
struct RemoteStores {
    conf: Conf,
    buffer: usize,
    /// The roots by their scheme and authority.
    roots: Mutex<HashMap<String, Location>>,
}

impl RemoteStores {
    fn root(&self, scheme: &str, authority: &str) -> Result<Option<Location>> {
        let (mut roots, key) = (self.roots.lock().unwrap(), format!("{scheme}://{authority}"));
        if !roots.contains_key(&key)
            && let Some(store) = self.open(scheme, authority)?
        {
            roots.insert(key.clone(), Location::root_of(store));
        }
        Ok(roots.get(&key).cloned())
    }

    #[cfg_attr(not(feature = "remote"), expect(unused_variables))]
    fn open(&self, scheme: &str, authority: &str) -> Result<Option<Arc<dyn Store>>> {
        Ok(match scheme {
            #[cfg(feature = "remote")]
            "hdfs" => Some(Arc::new(super::hdfs::Hdfs::new(authority, &self.conf, self.buffer)?)),
            #[cfg(feature = "remote")]
            "s3" | "s3a" | "s3n" => {
                Some(Arc::new(super::s3::S3::new(scheme, authority, &self.conf, self.buffer)?))
            }
            _ => None,
        })
    }
}

struct Uri<'a> {
    scheme: &'a str,
    authority: &'a str,
    path: &'a str,
}

impl<'a> Uri<'a> {
    /// Returns none for a path that has no scheme.
    fn parse(text: &'a str) -> Result<Option<Self>> {
        ensure!(
            !text.is_empty(),
            diagnostic!("a path is empty")
                .hint("look for a doubled comma or an unset shell variable")
        );
        let is_uri = |&(scheme, rest): &(&str, &str)| {
            scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+.-".contains(&byte))
                && (rest.starts_with('/') || scheme == "file")
        };
        let Some((scheme, rest)) = text.split_once(':').filter(is_uri) else { return Ok(None) };
        let (authority, path) = split_authority(rest);
        ensure!(
            scheme != "file" || authority.is_empty() && rest != "//",
            diagnostic!("{text} names a host").hint("a local path is written file:///path")
        );
        Ok(Some(Self { scheme, authority, path }))
    }
}

/// Cuts what follows a scheme's colon into an authority and a path. An authority with no path
/// means the store's working folder.
fn split_authority(rest: &str) -> (&str, &str) {
    let Some(rest) = rest.strip_prefix("//") else { return ("", rest) };
    rest.find('/').map_or((rest, "."), |slash| rest.split_at(slash))
}

fn no_such_store(scheme: &str, text: &str) -> anyhow::Error {
    if !cfg!(feature = "remote") && matches!(scheme, "hdfs" | "s3" | "s3a" | "s3n") {
        return diagnostic!("this build of streamrun has no {scheme}: file system for {text}")
            .hint("build it with the Cargo feature `remote`, which is on by default")
            .into();
    }
    diagnostic!("streamrun has no {scheme}: file system for {text}")
        .hint(
            "run the job on the cluster with `streamrun submit`, or copy the data here with \
             `hadoop fs -get`",
        )
        .into()
}

/// The path in `text`, for a file that can only be local, such as that of `-conf`.
pub fn local_path(text: &str) -> Result<&Path> {
    match Uri::parse(text)? {
        None => Ok(text.as_ref()),
        Some(Uri { scheme: "file", path, .. }) => Ok(path.as_ref()),
        Some(Uri { scheme, .. }) => bail!(no_such_store(scheme, text)),
    }
}

/// Like Hadoop, this resolves `..` in the text, whatever links lie on the way.
pub fn absolute(path: impl AsRef<Path>) -> Result<PathBuf> {
    Ok(Location::local(path)?.path().to_owned())
}
