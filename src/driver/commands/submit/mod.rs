//! A job on a real cluster, through the user's own Hadoop client.

pub mod command;
mod elf;
mod hadoop;
mod logger;
mod logs;
mod marker;
mod shipping;
mod transcript;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use self::hadoop::Call;
pub use self::marker::Marker;
use self::transcript::Transcript;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::ids::JobId;
use crate::driver::base::notices::Notices;
use crate::driver::base::supervisor::Supervisor;
use crate::driver::base::{console, secrets, shell};
use crate::driver::commands::streams;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::{Conf, user_name};
use crate::driver::job::failure::JobFailure;
use crate::driver::job::spec::settings;
use crate::driver::job::stats::{ClusterStats, JobStats, JobSummary, State, Totals, now};
use crate::driver::job::{bad_records, history, lint, no_output};
use crate::properties::{JOB_NAME, OUTPUT_DIR, REDUCES};

const KILL_TIMEOUT: Duration = Duration::from_secs(90);

pub struct Submission {
    client: Call,
    /// What is known about the job from its command line.
    summary: JobSummary,
    /// Set if `_SUCCESS` waits for the job's checks.
    pub marker: Option<Marker>,
}

pub struct Ended {
    /// Hadoop's exit status, or 128 plus the signal that interrupted it.
    pub status: u8,
    /// This is `None` if the log named no job.
    pub job: Option<JobStats>,
    pub totals: Result<Totals>,
}

impl Submission {
    pub fn new(
        words: &[String],
        tasks: Option<&Path>,
        jar: Option<&Path>,
        has_checks: bool,
        notices: &Notices,
    ) -> Result<Self> {
        let arguments = Arguments::parse(words)?;
        arguments.warn_of_repeats(notices);
        if let Some(name) = ["background", "help", "info"].iter().find(|name| arguments.has(name)) {
            bail!(
                diagnostic!("submit follows a job to its end, so it does not take -{name}").hint(
                    "see streamrun submit --help, or add it to the command that --dry-run prints"
                )
            );
        }
        streams::refuse_on_cluster(&arguments)?;
        // Hadoop reads some -conf files that the driver refuses, so an error here is left to Hadoop.
        let site = Conf::new(notices);
        let mut conf = settings::generic(&arguments, &site).unwrap_or(site);
        settings::streaming(&arguments, &mut conf)?;
        lint::warn_of_glibc(&arguments, notices);
        lint::warn_of_packages(&arguments, notices);
        let mut job = shipping::with_bundled_tasks(words, &arguments, &conf, tasks)?;
        let marker =
            if has_checks { Marker::take_over(&mut job, &arguments, &conf)? } else { None };
        let client = Call::streaming(jar, &job)?;
        Ok(Self { client, summary: new_summary(&conf), marker })
    }

    pub fn shell_line(&self) -> shell::Line {
        self.client.shell_line()
    }

    pub fn run(self, quiet: bool, notices: &Notices) -> Result<Ended> {
        let Self { client, mut summary, .. } = self;
        let supervisor = Supervisor::start()?;
        let is_interrupted = || supervisor.signal().is_some();
        let (mut transcript, mut entry) = (Transcript::new(quiet), None);
        let status = client.follow(is_interrupted, |line| {
            transcript.pass_on(line);
            if let (Some(id), None) = (&transcript.id, &entry) {
                (summary.id, summary.maps) = (id.clone(), transcript.splits);
                entry = Some(history::Entry::start(&mut summary, notices));
            }
        })?;
        let signal = supervisor.signal().filter(|_| status != 0);
        if entry.is_some() {
            let (state, cause) = outcome(&transcript, &summary.id, status, signal);
            (summary.state, summary.failure) = (state, cause.map(JobFailure::from));
            summary.finish = now();
        } else if signal.is_some() {
            warn_of_unnamed_job();
        }
        if let Some(attempt) = transcript.failed_attempt() {
            let task = logs::fetch_failure(&attempt, is_interrupted);
            console::line("ERROR", "streamrun", &task);
            if let Some(failure) = &mut summary.failure {
                failure.task = Some(task);
            }
        }
        let totals =
            transcript.totals().map(|totals| Totals { state: Some(summary.state), ..totals });
        let counters = totals.as_ref().ok().map(|totals| totals.total.clone());
        summary.cluster = Some(ClusterStats { counters });
        let job = entry.map(|entry| {
            let mut job = JobStats::new(summary, Vec::new());
            bad_records::mention(&job, &job.totals().total, notices);
            if job.summary.state == State::Succeeded {
                no_output::mention(&job.totals().total, notices);
            }
            job.summary.notices = notices.messages();
            entry.finish(&job, notices);
            job
        });
        Ok(Ended { status: signal.map_or(status, |signal| 128 + signal), job, totals })
    }
}

fn new_summary(conf: &Conf) -> JobSummary {
    let text = |name| conf.get(name).ok().flatten().as_deref().map(secrets::mask);
    JobSummary {
        // The cluster's id replaces this one as soon as the log names the job.
        id: JobId::started_at(0, 0),
        name: secrets::mask(&conf.text(JOB_NAME).unwrap_or_default()),
        user: user_name(),
        output: text(OUTPUT_DIR).unwrap_or_default(),
        maps: 0,
        reduces: conf.count(REDUCES).unwrap_or(1),
        state: State::Running,
        start: now(),
        finish: 0,
        failure: None,
        notices: Vec::new(),
        cluster: Some(ClusterStats::default()),
    }
}

fn warn_of_unnamed_job() {
    let warning = diagnostic!(
        "submit was interrupted before Hadoop's log named a job, so it killed none. If the job \
         was already submitted, it may still be running"
    )
    .hint(format!(
        "find it with {}, and stop it with {}",
        Call::new("mapred", ["job", "-list"]),
        Call::new("mapred", ["job", "-kill", "ID"])
    ));
    console::line("WARN", "streamrun", warning.render());
}

/// The job's state and its cause. A job outlives its client, so an interrupted one is killed.
fn outcome(
    transcript: &Transcript,
    id: &JobId,
    status: u8,
    signal: Option<u8>,
) -> (State, Option<Diagnostic>) {
    let kill = Call::new("mapred", ["job", "-kill", &id.to_string()]);
    let cause = match (transcript.state(), signal) {
        (Some(state), _) => {
            let cause = Some(&transcript.cause).filter(|cause| !cause.is_empty());
            return (state, cause.map(Diagnostic::new));
        }
        (None, _) if status == 0 => return (State::Succeeded, None),
        (None, None) if !transcript.was_accepted => {
            return (State::Failed, Some(diagnostic!("the cluster did not accept the job")));
        }
        (None, None) => format!("hadoop exited with status {status} before the job ended"),
        (None, Some(signal)) => {
            console::line("INFO", "streamrun", format_args!("Killing {id}"));
            // The jobs of Hadoop's local runner end with the client.
            if id.is_from_local_runner()
                || kill.follow_for(KILL_TIMEOUT, || false, console::bare).is_ok_and(|s| s == 0)
            {
                return (State::Killed, Some(diagnostic!("submit received signal {signal}")));
            }
            format!("submit received signal {signal}, but could not kill the job")
        }
    };
    let cause = diagnostic!("{cause}, so it may still be running").hint(kill);
    console::line("ERROR", "streamrun", cause.render());
    (State::Failed, Some(cause))
}
