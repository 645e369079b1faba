//! Cuts any row byte by byte, and judges its quotes.

use std::cmp::Reverse;

use bstr::ByteSlice;
use memchr::{memchr, memchr2};
use wide::u8x16;

use super::dialect::{Dialect, Quotes};
use crate::jobs::read::{Excerpt, Split};
use crate::scan::{Lanes, sixteen};
use crate::{Result, quote};

/// How many bytes past its first line a row is parsed when a delimiter is tried. With the wrong
/// delimiter, a quote may never close.
const LOOKAHEAD: usize = 1024;

/// Whether a row has several lines, each of which has the delimiters of a row that is `width` wide.
/// A comma with a space after it is punctuation, as in an address, and does not count.
fn is_made_of_rows(text: &[u8], delimiter: u8, width: usize) -> bool {
    let delimiters = |line: &[u8]| {
        let prose = if delimiter == b',' { line.find_iter(", ").count() } else { 0 };
        line.iter().filter(|&&byte| byte == delimiter).count() - prose
    };
    let mut counts = text.lines().filter(|line| !line.is_empty()).map(delimiters);
    text.trim_ascii_end().contains(&b'\n') && counts.all(|count| count + 1 >= width.max(2))
}

/// The result of cutting a row with one delimiter.
#[derive(Clone, Copy, Default)]
pub struct Cut {
    pub delimiter: u8,
    /// The row's length with its line feed, or None if the text ends inside a quote.
    pub length: Option<usize>,
    /// A quote is in the middle of a field, or text follows a closing quote.
    has_stray_quote: bool,
    /// Text follows the closing quote of a field that spans lines. Its opening quote was probably a
    /// stray one.
    has_swallowed_lines: bool,
    /// Text follows a closing quote that has a backslash before it.
    has_escaped_quote: bool,
}

#[derive(Default)]
pub struct Tokenizer {
    pub quotes: Quotes,
    pub spans: Vec<[u32; 2]>,
    /// The fields of a row that was cut byte by byte, each with a quote or a delimiter after it.
    pub decoded: Vec<u8>,
}

impl Tokenizer {
    /// Refuses the row that was just cut if its quotes seem to follow other rules.
    #[inline(never)]
    pub fn check_quotes(&self, cut: Cut, row: Excerpt, split: &Split) -> Result {
        let text = row.untrimmed();
        let has_rows =
            !self.quotes.may_hold_rows && is_made_of_rows(text, cut.delimiter, self.spans.len());
        let (problem, mut hint) = if cut.has_escaped_quote && !self.quotes.have_backslashes {
            let hint = "write a quote inside quotes as \"\", or give count-map --backslash-escapes";
            ("a quote is escaped with a backslash", hint.to_owned())
        } else if has_rows {
            let hint = "close the quote; or give count-map --no-quotes if quotes are only text, \
                or --multiline if this is one row";
            ("a quoted field takes in lines that are each a whole row", hint.to_owned())
        } else if cut.has_swallowed_lines {
            let hint = format!("close the quote, or check that the file is {}", split.kind);
            ("a stray quote joins the following lines into one field", hint)
        } else {
            return Ok(());
        };
        if split.start > 0 && cut.has_swallowed_lines {
            hint += &format!("; if fields hold line breaks, {}", Split::how_to_keep_whole());
        }
        Err(split.error(row.line(), &format!("{problem}: {}", quote(row.text())), &hint))
    }

    /// Tries each delimiter, and cuts with the best. It prefers one that occurs in the row, then
    /// one that leaves no stray quotes, then one that gives `width` fields, then the one that gives
    /// the most. The row has no length yet if input that is still to come could change that choice.
    #[inline(never)]
    pub fn cut_by_best(
        &mut self,
        text: &[u8],
        dialect: Dialect,
        width: usize,
        is_last: bool,
    ) -> Cut {
        let delimiters = dialect.delimiters;
        if let [only] = *delimiters {
            return self.cut(text, only);
        }
        let line = &text[..memchr(b'\n', text).unwrap_or(text.len())];
        let mut present = delimiters.iter().filter(|&&byte| memchr(byte, line).is_some());
        if let (Some(&only), None) = (present.next(), present.next()) {
            let cut = self.cut(text, only);
            if cut.length.is_some_and(|length| length <= line.len() + 1) {
                return cut;
            }
        }
        let probe = &text[..text.len().min(line.len() + LOOKAHEAD)];
        let mut has_open_quote = false;
        let best = delimiters.iter().min_by_key(|&&delimiter| {
            let (cut, fields) = (self.cut(probe, delimiter), self.spans.len());
            has_open_quote |= cut.length.is_none();
            (fields == 1, cut.has_stray_quote, fields != width, Reverse(fields))
        });
        if has_open_quote && !is_last && probe.len() < line.len() + LOOKAHEAD {
            return Cut::default();
        }
        self.cut(text, best.copied().unwrap_or(b','))
    }

    /// Cuts any row. Spaces may come before an opening quote, and a stray quote is kept as text.
    pub fn cut(&mut self, text: &[u8], delimiter: u8) -> Cut {
        self.spans.clear();
        self.decoded.clear();
        // A quote in a comment does not open a field that runs on into the rows.
        let is_comment = text.starts_with(b"# ")
            && text.lines().take(1).all(|line| line.find_iter("\"").count() % 2 == 1);
        let has_quotes = !self.quotes.are_text && !is_comment;
        let (mut cut, mut rest) = (Cut { delimiter, ..Cut::default() }, text);
        loop {
            let start = self.decoded.len();
            let padding =
                rest.iter().take_while(|&&byte| byte == b' ' && byte != delimiter).count();
            let quoted = rest[padding..].strip_prefix(b"\"").filter(|_| has_quotes);
            let Some(after) = quoted.map_or(Some(rest), |quoted| self.unquote(quoted)) else {
                self.spans.push([start as u32; 2]);
                return cut;
            };
            let (bare, ending) =
                after.split_at(memchr2(delimiter, b'\n', after).unwrap_or(after.len()));
            if quoted.is_none() {
                cut.has_stray_quote |= bare.contains(&b'"');
                self.decoded.extend_from_slice(bare);
            } else if !bare.trim_ascii().is_empty() {
                cut.has_stray_quote = true;
                cut.has_escaped_quote |= self.decoded[start..].ends_with(b"\\");
                cut.has_swallowed_lines |= self.decoded[start..].contains(&b'\n');
                self.decoded.extend_from_slice(bare);
            }
            self.spans.push([start as u32, self.decoded.len() as u32]);
            self.decoded.push(if quoted.is_some() { b'"' } else { delimiter });
            rest = ending.get(1..).unwrap_or_default();
            if ending.first() != Some(&delimiter) {
                // Room for a vector that is loaded from the last field.
                self.decoded.extend_from_slice(&[0; Lanes::WIDTH]);
                return Cut { length: Some(text.len() - rest.len()), ..cut };
            }
        }
    }

    /// Copies a row from the fast path, replaces each `""` by one quote, and adjusts the spans.
    #[inline(never)]
    pub fn unescape_quotes(&mut self, row: &[u8], spans: &mut [[u32; 2]]) -> &[u8] {
        self.decoded.clear();
        self.decoded.extend_from_slice(row);
        self.decoded.extend_from_slice(&[0; 16]);
        for [start, end] in spans {
            let (from, length) = (*start as usize, (*end - *start) as usize);
            let quotes =
                u8x16::from_array(sixteen(&self.decoded, from)).simd_eq(u8x16::splat(b'"'));
            let clear = (quotes.to_bitmask().trailing_zeros() as usize).min(16);
            if clear < length && row[from + clear..from + length].contains(&b'"') {
                *start = self.decoded.len() as u32;
                self.unquote(&row[from..]);
                *end = self.decoded.len() as u32;
                self.decoded.push(b'"');
            }
        }
        &self.decoded
    }

    /// Decodes up to the closing quote, and returns what follows it.
    fn unquote<'a>(&mut self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            let escape = if self.quotes.have_backslashes { b'\\' } else { b'"' };
            let at = memchr2(b'"', escape, text)?;
            self.decoded.extend_from_slice(&text[..at]);
            let (byte, length) = match text[at..] {
                [b'\\', byte @ (b'"' | b'\\'), ..] | [b'"', byte @ b'"', ..] => (byte, 2),
                [b'\\', ..] => (b'\\', 1),
                _ => return Some(&text[at + 1..]),
            };
            self.decoded.push(byte);
            text = &text[at + length..];
        }
    }
}
