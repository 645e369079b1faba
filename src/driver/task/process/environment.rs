//! The environment that a task's program sees.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::shipped::Shipped;
use crate::driver::base::{java, secrets};
use crate::driver::hadoop::conf::{Conf, Environment, Scope, user_name};
use crate::driver::task::packages::path_without_environments;
use crate::properties::{ADDED_ENVIRONMENT, CHILD_ENV, TRUNCATE_LIMIT, old_name};
use crate::protocol::variable_name;

/// The variables that YARN passes on to a container. `HOME` is added, because an interpreter
/// installed for one user needs it.
const INHERITED: [&str; 10] = [
    "PATH",
    "LANG",
    "TZ",
    "HOME",
    "JAVA_HOME",
    "HADOOP_HOME",
    "HADOOP_CONF_DIR",
    "HADOOP_COMMON_HOME",
    "HADOOP_HDFS_HOME",
    "HADOOP_YARN_HOME",
];

/// `streamrun exec` keeps here the Java option that stops a real Hadoop client.
pub const JAVA_GUARD: &str = "STREAMRUN_JAVA_GUARD";

/// How much of the caller's environment the tasks see.
pub struct Client {
    /// With `-jt local`, tasks have the caller's whole environment.
    pub is_local: bool,
    /// Python finds neither the caller's virtualenv nor their user packages.
    pub hides_packages: bool,
    /// The driver uses S3, so tasks get its keys only if the job hands them on, as by `-cmdenv`.
    pub hides_s3_keys: bool,
    pub shipped: Arc<Shipped>,
}

/// The part of the environment that all attempts of one phase share.
pub struct EnvRules {
    /// The environment of Hadoop's Java process, in which the program is looked for.
    container: Environment,
    value_limit: Option<usize>,
    hides_s3_keys: bool,
    shipped: Arc<Shipped>,
}

/// The working folder and environment variables of one attempt.
pub struct TaskEnv {
    pub folder: PathBuf,
    pub variables: Environment,
    pub search_path: Option<OsString>,
    pub shipped: Arc<Shipped>,
}

impl EnvRules {
    /// `property` is the one that lists the phase's variables, such as `mapreduce.map.env`.
    pub fn new(conf: &Conf, property: &str, client: &Client) -> Result<Self> {
        let is_local = client.is_local;
        let inherits = |(name, _): &(OsString, OsString)| {
            let is_hidden = client.hides_s3_keys && is_s3_key(&name.to_string_lossy());
            is_local && !is_hidden || INHERITED.iter().any(|known| name == known)
        };
        let mut container: Environment = std::env::vars_os().filter(inherits).collect();
        if !is_local {
            container.extend(["USER", "LOGNAME"].map(|name| (name.into(), user_name().into())));
            container.insert("SHELL".into(), "/bin/bash".into());
            if let Some(guard) = std::env::var_os(JAVA_GUARD) {
                container.insert("JAVA_TOOL_OPTIONS".into(), guard);
            }
        }
        if client.hides_packages {
            container.insert("PATH".into(), path_without_environments());
            container.insert("PYTHONNOUSERSITE".into(), "1".into());
        }
        let list = conf.get(property)?.or(conf.get(CHILD_ENV)?).unwrap_or_default();
        let listed = list.split(',').filter_map(|setting| setting.trim().split_once('='));
        let singles = conf.all().filter_map(|(name, value)| {
            Some((name.strip_prefix(property)?.strip_prefix('.')?, value))
        });
        for (name, value) in listed.chain(singles) {
            let value = substitute(&Scope::client(conf).expand(value)?, &container);
            container.insert(name.into(), value);
        }
        for (name, value) in &container {
            secrets::learn_setting(&name.to_string_lossy(), &value.to_string_lossy());
        }
        let value_limit =
            conf.integer::<i32>(TRUNCATE_LIMIT)?.and_then(|limit| limit.try_into().ok());
        Ok(Self {
            container,
            value_limit,
            hides_s3_keys: client.hides_s3_keys,
            shipped: client.shipped.clone(),
        })
    }

    /// `own` holds the attempt's own properties, which appear under their old names too.
    pub fn task_env(
        &self,
        job: &Conf,
        own: &[(&str, String)],
        folder: PathBuf,
        temporary: &Path,
    ) -> Result<TaskEnv> {
        let mut conf = job.clone();
        own.iter().for_each(|(name, value)| conf.set_in_task(name, value));
        let mut container = self.container.clone();
        container.insert("PWD".into(), folder.clone().into());
        let scope = Scope { conf: &conf, task: Some((&container, &folder)) };

        let mut variables = container.clone();
        let old = own.iter().filter_map(|(name, value)| Some((old_name(name)?, &**value)));
        let shown = conf.all().filter(|(name, _)| !(self.hides_s3_keys && is_s3_key(name)));
        for (name, value) in shown.chain(old) {
            let value = scope.expand(value).with_context(|| format!("property {name}"))?;
            let value =
                self.value_limit.map_or_else(|| value.clone(), |limit| java::cut(&value, limit));
            variables.insert(variable_name(name).into(), value.into());
        }
        let added = scope.expand(conf.raw(ADDED_ENVIRONMENT).unwrap_or_default())?;
        let settings = added.split(' ').filter_map(|setting| setting.split_once('='));
        variables.extend(
            settings
                .filter(|(name, _)| !name.is_empty())
                .map(|(name, value)| (name.into(), value.into())),
        );
        variables.insert("TMPDIR".into(), temporary.into());
        Ok(TaskEnv {
            search_path: container.remove(OsStr::new("PATH")),
            folder,
            variables,
            shipped: self.shipped.clone(),
        })
    }
}

/// Whether a variable or a property holds credentials for S3.
fn is_s3_key(name: &str) -> bool {
    let variables = ["_ACCESS_KEY_ID", "_SECRET_ACCESS_KEY", "_TOKEN"];
    let properties = [".access.key", ".secret.key", ".session.token", "AccessKeyId", "AccessKey"];
    name.starts_with("AWS_") && variables.iter().any(|end| name.ends_with(end))
        || name.starts_with("fs.s3") && properties.iter().any(|end| name.ends_with(end))
}

/// Replaces each `$NAME` by its value, as YARN does when it starts a container.
fn substitute(text: &str, environment: &Environment) -> OsString {
    let mut pieces = text.split('$');
    let mut value = OsString::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let length =
            piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        match &piece[..length] {
            "" => value.push("$"),
            // The task runs in its own folder, so `.` names that folder.
            "PWD" => value.push("."),
            name => value.extend(environment.get(OsStr::new(name)).cloned()),
        }
        value.push(&piece[length..]);
    }
    value
}
