//! Hadoop's globs (`Globber`), matched one path component at a time.

use std::fs::Metadata;
use std::io::{
    ErrorKind, {self},
};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

use super::paths::FileSystem;
use crate::driver::base::diagnostic::diagnostic;

const MOST_PATTERNS: usize = 100_000;

/// Cuts at commas outside braces.
pub fn split_commas(text: &str) -> Vec<&str> {
    let mut depth = 0usize;
    let is_cut = |character| {
        match character {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    text.split(is_cut).collect()
}

/// The existing paths that `pattern` matches, sorted. The last name of each may be a link.
pub fn matches(system: FileSystem, pattern: &str) -> Result<Vec<PathBuf>> {
    let (mut found, mut patterns) = (Vec::new(), vec![pattern.to_owned()]);
    for _ in 0..MOST_PATTERNS {
        let Some(pattern) = patterns.pop() else { break };
        match expand_braces_with_slash(&pattern) {
            Some(alternatives) => patterns.extend(alternatives),
            None => found.append(&mut walk(system, &pattern)?),
        }
    }
    ensure!(patterns.is_empty(), "its braces give more than {MOST_PATTERNS} patterns");
    found.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Ok(found)
}

/// The alternatives of the first pair of braces that spans components.
fn expand_braces_with_slash(pattern: &str) -> Option<Vec<String>> {
    let (mut open, mut depth) = (0, 0usize);
    let mut characters = pattern.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '{' if depth == 0 => (open, depth) = (at, 1),
            '{' => depth += 1,
            '}' if depth == 1 && pattern[open..at].contains('/') => {
                let join = |middle| [&pattern[..open], middle, &pattern[at + 1..]].concat();
                return Some(split_commas(&pattern[open + 1..at]).into_iter().map(join).collect());
            }
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

fn walk(system: FileSystem, pattern: &str) -> Result<Vec<PathBuf>> {
    let mut found = vec![system.place(if pattern.starts_with('/') { "/" } else { "." })?];
    for component in pattern.split('/').filter(|component| !matches!(*component, "" | ".")) {
        match Component::parse(component)? {
            Component::Name(name) => {
                let joined = found.into_iter().map(|path| system.join(path, name.as_ref()));
                found = joined.collect::<Result<_>>()?;
            }
            Component::Pattern(regex) => {
                let mut matched = Vec::new();
                for folder in &found {
                    if !if_present(folder, folder.metadata())?.is_some_and(|facts| facts.is_dir()) {
                        continue;
                    }
                    let fits = |path: &PathBuf| {
                        regex.is_match(&path.file_name().unwrap_or_default().to_string_lossy())
                    };
                    matched.extend(system.children(folder)?.into_iter().filter(fits));
                }
                found = matched;
            }
        }
    }
    for path in found.iter().filter(|&path| path != system.top()) {
        path.parent().map_or(Ok(()), |folder| system.check(folder))?;
    }
    let mut present = Vec::new();
    for path in found.into_iter().filter(|path| !system.is_reserved(path)) {
        present.extend(if_present(&path, path.symlink_metadata())?.map(|_| path));
    }
    Ok(present)
}

/// Only a path that is known to be absent is passed over. One that cannot be reached may hold data.
fn if_present(path: &Path, facts: io::Result<Metadata>) -> Result<Option<Metadata>> {
    match facts {
        Ok(facts) => Ok(Some(facts)),
        Err(error) => match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename => Ok(None),
            _ => bail!(diagnostic!("cannot reach {}: {error}", path.display()).hint(
                "get access to the folders on that path, or write a pattern that leaves them out"
            )),
        },
    }
}

enum Component {
    Name(String),
    Pattern(Regex),
}

impl Component {
    fn parse(text: &str) -> Result<Self> {
        let (mut name, mut regex, mut is_pattern) = (String::new(), String::new(), false);
        let (mut braces, mut in_set) = (0, false);
        let mut characters = text.chars().peekable();
        while let Some(mut character) = characters.next() {
            let special = match (character, in_set) {
                ('\\', _) => {
                    character = characters.next().context("it ends in a backslash")?;
                    ""
                }
                ('[', false) => {
                    characters.next_if(|next| matches!(next, '!' | '^')).map_or("[", |_| "[^")
                }
                (']', true) => "]",
                ('-', true) => "-",
                ('*', false) => ".*",
                ('?', false) => ".",
                ('{', false) => "(?:",
                (',', false) if braces > 0 => "|",
                ('}', false) if braces > 0 => ")",
                _ => "",
            };
            braces += i32::from(special == "(?:") - i32::from(special == ")");
            in_set = (in_set || special.starts_with('[')) && special != "]";
            is_pattern |= !special.is_empty();
            name.push(character);
            regex += &if special.is_empty() {
                regex::escape(&character.to_string())
            } else {
                special.to_owned()
            };
        }
        if !is_pattern {
            return Ok(Self::Name(name));
        }
        let compiled = Regex::new(&format!("(?s)^{regex}$")).ok();
        compiled.map(Self::Pattern).with_context(|| {
            diagnostic!("{text:?} is malformed")
                .hint(format!("close each [ and {{, or put \\ before it"))
        })
    }
}
