//! Recognizes shell syntax in a command, and rewrites the command to run under `sh -c`.

use super::command::Command;
use super::shipped::Shipped;
use crate::driver::base::shell;
use crate::driver::task::bundled::BUNDLED;

const JOINERS: [&str; 3] = ["|", "||", "&&"];

/// Says what is wrong and its cure, if the command was written for a shell.
pub fn shell_mistake(command: &Command, shipped: &Shipped) -> Option<String> {
    let (text, words) = (&command.text, command.words());
    let is_quoted =
        |word| ['\'', '"'].iter().any(|mark| text.contains(&format!("{mark}{word}{mark}")));
    let at = (1..words.len()).find(|&at| {
        !is_quoted(&words[at]) && is_syntax(&words[at - 1], &words[at], words.get(at + 1))
    })?;
    // Hadoop looks for a program in the task's folder, and a shell does not.
    let mut starts_command = true;
    let pieces = text.split(' ').map(|piece| {
        let is_here =
            starts_command && (BUNDLED.contains(&piece) || shipped.source(piece).is_some());
        starts_command = JOINERS.contains(&piece) || starts_command && piece.is_empty();
        if is_here { format!("./{piece}") } else { piece.to_owned() }
    });
    let cure = under_shell(&Vec::from_iter(pieces).join(" "))
        .map_or("put it in a script, and ship that".to_owned(), |line| format!("write {line}"));
    Some(format!(
        "no shell reads the command, so {} is a plain argument, as on Hadoop; {cure}",
        words[at]
    ))
}

/// Whether `word` is meant as a shell operator. An operator is followed by a program or a file.
/// Otherwise the word is an option's value, as in `cut -d | -f 1`.
fn is_syntax(before: &str, word: &str, after: Option<&String>) -> bool {
    let names_separator = before.starts_with("--")
        && !before.contains('=')
        && ["sep", "delim"].iter().any(|part| before.contains(part));
    let operand = match word.trim_start_matches(['1', '2', '&']).strip_prefix('>') {
        Some("&1" | "&2") => return true,
        Some("" | ">") => after.map(String::as_str),
        Some(file) => Some(file.trim_start_matches('>')),
        None => after.map(String::as_str).filter(|_| word == "<" || JOINERS.contains(&word)),
    };
    let is_name = |word: &str| word.starts_with(|c: char| c.is_alphabetic() || "./_$".contains(c));
    operand.is_some_and(is_name) && !names_separator
}

/// The value of a `-mapper` that gives `script` to a shell, quoted for the user's own shell.
/// Hadoop has no escapes, so there is none for a script that holds both kinds of quote mark.
pub(super) fn under_shell(script: &str) -> Option<String> {
    let mark = ['\'', '"'].into_iter().find(|&mark| !script.contains(mark))?;
    Some(shell::join([format!("sh -c {mark}{script}{mark}")]))
}
