//! The input formats that a job can name.

use super::xml::Marks;

pub enum Format {
    Text,
    KeyValue,
    /// This holds the number of lines for each map.
    NLine(usize),
    Combine,
    Auto,
    Sequence {
        as_text: bool,
    },
    Xml(Marks),
}
