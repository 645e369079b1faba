//! The client's log on standard error, in Hadoop's shape.

use std::fmt::Display;
use std::io::Write;
use std::sync::{Mutex, PoisonError};

/// Topics and messages.
static NOTICES: Mutex<Vec<(String, String)>> = Mutex::new(Vec::new());

/// Writes a message under Hadoop's header, such as `INFO mapreduce.Job`.
pub fn line(level: &str, source: &str, message: impl Display) {
    let now = chrono::Local::now();
    bare(format_args!("{} {level} {source}: {message}", now.format("%F %T,%3f")));
}

/// Writes text with no header. A job goes on even if nobody reads its log.
pub fn bare(text: impl Display) {
    let _ = std::io::stderr().write_all(format!("{text}\n").as_bytes());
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
    let mut shown = NOTICES.lock().unwrap_or_else(PoisonError::into_inner);
    if shown.iter().all(|(known, _)| known != topic) {
        line("WARN", "streamrun", &message);
        shown.push((topic.to_owned(), message.to_string()));
    }
}

pub fn notices() -> Vec<String> {
    let shown = NOTICES.lock().unwrap_or_else(PoisonError::into_inner);
    shown.iter().map(|(_, message)| message.clone()).collect()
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
