//! The option that chooses how a job's progress is shown.

use std::io::IsTerminal;

use crate::driver::storage::StorageOptions;
use crate::driver::view::display::Style;

#[derive(clap::Args)]
pub struct LogOptions {
    /// Leave progress and the counters out of the log
    #[arg(long)]
    pub quiet: bool,
}

impl LogOptions {
    pub fn style(&self, storage: &StorageOptions) -> Style {
        let is_dumb = std::env::var_os("TERM").is_some_and(|kind| kind == "dumb");
        // Under `exec`, a program may be reading the log through a terminal.
        let is_parsed = storage.is_under_exec();
        match (self.quiet, std::io::stderr().is_terminal() && !is_dumb && !is_parsed) {
            (true, _) => Style::Quiet,
            (false, true) => Style::Terminal,
            (false, false) => Style::Hadoop,
        }
    }
}
