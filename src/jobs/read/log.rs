//! Apache and nginx access logs, in the common, combined and virtual-host formats.
//!
//! ```text
//! [virtual host] host identity user [time] "request" status size ["referrer" "agent" ...]
//! ```

use std::ops::ControlFlow;

use bstr::ByteSlice;
use memchr::{memchr, memchr2};
use nom::branch::alt;
use nom::bytes::complete::{tag, take};
use nom::character::complete::{char, digit1, space1};
use nom::combinator::{consumed, eof, map_opt};
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

use super::window;
use super::{Cause, Excerpt, Split};
use crate::{Input, Result};

crate::counters!(pub enum Fault in "Bad records" { NotARequest = "not a request" });

impl Cause for Fault {
    fn hint(self) -> &'static str {
        "a line starts: host identity user [time] \"request\" status size"
    }
}

type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

const MISMATCH: nom::Err<()> = nom::Err::Error(());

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
    #[inline]
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let size = terminated(alt((digit1, tag("-"))), alt((space1, eof)));
        let mut fields =
            (client_and_time, quoted, preceded(space1, consumed(status)), preceded(space1, size));
        let (extras, ((client, time), request, (status_digits, status), size)) =
            fields.parse(line).ok()?;
        Some(Self { client, time, request, status, status_digits, size, extras })
    }

    /// The quoted fields after the size: in the combined format, the referrer and the user agent.
    pub fn quoted_extras(&self) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.extras;
        std::iter::from_fn(move || {
            let (after, field) = quoted(rest.trim_ascii_start()).ok()?;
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
    window::slide(
        input,
        split,
        #[inline(always)]
        |window| {
            window.each_line(|line| {
                each(Entry::parse(&window.text[line.clone()]), window.excerpt(line))
            })
        },
    )
}

/// Searches backwards from the request, because a host may be in brackets and a user name may hold
/// any character.
#[inline]
fn client_and_time(line: &[u8]) -> Parsed<'_, (&[u8], &[u8])> {
    let mut from = 0;
    let (head, rest) = loop {
        let quote = from + memchr(b'"', &line[from..]).ok_or(MISMATCH)?;
        match line[..quote].trim_ascii_end().strip_suffix(b"]") {
            Some(head) => break (head, &line[quote..]),
            None => from = quote + 1,
        }
    };
    let bracket = head.rfind_byte(b'[').ok_or(MISMATCH)?;
    let (client, time) = (head[..bracket].trim_ascii_end(), &head[bracket + 1..]);
    let is_whole = has_three_words(client) && time.iter().any(u8::is_ascii_digit);
    is_whole.then_some((rest, (client, time))).ok_or(MISMATCH)
}

/// Searches from the end, where the words are usually single dashes.
#[inline]
fn has_three_words(text: &[u8]) -> bool {
    let is_gap = |pair: &&[u8]| !pair[0].is_ascii_whitespace() && pair[1].is_ascii_whitespace();
    text.windows(2).rev().filter(is_gap).nth(1).is_some()
}

/// The field ends at an unescaped quote that also ends a word, because old servers do not escape
/// quotes inside it.
#[inline]
fn quoted(text: &[u8]) -> Parsed<'_, &[u8]> {
    let (text, _) = char('"')(text)?;
    let mut at = 0;
    loop {
        at += text.get(at..).and_then(|rest| memchr2(b'"', b'\\', rest)).ok_or(MISMATCH)?;
        match text[at..] {
            [b'"'] | [b'"', b' ' | b'\t', ..] => return Ok((&text[at + 1..], &text[..at])),
            [b'"', ..] => at += 1,
            _ => at += 2,
        }
    }
}

#[inline]
fn status(text: &[u8]) -> Parsed<'_, u16> {
    let append =
        |n: u16, &byte: &u8| byte.is_ascii_digit().then(|| n * 10 + u16::from(byte - b'0'));
    map_opt(take(3_usize), |digits: &[u8]| digits.iter().try_fold(0, append)).parse(text)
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
