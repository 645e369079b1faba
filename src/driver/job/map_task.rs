//! A map task: it reads a split, runs the mapper, and then runs the combiner.

use anyhow::{Context, Result};

use super::attempt::{Attempt, Flow, SEGMENT_TRAILER, Source};
use super::context::ProgressFn;
use super::file_ends::FileEnds;
use super::schedule::Tasks;
use super::spec::{JobSpec, Stage};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::ids::Phase;
use crate::driver::base::notices::Topic;
use crate::driver::format::input::Split;
use crate::driver::format::record::{Reject, Sink, Types};
use crate::driver::hadoop::counters::builtin;
use crate::driver::shuffle::{MapOutput, Shuffle};
use crate::properties::{INPUT_FILE, INPUT_LENGTH, INPUT_START};

/// The bytes of a stored `FileSplit` apart from its path: the class name, two text lengths, the
/// start and the length.
const SPLIT_OVERHEAD: u64 = 52;

pub struct Maps<'a> {
    pub spec: &'a JobSpec,
    pub shuffle: Option<&'a Shuffle<'a>>,
    pub ends: FileEnds<'a>,
}

impl Tasks for Maps<'_> {
    type Output = MapOutput;
    const PHASE: Phase = Phase::Map;

    fn count(&self) -> usize {
        self.spec.splits.len()
    }

    fn size(&self, task: usize) -> u64 {
        self.spec.splits[task].length()
    }

    fn describe(&self, task: usize) -> Option<String> {
        let (piece, others) = self.spec.splits[task].pieces.split_first()?;
        let more =
            if others.is_empty() { String::new() } else { format!(" and {} more", others.len()) };
        Some(format!("{}:{}+{}{more}", piece.file.location.uri(), piece.start, piece.length))
    }

    fn attempt(
        &self,
        attempt: &mut Attempt,
        task: usize,
        progress: ProgressFn,
    ) -> Result<MapOutput> {
        attempt.map(&self.spec.splits[task], self.shuffle, &self.ends, progress)
    }

    fn set_left(&self, tasks: usize) {
        self.shuffle.inspect(|shuffle| shuffle.set_tasks_left(tasks));
    }
}

/// What each process of a map-only task reads.
fn portions(spec: &JobSpec, split: &Split) -> Vec<Split> {
    match spec.spread_for(Phase::Map, &spec.stages.mapper) {
        Some(spread) => spread.divide(&spec.input, split, spec.input_length),
        None => vec![split.clone()],
    }
}

impl Attempt<'_> {
    /// `shuffle` is `None` in a map-only job, whose output is then empty.
    fn map(
        &mut self,
        split: &Split,
        shuffle: Option<&Shuffle>,
        ends: &FileEnds,
        progress: ProgressFn,
    ) -> Result<MapOutput> {
        let spec = self.job.spec;
        let uri = split.pieces[0].file.location.uri();
        self.count([
            ("SPLIT_RAW_BYTES", SPLIT_OVERHEAD + uri.len() as u64),
            ("SPILLED_RECORDS", 0),
        ]);
        for piece in &split.pieces {
            self.count_bytes(builtin::INPUT, "BYTES_READ", &piece.file.location, piece.length);
        }
        // A remote store makes this check as it reads, and another would cost a round trip.
        let mut local =
            split.pieces.iter().filter(|piece| piece.file.location.local_path().is_some());
        local.try_for_each(|piece| piece.file.check_unchanged())?;
        let (mapper, types) = (&spec.stages.mapper, spec.input.types(split)?);
        let run =
            |attempt: &mut Attempt, split: &Split, sink: &mut dyn Sink, progress: ProgressFn| {
                attempt.describe_input(split, ends)?;
                let source = |sink: &mut dyn Sink| spec.input.read(split, sink, progress);
                attempt.run_checking_types(mapper, types, attempt.selected(types, source), sink)
            };
        let mut collector = shuffle.map(Shuffle::collector);
        let flow = match (&mut collector, spec.run_options.value_order) {
            (None, _) => self.write_part(mapper.output_types(types), |attempt, sink| {
                attempt.run_portions(&portions(spec, split), &run, sink, progress)
            }),
            (Some(collector), None) => run(self, split, collector, progress),
            (Some(collector), Some(order)) => {
                run(self, split, &mut collector.scrambled(order, split.order), progress)
            }
        };
        // A file that has changed can make a task fail in any way, so this error takes precedence.
        split.pieces.iter().try_for_each(|piece| piece.file.check_unchanged())?;
        let (read, written) = flow?;
        self.count([("MAP_INPUT_RECORDS", read), ("MAP_OUTPUT_RECORDS", written)]);
        match shuffle.zip(collector) {
            Some((shuffle, collector)) => self.finish_map(shuffle, collector.close()?, written),
            None => Ok(MapOutput::default()),
        }
    }

    /// Tells the mapper which bytes of which file it reads.
    fn describe_input(&mut self, split: &Split, ends: &FileEnds) -> Result<()> {
        let piece = &split.pieces[0];
        self.properties.extend([
            (INPUT_FILE, piece.file.location.uri()),
            (INPUT_START, piece.start.to_string()),
            (INPUT_LENGTH, piece.length.to_string()),
        ]);
        self.properties.extend(ends.property(split, self.job.workspace)?);
        Ok(())
    }

    fn finish_map(
        &mut self,
        shuffle: &Shuffle,
        mut output: MapOutput,
        mut records: u64,
    ) -> Result<MapOutput> {
        let spec = self.job.spec;
        self.count([
            ("MAP_OUTPUT_BYTES", output.stored_bytes),
            ("COMBINE_INPUT_RECORDS", 0),
            ("COMBINE_OUTPUT_RECORDS", 0),
        ]);
        for combiner in
            spec.stages.combiner.iter().cycle().take(spec.run_options.combiner_runs.into())
        {
            let before = self.reports.counters().clone();
            let written = self.combine(combiner, shuffle, &mut output)?;
            let is_new =
                |&(group, name, value): &(_, _, _)| value != before.get(group, name).unwrap_or(0);
            if let Some((group, name, _)) = self.reports.counters().users().find(is_new) {
                let message = format!(
                    "the combiner counts {group:?}/{name:?}, and a cluster runs it any number of \
                     times; count in the mapper or the reducer"
                );
                self.job.spec.notices.warn(Topic::CombinerCounter, message);
            }
            self.count([("COMBINE_INPUT_RECORDS", records), ("COMBINE_OUTPUT_RECORDS", written)]);
            records = written;
        }
        let materialized =
            output.partitions().values().sum::<u64>() + SEGMENT_TRAILER * spec.reducers as u64;
        self.count([("SPILLED_RECORDS", records), ("MAP_OUTPUT_MATERIALIZED_BYTES", materialized)]);
        Ok(output)
    }

    /// Runs the combiner once for each partition that has records, and returns how many it wrote.
    fn combine(
        &mut self,
        combiner: &Stage,
        shuffle: &Shuffle,
        output: &mut MapOutput,
    ) -> Result<u64> {
        shuffle.prepare(output)?;
        let (mut collector, mut written, supervisor) =
            (shuffle.collector(), 0, self.job.supervisor);
        for &partition in output.partitions().keys() {
            let source = |sink: &mut dyn Sink| {
                Ok(shuffle.deliver(output, partition, sink, &|_| supervisor.check())?.records)
            };
            let run = self.run_checking_types(
                combiner,
                shuffle.types(),
                source,
                &mut collector.combined(partition),
            );
            written += run.context("the combiner")?.1;
        }
        // The uncombined output is dropped first, so that the result can use its memory.
        *output = MapOutput::default();
        *output = collector.close()?;
        Ok(written)
    }

    /// Fails at the first record if the job has a shuffle that expects other types.
    fn run_checking_types(
        &mut self,
        stage: &Stage,
        input: Types,
        source: impl Source,
        sink: &mut dyn Sink,
    ) -> Result<Flow> {
        let given = stage.output_types(input);
        let expected = self.job.spec.keys.as_ref().map_or(given, |keys| keys.types);
        if given == expected {
            return self.run(stage, input, source, sink);
        }
        let hint = "give a command such as -mapper cat, or set mapreduce.map.output.key.class and \
                    .value.class";
        let mismatch =
            diagnostic!("Type mismatch in the map output: expected {expected}, received {given}");
        self.run(stage, input, source, &mut Reject(mismatch.hint(hint)))
    }
}
