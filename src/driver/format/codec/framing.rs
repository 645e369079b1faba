//! Hadoop's own framing for Snappy and LZ4, which is neither one's standard frame format.
//!
//! ```text
//! block:  | u32 plain length | chunk | chunk | ...     until that many plain bytes are out
//! chunk:  | u32 stored length | bytes compressed on their own |
//! ```

use std::io::{
    BufRead, Cursor, Read, Write, {self},
};

use super::error::damaged;

/// Hadoop's reader has a buffer of 256 KiB, which Snappy's worst case must fit.
const BLOCK: usize = 218_422;
/// Hadoop's buffer can be configured, but not in practice beyond this.
const LARGEST_CHUNK: usize = 64 << 20;
/// Neither codec expands a byte further than this.
const GREATEST_RATIO: usize = 256;
const STANDARD_MAGIC: [[u8; 4]; 2] = [*b"\x04\x22\x4D\x18", *b"\xFF\x06\0\0"];

#[derive(Clone, Copy)]
pub enum Chunks {
    Snappy,
    Lz4,
}

pub struct FramedReader<R> {
    chunks: Chunks,
    source: R,
    stored: Vec<u8>,
    plain: Cursor<Vec<u8>>,
    /// The plain bytes of the current block that are not yet decompressed.
    block_left: usize,
}

impl<R: BufRead> FramedReader<R> {
    pub fn new(chunks: Chunks, source: R) -> Self {
        Self { chunks, source, stored: Vec::new(), plain: Cursor::default(), block_left: 0 }
    }

    /// Reads `length` bytes, allocating only for those that exist.
    fn read_stored(&mut self, length: usize) -> io::Result<()> {
        self.stored.clear();
        if self.source.by_ref().take(length as u64).read_to_end(&mut self.stored)? < length {
            return Err(damaged("it ends in the middle of a block, so it was cut short"));
        }
        Ok(())
    }

    fn read_length(&mut self) -> io::Result<usize> {
        self.read_stored(4)?;
        if STANDARD_MAGIC.iter().any(|magic| self.stored == magic) {
            return Err(damaged(
                "it is in the standard frame format, and Hadoop reads only its own framing",
            ));
        }
        Ok(self.stored.iter().fold(0, |length, &byte| length << 8 | usize::from(byte)))
    }

    /// Reads to the end of the stream, which must hold nothing but zeros.
    fn skip_final_zeros(&mut self) -> io::Result<()> {
        for byte in self.source.by_ref().bytes() {
            if byte? != 0 {
                return Err(damaged("data follows an empty block, where Hadoop stops reading"));
            }
        }
        Ok(())
    }

    fn next_chunk(&mut self) -> io::Result<bool> {
        while self.block_left == 0 {
            if self.source.fill_buf()?.is_empty() {
                return Ok(false);
            }
            self.block_left = self.read_length()?;
            // Hadoop's writer can leave zeros at the end. Its reader stops at the first.
            if self.block_left == 0 {
                self.skip_final_zeros()?;
            }
        }
        let length = self.read_length()?;
        if length > LARGEST_CHUNK {
            return Err(damaged(format!("a chunk claims {length} bytes, and the limit is 64 MiB")));
        }
        self.read_stored(length)?;
        self.plain.set_position(0);
        let plain = self.plain.get_mut();
        plain.resize(self.block_left.min(LARGEST_CHUNK).min(length * GREATEST_RATIO), 0);
        let count = match self.chunks {
            Chunks::Snappy => {
                snap::raw::Decoder::new().decompress(&self.stored, plain).map_err(io::Error::other)
            }
            Chunks::Lz4 => {
                lz4_flex::block::decompress_into(&self.stored, plain).map_err(io::Error::other)
            }
        }?;
        plain.truncate(count);
        self.block_left -= count;
        Ok(true)
    }
}

impl<R: BufRead> Read for FramedReader<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.plain.fill_buf()?.is_empty() && self.next_chunk()? {}
        self.plain.read(into)
    }
}

pub struct FramedWriter<W> {
    chunks: Chunks,
    out: W,
    wrote: bool,
}

impl<W: Write> FramedWriter<W> {
    pub fn new(chunks: Chunks, out: W) -> Self {
        Self { chunks, out, wrote: false }
    }

    pub fn write(&mut self, plain: &[u8]) -> io::Result<()> {
        for block in plain.chunks(BLOCK) {
            let stored = match self.chunks {
                Chunks::Snappy => snap::raw::Encoder::new().compress_vec(block)?,
                Chunks::Lz4 => lz4_flex::block::compress(block),
            };
            let lengths = [block.len(), stored.len()].map(|length| (length as u32).to_be_bytes());
            self.out.write_all(lengths.as_flattened())?;
            self.out.write_all(&stored)?;
            self.wrote = true;
        }
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        if !self.wrote {
            self.out.write_all(&[0; 4])?;
        }
        Ok(self.out)
    }
}
