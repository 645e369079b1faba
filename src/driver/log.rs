//! The client's log on standard error, in Hadoop's shape.

use std::fmt::Display;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use indicatif::ProgressBar;

use crate::driver::secrets;

static LOG: Mutex<Log> = Mutex::new(Log { notices: Vec::new(), takes_notices: true, live: None });

struct Log {
    /// Topics and messages.
    notices: Vec<(String, String)>,
    takes_notices: bool,
    /// Lines go above this.
    live: Option<ProgressBar>,
}

fn log() -> MutexGuard<'static, Log> {
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn set_live_display(display: Option<ProgressBar>) {
    log().live = display;
}

/// For runs that the user did not set up.
pub fn end_notices() {
    log().takes_notices = false;
}

/// Writes a message under Hadoop's header, such as `INFO mapreduce.Job`.
pub fn line(level: &str, source: &str, message: impl Display) {
    let now = chrono::Local::now();
    // Programs parse the INFO lines, where a password such as "input" must not hide Hadoop's words.
    let message = message.to_string();
    let message = if level == "INFO" { message } else { secrets::mask(&message) };
    write(format_args!("{} {level} {source}: {message}", now.format("%F %T,%3f")));
}

/// Writes text with no header. A job goes on even if nobody reads its log.
pub fn bare(text: impl Display) {
    write(secrets::mask(&text.to_string()));
}

fn write(text: impl Display) {
    let text = format!("{text}\n");
    let write = || _ = std::io::stderr().write_all(text.as_bytes());
    log().live.as_ref().map_or_else(write, |live| live.suspend(write));
}

pub fn info(message: impl Display) {
    line("INFO", "mapreduce.Job", message);
}

pub fn error(message: impl Display) {
    line("ERROR", "streaming.StreamJob", message);
}

/// Says that the job does what was asked, but probably not what was meant. Only the first
/// notice on a topic is shown.
pub fn notice(topic: &str, message: impl Display) {
    let mut log = log();
    if log.takes_notices && log.notices.iter().all(|(known, _)| known != topic) {
        log.notices.push((topic.to_owned(), secrets::mask(&message.to_string())));
        drop(log);
        line("WARN", "streamrun", message);
    }
}

pub fn notices() -> Vec<String> {
    log().notices.iter().map(|(_, message)| message.clone()).collect()
}

/// Users' text without the control characters that would act on a terminal or end a line.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && character != '\t' {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// As [`printable`], but the text keeps its line breaks.
pub fn printable_lines(text: &str) -> String {
    Vec::from_iter(text.lines().map(printable)).join("\n")
}
