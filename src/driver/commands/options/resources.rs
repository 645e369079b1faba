//! The options that limit how much of this machine a job uses.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use crate::driver::base::os;
use crate::driver::hadoop::conf::parse_size;
use crate::driver::job::Resources;
use crate::driver::storage;

/// The memory that is assumed if the system does not report its size.
const USUAL_MEMORY: u64 = 4 << 30;
/// The most files that the driver holds open for each running task.
const FILES_FOR_A_TASK: u64 = 14;
/// The files that the driver holds open however many tasks run.
const FILES_FOR_THE_JOB: u64 = 10;

#[derive(clap::Args)]
pub struct ResourceOptions {
    /// Memory for the shuffle, such as 512M [default: half of the machine's or container's memory]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,

    /// How many tasks run at once [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// Where spills and the tasks' folders go [default: $TMPDIR or /tmp]
    #[arg(long, value_name = "DIR")]
    tmp_dir: Option<PathBuf>,
}

impl ResourceOptions {
    /// Fills in the defaults, and lowers the number of threads to what `ulimit -n` allows.
    pub fn resolve(&self) -> Result<Resources> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let files = rustix::process::getrlimit(rustix::process::Resource::Nofile)
            .current
            .unwrap_or(u64::MAX);
        let most_threads = files.saturating_sub(FILES_FOR_THE_JOB) / FILES_FOR_A_TASK;
        Ok(Resources {
            memory: self
                .memory
                .unwrap_or_else(|| os::memory().unwrap_or(USUAL_MEMORY) / 2)
                .try_into()
                .unwrap_or(usize::MAX),
            threads: self.threads.map_or_else(cores, usize::from).min(most_threads.max(1) as usize),
            temporary: storage::absolute(self.tmp_dir.clone().unwrap_or_else(std::env::temp_dir))?,
        })
    }
}
