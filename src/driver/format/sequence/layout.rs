//! What the reader and the writer of SequenceFiles share.

use crate::driver::format::codec::Codec;

pub const MAGIC: &[u8; 4] = b"SEQ\x06";
pub const SYNC_ESCAPE: [u8; 4] = [0xFF; 4];
/// The bytes between two syncs, and the least size of a split.
pub const SYNC_INTERVAL: u64 = 102_400;

#[derive(Clone, Copy, Debug)]
pub enum Compression {
    None,
    Record(Codec),
    Block(Codec),
}
