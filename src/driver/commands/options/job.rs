//! The options that change how a job runs on this machine.

use super::site::SiteOptions;
use crate::driver::shuffle::ValueOrder;

#[derive(clap::Args, Clone)]
pub struct JobOptions {
    #[command(flatten)]
    pub site: SiteOptions,

    /// Replace an earlier job's output, once this job has succeeded
    #[arg(long)]
    pub overwrite: bool,

    /// Use every core, for a mapper that takes each record alone and a reducer each key alone
    #[arg(long)]
    pub spread: bool,

    /// Give each key's values in another order than the input's, as a cluster may
    #[arg(long, value_name = "reversed|SEED", value_parser = ValueOrder::parse)]
    pub value_order: Option<ValueOrder>,

    /// Run the combiner this often, as a cluster may [default: 1]
    #[arg(long, value_name = "N")]
    pub combiner_runs: Option<u8>,

    /// Hide your virtualenv and user packages from the tasks, as a cluster's nodes lack them
    #[arg(long)]
    pub no_user_packages: bool,

    /// Pass the tasks' standard error on as it comes, with the task's name before each line
    #[arg(long)]
    pub show_stderr: bool,
}

impl JobOptions {
    /// The options that affect what tasks see, as words for a command that repeats the job.
    pub fn to_words(&self) -> Vec<String> {
        let site = self.site.settings.iter().map(|setting| ("--site", setting.clone()));
        let order = self.value_order.map(|order| ("--value-order", order.to_string()));
        let runs = self.combiner_runs.map(|runs| ("--combiner-runs", runs.to_string()));
        let words =
            site.chain(order).chain(runs).flat_map(|(option, value)| [option.to_owned(), value]);
        words.chain(self.no_user_packages.then(|| "--no-user-packages".to_owned())).collect()
    }
}
