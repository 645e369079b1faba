//! The default command, which runs a job on this machine.

use anyhow::{Result, ensure};
use clap::Args;

use super::command::{Command, Invocation, Operands};
use super::local_job::LocalJob;
use super::options::{JobOptions, LogOptions, ReplayOptions, ResourceOptions, ResultOptions};
use super::trial::TrialRunner;
use super::{replay, streams};
use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::job::stats::{State, Totals};
use crate::driver::job::{self, Purpose, advice};
use crate::driver::view::display::{Display, Style};

pub const COMMAND: Command = Command {
    name: "",
    summary: "Run a Hadoop Streaming job on this machine, with a cluster's results",
    help: include_str!("help/streamrun.txt"),
    options: RunCommandOptions::augment_args,
    operands: Operands::Job,
    alternatives: &[],
    run,
};

#[derive(Args)]
pub struct RunCommandOptions {
    #[command(flatten)]
    pub results: ResultOptions,

    #[command(flatten)]
    resources: ResourceOptions,

    #[command(flatten)]
    pub job: JobOptions,

    #[command(flatten)]
    replay: ReplayOptions,

    #[command(flatten)]
    log: LogOptions,
}

fn run(invocation: &Invocation) -> Result<u8> {
    let RunCommandOptions { results, resources, job, replay, log } = invocation.options()?;
    results.validate(&invocation.sources())?;
    let resources = resources.resolve()?;
    let mut job = LocalJob::new(invocation, job, &resources);
    if job.arguments().is_ok_and(|given| given.has("help") || given.has("info")) {
        return print(&invocation.help_page()).map(|()| 0);
    }
    if let Some((task, mode)) = replay.resolve()? {
        ensure!(
            results.is_empty(),
            diagnostic!("--only-task runs a single task, so there are no job counters or report")
                .hint("leave out --print-counters, --counters-json, --fail-if and --report")
        );
        return replay::run(task, mode, job, &resources);
    }
    results.counters.supersede(Some(State::Running))?;
    job.read_stdin(&resources)?;
    let is_printed = streams::writes_stdout(&job.arguments()?);
    let printed = is_printed.then(|| TrialRunner::new(&resources)).transpose()?;
    let mut spec = job.spec(printed.as_ref().map(TrialRunner::output))?;
    if is_printed {
        streams::prepare_output(&mut spec)?;
    }
    let acceptable = &|totals: &Totals| results.counters.passes(totals, &invocation.notices);
    let style = log.style(&invocation.storage);
    let display = &mut Display::new(style);
    display.has_shown_stderr = job.options.show_stderr;
    let ended = job::run(&spec, &resources, Purpose::Output { acceptable }, display)?;
    if let (Some(runner), State::Succeeded) = (&printed, ended.stats.summary.state) {
        streams::print_output(runner)?;
    }
    if ended.stats.summary.state == State::Succeeded && style != Style::Quiet {
        advice::on_speed(&spec, &ended.stats, resources.threads)
            .inspect(|advice| console::bare(advice));
    }
    let code = results.apply(&ended.stats, &invocation.notices);
    Ok(ended.signal.map_or(code, |signal| 128 + signal))
}
