//! Reads the settings of the input: its format, which files it has, and how they are split.

use anyhow::{Context, Result, bail, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Topic;
use crate::driver::format::input::{Format, Input, ListOptions, Marks, SplitSizes};
use crate::driver::hadoop::conf::{Conf, parse_size};
use crate::properties::{
    BLOCK_SIZE, IGNORE_SUBDIRS, INPUT_DIR, INPUT_RECURSIVE, KEY_VALUE_SEPARATOR, LINES_PER_MAP,
    MAPS, MAX_LINE_LENGTH, RECORD_BEGIN, RECORD_DELIMITER, RECORD_END, RECORD_READER, SLOW_MATCH,
    SPLIT_MAX_SIZE, SPLIT_MIN_SIZE,
};

/// `class` is the value of `-inputformat`.
pub fn read(class: Option<&str>, conf: &Conf) -> Result<Input> {
    let format = format(class, conf)?;
    let has_delimiter = conf.raw(RECORD_DELIMITER).is_some()
        && matches!(format, Format::Text | Format::Combine | Format::Auto);
    // Hadoop casts the separator's first `char` to a byte.
    let separator = conf.separator(KEY_VALUE_SEPARATOR)?;
    let separator = String::from_utf8_lossy(&separator).encode_utf16().next();
    Ok(Input {
        format,
        notices: conf.notices().clone(),
        delimiter: has_delimiter.then(|| conf.separator(RECORD_DELIMITER)).transpose()?,
        max_length: conf.raw(MAX_LINE_LENGTH).map(|_| conf.count(MAX_LINE_LENGTH)).transpose()?,
        separator: separator.map_or(b'\t', |unit| unit as u8),
    })
}

fn format(class: Option<&str>, conf: &Conf) -> Result<Format> {
    let reader = conf.class(RECORD_READER)?;
    let class =
        class.unwrap_or(if reader.is_some() { "StreamInputFormat" } else { "TextInputFormat" });
    let plain =
        class.strip_prefix("org.apache.hadoop.mapred.").filter(|name| name.ends_with("Format"));
    let streaming = class.strip_prefix("org.apache.hadoop.streaming.").unwrap_or(class);
    let format = match (plain.unwrap_or(class), streaming) {
        ("TextInputFormat", _) => Format::Text,
        ("KeyValueTextInputFormat", _) | (_, "StreamInputFormat") => Format::KeyValue,
        ("SequenceFileInputFormat", _) => Format::Sequence { as_text: false },
        ("SequenceFileAsTextInputFormat", _) => Format::Sequence { as_text: true },
        ("lib.NLineInputFormat", _) if plain.is_some() => {
            return Ok(Format::NLine(conf.count(LINES_PER_MAP)?));
        }
        ("lib.CombineTextInputFormat", _) if plain.is_some() => return Ok(Format::Combine),
        (_, "AutoInputFormat") => return Ok(Format::Auto),
        _ => bail!(diagnostic!("streamrun does not have the input format {class:?}").hint(
            "most need their full name in the old API, such as \
                 org.apache.hadoop.mapred.lib.NLineInputFormat"
        )),
    };
    let Some(reader) = reader else { return Ok(format) };
    let is_xml =
        reader.trim_start_matches("org.apache.hadoop.streaming.") == "StreamXmlRecordReader";
    ensure!(
        is_xml,
        diagnostic!("streamrun does not have the record reader {reader:?}")
            .hint("it has StreamXmlRecordReader")
    );
    Ok(Format::Xml(xml_marks(conf)?))
}

fn xml_marks(conf: &Conf) -> Result<Marks> {
    ensure!(
        !conf.flag(SLOW_MATCH)?,
        diagnostic!(
            "streamrun does not have slowmatch=true, with which Hadoop loses the records \
                 before a CDATA section"
        )
        .hint("give plain marks, such as 'begin=<row ,end=</row>'")
    );
    let mark = |property, option| {
        let given = conf.get(property)?.filter(|mark| !mark.is_empty());
        given
            .map(String::into_bytes)
            .with_context(|| format!("StreamXmlRecordReader needs {option}=MARK"))
    };
    Ok(Marks {
        begin: mark(RECORD_BEGIN, "begin")?,
        end: mark(RECORD_END, "end")?,
        notices: conf.notices().clone(),
    })
}

pub fn list_options(conf: &Conf) -> Result<ListOptions> {
    Ok(ListOptions {
        label: "-input",
        recursive: conf.flag(INPUT_RECURSIVE)?,
        ignore_folders: conf.flag(IGNORE_SUBDIRS)?,
        patterns: conf.text(INPUT_DIR)?,
    })
}

/// The block size comes from `site`, because it belongs to the stored files and not to the job.
/// As in Hadoop, a format reads only the sizes that it uses, so a bad value in another passes.
pub fn split_sizes(format: &Format, conf: &Conf, site: &Conf) -> Result<SplitSizes> {
    let block = parse_size(&site.text(BLOCK_SIZE)?).context(BLOCK_SIZE)?;
    let positive = |name| -> Result<Option<u64>> {
        Ok(conf.integer::<i64>(name)?.filter(|&size| size > 0).map(|size| size as u64))
    };
    if matches!(format, Format::Combine) {
        let max = positive(SPLIT_MAX_SIZE)?.unwrap_or(u64::MAX);
        return Ok(SplitSizes { block, maps: 1, min: 1, max });
    }
    if conf.raw(SPLIT_MAX_SIZE).is_some() {
        conf.notices().warn(
            Topic::Property(SPLIT_MAX_SIZE.into()),
            format!(
                "{SPLIT_MAX_SIZE} counts only with CombineTextInputFormat; for more maps, raise \
                     {MAPS}"
            ),
        );
    }
    let maps = conf.count(MAPS)?.max(1) as u64;
    Ok(SplitSizes { block, maps, min: positive(SPLIT_MIN_SIZE)?.unwrap_or(1), max: u64::MAX })
}
