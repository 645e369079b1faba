//! Enough of the shell's syntax to tell a script's commands from its strings and comments.

use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::bytes::Regex;

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    /// Unquoted text, inside this many parentheses, backquotes and strings.
    Code(u8),
    Quoted,
    /// A comment, or the body of a here-document.
    Inert,
}

/// The context of each byte. A malformed script gets some answer too, and the shell then reports it.
pub fn contexts(text: &[u8]) -> Vec<Context> {
    let mut contexts = Vec::with_capacity(text.len());
    // The bytes that will close what is open, the innermost last.
    let mut closers: Vec<u8> = Vec::new();
    let mut documents = Vec::new();
    while let rest @ [byte, ..] = &text[contexts.len()..] {
        let previous = text[..contexts.len()].last();
        let is_code = closers.last() != Some(&b'"');
        let here = if is_code { Context::Code(closers.len() as u8) } else { Context::Quoted };
        let (context, length) = match rest {
            [b'\\', _, ..] => (Context::Quoted, 2),
            _ if closers.last() == Some(byte) => {
                closers.pop();
                (here, 1)
            }
            [b'"' | b'`', ..] => {
                closers.push(*byte);
                (Context::Quoted, 1)
            }
            [b'(', ..] if is_code || previous == Some(&b'$') => {
                closers.push(b')');
                (here, 1)
            }
            _ if !is_code => (here, 1),
            [b'\'', ..] => (Context::Quoted, single_quoted(rest, previous == Some(&b'$'))),
            [b'#', ..] if previous.is_none_or(|byte| b" \t\n;&|(".contains(byte)) => {
                (Context::Inert, rest.find_byte(b'\n').unwrap_or(rest.len()))
            }
            [b'<', b'<', ..] if previous != Some(&b'<') => {
                documents.extend(delimiter(rest));
                (here, 2)
            }
            [b'\n', body @ ..] if !documents.is_empty() => {
                contexts.push(here);
                let skip = |at: usize, end| at + here_document(&body[at..], end);
                (Context::Inert, documents.drain(..).fold(0, skip))
            }
            _ => (here, 1),
        };
        contexts.resize(contexts.len() + length, context);
    }
    contexts
}

/// The length of the string that `text` starts with, quotes included.
fn single_quoted(text: &[u8], has_escapes: bool) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\'') {
        at += if has_escapes && byte == b'\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

fn delimiter(text: &[u8]) -> Option<&[u8]> {
    static OPERATOR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^<<-?[ \t]*['"\\]?([^\s'"<>;&|()]+)"#));
    Some(OPERATOR.captures(text)?.get(1)?.as_bytes())
}

/// The length of a here-document. It is 0 if no line ends it, since `<<` also shifts numbers.
fn here_document(text: &[u8], delimiter: &[u8]) -> usize {
    let mut length = 0;
    let is_ended = text.lines_with_terminator().any(|line| {
        length += line.len();
        line.trim_ascii() == delimiter
    });
    if is_ended { length } else { 0 }
}

/// Compiles one of the module's own patterns, to match bytes.
pub fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("the pattern is valid")
}
