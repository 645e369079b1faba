//! Fuzz targets for binary formats. Each reads the input as stored data, and also stores the input
//! and reads it back.

use std::io::{BufReader, Read, Write};

use anyhow::Result;

use crate::driver::format::codec::{Codec, Compressor};
use crate::driver::format::record::{Sink, Types, Writable, typedbytes};
use crate::driver::format::sequence::{Compression, Reader, Writer};
use crate::driver::storage::Location;
use crate::fuzz::{Target, same_at_any_read_size, seeds};

const TEXT: &[u8] = b"fig fig fig fig fig fig\npear\n\nplum";

const FRAMED_CODECS: [Codec; 2] = [Codec::Snappy, Codec::Lz4];

pub const FRAMING: Target = Target {
    name: "framing",
    check: check_framing,
    seeds: || {
        // Data after an empty block was noticed only if it came in the same read.
        let after_empty_block = b"\0\0\0\0\0\0\0\x02\0\0\0\x03\x20ab";
        let [snappy, lz4] = FRAMED_CODECS.map(|codec| compress(codec, TEXT).repeat(2));
        seeds(&[&snappy, &lz4, after_empty_block])
    },
};

fn compress(codec: Codec, plain: &[u8]) -> Vec<u8> {
    Compressor::new(codec).compress(plain).unwrap()
}

fn check_framing(input: &[u8]) {
    for codec in FRAMED_CODECS {
        let decompress = |stored: &[u8]| {
            same_at_any_read_size(stored, |stream| {
                let (mut reader, mut plain) = (codec.reader(BufReader::new(stream)).ok()?, vec![]);
                reader.read_to_end(&mut plain).ok().map(|_| plain)
            })
        };
        decompress(input);
        assert_eq!(decompress(&compress(codec, input)).as_deref(), Some(input));
    }
}

const COMPRESSIONS: [Compression; 3] =
    [Compression::None, Compression::Record(Codec::Lz4), Compression::Block(Codec::Snappy)];

pub const SEQUENCE_FILE: Target = Target {
    name: "sequence-file",
    check: check_sequence_file,
    seeds: || COMPRESSIONS.map(|compression| write_sequence_file(TEXT, compression)).into(),
};

/// Stores each line as both the key and the value of a record.
fn write_sequence_file(text: &[u8], compression: Compression) -> Vec<u8> {
    let mut file = Vec::new();
    let types = Types::new(Writable::Bytes, Writable::Text);
    let mut writer = Writer::new(&mut file, types, compression, 40);
    text.split_inclusive(|&byte| byte == b'\n').for_each(|line| writer.put(line, line).unwrap());
    writer.finish().unwrap();
    file
}

/// Reads a file in splits of equal size, and joins the values as they are printed.
fn read_sequence_file(stored: &[u8], splits: usize) -> Result<Vec<u8>> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(stored)?;
    let entry = Location::local(file.path())?.entry()?;
    let (size, mut values) = (stored.len() / splits + 1, Vec::new());
    for start in (0..stored.len()).step_by(size) {
        let reader = Reader::open(&entry)?;
        let types = reader.types;
        reader.read(start as u64..(start + size) as u64, |_, key, value| {
            types.key.string(key)?;
            types.value.print(value, &mut values)
        })?;
    }
    Ok(values)
}

fn check_sequence_file(input: &[u8]) {
    let splits = 1 + input.len() % 4;
    _ = read_sequence_file(input, splits);
    let stored = write_sequence_file(input, COMPRESSIONS[input.len() % COMPRESSIONS.len()]);
    assert_eq!(read_sequence_file(&stored, splits).unwrap(), input);
}

pub const TYPED_BYTES: Target = Target {
    name: "typed-bytes",
    check: check_typed_bytes,
    seeds: || {
        seeds(&[
            b"\x0a\0\0\0\x01\x07\0\0\0\x01k\x09\x01\xfe\x08\0\0\0\0\xff",
            b"\x09\x05\x3f\x80\0\0\x06\x40\x09\x21\xfb\x54\x44\x2d\x18\0\0\0\0\x01x\xff",
        ])
    },
};

/// A value is measured only once it is whole, and exactly those that are measured can be printed.
fn check_typed_bytes(input: &[u8]) {
    let size = typedbytes::measure(input).ok().flatten();
    assert_eq!(Writable::Typed.string(input).is_ok(), size.is_some());
    if let Some(size) = size {
        assert_eq!(typedbytes::measure(&input[..size]).unwrap(), Some(size));
        assert_eq!(typedbytes::measure(&input[..size - 1]).unwrap(), None);
    }
    let (text, mut encoded) = (String::from_utf8_lossy(input), Vec::new());
    typedbytes::encode(Writable::Text, text.as_bytes(), &mut encoded);
    assert_eq!(Writable::Typed.string(&encoded).unwrap(), text);
}
