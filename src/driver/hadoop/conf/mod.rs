//! A job's properties: Hadoop's defaults, the site's settings and the job's own.

mod expand;
mod installed;
mod xml;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use self::expand::RawValues;
pub use self::expand::{Environment, Scope, user_name};
pub use self::installed::{CONF_DIR, conf_dir};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::{java, secrets};
use crate::properties::{DEFAULT_FS, PROPERTIES, SENSITIVE_KEYS, current_name, fallback, find};

/// Properties by their current names. Values are stored as given, and expanded when read.
#[derive(Clone, Default)]
pub struct Conf {
    values: BTreeMap<String, String>,
    /// What `--site` set: the cluster's own settings, below the job's.
    site: BTreeMap<String, String>,
    /// The names that a file has marked `<final>`.
    finals: BTreeSet<String>,
    /// Whether `-fs` was given.
    has_fs_option: bool,
    notices: Notices,
}

impl Conf {
    /// Hadoop's defaults, for the job that owns `notices`.
    pub fn new(notices: &Notices) -> Self {
        Self { notices: notices.clone(), ..Self::default() }
    }

    /// The notices of the job that these properties belong to.
    pub fn notices(&self) -> &Notices {
        &self.notices
    }

    /// The settings of the imitated cluster, each `NAME=VALUE` or an XML file.
    pub fn of_site(settings: &[String], notices: &Notices) -> Result<Self> {
        let mut conf = Self::new(notices);
        for setting in settings {
            match setting.split_once('=') {
                Some((name, value)) if !Path::new(setting).is_file() => conf.set(name, value)?,
                _ => conf
                    .load(Path::new(setting))
                    .context("--site takes NAME=VALUE or an XML file")?,
            }
        }
        Ok(Self { values: BTreeMap::new(), site: conf.values, ..conf })
    }

    /// Sets a property. An empty value unsets it, because on Hadoop such a value never reaches a
    /// task, which sees the default instead.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let name = current_name(java::trim(name));
        let forbidden =
            |c| matches!(c, '\0'..' ' | '\u{FFFE}' | '\u{FFFF}') && !"\t\n\r".contains(c);
        ensure!(
            !name.contains(forbidden) && !value.contains(forbidden),
            diagnostic!(
                "property {name:?} holds a control character ({value:?}), which Hadoop's XML \
                 cannot carry"
            )
            .hint("use another separator, such as a tab")
        );
        self.set_in_task(name, value);
        Ok(())
    }

    /// Applies `-fs`. Unlike a `fs.defaultFS` that a file sets, it makes bare paths remote.
    pub fn choose_file_system(&mut self, uri: &str) -> Result<()> {
        self.has_fs_option = true;
        self.set(DEFAULT_FS, if uri == "local" { "file:///" } else { uri })
    }

    pub fn has_fs_option(&self) -> bool {
        self.has_fs_option
    }

    /// Sets what Hadoop sets inside a task, such as its input file's name. That is never written
    /// as XML, so it may hold any character.
    pub fn set_in_task(&mut self, name: &str, value: &str) {
        if value.is_empty() {
            self.values.remove(name);
        } else {
            self.values.insert(name.to_owned(), value.to_owned());
        }
    }

    /// Sets the properties of a `<configuration>` file. As in Hadoop's `Configuration`, a final
    /// property holds against later files, but not against [`Self::set`], which `-D` uses.
    pub fn load(&mut self, path: &Path) -> Result<()> {
        let properties =
            xml::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        properties.iter().for_each(|each| secrets::learn_setting(&each.name, &each.value));
        for xml::XmlProperty { name, value, is_final } in properties {
            let name = current_name(java::trim(&name));
            if !value.is_empty() && !self.finals.contains(name) {
                self.set(name, &value)?;
            } else if !value.is_empty() && self.raw(name) != Some(&value) {
                let message = format!(
                    "{name} is already final, so its value in {} is ignored, as by Hadoop; set it \
                     with -D",
                    path.display()
                );
                self.notices.warn(Topic::FinalProperty(name.into()), message);
            }
            self.finals.extend(is_final.then(|| name.to_owned()));
        }
        Ok(())
    }

    /// Whether the job gives this property another value than the site does.
    pub fn differs_from_site(&self, name: &str) -> bool {
        let name = current_name(name);
        self.values.get(name).is_some_and(|value| self.site.get(name) != Some(value))
    }

    /// Learns the secrets that show only once all settings are read: those that the job's own
    /// patterns name, and those that a `${name}` brings in.
    pub fn learn_secrets(&self) {
        let patterns = self.raw(SENSITIVE_KEYS).map(|list| (SENSITIVE_KEYS, list));
        for (name, value) in patterns.into_iter().chain(self.given()) {
            let expanded = Scope::client(self).expand(value);
            secrets::learn_setting(name, expanded.as_deref().unwrap_or(value));
        }
    }

    /// The value as it was given, or else the default, without expanding `${name}`.
    pub fn raw(&self, name: &str) -> Option<&str> {
        let name = current_name(name);
        let given = self.values.get(name).or_else(|| self.site.get(name));
        given.map(String::as_str).or_else(|| find(name)?.default)
    }

    /// The site's and the job's properties, unexpanded.
    pub fn given(&self) -> impl Iterator<Item = (&str, &str)> {
        self.site.iter().chain(&self.values).map(|(name, value)| (&**name, &**value))
    }

    /// Every property, unexpanded. A later entry overrides an earlier one of its name.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        let defaults = PROPERTIES.iter().filter_map(|each| Some((each.name, each.default?)));
        defaults.chain(self.given())
    }

    /// The value with `${name}` expanded, as the client sees it.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        let expanded = self.raw(name).map(|value| Scope::client(self).expand(value));
        expanded.transpose().with_context(|| format!("property {name}"))
    }

    /// The expanded value, or else the one that Hadoop's code falls back on.
    fn effective(&self, name: &str) -> Result<Option<String>> {
        Ok(self.get(name)?.or_else(|| fallback(name).map(str::to_owned)))
    }

    /// The effective value, or an empty string.
    pub fn text(&self, name: &str) -> Result<String> {
        Ok(self.effective(name)?.unwrap_or_default())
    }

    /// A class name, which Hadoop trims.
    pub fn class(&self, name: &str) -> Result<Option<String>> {
        Ok(self.get(name)?.map(|class| java::trim(&class).to_owned()))
    }

    /// A separator or delimiter. It is a tab if unset.
    pub fn separator(&self, name: &str) -> Result<Vec<u8>> {
        let separator = self.get(name)?.filter(|value| !value.is_empty());
        let separator = separator.unwrap_or_else(|| "\t".to_owned());
        if [r"\t", r"\n", r"\r"].iter().any(|escape| separator.contains(escape)) {
            let hint = format!("for the control character, write $'{separator}' in bash");
            self.notices.warn(
                Topic::Property(name.into()),
                format!("{name} has no escapes: {separator} is a backslash and a letter; {hint}"),
            );
        }
        Ok(separator.into_bytes())
    }

    /// A boolean. As in Hadoop, any word but `true` and `false` leaves it at its default.
    pub fn flag(&self, name: &str) -> Result<bool> {
        let default = find(name).and_then(|each| each.default.or(each.fallback));
        self.flag_or(name, default == Some("true"))
    }

    /// A boolean whose default depends on the job.
    pub fn flag_or(&self, name: &str, default: bool) -> Result<bool> {
        let Some(value) = self.get(name)? else { return Ok(default) };
        Ok(java::trim(&value).to_ascii_lowercase().parse().unwrap_or_else(|_| {
            self.notices.warn(
                Topic::Property(name.into()),
                format!("{name}={value:?} is ignored, as by Hadoop; write true or false"),
            );
            default
        }))
    }

    /// An integer, decimal or `0x` hexadecimal, of Java's `int` or `long`.
    pub fn integer<T: TryFrom<i64>>(&self, name: &str) -> Result<Option<T>> {
        let Some(value) = self.effective(name)? else { return Ok(None) };
        let text = java::trim(&value).to_ascii_lowercase();
        let number = match text.split_once("0x") {
            Some((sign @ ("" | "-"), digits)) => {
                i64::from_str_radix(&format!("{sign}{digits}"), 16).ok()
            }
            _ => java::parse_long(&text),
        };
        match number.and_then(|number| T::try_from(number).ok()) {
            Some(number) => Ok(Some(number)),
            None => bail!("property {name} is {value:?}, which is not a whole number in its range"),
        }
    }

    /// A Java `int` used as a count. A negative value counts as zero, and so does none at all.
    pub fn count(&self, name: &str) -> Result<usize> {
        Ok(self.integer::<i32>(name)?.unwrap_or(0).max(0) as usize)
    }
}

impl RawValues for Conf {
    fn raw(&self, name: &str) -> Option<&str> {
        Conf::raw(self, name)
    }
}

/// Reads a size such as `512M`, in powers of 1024.
pub fn parse_size(text: &str) -> Result<u64> {
    let lower = text.trim().to_ascii_lowercase();
    let bare = lower.strip_suffix("ib").or(lower.strip_suffix('b')).unwrap_or(&lower);
    let unit = bare.chars().last().and_then(|unit| "kmgt".find(unit));
    let number = bare[..bare.len() - usize::from(unit.is_some())].trim().parse::<f64>().ok();
    let bytes = number.map(|number| number * 1024f64.powi(unit.map_or(0, |unit| unit as i32 + 1)));
    match bytes {
        Some(bytes @ 1.0..1e18) => Ok(bytes as u64),
        _ => bail!("{text:?} is not a size; write it like 512M or 4G"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_nest_use_old_names_and_stop_at_cycles() -> Result<()> {
        let mut conf = Conf::default();
        for (name, value) in
            [("n", "1"), ("a1", "x"), ("me", "<${me}>"), ("p", "${q}"), ("q", "${p}")]
        {
            conf.set(name, value)?;
        }
        let scope = Scope::client(&conf);
        assert_eq!(scope.expand("${a${n}} ${mapred.map.tasks} ${ n} ${}")?, "x 2 ${ n} ${}");
        assert_eq!(scope.expand("${n}${me}")?, "${n}${me}");
        assert!(scope.expand("${p}").is_err());
        Ok(())
    }
}
