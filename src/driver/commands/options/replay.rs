//! The options that run a single task, in order to debug it.

use anyhow::{Result, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::ids::TaskName;
use crate::driver::base::terminal;
use crate::driver::job::spec::ReplayMode;

#[derive(clap::Args)]
pub struct ReplayOptions {
    /// Run one task and show its output; for a reducer the maps run first
    #[arg(long, value_name = "TASK", value_parser = TaskName::parse)]
    only_task: Option<TaskName>,

    /// With --only-task, find the first record on which the task fails
    #[arg(long, conflicts_with = "show_input")]
    find_record: bool,

    /// With --only-task, print what the task would read, and do not run it
    #[arg(long)]
    show_input: bool,
}

impl ReplayOptions {
    /// The task to run alone, if there is one, and what to do with it.
    pub fn resolve(&self) -> Result<Option<(TaskName, ReplayMode)>> {
        let Some(task) = self.only_task else {
            let option = if self.find_record { "--find-record" } else { "--show-input" };
            ensure!(
                !self.find_record && !self.show_input,
                diagnostic!("{option} works on a single task")
                    .hint("name the task, as in --only-task m_0 or --only-task r_0")
            );
            return Ok(None);
        };
        let mode = match (self.find_record, self.show_input) {
            (true, _) => ReplayMode::FindRecord,
            (_, true) => ReplayMode::ShowInput,
            _ if terminal::is_in_foreground() => ReplayMode::Interactive,
            _ => ReplayMode::Run,
        };
        Ok(Some((task, mode)))
    }
}
