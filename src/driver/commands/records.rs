//! Reads finished output back as lines, whatever its store, codec and format.

use std::sync::Arc;

use anyhow::Result;

use crate::driver::format::input::{self, Format, Input, Split, SplitSizes};
use crate::driver::format::record::{Sink, Types, Writable};
use crate::driver::format::sequence;
use crate::driver::shuffle::Check;
use crate::driver::storage::Entry;

/// A split is long enough to repay opening its file, and short enough to keep all threads busy.
const SPLIT_SIZE: u64 = 32 << 20;

pub type Visit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

/// Cuts files into splits that can be read side by side. They are in the order of the files.
pub fn plan(files: &[Arc<Entry>]) -> Result<Vec<Split>> {
    let sizes = SplitSizes { block: SPLIT_SIZE, maps: u64::MAX, min: SPLIT_SIZE, max: SPLIT_SIZE };
    let mut splits = input::plan(&Format::Text, files, &sizes)?;
    splits.sort_by_key(|split| split.order);
    Ok(splits)
}

/// Visits each record of a split. A SequenceFile's record becomes the line that
/// `TextOutputFormat` would have written for it.
pub fn read(split: &Split, visit: Visit, check: Check) -> Result<()> {
    let file = &split.pieces[0].file;
    let is_sequence = sequence::is_current_version(file)?;
    let input =
        Input::new(if is_sequence { Format::Sequence { as_text: false } } else { Format::Text });
    let types = is_sequence.then(|| input.types(split)).transpose()?;
    input.read(split, &mut Lines { types, line: Vec::new(), visit }, &|_| check())?;
    file.check_unchanged()
}

struct Lines<'a> {
    /// None for a text file, whose keys are only byte offsets.
    types: Option<Types>,
    line: Vec<u8>,
    visit: Visit<'a>,
}

impl Sink for Lines<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let Some(types) = self.types else { return (self.visit)(value) };
        let fields = [(types.key, key), (types.value, value)];
        self.line.clear();
        for (kind, bare) in fields.into_iter().filter(|&(kind, _)| kind != Writable::Null) {
            kind.print(bare, &mut self.line)?;
            self.line.push(b'\t');
        }
        self.line.pop();
        (self.visit)(&self.line)
    }
}
