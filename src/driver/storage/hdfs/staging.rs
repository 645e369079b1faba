//! The output folder appears whole or not at all: it is built in a hidden sibling, and renamed.
//!
//! ```text
//! .streamrun-ID/lease           an empty file that the job keeps open
//!               ATTEMPT         the part that an attempt is writing
//!               new/            the committed files; this becomes the output
//!               old-NAME/       the output that --overwrite has moved aside
//! ```
//!
//! The name node lets no other client open `lease` until its holder has been silent for a minute.
//! That is how a later job knows that the folder of a killed job may be removed. Nothing here makes
//! a missing parent again, so a job that loses its folder fails, and never publishes a part of it.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use hdfs_native::HdfsError;
use hdfs_native::file::FileWriter;

use super::connection::{Connection, text};
use super::write::{OpenFile, unique_name};
use crate::driver::base::diagnostic::{Diagnostic, IO_AT_SUBMISSION, RetryPolicy, diagnostic};
use crate::driver::base::supervisor::Supervisor;
use crate::driver::storage::commit::Committer;
use crate::driver::storage::location::{Entry, Location};
use crate::driver::storage::remote::runtime::{self, clean_up, wait};
use crate::driver::storage::stream::{Writer, diagnostic_in};

const PREFIX: &str = ".streamrun-";
const OLD: &str = "old-";

pub struct Staging<'a> {
    connection: Arc<Connection>,
    output: String,
    folder: String,
    _lease: FileWriter,
    /// Tasks write side files on this machine. This gathers them, and publishes them at
    /// `side_folder`, from which they are uploaded.
    side_files: Box<dyn Committer + 'a>,
    side_folder: Location,
    /// The name of each attempt's part, from when it is finished until it is committed.
    finished_parts: Mutex<HashMap<String, String>>,
}

impl<'a> Staging<'a> {
    pub fn new(
        connection: &Arc<Connection>,
        output: &str,
        supervisor: &'a Supervisor,
        workspace: &Path,
    ) -> Result<Self> {
        let side_folder = Location::local(workspace.join("side-files"))?;
        let side_files =
            side_folder.store().committer(side_folder.path(), supervisor, workspace, false)?;
        let folder = format!("{}/{PREFIX}{}", split(output).0, unique_name());
        let cannot_create = |error: io::Error| {
            let failure = Diagnostic::of(&error.into());
            let cure = failure.hint.clone().unwrap_or_else(|| "give -output another path".into());
            let context = format!("cannot create {}", connection.uri(output));
            failure.context(context).hint(cure).exit_code(IO_AT_SUBMISSION)
        };
        let lease = wait(connection.create(&format!("{folder}/lease"), true));
        let staging = Self {
            _lease: lease.map_err(cannot_create)?,
            connection: connection.clone(),
            output: output.to_owned(),
            folder,
            side_files,
            side_folder,
            finished_parts: Mutex::default(),
        };
        wait(connection.make_folder(&staging.path("new"), false)).map_err(cannot_create)?;
        Ok(staging)
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder)
    }

    /// HDFS cannot exchange two folders, so there is no output between the two renames. Returns
    /// false if another job has put its output there in the meantime.
    async fn replace(&self) -> io::Result<bool> {
        let (connection, output) = (&self.connection, &self.output);
        let old = self.path(&format!("{OLD}{}", split(output).1));
        connection.remove(&old, true).await?;
        match connection.rename(output, &old, false).await {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        let moved = self.move_into_place().await;
        if moved.is_err() {
            let _ = connection.rename(&old, output, false).await;
        }
        moved
    }

    /// Returns false if something is at the output's path.
    async fn move_into_place(&self) -> io::Result<bool> {
        match self.connection.rename(&self.path("new"), &self.output, false).await {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            moved => moved.map(|()| true),
        }
    }

    /// Copies the side files in the local folder `from` to the folder `to`.
    fn upload(&self, from: &Location, to: &str) -> Result<()> {
        for entry in from.list()? {
            let Entry { location, status } = &entry;
            let path = format!("{to}/{}", text(location.name().as_ref())?);
            ensure!(
                wait(self.connection.status(&path))?.is_none(),
                diagnostic!("the side file {:?} has the name of a part", location.name())
                    .hint("give it another name")
            );
            if status.is_folder() && !status.is_link {
                wait(self.connection.make_folder(&path, false))?;
                self.upload(location, &path)?;
            } else {
                ensure!(status.is_file(), "HDFS cannot hold the side file {:?}", location.name());
                self.put(&path, Some(&entry))?;
            }
        }
        Ok(())
    }

    /// Writes a copy of `source`, or an empty file. No further attempt follows if this fails, so it
    /// tries again by itself.
    fn put(&self, path: &str, source: Option<&Entry>) -> Result<()> {
        let write = || {
            let mut writer = Box::new(OpenFile::create(&self.connection, path.to_owned())?);
            if let Some(source) = source {
                writer.copy_from(&mut *source.open_whole()?)?;
            }
            writer.finish().map(drop)
        };
        let may_pass = |error: &io::Error| {
            diagnostic_in(error).is_some_and(|failure| failure.policy == RetryPolicy::Retry)
        };
        let retry = |error| if may_pass(&error) { write() } else { Err(error) };
        write().or_else(retry).or_else(retry).map_err(|error| self.explain(error))
    }

    fn explain(&self, error: io::Error) -> anyhow::Error {
        if error.kind() != ErrorKind::NotFound {
            return error.into();
        }
        diagnostic!("{} was removed during the job", self.connection.uri(&self.folder))
            .hint("run the job again, and do not suspend it for more than a minute")
            .abort_job()
            .into()
    }

    /// Removes what killed jobs have left beside the output.
    async fn sweep(&self) -> io::Result<()> {
        let (connection, parent) = (&self.connection, split(&self.output).0);
        let is_staging = |name: &str| {
            let id = name.strip_prefix(PREFIX).unwrap_or_default();
            id.len() == 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let parent = if parent.is_empty() { "/" } else { parent };
        for (_, folder) in connection.list(parent, is_staging).await? {
            let is_abandoned =
                match connection.client.append(&format!("{}/lease", folder.path)).await {
                    Ok(mut lease) => lease.close().await.is_ok(),
                    Err(HdfsError::RPCError(class, _)) => {
                        class.ends_with("RecoveryInProgressException")
                    }
                    Err(_) => false,
                };
            if is_abandoned {
                let _ = discard(connection, &folder.path).await;
            }
        }
        Ok(())
    }
}

impl Committer for Staging<'_> {
    fn side_folder_uri(&self, attempt: &str) -> String {
        self.side_files.side_folder_uri(attempt)
    }

    fn create_part(&self, attempt: &str, name: &str) -> Result<Box<dyn Writer + '_>> {
        // This makes the attempt's side folder. The local part is dropped, and so discarded.
        self.side_files.create_part(attempt, name)?;
        let file = OpenFile::create(&self.connection, self.path(attempt));
        Ok(Box::new(Part {
            file: Box::new(file.map_err(|error| self.explain(error))?),
            attempt: attempt.to_owned(),
            name: name.to_owned(),
            finished_parts: &self.finished_parts,
        }))
    }

    fn commit_attempt(&self, attempt: &str) -> Result<()> {
        self.side_files.commit_attempt(attempt)?;
        let Some(name) = self.finished_parts.lock().unwrap().remove(attempt) else { return Ok(()) };
        let (from, to) = (self.path(attempt), self.path(&format!("new/{name}")));
        wait(self.connection.rename(&from, &to, true))
            .map_err(|error| Diagnostic::of(&self.explain(error)).abort_job().into())
    }

    /// A part that was not committed goes with the staging folder.
    fn clean_up_attempt(&self, attempt: &str) {
        self.side_files.clean_up_attempt(attempt);
    }

    fn publish(
        &self,
        marks_success: bool,
        check_replaceable: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        self.side_files.publish(false, &|| Ok(()))?;
        self.upload(&self.side_folder, &self.path("new"))?;
        if marks_success {
            self.put(&self.path("new/_SUCCESS"), None)?;
        }
        // A signal must not come between a rename and its answer, or between the two of `replace`.
        let runtime = runtime::get()?;
        let mut is_in_place = runtime.block_on(self.move_into_place());
        while !is_in_place.map_err(|error| self.explain(error))? {
            check_replaceable()?;
            is_in_place = runtime.block_on(self.replace());
        }
        let _ = clean_up(self.sweep());
        Ok(())
    }
}

struct Part<'a> {
    file: Box<OpenFile>,
    attempt: String,
    name: String,
    finished_parts: &'a Mutex<HashMap<String, String>>,
}

impl Write for Part<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer for Part<'_> {
    fn finish(self: Box<Self>) -> io::Result<u64> {
        let length = self.file.finish()?;
        self.finished_parts.lock().unwrap().insert(self.attempt, self.name);
        Ok(length)
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        let _ = clean_up(discard(&self.connection, &self.folder));
    }
}

/// Removes a staging folder, unless it holds an old output that no new one has replaced.
async fn discard(connection: &Connection, folder: &str) -> io::Result<()> {
    let names = connection.list(folder, |name| name == "new" || name.starts_with(OLD)).await?;
    if let [_new, (old, _)] = &names[..] {
        let output = format!("{}/{}", split(folder).0, &old[OLD.len()..]);
        if connection.status(&output).await?.is_none() {
            return Ok(());
        }
    }
    connection.remove(folder, true).await.map(drop)
}

/// The folder that holds `path`, without a slash at its end, and the last name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or_default()
}
