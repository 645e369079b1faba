//! Past jobs as text, for `streamrun job`.

use chrono::{DateTime, Local};

use crate::driver::base::console::printable;
use crate::driver::base::ids::{AttemptId, TaskId};
use crate::driver::hadoop::counters::Counters;
use crate::driver::job::stats::{AttemptStats, JobStats, JobSummary, TaskStats};

fn local_time(milliseconds: i64) -> String {
    let time = DateTime::from_timestamp_millis(milliseconds).unwrap_or_default();
    time.with_timezone(&Local).format("%F %T").to_string()
}

fn seconds(start: i64, finish: i64) -> String {
    if finish < start { "-".to_owned() } else { format!("{:.3}", (finish - start) as f64 / 1000.0) }
}

fn indent(text: &str, by: usize) -> String {
    text.lines().map(|line| format!("{:by$}{}\n", "", printable(line))).collect()
}

pub fn list(jobs: &[JobSummary]) -> String {
    let row = |[id, state, start, seconds, name]: [&str; 5]| {
        format!("{id:22}  {state:9}  {start:19}  {seconds:>9}  {name}\n")
    };
    let mut page = format!("Total jobs:{}\n", jobs.len())
        + &row(["JobId", "State", "StartTime", "Seconds", "JobName"]);
    for job in jobs {
        page += &row([
            &job.id.to_string(),
            &job.state.to_string(),
            &local_time(job.start),
            &seconds(job.start, job.finish),
            &printable(&job.name),
        ]);
    }
    page
}

pub fn status(job: &JobStats) -> String {
    let JobSummary { id, name, output, maps, reduces, state, start, finish, .. } = &job.summary;
    let diagnostics = job.summary.diagnostics();
    // The first line stands beside its label, and the others are indented under it.
    let (reason, rest) = diagnostics.split_once('\n').unwrap_or((&diagnostics, ""));
    format!(
        "Job: {id}\nJob name: {}\nStarted: {}\nSeconds: {}\nOutput: {}\nNumber of maps: \
         {maps}\nNumber of reduces: {reduces}\nJob state: {state}\nreason for failure: {}\n{}{}\n",
        printable(name),
        local_time(*start),
        seconds(*start, *finish),
        printable(output),
        printable(reason),
        indent(rest, 2),
        job.totals().total
    )
}

pub fn history(job: &JobStats) -> String {
    let task = |task: &TaskStats| {
        let heading = format!(
            "\n{}  {}  {}",
            task.id,
            task.state,
            printable(task.input.as_deref().unwrap_or_default())
        );
        format!("{}\n{}", heading.trim_end(), task.attempts.iter().map(attempt).collect::<String>())
    };
    status(job) + &job.tasks.iter().map(task).collect::<String>()
}

fn attempt(attempt: &AttemptStats) -> String {
    let mut text = format!(
        "  {}  {}  {} s\n",
        attempt.id,
        attempt.state,
        seconds(attempt.start, attempt.finish)
    );
    if !attempt.status.is_empty() {
        text += &indent(&format!("Status: {}", attempt.status), 4);
    }
    text + &indent(&attempt.diagnostics(), 4) + &counters(&attempt.counters)
}

fn counters(counters: &Counters) -> String {
    indent(&super::tables::all_tables(counters), 4)
}

/// The standard error of each attempt that has any. `only` is a task's or an attempt's id.
pub fn logs(job: &JobStats, only: Option<&str>) -> Option<String> {
    if job.summary.cluster.is_some() {
        let application = job.summary.id.application();
        return Some(format!(
            "The cluster has this job's logs: yarn logs -applicationId {application}\n"
        ));
    }
    let (only_task, only_attempt) = (only.and_then(TaskId::parse), only.and_then(AttemptId::parse));
    let attempts =
        job.tasks.iter().flat_map(|task| task.attempts.iter().map(move |attempt| (task, attempt)));
    let chosen: Vec<_> = attempts
        .filter(|(task, attempt)| {
            only.is_none()
                || only_task.as_ref() == Some(&task.id)
                || only_attempt.as_ref() == Some(&attempt.id)
        })
        .collect();
    let section = |(_, attempt): &(_, &AttemptStats)| {
        format!("==> {} ({}) <==\n{}", attempt.id, attempt.state, indent(&attempt.log, 0))
    };
    let page = chosen.iter().filter(|(_, attempt)| !attempt.log.is_empty()).map(section).collect();
    (only.is_none() || !chosen.is_empty()).then_some(page)
}
