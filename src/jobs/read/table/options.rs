//! What a user may say about a table.

use crate::jobs::read::csv::Quotes;

#[derive(clap::Args)]
pub struct TableOptions {
    /// CSV: every column's name, in order. JSON and XML: fields that the first records lack
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub columns: Vec<String>,

    /// CSV: one character, or tab, comma, semicolon, pipe or space [default: the header's]
    #[arg(long, value_parser = separator)]
    pub separator: Option<u8>,

    /// CSV: the first row is a header, even if it does not look like one
    #[arg(long)]
    pub header: bool,

    /// CSV: the first row is data
    #[arg(long, conflicts_with = "header")]
    pub no_header: bool,

    #[command(flatten)]
    pub quotes: Quotes,
}

impl TableOptions {
    /// Whether the options describe the table fully, so that a task needs no header.
    pub fn is_complete(&self) -> bool {
        !self.columns.is_empty() && self.separator.is_some()
    }
}

fn separator(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"comma" => Ok(b','),
        b"semicolon" => Ok(b';'),
        b"pipe" => Ok(b'|'),
        b"space" => Ok(b' '),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("give one ASCII character other than a quote or a line break".into()),
    }
}
