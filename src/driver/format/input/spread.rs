//! Cuts the input to suit the cores, for a job whose mapper takes each record alone.

use std::sync::Arc;

use super::Input;
use super::format::Format;
use super::plan::numbered;
use super::split::{Piece, Split};
use crate::driver::format::codec::Codec;
use crate::driver::format::sequence;

/// How `--spread` shares work among the cores.
#[derive(Clone, Copy)]
pub struct Spread {
    pub cores: usize,
    /// The job's own minimum split size, which is still obeyed.
    pub min_size: u64,
    /// Whether the mapper sees the records' keys, which for text are their offsets.
    pub keeps_keys: bool,
}

impl Spread {
    /// How many processes share a task that has `size` of its phase's `total` bytes.
    pub fn processes(&self, size: u64, total: u64) -> usize {
        ((self.cores as f64 * size as f64 / total.max(1) as f64).round() as usize).max(1)
    }

    /// Joins the neighbouring splits of each file, and divides the result among the cores.
    pub fn plan(&self, input: &Input, mut splits: Vec<Split>) -> Vec<Split> {
        splits.sort_by_key(|split| split.order);
        splits.dedup_by(|later, earlier| match (&mut earlier.pieces[..], &later.pieces[..]) {
            ([earlier], [later]) if self.can_join(input, earlier, later) => {
                earlier.length += later.length;
                true
            }
            _ => false,
        });
        let total = splits.iter().map(Split::length).sum();
        let divided = splits.iter().flat_map(|split| self.divide(input, split, total));
        numbered(divided.map(|split| split.pieces))
    }

    /// Divides a split of a phase that reads `total` bytes. The parts come in input order.
    pub fn divide(&self, input: &Input, split: &Split, total: u64) -> Vec<Split> {
        let is_sequence = matches!(input.format, Format::Sequence { .. });
        let least = self.min_size.max(if is_sequence { sequence::SYNC_INTERVAL } else { 1 });
        let count = (self.processes(split.length(), total) as u64).min(split.length() / least);
        let size = split.length().div_ceil(count.max(1)).max(1);
        let (mut parts, mut room) = (Vec::<Split>::new(), 0);
        for piece in &split.pieces {
            let mut rest = piece.clone();
            loop {
                if room == 0 {
                    parts.push(Split { pieces: Vec::new(), order: split.order });
                    room = size;
                }
                let can_cut = self.can_cut(input, &rest);
                let length = if can_cut { rest.length.min(room) } else { rest.length };
                if let Some(part) = parts.last_mut() {
                    part.pieces.push(Piece { length, ..rest.clone() });
                }
                room = room.saturating_sub(length);
                (rest.start, rest.length) = (rest.start + length, rest.length - length);
                if rest.length == 0 {
                    break;
                }
            }
        }
        parts
    }

    fn can_join(&self, input: &Input, earlier: &Piece, later: &Piece) -> bool {
        Arc::ptr_eq(&earlier.file, &later.file)
            && earlier.end() == later.start
            && self.can_cut(input, earlier)
    }

    /// Whether a file gives the same records wherever it is cut. Any other keeps Hadoop's splits.
    fn can_cut(&self, input: &Input, piece: &Piece) -> bool {
        let has_plain_lines = input.delimiter.is_none() && input.max_length.is_none();
        match (&input.format, piece.codec()) {
            (Format::Sequence { .. }, _) => true,
            (Format::Text | Format::KeyValue | Format::Combine, None) => has_plain_lines,
            // The offsets in a bzip2 file count from the start of the split.
            (Format::Text | Format::Combine, Some(Codec::Bzip2)) => {
                has_plain_lines && !self.keeps_keys
            }
            (Format::KeyValue, Some(Codec::Bzip2)) => has_plain_lines,
            (Format::Text | Format::KeyValue | Format::Combine, Some(_)) => false,
            (Format::NLine(_) | Format::Auto | Format::Xml(_), _) => false,
        }
    }
}
