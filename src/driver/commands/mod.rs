//! The command line: it turns the arguments into a command, and the result into an exit code.
//!
//! To add a command, write a module with a [`Command`] and list it in [`COMMANDS`]. Its help, its
//! completions and the refusal of its options by other commands all follow from that.

// The commands.
mod check;
mod completions;
mod counters;
mod diff;
mod exec;
mod fs;
mod getconf;
mod job;
mod replay;
mod run;
mod submit;

// What the commands share.
mod command;
mod compare;
mod dispatch;
mod local_job;
mod options;
mod records;
mod streams;
mod trial;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, anyhow};

use self::command::Command;
use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::base::supervisor::{WATCHDOG_ARGUMENT, watch};
use crate::driver::base::{console, secrets, threads};

/// Every command, in the order of `streamrun --help`.
const COMMANDS: &[Command] = &[
    run::COMMAND,
    check::COMMAND,
    diff::COMMAND,
    submit::command::COMMAND,
    exec::COMMAND,
    counters::COMMAND,
    job::COMMAND,
    getconf::COMMAND,
    completions::COMMAND,
];

pub fn main() -> ExitCode {
    threads::report_panics_as_errors();
    ExitCode::from(threads::catch_panic(start).unwrap_or_else(|error| {
        console::show_error(&error);
        Diagnostic::of(&error).exit_code
    }))
}

fn start() -> Result<u8> {
    let words = || std::env::args_os().skip(1);
    let mut line = Vec::from_iter(words().map(|word| word.to_string_lossy().into_owned()));
    if line == [WATCHDOG_ARGUMENT] {
        watch();
        return Ok(0);
    } else if line.is_empty() {
        console::bare(run::COMMAND.help_page(COMMANDS));
        return Ok(1);
    }
    let command = dispatch::take_command(&mut line, COMMANDS).unwrap_or(&run::COMMAND);
    let result = threads::catch_panic(|| {
        words().try_for_each(require_text)?;
        dispatch::invoke(command, line, COMMANDS)
    });
    if command.name == diff::COMMAND.name { result.map_err(diff::as_trouble) } else { result }
}

fn require_text(word: OsString) -> Result<()> {
    word.into_string().map(drop).map_err(|word| {
        let word = word.to_string_lossy();
        secrets::learn_words(&[&word]);
        anyhow!("the argument {word:?} is not UTF-8")
    })
}
