//! A job's output on S3, which has no rename.
//!
//! Each file is uploaded under its final key, but the upload is left incomplete, and so unseen.
//! Publishing takes the [`Claim`], deletes the old `_SUCCESS` and then the old files, completes
//! the uploads, and completes that of `_SUCCESS` last.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};

use super::bucket::Bucket;
use super::claim::{CLAIM, Claim, SUCCESS, keys_under};
use super::keys::for_each;
use super::upload::{Pending, Upload, abort};
use crate::driver::base::diagnostic::{Diagnostic, IO_AT_SUBMISSION, diagnostic};
use crate::driver::base::supervisor::remove;
use crate::driver::storage::commit::Committer;
use crate::driver::storage::disk::merge;
use crate::driver::storage::remote::runtime;
use crate::driver::storage::stream::Writer;

/// The local folder, among those of the attempts, that gathers the committed side files.
const COMMITTED: &str = "committed";

pub struct Uploads {
    bucket: Arc<Bucket>,
    uri: String,
    /// The output's key and a slash.
    prefix: String,
    side_folders: PathBuf,
    files: Mutex<Files>,
}

/// The uploads that are neither completed nor aborted.
#[derive(Default)]
struct Files {
    of_attempts: HashMap<String, Pending>,
    committed: Vec<Pending>,
    success: Option<Pending>,
}

impl Uploads {
    /// Starts with the upload of `_SUCCESS`, so that a lack of permission shows before any task runs.
    pub fn new(bucket: Arc<Bucket>, uri: String, prefix: String, workspace: &Path) -> Result<Self> {
        let side_folders = workspace.join("side-files");
        fs::create_dir_all(side_folders.join(COMMITTED))?;
        let started = Upload::new(bucket.clone(), &format!("{prefix}{SUCCESS}"));
        let (success, _) = started.and_then(Upload::finish).map_err(|error| {
            let failure = Diagnostic::of(&error.into());
            failure.context(format_args!("cannot create {uri}")).exit_code(IO_AT_SUBMISSION)
        })?;
        let files = Mutex::new(Files { success: Some(success), ..Files::default() });
        Ok(Self { bucket, uri, prefix, side_folders, files })
    }

    fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Uploads the side files in `folder` under `prefix`. `taken` holds the keys of the parts.
    fn upload_side_files(
        &self,
        folder: &Path,
        prefix: &str,
        taken: &BTreeSet<String>,
    ) -> Result<()> {
        for entry in folder.read_dir()? {
            let path = entry?.path();
            let name = path.file_name().and_then(|name| name.to_str());
            let name = name.with_context(|| format!("the name of {path:?} is not UTF-8"))?;
            let key = format!("{prefix}{name}");
            if path.symlink_metadata()?.is_dir() {
                self.upload_side_files(&path, &format!("{key}/"), taken)?;
            } else if prefix != self.prefix || ![SUCCESS, CLAIM].contains(&name) {
                ensure!(path.is_file(), "the side file {name:?} is not a regular file");
                ensure!(
                    !taken.contains(&key),
                    diagnostic!("the side file {name:?} has the name of a part").hint("rename it")
                );
                let mut upload = Upload::new(self.bucket.clone(), &key)?;
                io::copy(&mut File::open(&path)?, &mut upload)?;
                let (pending, _) = upload.finish()?;
                self.files().committed.push(pending);
            }
        }
        Ok(())
    }

    fn publish_under(
        &self,
        claim: &Claim,
        marks_success: bool,
        check: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let old = runtime::wait(keys_under(&self.bucket, &self.prefix))?;
        if !runtime::wait(async { Ok(claim.inherits(&old).await) })? {
            check()?;
        }
        let files = &mut *self.files();
        let success = files.success.as_ref().filter(|_| marks_success);
        // A signal does not stop this, since that would leave neither output whole.
        let replaced =
            runtime::get()?.block_on(self.replace(claim, old, &files.committed, success));
        replaced.with_context(|| {
            format!("{} may be incomplete until the job is run again", self.uri)
        })?;
        files.committed.clear();
        files.success.take_if(|_| marks_success);
        Ok(())
    }

    async fn replace(
        &self,
        claim: &Claim,
        old: BTreeSet<String>,
        new: &[Pending],
        success: Option<&Pending>,
    ) -> io::Result<()> {
        let (bucket, marker) = (&*self.bucket, format!("{}{SUCCESS}", self.prefix));
        let new_keys = keys_of(new);
        let uploads =
            new.iter().chain(success).map(|file| (file.path.to_string(), file.id.clone()));
        claim.announce(&old | &new_keys, uploads.collect()).await?;
        if old.contains(&marker) {
            bucket.delete(&marker).await?;
        }
        let obsolete =
            old.difference(&new_keys).filter(|&key| ![&marker, &self.prefix].contains(&key));
        for_each(obsolete, |key| async move {
            claim.confirm().await?;
            bucket.delete(key).await
        })
        .await?;
        for_each(new, |file| file.complete(bucket)).await?;
        claim.confirm().await?;
        match success {
            Some(success) => success.complete(bucket).await,
            None if new.is_empty() => bucket.put_marker(&self.prefix).await,
            None => Ok(()),
        }
    }

    fn abort_all(&self, files: impl IntoIterator<Item = Pending>) {
        let (bucket, files) = (&*self.bucket, Vec::from_iter(files));
        // Each batch has its own time limit. The failure that led here is the one to report.
        let _ = files.chunks(256).try_for_each(|batch| {
            runtime::clean_up(for_each(batch, |file| abort(bucket, &file.path, &file.id)))
        });
    }
}

fn keys_of(files: &[Pending]) -> BTreeSet<String> {
    files.iter().map(|file| file.path.to_string()).collect()
}

impl Committer for Uploads {
    fn side_folder_uri(&self, attempt: &str) -> String {
        format!("file:{}", self.side_folders.join(attempt).display())
    }

    fn create_part(&self, attempt: &str, name: &str) -> Result<Box<dyn Writer + '_>> {
        let folder = self.side_folders.join(attempt);
        fs::create_dir(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let upload = Upload::new(self.bucket.clone(), &format!("{}{name}", self.prefix))?;
        let uri = format!("{}/{name}", self.uri);
        Ok(Box::new(Part { upload, uri, attempt: attempt.to_owned(), owner: self }))
    }

    fn commit_attempt(&self, attempt: &str) -> Result<()> {
        let folder = self.side_folders.join(attempt);
        if folder.exists() {
            merge(&folder, &self.side_folders.join(COMMITTED)).map_err(|error| {
                Diagnostic::of(&error).context("cannot commit the task's output").abort_job()
            })?;
        }
        let files = &mut *self.files();
        files.committed.extend(files.of_attempts.remove(attempt));
        Ok(())
    }

    fn clean_up_attempt(&self, attempt: &str) {
        remove(&self.side_folders.join(attempt));
        let part = self.files().of_attempts.remove(attempt);
        self.abort_all(part);
    }

    fn publish(
        &self,
        marks_success: bool,
        check_replaceable: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let parts = keys_of(&self.files().committed);
        self.upload_side_files(&self.side_folders.join(COMMITTED), &self.prefix, &parts)
            .with_context(|| format!("cannot write the side files to {}", self.uri))?;
        let claim = runtime::wait(Claim::acquire(self.bucket.clone(), &self.prefix));
        let claim = Arc::new(claim.with_context(|| format!("cannot claim {}", self.uri))?);
        let renewals = runtime::get()?.spawn(claim.clone().keep_alive());
        let result = self.publish_under(&claim, marks_success, check_replaceable);
        // A claim that stays behind does no harm, since the next job takes it over.
        let _ = runtime::clean_up(claim.release(result.is_ok()));
        renewals.abort();
        result
    }
}

impl Drop for Uploads {
    fn drop(&mut self) {
        let Files { of_attempts, committed, success } = std::mem::take(&mut *self.files());
        self.abort_all(of_attempts.into_values().chain(committed).chain(success));
    }
}

struct Part<'a> {
    upload: Upload,
    uri: String,
    attempt: String,
    owner: &'a Uploads,
}

fn naming(uri: &str, error: io::Error) -> io::Error {
    io::Error::other(Diagnostic::of(&error.into()).context(uri))
}

impl Write for Part<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.upload.write(bytes).map_err(|error| naming(&self.uri, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer for Part<'_> {
    fn finish(self: Box<Self>) -> io::Result<u64> {
        let (pending, length) = self.upload.finish().map_err(|error| naming(&self.uri, error))?;
        self.owner.files().of_attempts.insert(self.attempt, pending);
        Ok(length)
    }
}
