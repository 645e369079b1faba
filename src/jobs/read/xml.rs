//! XML whose records are the attributes of one kind of element, as in Stack Exchange's dumps.
//!
//! A split is not a whole document, so only the root is checked to close. quick-xml parses each piece of
//! markup, except for rows that match the template of an earlier row.

use std::ops::ControlFlow::{self, Break, Continue};

use bstr::ByteSlice;
use memchr::{memchr, memchr2};
use quick_xml::errors::SyntaxError;
use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::QName;
use quick_xml::parser::{ElementParser, Parser as _};
use quick_xml::{Error, Reader, XmlVersion};

use super::record::FieldValues;
use super::window::{self, Unfinished, Window};
use super::xml_root::Root;
use super::xml_template::Template;
use super::{BadRecords, Cause, Field, Record, Split};
use crate::{Input, Result, Task};

/// Rows with optional attributes come in a few shapes, each of which needs a template.
const MOST_TEMPLATES: usize = 8;
/// A longer tag gets no template, which bounds their memory.
const MOST_ATTRIBUTES: usize = 64;

crate::counters!(pub enum Fault in "Bad records" {
    BrokenTag = "broken tag",
    UnknownEntity = "unknown entity",
    NotARow = "not a row",
});

impl Cause for Fault {
    fn hint(self) -> &'static str {
        match self {
            Self::BrokenTag => "write each attribute once as name=\"value\", and < as &lt;",
            Self::UnknownEntity => {
                "write & as &amp;; entities that a DOCTYPE declares are not read"
            }
            Self::NotARow => "only the attributes of rows are read; put notes in <!-- -->",
        }
    }
}

#[inline(always)]
fn is_plain(value: Field) -> bool {
    value.bytes().iter().all(|&byte| byte != b'&' && byte >= b' ')
}

/// Bytes that are not UTF-8 stay as they are, so that values in another encoding stay apart.
fn decode(raw: &[u8], decoded: &mut Vec<u8>) -> std::result::Result<(), Fault> {
    for chunk in raw.utf8_chunks() {
        let attribute = Attribute { key: QName(""), value: chunk.valid().into() };
        let value = attribute.normalized_value(XmlVersion::Implicit1_0);
        decoded.extend_from_slice(value.map_err(|_| Fault::UnknownEntity)?.as_bytes());
        decoded.extend_from_slice(chunk.invalid());
    }
    Ok(())
}

/// Calls `each` for every `element`, with its `attributes`, which must all differ. Returns
/// the root element, if the split starts the file and has one.
pub fn read(
    input: &mut Input,
    split: &Split,
    bad: &mut BadRecords<Fault>,
    (element, attributes): (&str, &[&str]),
    mut each: impl FnMut(&Record) -> Result<ControlFlow<()>>,
) -> Result<Option<Root>> {
    let mut parser = Parser::new(element, attributes);
    window::slide(
        input,
        split,
        #[inline(always)]
        |window| {
            let (text, mut at) = (window.text, 0);
            loop {
                at = text.len() - text[at..].trim_ascii_start().len();
                let (piece, end) = match parser.by_template(text, at) {
                    Some(end) => (Piece::Row, end),
                    None => parser.next_piece(window, at),
                };
                let source = window.excerpt(at..end);
                match piece {
                    Piece::Open(inside) => return Ok(Continue(Unfinished { at, inside })),
                    Piece::Ignored => {}
                    Piece::Structure => bad.skip_line(source)?,
                    Piece::Bad(fault) => bad.reject(fault, source)?,
                    Piece::Row => {
                        bad.accept();
                        match parser.values.decode(text, is_plain, decode) {
                            Ok(()) => {
                                if each(&Record { text, values: &parser.values, source })?
                                    .is_break()
                                {
                                    return Ok(Break(()));
                                }
                            }
                            Err(fault) => bad.reject(fault, source)?,
                        }
                    }
                }
                at = end;
            }
        },
    )?;
    Ok(parser.root.filter(|_| split.start == 0))
}

/// Checks, after [`read`] has given `root`, that the file was not cut short. If the end of the file
/// cannot be read, this fails only where bad records do, and otherwise logs a note.
pub fn finish(
    task: &mut Task,
    split: &Split,
    bad: &BadRecords<Fault>,
    element: &str,
    root: Option<Root>,
) -> Result {
    let in_head = bad.confirm_kind(task, |head, whole, bad| {
        read(head, whole, bad, (element, &[]), |_| Ok(Break(())))
    })?;
    in_head.flatten().or(root).map_or(Ok(()), |root| root.check_closed(task, split, bad.stops))
}

/// The names of the attributes of a row.
pub fn names(row: &[u8]) -> Vec<String> {
    let tag = row.to_str_lossy();
    let Ok(Event::Start(start) | Event::Empty(start)) = Reader::from_str(&tag).read_event() else {
        return Vec::new();
    };
    start.attributes().flatten().map(|attribute| attribute.key.into_inner().to_owned()).collect()
}

#[derive(Debug, PartialEq)]
enum Piece {
    /// Its values are in `Parser::values`.
    Row,
    /// A tag around the rows.
    Structure,
    /// A comment, a declaration or the like.
    Ignored,
    Bad(Fault),
    /// The window ends inside the named construct.
    Open(&'static str),
}

struct Parser<'a> {
    element: &'a str,
    attributes: &'a [&'a str],
    /// The attribute values of the last row.
    values: FieldValues,
    /// The last tag that quick-xml read, with `_` for each byte that is not UTF-8.
    tag: String,
    /// The templates of recent rows, newest first.
    templates: Vec<Template>,
    /// How many rows quick-xml has read.
    parsed: usize,
    root: Option<Root>,
}

impl<'a> Parser<'a> {
    fn new(element: &'a str, attributes: &'a [&'a str]) -> Self {
        let values = FieldValues::new(attributes.len());
        Self {
            element,
            attributes,
            values,
            tag: String::new(),
            templates: Vec::new(),
            parsed: 0,
            root: None,
        }
    }

    #[inline(always)]
    fn by_template(&mut self, text: &[u8], at: usize) -> Option<usize> {
        for template in &self.templates {
            if let end @ Some(_) = template.read(text, at, &mut self.values.ranges) {
                return end;
            }
        }
        None
    }

    /// Returns the piece that starts at `at`, and the offset of its end.
    #[inline(never)]
    fn next_piece(&mut self, window: &Window, at: usize) -> (Piece, usize) {
        let text = &window.text[at..];
        let (piece, length) = match text {
            [] => (Piece::Open("line"), 0),
            [b'<', b'!' | b'?', ..] => comment_or_declaration(text),
            [b'<', ..] => self.read_tag(text, at),
            // Files that were joined end to end keep their byte-order marks.
            [0xEF, 0xBB, 0xBF, ..] => (Piece::Ignored, 3),
            _ => match memchr2(b'<', b'\n', text) {
                None if !window.is_last => (Piece::Open("line"), 0),
                end => (Piece::Bad(Fault::NotARow), end.unwrap_or(text.len())),
            },
        };
        (piece, at + length)
    }

    /// A tag cannot contain `<`, so a truncated tag ends there, and the next tag is still read.
    fn read_tag(&mut self, text: &[u8], offset: usize) -> (Piece, usize) {
        let next_tag = memchr(b'<', &text[1..]).map(|at| at + 1);
        let Some(end) = ElementParser::default().feed(&text[..next_tag.unwrap_or(text.len())])
        else {
            return next_tag
                .map_or((Piece::Open("tag"), 0), |at| (Piece::Bad(Fault::BrokenTag), at));
        };
        let mut tag = std::mem::take(&mut self.tag);
        tag.clear();
        for chunk in text[..=end].utf8_chunks() {
            tag.push_str(chunk.valid());
            tag.extend(chunk.invalid().iter().map(|_| '_'));
        }
        let mut reader = Reader::from_str(&tag);
        reader.config_mut().allow_unmatched_ends = true;
        let piece = match reader.read_event() {
            Ok(Event::Start(start) | Event::Empty(start))
                if start.local_name().into_inner() == self.element =>
            {
                self.read_row(&tag, &start, offset).unwrap_or(Piece::Bad(Fault::BrokenTag))
            }
            Ok(Event::Empty(other)) if other.attributes().next().is_some() => {
                Piece::Bad(Fault::NotARow)
            }
            Ok(event) if !tag[1..].starts_with(char::is_whitespace) => {
                Root::follow(&mut self.root, &event);
                Piece::Structure
            }
            _ => Piece::Bad(Fault::BrokenTag),
        };
        self.tag = tag;
        (piece, end + 1)
    }

    /// Reads a row's attributes. `offset` is the position of the tag in the window.
    fn read_row(&mut self, tag: &str, start: &BytesStart, offset: usize) -> Option<Piece> {
        self.values.ranges.fill(None);
        let mut found = Vec::with_capacity(8);
        for attribute in start.attributes() {
            let Attribute { key, value } = attribute.ok()?;
            let from = value.as_ptr().addr() - tag.as_ptr().addr();
            let range = from..from + value.len();
            let place = self.attributes.iter().position(|&name| name == key.into_inner());
            if let Some(place) = place {
                self.values.ranges[place] = Some(offset + range.start..offset + range.end);
            }
            found.push((range, place));
        }
        // If rows have more shapes than there are templates, a new template would soon be evicted,
        // so one is made only now and then.
        self.parsed += 1;
        let is_worthwhile = self.templates.len() < MOST_TEMPLATES || self.parsed.is_multiple_of(32);
        if is_worthwhile && found.len() <= MOST_ATTRIBUTES {
            self.templates.truncate(MOST_TEMPLATES - 1);
            self.templates.insert(0, Template::new(tag.as_bytes(), &found));
        }
        Some(Piece::Row)
    }
}

/// Reads what starts with `<!` or `<?`.
fn comment_or_declaration(text: &[u8]) -> (Piece, usize) {
    let mut reader = Reader::from_reader(text);
    let piece = match reader.read_event() {
        Ok(Event::CData(_)) => Piece::Bad(Fault::NotARow),
        Ok(_) | Err(Error::Encoding(_)) => Piece::Ignored,
        Err(Error::Syntax(SyntaxError::UnclosedComment)) => Piece::Open("comment"),
        Err(Error::Syntax(SyntaxError::InvalidBangMarkup)) if text.len() > 2 => {
            return (Piece::Bad(Fault::BrokenTag), 2);
        }
        Err(Error::Syntax(_)) => Piece::Open("tag"),
        Err(_) => Piece::Bad(Fault::BrokenTag),
    };
    (piece, (reader.buffer_position() as usize).clamp(2, text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_tag(random: &mut fastrand::Rng) -> Vec<u8> {
        let values =
            ["1", "", "a > b", "B='2'", "&amp;", "é", "a value that fills more than two lanes"];
        let mut tag = b"<row".to_vec();
        for name in [" A=", "\n B = ", " AVeryLongNameIndeed="] {
            let (mark, value) = (["\"", "'"][random.usize(..9) / 8], values[random.usize(..7)]);
            tag.extend([name, mark, value, mark].concat().bytes());
        }
        tag.extend(b" />");
        for _ in 0..random.usize(..3) {
            let at = random.usize(1..tag.len());
            tag[at] = b"\"'<>= /B\xFF"[random.usize(..9)];
        }
        [tag, vec![b' '; 40]].concat()
    }

    #[test]
    fn templates_agree_with_quick_xml() {
        let mut random = fastrand::Rng::with_seed(13);
        let (mut parser, mut matched) = (Parser::new("row", &["B", "A"]), 0);
        for _ in 0..40_000 {
            let text = random_tag(&mut random);
            let quick = parser.by_template(&text, 0).map(|end| (end, parser.values.ranges.clone()));
            let (piece, end) = parser.read_tag(&text, 0);
            if let Some(quick) = quick {
                assert_eq!(piece, Piece::Row, "{}", text.as_bstr());
                assert_eq!(quick, (end, parser.values.ranges.clone()));
                matched += 1;
            }
        }
        assert!(matched > 5000, "templates took only {matched} rows");
    }
}
