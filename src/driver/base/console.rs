//! The client's log on standard error, in Hadoop's shape.
//!
//! Messages quote names and output that anyone may have written, so control characters are
//! escaped here, where the text is written. Only counters and other programs' logs are written
//! unchanged, and never to a terminal.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use indicatif::ProgressBar;

use super::secrets;
use crate::driver::base::diagnostic::Diagnostic;

/// The control characters that lay out a message, and are kept in it.
const LAYOUT: &str = "\t\n";

/// The progress display on a terminal, if one is showing. Log lines are written above it.
static LIVE_DISPLAY: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn live_display() -> MutexGuard<'static, Option<ProgressBar>> {
    LIVE_DISPLAY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn set_live_display(display: Option<ProgressBar>) {
    *live_display() = display;
}

/// Writes a message under Hadoop's header, such as `INFO mapreduce.Job`.
pub fn line(level: &str, source: &str, message: impl Display) {
    // Programs parse the INFO lines, where a password such as "input" must not hide Hadoop's words.
    let message = message.to_string();
    let message = if level == "INFO" { message } else { secrets::mask(&message) };
    write_escaped(&with_header(level, source, message));
}

fn with_header(level: &str, source: &str, message: impl Display) -> String {
    format!("{} {level} {source}: {message}", chrono::Local::now().format("%F %T,%3f"))
}

/// Writes text with no header.
pub fn bare(text: impl Display) {
    write_escaped(&secrets::mask(&text.to_string()));
}

fn write_escaped(text: &str) {
    write(escape(&format!("{text}\n"), LAYOUT).as_bytes());
}

/// Writes a block of counters, whose names in a file or a pipe are exactly Hadoop's.
pub fn counters(block: impl Display) {
    verbatim((with_header("INFO", "mapreduce.Job", block) + "\n").as_bytes());
}

/// Copies a part of Hadoop's log, or of a replayed task's log. It is escaped only for a terminal.
pub fn verbatim(text: &[u8]) {
    write(&safe_for(&std::io::stderr(), text));
}

/// Write errors are ignored, because a job goes on even if nobody reads its log.
fn write(text: &[u8]) {
    let write = || _ = std::io::stderr().write_all(text);
    live_display().as_ref().map_or_else(write, |live| live.suspend(write));
}

/// Writes to standard output. A reader that has gone (`| head`) is not an error.
pub fn print(text: &str) -> Result<()> {
    print_bytes(text.as_bytes()).map(drop)
}

/// As [`print`], and says whether the reader is still there.
pub fn print_bytes(text: &[u8]) -> Result<bool> {
    let text = safe_for(&std::io::stdout(), text);
    match std::io::stdout().write_all(&text).and_then(|()| std::io::stdout().flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        written => Ok(written.is_ok()),
    }
}

/// The text as it is for a file or a pipe, and with its control characters escaped for a terminal.
pub fn safe_for<'a>(stream: &impl IsTerminal, text: &'a [u8]) -> Cow<'a, [u8]> {
    if stream.is_terminal() {
        escape(&String::from_utf8_lossy(text), LAYOUT).into_bytes().into()
    } else {
        text.into()
    }
}

pub fn info(message: impl Display) {
    line("INFO", "mapreduce.Job", message);
}

/// Writes an error of streamrun's own, with its hint.
pub fn show_error(error: &anyhow::Error) {
    line("ERROR", "streamrun", Diagnostic::of(error).render());
}

pub fn error(message: impl Display) {
    line("ERROR", "streaming.StreamJob", message);
}

/// Writes a warning. One about a job goes through the job's `Notices`, which also keeps it.
pub fn warn(message: impl Display) {
    line("WARN", "streamrun", message);
}

/// Escapes the control characters in users' text that would act on a terminal or end a line.
pub fn printable(text: &str) -> String {
    escape(text, "\t")
}

fn escape(text: &str, kept: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !kept.contains(character) {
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
