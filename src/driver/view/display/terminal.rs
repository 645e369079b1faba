//! The display for a terminal: progress that is redrawn in place, and then a short summary.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

use crate::driver::base::console;
use crate::driver::base::ids::{AttemptId, Phase};
use crate::driver::base::wording::{counted, with_commas};
use crate::driver::hadoop::counters::{Counters, TaskStderr, builtin};
use crate::driver::job::observer::Progress;
use crate::driver::job::stats::{JobStats, JobSummary, State, TaskStats};
use crate::driver::view::processor_use::ProcessorUse;
use crate::driver::view::tables::user_tables;

const BAR_WIDTH: usize = 20;
const LIVE_COUNTERS: usize = 10;
/// Names and statuses are cut to this width, so that no line is wider than 80 columns.
const TEXT_WIDTH: usize = 56;

pub struct Terminal {
    area: ProgressBar,
    /// The numbers of maps and of reducers.
    tasks: [usize; 2],
    live: Mutex<LiveReports>,
}

#[derive(Default)]
struct LiveReports {
    /// The counters and the status that each running attempt has reported so far.
    reports: HashMap<AttemptId, (Counters, Option<String>)>,
    latest_status: Option<String>,
}

impl Terminal {
    pub fn start(job: &JobSummary) -> Self {
        let style = ProgressStyle::with_template("{msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let area = ProgressBar::no_length().with_style(style);
        console::set_live_display(Some(area.clone()));
        Self { area, tasks: [job.maps, job.reduces], live: Mutex::default() }
    }

    fn live(&self) -> MutexGuard<'_, LiveReports> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn on_report(&self, attempt: &AttemptId, reports: &mut TaskStderr) {
        let (now, mut live) = ((reports.counters().clone(), reports.status.clone()), self.live());
        let before = live.reports.insert(attempt.clone(), now).and_then(|(_, status)| status);
        if before != reports.status {
            live.latest_status.clone_from(&reports.status);
        }
    }

    pub fn forget(&self, task: &TaskStats) {
        task.attempts.iter().for_each(|attempt| _ = self.live().reports.remove(&attempt.id));
    }

    pub fn show(&self, progress: &Progress) {
        let phases =
            [Phase::Map, Phase::Reduce].into_iter().filter(|&phase| self.tasks[phase as usize] > 0);
        let mut lines: Vec<_> = phases.map(|phase| self.bar(phase, progress)).collect();
        let (mut counters, live) = (progress.counters.clone(), self.live());
        live.reports.values().for_each(|(running, _)| counters.add_all(running));
        lines.extend(live.latest_status.iter().map(|status| format!("status  {}", fit(status))));
        drop(live);
        lines.extend(counters.users().take(LIVE_COUNTERS).map(|(group, name, value)| {
            format!("{:>14}  {}", with_commas(value.into()), fit(&format!("{group}/{name}")))
        }));
        let hidden = counters.users().skip(LIVE_COUNTERS).count();
        lines.extend((hidden > 0).then(|| format!("{:14}  and {hidden} more", "")));
        self.area.set_message(lines.join("\n"));
    }

    fn bar(&self, phase: Phase, progress: &Progress) -> String {
        let count = self.tasks[phase as usize];
        let (share, finished, pace) = match phase {
            _ if phase == progress.phase => (progress.share, progress.finished, pace(progress)),
            Phase::Map => (1.0, count, String::new()),
            Phase::Reduce => (0.0, 0, String::new()),
        };
        let done = "=".repeat((share.min(1.0) * BAR_WIDTH as f64) as usize);
        format!(
            "{:7} [{done:BAR_WIDTH$}] {:3.0}%  {finished}/{count}{pace}",
            phase.name(),
            (share * 100.0).floor()
        )
    }

    pub fn conclude(&self, job: &JobStats, output: &str) {
        console::set_live_display(None);
        self.area.finish_and_clear();
        let (JobSummary { id, state, start, finish, maps, reduces, .. }, total) =
            (&job.summary, &job.totals().total);
        let time = seconds(Duration::from_millis((finish - start).max(0) as u64));
        let mut text = user_tables(total);
        text += &format!(
            "{id} {state} in {time}: {}, {}",
            counted(*maps, "map"),
            counted(*reduces, "reducer")
        );
        if *state == State::Succeeded {
            text.extend(ProcessorUse::of(job).map(|usage| format!("\n{usage}")));
            let flow = |records, group, bytes| {
                let get = |group, name| total.get(group, name).unwrap_or(0) as u64;
                format!(
                    "{} ({})",
                    counted(get(builtin::TASK, records) as usize, "record"),
                    DecimalBytes(get(group, bytes))
                )
            };
            let last = if *reduces > 0 { "REDUCE_OUTPUT_RECORDS" } else { "MAP_OUTPUT_RECORDS" };
            text += &format!(
                "\nRead {}, wrote {} to {}\nHadoop's own counters: streamrun job -status last",
                flow("MAP_INPUT_RECORDS", builtin::INPUT, "BYTES_READ"),
                flow(last, builtin::OUTPUT, "BYTES_WRITTEN"),
                console::printable(output)
            );
        }
        console::bare(text);
    }
}

fn pace(&Progress { share, bytes, elapsed, .. }: &Progress) -> String {
    let rate = format!("  {}/s", DecimalBytes((bytes / elapsed.as_secs_f64()) as u64));
    match Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - share) / share) {
        Ok(left) if !left.is_zero() => format!("{rate}  {} left", seconds(left)),
        _ => rate,
    }
}

fn seconds(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{:.2} s", time.as_secs_f64()),
        whole @ ..120 => format!("{whole} s"),
        whole => format!("{} min", whole / 60),
    }
}

fn fit(text: &str) -> String {
    console::printable(text).chars().take(TEXT_WIDTH).collect()
}
