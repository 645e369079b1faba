//! The notices for tasks whose failure `failures.maxpercent` allowed.

use super::spec::RunOptions;
use super::stats::{JobStats, State, TaskStats};
use crate::driver::base::console;
use crate::driver::base::ids::Phase;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::wording::with_commas;

/// How many tasks of a phase get a line of their own. The rest are counted.
const MOST_NAMED: usize = 100;

/// `job` has run all its tasks, so every failure among them was tolerated.
pub fn mention(job: &JobStats, run_options: &RunOptions, notices: &Notices) {
    for phase in [Phase::Map, Phase::Reduce] {
        let tasks = job.tasks.iter().filter(|task| task.phase() == phase);
        let failed = Vec::from_iter(tasks.clone().filter(|task| task.state == State::Failed));
        let Some(first) = failed.first() else { continue };
        let side = phase.name();
        let message = format!(
            "{} of {} {side} tasks failed, so the output lacks their records; \
             mapreduce.{side}.failures.maxpercent allows that\n{}",
            with_commas(failed.len() as i128),
            with_commas(tasks.count() as i128),
            first.failure(run_options)
        );
        notices.warn(Topic::ToleratedFailures(side), message);
        for task in failed.iter().take(MOST_NAMED) {
            notices.warn(
                Topic::ToleratedTask(task.id.to_string()),
                console::printable(&one_line(task)),
            );
        }
        if let Some(next) = failed.get(MOST_NAMED) {
            let message = format!(
                "the other {} are listed by streamrun job -history {}",
                with_commas((failed.len() - MOST_NAMED) as i128),
                job.summary.id
            );
            notices.warn(Topic::ToleratedTask(next.id.to_string()), message);
        }
    }
}

fn one_line(task: &TaskStats) -> String {
    let reading =
        task.input.as_ref().map_or(String::new(), |input| format!(", which read {input}"));
    format!("the output lacks the records of {}{reading}: {}", task.id, task.last_error())
}
