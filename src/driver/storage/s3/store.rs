//! A bucket as a store.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use anyhow::{Result, ensure};
use object_store::ObjectStoreExt;

use super::bucket::Bucket;
use super::claim::{self, CLAIM};
use super::commit::Uploads;
use super::keys::{Depth, for_each, object_path, usable};
use super::object::Object;
use super::settings::Settings;
use super::upload::{Upload, abort};
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::supervisor::Supervisor;
use crate::driver::hadoop::conf::{Conf, user_name};
use crate::driver::storage::commit::Committer;
use crate::driver::storage::remote::{ReadAhead, runtime};
use crate::driver::storage::status::{Change, Kind, Status};
use crate::driver::storage::store::Store;
use crate::driver::storage::stream::{Reader, Writer};

/// EMR and the old S3N mark a folder with an empty object whose name ends in this.
const OLD_MARKER: &str = "_$folder$";
/// S3 copies no larger object in one request.
const LARGEST_COPY: u64 = 5 << 30;

pub struct S3 {
    name: String,
    /// The scheme and the bucket, as the user wrote them.
    uri_prefix: String,
    identity: String,
    conf: Conf,
    buffer: usize,
    /// The settings are read at the first request, so a store that is only named costs nothing.
    bucket: OnceLock<Result<Arc<Bucket>, Diagnostic>>,
}

impl S3 {
    pub fn new(scheme: &str, name: &str, conf: &Conf, buffer: usize) -> Result<Self> {
        ensure!(
            !name.contains(['@', ':']),
            diagnostic!("an S3 URI holds only a bucket and a path, with no login and no port")
                .hint("put keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL")
        );
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
        ensure!(
            name.starts_with(char::is_alphanumeric) && name.bytes().all(is_plain),
            diagnostic!("{name:?} is not the name of a bucket").hint(format!(
                "write {scheme}://BUCKET/PATH, with no pattern in the bucket's name"
            ))
        );
        Ok(Self {
            name: name.to_owned(),
            uri_prefix: format!("{scheme}://{name}"),
            identity: format!("s3a://{name}"),
            conf: conf.clone(),
            buffer,
            bucket: OnceLock::new(),
        })
    }

    fn bucket(&self) -> io::Result<&Arc<Bucket>> {
        let connect =
            || Bucket::connect(&self.name, &Settings::load(&self.name, &self.conf)?, self.buffer);
        let bucket = self
            .bucket
            .get_or_init(|| connect().map(Arc::new).map_err(|error| Diagnostic::of(&error)));
        bucket.as_ref().map_err(|failure| io::Error::other(failure.clone()))
    }

    fn uri(&self, path: &Path) -> String {
        format!("{}{}", self.uri_prefix, path.display())
    }

    /// All the keys of a file or a folder, with their statuses.
    fn keys_of(&self, path: &Path) -> io::Result<Vec<(String, Status)>> {
        match self.status(path)?.ok_or(ErrorKind::NotFound)? {
            status if status.is_file() => Ok(vec![(key(path)?.to_owned(), status)]),
            _ => runtime::wait(self.bucket()?.list(&prefix(path)?, Depth::All)),
        }
    }

    /// Deletes what [`Self::keys_of`] found, and keeps the folder above `path` in existence.
    fn delete(&self, path: &Path, keys: &[(String, Status)]) -> io::Result<()> {
        let bucket = self.bucket()?;
        // A `_SUCCESS` must not outlast the parts that it stands for.
        let (markers, rest): (Vec<_>, Vec<_>) =
            keys.iter().map(|(key, _)| key).partition(|key| key.ends_with(claim::SUCCESS));
        let (folders, files): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|key| key.ends_with('/'));
        for batch in [markers, files] {
            runtime::wait(for_each(batch, |key| bucket.delete(key)))?;
        }
        // Some servers keep real folders, and remove only an empty one.
        folders.iter().rev().try_for_each(|key| runtime::wait(bucket.delete(key)))?;
        path.parent().map_or(Ok(()), |parent| self.make_folders(parent))
    }

    fn copy(&self, from: &str, status: &Status, to: &str) -> io::Result<()> {
        let bucket = self.bucket()?;
        if status.is_folder() {
            return runtime::wait(bucket.put_marker(to));
        } else if status.length > LARGEST_COPY {
            let mut writer = self.create(&Path::new("/").join(to), true)?;
            writer.copy_from(&mut *self.open(
                &Path::new("/").join(from),
                status,
                0..status.length,
            )?)?;
            return writer.finish().map(drop);
        }
        let (from, to, patience) =
            (object_path(from)?, object_path(to)?, 2 + (status.length >> 26) as u32);
        runtime::wait(async {
            let copied = bucket.call(patience, || bucket.client.copy(&from, &to)).await;
            copied.map_err(|failure| bucket.explain(failure))
        })
    }
}

fn key(path: &Path) -> io::Result<&str> {
    let text = path.to_str().ok_or_else(|| {
        io::Error::other(
            diagnostic!("{path:?} is not UTF-8, as S3's keys must be").hint("rename it"),
        )
    })?;
    Ok(text.trim_matches('/'))
}

/// What the keys in a folder start with.
fn prefix(folder: &Path) -> io::Result<String> {
    Ok(match key(folder)? {
        "" => String::new(),
        key => format!("{key}/"),
    })
}

impl Store for S3 {
    fn uri_prefix(&self) -> &str {
        &self.uri_prefix
    }

    fn identity(&self) -> &str {
        &self.identity
    }

    fn counter_scheme(&self) -> &'static str {
        "S3A"
    }

    fn working_folder(&self) -> io::Result<PathBuf> {
        Ok(Path::new("/user").join(user_name()))
    }

    fn has_hdfs_names(&self) -> bool {
        false
    }

    fn status(&self, path: &Path) -> io::Result<Option<Status>> {
        let find = || {
            let (bucket, key) = (self.bucket()?, key(path)?);
            if !key.is_empty()
                && let Some(file) = runtime::wait(bucket.head(key))?
            {
                return Ok(Some(file));
            }
            let inside = runtime::wait(bucket.list(&prefix(path)?, Depth::First))?;
            Ok((key.is_empty() || !inside.is_empty()).then(|| Status::new(Kind::Folder)))
        };
        find().map_err(|error: io::Error| {
            io::Error::other(Diagnostic::of(&error.into()).context(self.uri(path)))
        })
    }

    fn list(
        &self,
        folder: &Path,
        wanted: &dyn Fn(&OsStr) -> bool,
    ) -> io::Result<Vec<(OsString, Status)>> {
        let prefix = prefix(folder)?;
        let keys = runtime::wait(self.bucket()?.list(&prefix, Depth::Children))?;
        if keys.is_empty() && self.status(folder)?.is_none_or(|status| status.is_file()) {
            return Err(ErrorKind::NotFound.into());
        }
        let entry = |(key, mut status): (String, Status)| {
            let rest = key.strip_prefix(&prefix).filter(|rest| !rest.is_empty())?;
            let name = rest.strip_suffix('/').unwrap_or(rest);
            if let Err(reason) = usable(&format!("{prefix}{name}")) {
                status.kind = Kind::Refused(Box::new(reason));
            }
            let is_shown = name != CLAIM && !(name.ends_with(OLD_MARKER) && status.length == 0);
            (is_shown && wanted(name.as_ref())).then(|| (name.into(), status))
        };
        Ok(keys.into_iter().filter_map(entry).collect())
    }

    fn open(&self, path: &Path, status: &Status, range: Range<u64>) -> io::Result<Box<dyn Reader>> {
        let (bucket, tag) = (self.bucket()?.clone(), status.version.id.clone());
        let (boundaries, version) = (bucket.boundaries.clone(), format!("{path:?} {tag:?}"));
        let object = Object { bucket, path: object_path(key(path)?)?, tag };
        let reader = ReadAhead::new(Arc::new(object), status.length, range, self.buffer);
        Ok(Box::new(reader.sharing(boundaries, version)))
    }

    fn change_since(&self, path: &Path, then: &Status) -> io::Result<Option<Change>> {
        // A listing gives finer times than a HEAD, so only the ETags can be compared.
        let now = runtime::wait(self.bucket()?.head(key(path)?))?;
        Ok(now.filter(|now| now.version.id != then.version.id).map(|_| Change::Replaced))
    }

    fn create(&self, path: &Path, may_replace: bool) -> io::Result<Box<dyn Writer>> {
        if self.status(path)?.is_some_and(|status| !may_replace || status.is_folder()) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let bucket = self.bucket()?.clone();
        Ok(Box::new(NewObject { upload: Upload::new(bucket.clone(), key(path)?)?, bucket }))
    }

    fn append(&self, _: &Path) -> io::Result<Box<dyn Writer>> {
        let refusal = diagnostic!("S3 cannot append to an object");
        Err(io::Error::other(refusal.hint("write a new file in the same folder")))
    }

    fn make_folders(&self, path: &Path) -> io::Result<()> {
        for folder in path.ancestors() {
            match self.status(folder)? {
                Some(status) if status.is_file() => return Err(ErrorKind::NotADirectory.into()),
                Some(_) if folder == path => return Ok(()),
                Some(_) => break,
                None => {}
            }
        }
        runtime::wait(self.bucket()?.put_marker(&prefix(path)?))
    }

    fn remove(&self, path: &Path, is_recursive: bool) -> io::Result<()> {
        if key(path)?.is_empty() {
            let refusal = diagnostic!("the root of a bucket cannot be removed");
            return Err(io::Error::other(refusal.hint("name what is in it")));
        }
        let (keys, prefix) = (self.keys_of(path)?, prefix(path)?);
        if !is_recursive && keys.iter().any(|(key, _)| key.len() > prefix.len()) {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        self.delete(path, &keys)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        if self.status(to)?.is_some() {
            return Err(ErrorKind::AlreadyExists.into());
        } else if to.starts_with(from) {
            return Err(ErrorKind::InvalidInput.into());
        }
        let (mut keys, old, new) = (self.keys_of(from)?, key(from)?, key(to)?);
        keys.sort_by_key(|(key, _)| key.ends_with(claim::SUCCESS));
        for (key, status) in &keys {
            self.copy(key, status, &key.replacen(old, new, 1))?;
        }
        self.delete(from, &keys)
    }

    /// As in S3A, this does nothing.
    fn set_modified(&self, _: &Path, _: SystemTime) -> io::Result<()> {
        Ok(())
    }

    /// As in S3A, this does nothing.
    fn set_mode(&self, _: &Path, _: u32) -> io::Result<()> {
        Ok(())
    }

    fn is_unfinished_output(&self, folder: &Path) -> io::Result<bool> {
        runtime::wait(claim::is_unfinished(self.bucket()?, &prefix(folder)?))
    }

    fn committer<'a>(
        &self,
        folder: &Path,
        _: &'a Supervisor,
        workspace: &Path,
        _: bool,
    ) -> Result<Box<dyn Committer + 'a>> {
        Ok(Box::new(Uploads::new(
            self.bucket()?.clone(),
            self.uri(folder),
            prefix(folder)?,
            workspace,
        )?))
    }
}

/// An object that appears as soon as it is finished.
struct NewObject {
    bucket: Arc<Bucket>,
    upload: Upload,
}

impl Write for NewObject {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.upload.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Writer for NewObject {
    fn finish(self: Box<Self>) -> io::Result<u64> {
        let (pending, length) = self.upload.finish()?;
        runtime::wait(pending.complete(&self.bucket)).map(|()| length).inspect_err(|_| {
            let _ = runtime::clean_up(abort(&self.bucket, &pending.path, &pending.id));
        })
    }
}
