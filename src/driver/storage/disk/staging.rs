//! The output folder appears whole or not at all: it is built in a hidden sibling, and renamed.
//!
//! That holds after a crash too. Everything in the hidden folder is synced before the rename, and
//! the rename is synced before an older output is deleted or the job counts as a success.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::io::Errno;

use super::flush::Flusher;
use super::sync::{not_on_disk, sync, sync_tree};
use super::write::PartFile;
use crate::driver::base::diagnostic::{Diagnostic, IO_AT_SUBMISSION, diagnostic};
use crate::driver::base::os;
use crate::driver::base::supervisor::{Supervisor, remove};
use crate::driver::storage::commit::Committer;
use crate::driver::storage::stream::Writer;

const ATTEMPTS: &str = "_temporary/1/_temporary";

pub struct Staging<'a> {
    output: PathBuf,
    supervisor: &'a Supervisor,
    /// The hidden sibling. The supervisor removes it however the job ends.
    folder: PathBuf,
    folder_uri: String,
    /// None for an output that the driver only reads back and deletes, which needs no sync.
    flusher: Option<Flusher>,
    /// How many of the folders above the output this job had to make.
    new_parents: usize,
}

impl<'a> Staging<'a> {
    /// `parent_uri` is the URI of the folder that holds `output`, with no slash at its end.
    pub fn new(
        output: PathBuf,
        parent_uri: &str,
        supervisor: &'a Supervisor,
        is_durable: bool,
    ) -> Result<Self> {
        let parent = output.parent().unwrap_or(&output);
        let new_parents = parent.ancestors().take_while(|up| !up.exists()).count();
        let make_folder = || {
            fs::create_dir_all(parent)?;
            let folder = supervisor.make_folder(parent, ".streamrun-", 0o777)?;
            fs::create_dir_all(folder.join(ATTEMPTS)).map(|()| folder)
        };
        let folder = make_folder().map_err(|error| {
            diagnostic!("cannot create {}: {error}", output.display())
                .hint("give -output another path")
                .exit_code(IO_AT_SUBMISSION)
        })?;
        let folder_uri =
            format!("{parent_uri}/{}", folder.file_name().unwrap_or_default().display());
        let flusher = is_durable.then(Flusher::default);
        let staging = Self { output, supervisor, folder, folder_uri, flusher, new_parents };
        if staging.output_exists() {
            staging.check_movable()?;
        }
        Ok(staging)
    }

    fn output_exists(&self) -> bool {
        self.output.symlink_metadata().is_ok()
    }

    /// Fails if the system would not let the old output be renamed. A rename onto the staging
    /// folder always fails, since that is not empty. But the kernel looks at the target's contents
    /// last, so any other obstacle shows first, and nothing moves.
    fn check_movable(&self) -> Result<()> {
        let error = fs::rename(&self.output, &self.folder).err();
        let (reason, cure) = match error.as_ref().and_then(Errno::from_io_error) {
            Some(Errno::BUSY) => ("it is a mount point", "give -output a new folder inside it"),
            Some(Errno::XDEV) => (
                "it lies in a lower layer of an overlay file system, such as a container's image",
                "give -output another path, or remove it yourself",
            ),
            Some(Errno::PERM) => {
                ("it is another user's, or is marked as immutable", "give -output another path")
            }
            _ => return Ok(()),
        };
        let output = self.output.display();
        bail!(
            diagnostic!("--overwrite will not replace {output}: {reason}, so it cannot be renamed")
                .hint(cure)
                .exit_code(IO_AT_SUBMISSION)
        )
    }

    fn attempt_folder(&self, attempt: &str) -> PathBuf {
        self.folder.join(ATTEMPTS).join(attempt)
    }

    /// The attempts' folders are moved out first, so that the sync need not wait for their removal.
    fn remove_attempts(&self) {
        let (attempts, aside) =
            (self.folder.join("_temporary"), self.folder.with_added_extension("tmp"));
        self.supervisor.remove_at_end(&aside);
        match fs::rename(&attempts, &aside) {
            Ok(()) => self.supervisor.remove_soon(&aside),
            Err(_) => remove(&attempts),
        }
    }

    /// An earlier output changes places with the staging folder, and is removed in its stead.
    fn rename(&self, check_replaceable: &dyn Fn() -> Result<()>) -> Result<()> {
        match os::rename_new(&self.folder, &self.output) {
            Err(_) if self.output_exists() => {
                check_replaceable()?;
                os::exchange(&self.folder, &self.output)
            }
            result => result,
        }
        .with_context(|| format!("cannot create {}", self.output.display()))
    }
}

impl Committer for Staging<'_> {
    fn side_folder_uri(&self, attempt: &str) -> String {
        format!("{}/{ATTEMPTS}/{attempt}", self.folder_uri)
    }

    fn create_part(&self, attempt: &str, name: &str) -> Result<Box<dyn Writer + '_>> {
        let folder = self.attempt_folder(attempt);
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Box::new(PartFile::create(folder.join(name), self.flusher.as_ref())?))
    }

    fn commit_attempt(&self, attempt: &str) -> Result<()> {
        let folder = self.attempt_folder(attempt);
        if !folder.exists() {
            return Ok(());
        }
        merge(&folder, &self.folder).map_err(|error| {
            Diagnostic::of(&error).context("cannot commit the task's output").abort_job().into()
        })
    }

    fn clean_up_attempt(&self, attempt: &str) {
        remove(&self.attempt_folder(attempt));
    }

    fn publish(
        &self,
        marks_success: bool,
        check_replaceable: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        self.remove_attempts();
        if marks_success {
            File::create(self.folder.join("_SUCCESS")).context("cannot write _SUCCESS")?;
        }
        let Some(flusher) = &self.flusher else { return self.rename(check_replaceable) };
        sync_tree(&self.folder, self.supervisor)?;
        flusher.finish().with_context(|| not_on_disk(&self.output))?;
        self.rename(check_replaceable)?;
        let mut parents = self.output.ancestors().skip(1).take(self.new_parents + 1);
        parents.try_for_each(sync).context("the output is in place, but a crash could undo that")
    }
}

/// Moves the files of an attempt's folder into the job's. Two tasks may write the very same file.
pub fn merge(from: &Path, into: &Path) -> Result<()> {
    move_files(from, into, &|source, target| {
        ensure!(
            fs::read(source).ok() == fs::read(target).ok(),
            diagnostic!(
                "two tasks wrote a side file called {:?}, and Hadoop would keep only one",
                source.file_name().unwrap_or_default()
            )
            .hint("put $mapreduce_task_partition in its name")
        );
        Ok(())
    })
}

/// Moves the files of one folder into another. Subfolders of one name are joined. Any other entry
/// whose name is taken stays where it is, and `on_clash` gets its path and the other one's.
pub fn move_files(
    from: &Path,
    into: &Path,
    on_clash: &dyn Fn(&Path, &Path) -> Result<()>,
) -> Result<()> {
    for entry in from.read_dir()? {
        let entry = entry?;
        let (source, target) = (entry.path(), into.join(entry.file_name()));
        match os::rename_new(&source, &target) {
            Ok(()) => {}
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            Err(_) if entry.file_type()?.is_dir() && target.symlink_metadata()?.is_dir() => {
                move_files(&source, &target, on_clash)?
            }
            Err(_) => on_clash(&source, &target)?,
        }
    }
    Ok(())
}
