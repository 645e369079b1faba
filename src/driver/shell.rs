//! Commands for the user to paste into a shell.

/// One word, which a shell reads back as it is.
pub fn quote(word: &str) -> String {
    let is_plain =
        |character: char| character.is_alphanumeric() || "_-+=/.,:@%".contains(character);
    // zsh expands a word that starts with `=`.
    if !word.is_empty() && !word.starts_with('=') && word.chars().all(is_plain) {
        word.to_owned()
    } else if word.contains('\'') && !word.contains(['"', '$', '`', '\\', '!']) {
        format!("\"{word}\"")
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    Vec::from_iter(words.into_iter().map(|word| quote(word.as_ref()))).join(" ")
}
