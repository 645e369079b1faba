//! Reads a bzip2 file from the middle.
//!
//! Blocks start at any bit, with a 48-bit marker. Each is shifted into a stream of its own and
//! decoded. A marker can also occur by chance, so a block counts only once it decodes.
//!
//! ```text
//! stream:  | "BZh" level | block | block | ... | END marker | CRC | padding to a byte |
//! block:   | BLOCK marker | CRC | data |
//! ```

use std::io::{
    BufRead, Cursor, Read, {self},
};
use std::ops::Range;

use super::error::damaged;
use crate::driver::storage::Reader;

const BLOCK: u64 = 0x3141_5926_5359;
const END: u64 = 0x1772_4538_5090;
const MARKER_BITS: u64 = 48;
const CRC_BITS: u64 = 32;
const HEADER: u64 = 4;
/// 900,000 symbols of 20 bits, and the tables.
const LONGEST_BLOCK_BITS: u64 = 20_000_000;
/// A block is given up as damaged after this many markers have failed to end it.
const MOST_FALSE_MARKERS: usize = 3;
const READ_SIZE: usize = 256 << 10;

/// The plain bytes from the first block that begins in a range, to the end of the file.
/// Positions called `bit` count from the start of the file.
pub struct Bzip2Split {
    /// This stands at the end of `window`.
    reader: Box<dyn Reader>,
    length: u64,
    range: Range<u64>,
    /// The file's bytes from `window_start`.
    window: Vec<u8>,
    window_start: u64,
    /// The marker after the last block decoded.
    next_bit: Option<u64>,
    plain: Cursor<Vec<u8>>,
    decoded: u64,
    /// How many plain bytes the range's own blocks hold, once the reader is past them.
    pub owned_length: Option<u64>,
}

impl Bzip2Split {
    /// `reader` stands at the start of `range`.
    pub fn open(reader: Box<dyn Reader>, range: Range<u64>) -> io::Result<Self> {
        let mut split = Self {
            length: reader.file_length()?,
            reader,
            window: Vec::new(),
            window_start: range.start,
            range,
            next_bit: None,
            plain: Cursor::default(),
            decoded: 0,
            owned_length: None,
        };
        match split.range.start {
            0 => split.next_bit = split.first_marker_of_stream(0)?,
            // The first block belongs to the first split, however short that is.
            start => split.find_first_block(start.max(HEADER + 1) * 8)?,
        }
        Ok(split)
    }

    /// A candidate that fails is passed over. If it was a damaged block, the split before
    /// reads on into it and fails the job.
    fn find_first_block(&mut self, mut bit: u64) -> io::Result<()> {
        while let Some(marker) = self.find_marker(bit..self.range.end * 8)? {
            if self.bits(marker, MARKER_BITS)? == BLOCK && self.decode_block(marker)? {
                break;
            }
            bit = marker + 1;
        }
        Ok(())
    }

    fn first_marker_of_stream(&mut self, offset: u64) -> io::Result<Option<u64>> {
        if offset == self.length {
            return Ok(None);
        }
        match (self.bits(offset * 8, HEADER * 8)? as u32).to_be_bytes() {
            [b'B', b'Z', b'h', b'1'..=b'9'] => Ok(Some((offset + HEADER) * 8)),
            _ => Err(damaged(format!("there is no bzip2 header at byte {offset}"))),
        }
    }

    fn next_block(&mut self) -> io::Result<bool> {
        while let Some(bit) = self.next_bit {
            let spent = (bit / 8 - self.window_start) as usize;
            self.window.drain(..spent.min(self.window.len()));
            self.window_start = bit / 8;
            let marker = self.bits(bit, MARKER_BITS)?;
            if marker == END {
                self.bits(bit + MARKER_BITS, CRC_BITS)?;
                self.next_bit =
                    self.first_marker_of_stream((bit + MARKER_BITS + CRC_BITS).div_ceil(8))?;
                continue;
            }
            if bit / 8 >= self.range.end.max(HEADER + 1) {
                self.owned_length.get_or_insert(self.decoded);
            }
            if marker == BLOCK && self.decode_block(bit)? {
                return Ok(true);
            }
            return Err(damaged(format!(
                "the bzip2 block at byte {} is damaged or cut short",
                bit / 8
            )));
        }
        Ok(false)
    }

    /// Says whether a block starts at `start`, and if so makes it the current one.
    fn decode_block(&mut self, start: u64) -> io::Result<bool> {
        let mut from = start + MARKER_BITS + CRC_BITS;
        for _ in 0..MOST_FALSE_MARKERS {
            let Some(end) = self.find_marker(from..start + LONGEST_BLOCK_BITS)? else { break };
            let stream = self.stream_of(start..end)?;
            let mut plain = std::mem::take(self.plain.get_mut());
            plain.clear();
            if bzip2::bufread::BzDecoder::new(&stream[..]).read_to_end(&mut plain).is_ok() {
                self.decoded += plain.len() as u64;
                self.plain = Cursor::new(plain);
                self.next_bit = Some(end);
                return Ok(true);
            }
            from = end + 1;
        }
        Ok(false)
    }

    /// A stream of one block, whose CRC is then the block's own.
    fn stream_of(&mut self, block: Range<u64>) -> io::Result<Vec<u8>> {
        let (whole_bytes, spare_bits) =
            ((block.end - block.start) / 8, (block.end - block.start) % 8);
        let bytes =
            &self.window[(block.start / 8 - self.window_start) as usize..][..=whole_bytes as usize];
        let shifted =
            |pair: &[u8]| (u16::from_be_bytes([pair[0], pair[1]]) << (block.start % 8) >> 8) as u8;
        let mut stream = b"BZh9".to_vec();
        stream.extend(bytes.windows(2).map(shifted));

        let spare = self.bits(block.end - spare_bits, spare_bits)?;
        let crc = self.bits(block.start + MARKER_BITS, CRC_BITS)?;
        let tail =
            (u128::from(spare) << MARKER_BITS | u128::from(END)) << CRC_BITS | u128::from(crc);
        let tail_bits = spare_bits + MARKER_BITS + CRC_BITS;
        stream.extend_from_slice(
            &(tail << (128 - tail_bits)).to_be_bytes()[..tail_bits.div_ceil(8) as usize],
        );
        Ok(stream)
    }

    /// The first marker of either kind that begins within `bits`.
    fn find_marker(&mut self, bits: Range<u64>) -> io::Result<Option<u64>> {
        let mut recent = 0u64;
        for offset in bits.start / 8..(bits.end + MARKER_BITS).div_ceil(8).min(self.length) {
            recent = recent << 8 | u64::from(self.byte(offset)?);
            for unused in (0..8).rev() {
                if matches!(recent >> unused & ((1 << MARKER_BITS) - 1), BLOCK | END) {
                    let start = ((offset + 1) * 8 - unused).checked_sub(MARKER_BITS);
                    if start.is_some_and(|start| bits.contains(&start)) {
                        return Ok(start);
                    }
                }
            }
        }
        Ok(None)
    }

    /// Up to 56 bits as a number.
    fn bits(&mut self, bit: u64, count: u64) -> io::Result<u64> {
        let end = (bit + count).div_ceil(8);
        let mut number = 0u64;
        for offset in bit / 8..end {
            number = number << 8 | u64::from(self.byte(offset)?);
        }
        Ok(number >> (end * 8 - bit - count) & ((1 << count) - 1))
    }

    #[inline]
    fn byte(&mut self, offset: u64) -> io::Result<u8> {
        let index = (offset - self.window_start) as usize;
        if index >= self.window.len() {
            if offset >= self.length {
                return Err(damaged(
                    "it ends in the middle of a bzip2 stream, so it was cut short",
                ));
            }
            let held = self.window.len();
            self.window
                .resize((index + READ_SIZE).min((self.length - self.window_start) as usize), 0);
            self.reader.read_exact(&mut self.window[held..])?;
        }
        Ok(self.window[index])
    }
}

impl Read for Bzip2Split {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while self.plain.fill_buf()?.is_empty() && self.next_block()? {}
        self.plain.read(into)
    }
}
