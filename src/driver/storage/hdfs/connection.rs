//! Calls to a name node, with their time limits and retries.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileWriter;
use hdfs_native::{Client, ClientBuilder, HdfsError, WriteOptions};

use super::error;
use super::settings::Settings;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::hadoop::conf::{CONF_DIR, user_name};
use crate::driver::storage::remote::runtime;

/// A name node that has answered before gets this long to come back.
const PATIENCE: Duration = Duration::from_secs(5);
/// A standby name node gets this long to take over.
const FAILOVER_PATIENCE: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(200);

pub struct Connection {
    pub client: Client,
    pub settings: Settings,
    pub prefix: String,
    /// Until this is set, a failure more likely means a wrong address than a passing fault.
    has_answered: AtomicBool,
}

impl Connection {
    /// Nothing is sent before the first call.
    pub fn new(settings: Settings) -> Result<Self> {
        let prefix = format!("hdfs://{}", settings.authority);
        let mut builder = ClientBuilder::new()
            .with_url(format!("hdfs://{}", settings.address))
            // The settings hold the files of HADOOP_CONF_DIR already.
            .with_config_dir("/dev/null")
            .with_config(&settings.properties)
            .with_io_runtime(runtime::get()?.handle().clone());
        if !settings.uses_kerberos {
            builder = builder.with_user(user_name());
        }
        let client = builder.build().map_err(|error| {
            diagnostic!("cannot use {prefix}: {}", error::reason(&error))
                .hint(format!("check the URI, and the settings in {CONF_DIR}"))
        })?;
        Ok(Self { client, settings, prefix, has_answered: AtomicBool::new(false) })
    }

    pub fn uri(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    /// Makes a request about `path`. It may be made again after the name node has carried it out.
    pub async fn call<T, F>(&self, path: &str, request: impl Fn() -> F) -> io::Result<T>
    where
        F: Future<Output = hdfs_native::Result<T>>,
    {
        self.retry(request).await.map_err(|error| error::to_io(&error, &self.uri(path)))
    }

    async fn retry<T, F>(&self, request: impl Fn() -> F) -> hdfs_native::Result<T>
    where
        F: Future<Output = hdfs_native::Result<T>>,
    {
        // The client tries a silent name node twice before it turns to the next one.
        let (limit, patience) = match self.settings.can_fail_over {
            true => (self.settings.rpc_timeout() * 3, FAILOVER_PATIENCE),
            false => (self.settings.rpc_timeout(), PATIENCE),
        };
        let mut first_failure = None;
        loop {
            let answer = runtime::within(limit, async { Ok(request().await) }).await;
            let result = answer.unwrap_or_else(|silence| Err(silence.into()));
            if !result.as_ref().is_err_and(error::is_transient) {
                self.has_answered.store(true, Ordering::Relaxed);
                return result;
            }
            let waited = first_failure.get_or_insert_with(Instant::now).elapsed();
            if waited > patience || !self.has_answered.load(Ordering::Relaxed) {
                return result;
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub async fn status(&self, path: &str) -> io::Result<Option<FileStatus>> {
        match self.call(path, || self.client.get_file_info(path)).await {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            status => status.map(Some),
        }
    }

    /// The entries of a folder that are `wanted`, by name. A file is listed under an empty name.
    pub async fn list(
        &self,
        folder: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> io::Result<Vec<(String, FileStatus)>> {
        let (mut listed, mut entries) = (Vec::new(), self.client.list_status_iter(folder, false));
        let mut restarts = 0;
        // The time limit is for each page, however many there are. A listing that fails cannot go
        // on, so it starts again once the name node answers.
        loop {
            let next = async { Ok(entries.next().await.transpose()) };
            let next = runtime::within(self.settings.rpc_timeout() * 3, next).await;
            match next.unwrap_or_else(|silence| Err(silence.into())) {
                Ok(None) => return Ok(listed),
                Ok(Some(status)) => {
                    let name = status.path[folder.len()..].trim_start_matches('/');
                    if name.is_empty() || wanted(name) {
                        listed.push((name.to_owned(), status));
                    }
                }
                Err(error) if error::is_transient(&error) && restarts < 3 => {
                    self.status(folder).await?;
                    (listed, entries) = (Vec::new(), self.client.list_status_iter(folder, false));
                    restarts += 1;
                }
                Err(error) => return Err(error::to_io(&error, &self.uri(folder))),
            }
        }
    }

    /// Creates or replaces a file that no other program has a name for.
    pub async fn create(&self, path: &str, makes_parents: bool) -> io::Result<FileWriter> {
        let options = WriteOptions::default().overwrite(true).create_parent(makes_parents);
        self.call(path, || self.client.create(path, &options)).await
    }

    pub async fn make_folder(&self, path: &str, makes_parents: bool) -> io::Result<()> {
        self.call(path, || self.client.mkdirs(path, 0o777, makes_parents)).await
    }

    /// Returns whether there was anything to remove.
    pub async fn remove(&self, path: &str, is_recursive: bool) -> io::Result<bool> {
        self.call(path, || self.client.delete(path, is_recursive)).await
    }

    pub async fn rename(&self, from: &str, to: &str, may_replace: bool) -> io::Result<()> {
        let tries = AtomicUsize::new(0);
        let request = || {
            tries.fetch_add(1, Ordering::Relaxed);
            self.client.rename(from, to, may_replace)
        };
        match self.retry(request).await {
            // An earlier try moved the file, and its answer was lost.
            Err(HdfsError::FileNotFound(_))
                if tries.load(Ordering::Relaxed) > 1 && self.status(to).await?.is_some() =>
            {
                Ok(())
            }
            result => result.map_err(|error| error::to_io(&error, &self.uri(to))),
        }
    }
}

pub fn text(path: &Path) -> io::Result<&str> {
    path.to_str().ok_or_else(|| {
        io::Error::other(diagnostic!("{path:?} is not UTF-8, as HDFS requires").hint("rename it"))
    })
}
