//! One attempt at a task: its folder, its environment, running a stage, and its commit.
//! `map_task` and `reduce_task` add what is particular to each phase.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::context::Job;
use super::selection::Selection;
use super::show_input::show_input;
use super::spec::{ReplayMode, Stage};
use super::stats::{AttemptStats, ProcessorTime, State, now};
use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::base::ids::{AttemptId, Phase, TaskName};
use crate::driver::base::supervisor::remove;
use crate::driver::format::record::{Sink, Types};
use crate::driver::hadoop::counters::{TaskStderr, builtin};
use crate::driver::storage::Location;
use crate::driver::task::pipe::ReportReader;
use crate::driver::task::process::{Command, Exited, Launch, TaskEnv, explain};
use crate::properties::{
    ATTEMPT_ID, JOB_ID, TASK_ID, TASK_IS_MAP, TASK_OUTPUT_DIR, TASK_PARTITION,
};

/// In Hadoop's map output file, each partition ends in two end-of-file markers and a checksum.
pub const SEGMENT_TRAILER: u64 = 6;

pub struct Attempt<'a> {
    pub job: &'a Job<'a>,
    pub id: AttemptId,
    start: i64,
    /// This numbers the attempt's processes under `--spread`. The first has 0.
    process: usize,
    pub properties: Vec<(&'static str, String)>,
    pub reports: TaskStderr<'a>,
    pub time: ProcessorTime,
    /// The most resident bytes that any of its commands had.
    peak_memory: u64,
    /// This is set if the attempt is part of a search, and reads only these records.
    pub selection: Option<&'a Selection>,
    /// This is made when the first command runs. A task that runs only classes needs no folder.
    task_env: Option<TaskEnv>,
}

/// How many records went into a stage, and how many came out.
pub type Flow = (u64, u64);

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
        reports.echo_label = job.spec.run_options.echo_label(&id);
        Self {
            job,
            id,
            start: now(),
            process: 0,
            properties,
            reports,
            time: ProcessorTime::default(),
            peak_memory: 0,
            selection: None,
            task_env: None,
        }
    }

    /// A further process of this attempt, with its own folders and reports.
    pub fn another_process(&self, process: usize) -> Self {
        let mut other = Self { process, ..Self::new(self.job, self.id.clone()) };
        other.set_property(TASK_OUTPUT_DIR, other.side_folder_uri());
        other
    }

    /// Takes over what another process of this attempt has reported and used.
    pub fn absorb(&mut self, mut other: Self, keeps_log: bool) {
        remove(&other.private_folder());
        other.reports.mention_dropped_line();
        self.reports.counters().add_all(other.reports.counters());
        self.reports.status = other.reports.status.or(self.reports.status.take());
        for line in other.reports.log.text().lines().filter(|_| keeps_log) {
            self.reports.log.push_line(line.as_bytes());
        }
        self.time.command += other.time.command;
        self.peak_memory = self.peak_memory.max(other.peak_memory);
    }

    pub fn set_property(&mut self, name: &'static str, value: String) {
        self.properties.retain(|(known, _)| *known != name);
        self.properties.push((name, value));
    }

    pub fn side_folder_uri(&self) -> String {
        let folder = self.job.committer.side_folder_uri(&self.id.to_string());
        if self.process == 0 { folder } else { format!("{folder}/_process-{}", self.process) }
    }

    /// Calls `run` with a sink for the task's part, which takes records of these `types`.
    pub fn write_part(
        &mut self,
        types: Types,
        run: impl FnOnce(&mut Self, &mut dyn Sink) -> Result<Flow>,
    ) -> Result<Flow> {
        let (output, committer) = (&self.job.spec.output, self.job.committer);
        let name = output.format.part_name(self.id.task.name.number);
        let mut part =
            name.map(|name| committer.create_part(&self.id.to_string(), &name)).transpose()?;
        self.count_bytes(builtin::OUTPUT, "BYTES_WRITTEN", &output.folder, 0);
        let out = part.as_mut().map(|part| part as &mut dyn Write);
        let mut sink = output.format.open(out, types)?;
        let flow = run(self, &mut *sink)?;
        sink.finish()?;
        drop(sink);
        // A part that is dropped unfinished is discarded.
        if let Some(part) = part.filter(|_| !output.is_lazy || flow.1 > 0) {
            let length = part.finish().context("cannot write the part file")?;
            self.count_bytes(builtin::OUTPUT, "BYTES_WRITTEN", &output.folder, length);
        }
        Ok(flow)
    }

    pub fn run(
        &mut self,
        stage: &Stage,
        input: Types,
        source: impl Source,
        sink: &mut dyn Sink,
    ) -> Result<Flow> {
        if self.is_replayed_as(ReplayMode::ShowInput) {
            return Ok((show_input(stage, input, source)?, 0));
        }
        let (command, pipes) = match stage {
            Stage::Class(class) => return class.run(input, source, sink, self.job.shuffle),
            Stage::Command(command, pipes) => (command, pipes),
        };
        let Job { spec, observer, .. } = *self.job;
        let private_folder = self.private_folder();
        let task_env = self.task_env.take().map_or_else(|| self.make_task_env(), Ok)?;
        let launch = self.launch(stage, command, &task_env, &private_folder);
        let mut reader = pipes.reader(sink, &spec.report_rules, launch.container.bytes / 4);
        let on_report = |reports: &mut TaskStderr| observer.on_report(&self.id, reports);
        let read = launch.run(
            |stdin| {
                let mut writer = pipes.writer(input, stdin);
                source(&mut writer).and_then(|read| writer.finish().map(|()| read))
            },
            [&mut reader, &mut ReportReader::new(&mut self.reports, &on_report)],
        );
        self.add_usage(stage, launch);
        if let Some(selection) = self.selection {
            selection.seen().written.get_or_insert(reader.records);
        } else if std::ptr::eq(stage, &spec.stages.mapper) && read.is_ok() {
            reader.mention_stray_lines(&pipes.output_split.separator);
        }
        let task_env = self.task_env.insert(task_env);
        read.map(|read| (read, reader.records)).map_err(|error| {
            match error.downcast_ref::<Exited>() {
                Some(exited) => explain(exited, command, task_env, &self.reports.log.text()),
                None => error,
            }
        })
    }

    fn launch<'b>(
        &self,
        stage: &Stage,
        command: &'b Command,
        task_env: &'b TaskEnv,
        private_folder: &'b Path,
    ) -> Launch<'b>
    where
        'a: 'b,
    {
        let Job { spec, supervisor, pipe_size, .. } = *self.job;
        let rules = spec.rules(self.id.task.name.phase);
        let shares_terminal = self.is_replayed_as(ReplayMode::Interactive);
        Launch {
            notices: &spec.notices,
            command,
            task_env,
            private_folder,
            supervisor,
            timeout: spec.timeout.filter(|_| !shares_terminal),
            container: &rules.container,
            exit_code_counts: spec.exit_code_counts,
            may_leave_input: rules.may_leave_input && std::ptr::eq(stage, &spec.stages.mapper),
            shares_terminal,
            pipe_size,
            usage: Default::default(),
        }
    }

    /// Charges the attempt with what a command that has ended used.
    fn add_usage(&mut self, stage: &Stage, launch: Launch) {
        let usage = launch.usage.into_inner().unwrap_or_default();
        let combiner = self.job.spec.stages.combiner.as_ref();
        let is_combiner = combiner.is_some_and(|combiner| std::ptr::eq(combiner, stage));
        *if is_combiner { &mut self.time.combiner } else { &mut self.time.command } +=
            usage.processor_time;
        self.peak_memory = self.peak_memory.max(usage.peak_memory);
    }

    fn is_replayed_as(&self, mode: ReplayMode) -> bool {
        self.job.spec.run_options.replays_as(self.id.task.name.phase, mode)
    }

    /// Narrows the task's input to the attempt's selection, if it has one.
    pub fn selected<S: Source>(&self, types: Types, source: S) -> impl Source + use<'a, S> {
        let selection = self.selection;
        move |sink: &mut dyn Sink| match selection {
            Some(selection) => selection.feed(types, source, sink),
            None => source(sink),
        }
    }

    fn private_folder(&self) -> PathBuf {
        let name = self.id.to_string();
        self.job.workspace.join(if self.process == 0 {
            name
        } else {
            format!("{name}-{}", self.process)
        })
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

    pub fn count<const N: usize>(&mut self, amounts: [(&str, u64); N]) {
        let counters = self.reports.counters();
        amounts
            .into_iter()
            .for_each(|(name, amount)| counters.add(builtin::TASK, name, amount as i64));
    }

    pub fn count_bytes(
        &mut self,
        format_group: &str,
        name: &str,
        location: &Location,
        amount: u64,
    ) {
        let of_store = format!("{}_{name}", location.store().counter_scheme());
        self.reports.counters().add(format_group, name, amount as i64);
        self.reports.counters().add(builtin::FILE_SYSTEM, &of_store, amount as i64);
    }

    /// Keeps the files that the attempt wrote, unless it read only a selection.
    pub fn commit(&mut self) -> Result<()> {
        self.reports.counters().check(&self.job.spec.report_rules.limits)?;
        self.reports.mention_dropped_line();
        if self.selection.is_some() {
            return Ok(());
        }
        self.job.committer.commit_attempt(&self.id.to_string())
    }

    /// Removes whatever is left of the attempt.
    pub fn end(mut self, state: State, failure: Option<Diagnostic>) -> AttemptStats {
        match self.selection {
            // A search runs the attempt again under the same name.
            Some(_) => remove(&self.private_folder()),
            None => self.job.supervisor.remove_soon(&self.private_folder()),
        }
        self.job.committer.clean_up_attempt(&self.id.to_string());
        let peak = match self.id.task.name.phase {
            Phase::Map => "MAP_PHYSICAL_MEMORY_BYTES_MAX",
            Phase::Reduce => "REDUCE_PHYSICAL_MEMORY_BYTES_MAX",
        };
        self.count([
            ("CPU_MILLISECONDS", self.time.total().as_millis() as u64),
            ("PHYSICAL_MEMORY_BYTES", self.peak_memory),
            (peak, self.peak_memory),
        ]);
        AttemptStats {
            time: Some(self.time),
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
pub trait Source: FnOnce(&mut dyn Sink) -> Result<u64> + Send {}

impl<F: FnOnce(&mut dyn Sink) -> Result<u64> + Send> Source for F {}
