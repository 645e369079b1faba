//! Prints keys and values as Java does.

use std::borrow::Cow;

use anyhow::{Context, Result};

use super::typedbytes::{FIXED, LIST, MAP, STRING, VECTOR, walk};
use super::writable::Writable;
use crate::driver::base::java;

impl Writable {
    /// Appends what Java's `toString` gives, except that Text stays undecoded.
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
            Self::Bytes => hexadecimal(bare, " ").into(),
            Self::Typed => print_typed(bare)?.into(),
            Self::Null => "(null)".into(),
            Self::Boolean => (bare != [0]).to_string().into(),
            Self::Float => java::print_float(f32::from_bits(self.integer(bare) as u32)).into(),
            Self::Double => java::print_float(f64::from_bits(self.integer(bare) as u64)).into(),
            Self::Text => java::decode(bare),
            Self::Byte | Self::Int | Self::Long | Self::VInt | Self::VLong => {
                digits.format(self.integer(bare)).into()
            }
        };
        out.extend_from_slice(text.as_bytes());
        Ok(())
    }

    /// Returns what Java's `toString` gives.
    #[inline]
    pub fn string(self, bare: &[u8]) -> Result<Cow<'_, str>> {
        if self == Self::Text {
            return Ok(java::decode(bare));
        }
        let mut printed = Vec::new();
        self.print_other(bare, &mut printed)?;
        Ok(String::from_utf8(printed)?.into())
    }
}

/// Returns what Java's `toString` gives for a typed bytes value.
pub fn print_typed(bytes: &[u8]) -> Result<String> {
    let mut elements = Vec::new();
    let size = walk(bytes, 0, &mut |element| {
        elements.push((element, print_typed(element)?));
        Ok(())
    })?;
    let bytes = &bytes[..size.context("a typed bytes value is cut off")?];
    Ok(match bytes[0] {
        code @ 1..=6 => FIXED[usize::from(code) - 1].0.string(&bytes[1..])?.into_owned(),
        STRING => java::decode(&bytes[5..]).into_owned(),
        VECTOR | LIST => {
            format!("[{}]", Vec::from_iter(elements.into_iter().map(|(_, text)| text)).join(", "))
        }
        MAP => print_map(&elements),
        _ => hexadecimal(&bytes[5..], ""),
    })
}

/// Prints a map as a `TreeMap` does: it is sorted by key, and the last of equal keys wins.
fn print_map(elements: &[(&[u8], String)]) -> String {
    let mut sorted = std::collections::BTreeMap::new();
    for [(key, key_text), (_, value_text)] in elements.as_chunks().0 {
        let order: (_, Vec<u16>) = match key[0] {
            code @ 1..=6 => (FIXED[usize::from(code) - 1].0.sortable(&key[1..]), Vec::new()),
            _ => ([0; 8], key_text.encode_utf16().collect()),
        };
        sorted.insert(order, format!("{key_text}={value_text}"));
    }
    format!("{{{}}}", Vec::from_iter(sorted.into_values()).join(", "))
}

fn hexadecimal(bytes: &[u8], separator: &str) -> String {
    let mut text = String::new();
    for &byte in bytes {
        text += if text.is_empty() { "" } else { separator };
        text.extend(
            [byte >> 4, byte & 15].map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])),
        );
    }
    text
}
