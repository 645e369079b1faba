//! When each attempt ran. Attempts that ran side by side are in different lanes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use maud::{Html, html};

use super::words::{duration, percent};
use crate::driver::base::console::printable;
use crate::driver::base::ids::Phase;
use crate::driver::base::wording::counted;
use crate::driver::job::stats::{AttemptStats, JobStats, State, TaskStats};

/// With more attempts than this, neighbours of one kind are drawn as one bar.
const MOST_SINGLE_BARS: usize = 500;
/// Bars are neighbours if the gap between them is at most the chart's width divided by this.
const CLOSE: i64 = 100;
/// If there are more lanes than this, several share a row.
const MOST_ROWS: usize = 16;
const ROW_HEIGHT: usize = 20;
const TICKS: i64 = 4;
const LONGEST_SHOWN: usize = 5;

/// The kinds are drawn in this order, so that nothing covers a failure.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum SpanKind {
    Map,
    Reduce,
    Killed,
    Failed,
}

impl SpanKind {
    const ALL: [Self; 4] = [Self::Map, Self::Reduce, Self::Killed, Self::Failed];

    fn of(task: &TaskStats, attempt: &AttemptStats) -> Self {
        match (attempt.state, task.phase()) {
            (State::Failed, _) => Self::Failed,
            (State::Killed, _) => Self::Killed,
            (_, Phase::Map) => Self::Map,
            (_, Phase::Reduce) => Self::Reduce,
        }
    }

    fn name(self) -> &'static str {
        ["map", "reduce", "killed", "failed"][self as usize]
    }
}

/// One attempt, or several neighbours. Times count from the start of the job.
struct Span<'a> {
    first: &'a AttemptStats,
    count: usize,
    start: i64,
    finish: i64,
}

/// The spans of each kind in each row, in order of their start.
type Rows<'a> = BTreeMap<(SpanKind, usize), Vec<Span<'a>>>;
type Attempt<'a> = (&'a TaskStats, &'a AttemptStats);

pub fn section(job: &JobStats) -> Html {
    let mut attempts: Vec<Attempt> = (job.tasks.iter())
        .flat_map(|task| task.attempts.iter().map(move |attempt| (task, attempt)))
        .collect();
    attempts.sort_by_key(|(_, attempt)| (attempt.start, attempt.finish));
    let Some((_, first)) = attempts.first() else { return html! {} };
    let origin = job.summary.start.min(first.start);
    let end = attempts.iter().map(|(_, attempt)| attempt.finish).fold(job.summary.finish, i64::max);
    let width = round_up(end - origin);
    let is_crowded = attempts.len() > MOST_SINGLE_BARS;
    let rows = arrange(&attempts, origin, is_crowded.then_some(width / CLOSE));
    html! {
        section #timeline {
            h2 { "Timeline" }
            div.card {
                (legend(&attempts))
                (chart(&rows, width))
                @if is_crowded { p.note { "Attempts that follow each other closely are one bar." } }
                (longest(attempts))
            }
        }
    }
}

/// The width of an axis that covers `time` and has round numbers at its ticks.
fn round_up(time: i64) -> i64 {
    let tick = (time.max(1) + TICKS - 1) / TICKS;
    let unit = match tick {
        ..60_000 => 10i64.pow(tick.ilog10()),
        60_000..3_600_000 => 60_000,
        _ => 3_600_000,
    };
    let step = (unit / 2).max(1);
    (tick + step - 1) / step * step * TICKS
}

/// Puts each attempt in the first free lane, and joins those at most `close` apart.
fn arrange<'a>(attempts: &[Attempt<'a>], origin: i64, close: Option<i64>) -> Rows<'a> {
    let (mut rows, mut busy_until) = (Rows::new(), Vec::new());
    for &(task, attempt) in attempts {
        let (start, finish) = (attempt.start - origin, attempt.finish.max(attempt.start) - origin);
        let lane = busy_until.iter().position(|&time| time <= start).unwrap_or(busy_until.len());
        busy_until.resize(busy_until.len().max(lane + 1), 0);
        busy_until[lane] = finish;
        let row = rows.entry((SpanKind::of(task, attempt), lane % MOST_ROWS)).or_default();
        match row.last_mut().filter(|last| close.is_some_and(|gap| start - last.finish <= gap)) {
            Some(last) => (last.count, last.finish) = (last.count + 1, last.finish.max(finish)),
            None => row.push(Span { first: attempt, count: 1, start, finish }),
        }
    }
    rows
}

fn legend(attempts: &[Attempt]) -> Html {
    let count = |kind| {
        attempts.iter().filter(|(task, attempt)| SpanKind::of(task, attempt) == kind).count()
    };
    html! {
        ul.legend {
            @for (kind, count) in SpanKind::ALL.map(|kind| (kind, count(kind))) {
                @if count > 0 {
                    li.(kind.name()) { (counted(count, &format!("{} attempt", kind.name()))) }
                }
            }
        }
    }
}

fn chart(rows: &Rows, width: i64) -> Html {
    let height = ROW_HEIGHT * rows.keys().map(|(_, row)| row + 1).max().unwrap_or(1);
    let across = |time: i64| percent(time as f64, width as f64);
    let ticks = || (0..=TICKS).map(|tick| width / TICKS * tick);
    html! {
        svg width="100%" height=(height) role="img" aria-label="When each attempt ran" {
            @for tick in ticks() { line x1=(across(tick)) x2=(across(tick)) y2="100%" {} }
            @for (&(kind, row), spans) in rows {
                @for span in spans {
                    // An attempt of no measurable time is still drawn.
                    @let length = ((span.finish - span.start) as f64).max(width as f64 / 200.0);
                    rect.(kind.name()) x=(across(span.start)) y=(row * ROW_HEIGHT + 2)
                        width=(percent(length, width as f64)) height=(ROW_HEIGHT - 4) {
                        title {
                            (span.first.id.short())
                            @if span.count > 1 { " and " (span.count - 1) " more" }
                            ": " (duration(span.finish - span.start))
                        }
                    }
                }
            }
        }
        div.axis { @for tick in ticks() { span { @if tick > 0 { (duration(tick)) } @else { "0" } } } }
    }
}

fn longest(mut attempts: Vec<Attempt>) -> Html {
    attempts.sort_by_key(|(_, attempt)| Reverse(attempt.finish - attempt.start));
    html! {
        details {
            summary { "The longest attempts" }
            table {
                @for (task, attempt) in attempts.iter().take(LONGEST_SHOWN) {
                    tr {
                        th.id scope="row" { (attempt.id.short()) }
                        td.number { (duration(attempt.finish - attempt.start)) }
                        td.about {
                            (printable(task.input.as_deref().unwrap_or_default()))
                            @if !attempt.status.is_empty() { " Status: " (printable(&attempt.status)) }
                        }
                    }
                }
            }
        }
    }
}
