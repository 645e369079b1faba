//! Suggests how a slow job could use the machine better.

use std::time::Duration;

use super::spec::JobSpec;
use super::stats::JobStats;
use crate::driver::base::ids::Phase;

use crate::driver::base::shell;
use crate::driver::base::wording::with_commas;
use crate::driver::format::input::Format;
use crate::properties::IGNORE_KEY;

/// A shorter job is not worth tuning.
const SEVERAL_SECONDS: Duration = Duration::from_secs(3);
const MANY_FILES: usize = 100;
/// Even a slow mapper reads a file of this size in less time than it takes to start.
const TINY_FILE: u64 = 64 << 10;
/// A map that computes for longer than this is working, and not just starting.
const BRIEF_MAP: Duration = Duration::from_millis(200);

/// Returns the one suggestion that would help a finished job most, if there is any.
pub fn on_speed(spec: &JobSpec, stats: &JobStats, cores: usize) -> Option<String> {
    let elapsed = Duration::from_millis((stats.summary.finish - stats.summary.start).max(0) as u64);
    if elapsed < SEVERAL_SECONDS || spec.stages.commands().next().is_none() {
        return None;
    }
    combine_files(spec, stats).or_else(|| spread(spec, stats, elapsed, cores))
}

fn combine_files(spec: &JobSpec, stats: &JobStats) -> Option<String> {
    let files = spec.files.len();
    let bytes: u64 = spec.files.iter().map(|file| file.status.length).sum();
    let time_in = |phase| -> Duration {
        let tasks = stats.tasks.iter().filter(|task| task.phase() == phase);
        tasks.flat_map(|task| &task.attempts).filter_map(|it| Some(it.time?.total())).sum()
    };
    let in_maps = time_in(Phase::Map);
    // A map-only job would get fewer parts, and a class would get other offsets.
    let applies = matches!(spec.input.format, Format::Text)
        && spec.reducers > 0
        && !spec.stages.mapper.sees_keys()
        && files >= MANY_FILES
        && bytes / (files as u64) < TINY_FILE
        && in_maps / (files as u32) < BRIEF_MAP
        && in_maps > time_in(Phase::Reduce);
    applies.then(|| {
        format!(
            "The job spent its time starting a mapper for each of {} small files. If the mapper \
             need not know which file it reads, add -D {IGNORE_KEY}=true and -inputformat \
             org.apache.hadoop.mapred.lib.CombineTextInputFormat",
            with_commas(files as i128)
        )
    })
}

/// Spreading helps where the commands took the time, and too few of them ran at once.
fn spread(spec: &JobSpec, stats: &JobStats, elapsed: Duration, cores: usize) -> Option<String> {
    let times = || stats.tasks.iter().flat_map(|task| &task.attempts).filter_map(|it| it.time);
    let total: Duration = times().map(|time| time.total()).sum();
    let in_driver: Duration = times().map(|time| time.driver).sum();
    let busy = total.div_duration_f64(elapsed);
    // The command that is printed could not find the files of `exec`, or read standard input again.
    let applies = spec.spread.is_none()
        && !spec.run_options.storage.is_under_exec()
        && spec.run_options.stdin_copy.is_none()
        && busy < cores as f64 / 2.0
        && spec.splits.len().min(spec.reducers.max(1)) < cores
        && in_driver < elapsed / 2;
    applies.then(|| {
        let program = "streamrun check --spread".to_owned();
        let command = shell::Line { program, ..spec.run_options.command.clone() };
        format!(
            "The job kept {busy:.1} of {cores} cores busy, and --spread may use them all. To see \
             whether it gives the same result:\n  {command}{}",
            command.what_to_fill_in()
        )
    })
}
