//! Reads a profile from AWS's shared `config` and `credentials` files.

use std::collections::HashMap;
use std::io::{ErrorKind, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::driver::base::diagnostic::diagnostic;

/// The settings of one profile. One that is nested under another is named as in `s3.endpoint_url`.
pub type Profile = HashMap<String, String>;

/// An environment variable that is set and not empty.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The profile that `AWS_PROFILE` names, or else the default one, which need not exist.
pub fn load() -> Result<Profile> {
    let named = variable("AWS_PROFILE").or_else(|| variable("AWS_DEFAULT_PROFILE"));
    let name = named.as_deref().unwrap_or("default");
    let config = path("AWS_CONFIG_FILE", "config");
    let credentials = path("AWS_SHARED_CREDENTIALS_FILE", "credentials");
    let mut found = None;
    for path in [&config, &credentials] {
        let text = read(path).with_context(|| format!("cannot read {}", path.display()))?;
        if let Some(settings) = section(&text, name) {
            found.get_or_insert_with(Profile::new).extend(settings);
        }
    }
    ensure!(
        found.is_some() || name == "default",
        diagnostic!(
            "neither {} nor {} has the profile {name}",
            credentials.display(),
            config.display()
        )
        .hint("correct AWS_PROFILE, or unset it")
    );
    Ok(found.unwrap_or_default())
}

fn path(variable_name: &str, file: &str) -> PathBuf {
    let home = std::env::home_dir().unwrap_or_default();
    match variable(variable_name) {
        Some(path) => path.strip_prefix("~/").map_or(PathBuf::from(&path), |rest| home.join(rest)),
        None => home.join(".aws").join(file),
    }
}

/// A file that does not exist counts as empty.
fn read(path: &PathBuf) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    match std::fs::File::open(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
        file => drop(
            DecodeReaderBytesBuilder::new().strip_bom(true).build(file?).read_to_end(&mut bytes)?,
        ),
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The settings under `[name]` and `[profile name]`, if the text has either.
fn section(text: &str, name: &str) -> Option<Profile> {
    let (mut found, mut is_inside) = (None, false);
    // The last setting that had no value, and its indentation.
    let mut parent: Option<(String, usize)> = None;
    for whole in text.split(['\n', '\r']) {
        let line = without_comment(whole).trim();
        let indentation = whole.len() - whole.trim_start().len();
        if let Some(title) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            let title = title.trim().strip_prefix("profile ").unwrap_or(title);
            (is_inside, parent) = (title.trim().trim_matches('"') == name, None);
            found = found.or(is_inside.then(Profile::new));
        } else if let (true, Some(settings), Some((key, value))) =
            (is_inside, &mut found, line.split_once('='))
        {
            let (key, value) = (key.trim().to_ascii_lowercase(), value.trim());
            parent = parent.filter(|(_, outer)| indentation > *outer);
            match &parent {
                Some((outer, _)) => drop(settings.insert(format!("{outer}.{key}"), value.into())),
                None if value.is_empty() => parent = Some((key, indentation)),
                None => drop(settings.insert(key, value.into())),
            }
        }
    }
    found
}

/// A comment starts with `#` or `;`, at the start of a line or after a space.
fn without_comment(line: &str) -> &str {
    let starts = |&at: &usize| line[..at].chars().next_back().is_none_or(char::is_whitespace);
    &line[..line.match_indices(['#', ';']).map(|(at, _)| at).find(starts).unwrap_or(line.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_read_past_comments_and_nested_settings() {
        let text = "[default]\r\nregion=a\r\n[ profile work ] # ours\r\n; region = b\r\n\
                    Region = c ; near\r\ns3 =\r\n  region = d\r\nkey = e#f=\r\n[other]\r\nkey = g";
        let expected = [("region", "c"), ("s3.region", "d"), ("key", "e#f=")];
        let expected = expected.map(|(name, value)| (name.to_owned(), value.to_owned()));
        assert_eq!(section(text, "work"), Some(Profile::from(expected)));
        assert_eq!(section(text, "absent"), None);
    }
}
