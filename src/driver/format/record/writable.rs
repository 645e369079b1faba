//! The Writable classes that a key or a value can be.

use std::borrow::Cow;
use std::fmt;

use anyhow::Result;

use super::{typedbytes, vint};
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

const CLASSES: [(Writable, &str); 12] = [
    (Writable::Text, "org.apache.hadoop.io.Text"),
    (Writable::Bytes, "org.apache.hadoop.io.BytesWritable"),
    (Writable::Typed, "org.apache.hadoop.typedbytes.TypedBytesWritable"),
    (Writable::Null, "org.apache.hadoop.io.NullWritable"),
    (Writable::Boolean, "org.apache.hadoop.io.BooleanWritable"),
    (Writable::Byte, "org.apache.hadoop.io.ByteWritable"),
    (Writable::Int, "org.apache.hadoop.io.IntWritable"),
    (Writable::Long, "org.apache.hadoop.io.LongWritable"),
    (Writable::VInt, "org.apache.hadoop.io.VIntWritable"),
    (Writable::VLong, "org.apache.hadoop.io.VLongWritable"),
    (Writable::Float, "org.apache.hadoop.io.FloatWritable"),
    (Writable::Double, "org.apache.hadoop.io.DoubleWritable"),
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
        let found = CLASSES.iter().find(|(_, name)| *name == class);
        found.map(|(kind, _)| *kind).ok_or_else(|| {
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
        CLASSES[self as usize].1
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
                _ => 0,
            }
    }

    /// `Writable.write`.
    pub fn store(self, bare: &[u8], out: &mut Vec<u8>) {
        match self {
            Self::Text => vint::write(bare.len() as i64, out),
            Self::Bytes | Self::Typed => out.extend_from_slice(&(bare.len() as u32).to_be_bytes()),
            _ => {}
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

    /// `toString`, except that Text stays undecoded.
    #[inline]
    pub fn print(self, bare: &[u8], out: &mut Vec<u8>) -> Result<()> {
        if self == Self::Text {
            out.extend_from_slice(bare);
            return Ok(());
        }
        self.print_other(bare, out)
    }

    fn print_other(self, bare: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let mut digits = itoa::Buffer::new();
        let text: Cow<str> = match self {
            Self::Bytes => typedbytes::hexadecimal(bare, " ").into(),
            Self::Typed => typedbytes::print(bare)?.into(),
            Self::Null => "(null)".into(),
            Self::Boolean => (bare != [0]).to_string().into(),
            Self::Float => java::print_float(f32::from_bits(self.integer(bare) as u32)).into(),
            Self::Double => java::print_float(f64::from_bits(self.integer(bare) as u64)).into(),
            _ => digits.format(self.integer(bare)).into(),
        };
        out.extend_from_slice(text.as_bytes());
        Ok(())
    }

    /// `toString`.
    #[inline]
    pub fn string(self, bare: &[u8]) -> Result<Cow<'_, str>> {
        if self == Self::Text {
            return Ok(java::decode(bare));
        }
        let mut printed = Vec::new();
        self.print_other(bare, &mut printed)?;
        Ok(String::from_utf8(printed)?.into())
    }

    /// `hashCode`.
    #[inline]
    pub fn hash(self, bare: &[u8]) -> i32 {
        match self {
            Self::Text | Self::Bytes | Self::Typed => java::hash(1, bare),
            Self::Boolean => i32::from(bare == [0]),
            _ => self.integer(bare) as i32,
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
        for (kind, class) in CLASSES {
            assert_eq!(kind.class(), class);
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
