//! Brings a shipped file, folder or archive from its store into the job's workspace.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::shipment::Shipment;
use super::unpack;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::supervisor::Supervisor;
use crate::driver::storage::{Entry, Kind, Location};

/// A copy looks for a signal after this many bytes.
const COPY_STEP: u64 = 16 << 20;

/// Copies or unpacks the shipment to `target`, which lies in `workspace`.
pub fn fetch(
    shipment: &Shipment,
    target: &Path,
    workspace: &Path,
    supervisor: &Supervisor,
) -> Result<()> {
    let source = &shipment.source;
    let Some(format) = unpack::Format::of(source.location.path()).filter(|_| shipment.is_archive)
    else {
        return copy(source, target, workspace, supervisor);
    };
    // Opening a named pipe would block, and no signal would end the wait.
    ensure!(source.status.is_file(), "it is named like an archive, but is not a regular file");
    if let Some(archive) = source.location.local_path() {
        return format.unpack(&archive, target, supervisor);
    }
    // The zip reader seeks, so it needs a local file.
    let archive = tempfile::NamedTempFile::new_in(workspace)?;
    copy_file(source, archive.path(), supervisor)?;
    format.unpack(archive.path(), target, supervisor)
}

fn copy(source: &Entry, target: &Path, workspace: &Path, supervisor: &Supervisor) -> Result<()> {
    supervisor.check()?;
    let path = &source.location;
    match &source.status.kind {
        Kind::File => copy_file(source, target, supervisor).with_context(|| path.to_string()),
        Kind::Folder => copy_folder(path, target, workspace, supervisor),
        Kind::Special => bail!("{path} is neither a file nor a folder"),
        Kind::BrokenLink => bail!("{path}: No such file or directory"),
        Kind::Refused(reason) => bail!((**reason).clone()),
    }
}

fn copy_folder(
    source: &Location,
    target: &Path,
    workspace: &Path,
    supervisor: &Supervisor,
) -> Result<()> {
    ensure!(
        source.local_path().is_none_or(|folder| !workspace.starts_with(folder)),
        diagnostic!("it holds the temporary folder").hint("give --tmp-dir a folder outside it")
    );
    fs::create_dir(target)?;
    let copy_child =
        |child: &Entry| copy(child, &target.join(child.location.name()), workspace, supervisor);
    source.list()?.iter().try_for_each(copy_child)
}

fn copy_file(source: &Entry, target: &Path, supervisor: &Supervisor) -> Result<()> {
    let (mut reader, mut target) = (source.open_whole()?, File::create(target)?);
    while reader.copy_to(&mut target, COPY_STEP)? == COPY_STEP {
        supervisor.check()?;
    }
    Ok(())
}
