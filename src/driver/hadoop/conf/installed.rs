//! The settings of the Hadoop client on this machine, which say how to reach a real cluster.
//!
//! They are kept apart from a job's properties, so they never reach a task or the history.

use std::path::PathBuf;

use anyhow::Result;

use super::Conf;
use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::base::notices::Notices;

pub const CONF_DIR: &str = "HADOOP_CONF_DIR";

/// The folder in which Hadoop's own scripts would look for the settings.
pub fn conf_dir() -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    named(CONF_DIR).or_else(|| Some(named("HADOOP_HOME")?.join("etc/hadoop")))
}

impl Conf {
    /// These properties, on top of those in the client's `core-site.xml` and `hdfs-site.xml`.
    pub fn over_installed(&self) -> Result<Self> {
        let mut conf = Self::new(&Notices::silent());
        let files = ["core-site.xml", "hdfs-site.xml"].map(|name| Some(conf_dir()?.join(name)));
        for file in files.into_iter().flatten().filter(|file| file.exists()) {
            conf.load(&file).map_err(|error| {
                Diagnostic::of(&error).hint(format!(
                    "point {CONF_DIR} at a folder with valid files that have no <include>"
                ))
            })?;
        }
        self.given().for_each(|(name, value)| conf.set_in_task(name, value));
        Ok(conf)
    }
}
