//! The output folder appears whole or not at all: it is built in a hidden sibling, and renamed.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Output;
use crate::driver::failure::{Failure, IO_AT_SUBMISSION};
use crate::driver::os;
use crate::driver::task::process::{Supervisor, remove};

const ATTEMPTS: &str = "_temporary/1/_temporary";

pub struct Staging<'a> {
    output: &'a Output,
    folder: PathBuf,
}

impl<'a> Staging<'a> {
    pub fn new(output: &'a Output, supervisor: &Supervisor) -> Result<Self> {
        let make = || {
            let parent = output.folder.parent().unwrap_or(&output.folder);
            fs::create_dir_all(parent)?;
            let folder = supervisor.make_folder(parent, ".streamrun-", 0o777)?;
            fs::create_dir_all(folder.join(ATTEMPTS))?;
            io::Result::Ok(Self { output, folder })
        };
        make().map_err(|error| {
            IO_AT_SUBMISSION.because(format!(
                "cannot create {}: {error}\nhint: give -output another path",
                output.folder.display()
            ))
        })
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
            Failure::Refusal.because(format!("cannot commit the task's output: {error:#}"))
        })
    }

    /// If `replaces`, an earlier output changes places with this one, and goes with the staging folder.
    pub fn publish(&self, replaces: bool) -> Result<()> {
        remove(&self.folder.join("_temporary"));
        if self.output.marks_success {
            File::create(self.folder.join("_SUCCESS")).context("cannot write _SUCCESS")?;
        }
        let target = &self.output.folder;
        match os::rename_new(&self.folder, target) {
            Err(_) if self.output.exists() && !replaces => {
                return Err(self
                    .output
                    .is_taken()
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
                "two tasks wrote a side file called {:?}, and Hadoop would keep only one\nhint: put $mapreduce_task_partition in its name",
                entry.file_name()
            ),
            _ => {}
        }
    }
    Ok(())
}
