//! The notice for a job whose tasks counted records that they could not read.

use super::failure::shortened;
use super::stats::JobStats;
use crate::driver::base::console;
use crate::driver::base::diagnostic::hint_line;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::wording::{counted, with_commas};
use crate::driver::hadoop::counters::Counters;

const GROUP: &str = "Bad records";
/// What the bundled tasks write in a line that quotes a record.
const MARK: &str = "bad record";
const SHOWN_RECORDS: usize = 5;
const SHOWN_BYTES: usize = 500;

/// Warns if any task counted a bad record, and quotes the first few. `total` is the job's counters.
pub fn mention(job: &JobStats, total: &Counters, notices: &Notices) {
    let Some(sum) = total.sum(GROUP).filter(|&sum| sum > 0) else { return };
    let causes = total.iter().filter(|&(group, _, count)| group == GROUP && count != 0);
    let causes = causes.map(|(_, name, count)| format!("{name}: {}", with_commas(count.into())));
    let mut lines = vec![format!(
        "the tasks counted {} ({})",
        counted(sum.try_into().unwrap_or(usize::MAX), "bad record"),
        Vec::from_iter(causes).join(", ")
    )];
    lines.extend(
        quoted_records(job).into_iter().map(|line| format!("  | {}", shortened(line, SHOWN_BYTES))),
    );
    if job.summary.cluster.is_some() {
        let application = job.summary.id.application();
        lines.push(format!("The tasks' logs are in: yarn logs -applicationId {application}"));
    }
    lines.push(hint_line(&format!("--fail-if '{GROUP}/* > 0' makes such a job exit 2")));
    notices.warn(
        Topic::BadRecords,
        Vec::from_iter(lines.iter().map(|line| console::printable(line))).join("\n"),
    );
}

/// The first lines that quote a record, from the tasks that counted one. If no line has the mark
/// that the bundled tasks write, the first lines of those tasks' logs are used instead.
fn quoted_records(job: &JobStats) -> Vec<&str> {
    let attempts = job.tasks.iter().filter_map(|task| task.successful_attempt());
    let lines = attempts
        .filter(|attempt| attempt.counters.sum(GROUP).is_some_and(|sum| sum > 0))
        .flat_map(|attempt| attempt.log.lines());
    let marked = lines.clone().filter(|line| line.to_ascii_lowercase().contains(MARK));
    let quotes = Vec::from_iter(marked.take(SHOWN_RECORDS));
    if quotes.is_empty() { lines.take(SHOWN_RECORDS).collect() } else { quotes }
}
