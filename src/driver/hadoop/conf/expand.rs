//! `${name}` in property values (`Configuration.substituteVars`).

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::driver::base::diagnostic::diagnostic;

const MOST_REPLACEMENTS: usize = 20;
/// A few nested references can double a value twenty times over.
const LONGEST_VALUE: usize = 16 << 20;

pub type Environment = BTreeMap<OsString, OsString>;

/// The properties that a reference can name.
pub trait RawValues {
    fn raw(&self, name: &str) -> Option<&str>;
}

/// Where a value is expanded. A task has a different environment and folder from the client's.
pub struct Scope<'a> {
    pub conf: &'a dyn RawValues,
    pub task: Option<(&'a Environment, &'a Path)>,
}

/// The user's name. It comes from the environment, because a static program cannot ask the system's
/// user database.
pub fn user_name() -> String {
    let named =
        ["HADOOP_USER_NAME", "USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
    named.unwrap_or_else(|| match rustix::process::getuid().as_raw() {
        0 => "root".to_owned(),
        id => id.to_string(),
    })
}

impl<'a> Scope<'a> {
    pub fn client(conf: &'a dyn RawValues) -> Self {
        Self { conf, task: None }
    }

    pub fn expand(&self, value: &str) -> Result<String> {
        let mut text = value.to_owned();
        for _ in 0..MOST_REPLACEMENTS {
            let Some(reference) = first_reference(&text) else { return Ok(text) };
            let name = &text[reference.start + 2..reference.end - 1];
            let Some(replacement) = self.look_up(name) else { return Ok(text) };
            if replacement.contains(&text[reference.clone()]) {
                return Ok(value.to_owned());
            }
            text.replace_range(reference, &replacement);
            ensure!(text.len() <= LONGEST_VALUE, "{value:?} expands to more than 16 MiB");
        }
        bail!(
            diagnostic!("{value:?} needs {MOST_REPLACEMENTS} replacements or more")
                .hint("look for properties that refer to each other")
        )
    }

    fn look_up(&self, name: &str) -> Option<String> {
        let property = || self.conf.raw(name).map(str::to_owned);
        let Some(variable) = name.strip_prefix("env.") else {
            return self.system_property(name).or_else(property);
        };
        let value = match variable.split_once('-') {
            None => self.variable(variable),
            Some((variable, default)) => match variable.strip_suffix(':') {
                Some(variable) => self.variable(variable).filter(|value| !value.is_empty()),
                None => self.variable(variable),
            }
            .or_else(|| Some(default.to_owned())),
        };
        value.or_else(property)
    }

    fn variable(&self, name: &str) -> Option<String> {
        match self.task {
            Some((environment, _)) => environment.get(&OsString::from(name)).cloned(),
            None => std::env::var_os(name),
        }
        .map(|value| value.to_string_lossy().into_owned())
    }

    fn system_property(&self, name: &str) -> Option<String> {
        let folder = || self.task.map(|(_, folder)| folder.to_owned());
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Some(match name {
            "user.name" => user_name(),
            "user.home" => self.variable("HOME")?,
            "user.dir" => text(&folder().or_else(|| std::env::current_dir().ok())?),
            "java.io.tmpdir" => text(&folder().map_or("/tmp".into(), |folder| folder.join("tmp"))),
            "file.separator" => "/".to_owned(),
            "path.separator" => ":".to_owned(),
            "line.separator" => "\n".to_owned(),
            "os.name" => "Linux".to_owned(),
            _ => return None,
        })
    }
}

/// The first `${name}` whose name has no space, `$` or `}`.
fn first_reference(text: &str) -> Option<Range<usize>> {
    text.match_indices("${").find_map(|(start, _)| {
        let name = &text[start + 2..];
        let length = name.find([' ', '$', '}'])?;
        (length > 0 && name[length..].starts_with('}')).then_some(start..start + length + 3)
    })
}
