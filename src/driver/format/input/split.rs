//! What a map task reads: a split, which is made of ranges of files.

use std::sync::Arc;

use crate::driver::format::codec::Codec;
use crate::driver::storage::Entry;

/// A range of a file.
#[derive(Clone)]
pub struct Piece {
    pub file: Arc<Entry>,
    pub start: u64,
    pub length: u64,
}

#[derive(Clone)]
pub struct Split {
    /// There is always one piece, and only the Combine format gives more.
    pub pieces: Vec<Piece>,
    /// The split's place in input order: by file, then by offset.
    pub order: usize,
}

impl Piece {
    pub fn whole(file: Arc<Entry>) -> Self {
        Self { start: 0, length: file.status.length, file }
    }

    pub fn end(&self) -> u64 {
        self.start + self.length
    }

    pub fn codec(&self) -> Option<Codec> {
        Codec::of_file(self.file.location.path())
    }
}

impl Split {
    pub fn length(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.length).sum()
    }
}
