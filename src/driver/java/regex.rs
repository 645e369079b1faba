//! Java's regular expressions, rewritten for the `regex` crate. What cannot be rewritten
//! with the same meaning is refused.

use std::str::Chars;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

const POSIX_CLASSES: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
    "Cntrl", "XDigit", "Space",
];

pub fn compile(pattern: &str) -> Result<Regex> {
    let compiled = translate(pattern).and_then(|ours| Ok(Regex::new(&ours)?));
    compiled.with_context(|| format!("streamrun cannot run the regular expression {pattern:?}"))
}

/// `String.split`, for a separator that cannot be empty: trailing empty fields are dropped.
pub fn split<'a>(separator: &Regex, text: &'a str) -> Vec<&'a str> {
    let mut fields: Vec<_> = separator.split(text).collect();
    while !text.is_empty() && fields.pop_if(|last| last.is_empty()).is_some() {}
    fields
}

fn translate(pattern: &str) -> Result<String> {
    let mut ours = String::new();
    let mut rest = pattern.chars();
    let mut brackets = 0;
    while let Some(character) = rest.next() {
        match character {
            '\\' => ours += &translate_escape(&mut rest)?,
            '[' => {
                ensure!(
                    brackets == 0 || !rest.as_str().starts_with(':'),
                    "Java has no [:name:] classes"
                );
                brackets += 1;
                ours.push('[');
            }
            ']' if brackets > 0 => {
                brackets -= 1;
                ours.push(']');
            }
            '~' => ours += r"\~",
            _ if brackets > 0 => ours.push(character),
            '.' => ours += r"[^\n\r\x85\x{2028}\x{2029}]",
            '*' | '+' | '?' | '}' if rest.as_str().starts_with('+') => {
                bail!("possessive quantifiers are not supported")
            }
            '(' if rest.as_str().starts_with('?') => {
                let group = |start| rest.as_str()[1..].starts_with(start);
                let ignores_case = pattern.is_ascii() && (group("i)") || group("i:"));
                ensure!(
                    ignores_case || group(":") || group("<"),
                    "look-ahead and flags other than (?i) are not supported"
                );
                ours.push('(');
            }
            _ => ours.push(character),
        }
    }
    Ok(ours)
}

/// Java's classes are ASCII, where the crate's are Unicode.
fn translate_escape(rest: &mut Chars) -> Result<String> {
    let escaped = rest.next().context("it ends in a backslash")?;
    let mut take_through = |end: &str| {
        let (taken, after) = rest.as_str().split_once(end).unwrap_or((rest.as_str(), ""));
        *rest = after.chars();
        taken
    };
    let not = if escaped.is_ascii_uppercase() { "^" } else { "" };
    Ok(match escaped {
        'd' | 'D' => format!("[{not}0-9]"),
        'w' | 'W' => format!("[{not}0-9A-Za-z_]"),
        's' | 'S' => format!("[{not}[:space:]]"),
        'Q' => regex::escape(take_through(r"\E")),
        'p' | 'P' => match take_through("}").strip_prefix('{') {
            Some(name) if POSIX_CLASSES.contains(&name) => {
                format!("[{not}[:{}:]]", name.to_lowercase())
            }
            Some(category) if category.len() <= 2 => format!(r"\{escaped}{{{category}}}"),
            _ => bail!(r"of \p{{...}}, only POSIX classes and general categories are supported"),
        },
        't' | 'n' | 'r' | 'f' | 'a' | 'x' | 'u' | 'b' | 'B' | 'A' | 'z' => format!(r"\{escaped}"),
        _ if escaped.is_ascii_alphanumeric() => bail!(r"\{escaped} is not supported"),
        _ => regex::escape(&escaped.to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_keep_their_java_meaning() {
        let found = |pattern, text| compile(pattern).unwrap().find(text).map(|m| m.as_str());
        assert_eq!(found(r"\w+\d", "é_a1٣"), Some("_a1"));
        assert_eq!(found(r"\<\Qa.b\E\>", "<axb><a.b>"), Some("<a.b>"));
        assert_eq!(found(r"[\s.]+\p{Upper}.*", "a. B\u{2028}c"), Some(". B"));
        for pattern in ["a++", "(?=a)", "(?<=a)b", r"(a)\1", "(?s).", r"\h", "("] {
            assert!(compile(pattern).is_err(), "{pattern}");
        }
    }
}
