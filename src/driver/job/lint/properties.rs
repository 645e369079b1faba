//! Warns about combinations of settings that do nothing, or do something unexpected.

use anyhow::Result;

use crate::driver::base::shell;
use crate::driver::format::input::Format;
use crate::driver::format::record::Writable;
use crate::driver::format::sequence;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::counters::Limits;
use crate::driver::job::spec::{JobSpec, Stage, protocol};
use crate::driver::task::pipe::Protocol;
use crate::properties::{
    COMPARATOR_OPTIONS, GROUP_COMPARATOR, IGNORE_KEY, KEY_FIELD_SEPARATOR, KEY_VALUE_SEPARATOR,
    MAP_INPUT, MAP_KEY_FIELDS, MAP_OUTPUT, MAP_OUTPUT_SEPARATOR, MAPPER_CLASS, MAX_UNIQUE_VALUES,
    PARTITION_FIELDS, PARTITIONER_OPTIONS, RECORD_DELIMITER, REDUCE_INPUT, REDUCE_KEY_FIELDS,
    REDUCE_OUTPUT, REDUCE_OUTPUT_SEPARATOR,
};

pub fn findings(arguments: &Arguments, spec: &JobSpec) -> Result<Vec<String>> {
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
    let has_no_mapper = !arguments.has("mapper") && conf.raw(MAPPER_CLASS).is_none();

    let has_offsets = matches!(format, Format::NLine(_) | Format::Combine)
        || matches!(format, Format::Auto)
            && !spec.files.iter().any(|file| sequence::has_magic(file).unwrap_or(false));
    let reads_keys = protocol(MAP_INPUT, conf)? == Protocol::Text && conf.raw(IGNORE_KEY).is_none();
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
        (is_text && is_command && protocol(MAP_INPUT, conf)? == Protocol::KeyOnly).then(
            || {
                let last_output = if spec.reducers > 0 { REDUCE_OUTPUT } else { MAP_OUTPUT };
                format!(
                    "keyonlytext gives the mapper byte offsets and no lines, as on Hadoop; to use \
                     it for output only, replace that option with -D \
                     {last_output}=keyonlytext"
                )
            },
        ),
        (conf.raw(RECORD_DELIMITER).is_some() && matches!(format, Format::KeyValue | Format::NLine(_)))
            .then(|| {
                format!("{RECORD_DELIMITER} does nothing with this input format; use the default one")
            }),
        (conf.text(KEY_VALUE_SEPARATOR)?.chars().count() > 1 && matches!(format, Format::KeyValue))
            .then(|| {
                format!(
                    "only the first character of {KEY_VALUE_SEPARATOR} counts, as on Hadoop; give one"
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
    let uses_fields = has(PARTITIONER_OPTIONS) || has(COMPARATOR_OPTIONS) || has(PARTITION_FIELDS);
    let cuts_at = conf.text(MAP_OUTPUT_SEPARATOR)?;
    let has_several = conf.count(MAP_KEY_FIELDS)? > 1;
    Ok(vec![
        (uses_fields && has_several && !has(KEY_FIELD_SEPARATOR) && !matches!(&*cuts_at, "" | "\t"))
            .then(|| {
                format!(
                    "the key's fields are joined by {cuts_at:?}, but -k options look for tabs; \
                     add -D {KEY_FIELD_SEPARATOR}={}",
                    shell::quote(&cuts_at)
                )
            }),
        (uses_fields && conf.text(KEY_FIELD_SEPARATOR)?.len() > 1).then(|| {
            format!(
                "with a {KEY_FIELD_SEPARATOR} of several bytes, Hadoop selects the wrong bytes from \
                 field 2 on; use one ASCII character"
            )
        }),
        (has(PARTITIONER_OPTIONS) && has(PARTITION_FIELDS)).then(|| {
            format!("{PARTITION_FIELDS} overrides {PARTITIONER_OPTIONS}, as on Hadoop; give one of them")
        }),
        has(GROUP_COMPARATOR).then(|| {
            format!("{GROUP_COMPARATOR} does nothing in Streaming; let the reducer see where a group ends")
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
        && protocol(REDUCE_INPUT, conf)? == Protocol::Text;
    Ok(vec![
        splits.filter(|(mapper, combiner)| mapper != combiner).map(|((separator, fields), _)| {
            let separator = Some(String::from_utf8_lossy(&separator)).filter(|text| text != "\t");
            let separator = separator
                .map(|text| format!(" -D {REDUCE_OUTPUT_SEPARATOR}={}", shell::quote(&text)));
            format!(
                "the combiner's output is split into key and value by the reducer's settings, not \
                 the mapper's, so its keys change; leave -combiner out or, if the reducer prints \
                 the same key fields, give -D {REDUCE_KEY_FIELDS}={fields}{}",
                separator.unwrap_or_default()
            )
        }),
        (aggregates && arguments.has("combiner")).then(|| {
            "-reducer aggregate brings its own combiner, so yours is not run; leave -combiner out"
                .to_owned()
        }),
        conf.raw(&format!("mapreduce.{MAX_UNIQUE_VALUES}")).map(|_| {
            format!(
                "mapreduce.{MAX_UNIQUE_VALUES} is ignored, as by Hadoop; write {MAX_UNIQUE_VALUES}"
            )
        }),
        (has_no_values && reads_values).then(|| {
            format!(
                "the reducer reads (null) as every value, as on Hadoop; add -D \
                 {REDUCE_INPUT}=keyonlytext"
            )
        }),
    ])
}
