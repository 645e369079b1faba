//! SequenceFiles, version 6. Integers are big-endian, and a string is a Text.
//!
//! ```text
//! header:  | "SEQ" 6 | key class | value class | compressed | block-compressed | codec class, if compressed |
//!          | i32 count | that many pairs of strings | 16 sync bytes |
//! sync:    | i32 -1 | the 16 sync bytes |
//! record:  | i32 key + value length | i32 key length | key | value, compressed if the file is |
//! block:   | sync | vint count | key lengths | keys | value lengths | values |
//! ```
//!
//! Each of a block's four parts is a vint length and a whole stream of the codec.

mod layout;
mod read;
mod write;

pub use self::layout::{Compression, SYNC_INTERVAL};
pub use self::read::{Reader, has_magic, is_current_version};
pub use self::write::Writer;

#[cfg(test)]
mod tests {
    use anyhow::Result;

    use super::*;
    use crate::driver::format::codec::Codec;
    use crate::driver::format::record::{Sink, Types, Writable};
    use crate::driver::storage::Location;

    fn read_all(path: &std::path::Path, size: u64) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let (mut records, file) = (Vec::new(), Location::local(path)?.entry()?);
        for start in (0..file.status.length).step_by(size as usize) {
            Reader::open(&file)?
                .read(start..start + size, |_, key, value| records.put(key, value))?;
        }
        Ok(records)
    }

    #[test]
    fn any_split_size_gives_every_record_once_and_a_cut_is_an_error() -> Result<()> {
        let mut random = fastrand::Rng::with_seed(14);
        let record = |n: i32| {
            (n.to_be_bytes().to_vec(), (0..random.usize(..600)).map(|_| random.u8(..)).collect())
        };
        let records: Vec<(Vec<u8>, Vec<u8>)> = (0..1000).map(record).collect();
        for compression in
            [Compression::None, Compression::Record(Codec::Lz4), Compression::Block(Codec::Zstd)]
        {
            let file = tempfile::NamedTempFile::new()?;
            let mut writer = Writer::new(
                file.reopen()?,
                Types::new(Writable::Int, Writable::Text),
                compression,
                20_000,
            );
            records.iter().try_for_each(|(key, value)| writer.put(key, value))?;
            writer.finish()?;
            for size in [7001, SYNC_INTERVAL, 1 << 30] {
                assert!(
                    read_all(file.path(), size)? == records,
                    "{compression:?} in splits of {size}"
                );
            }
            file.as_file().set_len(file.path().metadata()?.len() - 3)?;
            assert!(read_all(file.path(), SYNC_INTERVAL).is_err());
        }
        Ok(())
    }
}
