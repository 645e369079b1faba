//! The options that print, store and check a job's counters.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Notices;
use crate::driver::hadoop::counters::builtin;
use crate::driver::job::stats::{State, Totals};
use crate::driver::view::counter_names::{group_id, warn_of_missing_group};
use crate::driver::view::counters_json as json;
use crate::driver::view::gate::Check;
use crate::driver::view::tables::table;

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
    pub fn passes(&self, totals: &Totals, notices: &Notices) -> bool {
        let totals = with_built_ins(totals);
        self.fail_if.iter().all(|check| check.failure(&totals.total, notices).is_none())
    }

    /// Returns the exit code. A failed job's comes first, and its partial counters are not checked.
    /// Output that cannot be written stops nothing else: `report` is how the report fared.
    pub fn apply(&self, totals: &Totals, report: Result<()>, notices: &Notices) -> u8 {
        let totals = &with_built_ins(totals);
        let tables = self.print_counters.iter().try_for_each(|group| {
            let id = group_id(&totals.total, group);
            warn_of_missing_group(&totals.total, &id, notices);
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
        for failure in self.fail_if.iter().filter_map(|check| check.failure(&totals.total, notices))
        {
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

pub fn check_writable(option: &str, path: &Path) -> Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    anyhow::ensure!(
        folder.is_dir() && !path.is_dir(),
        diagnostic!("{option} cannot write {}", path.display())
            .hint("name a file in a folder that exists")
    );
    Ok(())
}
