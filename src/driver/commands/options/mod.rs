//! The driver's own options, which may stand anywhere among Hadoop's.

mod counters;
pub mod sources;

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::{CommandFactory, Parser};

pub use self::counters::FAILED_CHECK;
use self::counters::{CounterOptions, check_writable};
use crate::driver::base::ids::TaskName;
use crate::driver::base::{os, shell};
use crate::driver::hadoop::arguments;
use crate::driver::hadoop::conf::parse_size;
use crate::driver::job::Resources;
use crate::driver::job::spec::RunOptions;
use crate::driver::job::stats::JobStats;
use crate::driver::shuffle::ValueOrder;
use crate::driver::storage::paths;
use crate::driver::storage::paths::FileSystem;
use crate::driver::view::display::Style;
use crate::driver::view::report;

/// Assumed where the system does not say how much memory there is.
const USUAL_MEMORY: u64 = 4 << 30;
/// The most files that a running task makes the driver hold open, and that it needs besides.
const FILES_FOR_A_TASK: u64 = 14;
const FILES_FOR_THE_JOB: u64 = 10;

#[derive(Parser)]
#[command(
    name = "streamrun",
    no_binary_name = true,
    disable_help_flag = true,
    args_override_self = true,
    help_template = "{options}"
)]
pub struct Options {
    #[command(flatten)]
    pub counter_options: CounterOptions,

    /// Write a web page about the job
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,

    /// The shuffle's budget, such as 512M [default: half of the machine's or container's memory]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<u64>,

    /// How many tasks run at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,

    /// Where spills and the tasks' folders go [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "DIR")]
    pub tmp_dir: Option<PathBuf>,

    /// A setting of the imitated cluster, which -D cannot change (repeatable)
    #[arg(long, value_name = "NAME=VALUE|FILE.xml")]
    pub site: Vec<String>,

    /// Replace an earlier job's output, once this job has succeeded
    #[arg(long)]
    pub overwrite: bool,

    /// Run one task and show its output; for a reducer the maps run first
    #[arg(long, value_name = "TASK", value_parser = TaskName::parse)]
    pub only_task: Option<TaskName>,

    /// Give each key's values in another order than the input's, as a cluster may
    #[arg(long, value_name = "reversed|SEED", value_parser = ValueOrder::parse)]
    pub value_order: Option<ValueOrder>,

    /// Run the combiner this often, as a cluster may [default: 1]
    #[arg(long, value_name = "N")]
    pub combiner_runs: Option<u8>,

    /// Hide your virtualenv and user packages from the tasks, as a cluster's nodes lack them
    #[arg(long)]
    pub no_user_packages: bool,

    /// Leave progress and the counters out of the log
    #[arg(long)]
    pub quiet: bool,

    /// Print this help
    #[arg(long, short)]
    pub help: bool,

    /// Print the version
    #[arg(long)]
    pub version: bool,
}

/// The words that are `P`'s, and the others. The value of an option of Hadoop's is never ours.
pub fn split_own_options<P: Parser>(words: Vec<String>) -> (Vec<String>, Vec<String>) {
    let command = P::command();
    let (mut ours, mut theirs, mut words) = (Vec::new(), Vec::new(), words.into_iter());
    while let Some(word) = words.next() {
        let name = word.strip_prefix("--").and_then(|rest| rest.split('=').next());
        let name = name.or((word == "-h" && theirs.is_empty()).then_some("help"));
        let own =
            command.get_arguments().find(|option| name.is_some() && option.get_long() == name);
        let (list, takes_value) = match own {
            Some(option) => (&mut ours, option.get_action().takes_values() && !word.contains('=')),
            None => (&mut theirs, arguments::takes_value(&word)),
        };
        list.push(word);
        list.extend(takes_value.then(|| words.next()).flatten());
    }
    (ours, theirs)
}

/// The name and value of each of the driver's options that [`separate`] found, valid or not.
pub fn named_values(ours: &[String]) -> impl Iterator<Item = (&str, Option<&str>)> {
    let (command, mut words) = (Options::command(), ours.iter().map(String::as_str));
    std::iter::from_fn(move || {
        let name = words.next()?.trim_start_matches('-');
        if let Some((name, value)) = name.split_once('=') {
            return Some((name, Some(value)));
        }
        let own = command.get_arguments().find(|option| option.get_long() == Some(name));
        let takes_value = own.is_some_and(|option| option.get_action().takes_values());
        Some((name, takes_value.then(|| words.next()).flatten()))
    })
}

/// Takes `P`'s options out of `words`.
pub fn extract_own_options<P: Parser>(words: Vec<String>) -> Result<(P, Vec<String>)> {
    let (ours, theirs) = split_own_options::<P>(words);
    let options = P::try_parse_from(ours).map_err(|error| {
        let text = error.to_string();
        anyhow!("{}", text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default())
    })?;
    Ok((options, theirs))
}

/// What a shell needs before a job's options to run the job as this one runs.
pub fn program() -> String {
    FileSystem::dfs().map_or("streamrun".to_owned(), |dfs| {
        let root = shell::quote(&dfs.top().to_string_lossy());
        format!("streamrun exec --dfs-root {root} -- mapred streaming")
    })
}

impl Options {
    /// Where the first word stands that is neither one of our options nor its value.
    pub fn subcommand(words: &[String]) -> Option<usize> {
        let (command, mut at) = (Self::command(), 0);
        while let Some(name) = words.get(at)?.strip_prefix("--") {
            let own = command.get_arguments().find(|option| option.get_long() == Some(name));
            at += 1 + usize::from(own.is_some_and(|option| option.get_action().takes_values()));
        }
        Some(at)
    }

    pub fn write_report(&self, job: &JobStats) -> Result<()> {
        let Some(path) = &self.report else { return Ok(()) };
        std::fs::write(path, report::page(job))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Finds out before a long job that its counters or its report would have nowhere to go,
    /// or would replace a file that the other `words` of the command name.
    pub fn validate(&self, words: &[String]) -> Result<()> {
        let json =
            self.counter_options.counters_json.as_ref().filter(|path| path.as_os_str() != "-");
        for (option, path) in [("--report", self.report.as_ref()), ("--counters-json", json)] {
            path.map_or(Ok(()), |path| sources::protect(option, path, &self.site, words))?;
        }
        self.report.as_ref().map_or(Ok(()), |path| check_writable("--report", path))?;
        self.counter_options.validate()
    }

    /// `words` are Hadoop's.
    pub fn run_options(&self, words: &[String]) -> RunOptions {
        let order = self.value_order.map(|order| ("--value-order", order.to_string()));
        let runs = self.combiner_runs.map(|runs| ("--combiner-runs", runs.to_string()));
        let site = self.site.iter().map(|setting| ("--site", setting.clone()));
        let ours =
            site.chain(order).chain(runs).flat_map(|(option, value)| [option.to_owned(), value]);
        let ours = ours.chain(self.no_user_packages.then(|| "--no-user-packages".to_owned()));
        let program = program();
        // Under `exec`, the words start with the name of Hadoop's tool.
        let words = arguments::after_tool_name(words);
        RunOptions {
            overwrites: self.overwrite,
            only_task: self.only_task,
            hides_packages: self.no_user_packages,
            value_order: self.value_order,
            combiner_runs: self.combiner_runs.unwrap_or(1),
            command: shell::Line { program, words: words.iter().cloned().chain(ours).collect() },
        }
    }

    pub fn style(&self) -> Style {
        let is_dumb = std::env::var_os("TERM").is_some_and(|kind| kind == "dumb");
        // Under `exec`, a program may be reading the log through a terminal.
        let is_parsed = FileSystem::dfs().is_some();
        match (self.quiet, std::io::stderr().is_terminal() && !is_dumb && !is_parsed) {
            (true, _) => Style::Quiet,
            (false, true) => Style::Terminal,
            (false, false) => Style::Hadoop,
        }
    }

    pub fn resources(&self) -> Result<Resources> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let files = rustix::process::getrlimit(rustix::process::Resource::Nofile)
            .current
            .unwrap_or(u64::MAX);
        let most_threads = files.saturating_sub(FILES_FOR_THE_JOB) / FILES_FOR_A_TASK;
        Ok(Resources {
            memory: self
                .memory
                .unwrap_or_else(|| os::memory().unwrap_or(USUAL_MEMORY) / 2)
                .try_into()
                .unwrap_or(usize::MAX),
            threads: self.threads.map_or_else(cores, usize::from).min(most_threads.max(1) as usize),
            temporary: paths::absolute(self.tmp_dir.clone().unwrap_or_else(std::env::temp_dir))?,
        })
    }
}
