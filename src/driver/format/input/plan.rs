//! Cuts files into splits, one for each map task.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Format;
use super::lines::{Lines, each_line};
use super::listing::InputFile;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::format::codec::Codec;
use crate::driver::format::sequence;

/// A cluster refuses a job whose table of splits passes 10 MB, at about half of this.
const MOST_SPLITS: usize = 1_000_000;
/// A tail of up to a tenth of the size joins the last split.
const SLOP: f64 = 1.1;

/// A range of a file.
#[derive(Clone)]
pub struct Piece {
    pub path: Arc<Path>,
    pub start: u64,
    pub length: u64,
}

pub struct Split {
    /// Never empty. Only the Combine format has several.
    pub pieces: Vec<Piece>,
    /// Its place in input order: by file, then by offset.
    pub order: usize,
}

impl Piece {
    pub fn end(&self) -> u64 {
        self.start + self.length
    }
}

impl Split {
    pub fn length(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.length).sum()
    }
}

/// The settings that decide how long a split is.
pub struct SplitSizes {
    pub block: u64,
    /// The number of maps to aim for, at least 1.
    pub maps: u64,
    /// At least 1.
    pub min: u64,
    /// Only the Combine format has an upper limit.
    pub max: u64,
}

/// The splits by task number: longest first.
pub fn plan(format: &Format, files: &[InputFile], sizes: &SplitSizes) -> Result<Vec<Split>> {
    let mut pieces = Pieces(Vec::new());
    let groups: Vec<Vec<Piece>> = if matches!(format, Format::Combine) {
        files.iter().try_for_each(|file| pieces.add_blocks(file, sizes.block, sizes.max))?;
        pack(pieces.0, sizes.max)
    } else {
        let size = split_size(format, files, sizes);
        for file in files {
            match format {
                Format::NLine(lines) => pieces.add_lines(file, *lines)?,
                Format::Text | Format::KeyValue | Format::Xml(_) if !is_splittable(file) => {
                    pieces.add(file, 0, file.length)?
                }
                _ => pieces.add_by_size(file, size)?,
            }
        }
        pieces.0.into_iter().map(|piece| vec![piece]).collect()
    };
    let mut splits: Vec<_> =
        groups.into_iter().enumerate().map(|(order, pieces)| Split { pieces, order }).collect();
    splits.sort_by_cached_key(|split| Reverse(split.length()));
    Ok(splits)
}

fn split_size(format: &Format, files: &[InputFile], sizes: &SplitSizes) -> u64 {
    let goal = files.iter().map(|file| file.length).sum::<u64>() / sizes.maps;
    let floor = if matches!(format, Format::Sequence { .. }) { sequence::SYNC_INTERVAL } else { 1 };
    goal.min(sizes.block).max(sizes.min).max(floor)
}

fn is_splittable(file: &InputFile) -> bool {
    matches!(Codec::of_file(&file.path), None | Some(Codec::Bzip2))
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
    fn add(&mut self, file: &InputFile, start: u64, length: u64) -> Result<()> {
        ensure!(
            self.0.len() < MOST_SPLITS,
            diagnostic!(
                "the input makes more than {MOST_SPLITS} splits, at {}",
                file.path.display()
            )
            .hint("ask for fewer maps, or for more lines or bytes in each")
        );
        self.0.push(Piece { path: file.path.clone(), start, length });
        Ok(())
    }

    fn add_by_size(&mut self, file: &InputFile, size: u64) -> Result<()> {
        let mut start = 0;
        while (file.length - start) as f64 / size as f64 > SLOP {
            self.add(file, start, size)?;
            start += size;
        }
        self.add(file, start, file.length - start)
    }

    /// `CombineFileInputFormat`: each block, cut further so that no piece is much under `size`.
    fn add_blocks(&mut self, file: &InputFile, block: u64, size: u64) -> Result<()> {
        if !is_splittable(file) || file.length == 0 {
            return self.add(file, 0, file.length);
        }
        let mut start = 0;
        while start < file.length {
            let left = (block - start % block).min(file.length - start);
            let length = if size < left && left / 2 < size { left / 2 } else { size.min(left) };
            self.add(file, start, length)?;
            start += length;
        }
        Ok(())
    }

    /// `NLineInputFormat` moves each range back a byte, onto the line ending before it.
    fn add_lines(&mut self, file: &InputFile, per_map: usize) -> Result<()> {
        let shown = file.path.display();
        ensure!(
            Codec::of_file(&file.path).is_none(),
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
        let mut lines =
            Lines::open(&Piece { path: file.path.clone(), start: 0, length: file.length })?;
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
        if count > 0 { add(begin, file.length) } else { Ok(()) }
    }
}
