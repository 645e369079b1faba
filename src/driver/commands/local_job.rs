//! A job's command line as a value, for the commands that run the job on this machine.

use std::rc::Rc;

use anyhow::{Error, Result};

use super::command::Invocation;
use super::options::JobOptions;
use super::streams::{StdinCopy, reads_stdin};
use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::base::ids::TaskName;
use crate::driver::base::notices::Notices;
use crate::driver::base::shell;
use crate::driver::hadoop::arguments;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::job::spec::{JobSpec, ReplayMode, RunOptions};
use crate::driver::job::{Resources, lint};
use crate::driver::storage::StorageOptions;

#[derive(Clone)]
pub struct LocalJob<'a> {
    invocation: &'a Invocation<'a>,
    pub options: JobOptions,
    /// How many cores `--spread` divides the work among.
    pub cores: usize,
    pub only_task: Option<TaskName>,
    pub replay_mode: ReplayMode,
    stdin: Option<Rc<StdinCopy<'a>>>,
    /// Streaming options that follow the user's own, as names and values.
    pub added: Vec<(&'static str, String)>,
    notices: Notices,
    storage: StorageOptions,
}

impl<'a> LocalJob<'a> {
    pub fn new(invocation: &'a Invocation, options: JobOptions, resources: &Resources) -> Self {
        Self {
            invocation,
            options,
            cores: resources.threads,
            only_task: None,
            replay_mode: ReplayMode::Run,
            stdin: None,
            added: Vec::new(),
            notices: invocation.notices.clone(),
            storage: invocation.storage.with_budget(resources.memory, resources.threads),
        }
    }

    pub fn with_notices(&self, notices: Notices) -> Self {
        Self { notices, ..self.clone() }
    }

    /// Reads standard input to its end, if the job has `-input -`.
    pub fn read_stdin(&mut self, resources: &'a Resources) -> Result<()> {
        if reads_stdin(&self.arguments()?) {
            self.stdin = Some(Rc::new(StdinCopy::new(resources)?));
        }
        Ok(())
    }

    /// Parses Hadoop's options.
    pub fn arguments(&self) -> Result<Arguments> {
        let mut arguments = Arguments::parse(&self.invocation.operands)
            .map_err(|error| self.with_order_hint(error))?;
        self.added.iter().for_each(|(name, value)| arguments.append(name, value.clone()));
        Ok(arguments)
    }

    /// Validates and plans the job. If `output` is given, it replaces the job's own `-output`.
    pub fn spec(&self, output: Option<String>) -> Result<JobSpec> {
        let mut arguments = self.arguments()?;
        arguments.warn_of_repeats(&self.notices);
        output.into_iter().for_each(|output| arguments.set("output", output));
        self.stdin.iter().for_each(|stdin| stdin.replace_in(&mut arguments));
        let plan = || {
            let spec = JobSpec::new(
                &arguments,
                &self.options.site.conf(&self.notices, &self.invocation.storage)?,
                self.run_options(),
            )?;
            lint::warn(&arguments, &spec)?;
            Ok(spec)
        };
        plan().map_err(|error| self.with_order_hint(error))
    }

    fn run_options(&self) -> RunOptions {
        let mut words = arguments::after_tool_name(&self.invocation.operands).to_vec();
        words.extend(
            self.added.iter().flat_map(|(name, value)| [format!("-{name}"), value.clone()]),
        );
        words.extend(self.options.to_words());
        let spread = self.options.spread.then_some(self.cores);
        // The splits of a spread job depend on the number of threads.
        words.extend(
            spread.iter().flat_map(|cores| {
                ["--spread".to_owned(), "--threads".to_owned(), cores.to_string()]
            }),
        );
        RunOptions {
            storage: self.storage.clone(),
            overwrites: self.options.overwrite,
            only_task: self.only_task,
            replay_mode: self.replay_mode,
            shows_stderr: self.options.show_stderr,
            stdin_copy: self.stdin.as_ref().map(|stdin| stdin.path.clone()),
            prints_output: false,
            hides_packages: self.options.no_user_packages,
            value_order: self.options.value_order,
            spread,
            combiner_runs: self.options.combiner_runs.unwrap_or(1),
            command: shell::Line { program: program(&self.invocation.storage), words },
        }
    }

    /// A generic option after a streaming option is reported as unknown, or is taken for a path.
    /// If the command has that mistake, the error's hint becomes the corrected command.
    fn with_order_hint(&self, error: Error) -> Error {
        let Invocation { command, operands, .. } = self.invocation;
        let Some(ordered) = arguments::reordered(operands) else { return error };
        let words = Vec::from_iter(self.invocation.option_words().cloned().chain(ordered));
        let program = if command.name.is_empty() {
            program(&self.invocation.storage)
        } else {
            command.title()
        };
        let hint = format!(
            "-D, -files and the other generic options come before the streaming ones:\n  {program} \
         {}{}",
            shell::join(&words),
            shell::what_to_fill_in(&words)
        );
        Diagnostic::of(&error).hint(hint).into()
    }
}

/// The words that come before a job's options in a shell command that repeats the job.
fn program(storage: &StorageOptions) -> String {
    if storage.is_real_exec {
        return "streamrun exec --real-storage -- mapred streaming".to_owned();
    }
    storage.dfs_root.as_ref().map_or("streamrun".to_owned(), |root| {
        let root = shell::quote(&root.to_string_lossy());
        let mode = if storage.is_standalone { " --standalone" } else { "" };
        format!("streamrun exec{mode} --dfs-root {root} -- mapred streaming")
    })
}
