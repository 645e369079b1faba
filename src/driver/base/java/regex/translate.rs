//! From Java's syntax to that of the `regex` crate.

use std::str::Chars;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;

const POSIX_CLASSES: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
    "Cntrl", "XDigit", "Space",
];
const LINE_ENDS: &str = r"\n\r\x85\x{2028}\x{2029}";
/// Java's `$` also holds before a text's last line end, though not inside a CRLF. The crate
/// cannot look ahead, so this takes the line end, in a group that is left out of what is found.
const FINAL_DOLLAR: &str = r"((?Rm:$)(?:\r\n|[\r\n])|[\x85\x{2028}\x{2029}])?\z";
/// Where Java 17 and the crate disagree on what belongs to a word.
const DISPUTED_IN_WORDS: &str = r"[\w--[\p{L}\p{Nd}\p{Mn}_]]|(?:^|[^\p{L}\p{Nd}\p{Mn}])\p{Mn}";

#[derive(Default)]
pub struct Translation {
    pub pattern: String,
    /// Whether the last group is that of [`FINAL_DOLLAR`].
    pub ends_in_dollar: bool,
    /// Patterns for the texts on which this translation and Java would disagree.
    pub doubts: Vec<String>,
    ignores_case: bool,
    /// For each open group, the value of `ignores_case` to restore when it closes.
    outer: Vec<bool>,
}

impl Translation {
    pub fn new(pattern: &str) -> Result<Self> {
        let (mut ours, mut rest) = (Self::default(), pattern.chars());
        while let Some(character) = rest.next() {
            let piece = ours.piece(character, &mut rest)?;
            ours.pattern += &piece;
        }
        Ok(ours)
    }

    fn piece(&mut self, character: char, rest: &mut Chars) -> Result<String> {
        Ok(match character {
            '\\' => self.escape(rest)?,
            '[' => self.class(rest)?,
            '(' => self.open_group(rest)?,
            ')' => {
                self.ignores_case = self.outer.pop().context("a ) closes no group")?;
                ")".to_owned()
            }
            '.' => format!("[^{LINE_ENDS}]"),
            '$' if rest.clone().all(|next| next == ')') => {
                self.ends_in_dollar = true;
                FINAL_DOLLAR.to_owned()
            }
            '$' => {
                self.doubts.push(format!(r"[{LINE_ENDS}]\z"));
                r"\z".to_owned()
            }
            '*' | '+' | '?' | '}' if rest.as_str().starts_with('+') => {
                bail!("possessive quantifiers are not supported")
            }
            '*' | '+' | '?' | '{' | '}' | '|' | '^' => character.to_string(),
            _ => self.literal(character),
        })
    }

    fn literal(&self, character: char) -> String {
        if self.ignores_case && character.is_ascii_alphabetic() {
            format!("[{character}{}]", other_case(character))
        } else {
            regex::escape(&character.to_string())
        }
    }

    fn escape(&mut self, rest: &mut Chars) -> Result<String> {
        if skip(rest, "Q") {
            return Ok(take_through(rest, r"\E").chars().map(|each| self.literal(each)).collect());
        } else if skip(rest, "b") {
            self.doubts.push(DISPUTED_IN_WORDS.to_owned());
            return Ok(r"\b".to_owned());
        } else if skip(rest, "B") {
            // In Java it also matches between the halves of a surrogate pair.
            self.doubts.push(format!(r"{DISPUTED_IN_WORDS}|[^\x00-\uFFFF]"));
            return Ok(r"\B".to_owned());
        }
        let is_code = rest.as_str().starts_with(['x', 'u']);
        let escaped = self.class_escape(rest)?;
        if is_code { self.with_other_cases(&escaped, "") } else { Ok(escaped) }
    }

    fn class_escape(&self, rest: &mut Chars) -> Result<String> {
        let names_a_case = ["{Lower}", "{Upper}", "{Ll}", "{Lu}", "{Lt}"].iter().any(|name| {
            rest.as_str().strip_prefix(['p', 'P']).is_some_and(|p| p.starts_with(name))
        });
        ensure!(
            !(self.ignores_case && names_a_case),
            r"with (?i), the letters of one case depend on the version of Java; write \p{{Alpha}} or \p{{L}}"
        );
        translate_escape(rest)
    }

    /// Reads what follows a `[`, through its `]`.
    fn class(&self, rest: &mut Chars) -> Result<String> {
        let not = if skip(rest, "^") { "^" } else { "" };
        let (mut members, mut depth) = (String::new(), 0);
        loop {
            let character = rest.next().context("a [ is not closed")?;
            match character {
                '\\' => members += &self.class_escape(rest)?,
                ']' if members.is_empty() => members += r"\]",
                ']' if depth == 0 => return self.with_other_cases(&members, not),
                '[' if rest.as_str().starts_with(':') => bail!("Java has no [:name:] classes"),
                '[' | '&'
                    if self.ignores_case && (character == '[' || skip(&mut rest.clone(), "&")) =>
                {
                    bail!("with (?i), classes cannot be nested or intersected")
                }
                '~' => members += r"\~",
                _ => {
                    depth += i32::from(character == '[') - i32::from(character == ']');
                    members.push(character);
                }
            }
        }
    }

    /// Java ignores the case of ASCII letters only. The crate's own flag would also pair
    /// `é` with `É`, and `k` with the kelvin sign.
    fn with_other_cases(&self, members: &str, not: &str) -> Result<String> {
        if !self.ignores_case {
            return Ok(format!("[{not}{members}]"));
        }
        let class = Regex::new(&format!("[{members}]"))?;
        let letters = ('A'..='Z').chain('a'..='z').filter(|each| class.is_match(&each.to_string()));
        Ok(format!("[{not}[{members}]{}]", String::from_iter(letters.map(other_case))))
    }

    fn open_group(&mut self, rest: &mut Chars) -> Result<String> {
        if skip(rest, "?i)") {
            self.ignores_case = true;
            return Ok(String::new());
        }
        self.outer.push(self.ignores_case);
        Ok(if skip(rest, "?i:") {
            self.ignores_case = true;
            "(?:".to_owned()
        } else if skip(rest, "?:") {
            "(?:".to_owned()
        } else if !rest.as_str().starts_with('?') {
            "(".to_owned()
        } else {
            let is_named = skip(rest, "?<") && rest.as_str().starts_with(char::is_alphabetic);
            ensure!(is_named, "look-around and flags other than (?i) are not supported");
            format!("(?<{}>", take_through(rest, ">"))
        })
    }
}

fn other_case(letter: char) -> char {
    char::from(letter as u8 ^ 0x20)
}

fn skip(rest: &mut Chars, start: &str) -> bool {
    rest.as_str().strip_prefix(start).map(|after| *rest = after.chars()).is_some()
}

fn take_through<'a>(rest: &mut Chars<'a>, end: &str) -> &'a str {
    let (taken, after) = rest.as_str().split_once(end).unwrap_or((rest.as_str(), ""));
    *rest = after.chars();
    taken
}

/// Java's classes are ASCII, where the crate's are Unicode.
fn translate_escape(rest: &mut Chars) -> Result<String> {
    let escaped = rest.next().context("it ends in a backslash")?;
    let not = if escaped.is_ascii_uppercase() { "^" } else { "" };
    Ok(match escaped {
        'd' | 'D' => format!("[{not}0-9]"),
        'w' | 'W' => format!("[{not}0-9A-Za-z_]"),
        's' | 'S' => format!("[{not}[:space:]]"),
        'p' | 'P' => match take_through(rest, "}").strip_prefix('{') {
            Some(name) if POSIX_CLASSES.contains(&name) => {
                format!("[{not}[:{}:]]", name.to_lowercase())
            }
            Some(category) if category.len() <= 2 => format!(r"\{escaped}{{{category}}}"),
            _ => bail!(r"of \p{{...}}, only POSIX classes and general categories are supported"),
        },
        'Q' => regex::escape(take_through(rest, r"\E")),
        'x' if rest.as_str().starts_with('{') => format!(r"\x{}}}", take_through(rest, "}")),
        'x' => format!(r"\x{}", String::from_iter(rest.take(2))),
        'u' => format!(r"\u{}", String::from_iter(rest.take(4))),
        't' | 'n' | 'r' | 'f' | 'a' | 'A' | 'z' => format!(r"\{escaped}"),
        _ if escaped.is_ascii_alphanumeric() => bail!(r"\{escaped} is not supported"),
        _ => regex::escape(&escaped.to_string()),
    })
}
