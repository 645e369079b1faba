//! Trial runs, for `check` and `--only-task`. A trial writes into a temporary folder, from which its
//! records are read back.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::records;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::supervisor::{Supervisor, remove};
use crate::driver::format::input::{Split, is_hidden};
use crate::driver::job;
use crate::driver::job::spec::JobSpec;
use crate::driver::job::stats::{JobStats, State};
use crate::driver::job::{Purpose, Resources};
use crate::driver::storage::{Entry, Location};
use crate::driver::view::display::{Display, Style};

/// Runs trials, and owns the temporary folder that holds their output.
pub struct TrialRunner<'a> {
    pub resources: &'a Resources,
    supervisor: Supervisor,
    folder: PathBuf,
    runs: Cell<usize>,
}

/// A finished trial. Its output is removed when it is dropped.
pub struct Trial<'a> {
    pub stats: JobStats,
    runner: &'a TrialRunner<'a>,
    folder: PathBuf,
}

impl<'a> TrialRunner<'a> {
    pub fn new(resources: &'a Resources) -> Result<Self> {
        let supervisor = Supervisor::start()?;
        let folder = supervisor.make_workspace(&resources.temporary)?.to_owned();
        Ok(Self { resources, supervisor, folder, runs: Cell::new(0) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The `-output` for a trial. All trials share it, so that tasks see the same value each time.
    pub fn output(&self) -> String {
        format!("file:{}/out", self.folder.display())
    }

    pub fn run(&self, spec: &JobSpec, style: Style) -> Result<Trial<'_>> {
        let stats = job::run(spec, self.resources, Purpose::Trial, &mut Display::new(style))?.stats;
        self.check_interrupt()?;
        let folder = self.folder.join(self.runs.replace(self.runs.get() + 1).to_string());
        if stats.summary.state == State::Succeeded {
            std::fs::rename(self.folder.join("out"), &folder)?;
        }
        Ok(Trial { stats, runner: self, folder })
    }

    /// Fails if the user has interrupted the command.
    pub fn check_interrupt(&self) -> Result<()> {
        self.interrupt_checker()()
    }

    /// [`Self::check_interrupt`], in a form that threads can share.
    pub fn interrupt_checker(&self) -> impl Fn() -> Result<()> + Sync {
        let supervisor = &self.supervisor;
        let interrupted =
            |signal: u8| Err(diagnostic!("interrupted").exit_code(128 + signal).into());
        move || supervisor.signal().map_or(Ok(()), interrupted)
    }
}

impl Trial<'_> {
    pub fn succeeded(&self) -> bool {
        self.stats.summary.state == State::Succeeded
    }

    /// The splits of the part files, for [`records::read`].
    fn splits(&self) -> Result<Vec<Split>> {
        let parts = Location::local(&self.folder)?.list()?.into_iter().filter(is_part);
        records::plan(&Vec::from_iter(parts.map(|part| Arc::new(part.with_version()))))
    }

    /// The splits of the part files and of the side files, at any depth.
    pub fn splits_with_side_files(&self) -> Result<Vec<Split>> {
        let (mut folders, mut files) = (vec![Location::local(&self.folder)?], Vec::new());
        while let Some(folder) = folders.pop() {
            for entry in folder.list()?.into_iter().filter(|entry| !is_hidden(&entry.location)) {
                if entry.status.is_file() {
                    files.push(Arc::new(entry.with_version()));
                } else if entry.status.is_folder() && !entry.location.path().is_symlink() {
                    folders.push(entry.location);
                }
            }
        }
        records::plan(&files)
    }

    /// Visits each record of each part, as a line of text.
    pub fn each_record(&self, visit: records::Visit) -> Result<()> {
        let check = self.runner.interrupt_checker();
        self.splits()?.iter().try_for_each(|split| records::read(split, visit, &check))
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        remove(&self.folder);
    }
}

fn is_part(entry: &Entry) -> bool {
    entry.status.is_file() && entry.location.name().as_encoded_bytes().starts_with(b"part-")
}
