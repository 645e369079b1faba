//! Apache and nginx access logs, in the common, combined and virtual-host formats.
//!
//! ```text
//! [virtual host] host identity user [time] "request" status size ["referrer" "agent" ...]
//! ```

use std::ops::ControlFlow;

use memchr::memrchr;

use super::window;
use super::{Cause, Excerpt, Split};
use crate::scan::Lanes;
use crate::{Input, Result};

crate::counters!(pub enum Fault in "Bad records" { NotARequest = "not a request" });

impl Cause for Fault {
    fn hint(self) -> &'static str {
        "a line starts: host identity user [time] \"request\" status size"
    }
}

/// One request. Its fields are as written, with their escapes.
#[derive(Debug, PartialEq)]
pub struct Entry<'a> {
    /// The words before the time, of which there are at least three.
    pub client: &'a [u8],
    pub time: &'a [u8],
    pub request: &'a [u8],
    /// Under 1000.
    pub status: u16,
    pub status_digits: &'a [u8],
    /// Digits, or `-`.
    pub size: &'a [u8],
    /// Whatever follows the size. It may be cut short.
    pub extras: &'a [u8],
}

impl<'a> Entry<'a> {
    /// The entry of a line that has a host, a time, a request, a status and a size.
    #[inline(always)]
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let (rest, client, time) = client_and_time(line)?;
        let (rest, request) = quoted(rest)?;
        let (status_digits, rest) = after_spaces(rest)?.split_at_checked(3)?;
        let append =
            |n: u16, &byte: &u8| byte.is_ascii_digit().then(|| n * 10 + u16::from(byte - b'0'));
        let status = status_digits.iter().try_fold(0, append)?;
        let rest = after_spaces(rest)?;
        let digits = position(rest, |lanes| !lanes.between(b'0', b'9')).unwrap_or(rest.len());
        let (size, rest) = rest.split_at(if rest.starts_with(b"-") { 1 } else { digits });
        let extras =
            after_spaces(rest).or(rest.is_empty().then_some(rest)).filter(|_| !size.is_empty())?;
        Some(Self { client, time, request, status, status_digits, size, extras })
    }

    /// The quoted fields after the size: in the combined format, the referrer and the user agent.
    pub fn quoted_extras(&self) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.extras;
        std::iter::from_fn(move || {
            let (after, field) = quoted(rest.trim_ascii_start())?;
            rest = after;
            Some(field)
        })
    }
}

/// Calls `each` for every line that is not blank, with its entry if it has one.
pub fn read(
    input: &mut Input,
    split: &Split,
    mut each: impl FnMut(Option<Entry>, Excerpt) -> Result<ControlFlow<()>>,
) -> Result {
    window::lines(
        input,
        split,
        #[inline(always)]
        |window, line| each(Entry::parse(&window.text[line.clone()]), window.excerpt(line)),
    )
}

/// Searches backwards from the request, because a host may be in brackets and a user name may hold
/// any character.
#[inline(always)]
fn client_and_time(line: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let mut from = 0;
    let (head, rest) = loop {
        let quote = from + position(&line[from..], |lanes| lanes.equal(b'"'))?;
        match line[..quote].trim_ascii_end().strip_suffix(b"]") {
            Some(head) => break (head, &line[quote..]),
            None => from = quote + 1,
        }
    };
    let bracket = memrchr(b'[', head)?;
    let (client, time) = (head[..bracket].trim_ascii_end(), &head[bracket + 1..]);
    let is_whole = has_three_words(client) && time.iter().any(u8::is_ascii_digit);
    is_whole.then_some((rest, client, time))
}

/// Searches from the end, where the words are usually single dashes.
#[inline]
fn has_three_words(text: &[u8]) -> bool {
    let is_gap = |pair: &&[u8]| !pair[0].is_ascii_whitespace() && pair[1].is_ascii_whitespace();
    text.windows(2).rev().filter(is_gap).nth(1).is_some()
}

/// The field ends at an unescaped quote that also ends a word, because old servers do not escape
/// quotes inside it.
#[inline(always)]
fn quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let text = text.strip_prefix(b"\"")?;
    let mut at = 0;
    loop {
        at += position(text.get(at..)?, |lanes| lanes.equal(b'"') | lanes.equal(b'\\'))?;
        match text[at..] {
            [b'"'] | [b'"', b' ' | b'\t', ..] => return Some((&text[at + 1..], &text[..at])),
            [b'"', ..] => at += 1,
            _ => at += 2,
        }
    }
}

/// What follows one or more spaces or tabs.
#[inline(always)]
fn after_spaces(text: &[u8]) -> Option<&[u8]> {
    let spaces = text.iter().take_while(|&&byte| byte == b' ' || byte == b'\t').count();
    (spaces > 0).then(|| &text[spaces..])
}

/// The first byte that `marks` finds, which is nearly always within the first block.
#[inline(always)]
fn position(text: &[u8], marks: impl Fn(Lanes) -> u64) -> Option<usize> {
    let mut at = 0;
    while at < text.len() {
        let found = marks(Lanes::load(&text[at..], b' '));
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize);
        }
        at += Lanes::WIDTH;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_is_found() {
        let line = br#"a.example:443 [::1] - jo "j" [6/Jan/2025:08:15:00 +0530] "GET /\" 500 1 \\" 404 - "-" "x \"y\"" 0.2"#;
        let entry = Entry::parse(line).unwrap();
        assert_eq!(entry.client, br#"a.example:443 [::1] - jo "j""#);
        assert_eq!(entry.time, b"6/Jan/2025:08:15:00 +0530");
        assert_eq!(entry.request, br#"GET /\" 500 1 \\"#);
        assert_eq!((entry.status, entry.size), (404, &b"-"[..]));
        assert_eq!(Vec::from_iter(entry.quoted_extras()), [&b"-"[..], br#"x \"y\""#]);
    }

    #[test]
    fn a_request_need_not_be_three_words() {
        for request in [&b""[..], b"-", b"\\x16\\x03", b"GET /a b c HTTP/1.0", b"GET /\"\xE9 H"] {
            let line = [b"h - -  [1] \"", request, b"\"\t400  0"].concat();
            assert_eq!(Entry::parse(&line).map(|entry| entry.request), Some(request));
        }
    }

    #[test]
    fn a_line_that_lacks_a_field_has_no_entry() {
        for line in [
            r#"- - [1] "GET /" 200 5"#,
            r#"h - - "GET /" 200 5"#,
            r#"h - - [] "GET /" 200 5"#,
            r#"h - - [1] 200 5 "-" "agent""#,
            r#"h - - [1] "GET /" - 5"#,
            r#"h - - [1] "GET /" 2000 5"#,
            r#"h - - [1] "GET /" 200"#,
            r#"h - - [1] "GET /" 200 "-" "agent""#,
            r#"h - - [1] "GET /" 200 5x"#,
            r#"h - - [1] "GET /\"#,
        ] {
            assert_eq!(Entry::parse(line.as_bytes()), None, "{line}");
        }
    }
}
