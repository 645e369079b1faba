//! The cure for a job that depends on the order of values: one more key field. It only breaks
//! ties, so records that met in a reducer still meet, and keys keep the order that they had.

use anyhow::Result;

use crate::driver::base::shell;
use crate::driver::hadoop::conf::Conf;
use crate::driver::job::spec::{JobSpec, Stage, protocol};
use crate::driver::task::pipe::Protocol;
use crate::properties::{
    COMPARATOR_OPTIONS, KEY_FIELD_SEPARATOR, MAP_KEY_FIELDS, PARTITION_FIELDS, PARTITIONER_CLASS,
    PARTITIONER_OPTIONS, REDUCE_INPUT, REDUCE_INPUT_SEPARATOR, SORT_COMPARATOR,
};

const LIBRARY: &str = "org.apache.hadoop.mapred.lib";
const CAUSE: &str = "Hadoop sorts keys, and gives the values of equal keys in any order.";

pub fn cure(spec: &JobSpec) -> Result<String> {
    let Some(fields) = key_fields(spec)? else { return Ok(without_options()) };
    let Some((partition, order)) = partition(&spec.conf, fields)?.zip(order(&spec.conf, fields)?)
    else {
        return Ok(without_options());
    };
    let next = fields + 1;
    let options = [setting(MAP_KEY_FIELDS, &next.to_string())];
    Ok(format!(
        "{CAUSE} Print what should break the tie as field {next}, and add it to the key \
         (-k{next},{next}n for a number). If no field follows it, the reducer's lines will end \
         with a separator. Give these options, in place of any of the same name, and keep the \
         job's others:\n  {}",
        [&options[..], &order, &partition].concat().join(" \\\n  ")
    ))
}

fn without_options() -> String {
    format!("{CAUSE} Make the reducer give the same result for any order of a key's values.")
}

fn setting(name: &str, value: &str) -> String {
    format!("-D {name}={}", shell::quote(value))
}

/// How many fields the key has, if the reducer would read the same lines with a longer key.
/// A combiner would cut the key short again, and a reducer class would take it for a new group.
fn key_fields(spec: &JobSpec) -> Result<Option<usize>> {
    let (conf, stages) = (&spec.conf, &spec.stages);
    let (Stage::Command(_, pipes), None, Some(Stage::Command(..))) =
        (&stages.mapper, &stages.combiner, &stages.reducer)
    else {
        return Ok(None);
    };
    let separator = &pipes.output_split.separator;
    let is_safe = pipes.output == Protocol::Text
        && protocol(REDUCE_INPUT, conf)? == Protocol::Text
        && separator.len() == 1
        && *separator == conf.separator(REDUCE_INPUT_SEPARATOR)?
        && *separator == conf.separator(KEY_FIELD_SEPARATOR)?;
    Ok(is_safe.then_some(pipes.output_split.fields))
}

/// The options that keep the new field out of the partition. There are none to add if the job's
/// own partitioner already does that.
fn partition(conf: &Conf, fields: usize) -> Result<Option<Vec<String>>> {
    let class = conf.class(PARTITIONER_CLASS)?;
    let name = class.as_deref().and_then(|class| class.rsplit('.').next());
    let is_by_fields = name == Some("KeyFieldBasedPartitioner");
    Ok(match name {
        _ if conf.raw(PARTITION_FIELDS).is_some() => {
            (is_by_fields && (1..=fields).contains(&conf.count(PARTITION_FIELDS)?)).then(Vec::new)
        }
        None | Some("HashPartitioner") => Some(vec![
            setting(PARTITIONER_OPTIONS, &format!("-k1,{fields}")),
            format!("-partitioner {LIBRARY}.KeyFieldBasedPartitioner"),
        ]),
        _ if is_by_fields => {
            let given = conf.text(PARTITIONER_OPTIONS)?;
            within(&given, fields).map(|closed| {
                Vec::from_iter((closed != given).then(|| setting(PARTITIONER_OPTIONS, &closed)))
            })
        }
        _ => None,
    })
}

/// The options that sort as the job does, and then by the new field.
fn order(conf: &Conf, fields: usize) -> Result<Option<Vec<String>>> {
    let (given, class) = match conf.class(SORT_COMPARATOR)? {
        Some(class) if class.ends_with("KeyFieldBasedComparator") => {
            (conf.text(COMPARATOR_OPTIONS)?, None)
        }
        _ => (
            String::new(),
            Some(setting(SORT_COMPARATOR, &format!("{LIBRARY}.KeyFieldBasedComparator"))),
        ),
    };
    Ok(within(&given, fields).map(|closed| {
        let options = setting(COMPARATOR_OPTIONS, &format!("{closed} -k{0},{0}", fields + 1));
        class.into_iter().chain([options]).collect()
    }))
}

/// Rewrites `-k` options so that they select the same bytes once the key has more than `fields`
/// fields. Returns `None` if they name a field that the key does not have.
fn within(options: &str, fields: usize) -> Option<String> {
    let joined = Vec::from_iter(options.split_ascii_whitespace()).join(" ").replace("-k ", "-k");
    let mut words: Vec<_> = joined.split_ascii_whitespace().map(str::to_owned).collect();
    if !words.iter().any(|word| word.starts_with("-k")) {
        words.push("-k1".to_owned());
    }
    for word in words.iter_mut().filter(|word| word.starts_with("-k")) {
        if !word.contains(',') {
            *word += &format!(",{fields}");
        }
        for position in word[2..].split(',') {
            let field = position.split(['.', 'n', 'r']).next()?.parse().ok()?;
            (1..=fields).contains(&field).then_some(())?;
        }
    }
    Some(words.join(" "))
}
