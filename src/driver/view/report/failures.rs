//! Failed attempts with their standard error. Those that failed in the same way are shown once.

use std::collections::HashMap;

use maud::{Html, html};

use crate::driver::base::console::{printable, printable_lines};
use crate::driver::base::ids::AttemptId;
use crate::driver::base::wording::counted;
use crate::driver::job::stats::{AttemptStats, JobStats, State, TaskStats};

/// This is low because each failure can add 32 KiB of standard error to the page.
const SHOWN_FAILURES: usize = 10;
const NAMED_ATTEMPTS: usize = 8;

/// Attempts whose diagnostics and standard error differ only in their own ids.
struct Failure<'a> {
    task: &'a TaskStats,
    attempt: &'a AttemptStats,
    others: Vec<&'a AttemptId>,
}

pub fn section(job: &JobStats) -> Html {
    let failures = distinct(job);
    let (shown, rest) = failures.split_at(failures.len().min(SHOWN_FAILURES));
    html! {
        @if !shown.is_empty() {
            section #failures {
                h2 { "Failed attempts" }
                @for failure in shown { (card(failure)) }
                @if !rest.is_empty() {
                    @let count = rest.iter().map(|failure| 1 + failure.others.len()).sum();
                    p.note {
                        "Not shown: " (counted(count, "failed attempt")) ". See "
                        code { "streamrun job -logs " (job.summary.id) }
                    }
                }
            }
        }
    }
}

/// Tasks whose every attempt failed come first, and a task's last attempt before its earlier ones.
fn distinct(job: &JobStats) -> Vec<Failure<'_>> {
    let mut tasks: Vec<_> = job.tasks.iter().collect();
    tasks.sort_by_key(|task| task.state != State::Failed);
    let (mut failures, mut places) = (Vec::<Failure>::new(), HashMap::new());
    for task in tasks {
        for attempt in task.attempts.iter().rev().filter(|attempt| attempt.state == State::Failed) {
            let place = places.entry(grouping_key(attempt)).or_insert(failures.len());
            match failures.get_mut(*place) {
                Some(failure) => failure.others.push(&attempt.id),
                None => failures.push(Failure { task, attempt, others: Vec::new() }),
            }
        }
    }
    failures
}

/// What is compared to group attempts. The id is removed, because a traceback names the
/// attempt's folder.
fn grouping_key(attempt: &AttemptStats) -> [String; 2] {
    [&attempt.diagnostics(), &attempt.log].map(|text| text.replace(&attempt.id.to_string(), ""))
}

fn card(Failure { task, attempt, others }: &Failure) -> Html {
    let named = Vec::from_iter(others.iter().take(NAMED_ATTEMPTS).map(|id| id.short()));
    html! {
        div.card.failure {
            h3 { (attempt.id) }
            @if let Some(input) = &task.input { p.note { "Reading " (printable(input)) } }
            @if !attempt.status.is_empty() { p.note { "Last status: " (printable(&attempt.status)) } }
            p.diagnostics { (printable_lines(&attempt.diagnostics())) }
            @if attempt.log.is_empty() {
                p.note { "It wrote nothing on standard error." }
            } @else {
                div.log tabindex="0" { pre { (printable_lines(&attempt.log)) } }
            }
            @if task.state == State::Succeeded { p.note { "Another attempt of this task succeeded." } }
            @if !others.is_empty() {
                p.note {
                    (counted(others.len(), "other attempt")) " failed the same way: " (named.join(", "))
                    @if others.len() > named.len() { ", …" }
                }
            }
        }
    }
}
