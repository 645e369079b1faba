//! Rows of delimited text, with RFC 4180's quotes.
//!
//! A later split has no header to learn the delimiter from, so it is chosen for each row. A row
//! with the same delimiter and width as the one before is cut with bit masks, and any other row
//! byte by byte.

use std::cmp::Reverse;
use std::ops::ControlFlow::{self, Break, Continue};

use memchr::{memchr, memchr2};
use wide::u8x16;

use super::window::{self, Unfinished};
use super::{Excerpt, Field, Split};
use crate::scan::{Lanes, bits, sixteen};
use crate::{Input, Result, quote};

#[derive(Clone, Copy)]
pub struct Dialect<'a> {
    /// The delimiters that a row may have, in order of preference.
    pub delimiters: &'a [u8],
    /// If false, a quote is an ordinary character.
    pub has_quotes: bool,
}

impl Dialect<'_> {
    /// The comma comes last, because it is the most likely to appear inside a field.
    pub const USUAL: Self = Self { delimiters: b"\t;,", has_quotes: true };
}

/// How many bytes past its first line a row is parsed when a delimiter is tried. With the wrong
/// delimiter, a quote may never close.
const LOOKAHEAD: usize = 1024;

pub struct Row<'a> {
    text: &'a [u8],
    /// Each field's start and end in `text`. Never empty.
    spans: &'a [[u32; 2]],
    pub delimiter: u8,
    pub source: Excerpt<'a>,
}

impl<'a> Row<'a> {
    #[inline]
    pub fn width(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn field(&self, column: usize) -> Option<Field<'a>> {
        let &[start, end] = self.spans.get(column)?;
        Some(Field::within(self.text, start as usize..end as usize))
    }

    /// Every field, trimmed.
    pub fn cells(&self) -> impl DoubleEndedIterator<Item = &'a [u8]> + ExactSizeIterator {
        self.spans.iter().map(|&[start, end]| self.text[start as usize..end as usize].trim_ascii())
    }

    /// The width without empty fields at the end: 0 for a blank row.
    pub fn filled_width(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// Calls `each` for every row, including blank ones, until it returns `Break`. Otherwise it returns
/// the expected width of the next row, as `width` gives that of the first. The expected width
/// decides between delimiters when a row contains several.
pub fn read(
    input: &mut Input,
    split: &Split,
    dialect: Dialect,
    mut width: usize,
    mut each: impl FnMut(&Row) -> Result<ControlFlow<(), usize>>,
) -> Result {
    let mut tokenizer = Tokenizer { ignores_quotes: !dialect.has_quotes, ..Tokenizer::default() };
    let quote_mask = if dialect.has_quotes { u64::MAX } else { 0 };
    // The delimiter of the last row that was not short, and room for as many fields as it had.
    let (mut usual, mut room) = (b',', Vec::new());
    window::slide(input, split, |window| {
        let (lines, mut at) = (window.whole_lines(), 0);
        while at < lines.len() {
            let rest = &lines[at..];
            let (text, spans, delimiter, length) =
                match cut_by_masks(rest, usual, quote_mask, &mut room) {
                    Some((length, false)) => (rest, &room[..], usual, length),
                    Some((length, true)) => (
                        tokenizer.unescape_quotes(&rest[..length], &mut room),
                        &room[..],
                        usual,
                        length,
                    ),
                    None => {
                        let cut = tokenizer.cut_by_best(rest, dialect, width, window.is_last);
                        let Some(length) = cut.length else {
                            return Ok(Continue(Unfinished { at, inside: "quote" }));
                        };
                        if cut.has_swallowed_lines {
                            return Err(runaway_quote(split, window.excerpt(at..at + length)));
                        }
                        if tokenizer.spans.len() >= width {
                            usual = cut.delimiter;
                            room.resize(tokenizer.spans.len(), [0; 2]);
                        }
                        (&tokenizer.decoded[..], &tokenizer.spans[..], cut.delimiter, length)
                    }
                };
            let row = Row { text, spans, delimiter, source: window.excerpt(at..at + length) };
            let Continue(next_width) = each(&row)? else { return Ok(Break(())) };
            width = next_width;
            at += length;
        }
        Ok(Continue(Unfinished { at, inside: "line" }))
    })
}

/// The fast path. It cuts a row that has exactly `spans.len()` fields, and whose quotes all enclose
/// a field or are doubled inside one. Returns the row's length and whether it has doubled quotes,
/// or None for any other row.
#[inline(always)]
fn cut_by_masks(
    text: &[u8],
    delimiter: u8,
    quote_mask: u64,
    spans: &mut [[u32; 2]],
) -> Option<(usize, bool)> {
    let (mut spans, mut start, mut base) = (spans.iter_mut(), 0, 0);
    // The lowest bit of each flag describes the last byte of the previous block.
    let (mut was_inside, mut was_end, mut was_closing) = (0_u64, 1, 0);
    let mut doubled = 0;
    loop {
        let lanes = Lanes::load(text.get(base..)?, b'\n');
        let (feeds, quotes) = (lanes.equal(b'\n'), lanes.equal(b'"') & quote_mask);
        let in_line = feeds ^ feeds.wrapping_sub(1);
        let mut ends = (lanes.equal(delimiter) | feeds) & in_line;
        let mut cut = |ends: u64, after_closing: u64| {
            bits(ends).try_for_each(|bit| {
                let (end, quoted) = ((base + bit) as u32, (after_closing >> bit & 1) as u32);
                *spans.next()? = [start + quoted, end - quoted];
                start = end + 1;
                Some(())
            })
        };
        if quotes & in_line | was_inside | was_closing == 0 {
            cut(ends, 0)?;
        } else {
            let inside = running_parity(quotes) ^ was_inside.wrapping_neg();
            let (opening, closing) = (quotes & inside, quotes & !inside);
            let after_closing = closing << 1 | was_closing;
            ends &= !inside;
            doubled |= opening & after_closing & in_line;
            let stray = opening & !(ends << 1 | was_end | after_closing)
                | after_closing & !(ends | opening);
            if (stray | feeds & inside) & in_line != 0 {
                return None;
            }
            cut(ends, after_closing)?;
            (was_inside, was_closing) = (inside >> 63, closing >> 63);
        }
        if feeds != 0 {
            let length = text.len().min(base + feeds.trailing_zeros() as usize + 1);
            return spans.next().is_none().then_some((length, doubled != 0));
        }
        (base, was_end) = (base + Lanes::WIDTH, ends >> 63);
    }
}

fn runaway_quote(split: &Split, row: Excerpt) -> crate::Error {
    let problem =
        format!("a stray quote joins the following lines into one field: {}", quote(row.text()));
    let mut hint = format!("close the quote, or check that the file is {}", split.kind);
    if split.start > 0 {
        hint += &format!("; if fields hold line breaks, {}", Split::how_to_keep_whole());
    }
    split.error(row.line(), &problem, &hint)
}

/// The result of cutting a row with one delimiter.
#[derive(Clone, Copy, Default)]
struct Cut {
    delimiter: u8,
    /// The row's length with its line feed, or None if the text ends inside a quote.
    length: Option<usize>,
    /// A quote is in the middle of a field, or text follows a closing quote.
    has_stray_quote: bool,
    /// Text follows the closing quote of a field that spans lines. Its opening quote was probably a
    /// stray one.
    has_swallowed_lines: bool,
}

#[derive(Default)]
struct Tokenizer {
    ignores_quotes: bool,
    spans: Vec<[u32; 2]>,
    /// The fields of a row that was cut byte by byte, each with a quote or a delimiter after it.
    decoded: Vec<u8>,
}

impl Tokenizer {
    /// Tries each delimiter, and cuts with the best. It prefers one that occurs in the row, then
    /// one that leaves no stray quotes, then one that gives `width` fields, then the one that gives
    /// the most. The row has no length yet if input that is still to come could change that choice.
    #[inline(never)]
    fn cut_by_best(&mut self, text: &[u8], dialect: Dialect, width: usize, is_last: bool) -> Cut {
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
    fn cut(&mut self, text: &[u8], delimiter: u8) -> Cut {
        self.spans.clear();
        self.decoded.clear();
        let (mut cut, mut rest) = (Cut { delimiter, ..Cut::default() }, text);
        loop {
            let start = self.decoded.len();
            let padding =
                rest.iter().take_while(|&&byte| byte == b' ' && byte != delimiter).count();
            let quoted = rest[padding..].strip_prefix(b"\"").filter(|_| !self.ignores_quotes);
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
    fn unescape_quotes(&mut self, row: &[u8], spans: &mut [[u32; 2]]) -> &[u8] {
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
            let at = memchr(b'"', text)?;
            self.decoded.extend_from_slice(&text[..at]);
            let Some(rest) = text[at + 1..].strip_prefix(b"\"") else {
                return Some(&text[at + 1..]);
            };
            self.decoded.push(b'"');
            text = rest;
        }
    }
}

/// Sets each bit that has an odd number of set bits at or below it.
#[inline(always)]
fn running_parity(mask: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].iter().fold(mask, |mask, shift| mask ^ mask << shift)
}

#[cfg(test)]
mod tests {
    use bstr::ByteSlice;

    use super::*;
    use crate::testing::feed;

    /// The rows of `input`, with `|` between fields and `/` after each row.
    fn rows(input: &str) -> Result<String> {
        let mut found = String::new();
        feed(input).run(|task| {
            let split = Split::new(&task.config, "a table");
            read(&mut task.input, &split, Dialect::USUAL, 3, |row| {
                found += &format!("{}/", Vec::from_iter(row.cells()).join(&b'|').as_bstr());
                Ok(Continue(3))
            })
        })?;
        Ok(found)
    }

    #[test]
    fn quotes_hold_delimiters_quotes_and_line_breaks() -> Result {
        let input = "a,b,c\n\"x,y\", \"say \"\"hi\"\"\" ,\"1\r\n2\"\n12\" pizza,,\n\n\"\",b,\"c\"";
        assert_eq!(rows(input)?, "a|b|c/x,y|say \"hi\"|1\n2/12\" pizza||//|b|c/");
        Ok(())
    }

    #[test]
    fn each_row_shows_its_own_delimiter() -> Result {
        let input = "1,5;a, b, c, d;2,5\na\tb;c\td\n1,\"a;b;c\nd\",3\nshort;row\n";
        assert_eq!(rows(input)?, "1,5|a, b, c, d|2,5/a|b;c|d/1|a;b;c\nd|3/short|row/");
        Ok(())
    }

    #[test]
    fn a_row_may_lie_across_two_reads() -> Result {
        let found = rows(&"1,\"a;b;c\n\nd\",3\n4;5,5;6\n".repeat(40_000))?;
        assert!(found == "1|a;b;c\n\nd|3/4|5,5|6/".repeat(40_000));
        Ok(())
    }

    #[test]
    fn a_quote_that_takes_in_other_rows_is_refused() {
        let error = rows("a,b,c\n1,\"x,3\n2,\"y\",3\n").unwrap_err().to_string();
        assert!(error.starts_with("standard input, line 2: a stray quote"), "{error}");
        let error = rows("a,b,c\n\n1,\"x,3\n2,y,3\n").unwrap_err().to_string();
        assert!(error.contains("line 3: the input ends inside an open quote"), "{error}");
    }

    #[test]
    fn masks_agree_with_the_plain_cut() {
        let fields = |text: &[u8], spans: &[[u32; 2]]| -> Vec<Vec<u8>> {
            spans.iter().map(|&[start, end]| text[start as usize..end as usize].into()).collect()
        };
        let pieces = [
            ",",
            ",",
            ",",
            "a",
            "bcdefghijklmnopq",
            ",\"x,y\",",
            ",\"\",",
            ",\"\"\"a long \"\"quotation\"\"\",",
            "\"",
            " ",
            "\n",
        ];
        let mut random = fastrand::Rng::with_seed(12);
        let (mut tokenizer, mut long_rows) = (Tokenizer::default(), 0);
        for _ in 0..30_000 {
            let kinds = random.usize(5..=pieces.len());
            let text: String =
                (0..random.usize(..50)).map(|_| pieces[random.usize(..kinds)]).collect();
            let cut = tokenizer.cut(text.as_bytes(), b',');
            let mut room = vec![[0; 2]; tokenizer.spans.len() + random.usize(..9) / 4 - 1];
            let Some((length, _)) = cut_by_masks(text.as_bytes(), b',', u64::MAX, &mut room) else {
                continue;
            };
            assert_eq!(cut.length, Some(length), "{text:?}");
            let expected = fields(&tokenizer.decoded, &tokenizer.spans);
            let decoded = tokenizer.unescape_quotes(&text.as_bytes()[..length], &mut room);
            assert_eq!(fields(decoded, &room), expected);
            long_rows += usize::from(length > Lanes::WIDTH && text[..length].contains('"'));
        }
        assert!(long_rows > 1000, "the masks took only {long_rows} long rows with quotes");
    }
}
