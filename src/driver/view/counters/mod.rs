//! Counters read back: for people, for scripts, and as checks. All of it reads plain totals,
//! whether they come from a job, the history, a log or a pipe.

mod check;
pub mod client_log;
pub mod json;
mod names;
pub mod pages;
pub mod rest;
mod term;

use std::io::{
    Write, {self},
};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::check::Check;
pub use self::names::{counter_id, group_id, near_miss};
use crate::driver::base::console;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::hadoop::counters::{Counters, builtin};
use crate::driver::job::stats::{State, Totals};

pub const FAILED_CHECK: u8 = 2;

#[derive(clap::Args)]
pub struct CounterOptions {
    /// Print a group's counters on standard output (repeatable)
    #[arg(long, value_name = "GROUP")]
    print_counters: Vec<String>,

    /// Write the job's state and counters as JSON; - is standard output
    #[arg(long, value_name = "FILE")]
    pub counters_json: Option<PathBuf>,

    /// Exit 2 if a comparison holds, such as 'Bad records/* > 1% of MAP_INPUT_RECORDS', or names no counter; NAME? is 0 if absent (repeatable)
    #[arg(long, value_name = "EXPR", value_parser = Check::parse, allow_hyphen_values = true)]
    fail_if: Vec<Check>,
}

impl CounterOptions {
    pub fn is_empty(&self) -> bool {
        self.print_counters.is_empty() && self.counters_json.is_none() && self.fail_if.is_empty()
    }

    /// Finds out before a long job that its counters would have nowhere to go.
    pub fn validate(&self) -> Result<()> {
        self.counters_json.as_ref().map_or(Ok(()), |path| check_writable("--counters-json", path))
    }

    pub fn has_checks(&self) -> bool {
        !self.fail_if.is_empty()
    }

    /// Takes an earlier job's result out of `--counters-json`.
    pub fn supersede(&self, state: Option<State>) -> Result<()> {
        self.counters_json.as_ref().map_or(Ok(()), |path| json::supersede(path, state))
    }

    /// A check that cannot be made does not pass.
    pub fn passes(&self, totals: &Totals) -> bool {
        let totals = with_built_ins(totals);
        self.fail_if.iter().all(|check| check.failure(&totals.total).is_none())
    }

    /// Returns the exit code. A failed job's comes first, and its partial counters are not checked.
    /// Output that cannot be written stops nothing else: `report` is how the report fared.
    pub fn apply(&self, totals: &Totals, report: Result<()>) -> u8 {
        let totals = &with_built_ins(totals);
        let tables = self.print_counters.iter().try_for_each(|group| {
            let id = group_id(&totals.total, group);
            names::warn_of_missing_group(&totals.total, &id);
            print(&table(group, &id, &totals.total))
        });
        let json = self.counters_json.as_ref().map_or(Ok(()), |path| json::write(path, totals));
        let mut code = 0;
        for error in [report, tables, json].into_iter().filter_map(Result::err) {
            console::show_error(&error);
            code = 1;
        }
        if totals.state.is_some_and(|state| state != State::Succeeded) {
            return 1;
        }
        for failure in self.fail_if.iter().filter_map(|check| check.failure(&totals.total)) {
            console::line("ERROR", "streamrun", failure);
            code = FAILED_CHECK;
        }
        code
    }
}

/// Hadoop's counters come from tasks, so a job that succeeded with no map lacks them. They are 0.
fn with_built_ins(totals: &Totals) -> Totals {
    let mut totals = totals.clone();
    let has_maps = totals.total.get(builtin::TASK, "MAP_INPUT_RECORDS").is_some();
    if totals.state == Some(State::Succeeded) && !has_maps {
        builtin::counts().for_each(|(group, name)| totals.total.add(group, name, 0));
    }
    totals
}

pub fn mention_no_marker(output: &str) {
    let output = console::printable(output);
    console::notice(
        "no marker",
        format!("{output} gets no _SUCCESS, since the job does not pass --fail-if"),
    );
}

pub fn check_writable(option: &str, path: &Path) -> Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    anyhow::ensure!(
        folder.is_dir() && !path.is_dir(),
        diagnostic!("{option} cannot write {}", path.display())
            .hint("name a file in a folder that exists")
    );
    Ok(())
}

/// Writes to standard output. A reader that has gone (`| head`) is no error.
pub fn print(text: &str) -> Result<()> {
    let text = console::safe_for(&io::stdout(), text.as_bytes());
    match io::stdout().write_all(&text).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

pub fn all_tables(counters: &Counters) -> String {
    counters
        .in_order()
        .iter()
        .map(|(id, _)| table(builtin::group_display(id).trim_end(), id, counters))
        .collect()
}

pub fn user_tables(counters: &Counters) -> String {
    let groups = counters.in_order().into_iter().filter(|(id, _)| builtin::group(id).is_none());
    groups.map(|(id, _)| table(id, id, counters)).collect()
}

fn table(heading: &str, id: &str, counters: &Counters) -> String {
    let group =
        counters.in_order().into_iter().find(|(group, _)| *group == id).map(|(_, names)| names);
    let row = |(name, value): (&str, i64)| {
        (console::printable(&builtin::counter_display(id, name)), with_commas(value.into()))
    };
    let rows: Vec<_> = group.unwrap_or_default().into_iter().map(row).collect();
    let names = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let values = rows.iter().map(|(_, value)| value.len()).max().unwrap_or(0);
    let lines = rows.iter().map(|(name, value)| format!("  {name:names$}  {value:>values$}\n"));
    [format!("[{}]\n", console::printable(heading))].into_iter().chain(lines).collect()
}

/// Such as `1 attempt` and `2,000 attempts`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", with_commas(count as i128), if count == 1 { "" } else { "s" })
}

pub fn with_commas(number: i128) -> String {
    let digits = number.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0 { "-" } else { "" }, groups.join(","))
}
