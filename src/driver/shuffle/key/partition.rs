//! Partitioners: which reducer gets a key.

use anyhow::{Result, bail, ensure};

use super::fields::KeyFields;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::java;
use crate::driver::base::notices::Topic;
use crate::driver::format::record::Writable;
use crate::driver::hadoop::conf::Conf;
use crate::quote;

const OPTIONS: &str = "mapreduce.partition.keypartitioner.options";
const FIELD_COUNT: &str = "num.key.fields.for.partition";
const KEY_FIELD_BASED: &str = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";

#[derive(Clone)]
pub struct Partitioner {
    hash: Hash,
    key: Writable,
    reducers: u32,
}

#[derive(Clone)]
enum Hash {
    WholeKey,
    /// `KeyFieldBasedPartitioner` with no options.
    JavaString,
    /// With scratch space.
    Fields(KeyFields, Vec<usize>),
    /// `BinaryPartitioner`'s first and last offset.
    Slice(i32, i32),
}

impl Partitioner {
    pub fn new(conf: &Conf, key: Writable, reducers: u32) -> Result<Self> {
        let class = conf.class("mapred.partitioner.class")?;
        let offset =
            |side| conf.integer(&format!("mapreduce.partition.binarypartitioner.{side}.offset"));
        let hash = match class.as_deref() {
            None | Some("org.apache.hadoop.mapred.lib.HashPartitioner") => {
                if let Some(unused) =
                    [OPTIONS, FIELD_COUNT].iter().find(|name| conf.raw(name).is_some())
                {
                    conf.notices().warn(
                        Topic::Property(OPTIONS.into()),
                        format!("{unused} does nothing without -partitioner {KEY_FIELD_BASED}"),
                    );
                }
                Hash::WholeKey
            }
            // With one reducer Hadoop never sets the partitioner up, so bad options pass.
            Some(KEY_FIELD_BASED | "org.apache.hadoop.mapred.lib.BinaryPartitioner")
                if reducers <= 1 =>
            {
                Hash::WholeKey
            }
            Some(KEY_FIELD_BASED) => Hash::by_fields(conf)?,
            Some("org.apache.hadoop.mapred.lib.BinaryPartitioner") => {
                ensure!(key.is_bytes(), "BinaryPartitioner cannot hash {} keys", key.class());
                Hash::Slice(offset("left")?.unwrap_or(0), offset("right")?.unwrap_or(-1))
            }
            Some(other) => {
                bail!(diagnostic!("streamrun does not have the partitioner {other:?}").hint(
                    "it has HashPartitioner, KeyFieldBasedPartitioner and BinaryPartitioner, in \
                     org.apache.hadoop.mapred.lib"
                ))
            }
        };
        Ok(Self { hash, key, reducers })
    }

    #[inline(always)]
    pub fn partition(&mut self, key: &[u8]) -> Result<u32> {
        if self.reducers <= 1 { Ok(0) } else { self.by_hash(key) }
    }

    fn by_hash(&mut self, key: &[u8]) -> Result<u32> {
        let hash = match &mut self.hash {
            Hash::WholeKey => self.key.hash(key),
            Hash::JavaString => {
                let step = |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(i32::from(unit));
                self.key.string(key)?.encode_utf16().fold(0, step)
            }
            Hash::Fields(fields, marks) => {
                let text = self.key.string(key)?;
                let (text, mut hash) = (text.as_bytes(), 0);
                fields.select(text, marks, |_, range| {
                    hash = java::hash(
                        hash,
                        range.and_then(|(start, end)| text.get(start..end)).unwrap_or_default(),
                    );
                });
                hash
            }
            Hash::Slice(left, right) => java::hash(1, slice(key, *left, *right)?),
        };
        // Hadoop clears the sign bit. The absolute value would pick other part files.
        Ok((hash & i32::MAX) as u32 % self.reducers)
    }
}

impl Hash {
    fn by_fields(conf: &Conf) -> Result<Self> {
        let options = match conf.integer::<i32>(FIELD_COUNT)? {
            Some(count @ 1..) => format!("-k1,{count}"),
            Some(_) => String::new(),
            None => conf.text(OPTIONS)?,
        };
        Ok(KeyFields::new(&options, conf)?
            .map_or(Self::JavaString, |fields| Self::Fields(fields, Vec::new())))
    }
}

fn slice(key: &[u8], left: i32, right: i32) -> Result<&[u8]> {
    let index = |offset| (i64::from(offset) + key.len() as i64).checked_rem(key.len() as i64);
    match (index(left), index(right)) {
        (Some(first), Some(last)) if last < first => Ok(&[]),
        (Some(first @ 0..), Some(last)) => Ok(&key[first as usize..=last as usize]),
        _ => Err(diagnostic!(
            "the key {} is too short for BinaryPartitioner's offsets {left} and {right}",
            quote(key)
        )
        .no_retry()
        .into()),
    }
}
