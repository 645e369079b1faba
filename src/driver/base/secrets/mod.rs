//! Keeps secrets out of everything that the driver prints or stores.
//!
//! Secrets are learned from the command line and the settings, by their names. From then on they
//! are masked by their values, so it does not matter how a message or a task quotes them.

mod names;
mod scan;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use bstr::ByteSlice;

use self::names::Names;
use self::scan::Found;
use crate::properties::SENSITIVE_KEYS;

const MASK: &[u8] = b"<redacted>";
/// A value this long is masked even inside a word.
const LONG: usize = 8;
/// A shorter value would match ordinary text, so it is masked only after its name.
const SHORT: usize = 4;

static KNOWN: RwLock<Known> = RwLock::new(Known { names: Names::new(), secrets: Vec::new() });

struct Known {
    names: Names,
    secrets: Vec<Secret>,
}

struct Secret {
    /// The text that must precede the value for it to be masked. Only a short value needs any.
    lead: String,
    value: String,
    /// The shell variable that stands for the value in a printed command. Other spellings of a
    /// value, and pieces of it, have none.
    variable: Option<String>,
}

fn known() -> RwLockReadGuard<'static, Known> {
    KNOWN.read().unwrap_or_else(PoisonError::into_inner)
}

fn known_mut() -> RwLockWriteGuard<'static, Known> {
    KNOWN.write().unwrap_or_else(PoisonError::into_inner)
}

/// Records the secrets in a command line, which need not be a valid one.
pub fn learn_words(words: &[impl AsRef<str>]) {
    let words = Vec::from_iter(words.iter().map(AsRef::as_ref));
    let mut known = known_mut();
    for (_, list) in words.iter().filter_map(|word| word.split_once(SENSITIVE_KEYS)) {
        known.names.add_patterns(list.trim_start_matches('='));
    }
    for (at, word) in words.iter().enumerate() {
        // An option may be joined to its setting, as in `--site=NAME=VALUE`.
        let joined = word.split_once('=').filter(|(option, _)| {
            matches!(scan::bare_name(option), "" | "D" | "site" | "jobconf" | "cmdenv")
        });
        let settings = [Some(*word), joined.map(|(_, setting)| setting)].into_iter().flatten();
        for (name, value) in settings.filter_map(|setting| setting.split_once('=')) {
            known.learn_named(scan::bare_name(name.trim()), value);
        }
        if let Some(next) = words.get(at + 1).filter(|next| !next.starts_with('-'))
            && word.starts_with('-')
        {
            known.learn_named(scan::bare_name(word), next);
        }
        known.learn_inside(word);
    }
}

/// Records the secrets in a property or an environment variable.
pub fn learn_setting(name: &str, value: &str) {
    let mut known = known_mut();
    if name == SENSITIVE_KEYS {
        known.names.add_patterns(value);
    }
    known.learn_named(name, value);
    known.learn_inside(value);
}

impl Known {
    fn learn_named(&mut self, name: &str, value: &str) {
        if name.chars().all(scan::is_in_name) && self.names.is_secret(name) {
            self.add(&Found { name, lead: &format!("{name}="), value });
        }
    }

    fn learn_inside(&mut self, text: &str) {
        let found = scan::secrets_in(text, &self.names);
        found.iter().filter(|found| !is_shell_variable(found.value)).for_each(|one| self.add(one));
    }

    fn add(&mut self, &Found { name, lead, value }: &Found) {
        let is_folder = name == "PWD" && value.starts_with(['/', '.']);
        if matches!(value.trim(), "" | "true" | "false") || is_reference(value) || is_folder {
            return;
        }
        let lead = if value.len() < SHORT { lead } else { "" };
        self.insert(lead, value, Some(self.variable_for(name)));
        // Messages escape a value, tasks print it line by line, and -cmdenv cuts it at a space.
        let escaped = [format!("{value:?}"), format!("{:?}", value.as_bytes().as_bstr())];
        let escaped = escaped.iter().map(|quoted| &quoted[1..quoted.len() - 1]);
        let pieces = value.lines().chain(value.split(' ').next()).map(str::trim);
        for spelling in escaped.chain(pieces).filter(|spelling| spelling.len() >= SHORT) {
            self.insert("", spelling, None);
        }
    }

    fn insert(&mut self, lead: &str, value: &str, variable: Option<String>) {
        match self.secrets.iter_mut().find(|known| known.value == value && known.lead == lead) {
            Some(known) => known.variable = known.variable.take().or(variable),
            None => self.secrets.push(Secret { lead: lead.into(), value: value.into(), variable }),
        }
    }

    /// Picks the shell variable for a secret. A name of one word gets a prefix, so that it cannot
    /// clash with one of the shell's own variables, such as `PWD`.
    fn variable_for(&self, name: &str) -> String {
        let name = name.to_ascii_uppercase().replace(['.', '-'], "_");
        let is_fit = name.contains('_') && name.starts_with(char::is_alphabetic);
        let name = if is_fit { name } else { format!("JOB_{name}") };
        let (mut variable, mut number) = (name.clone(), 1);
        while self.secrets.iter().any(|secret| secret.variable.as_ref() == Some(&variable)) {
            number += 1;
            variable = format!("{name}_{number}");
        }
        variable
    }

    /// Finds the chosen secrets in `text`, in order of position, and then the longer first.
    fn find(&self, text: &[u8], chosen: fn(&Secret) -> bool) -> Vec<(Range<usize>, &Secret)> {
        let mut places = Vec::new();
        for secret in self.secrets.iter().filter(|secret| chosen(secret)) {
            let all = text.find_iter(&secret.value).map(|at| at..at + secret.value.len());
            places.extend(all.filter(|place| secret.is_at(text, place)).map(|at| (at, secret)));
        }
        places.sort_by_key(|(place, _)| (place.start, usize::MAX - place.end));
        places
    }
}

impl Secret {
    fn is_at(&self, text: &[u8], place: &Range<usize>) -> bool {
        let joins = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
        let before = &text[..place.start];
        let starts = match &*self.lead {
            "" => !joins(before.last()) || before.ends_with(b"-p"),
            lead => before.ends_with(lead.as_bytes()),
        };
        self.value.len() >= LONG || starts && !joins(text.get(place.end))
    }
}

/// Whether the value only says where the secret is, as `${env.PASSWORD}` does.
fn is_reference(value: &str) -> bool {
    let braced = value.strip_prefix("${").and_then(|name| name.strip_suffix('}'));
    braced.is_some_and(|name| name.chars().all(scan::is_in_name))
}

fn is_shell_variable(value: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    value.strip_prefix('$').is_some_and(is_name)
}

fn replace(text: &[u8], chosen: fn(&Secret) -> bool) -> Cow<'_, [u8]> {
    let (mut masked, mut end) = (Vec::new(), 0);
    for (place, _) in known().find(text, chosen) {
        if place.start >= end {
            masked.extend([&text[end..place.start], MASK].concat());
        }
        end = end.max(place.end);
    }
    if end == 0 { text.into() } else { [&masked, &text[end..]].concat().into() }
}

pub fn mask_bytes(text: &[u8]) -> Cow<'_, [u8]> {
    replace(text, |_| true)
}

pub fn mask(text: &str) -> String {
    String::from_utf8_lossy(&mask_bytes(text.as_bytes())).into_owned()
}

/// Masks a counter's name. Counters are results, so only a secret that is too long to appear by
/// chance is masked.
pub fn mask_counter(name: &str) -> String {
    let masked = replace(name.as_bytes(), |secret| secret.value.len() >= LONG);
    String::from_utf8_lossy(&masked).into_owned()
}

/// Where secrets stand in a word of a command, each with the shell variable that replaces it.
pub fn placeholders(word: &str) -> Vec<(Range<usize>, String)> {
    let (known, mut end) = (known(), 0);
    let places = known.find(word.as_bytes(), |secret| secret.variable.is_some()).into_iter();
    let apart = places.filter(|(place, _)| (place.start >= end).then(|| end = place.end).is_some());
    apart.filter_map(|(place, secret)| Some((place, secret.variable.clone()?))).collect()
}
