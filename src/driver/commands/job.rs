//! `streamrun job`, which answers as `mapred job` does.

use anyhow::{Result, bail};

use super::NO_ANSWER;
use super::options::Options;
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

pub fn run(words: &[String], options: &Options, site: &Conf) -> Result<u8> {
    let asks_back = !options.counter_options.is_empty() || options.report.is_some();
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let page = match words[..] {
        ["-list"] | ["-list", "all"] => list(|_| true)?,
        ["-status", job] if asks_back => {
            let job = open(job)?;
            let report = options.write_report(&job);
            return if options.counter_options.is_empty() {
                report.map(|()| 0)
            } else {
                Ok(options.counter_options.apply(job.totals(), report, &Notices::default()))
            };
        }
        _ if asks_back => {
            bail!(
                diagnostic!(
                    "--print-counters, --counters-json, --fail-if and --report go with job -status"
                )
                .exit_code(NO_ANSWER)
            );
        }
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

/// One unreadable file does not hide the other jobs.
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
            .hint("streamrun job -list shows those that are kept")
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
