//! `streamrun submit`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser};

use super::{Ended, Marker, Submission};
use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::notices::Notices;
use crate::driver::commands::options::{FAILED_CHECK, Options, extract_own_options};
use crate::driver::job::mention_no_marker;
use crate::driver::job::stats::State;

/// The driver's options that mean the same on a cluster.
const SHARED: [&str; 6] = ["print-counters", "counters-json", "fail-if", "report", "quiet", "help"];

const EXAMPLES: &str = "\
JOB is what follows `hadoop jar hadoop-streaming.jar`; streamrun --help lists those options. Its
paths are the cluster's. Bundled tasks that it names are shipped. Ctrl-C kills the job.

Examples:
  streamrun submit -input books -output counts -mapper wordcount-map -reducer sum-reduce
  streamrun submit -input orders.csv -output out -mapper orders-map -reducer NONE \\
      --print-counters Category --fail-if 'Category/UNKNOWN > 0'
  streamrun submit --dry-run --tasks target/aarch64-unknown-linux-gnu/release \\
      -input logs -output out -mapper accesslog-map -reducer sum-reduce";

/// Runs a job on a real cluster, through the hadoop in $HADOOP_HOME/bin or on PATH
#[derive(Parser)]
#[command(
    name = "submit",
    no_binary_name = true,
    disable_help_flag = true,
    args_override_self = true,
    override_usage = "streamrun submit [OPTIONS] JOB",
    after_help = EXAMPLES
)]
struct SubmitOptions {
    /// Take the bundled tasks from a build for the cluster's platform [default: beside streamrun]
    #[arg(long, value_name = "DIR")]
    tasks: Option<PathBuf>,

    /// Hadoop's streaming jar [default: sought in Hadoop's folders]
    #[arg(long, value_name = "JAR")]
    streaming_jar: Option<PathBuf>,

    /// Print the hadoop command, quoted for a shell, and run nothing
    #[arg(long)]
    dry_run: bool,
}

/// Every option that `submit` takes besides Hadoop's.
pub fn command() -> clap::Command {
    let driver = Options::command();
    let is_shared = |option: &&clap::Arg| SHARED.contains(&option.get_long().unwrap_or_default());
    let shared = driver.get_arguments().filter(is_shared);
    SubmitOptions::command().args(shared.map(|option| option.clone().display_order(usize::MAX)))
}

/// `words` is the whole command line less the word `submit`.
pub fn run(words: Vec<String>) -> Result<u8> {
    let (options, words) = extract_own_options::<Options>(words)?;
    let (own, words) = extract_own_options::<SubmitOptions>(words)?;
    let help = command().render_help().to_string();
    if options.help {
        return print(&help).map(|()| 0);
    } else if words.is_empty() {
        console::bare(help);
        return Ok(1);
    }
    refuse_local_options(&options)?;
    options.validate(&words)?;
    let (tasks, jar) = (own.tasks.as_deref(), own.streaming_jar.as_deref());
    let notices = &Notices::default();
    let mut submission =
        Submission::new(&words, tasks, jar, options.counter_options.has_checks(), notices)?;
    let marker = submission.marker.take();
    if own.dry_run {
        if let Some(line) = marker.map(|marker| marker.shell_line()) {
            let message = "this command writes no _SUCCESS; once the checks pass, submit would run";
            console::warn(format!("{message}\n  {line}"));
        }
        let line = submission.shell_line();
        print(&format!("{line}\n"))?;
        line.what_to_fill_in().lines().skip(1).for_each(console::bare);
        return Ok(0);
    }
    options.counter_options.supersede(Some(State::Running))?;
    counter_options(submission.run(options.quiet, notices)?, marker, &options, notices)
}

fn refuse_local_options(options: &Options) -> Result<()> {
    let local = [
        (
            options.memory.is_some(),
            "--memory",
            "size the containers with -D mapreduce.map.memory.mb=N",
        ),
        (
            options.threads.is_some(),
            "--threads",
            "limit the tasks with -D mapreduce.job.running.map.limit=N",
        ),
        (
            options.tmp_dir.is_some(),
            "--tmp-dir",
            "leave it out, since each node has its own folders",
        ),
        (
            !options.site.is_empty(),
            "--site",
            "the cluster has its own settings; give the job's with -D",
        ),
        (options.only_task.is_some(), "--only-task", "run that task here, without submit"),
        (options.value_order.is_some(), "--value-order", "leave it out: the cluster chooses"),
        (options.combiner_runs.is_some(), "--combiner-runs", "leave it out: the cluster chooses"),
        (
            options.no_user_packages,
            "--no-user-packages",
            "leave it out: the nodes lack them anyway",
        ),
        (options.overwrite, "--overwrite", "remove the old output first, with hadoop fs -rm -r"),
        (options.version, "--version", "run streamrun --version, or hadoop version"),
    ];
    if let Some((_, name, cure)) = local.into_iter().find(|(is_given, ..)| *is_given) {
        bail!(diagnostic!("submit cannot honour {name} on a cluster").hint(cure));
    }
    Ok(())
}

/// Hadoop's exit status comes first.
fn counter_options(
    ended: Ended,
    marker: Option<Marker>,
    options: &Options,
    notices: &Notices,
) -> Result<u8> {
    let Ended { status, job, totals } = ended;
    let report = job.as_ref().map_or(Ok(()), |job| options.write_report(job));
    let totals = match totals {
        Ok(totals) => totals,
        Err(error) => {
            if let Err(error) = report.as_ref() {
                console::show_error(error);
            }
            options.counter_options.supersede(Some(State::Failed))?;
            if status != 0 || options.counter_options.is_empty() {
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
    let code = options.counter_options.apply(&totals, report, notices);
    if let (Some(marker), Some(job), 0) = (marker, job, status) {
        if job.summary.state == State::Succeeded && options.counter_options.passes(&totals, notices)
        {
            marker.write()?;
        } else {
            mention_no_marker(&job.summary.output, notices);
        }
    }
    Ok(if status == 0 { code } else { status })
}
