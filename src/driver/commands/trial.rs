//! Trial runs, for `check` and `--only-task`. A trial writes into a temporary folder, from which its
//! records are read back.

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::supervisor::{Supervisor, remove};
use crate::driver::format::input::{Format, Input, Piece, Split};
use crate::driver::format::output::OutputFormat;
use crate::driver::format::record::Sink;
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
    is_sequence: bool,
}

impl<'a> TrialRunner<'a> {
    pub fn new(resources: &'a Resources) -> Result<Self> {
        let supervisor = Supervisor::start()?;
        let folder = supervisor.make_workspace(&resources.temporary)?.to_owned();
        Ok(Self { resources, supervisor, folder, runs: Cell::new(0) })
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
        let is_sequence = matches!(spec.output.format, OutputFormat::Sequence { .. });
        Ok(Trial { stats, runner: self, folder, is_sequence })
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

    /// Visits each record of each part, as a line of text.
    pub fn each_record(&self, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let format =
            if self.is_sequence { Format::Sequence { as_text: true } } else { Format::Text };
        let input = Input::new(format);
        let parts = Location::local(&self.folder)?.list()?.into_iter().filter(is_part);
        let mut lines = Lines { has_keys: self.is_sequence, visit };
        for part in parts {
            let piece = Piece::whole(Arc::new(part));
            input.read(&Split { pieces: vec![piece], order: 0 }, &mut lines, &|_| {
                self.runner.check_interrupt()
            })?;
        }
        Ok(())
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

struct Lines<'a> {
    /// False for text files, whose keys are only byte offsets.
    has_keys: bool,
    visit: &'a mut dyn FnMut(&[u8]) -> Result<()>,
}

impl Sink for Lines<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if self.has_keys {
            (self.visit)(&[key, b"\t", value].concat())
        } else {
            (self.visit)(value)
        }
    }
}
