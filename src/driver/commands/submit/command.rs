//! `streamrun submit`: its options, and what it does once the job has ended.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::{Ended, Marker, Submission};
use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::base::notices::Notices;
use crate::driver::commands::command::{Command, Invocation, Operands};
use crate::driver::commands::options::{FAILED_CHECK, LogOptions, ResultOptions};
use crate::driver::job::mention_no_marker;
use crate::driver::job::stats::State;

pub const COMMAND: Command = Command {
    name: "submit",
    summary: "Run the same command line on a real cluster",
    help: include_str!("../help/submit.txt"),
    options: Options::augment_args,
    operands: Operands::Job,
    alternatives: &[
        ("memory", "size the containers with -D mapreduce.map.memory.mb=N"),
        ("threads", "limit the tasks with -D mapreduce.job.running.map.limit=N"),
        ("site", "the cluster has its own settings; give the job's settings with -D"),
        ("only-task", "run that task on this machine, without submit"),
        ("show-stderr", "read the tasks' logs afterwards, with yarn logs -applicationId ID"),
        ("overwrite", "remove the old output first, with hadoop fs -rm -r"),
    ],
    run,
};

#[derive(Args)]
struct Options {
    /// Take the bundled tasks from a build for the cluster's platform [default: beside streamrun]
    #[arg(long, value_name = "DIR")]
    tasks: Option<PathBuf>,

    /// Hadoop's streaming jar [default: searched for in Hadoop's folders]
    #[arg(long, value_name = "JAR")]
    streaming_jar: Option<PathBuf>,

    /// Print the hadoop command, quoted for a shell, and run nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    results: ResultOptions,

    #[command(flatten)]
    log: LogOptions,
}

fn run(invocation: &Invocation) -> Result<u8> {
    let Options { tasks, streaming_jar, dry_run, results, log } = invocation.options()?;
    if invocation.operands.is_empty() {
        console::bare(invocation.help_page());
        return Ok(1);
    }
    results.validate(&invocation.sources())?;
    let (tasks, jar) = (tasks.as_deref(), streaming_jar.as_deref());
    let notices = &invocation.notices;
    let mut submission =
        Submission::new(&invocation.operands, tasks, jar, results.counters.has_checks(), notices)?;
    let marker = submission.marker.take();
    if dry_run {
        if let Some(line) = marker.map(|marker| marker.shell_line()) {
            let message = "this command writes no _SUCCESS; once the checks pass, submit would run";
            console::warn(format!("{message}\n  {line}"));
        }
        let line = submission.shell_line();
        print(&format!("{line}\n"))?;
        line.what_to_fill_in().lines().skip(1).for_each(console::bare);
        return Ok(0);
    }
    results.counters.supersede(Some(State::Running))?;
    finish(submission.run(log.quiet, notices)?, marker, &results, notices)
}

/// Applies the result options, and returns the exit code. Hadoop's status wins if it is not 0.
fn finish(
    ended: Ended,
    marker: Option<Marker>,
    results: &ResultOptions,
    notices: &Notices,
) -> Result<u8> {
    let Ended { status, job, totals } = ended;
    let report = job.as_ref().map_or(Ok(()), |job| results.write_report(job));
    let totals = match totals {
        Ok(totals) => totals,
        Err(error) => {
            if let Err(error) = report.as_ref() {
                console::show_error(error);
            }
            results.counters.supersede(Some(State::Failed))?;
            if status != 0 || results.counters.is_empty() {
                return Ok(status.max(report.is_err().into()));
            }
            let lack = if marker.is_some() { ", so it gets no _SUCCESS" } else { "" };
            bail!(
                Diagnostic::of(&error)
                    .context(format_args!(
                        "the job succeeded, but its counters cannot be read{lack}"
                    ))
                    .exit_code(FAILED_CHECK)
            );
        }
    };
    let code = results.counters.apply(&totals, report, notices);
    if let (Some(marker), Some(job), 0) = (marker, job, status) {
        if job.summary.state == State::Succeeded && results.counters.passes(&totals, notices) {
            marker.write()?;
        } else {
            mention_no_marker(&job.summary.output, notices);
        }
    }
    Ok(if status == 0 { code } else { status })
}
