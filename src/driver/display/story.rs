//! A task's failure, told in a few lines.

use crate::driver::log;
use crate::driver::results::stats::{Phase, TaskStats};
use crate::driver::spec::{Course, TaskName};

const SHOWN_LINES: usize = 12;
const SHOWN_CHARACTERS: usize = 300;

/// Its input, the cause, the end of its standard error, the cure, and how to see it again.
pub fn tell(task: &TaskStats, course: &Course) -> String {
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
    let mut story = vec![format!("{} task {} failed{tries}{reading}", task.phase.name(), task.id)];
    story.extend(cause.lines().map(str::to_owned));
    // A replay has just shown all of it.
    let is_replay = course.only_task == Some(name);
    let lines: Vec<_> = attempt.log.lines().filter(|_| !is_replay).collect();
    story.extend((!lines.is_empty()).then(|| "The end of its standard error:".to_owned()));
    story.extend(lines[lines.len().saturating_sub(SHOWN_LINES)..].iter().map(|line| {
        let (shown, rest) = line.split_at(line.floor_char_boundary(SHOWN_CHARACTERS));
        format!("  | {shown}{}", if rest.is_empty() { "" } else { "..." })
    }));
    story.extend(cure.lines().skip(1).map(str::to_owned));
    let mut story = Vec::from_iter(story.iter().map(|line| log::printable(line))).join("\n");
    if !is_replay {
        let what =
            if task.phase == Phase::Map { "this task alone" } else { "the maps and this task" };
        story += &format!("\nTo run {what}:\n  {} --only-task {name}", course.command);
        story += &course.command.what_to_fill_in();
    }
    story
}
