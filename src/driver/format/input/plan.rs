//! Cuts files into splits, one for each map task.

use std::cmp::Reverse;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::format::Format;
use super::lines::{Lines, each_line};
use super::split::{Piece, Split};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::format::codec::Codec;
use crate::driver::format::sequence;
use crate::driver::storage::Entry;

/// A cluster refuses a job whose table of splits passes 10 MB, at about half of this.
const MOST_SPLITS: usize = 1_000_000;
/// A tail of up to a tenth of the size joins the last split.
const SLOP: f64 = 1.1;

/// The settings that decide how long a split is.
pub struct SplitSizes {
    /// The block size of a file whose store gives it none.
    pub block: u64,
    /// The number of maps to aim for, at least 1.
    pub maps: u64,
    /// At least 1.
    pub min: u64,
    /// Only the Combine format has an upper limit.
    pub max: u64,
}

impl SplitSizes {
    fn block_of(&self, file: &Entry) -> u64 {
        file.status.block_size.filter(|&size| size > 0).unwrap_or(self.block)
    }
}

/// Returns the splits in the order of their task numbers, which is longest first.
pub fn plan(format: &Format, files: &[Arc<Entry>], sizes: &SplitSizes) -> Result<Vec<Split>> {
    let goal = files.iter().map(|file| file.status.length).sum::<u64>() / sizes.maps;
    let mut pieces = Pieces(Vec::new());
    for file in files {
        let size = goal.min(sizes.block_of(file)).max(sizes.min);
        match format {
            Format::Combine => pieces.add_blocks(file, sizes.block_of(file), sizes.max)?,
            Format::NLine(lines) => pieces.add_lines(file, *lines)?,
            Format::Sequence { .. } => {
                pieces.add_by_size(file, size.max(sequence::SYNC_INTERVAL))?
            }
            Format::Text | Format::KeyValue | Format::Xml(_) if !is_splittable(file) => {
                pieces.add(file, 0, file.status.length)?
            }
            Format::Text | Format::KeyValue | Format::Xml(_) | Format::Auto => {
                pieces.add_by_size(file, size)?
            }
        }
    }
    let groups = if matches!(format, Format::Combine) {
        pack(pieces.0, sizes.max)
    } else {
        pieces.0.into_iter().map(|piece| vec![piece]).collect()
    };
    Ok(numbered(groups.into_iter()))
}

/// Makes a split of each group of pieces, given in input order, and puts the longest first.
pub(super) fn numbered(groups: impl Iterator<Item = Vec<Piece>>) -> Vec<Split> {
    let mut splits: Vec<_> =
        groups.enumerate().map(|(order, pieces)| Split { pieces, order }).collect();
    splits.sort_by_cached_key(|split| Reverse(split.length()));
    splits
}

fn is_splittable(file: &Arc<Entry>) -> bool {
    matches!(Codec::of_file(file.location.path()), None | Some(Codec::Bzip2))
}

/// Closes a split once it holds `size` bytes.
fn pack(pieces: Vec<Piece>, size: u64) -> Vec<Vec<Piece>> {
    let (mut groups, mut held) = (Vec::<Vec<Piece>>::new(), 0);
    for piece in pieces {
        match groups.last_mut() {
            Some(group) if held < size => {
                held += piece.length;
                group.push(piece);
            }
            _ => {
                held = piece.length;
                groups.push(vec![piece]);
            }
        }
    }
    groups
}

struct Pieces(Vec<Piece>);

impl Pieces {
    fn add(&mut self, file: &Arc<Entry>, start: u64, length: u64) -> Result<()> {
        ensure!(
            self.0.len() < MOST_SPLITS,
            diagnostic!("the input makes more than {MOST_SPLITS} splits, at {}", file.location)
                .hint("ask for fewer maps, or for more lines or bytes in each")
        );
        self.0.push(Piece { file: file.clone(), start, length });
        Ok(())
    }

    fn add_by_size(&mut self, file: &Arc<Entry>, size: u64) -> Result<()> {
        let mut start = 0;
        while (file.status.length - start) as f64 / size as f64 > SLOP {
            self.add(file, start, size)?;
            start += size;
        }
        self.add(file, start, file.status.length - start)
    }

    /// `CombineFileInputFormat`: each block, cut further so that no piece is much under `size`.
    fn add_blocks(&mut self, file: &Arc<Entry>, block: u64, size: u64) -> Result<()> {
        if !is_splittable(file) || file.status.length == 0 {
            return self.add(file, 0, file.status.length);
        }
        let mut start = 0;
        while start < file.status.length {
            let left = (block - start % block).min(file.status.length - start);
            let length = if size < left && left / 2 < size { left / 2 } else { size.min(left) };
            self.add(file, start, length)?;
            start += length;
        }
        Ok(())
    }

    /// `NLineInputFormat` moves each range back a byte, onto the line ending before it.
    fn add_lines(&mut self, file: &Arc<Entry>, per_map: usize) -> Result<()> {
        let shown = &file.location;
        ensure!(
            Codec::of_file(file.location.path()).is_none(),
            diagnostic!("NLineInputFormat would cut {shown} at its compressed bytes")
                .hint("decompress it first")
        );
        let mut add = |begin: u64, end: u64| {
            ensure!(
                begin != 1,
                diagnostic!(
                    "{shown} starts with an empty line, which NLineInputFormat would give to two \
                     maps"
                )
                .hint("remove it")
            );
            self.add(file, begin.saturating_sub(1), end - begin - u64::from(begin == 0))
        };
        let mut lines = Lines::open(&Piece::whole(file.clone()))?;
        let (mut begin, mut count) = (0, 0);
        while let Some(block) = lines.next_block()? {
            for (line, size) in each_line(block.bytes) {
                count += 1;
                if count == per_map {
                    let end = block.offset + (line.start + size) as u64;
                    add(std::mem::replace(&mut begin, end), end)?;
                    count = 0;
                }
            }
        }
        if count > 0 { add(begin, file.status.length) } else { Ok(()) }
    }
}
