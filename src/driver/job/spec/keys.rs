//! Reads the settings of the shuffle: the comparator, the partitioner and their key fields.

use anyhow::{Result, bail, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Topic;
use crate::driver::format::record::{Types, Writable};
use crate::driver::hadoop::conf::Conf;
use crate::driver::shuffle::Keys;
use crate::driver::shuffle::key::{Grouping, KeyFields, KeyHash, Order, Partitioner};
use crate::properties::{
    BINARY_LEFT_OFFSET, BINARY_RIGHT_OFFSET, COMPARATOR_OPTIONS, GROUP_COMPARATOR,
    KEY_FIELD_SEPARATOR, MAP_KEY_FIELDS, MAP_OUTPUT_SEPARATOR, PARTITION_FIELDS, PARTITIONER_CLASS,
    PARTITIONER_OPTIONS, SORT_COMPARATOR,
};

const HASH_PARTITIONER: &str = "org.apache.hadoop.mapred.lib.HashPartitioner";
const FIELD_PARTITIONER: &str = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
const BINARY_PARTITIONER: &str = "org.apache.hadoop.mapred.lib.BinaryPartitioner";
const FIELD_COMPARATOR: &str = "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator";

/// `types` are those of the map output.
pub fn read(types: Types, conf: &Conf, reducers: u32) -> Result<Keys> {
    let order = order(conf, types.key)?;
    let partitioner = Partitioner::new(key_hash(conf, types.key, reducers)?, types.key, reducers);
    Ok(Keys { types, order, partitioner, is_divided: false })
}

/// The partition key counts even with one reducer, since it shows how the reducer groups.
pub fn grouping(key: Writable, conf: &Conf) -> Result<Grouping> {
    let separators =
        vec![conf.separator(KEY_FIELD_SEPARATOR)?, conf.separator(MAP_OUTPUT_SEPARATOR)?];
    Ok(Grouping::new(separators, key_hash(conf, key, u32::MAX)?, key))
}

fn order(conf: &Conf, key: Writable) -> Result<Order> {
    // The grouping comparator must exist, but groups are always runs of equal bytes.
    comparator(conf.class(GROUP_COMPARATOR)?.as_deref(), conf, key)?;
    let class = conf.class(SORT_COMPARATOR)?;
    if class.is_none() && conf.raw(COMPARATOR_OPTIONS).is_some() {
        conf.notices().warn(
            Topic::Property(COMPARATOR_OPTIONS.into()),
            format!(
                "{COMPARATOR_OPTIONS} does nothing without its comparator; add -D \
                 {SORT_COMPARATOR}={FIELD_COMPARATOR}"
            ),
        );
    }
    comparator(class.as_deref(), conf, key)
}

fn comparator(class: Option<&str>, conf: &Conf, key: Writable) -> Result<Order> {
    let natural = Order::natural(key);
    let Some(class) = class else { return Ok(natural) };
    let (order, needs) = match class {
        FIELD_COMPARATOR | "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator" => {
            (field_order(conf)?, Writable::Text)
        }
        "org.apache.hadoop.io.LongWritable$DecreasingComparator" => {
            (Order::DecreasingLong, Writable::Long)
        }
        _ => match class.strip_suffix("$Comparator").map(Writable::of_class) {
            Some(Ok(kind)) => (natural, kind),
            _ => bail!(diagnostic!("streamrun does not have the comparator {class:?}").hint(
                "give a full name, such as \
                     org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
            )),
        },
    };
    ensure!(
        key == needs,
        "{class} compares {} keys, but the map output keys are {}",
        needs.class(),
        key.class()
    );
    Ok(order)
}

fn field_order(conf: &Conf) -> Result<Order> {
    let Some(fields) = key_fields(&conf.text(COMPARATOR_OPTIONS)?, conf)? else {
        return Ok(Order::Bytes);
    };
    ensure!(
        !fields.starts_before_key(),
        diagnostic!(
            "with -k1.0 in {COMPARATOR_OPTIONS}, Hadoop sorts by a byte from before the key"
        )
        .hint("bytes count from 1, so write -k1.1")
    );
    Ok(Order::by_fields(fields))
}

fn key_hash(conf: &Conf, key: Writable, reducers: u32) -> Result<KeyHash> {
    Ok(match conf.class(PARTITIONER_CLASS)?.as_deref() {
        None | Some(HASH_PARTITIONER) => {
            let options = [PARTITIONER_OPTIONS, PARTITION_FIELDS];
            if let Some(unused) = options.iter().find(|name| conf.raw(name).is_some()) {
                conf.notices().warn(
                    Topic::Property(PARTITIONER_OPTIONS.into()),
                    format!("{unused} does nothing without -partitioner {FIELD_PARTITIONER}"),
                );
            }
            KeyHash::WholeKey
        }
        // With one reducer Hadoop never sets the partitioner up, so bad options pass.
        Some(FIELD_PARTITIONER | BINARY_PARTITIONER) if reducers <= 1 => KeyHash::WholeKey,
        Some(FIELD_PARTITIONER) => field_hash(conf)?,
        Some(BINARY_PARTITIONER) => {
            ensure!(key.is_bytes(), "BinaryPartitioner cannot hash {} keys", key.class());
            let offset = |name| conf.integer(name).map(Option::unwrap_or_default);
            KeyHash::Slice(offset(BINARY_LEFT_OFFSET)?, offset(BINARY_RIGHT_OFFSET)?)
        }
        Some(other) => {
            bail!(diagnostic!("streamrun does not have the partitioner {other:?}").hint(
                "it has HashPartitioner, KeyFieldBasedPartitioner and BinaryPartitioner, in \
             org.apache.hadoop.mapred.lib"
            ))
        }
    })
}

fn field_hash(conf: &Conf) -> Result<KeyHash> {
    let options = match conf.integer::<i32>(PARTITION_FIELDS)? {
        Some(count @ 1..) => format!("-k1,{count}"),
        Some(_) => String::new(),
        None => conf.text(PARTITIONER_OPTIONS)?,
    };
    let fields = key_fields(&options, conf)?;
    Ok(fields.map_or(KeyHash::JavaString, |fields| KeyHash::Fields(fields, Vec::new())))
}

/// Parses `-k` options, and warns if they reach past the key. Returns `None` if there are none.
fn key_fields(options: &str, conf: &Conf) -> Result<Option<KeyFields>> {
    if options.is_empty() {
        return Ok(None);
    }
    let separator = conf.separator(KEY_FIELD_SEPARATOR)?;
    let fields = KeyFields::new(options, separator.clone(), conf.notices())?;
    let (reached, in_key) = (fields.last_field, conf.count(MAP_KEY_FIELDS)?.max(1));
    if reached > in_key && separator == conf.separator(MAP_OUTPUT_SEPARATOR)? {
        conf.notices().warn(
            Topic::KeyFieldCount,
            format!(
                "{options:?} reaches field {reached}, but the key ends at field {in_key}; add -D \
                 {MAP_KEY_FIELDS}={reached}"
            ),
        );
    }
    Ok(Some(fields))
}
