//! The protocols that records travel in, to a command and back.

mod read;
mod write;

pub use self::read::ReportReader;
pub use self::write::Outlet;
use crate::driver::format::record::{Types, Writable};
use crate::protocol::KeySplit;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Text,
    KeyOnly,
    Raw,
    Typed,
}

impl Protocol {
    /// The types of what a command writes.
    pub fn types(self) -> Types {
        match self {
            Self::Text => Types::TEXT,
            Self::KeyOnly => Types::new(Writable::Text, Writable::Null),
            Self::Raw => Types::new(Writable::Bytes, Writable::Bytes),
            Self::Typed => Types::new(Writable::Typed, Writable::Typed),
        }
    }
}

/// How a command is written to and read from.
pub struct Pipes {
    pub input: Protocol,
    pub input_separator: Vec<u8>,
    /// The text protocol leaves out the key and the separator.
    pub ignores_key: bool,
    pub output: Protocol,
    pub output_split: KeySplit,
}

impl Pipes {
    /// Lines of a key, a tab and a value, in both directions.
    pub fn text() -> Self {
        Self {
            input: Protocol::Text,
            input_separator: b"\t".into(),
            ignores_key: false,
            output: Protocol::Text,
            output_split: KeySplit { separator: b"\t".into(), fields: 1 },
        }
    }
}
