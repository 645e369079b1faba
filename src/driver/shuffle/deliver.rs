//! The reduce side of the shuffle. It merges a partition's records and puts them into a sink.

use anyhow::Result;

use super::batch::Batch;
use super::bytes::append;
use super::item::Item;
use super::merge::Merge;
use super::range::KeyRange;
use super::sort::{Entry, is_repeat, start_of};
use super::{MapOutput, Shuffle};
use crate::driver::format::record::{FLUSH_SIZE, Sink};
use crate::scan::with_wide_instructions;

/// The lines made from a batch of folded records may take this many times its size. Any further
/// records go to the sink with their counts, and the sink repeats them in bounded memory.
const MOST_GROWTH: usize = 2;

/// The numbers of records and of key groups in a partition or a batch.
#[derive(Default)]
pub struct Delivered {
    pub records: u64,
    pub groups: u64,
}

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
        let prepare = |batch: &mut Batch| {
            with_wide_instructions(
                #[inline(always)]
                || join_lines(batch, separator.as_deref()),
            )
        };
        let workers = (self.spare_threads() + 1).div_ceil(ranges);
        merge.run(workers, &self.batches, prepare, |batch, (held, joined)| {
            let item = |at: usize| Item::at(&batch.bytes, start_of(batch.entries[at]));
            let continues_group = done > 0 && item(0).has_key(&batch.bytes, &last_key);
            all.records += held.records;
            all.groups += held.groups - u64::from(continues_group);
            last_key.clear();
            for piece in item(batch.entries.len() - 1).key(&batch.bytes) {
                last_key.extend_from_slice(piece);
            }
            if let Some((_, lines)) = sink.joined_lines() {
                lines.send(&batch.gathered, None)?;
            }
            put_each(batch, &batch.entries[joined..], sink, &mut scratch)?;
            done += batch.bytes.len();
            progress(done as f64 / total)
        })?;
        Ok(all)
    }
}

/// Puts the items that were not gathered as lines. `scratch` is for keys in two pieces.
fn put_each(
    batch: &Batch,
    entries: &[Entry],
    sink: &mut dyn Sink,
    scratch: &mut Vec<u8>,
) -> Result<()> {
    batch.for_each(entries, |start, item| {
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

/// Counts the batch's records and groups. With a `separator`, it also gathers the first items as
/// lines, and returns how many it gathered. A batch is never empty.
#[inline(always)]
fn join_lines(batch: &mut Batch, mut separator: Option<&[u8]>) -> Result<(Delivered, usize)> {
    let mut out = std::mem::take(&mut batch.gathered);
    let (mut held, mut joined, mut seen) = (Delivered::default(), 0, 0);
    let bytes = &batch.bytes[..];
    let mut previous = Item::at(bytes, start_of(batch.entries[0]));
    separator = separator.filter(|_| !batch.has_long_item);
    batch.for_each(
        &batch.entries,
        #[inline(always)]
        |_, item| {
            let value = item.value();
            held.groups += u64::from(match item.sorts_by_key() {
                true if previous.sorts_by_key() => !is_repeat(batch.entries[seen]),
                _ => seen == 0 || !previous.shares_key(item, bytes),
            });
            (previous, seen) = (item, seen + 1);
            held.records += u64::from(item.times);
            let Some(between) = separator else { return Ok(()) };
            let (start, size) = (out.len(), item.key_length() + between.len() + value.len() + 1);
            if start + size * item.times as usize > bytes.len() * MOST_GROWTH {
                separator = None;
                return Ok(());
            }
            for piece in item.key_ranges() {
                append(&mut out, bytes, piece);
            }
            match between {
                &[byte] => out.push(byte),
                _ => out.extend_from_slice(between),
            }
            append(&mut out, bytes, value);
            out.push(b'\n');
            (1..item.times).for_each(|_| out.extend_from_within(start..start + size));
            joined += 1;
            Ok(())
        },
    )?;
    batch.gathered = out;
    Ok((held, joined))
}
