//! Reads the settings of the output: its folder, its format and its compression.

use anyhow::{Result, bail};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Topic;
use crate::driver::format::codec::Codec;
use crate::driver::format::output::{Output, OutputFormat};
use crate::driver::format::record::Types;
use crate::driver::format::sequence::Compression;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage::Stores;
use crate::properties::{
    COMPRESS_OUTPUT, COMPRESSION_TYPE, MARK_SUCCESS, OUTPUT_CODEC, OUTPUT_DIR, OUTPUT_SEPARATOR,
    SEQUENCE_BLOCK_SIZE,
};

/// `types` gives the job's output classes. It is called only if the format stores them.
pub fn read(
    arguments: &Arguments,
    conf: &Conf,
    stores: &Stores,
    types: impl FnOnce() -> Result<Types>,
    overwrites: bool,
) -> Result<Output> {
    let format = format(arguments.first("outputformat"), conf, types)?;
    Output::new(
        arguments,
        stores,
        conf.text(OUTPUT_DIR)?,
        format,
        conf.flag(MARK_SUCCESS)?,
        overwrites,
    )
}

/// `class` is the value of `-outputformat`, and `types` gives the job's output classes.
fn format(
    class: Option<&str>,
    conf: &Conf,
    types: impl FnOnce() -> Result<Types>,
) -> Result<OutputFormat> {
    Ok(match class {
        None | Some("org.apache.hadoop.mapred.TextOutputFormat") => {
            OutputFormat::Text { separator: conf.separator(OUTPUT_SEPARATOR)?, codec: codec(conf)? }
        }
        Some("org.apache.hadoop.mapred.SequenceFileOutputFormat") => {
            let compression = match (codec(conf)?, &*conf.text(COMPRESSION_TYPE)?) {
                (None, _) | (_, "NONE") => Compression::None,
                (Some(codec), "RECORD") => Compression::Record(codec),
                (Some(codec), "BLOCK") => Compression::Block(codec),
                (_, other) => bail!(
                    diagnostic!("{COMPRESSION_TYPE} is {other:?}")
                        .hint("write NONE, RECORD or BLOCK, in capitals")
                ),
            };
            OutputFormat::Sequence {
                types: types()?,
                compression,
                block_size: conf.count(SEQUENCE_BLOCK_SIZE)?,
            }
        }
        Some("org.apache.hadoop.mapred.lib.NullOutputFormat") => OutputFormat::Null,
        Some(other) if other.to_lowercase().contains("multi") => {
            bail!(diagnostic!("streamrun does not have the output format {other:?}").hint(
                "for a folder for each key, leave the class out, and have the reducer write \
                 KEY/part-$mapreduce_task_partition under $mapreduce_task_output_dir"
            ))
        }
        Some(other) => {
            bail!(diagnostic!("streamrun does not have the output format {other:?}").hint(
                "it has org.apache.hadoop.mapred.TextOutputFormat, .SequenceFileOutputFormat \
                     and .lib.NullOutputFormat"
            ))
        }
    })
}

/// The codec of the part files, if they are compressed.
fn codec(conf: &Conf) -> Result<Option<Codec>> {
    if conf.flag(COMPRESS_OUTPUT)? {
        return Ok(Some(Codec::of_class(&conf.class(OUTPUT_CODEC)?.unwrap_or_default())?));
    } else if conf.raw(OUTPUT_CODEC) != Conf::default().raw(OUTPUT_CODEC) {
        conf.notices().warn(
            Topic::Property(OUTPUT_CODEC.into()),
            format!("{OUTPUT_CODEC} does nothing without -D {COMPRESS_OUTPUT}=true"),
        );
    }
    Ok(None)
}
