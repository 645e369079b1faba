//! Typed bytes: a code byte, then a value whose layout the code gives.

use anyhow::{Context, Result, bail, ensure};

use super::Writable;
use crate::buffer::MAX_RECORD;
use crate::driver::base::java;

const BYTES: u8 = 0;
const STRING: u8 = 7;
const VECTOR: u8 = 8;
const LIST: u8 = 9;
const MAP: u8 = 10;
const WRITABLE: u8 = 50;
const LIST_END: u8 = 255;
/// The codes from 1 up.
const FIXED: [(Writable, usize); 6] = [
    (Writable::Byte, 1),
    (Writable::Boolean, 1),
    (Writable::Int, 4),
    (Writable::Long, 8),
    (Writable::Float, 4),
    (Writable::Double, 8),
];
const DEEPEST: usize = 200;

/// Appends a Writable as typed bytes.
pub fn encode(kind: Writable, bare: &[u8], out: &mut Vec<u8>) {
    let mut counted = |code, bytes: &[u8]| {
        out.push(code);
        Writable::Bytes.store(bytes, out);
    };
    match kind {
        Writable::Bytes => counted(BYTES, bare),
        Writable::Text => counted(STRING, java::decode(bare).as_bytes()),
        Writable::Null => {
            let mut class = Vec::new();
            Writable::Bytes.store(kind.class().as_bytes(), &mut class);
            counted(WRITABLE, &class);
        }
        Writable::VInt => encode(Writable::Int, &(kind.integer(bare) as i32).to_be_bytes(), out),
        Writable::VLong => encode(Writable::Long, &kind.integer(bare).to_be_bytes(), out),
        _ => {
            // A typed value has no place in the table, and brings its own code.
            out.extend(FIXED.iter().position(|(fixed, _)| *fixed == kind).map(|at| at as u8 + 1));
            out.extend_from_slice(bare);
        }
    }
}

/// Reads a 4-byte length or count at the head of `bytes`, if it is all there.
pub fn read_length(bytes: &[u8]) -> Result<Option<usize>> {
    let Some(&length) = bytes.first_chunk() else { return Ok(None) };
    match u32::from_be_bytes(length) as usize {
        length @ ..MAX_RECORD => Ok(Some(length)),
        length => bail!("a value claims a length of {length} bytes, and the limit is 1 GiB"),
    }
}

/// The size of the value at the head of `bytes`, or none if it is not all there.
pub fn measure(bytes: &[u8]) -> Result<Option<usize>> {
    walk(bytes, 0, &mut |_| Ok(()))
}

/// Measures a value, and shows `visit` each element if it is a container.
fn walk<'a>(
    bytes: &'a [u8],
    depth: usize,
    visit: &mut dyn FnMut(&'a [u8]) -> Result<()>,
) -> Result<Option<usize>> {
    ensure!(depth <= DEEPEST, "typed bytes are nested more than {DEEPEST} deep");
    let Some((&code, rest)) = bytes.split_first() else { return Ok(None) };
    let whole = |size: usize| Some(size).filter(|&size| size <= bytes.len());
    let (mut at, count) = match code {
        1..=6 => return Ok(whole(1 + FIXED[usize::from(code) - 1].1)),
        BYTES | STRING | WRITABLE..=200 => {
            return Ok(read_length(rest)?.and_then(|length| whole(5 + length)));
        }
        LIST => (1, usize::MAX),
        VECTOR | MAP => match read_length(rest)? {
            Some(count) => (5, if code == MAP { 2 * count } else { count }),
            None => return Ok(None),
        },
        _ => bail!("{code} is not a typed bytes code"),
    };
    for _ in 0..count {
        if code == LIST && bytes.get(at) == Some(&LIST_END) {
            return Ok(Some(at + 1));
        }
        let Some(size) = walk(&bytes[at..], depth + 1, &mut |_| Ok(()))? else { return Ok(None) };
        visit(&bytes[at..at + size])?;
        at += size;
    }
    Ok(Some(at))
}

/// `toString` of the Java value.
pub fn print(bytes: &[u8]) -> Result<String> {
    let mut elements = Vec::new();
    let size = walk(bytes, 0, &mut |element| {
        elements.push((element, print(element)?));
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

/// As a `TreeMap`: by key, and the last of equal keys wins.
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

pub fn hexadecimal(bytes: &[u8], separator: &str) -> String {
    let mut text = String::new();
    for &byte in bytes {
        text += if text.is_empty() { "" } else { separator };
        text.extend(
            [byte >> 4, byte & 15].map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])),
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_measured_only_once_it_is_whole() -> Result<()> {
        let value = b"\x0a\0\0\0\x01\x07\0\0\0\x01k\x09\x01\xfe\x08\0\0\0\0\xff";
        for cut in 0..value.len() {
            assert_eq!(measure(&value[..cut])?, None);
        }
        assert_eq!(measure(value)?, Some(value.len()));
        assert_eq!(print(value)?, "{k=[-2, []]}");
        Ok(())
    }

    #[test]
    fn huge_claims_and_deep_nesting_are_refused() {
        assert!(measure(b"\x07\x7f\xff\xff\xff").is_err());
        assert!(measure(&[LIST; 100_000]).is_err());
    }
}
