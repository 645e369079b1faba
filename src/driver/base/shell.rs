//! Commands for the user to paste into a shell.

use std::collections::BTreeSet;
use std::fmt;

use super::secrets;

/// One word, which a shell reads back as it is.
pub fn quote(word: &str) -> String {
    let is_plain =
        |character: char| character.is_alphanumeric() || "_-+=/.,:@%".contains(character);
    // zsh expands a word that starts with `=`.
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        word.to_owned()
    } else if word.contains(|character: char| character.is_control() && !"\t\n".contains(character))
    {
        // The log would escape such a character in a way that no shell reads back.
        format!("$'{}'", word.as_bytes().escape_ascii())
    } else if word.contains('\'') && !word.contains(['"', '$', '`', '\\', '!']) {
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The words of a command. Each secret becomes a variable, which the shell insists on being set.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Vec::from_iter(words.into_iter().map(|word| without_secrets(word.as_ref()))).join(" ")
}

fn without_secrets(word: &str) -> String {
    let quote_piece = |piece: &str| if piece.is_empty() { String::new() } else { quote(piece) };
    let (mut text, mut end) = (String::new(), 0);
    for (place, variable) in secrets::placeholders(word) {
        text += &format!("{}\"${{{variable}:?}}\"", quote_piece(&word[end..place.start]));
        end = place.end;
    }
    if end == 0 { quote(word) } else { text + &quote_piece(&word[end..]) }
}

/// A line break and a sentence that names the variables in [`join`]'s `words`, or else nothing.
pub fn what_to_fill_in(words: &[String]) -> String {
    let found = words.iter().flat_map(|word| secrets::placeholders(word));
    let variables = BTreeSet::from_iter(found.map(|(_, variable)| variable));
    if variables.is_empty() {
        return String::new();
    }
    let variables = Vec::from_iter(variables).join(", ");
    format!("\nSecrets are masked in this command. To fill in their values, first set {variables}")
}

/// A command that is put into words only when it is shown, since a job's files may name secrets
/// that its command line does not.
#[derive(Clone)]
pub struct Line {
    /// Already quoted.
    pub program: String,
    pub words: Vec<String>,
}

impl Line {
    pub fn what_to_fill_in(&self) -> String {
        what_to_fill_in(&self.words)
    }
}

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {}", self.program, join(&self.words))
    }
}
