//! A task's failure, told in a few lines.

use super::spec::{RunOptions, TaskName};
use super::stats::{Phase, TaskStats};
use crate::driver::base::console;

const SHOWN_LINES: usize = 12;
const SHOWN_CHARACTERS: usize = 300;

/// Its input, the cause, the end of its standard error, the cure, and how to see it again.
pub fn failure_summary(task: &TaskStats, run_options: &RunOptions) -> String {
    let (Some(attempt), Ok(name)) = (task.attempts.last(), TaskName::parse(&task.id)) else {
        return String::new();
    };
    let reading = task.input.as_ref().map_or(String::new(), |input| format!(", reading {input}"));
    let tries = if task.attempts.len() > 1 {
        format!(" {} times", task.attempts.len())
    } else {
        String::new()
    };
    let (cause, cure) = attempt
        .diagnostics
        .split_at(attempt.diagnostics.find("\nhint: ").unwrap_or(attempt.diagnostics.len()));
    let mut task_summary =
        vec![format!("{} task {} failed{tries}{reading}", task.phase.name(), task.id)];
    task_summary.extend(cause.lines().map(str::to_owned));
    // A replay has just shown all of it.
    let is_replay = run_options.only_task == Some(name);
    let lines: Vec<_> = attempt.log.lines().filter(|_| !is_replay).collect();
    task_summary.extend((!lines.is_empty()).then(|| "The end of its standard error:".to_owned()));
    task_summary.extend(lines[lines.len().saturating_sub(SHOWN_LINES)..].iter().map(|line| {
        let (shown, rest) = line.split_at(line.floor_char_boundary(SHOWN_CHARACTERS));
        format!("  | {shown}{}", if rest.is_empty() { "" } else { "..." })
    }));
    task_summary.extend(cure.lines().skip(1).map(str::to_owned));
    let mut task_summary =
        Vec::from_iter(task_summary.iter().map(|line| console::printable(line))).join("\n");
    if !is_replay {
        let what =
            if task.phase == Phase::Map { "this task alone" } else { "the maps and this task" };
        task_summary += &format!("\nTo run {what}:\n  {} --only-task {name}", run_options.command);
        task_summary += &run_options.command.what_to_fill_in();
    }
    task_summary
}
