//! Python packages that only the caller has. A task inherits `PATH` and `HOME`, so it finds them
//! here, but it would not on a cluster's node.

use std::env;
use std::path::{Path, PathBuf};

/// Describes where the caller keeps packages of their own, if anywhere.
pub fn own_packages() -> Option<String> {
    let environment = search_path().into_iter().find(|folder| is_in_environment(folder));
    let environment = environment.and_then(|bin| Some(bin.parent()?.to_owned()));
    environment
        .map(|folder| format!("the virtualenv {}", folder.display()))
        .or_else(|| Some(format!("the user packages in {}", user_site()?.display())))
}

/// The caller's `PATH` without the folders of virtualenvs.
pub(super) fn path_without_environments() -> std::ffi::OsString {
    let kept = search_path().into_iter().filter(|folder| !is_in_environment(folder));
    env::join_paths(kept).unwrap_or_default()
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// A conda environment counts too, unless it holds this machine's only Python.
fn is_in_environment(bin: &Path) -> bool {
    let has = |bin: &Path, mark| bin.parent().is_some_and(|top| top.join(mark).exists());
    let is_plain_python = |other: &PathBuf| {
        other.join("python3").is_file() && !has(other, "conda-meta") && !has(other, "pyvenv.cfg")
    };
    has(bin, "pyvenv.cfg") || has(bin, "conda-meta") && search_path().iter().any(is_plain_python)
}

/// The first folder in which `pip install --user` has put something, on Linux or macOS.
fn user_site() -> Option<PathBuf> {
    let home = PathBuf::from(env::var_os("HOME")?);
    let layouts = [(".local/lib", "site-packages"), ("Library/Python", "lib/python/site-packages")];
    let sites = layouts.into_iter().flat_map(|(versions, site)| {
        let versions = home.join(versions).read_dir().into_iter().flatten().flatten();
        versions.map(move |version| version.path().join(site))
    });
    sites.filter(|site| site.read_dir().is_ok_and(|mut entries| entries.next().is_some())).min()
}
