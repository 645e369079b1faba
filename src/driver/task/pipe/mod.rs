//! The protocols that records travel in, to a command and back.

mod read;
mod write;

use anyhow::Result;

pub use self::read::ReportReader;
use crate::driver::base::notices::Topic;
use crate::driver::format::record::{Types, Writable};
use crate::driver::hadoop::conf::Conf;
use crate::protocol::KeySplit;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Text,
    KeyOnly,
    Raw,
    Typed,
}

impl Protocol {
    /// `pipe` is one of `map.input`, `map.output`, `reduce.input` and `reduce.output`.
    pub fn of(pipe: &str, conf: &Conf) -> Result<Self> {
        Ok(match &*conf.text(&format!("stream.{pipe}"))?.to_ascii_lowercase() {
            "keyonlytext" => Self::KeyOnly,
            "rawbytes" => Self::Raw,
            "typedbytes" => Self::Typed,
            "text" | "" => Self::Text,
            other => {
                conf.notices().warn(
                    Topic::PipeProtocol(other.into()),
                    format!(
                        "{other:?} is taken as text, as by Hadoop; the others are keyonlytext, \
                         rawbytes and typedbytes"
                    ),
                );
                Self::Text
            }
        })
    }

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
    input: Protocol,
    input_separator: Vec<u8>,
    /// The text protocol leaves out the key and the separator.
    ignores_key: bool,
    pub output: Protocol,
    pub output_split: KeySplit,
}

impl Pipes {
    /// `side` is `map` or `reduce`.
    pub fn new(side: &str, ignores_key: bool, conf: &Conf) -> Result<Self> {
        Ok(Self {
            input: Protocol::of(&format!("{side}.input"), conf)?,
            input_separator: conf.separator(&format!("stream.{side}.input.field.separator"))?,
            ignores_key,
            output: Protocol::of(&format!("{side}.output"), conf)?,
            output_split: KeySplit {
                separator: conf.separator(&format!("stream.{side}.output.field.separator"))?,
                fields: conf.count(&format!("stream.num.{side}.output.key.fields"))?.max(1),
            },
        })
    }
}
