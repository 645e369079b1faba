//! Hadoop's globs (`Globber`), matched one path component at a time.

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};

use super::location::{Entry, Location};
use super::status::Status;
use super::stream::diagnostic_in;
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

/// What `pattern` matches in the store whose root is `root`, sorted by path.
pub fn matches(root: &Location, pattern: &str) -> Result<Vec<Entry>> {
    let (mut found, mut patterns) = (Vec::new(), vec![pattern.to_owned()]);
    for _ in 0..MOST_PATTERNS {
        let Some(pattern) = patterns.pop() else { break };
        match expand_braces_with_slash(&pattern) {
            Some(alternatives) => patterns.extend(alternatives),
            None => found.append(&mut walk(root, &pattern)?),
        }
    }
    ensure!(patterns.is_empty(), "its braces give more than {MOST_PATTERNS} patterns");
    found.sort_by(|a, b| a.location.path().as_os_str().cmp(b.location.path().as_os_str()));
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

fn walk(root: &Location, pattern: &str) -> Result<Vec<Entry>> {
    // A path has a status only if a listing gave it, so plain names on the way cost no request.
    let mut found = vec![(root.resolve(if pattern.starts_with('/') { "/" } else { "." })?, None)];
    for component in pattern.split('/').filter(|component| !matches!(*component, "" | ".")) {
        let (component, mut next) = (Component::parse(component)?, Vec::new());
        for (location, status) in found {
            match &component {
                Component::Name(name) => next.push((location.join(name)?, None)),
                Component::Pattern(_) if status.as_ref().is_some_and(Status::is_file) => {}
                Component::Pattern(regex) => {
                    let matched = matching_children(&location, regex)?.into_iter();
                    next.extend(matched.map(|entry| (entry.location, Some(entry.status))));
                }
            }
        }
        found = next;
    }
    let mut present = Vec::new();
    for (location, listed) in found {
        let status = if listed.is_some() { listed } else { status_if_present(&location)? };
        present.extend(status.map(|status| Entry { location, status }));
    }
    Ok(present)
}

fn matching_children(folder: &Location, regex: &Regex) -> Result<Vec<Entry>> {
    match folder.list_matching(&|name: &OsStr| regex.is_match(&name.to_string_lossy())) {
        Err(error) if means_absent(&error) => Ok(Vec::new()),
        Err(error) => {
            // If the obstacle is a folder further up, this gives the better message.
            status_if_present(folder)?;
            Err(error).with_context(|| format!("cannot list {folder}"))
        }
        Ok(entries) => Ok(entries),
    }
}

/// Only a path that is known to be absent is passed over. One that cannot be reached may hold data.
fn status_if_present(location: &Location) -> Result<Option<Status>> {
    match location.status() {
        Err(error) if means_absent(&error) => Ok(None),
        Err(error) if diagnostic_in(&error).is_none() => {
            bail!(diagnostic!("cannot reach {location}: {error}").hint(
                "get access to the folders on that path, or write a pattern that leaves them out"
            ))
        }
        status => Ok(status?),
    }
}

fn means_absent(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
    )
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
            diagnostic!("{text:?} is malformed").hint("close each [ and {, or put \\ before it")
        })
    }
}
