//! The reduce side of the shuffle. It merges a partition's records and puts them into a sink.

use anyhow::Result;

use super::batch::Batch;
use super::item::Item;
use super::join::{Delivered, join_lines};
use super::merge::Merge;
use super::range::KeyRange;
use super::sort::start_of;
use super::{MapOutput, Shuffle};
use crate::driver::format::record::{FLUSH_SIZE, Sink};

impl Shuffle<'_> {
    /// Puts a partition into `sink`. `progress` is called with the share that is done, and can stop
    /// the work by failing.
    pub fn deliver(
        &self,
        output: &MapOutput,
        partition: u32,
        sink: &mut dyn Sink,
        progress: &dyn Fn(f64) -> Result<()>,
    ) -> Result<Delivered> {
        self.deliver_range(output, &output.whole(partition), 1, sink, progress)
    }

    /// As [`Self::deliver`], for one of a task's `ranges` that are being delivered side by side.
    pub fn deliver_range(
        &self,
        output: &MapOutput,
        range: &KeyRange,
        ranges: usize,
        sink: &mut dyn Sink,
        progress: &dyn Fn(f64) -> Result<()>,
    ) -> Result<Delivered> {
        let merge = Merge::over(&output.runs, &range.0, self.budget.chunk)?;
        let (total, separator) =
            (merge.total as f64, sink.joined_lines().map(|(separator, _)| separator));
        let (mut all, mut last_key, mut scratch, mut done) =
            (Delivered::default(), Vec::new(), Vec::new(), 0);
        let prepare =
            |batch: &mut Batch| Ok((join_lines(batch, separator.as_deref()), batch.bytes.len()));
        let workers = (self.spare_threads() + 1).div_ceil(ranges);
        merge.run(workers, &self.batches, prepare, |batch, (held, size)| {
            let item = |at: usize| Item::at(&batch.bytes, start_of(batch.entries[at]));
            let continues_group = done > 0 && item(0).has_key(&batch.bytes, last_key[..].into());
            all.records += held.records;
            all.groups += held.groups - u64::from(continues_group);
            last_key.clear();
            for piece in item(batch.entries.len() - 1).key(&batch.bytes) {
                last_key.extend_from_slice(piece);
            }
            if let Some((_, lines)) = sink.joined_lines() {
                lines.send(batch.gathered.bytes(), None)?;
            }
            put_each(batch, sink, &mut scratch)?;
            done += size;
            progress(done as f64 / total)
        })?;
        Ok(all)
    }
}

/// Puts the items that were not gathered as lines. `scratch` is for keys in two pieces.
fn put_each(batch: &Batch, sink: &mut dyn Sink, scratch: &mut Vec<u8>) -> Result<()> {
    batch.for_each_ungathered(|start, item| {
        let value = &batch.bytes[item.value()];
        // A long line goes in pieces, which spares the sink a copy of it.
        if item.end - start > FLUSH_SIZE
            && let Some((separator, lines)) = sink.joined_lines()
        {
            let [head, tail] = item.key(&batch.bytes);
            let line = [head, tail, &separator, value, b"\n"];
            return (0..item.times)
                .flat_map(|_| line)
                .try_for_each(|piece| lines.send(piece, None));
        }
        let key = item.whole_key(&batch.bytes, scratch);
        if item.times == 1 {
            sink.put(key, value)
        } else {
            sink.put_repeated(key, value, item.times)
        }
    })
}
