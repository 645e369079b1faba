//! The options that print, store and check a job's counters.

use std::path::PathBuf;

use anyhow::Result;

use super::sources::Sources;
use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::notices::Notices;
use crate::driver::hadoop::counters::builtin;
use crate::driver::job::stats::{State, Totals};
use crate::driver::view::counter_names::{group_id, warn_of_missing_group};
use crate::driver::view::counters_json as json;
use crate::driver::view::gate::Check;
use crate::driver::view::tables::table;

/// The exit code when a `--fail-if` check fails.
pub const FAILED_CHECK: u8 = 2;

#[derive(clap::Args)]
pub struct CounterOptions {
    /// Print a group's counters on standard output (repeatable)
    #[arg(long, value_name = "GROUP")]
    print_counters: Vec<String>,

    /// Write the job's state and counters as JSON; - is standard output
    #[arg(long, value_name = "FILE")]
    counters_json: Option<PathBuf>,

    /// Exit 2 if a comparison holds, such as 'Bad records/* > 1% of MAP_INPUT_RECORDS', or names no counter; NAME? is 0 if absent (repeatable)
    #[arg(long, value_name = "EXPR", value_parser = Check::parse, allow_hyphen_values = true)]
    fail_if: Vec<Check>,
}

impl CounterOptions {
    pub fn is_empty(&self) -> bool {
        self.print_counters.is_empty() && self.counters_json.is_none() && self.fail_if.is_empty()
    }

    /// Checks the file that will be written, so that a mistake shows before a long job starts.
    pub fn validate(&self, sources: &Sources) -> Result<()> {
        let file = self.counters_json.as_ref().filter(|path| path.as_os_str() != "-");
        file.map_or(Ok(()), |path| sources.check_target("--counters-json", path))
    }

    pub fn has_checks(&self) -> bool {
        !self.fail_if.is_empty()
    }

    /// Replaces an earlier job's result in `--counters-json`, so that no script takes it for this job's.
    pub fn supersede(&self, state: Option<State>) -> Result<()> {
        self.counters_json.as_ref().map_or(Ok(()), |path| json::supersede(path, state))
    }

    /// Whether every `--fail-if` check passes. A check that cannot be evaluated fails.
    pub fn passes(&self, totals: &Totals, notices: &Notices) -> bool {
        let totals = with_built_ins(totals);
        self.fail_if.iter().all(|check| check.failure(&totals.total, notices).is_none())
    }

    /// Prints, writes and checks the counters, and returns the exit code. A failed job gives 1, and
    /// its partial counters are not checked. `report` is the result of writing the report: a file
    /// that cannot be written is an error, but does not stop the other steps.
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

/// Built-in counters come from tasks, so a job that succeeded without any map has none. They count as 0.
fn with_built_ins(totals: &Totals) -> Totals {
    let mut totals = totals.clone();
    let has_maps = totals.total.get(builtin::TASK, "MAP_INPUT_RECORDS").is_some();
    if totals.state == Some(State::Succeeded) && !has_maps {
        builtin::counts().for_each(|(group, name)| totals.total.add(group, name, 0));
    }
    totals
}
