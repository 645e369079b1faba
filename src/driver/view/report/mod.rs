//! A job as one self-contained web page.
//!
//! The page has no script and fetches nothing. All text goes through maud, which escapes it.
//! Each section bounds what it shows, so the size of the page does not grow with the job.

mod bars;
mod counters;
mod failures;
mod partitions;
mod processor;
mod timeline;
mod words;

use maud::{DOCTYPE, Html, html};

use self::words::{bytes, clock, duration, number};
use crate::driver::base::console::{printable, printable_lines};
use crate::driver::hadoop::counters::{Counters, builtin};
use crate::driver::job::stats::{JobStats, JobSummary, State};

/// This Content Security Policy is a second guard, in case users' text ever escapes as markup.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const SHOWN_NOTICES: usize = 50;

pub fn page(job: &JobStats) -> String {
    let (summary, totals) = (&job.summary, job.totals());
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                // Without an icon, a browser asks the server for one.
                link rel="icon" href="data:,";
                title { (printable(&summary.name)) ": " (summary.state) }
                style { (Html::from_already_escaped_const(include_str!("style.css"))) }
            }
            body {
                (outcome(summary))
                main {
                    (figures(summary, &totals.total))
                    (notices(&summary.notices))
                    (failures::section(job))
                    (counters::users(&totals.total))
                    div.columns { (partitions::section(job)) (counters::flow(&totals.total)) }
                    (processor::section(job))
                    (timeline::section(job))
                    (counters::built_in(totals))
                }
                footer { "Written by streamrun " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string()
}

fn outcome(job: &JobSummary) -> Html {
    let started = if job.start > 0 { clock(job.start) } else { String::new() };
    let facts = [
        ("Job", &job.id.to_string()),
        ("Started", &started),
        ("User", &job.user),
        ("Output", &job.output),
    ];
    html! {
        header {
            h1 { (printable(&job.name)) " " span.state.(class_of(job.state)) { (job.state) } }
            dl.facts {
                @for (name, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
                    div { dt { (name) } dd { (printable(value)) } }
                }
            }
            @if job.failure.is_some() {
                pre.cause { (printable_lines(&job.diagnostics())) }
            }
            @if let Some(cluster) = &job.cluster {
                p.note {
                    "It ran on a cluster, whose log gave no tasks"
                    @if cluster.counters.is_none() { " and no counters" } "."
                }
            } @else if matches!(job.state, State::Failed | State::Killed) {
                p.note { "The counters below are those of the tasks that succeeded." }
            }
        }
    }
}

fn class_of(state: State) -> String {
    state.to_string().to_lowercase()
}

fn figures(job: &JobSummary, counters: &Counters) -> Html {
    let has_ended = job.start > 0 && job.finish >= job.start;
    // A cluster's log need not say how many tasks there were.
    let tasks = |count| (count > 0 || job.cluster.is_none()).then(|| number(count as i64));
    let figures = [
        ("Time", has_ended.then(|| duration(job.finish - job.start))),
        ("Maps", tasks(job.maps)),
        ("Reducers", tasks(job.reduces)),
        ("Records read", counters.get(builtin::TASK, "MAP_INPUT_RECORDS").map(number)),
        ("Read", counters.get(builtin::INPUT, "BYTES_READ").map(bytes)),
        ("Written", counters.get(builtin::OUTPUT, "BYTES_WRITTEN").map(bytes)),
    ];
    html! {
        dl.figures {
            @for (name, value) in figures {
                @if let Some(value) = value { div { dt { (name) } dd { (value) } } }
            }
        }
    }
}

fn notices(notices: &[String]) -> Html {
    html! {
        @if !notices.is_empty() {
            section #notices {
                h2 { "Notices" }
                @for notice in notices.iter().take(SHOWN_NOTICES) { p.warning { (printable_lines(notice)) } }
                @if notices.len() > SHOWN_NOTICES {
                    p.note { "The job's log has " (notices.len() - SHOWN_NOTICES) " more." }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
