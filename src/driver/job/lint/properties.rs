//! Settings that do nothing together, or something unexpected.

use anyhow::Result;

use crate::driver::base::shell;
use crate::driver::format::input::Format;
use crate::driver::format::record::Writable;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::counters::Limits;
use crate::driver::job::spec::{JobSpec, Stage};
use crate::driver::task::pipe::Protocol;
use crate::driver::task::process::head;

const KEY_SEPARATOR: &str = "mapreduce.map.output.key.field.separator";
const PARTITION_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";
const COMPARE_OPTIONS: &str = "mapreduce.partition.keycomparator.options";
const GROUPING: &str = "mapreduce.job.output.group.comparator.class";
const FIELD_COUNT: &str = "num.key.fields.for.partition";
const DELIMITER: &str = "textinputformat.record.delimiter";
const PAIR_SEPARATOR: &str = "mapreduce.input.keyvaluelinerecordreader.key.value.separator";
const IGNORE_KEY: &str = "stream.map.input.ignoreKey";
const UNIQUE_VALUES: &str = "aggregate.max.num.unique.values";

pub fn traps(arguments: &Arguments, spec: &JobSpec) -> Result<Vec<String>> {
    let mut found = around_the_mapper(arguments, spec)?;
    if spec.reducers > 0 {
        found.extend(key_fields(spec)?.into_iter().chain(around_the_reducer(arguments, spec)?));
    }
    let is_raised = Limits::new(&[&spec.conf])?.passes(&spec.site_limits);
    found.push(is_raised.then(|| {
        "-D cannot raise a counter limit, here or on Hadoop; imitate a cluster that has it raised \
         by giving the setting to --site instead"
            .to_owned()
    }));
    Ok(found.into_iter().flatten().collect())
}

fn around_the_mapper(arguments: &Arguments, spec: &JobSpec) -> Result<Vec<Option<String>>> {
    let (conf, format) = (&spec.conf, &spec.input.format);
    let is_text = matches!(format, Format::Text);
    let is_command = matches!(spec.stages.mapper, Stage::Command(..));
    let has_no_mapper = !arguments.has("mapper") && conf.raw("mapred.mapper.class").is_none();
    let is_sequence = |path| head(path, 3) == b"SEQ";
    let has_offsets = matches!(format, Format::NLine(_) | Format::Combine)
        || matches!(format, Format::Auto) && !spec.versions.keys().any(|path| is_sequence(path));
    let reads_keys =
        Protocol::of("map.input", conf)? == Protocol::Text && conf.raw(IGNORE_KEY).is_none();
    Ok(vec![
        (has_offsets && is_command && reads_keys).then(|| {
            format!(
                "with this input format, the mapper reads a byte offset and a tab before each \
                 line, as on Hadoop; for the bare lines give -D {IGNORE_KEY}=true"
            )
        }),
        (is_text && has_no_mapper).then(|| {
            "with no -mapper, each line gets its byte offset in front, as on Hadoop; for the bare \
             lines give -mapper cat"
                .to_owned()
        }),
        (is_text && is_command && Protocol::of("map.input", conf)? == Protocol::KeyOnly).then(
            || {
                let last = if spec.reducers > 0 { "reduce" } else { "map" };
                format!(
                    "keyonlytext gives the mapper byte offsets and no lines, as on Hadoop; to use \
                     it for output only, replace that option with -D \
                     stream.{last}.output=keyonlytext"
                )
            },
        ),
        (conf.raw(DELIMITER).is_some() && matches!(format, Format::KeyValue | Format::NLine(_)))
            .then(|| {
                format!("{DELIMITER} does nothing with this input format; use the default one")
            }),
        (conf.text(PAIR_SEPARATOR)?.chars().count() > 1 && matches!(format, Format::KeyValue))
            .then(|| {
                format!(
                    "only the first character of {PAIR_SEPARATOR} counts, as on Hadoop; give one"
                )
            }),
        arguments.all("cmdenv").any(|setting| setting.starts_with("TMPDIR=")).then(|| {
            "-cmdenv TMPDIR is overridden by the task's own, as on Hadoop; set it inside the script"
                .to_owned()
        }),
    ])
}

fn key_fields(spec: &JobSpec) -> Result<Vec<Option<String>>> {
    let conf = &spec.conf;
    let has = |name| conf.raw(name).is_some();
    let uses_fields = has(PARTITION_OPTIONS) || has(COMPARE_OPTIONS) || has(FIELD_COUNT);
    let cuts_at = conf.text("stream.map.output.field.separator")?;
    let has_several = conf.count("stream.num.map.output.key.fields")? > 1;
    Ok(vec![
        (uses_fields && has_several && !has(KEY_SEPARATOR) && !matches!(&*cuts_at, "" | "\t"))
            .then(|| {
                format!(
                    "the key's fields are joined by {cuts_at:?}, but -k options look for tabs; \
                     add -D {KEY_SEPARATOR}={}",
                    shell::quote(&cuts_at)
                )
            }),
        (uses_fields && conf.text(KEY_SEPARATOR)?.len() > 1).then(|| {
            format!(
                "with a {KEY_SEPARATOR} of several bytes, Hadoop selects the wrong bytes from \
                 field 2 on; use one ASCII character"
            )
        }),
        (has(PARTITION_OPTIONS) && has(FIELD_COUNT)).then(|| {
            format!("{FIELD_COUNT} overrides {PARTITION_OPTIONS}, as on Hadoop; give one of them")
        }),
        has(GROUPING).then(|| {
            format!("{GROUPING} does nothing in Streaming; let the reducer see where a group ends")
        }),
    ])
}

fn around_the_reducer(arguments: &Arguments, spec: &JobSpec) -> Result<Vec<Option<String>>> {
    let (conf, stages) = (&spec.conf, &spec.stages);
    let split_of = |stage: Option<&Stage>| match stage {
        Some(Stage::Command(_, pipes)) if pipes.output == Protocol::Text => {
            Some((pipes.output_split.separator.clone(), pipes.output_split.fields))
        }
        _ => None,
    };
    let splits = split_of(Some(&stages.mapper)).zip(split_of(stages.combiner.as_ref()));
    let aggregates =
        arguments.first("reducer").is_some_and(|name| name.eq_ignore_ascii_case("aggregate"));
    let has_no_values = spec.keys.as_ref().is_some_and(|keys| keys.types.value == Writable::Null);
    let reads_values = matches!(stages.reducer, Some(Stage::Command(..)))
        && Protocol::of("reduce.input", conf)? == Protocol::Text;
    Ok(vec![
        splits.filter(|(mapper, combiner)| mapper != combiner).map(|((separator, fields), _)| {
            let separator = Some(String::from_utf8_lossy(&separator)).filter(|text| text != "\t");
            let separator = separator.map(|text| {
                format!(" -D stream.reduce.output.field.separator={}", shell::quote(&text))
            });
            format!(
                "the combiner's output is split into key and value by the reducer's settings, not \
                 the mapper's, so its keys change; leave -combiner out or, if the reducer prints \
                 the same key fields, give -D stream.num.reduce.output.key.fields={fields}{}",
                separator.unwrap_or_default()
            )
        }),
        (aggregates && arguments.has("combiner")).then(|| {
            "-reducer aggregate brings its own combiner, so yours is not run; leave -combiner out"
                .to_owned()
        }),
        conf.raw(&format!("mapreduce.{UNIQUE_VALUES}")).map(|_| {
            format!("mapreduce.{UNIQUE_VALUES} is ignored, as by Hadoop; write {UNIQUE_VALUES}")
        }),
        (has_no_values && reads_values).then(|| {
            "the reducer reads (null) as every value, as on Hadoop; add -D \
             stream.reduce.input=keyonlytext"
                .to_owned()
        }),
    ])
}
