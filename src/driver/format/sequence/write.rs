//! Writes a SequenceFile.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use anyhow::Result;

use super::layout::{Compression, MAGIC, SYNC_ESCAPE, SYNC_INTERVAL};
use crate::driver::format::codec::Compressor;
use crate::driver::format::record::{FLUSH_SIZE, Sink, Types, Writable, vint};

pub struct Writer<W> {
    file: W,
    types: Types,
    layout: Layout,
    buffer: Vec<u8>,
    /// The bytes before `buffer`.
    flushed: u64,
    sync: Vec<u8>,
    /// Where the last sync ended.
    synced: u64,
}

enum Layout {
    Plain,
    /// With room for one stored value.
    Record(Compressor, Vec<u8>),
    Block(Block),
}

struct Block {
    compressor: Compressor,
    /// A block closes when its keys and values reach this size.
    size: usize,
    count: i64,
    /// Key lengths, keys, value lengths, values.
    parts: [Vec<u8>; 4],
}

impl<W: Write> Writer<W> {
    pub fn new(file: W, types: Types, compression: Compression, block_size: usize) -> Self {
        let (flags, codec, layout) = match compression {
            Compression::None => ([0, 0], None, Layout::Plain),
            Compression::Record(codec) => {
                ([1, 0], Some(codec), Layout::Record(Compressor::new(codec), Vec::new()))
            }
            Compression::Block(codec) => {
                let block = Block {
                    compressor: Compressor::new(codec),
                    size: block_size,
                    count: 0,
                    parts: Default::default(),
                };
                ([1, 1], Some(codec), Layout::Block(block))
            }
        };
        let mut header = MAGIC.to_vec();
        Writable::Text.store(types.key.class().as_bytes(), &mut header);
        Writable::Text.store(types.value.class().as_bytes(), &mut header);
        header.extend(flags);
        if let Some(codec) = codec {
            Writable::Text.store(codec.class().as_bytes(), &mut header);
        }
        header.extend(0u32.to_be_bytes());
        let random = [0, 1].map(|half| RandomState::new().hash_one(half).to_be_bytes());
        header.extend(random.as_flattened());
        let sync = [&SYNC_ESCAPE, random.as_flattened()].concat();
        Self { file, types, layout, buffer: header, flushed: 0, sync, synced: 0 }
    }

    fn close_block(&mut self) -> Result<()> {
        let Layout::Block(block @ Block { count: 1.., .. }) = &mut self.layout else {
            return Ok(());
        };
        self.buffer.extend_from_slice(&self.sync);
        vint::write(std::mem::take(&mut block.count), &mut self.buffer);
        for part in &mut block.parts {
            Writable::Text.store(&block.compressor.compress(part)?, &mut self.buffer);
            part.clear();
        }
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        self.file.write_all(&self.buffer)?;
        self.flushed += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }
}

impl<W: Write> Sink for Writer<W> {
    #[inline]
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let (types, key_length) = (self.types, self.types.key.stored_length(key.len()));
        let compressed = match &mut self.layout {
            Layout::Plain => None,
            Layout::Record(compressor, stored) => {
                stored.clear();
                types.value.store(value, stored);
                Some(compressor.compress(stored)?)
            }
            Layout::Block(Block {
                size,
                count,
                parts: [key_lengths, keys, value_lengths, values],
                ..
            }) => {
                vint::write(key_length as i64, key_lengths);
                types.key.store(key, keys);
                vint::write(types.value.stored_length(value.len()) as i64, value_lengths);
                types.value.store(value, values);
                *count += 1;
                return if keys.len() + values.len() >= *size {
                    self.close_block()
                } else {
                    Ok(())
                };
            }
        };
        if self.flushed + self.buffer.len() as u64 >= self.synced + SYNC_INTERVAL {
            self.buffer.extend_from_slice(&self.sync);
            self.synced = self.flushed + self.buffer.len() as u64;
        }
        let value_length =
            compressed.as_ref().map_or(types.value.stored_length(value.len()), Vec::len);
        let lengths =
            [key_length + value_length, key_length].map(|length| (length as u32).to_be_bytes());
        self.buffer.extend_from_slice(lengths.as_flattened());
        types.key.store(key, &mut self.buffer);
        match compressed {
            Some(value) => self.buffer.extend_from_slice(&value),
            None => types.value.store(value, &mut self.buffer),
        }
        if self.buffer.len() >= FLUSH_SIZE { self.flush() } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<()> {
        self.close_block()?;
        self.flush()
    }
}
