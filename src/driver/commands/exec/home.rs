//! The DFS root, and the `HADOOP_HOME` that is kept in its reserved folder.
//!
//! The home outlives the command. Were it removed, a process left in the background would find
//! the next `hadoop` on its `PATH`, which may be a real cluster's.

use std::ffi::OsString;
use std::fs::{
    Permissions, {self},
};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::fs::Access;

use super::admin::DAEMON_SCRIPTS;
use super::java_guard;
use super::stand_in::PROGRAMS;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::shell;
use crate::driver::hadoop::conf::{CONF_DIR, conf_dir};
use crate::driver::storage::{DFS_ROOT, Location, REAL_STORAGE, RESERVED};
use crate::driver::task::process::JAVA_GUARD;

/// Every name under which scripts and mrjob look for an installation.
pub const HOMES: [&str; 7] = [
    "HADOOP_HOME",
    "HADOOP_PREFIX",
    "HADOOP_INSTALL",
    "HADOOP_COMMON_HOME",
    "HADOOP_HDFS_HOME",
    "HADOOP_MAPRED_HOME",
    "HADOOP_YARN_HOME",
];

/// Scripts expect a login profile to have put the jar's path in one of these.
const JAR_VARIABLES: [&str; 3] = ["HADOOP_STREAMING", "HADOOP_STREAMING_JAR", "STREAMING_JAR"];
/// The placeholder for the streaming jar, which is named after the release that is imitated.
pub const JAR: &str = "share/hadoop/tools/lib/hadoop-streaming-3.4.2.jar";
/// Its name does not end in `.jar`, so that no script takes it for one of Hadoop's.
const GUARD: &str = "libexec/java-guard";

/// The names of the scripts in the home's `bin`.
pub fn programs() -> impl Iterator<Item = &'static str> {
    PROGRAMS.into_iter().chain(DAEMON_SCRIPTS)
}

pub struct Home {
    root: PathBuf,
    folder: PathBuf,
    plain_path: String,
    /// With `--real-storage`, the root holds nothing but this home.
    is_real: bool,
}

impl Home {
    pub fn install(root: &Path, is_real: bool) -> Result<Self> {
        let install = || {
            fs::create_dir_all(root)?;
            let root = root.canonicalize()?;
            validate_root(&root)?;
            // A rehearsal that is still running must not find its scripts replaced by real ones.
            let folder = root.join(RESERVED).join(if is_real { "real-hadoop" } else { "hadoop" });
            let home = Self { plain_path: plain_path(&folder)?, folder, root, is_real };
            home.write_files()?;
            home.make_usual_folders().map(|()| home)
        };
        install().map_err(|error| {
            let root = root.display();
            anyhow!(
                diagnostic!("cannot keep HDFS in {root}: {error:#}")
                    .hint("give --dfs-root a folder of its own")
            )
        })
    }

    /// The variable that tells a stand-in which storage to use.
    fn variable(&self) -> &'static str {
        if self.is_real { REAL_STORAGE } else { DFS_ROOT }
    }

    fn write_files(&self) -> Result<()> {
        let (root, streamrun) = (quote(&self.root)?, quote(&std::env::current_exe()?)?);
        let variable = self.variable();
        for program in programs() {
            // The root is written here because tasks do not inherit the caller's variables.
            let script = format!(
                "#!/bin/sh\nexport {variable}={root}\nexec {streamrun} exec --stand-in {program} \
                 \"$@\"\n"
            );
            let path = self.folder.join("bin").join(program);
            write(&path, script.as_bytes(), 0o755)?;
            // A search of PATH would silently skip a script that cannot be run.
            rustix::fs::access(&path, Access::EXEC_OK)
                .context("programs cannot be run from there")?;
        }
        write(&self.folder.join(JAR), b"A placeholder: streamrun runs the job itself.\n", 0o644)?;
        write(&self.folder.join(GUARD), &java_guard::jar()?, 0o644)?;
        // These are links, so that a script which looks for the jar with `find` finds only one.
        for (name, target) in [("sbin", "bin"), ("contrib/streaming", "../share/hadoop/tools/lib")]
        {
            link(&self.folder.join(name), target.as_ref())?;
        }
        Ok(())
    }

    /// A path of the home that needs no quoting, in a script or in Java's options.
    pub fn plain_path(&self) -> &str {
        &self.plain_path
    }

    fn make_usual_folders(&self) -> Result<()> {
        let dfs = Location::dfs(self.root.clone());
        for folder in [dfs.resolve(".")?, dfs.resolve("/tmp")?] {
            // If a link or a file is in the way, the command that needs the folder says so.
            let _ = folder.store().make_folders(folder.path());
        }
        Ok(())
    }

    pub fn environment(&self) -> Result<Vec<(&'static str, OsString)>> {
        let inherited = std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        let folders =
            [self.folder.join("bin")].into_iter().chain(std::env::split_paths(&inherited));
        let mut variables = vec![
            ("PATH", std::env::join_paths(folders)?),
            (self.variable(), self.root.clone().into()),
        ];
        // The real settings may lie under the HADOOP_HOME that is about to be replaced.
        if let Some(folder) = conf_dir().filter(|_| self.is_real) {
            variables.push((CONF_DIR, std::path::absolute(folder)?.into()));
        }
        variables.extend(HOMES.map(|name| (name, self.plain_path.clone().into())));
        variables
            .extend(JAR_VARIABLES.map(|name| (name, Path::new(&self.plain_path).join(JAR).into())));
        let guard = format!("-javaagent:{}/{GUARD}", self.plain_path);
        for name in java_guard::VARIABLES {
            let mut options = OsString::from(&guard);
            if let Some(given) = std::env::var_os(name) {
                options.extend([" ".into(), given]);
            }
            variables.push((name, options));
        }
        variables.push((JAVA_GUARD, guard.into()));
        Ok(variables)
    }
}

fn validate_root(root: &Path) -> Result<()> {
    let protected = [("the current folder", Some(".".into())), ("your home", std::env::home_dir())];
    for (name, folder) in protected {
        let folder: Option<PathBuf> = folder.and_then(|folder| folder.canonicalize().ok());
        ensure!(
            folder.is_none_or(|folder| !folder.starts_with(root)),
            "it holds {name}, which `hadoop fs -rm` could then remove"
        );
    }
    let text = root.to_string_lossy();
    ensure!(!text.contains(':'), "its path has a colon, which PATH cannot hold");
    Ok(())
}

/// Returns `folder`, or a link to it in the temporary folder if a shell would need it quoted.
fn plain_path(folder: &Path) -> Result<String> {
    let plain = |path: &Path| {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte);
        path.to_str()
            .filter(|text| text.starts_with('/') && text.bytes().all(is_plain))
            .map(String::from)
    };
    if let Some(path) = plain(folder) {
        return Ok(path);
    }
    let user = rustix::process::geteuid().as_raw();
    let mut hasher = DefaultHasher::new();
    (user, folder).hash(&mut hasher);
    let temporary = plain(&std::env::temp_dir()).unwrap_or_else(|| "/tmp".to_owned());
    let path = format!("{temporary}/streamrun-hadoop-{:016x}", hasher.finish());
    link(path.as_ref(), folder)?;
    // The owner of a link could point it at other programs.
    let is_ours = fs::symlink_metadata(&path)?.uid() == user && fs::read_link(&path)? == folder;
    ensure!(is_ours, "its path needs quoting, and {path} is taken");
    Ok(path)
}

/// Makes a symbolic link, unless an earlier run has made it.
fn link(path: &Path, target: &Path) -> Result<()> {
    fs::create_dir_all(path.with_file_name(""))?;
    match symlink(target, path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        made => made.with_context(|| format!("cannot create {}", path.display())),
    }
}

fn quote(path: &Path) -> Result<String> {
    Ok(shell::quote(path.to_str().with_context(|| format!("{path:?} is not UTF-8"))?))
}

/// Replaces the file by a rename, since another script may be running it.
fn write(path: &Path, contents: &[u8], mode: u32) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let folder = path.with_file_name("");
    fs::create_dir_all(&folder)?;
    let mut file =
        tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
    file.write_all(contents)?;
    Ok(file.into_temp_path().persist(path)?)
}
