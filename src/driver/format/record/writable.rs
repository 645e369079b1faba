//! The Writable classes that a key or a value can be.

use std::fmt;

use anyhow::Result;

use super::vint;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::java;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writable {
    Text,
    Bytes,
    Typed,
    Null,
    Boolean,
    Byte,
    Int,
    Long,
    VInt,
    VLong,
    Float,
    Double,
}

const ALL: [Writable; 12] = [
    Writable::Text,
    Writable::Bytes,
    Writable::Typed,
    Writable::Null,
    Writable::Boolean,
    Writable::Byte,
    Writable::Int,
    Writable::Long,
    Writable::VInt,
    Writable::VLong,
    Writable::Float,
    Writable::Double,
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Types {
    pub key: Writable,
    pub value: Writable,
}

impl Types {
    pub const TEXT: Self = Self::new(Writable::Text, Writable::Text);
    /// A line's offset, and the line.
    pub const LINES: Self = Self::new(Writable::Long, Writable::Text);

    pub const fn new(key: Writable, value: Writable) -> Self {
        Self { key, value }
    }
}

impl fmt::Display for Types {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} keys and {} values", self.key.class(), self.value.class())
    }
}

impl Writable {
    pub fn of_class(class: &str) -> Result<Self> {
        ALL.into_iter().find(|kind| kind.class() == class).ok_or_else(|| {
            diagnostic!("streamrun does not have the key or value class {class:?}")
                .hint(
                    "it has Hadoop's plain Writables by their full names, such as \
                     org.apache.hadoop.io.Text",
                )
                .abort_job()
                .into()
        })
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Text => "org.apache.hadoop.io.Text",
            Self::Bytes => "org.apache.hadoop.io.BytesWritable",
            Self::Typed => "org.apache.hadoop.typedbytes.TypedBytesWritable",
            Self::Null => "org.apache.hadoop.io.NullWritable",
            Self::Boolean => "org.apache.hadoop.io.BooleanWritable",
            Self::Byte => "org.apache.hadoop.io.ByteWritable",
            Self::Int => "org.apache.hadoop.io.IntWritable",
            Self::Long => "org.apache.hadoop.io.LongWritable",
            Self::VInt => "org.apache.hadoop.io.VIntWritable",
            Self::VLong => "org.apache.hadoop.io.VLongWritable",
            Self::Float => "org.apache.hadoop.io.FloatWritable",
            Self::Double => "org.apache.hadoop.io.DoubleWritable",
        }
    }

    /// Whether the bare bytes are the data itself, which sorts and hashes as bytes.
    #[inline]
    pub fn is_bytes(self) -> bool {
        matches!(self, Self::Text | Self::Bytes | Self::Typed)
    }

    /// How many bytes Hadoop stores for `length` bare ones.
    #[inline]
    pub fn stored_length(self, length: usize) -> usize {
        length
            + match self {
                Self::Text => vint::size(length as i64),
                Self::Bytes | Self::Typed => 4,
                Self::Null
                | Self::Boolean
                | Self::Byte
                | Self::Int
                | Self::Long
                | Self::VInt
                | Self::VLong
                | Self::Float
                | Self::Double => 0,
            }
    }

    /// Appends the value as `Writable.write` stores it.
    pub fn store(self, bare: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Text => vint::write(bare.len() as i64, out),
            Self::Bytes | Self::Typed => out.extend_from_slice(&(bare.len() as u32).to_be_bytes()),
            Self::Null
            | Self::Boolean
            | Self::Byte
            | Self::Int
            | Self::Long
            | Self::VInt
            | Self::VLong
            | Self::Float
            | Self::Double => {}
        }
        out.extend_from_slice(bare);
    }

    /// The bare bytes of a stored value, if it is one of this kind.
    #[inline]
    pub fn bare(self, mut stored: &[u8]) -> Option<&[u8]> {
        let length = match self {
            Self::Text => vint::read(&mut stored)?,
            Self::Bytes | Self::Typed => Self::Int.integer(stored.split_off(..4)?),
            Self::Null => 0,
            Self::Boolean | Self::Byte => 1,
            Self::Int | Self::Float => 4,
            Self::Long | Self::Double => 8,
            Self::VInt | Self::VLong => vint::size_from(*stored.first()?) as i64,
        };
        (length == stored.len() as i64).then_some(stored)
    }

    /// The value of an integer, or the bits of a float.
    #[inline]
    pub fn integer(self, mut bare: &[u8]) -> i64 {
        if matches!(self, Self::VInt | Self::VLong) {
            return vint::read(&mut bare).unwrap_or(0);
        }
        let sign = bare.first().map_or(0, |&first| i64::from(first as i8 >> 7));
        bare.iter().fold(sign, |number, &byte| number << 8 | i64::from(byte))
    }

    /// Returns what Java's `hashCode` gives.
    #[inline]
    pub fn hash(self, bare: &[u8]) -> i32 {
        match self {
            Self::Text | Self::Bytes | Self::Typed => java::hash(1, bare),
            Self::Boolean => i32::from(bare == [0]),
            Self::Null
            | Self::Byte
            | Self::Int
            | Self::Long
            | Self::VInt
            | Self::VLong
            | Self::Float
            | Self::Double => self.integer(bare) as i32,
        }
    }

    /// Bytes that sort as this number does.
    pub fn sortable(self, bare: &[u8]) -> [u8; 8] {
        let mut number = self.integer(bare);
        if matches!(self, Self::Float | Self::Double) && number < 0 {
            number ^= i64::MAX;
        }
        (number ^ i64::MIN).to_be_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_its_own_class() {
        for kind in ALL {
            assert_eq!(Writable::of_class(kind.class()).unwrap(), kind);
        }
    }

    #[test]
    fn numbers_sort_by_value() {
        let numbers = [f32::NEG_INFINITY, -2.5, -1.0, 0.0, 0.25, 3.0, 1e9];
        assert!(numbers.map(|n| Writable::Float.sortable(&n.to_be_bytes())).is_sorted());
        assert!(
            numbers.map(|n| Writable::Double.sortable(&f64::from(n).to_be_bytes())).is_sorted()
        );
        assert!(numbers.map(|n| Writable::Int.sortable(&(n as i32).to_be_bytes())).is_sorted());
    }
}
