//! `streamrun job`, which answers as `mapred job` does.

use anyhow::{Result, bail};
use clap::Args;

use super::command::{Command, Invocation, NO_ANSWER, Operands};
use super::options::{ResultOptions, SiteOptions};
use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::notices::Notices;
use crate::driver::hadoop::conf::Conf;
use crate::driver::hadoop::counters::{Limits, builtin};
use crate::driver::job::history;
use crate::driver::job::stats::{JobStats, JobSummary, State};
use crate::driver::view::counter_names::{counter_id, group_id};
use crate::driver::view::{job_pages, rest};

const USAGE: &str = "usage: streamrun job -list | -status JOB | -counter JOB GROUP NAME | \
                     -history JOB [-format json] | -logs JOB [TASK or ATTEMPT]\nJOB is a job id, \
                     an application id or last";

pub const COMMAND: Command = Command {
    name: "job",
    summary: "Show past jobs, as mapred job does",
    help: include_str!("help/job.txt"),
    options: Options::augment_args,
    operands: Operands::Keywords(&["-list", "-status", "-counter", "-history", "-logs", "last"]),
    alternatives: &[],
    run,
};

#[derive(Args)]
struct Options {
    #[command(flatten)]
    results: ResultOptions,

    #[command(flatten)]
    site: SiteOptions,
}

fn run(invocation: &Invocation) -> Result<u8> {
    let Options { results, site } = invocation.options()?;
    results.validate(&invocation.sources())?;
    let site = &site.conf(&invocation.notices, &invocation.storage)?;
    let words = Vec::from_iter(invocation.operands.iter().map(String::as_str));
    if !results.is_empty() {
        return apply_result_options(&words, &results, &invocation.notices);
    }
    let page = match words[..] {
        ["-list"] | ["-list", "all"] => list(|_| true)?,
        ["-status", job] => job_pages::status(&open(job)?),
        ["-counter", job, group, name] => format!("{}\n", counter(&open(job)?, group, name, site)?),
        ["-history", "all", job, ref format @ ..] | ["-history", job, ref format @ ..] => {
            match format {
                [] | ["-format", "human"] => job_pages::history(&open(job)?),
                ["-format", "json"] | ["--json"] => format!("{:#}\n", rest::job(&open(job)?)),
                _ => bail!(Diagnostic::new(USAGE).exit_code(NO_ANSWER)),
            }
        }
        ["-logs", job, ref only @ ..] if only.len() <= 1 => {
            let page = job_pages::logs(&open(job)?, only.first().copied());
            page.ok_or_else(|| {
                diagnostic!("the job has no task or attempt {}", only.join(" "))
                    .exit_code(NO_ANSWER)
            })?
        }
        _ => bail!(Diagnostic::new(USAGE).exit_code(NO_ANSWER)),
    };
    print(&page).map(|()| 0)
}

fn apply_result_options(words: &[&str], results: &ResultOptions, notices: &Notices) -> Result<u8> {
    let ["-status", job] = words else {
        bail!(
            diagnostic!(
                "--print-counters, --counters-json, --fail-if and --report go with job -status"
            )
            .exit_code(NO_ANSWER)
        );
    };
    let job = open(job)?;
    // Asking only for the report of a failed job is not itself a failure.
    if results.counters.is_empty() {
        results.write_report(&job).map(|()| 0)
    } else {
        Ok(results.apply(&job, notices))
    }
}

/// Lists the jobs in the history. An unreadable file gets a notice, and the rest are still listed.
pub fn list(is_wanted: fn(&JobSummary) -> bool) -> Result<String> {
    let summary = |id| {
        history::read(&id, false)
            .inspect_err(|error| console::warn(Diagnostic::of(error).render()))
            .ok()
    };
    Ok(job_pages::list(&Vec::from_iter(
        history::ids()?.into_iter().filter_map(summary).map(|job| job.summary).filter(is_wanted),
    )))
}

pub fn open(name: &str) -> Result<JobStats> {
    let missing = || {
        diagnostic!("Could not find job {name}")
            .hint("streamrun job -list shows the jobs in the history")
            .exit_code(NO_ANSWER)
    };
    history::read(&history::find(name)?.ok_or_else(missing)?, true)
}

/// As on Hadoop, a counter that does not exist is 0.
fn counter(job: &JobStats, group: &str, name: &str, site: &Conf) -> Result<i64> {
    if job.summary.state == State::Killed && job.summary.finish == 0 {
        bail!(
            diagnostic!(
                "the history has no counters for {}: its driver was killed, or its file was cut \
                 short",
                job.summary.id
            )
            .exit_code(NO_ANSWER)
        );
    }
    let counters = &job.totals().total;
    let group = group_id(counters, group);
    let (group, name) = Limits::new(&[site])?.ids(&group, &counter_id(&group, name));
    if !builtin::allows(&group, &name) {
        bail!(diagnostic!("Hadoop's group {group} has no counter {name}").exit_code(NO_ANSWER));
    }
    Ok(counters.get(&group, &name).unwrap_or(0))
}
