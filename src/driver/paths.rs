//! Hadoop's paths and URIs as local paths.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};

/// The path in `text`, which may be written `file:/path` or `file:///path`.
pub fn without_scheme(text: &str) -> Result<&str> {
    ensure!(
        !text.is_empty(),
        "a path is empty\nhint: look for a doubled comma or an unset shell variable"
    );
    let is_scheme = |word: &str| {
        word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+.-".contains(&byte))
    };
    match text.split_once(':') {
        Some(("file", rest)) => match rest.strip_prefix("//") {
            None => Ok(rest),
            Some(path) if path.starts_with('/') => Ok(path),
            Some(_) => bail!("{text} names a host\nhint: a local path is written file:///path"),
        },
        Some((scheme, rest)) if rest.starts_with('/') && is_scheme(scheme) => {
            bail!(
                "streamrun has no {scheme}: file system for {text}\nhint: run the job on the cluster with `streamrun submit`, or copy the data here with `hadoop fs -get`"
            )
        }
        _ => Ok(text),
    }
}

/// Like Hadoop, resolves `..` in the text, whatever links lie on the way.
pub fn absolute(path: impl AsRef<Path>) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
    }
    Ok(resolved)
}

pub fn local(text: &str) -> Result<PathBuf> {
    absolute(without_scheme(text)?)
}

pub fn uri(path: &Path) -> String {
    format!("file:{}", path.display())
}
