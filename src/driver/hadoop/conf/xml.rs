//! Hadoop's `<configuration>` files.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::driver::base::diagnostic::diagnostic;

const LARGEST_FILE: u64 = 16 << 20;

#[derive(Default)]
pub struct XmlProperty {
    pub name: String,
    /// This is empty if the file gives no value.
    pub value: String,
    pub is_final: bool,
}

/// Reads a file's properties, in the order in which they stand.
pub fn read(path: &Path) -> Result<Vec<XmlProperty>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= LARGEST_FILE, "it is larger than 16 MiB");
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, diagnostic!("it is not UTF-8").hint("save it as UTF-8"));
    let mut reader = Reader::from_str(&text);
    reader.config_mut().expand_empty_elements = true;
    let mut parser = Parser::default();
    parser.parse(&mut reader).with_context(|| {
        let before = &text.as_bytes()[..text.len().min(reader.buffer_position() as usize)];
        format!("line {}", bytecount::count(before, b'\n') + 1)
    })?;
    Ok(parser.properties)
}

#[derive(Default)]
struct Parser {
    properties: Vec<XmlProperty>,
    current: XmlProperty,
    /// The text of the innermost open element.
    text: String,
    depth: usize,
    has_root: bool,
}

impl Parser {
    fn parse(&mut self, reader: &mut Reader<&[u8]>) -> Result<()> {
        loop {
            match reader.read_event()? {
                Event::Start(element) => self.open(&element)?,
                Event::End(element) => self.close(element.local_name().as_ref()),
                Event::Text(text) => self.text += &text.xml10_content(),
                Event::CData(text) => self.text += &text.xml10_content(),
                Event::GeneralRef(entity) => self.text += &unescape(&format!("&{};", &*entity))?,
                Event::Eof if self.depth > 0 => bail!("the file ends inside an element"),
                Event::Eof if !self.has_root => bail!("there is no <configuration> element"),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    fn open(&mut self, element: &BytesStart) -> Result<()> {
        match element.local_name().as_ref() {
            "configuration" => self.has_root = true,
            other if self.depth == 0 => bail!("<{other}> stands where <configuration> should"),
            "include" => {
                bail!(
                    diagnostic!("streamrun does not follow <include>")
                        .hint("give each file its own -conf")
                )
            }
            "property" => {
                let attribute = |name| -> Result<String> {
                    let given = element.try_get_attribute(name)?;
                    Ok(unescape(given.as_ref().map_or("", |given| &given.value))?.into_owned())
                };
                self.current = XmlProperty {
                    name: attribute("name")?,
                    value: attribute("value")?,
                    is_final: attribute("final")? == "true",
                };
            }
            _ => {}
        }
        self.depth += 1;
        self.text.clear();
        Ok(())
    }

    fn close(&mut self, element: &str) {
        self.depth -= 1;
        let text = std::mem::take(&mut self.text);
        match element {
            "name" => self.current.name = text,
            "value" => self.current.value = text,
            // Hadoop neither trims this word nor ignores its case.
            "final" => self.current.is_final = text == "true",
            "property" => self.properties.push(std::mem::take(&mut self.current)),
            _ => {}
        }
    }
}
