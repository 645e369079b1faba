//! The output folder appears whole or not at all: it is built in a hidden sibling, and renamed.
//!
//! That holds after a crash too. Everything in the hidden folder is synced before the rename, and
//! the rename is synced before an older output is deleted or the job counts as a success.

use std::fs::{
    File, {self},
};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{Output, PartFile, durable};
use crate::driver::base::diagnostic::{Diagnostic, IO_AT_SUBMISSION, diagnostic};
use crate::driver::base::os;
use crate::driver::base::supervisor::Supervisor;
use crate::driver::base::supervisor::remove;

const ATTEMPTS: &str = "_temporary/1/_temporary";

pub struct Staging<'a> {
    output: &'a Output,
    supervisor: &'a Supervisor,
    folder: PathBuf,
    /// False for an output that the driver only reads back and deletes, which needs no sync.
    is_durable: bool,
    /// How many of the folders above the output this job had to make.
    new_parents: usize,
}

impl<'a> Staging<'a> {
    pub fn new(output: &'a Output, supervisor: &'a Supervisor, is_durable: bool) -> Result<Self> {
        let make = || {
            let parent = output.folder.parent().unwrap_or(&output.folder);
            let new_parents = parent.ancestors().take_while(|up| !up.exists()).count();
            fs::create_dir_all(parent)?;
            let folder = supervisor.make_folder(parent, ".streamrun-", 0o777)?;
            fs::create_dir_all(folder.join(ATTEMPTS))?;
            io::Result::Ok(Self { output, supervisor, folder, is_durable, new_parents })
        };
        let staging = make().map_err(|error| {
            diagnostic!("cannot create {}: {error}", output.folder.display())
                .hint("give -output another path")
                .exit_code(IO_AT_SUBMISSION)
        })?;
        if output.exists() {
            output.check_movable(&staging.folder)?;
        }
        Ok(staging)
    }

    /// Creates a part in an attempt's folder, and that folder.
    pub fn create_part(&self, part: &Path) -> Result<PartFile> {
        let folder = part.with_file_name("");
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        PartFile::create(part, self.is_durable)
    }

    /// Where an attempt puts its part and its side files. It need not exist.
    pub fn attempt_folder(&self, attempt: &str) -> PathBuf {
        self.folder.join(ATTEMPTS).join(attempt)
    }

    pub fn commit(&self, attempt: &str) -> Result<()> {
        let folder = self.attempt_folder(attempt);
        if !folder.exists() {
            return Ok(());
        }
        merge(&folder, &self.folder).map_err(|error| {
            Diagnostic::of(&error).context("cannot commit the task's output").abort_job().into()
        })
    }

    /// If `replaces`, an earlier output changes places with this one, and goes with the staging folder.
    /// Output that has not `passed` its checks gets no `_SUCCESS`.
    pub fn publish(&self, replaces: bool, passed: bool) -> Result<()> {
        remove(&self.folder.join("_temporary"));
        if self.output.marks_success && passed {
            File::create(self.folder.join("_SUCCESS")).context("cannot write _SUCCESS")?;
        }
        if !self.is_durable {
            return self.rename(replaces);
        }
        durable::sync_tree(&self.folder, self.supervisor)?;
        self.rename(replaces)?;
        let mut parents = self.output.folder.ancestors().skip(1).take(self.new_parents + 1);
        parents
            .try_for_each(durable::sync)
            .context("the output is in place, but a crash could undo that")
    }

    fn rename(&self, replaces: bool) -> Result<()> {
        let target = &self.output.folder;
        match os::rename_new(&self.folder, target) {
            Err(_) if self.output.exists() && !replaces => {
                return Err(self
                    .output
                    .already_exists_error(std::iter::empty())
                    .context("another program made the output while this job ran"));
            }
            Err(_) if self.output.exists() => {
                self.output.check_replaceable(std::iter::empty())?;
                os::exchange(&self.folder, target)
            }
            result => result,
        }
        .with_context(|| format!("cannot create {}", target.display()))
    }
}

fn merge(from: &Path, into: &Path) -> Result<()> {
    for entry in from.read_dir()? {
        let entry = entry?;
        let (source, target) = (entry.path(), into.join(entry.file_name()));
        match os::rename_new(&source, &target) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            Err(_) if entry.file_type()?.is_dir() && target.symlink_metadata()?.is_dir() => {
                merge(&source, &target)?
            }
            Err(_) if fs::read(&source).ok() != fs::read(&target).ok() => bail!(
                diagnostic!(
                    "two tasks wrote a side file called {:?}, and Hadoop would keep only one",
                    entry.file_name()
                )
                .hint("put $mapreduce_task_partition in its name")
            ),
            _ => {}
        }
    }
    Ok(())
}
