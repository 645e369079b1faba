//! Typed bytes: a code byte, then a value whose layout the code gives.

use anyhow::{Result, bail, ensure};

use super::writable::Writable;
use crate::buffer::MAX_RECORD;
use crate::driver::base::java;

const BYTES: u8 = 0;
pub(super) const STRING: u8 = 7;
pub(super) const VECTOR: u8 = 8;
pub(super) const LIST: u8 = 9;
pub(super) const MAP: u8 = 10;
const WRITABLE: u8 = 50;
const LIST_END: u8 = 255;
/// The types that have the codes from 1 up, with their sizes.
pub(super) const FIXED: [(Writable, usize); 6] = [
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
        Writable::Typed
        | Writable::Boolean
        | Writable::Byte
        | Writable::Int
        | Writable::Long
        | Writable::Float
        | Writable::Double => {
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
pub(super) fn walk<'a>(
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
        assert_eq!(Writable::Typed.string(value)?, "{k=[-2, []]}");
        Ok(())
    }

    #[test]
    fn huge_claims_and_deep_nesting_are_refused() {
        assert!(measure(b"\x07\x7f\xff\xff\xff").is_err());
        assert!(measure(&[LIST; 100_000]).is_err());
    }
}
