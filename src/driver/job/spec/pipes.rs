//! Reads the settings of a command's standard input and output.

use anyhow::Result;

use crate::driver::base::notices::Topic;
use crate::driver::hadoop::conf::Conf;
use crate::driver::task::pipe::{Pipes, Protocol};
use crate::properties::PhaseProperties;
use crate::protocol::KeySplit;

pub fn read(phase: &PhaseProperties, ignores_key: bool, conf: &Conf) -> Result<Pipes> {
    Ok(Pipes {
        input: protocol(phase.input_protocol, conf)?,
        input_separator: conf.separator(phase.input_separator)?,
        ignores_key,
        output: protocol(phase.output_protocol, conf)?,
        output_split: KeySplit {
            separator: conf.separator(phase.output_separator)?,
            fields: conf.count(phase.key_fields)?.max(1),
        },
    })
}

/// The protocol that a property such as `stream.map.input` names.
pub fn protocol(property: &str, conf: &Conf) -> Result<Protocol> {
    Ok(match &*conf.text(property)?.to_ascii_lowercase() {
        "keyonlytext" => Protocol::KeyOnly,
        "rawbytes" => Protocol::Raw,
        "typedbytes" => Protocol::Typed,
        "text" | "" => Protocol::Text,
        other => {
            conf.notices().warn(
                Topic::PipeProtocol(other.into()),
                format!(
                    "{other:?} is taken as text, as by Hadoop; the others are keyonlytext, \
                         rawbytes and typedbytes"
                ),
            );
            Protocol::Text
        }
    })
}
