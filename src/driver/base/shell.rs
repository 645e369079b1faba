//! Commands for the user to paste into a shell.

use std::collections::BTreeSet;
use std::fmt;

use super::secrets;

/// Quotes one word, so that a shell reads it back unchanged.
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

/// Quotes and joins the words of a command. Each secret becomes `${NAME:?}`, which makes the shell
/// fail unless the user has set that variable.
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

/// A line to print after a command, which names the variables that [`join`] puts in place of the
/// secrets in `words`. It starts with a line break, and is empty if there are no secrets.
pub fn what_to_fill_in(words: &[String]) -> String {
    let found = words.iter().flat_map(|word| secrets::placeholders(word));
    let variables = BTreeSet::from_iter(found.map(|(_, variable)| variable));
    if variables.is_empty() {
        return String::new();
    }
    let variables = Vec::from_iter(variables).join(", ");
    format!("\nSecrets are masked in this command. To fill in their values, first set {variables}")
}

/// A command that is quoted and masked only when it is shown, because the job's configuration
/// files may reveal more secrets after the command line has been read.
#[derive(Clone)]
pub struct Line {
    /// The program's name, already quoted for a shell.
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
