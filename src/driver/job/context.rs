//! What the attempts of a running job share.

use std::path::Path;

use anyhow::Result;

use super::observer::Observer;
use super::spec::JobSpec;
use crate::driver::base::ids::JobId;
use crate::driver::base::supervisor::Supervisor;
use crate::driver::shuffle::Shuffle;
use crate::driver::storage::Committer;
use crate::driver::task::cache::Links;

pub struct Job<'a> {
    pub id: &'a JobId,
    pub spec: &'a JobSpec,
    pub supervisor: &'a Supervisor,
    pub committer: &'a dyn Committer,
    pub workspace: &'a Path,
    pub links: &'a Links,
    /// This is `None` in a map-only job.
    pub shuffle: Option<&'a Shuffle<'a>>,
    pub observer: &'a dyn Observer,
    pub pipe_size: usize,
}

/// Is told what share of its input a task has read. It fails if the job has been stopped.
pub type ProgressFn<'a> = &'a (dyn Fn(f64) -> Result<()> + Sync);
