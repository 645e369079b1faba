//! One attempt at a map or reduce task.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::observer::Observer;
use super::spec::{JobSpec, Stage};
use super::stats::{AttemptStats, State, now};
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::ids::{AttemptId, JobId, Phase, TaskName};
use crate::driver::base::notices::Topic;
use crate::driver::base::supervisor::remove;
use crate::driver::storage::{Committer, Location};

use crate::driver::base::supervisor::Supervisor;
use crate::driver::format::input::Split;
use crate::driver::format::record::{Discard, Reject, Sink, Types};
use crate::driver::hadoop::counters::{TaskStderr, builtin};
use crate::driver::shuffle::{MapOutput, Shuffle};
use crate::driver::task::cache::Links;
use crate::driver::task::pipe::ReportReader;
use crate::driver::task::process::{Exited, Launch, TaskEnv, explain};
use crate::properties::{
    ATTEMPT_ID, INPUT_FILE, INPUT_LENGTH, INPUT_START, JOB_ID, TASK_ID, TASK_IS_MAP,
    TASK_OUTPUT_DIR, TASK_PARTITION,
};

/// In Hadoop's map output file, each partition ends in two marks and a checksum.
const SEGMENT_TRAILER: u64 = 6;
/// A stored `FileSplit`, less its path: the class name, two lengths of text, and its bounds.
const SPLIT_OVERHEAD: u64 = 52;

/// What all the attempts of a job share.
pub struct Job<'a> {
    pub id: &'a JobId,
    pub spec: &'a JobSpec,
    pub supervisor: &'a Supervisor,
    pub committer: &'a dyn Committer,
    pub workspace: &'a Path,
    pub links: &'a Links,
    /// None in a map-only job.
    pub shuffle: Option<&'a Shuffle<'a>>,
    pub observer: &'a dyn Observer,
    pub pipe_size: usize,
}

/// Hears what share of its input a task has read.
pub type ProgressFn<'a> = &'a (dyn Fn(f64) -> Result<()> + Sync);

pub struct Attempt<'a> {
    job: &'a Job<'a>,
    id: AttemptId,
    start: i64,
    properties: Vec<(&'static str, String)>,
    reports: TaskStderr<'a>,
    /// Made for the first command. A task of classes needs no folder.
    task_env: Option<TaskEnv>,
}

/// How many records went into a stage, and how many came out.
type Flow = (u64, u64);

impl<'a> Attempt<'a> {
    pub fn new(job: &'a Job<'a>, id: AttemptId) -> Self {
        let TaskName { phase, number } = id.task.name;
        let properties = vec![
            (JOB_ID, job.id.to_string()),
            (TASK_ID, id.task.to_string()),
            (ATTEMPT_ID, id.to_string()),
            (TASK_PARTITION, number.to_string()),
            (TASK_IS_MAP, (phase == Phase::Map).to_string()),
            (TASK_OUTPUT_DIR, job.committer.side_folder_uri(&id.to_string())),
        ];
        let mut reports = TaskStderr::new(&job.spec.report_rules);
        reports.echoes = job.spec.run_options.replays(phase);
        Self { job, id, start: now(), properties, reports, task_env: None }
    }

    /// `shuffle` is none in a map-only job, whose output is then empty.
    pub fn map(
        &mut self,
        split: &Split,
        shuffle: Option<&Shuffle>,
        progress: ProgressFn,
    ) -> Result<MapOutput> {
        let (spec, piece) = (self.job.spec, &split.pieces[0]);
        let uri = piece.file.location.uri();
        self.count([
            ("SPLIT_RAW_BYTES", SPLIT_OVERHEAD + uri.len() as u64),
            ("SPILLED_RECORDS", 0),
        ]);
        for piece in &split.pieces {
            self.count_bytes(builtin::INPUT, "BYTES_READ", &piece.file.location, piece.length);
        }
        self.properties.extend([
            (INPUT_FILE, uri),
            (INPUT_START, piece.start.to_string()),
            (INPUT_LENGTH, piece.length.to_string()),
        ]);
        Self::check_inputs(split)?;
        let (mapper, types) = (&spec.stages.mapper, spec.input.types(split)?);
        let source = |sink: &mut dyn Sink| spec.input.read(split, sink, progress);
        let mut collector = shuffle.map(Shuffle::collector);
        let flow = match (&mut collector, spec.run_options.value_order) {
            (None, _) => self.run_to_part(mapper, types, source),
            (Some(collector), None) => self.run_to_shuffle(mapper, types, source, collector),
            (Some(collector), Some(order)) => self.run_to_shuffle(
                mapper,
                types,
                source,
                &mut collector.scrambled(order, split.order),
            ),
        };
        Self::check_inputs(split)?;
        let (read, written) = flow?;
        self.count([("MAP_INPUT_RECORDS", read), ("MAP_OUTPUT_RECORDS", written)]);
        match shuffle.zip(collector) {
            Some((shuffle, collector)) => self.finish_map(shuffle, collector.close()?, written),
            None => Ok(MapOutput::default()),
        }
    }

    /// A file that has changed can make a task fail in any way, so this comes before any other verdict.
    fn check_inputs(split: &Split) -> Result<()> {
        split.pieces.iter().try_for_each(|piece| piece.file.check_unchanged())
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
        shuffle.limit_fan_in(output)?;
        let (mut collector, mut written, supervisor) =
            (shuffle.collector(), 0, self.job.supervisor);
        for &partition in output.partitions().keys() {
            let source = |sink: &mut dyn Sink| {
                Ok(shuffle.deliver(output, partition, sink, &|_| supervisor.check())?.records)
            };
            let run = self.run_to_shuffle(
                combiner,
                shuffle.types(),
                source,
                &mut collector.combined(partition),
            );
            written += run.context("the combiner")?.1;
        }
        // The memory of what was combined is free for the result.
        *output = MapOutput::default();
        *output = collector.close()?;
        Ok(written)
    }

    /// `size` is what the partition would take in Hadoop's files: none if it is empty.
    pub fn reduce(
        &mut self,
        reducer: &Stage,
        shuffle: &Shuffle,
        input: &MapOutput,
        size: Option<u64>,
        progress: ProgressFn,
    ) -> Result<()> {
        for (name, _) in builtin::SHUFFLE_ERROR_COUNTERS {
            self.reports.counters().add(builtin::SHUFFLE_ERRORS, name, 0);
        }
        let (partition, maps, mut groups) =
            (self.id.task.name.number as u32, self.job.spec.splits.len() as u64, 0);
        let (read, written) = if size.is_some() {
            self.run_to_part(reducer, shuffle.types(), |sink| {
                let delivered = shuffle.deliver(input, partition, sink, progress)?;
                groups = delivered.groups;
                Ok(delivered.records)
            })?
        } else {
            self.run_without_input(reducer, shuffle.types())?
        };
        self.count([
            ("COMBINE_INPUT_RECORDS", 0),
            ("COMBINE_OUTPUT_RECORDS", 0),
            ("REDUCE_INPUT_GROUPS", groups),
            ("REDUCE_SHUFFLE_BYTES", size.unwrap_or(0) + SEGMENT_TRAILER * maps),
            ("REDUCE_INPUT_RECORDS", read),
            ("REDUCE_OUTPUT_RECORDS", written),
            ("SPILLED_RECORDS", read),
            ("SHUFFLED_MAPS", maps),
            ("MERGED_MAP_OUTPUTS", maps),
        ]);
        Ok(())
    }

    /// Hadoop starts a reducer that has no input, and reads none of its output or reports.
    fn run_without_input(&mut self, reducer: &Stage, types: Types) -> Result<Flow> {
        let flow = self.run_to_part(&Stage::IDENTITY, reducer.output_types(types), |_| Ok(0))?;
        self.reports.discard = true;
        let printed = self.run(reducer, types, |_| Ok(0), &mut Discard)?.1 > 0;
        let lost = if printed {
            Some("what it printed".to_owned())
        } else {
            self.reports.first_discarded.take()
        };
        if let Some(lost) = lost {
            let message = format!(
                "reducer {} got no record, so {lost} is thrown away, as by Hadoop; do not count \
                 on a total or header from it",
                self.id.task.name.number
            );
            self.job.spec.notices.warn(Topic::EmptyReducerCounter, message);
        }
        Ok(flow)
    }

    fn run_to_shuffle(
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

    fn run_to_part(&mut self, stage: &Stage, input: Types, source: impl Source) -> Result<Flow> {
        let (output, committer) = (&self.job.spec.output, self.job.committer);
        let name = output.format.part_name(self.id.task.name.number);
        let mut part =
            name.map(|name| committer.create_part(&self.id.to_string(), &name)).transpose()?;
        self.count_bytes(builtin::OUTPUT, "BYTES_WRITTEN", &output.folder, 0);
        let out = part.as_mut().map(|part| part as &mut dyn Write);
        let mut sink = output.format.open(out, stage.output_types(input))?;
        let flow = self.run(stage, input, source, &mut *sink)?;
        sink.finish()?;
        drop(sink);
        // A part that is dropped unfinished is discarded.
        if let Some(part) = part.filter(|_| !output.is_lazy || flow.1 > 0) {
            let length = part.finish().context("cannot write the part file")?;
            self.count_bytes(builtin::OUTPUT, "BYTES_WRITTEN", &output.folder, length);
        }
        Ok(flow)
    }

    fn run(
        &mut self,
        stage: &Stage,
        input: Types,
        source: impl Source,
        sink: &mut dyn Sink,
    ) -> Result<Flow> {
        let (command, pipes) = match stage {
            Stage::Class(class) => return class.run(input, source, sink, self.job.shuffle),
            Stage::Command(command, pipes) => (command, pipes),
        };
        let Job { spec, supervisor, pipe_size, observer, .. } = *self.job;
        let (rules, private_folder) = (spec.rules(self.id.task.name.phase), &self.private_folder());
        let task_env = self.task_env.take().map_or_else(|| self.make_task_env(), Ok)?;
        let task_env = &*self.task_env.insert(task_env);
        let launch = Launch {
            notices: &spec.notices,
            command,
            task_env,
            private_folder,
            supervisor,
            timeout: spec.timeout,
            container: &rules.container,
            exit_code_counts: spec.exit_code_counts,
            may_leave_input: rules.may_leave_input && std::ptr::eq(stage, &spec.stages.mapper),
            pipe_size,
        };
        let mut reader = pipes.reader(sink, &spec.report_rules, rules.container.bytes / 4);
        let on_report = |reports: &mut TaskStderr| observer.on_report(&self.id, reports);
        let read = launch.run(
            |stdin| {
                let mut writer = pipes.writer(input, stdin);
                source(&mut writer).and_then(|read| writer.finish().map(|()| read))
            },
            [&mut reader, &mut ReportReader::new(&mut self.reports, &on_report)],
        );
        read.map(|read| (read, reader.records)).map_err(|error| {
            match error.downcast_ref::<Exited>() {
                Some(exited) => explain(exited, command, task_env, &self.reports.log.text()),
                None => error,
            }
        })
    }

    fn private_folder(&self) -> PathBuf {
        self.job.workspace.join(self.id.to_string())
    }

    fn make_task_env(&self) -> Result<TaskEnv> {
        let (spec, private) = (self.job.spec, self.private_folder());
        let temporary = private.join("tmp");
        fs::create_dir(&private)
            .and_then(|()| fs::create_dir(&temporary))
            .with_context(|| format!("cannot create {}", temporary.display()))?;
        let folder = if spec.is_local {
            std::env::current_dir()?
        } else {
            self.job.links.make_in(&private).map(|()| private)?
        };
        spec.rules(self.id.task.name.phase).environment.task_env(
            &spec.conf,
            &self.properties,
            folder,
            &temporary,
        )
    }

    fn count<const N: usize>(&mut self, amounts: [(&str, u64); N]) {
        let counters = self.reports.counters();
        amounts
            .into_iter()
            .for_each(|(name, amount)| counters.add(builtin::TASK, name, amount as i64));
    }

    fn count_bytes(&mut self, format_group: &str, name: &str, location: &Location, amount: u64) {
        let of_store = format!("{}_{name}", location.store().counter_scheme());
        self.reports.counters().add(format_group, name, amount as i64);
        self.reports.counters().add(builtin::FILE_SYSTEM, &of_store, amount as i64);
    }

    /// Keeps the files that the attempt wrote.
    pub fn commit(&mut self) -> Result<()> {
        self.reports.counters().check(&self.job.spec.report_rules.limits)?;
        self.reports.mention_dropped_line();
        self.job.committer.commit_attempt(&self.id.to_string())
    }

    /// Removes whatever is left of the attempt.
    pub fn end(mut self, state: State, failure: Option<Diagnostic>) -> AttemptStats {
        remove(&self.private_folder());
        self.job.committer.clean_up_attempt(&self.id.to_string());
        AttemptStats {
            counters: std::mem::take(self.reports.counters()),
            id: self.id,
            state,
            start: self.start,
            finish: now(),
            status: self.reports.status.unwrap_or_default(),
            failure,
            log: self.reports.log.text(),
        }
    }
}

/// Puts a stage's input into a sink, and returns how many records there were.
trait Source: FnOnce(&mut dyn Sink) -> Result<u64> + Send {}

impl<F: FnOnce(&mut dyn Sink) -> Result<u64> + Send> Source for F {}
