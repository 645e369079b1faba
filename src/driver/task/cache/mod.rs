//! Shipped files and archives. Tasks get links to private copies, so whatever a task does,
//! the user's own files stay as they are.

mod fetch;
mod local;
mod shipment;
mod unpack;
mod watched;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::fetch::fetch;
pub use self::shipment::{Shipment, shipments};
use super::process::Command;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::supervisor::Supervisor;
use crate::driver::task::bundled::{BUNDLED, bundled_task};

const READ_AND_RUN: u32 = 0o555;

/// The names in a task's folder, and what they point to.
pub struct Links(Vec<(String, PathBuf)>);

impl Links {
    /// Copies or unpacks each shipment under `workspace`. Each has a folder of its own, as in
    /// YARN's cache, so a script does not find its neighbours beside its real path.
    pub fn prepare<'a>(
        shipments: &[Shipment],
        commands: impl Iterator<Item = &'a Command>,
        workspace: &Path,
        supervisor: &Supervisor,
    ) -> Result<Self> {
        let mut links = Vec::new();
        for (index, shipment) in shipments.iter().enumerate() {
            let folder = workspace.join(format!("cache-{index}"));
            let target = folder.join(shipment.source.location.name());
            fs::create_dir(&folder)?;
            let made = fetch(shipment, &target, workspace, supervisor);
            unless_interrupted(made.and_then(|()| seal(&target, supervisor)), supervisor)
                .with_context(|| format!("cannot ship {}", shipment.source.location))?;
            links.push((shipment.name.clone(), target));
        }
        for command in commands {
            let is_wanted =
                |task: &&str| command.mentions(task) && !links.iter().any(|(name, _)| name == task);
            let wanted: Vec<_> = BUNDLED.into_iter().filter(is_wanted).collect();
            links.extend(
                wanted.into_iter().filter_map(|task| Some((task.to_owned(), bundled_task(task)?))),
            );
        }
        Ok(Self(links))
    }

    pub fn make_in(&self, folder: &Path) -> Result<()> {
        Ok(self.0.iter().try_for_each(|(name, target)| symlink(target, folder.join(name)))?)
    }

    /// Under `-jt local`, this makes the links in the user's folder for as long as the job runs.
    /// A file that is already there stays.
    pub fn lend_to(&self, folder: &Path, supervisor: &Supervisor) -> Result<()> {
        for (name, target) in
            self.0.iter().filter(|(name, target)| bundled_task(name).as_ref() != Some(target))
        {
            let link = folder.join(name);
            unless_interrupted(local::lend(&link, target, supervisor), supervisor)
                .with_context(|| format!("cannot link {} for -jt local", link.display()))?;
        }
        Ok(())
    }
}

/// If a signal has arrived, it is reported in place of the result of the interrupted work.
fn unless_interrupted(result: Result<()>, supervisor: &Supervisor) -> Result<()> {
    supervisor.signal().map_or(result, |signal| {
        Err(diagnostic!("the driver received signal {signal}").exit_code(128 + signal).into())
    })
}

/// Makes each file read-only and executable. A link is never followed.
fn seal(path: &Path, supervisor: &Supervisor) -> Result<()> {
    supervisor.check()?;
    let kind = path.symlink_metadata()?.file_type();
    if kind.is_file() {
        fs::set_permissions(path, fs::Permissions::from_mode(READ_AND_RUN))?;
    } else if kind.is_dir() {
        path.read_dir()?.try_for_each(|entry| seal(&entry?.path(), supervisor))?;
    }
    Ok(())
}
