//! Job settings, as Hadoop passes them in the environment.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

use crate::error::{Result, parse};
use crate::properties::{
    INPUT_FILE, INPUT_START, TASK_ID, TASK_PARTITION, current_name, fallback, old_name,
};
use crate::protocol::variable_name;

/// A snapshot of the job's properties. In a shell pipe, `my_limit=3 mapper` sets `my.limit`.
///
/// ```
/// let outcome = streamrun::testing::feed("").set("my.limit", "3").run(|task| {
///     let limit: u32 = task.config.parse("my.limit")?.unwrap_or(10);
///     Ok(task.output.emit("limit", limit)?)
/// })?;
/// assert_eq!(outcome.output, "limit\t3\n");
/// # streamrun::Result::Ok(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Config {
    variables: HashMap<String, String>,
}

impl Config {
    /// Reads the process's environment.
    #[doc(hidden)]
    pub fn from_env() -> Self {
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        Self { variables }
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.variables.insert(variable_name(name), value.to_owned());
    }

    /// Returns a property's value, given its current or its deprecated name. An empty value counts
    /// as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        let name = current_name(name);
        let lookup = |name| self.variables.get(&variable_name(name));
        let value = lookup(name).or_else(|| lookup(old_name(name)?))?;
        Some(value.as_str()).filter(|value| !value.is_empty())
    }

    /// A property's value, trimmed and parsed. The error names the property.
    pub fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>> {
        let parsed = self.get(name).map(|value| parse(value.trim().as_bytes()));
        parsed.transpose().map_err(|error| format!("property {name}: {error}").into())
    }

    /// Whether a property is `true`, in any letter case. An unset property is false, and any value
    /// other than `true` or `false` is an error.
    pub fn flag(&self, name: &str) -> Result<bool> {
        match self.get(name).map(|value| value.trim().to_ascii_lowercase()).as_deref() {
            None | Some("false") => Ok(false),
            Some("true") => Ok(true),
            Some(other) => {
                Err(format!("property {name} is {other:?}; set it to true or false").into())
            }
        }
    }

    /// Whether a driver or a cluster started this task, as opposed to a shell pipe.
    pub fn in_job(&self) -> bool {
        self.get(TASK_ID).is_some()
    }

    /// The URI of the file that a mapper's split is in.
    pub fn input_file(&self) -> Option<&str> {
        self.get(INPUT_FILE)
    }

    /// The offset in that file at which the split starts.
    pub fn input_start(&self) -> Option<u64> {
        self.get(INPUT_START)?.parse().ok()
    }

    /// The task's number among the maps or among the reducers.
    pub fn partition(&self) -> Option<u32> {
        self.get(TASK_PARTITION)?.parse().ok()
    }

    /// The separator of one of the task's pipes, which is a tab unless `property` is set.
    pub(crate) fn separator(&self, property: &str) -> Vec<u8> {
        let separator = self.get(property).or(fallback(property));
        separator.unwrap_or_default().into()
    }
}
