//! The hidden object that lets only one job at a time publish in a folder.
//!
//! The claim is made, renewed and taken over by conditional puts. It records what its holder is
//! about to change, so that a later job knows which files a killed one has left. That job aborts
//! the recorded uploads, and so a holder that was only paused can no longer make anything appear.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use object_store::path::Path as ObjectPath;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use super::bucket::Bucket;
use super::keys::{Depth, for_each, object_path};
use super::upload::{abort, unique_token};
use crate::driver::base::diagnostic::diagnostic;

pub const CLAIM: &str = "_streamrun-claim";
pub const SUCCESS: &str = "_SUCCESS";
/// A claim that does not change for this long is abandoned.
const LEASE: Duration = Duration::from_secs(12);
const RENEWAL: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(200);

/// What a claim holds.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Record {
    /// This differs in each put, and so does the ETag.
    token: String,
    /// Where `pid` has its meaning: one boot of a machine, and one container.
    machine: Option<String>,
    pid: i32,
    /// The keys that are no finished output, unless `_SUCCESS` stands beside them.
    keys: BTreeSet<String>,
    /// The key and the id of each upload that the holder may complete.
    uploads: Vec<(String, String)>,
}

impl Record {
    /// Whether the holder ran on this machine, and has ended.
    fn is_orphan(&self) -> bool {
        let has_ended = |pid| test_kill_process(pid) == Err(Errno::SRCH);
        self.machine.is_some()
            && self.machine == this_machine()
            && Pid::from_raw(self.pid.max(0)).is_some_and(has_ended)
    }

    /// Whether all that is `present` under `prefix` was left by an unfinished publication.
    fn covers(&self, prefix: &str, present: &BTreeSet<String>) -> bool {
        !present.contains(&format!("{prefix}{SUCCESS}")) && present.is_subset(&self.keys)
    }
}

fn this_machine() -> Option<String> {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
    Some(format!("{} {}", boot.trim(), std::fs::read_link("/proc/self/ns/pid").ok()?.display()))
}

/// The claim's record and its ETag, if there is a claim.
async fn read(bucket: &Bucket, path: &ObjectPath) -> io::Result<Option<(Record, Option<String>)>> {
    let get = || async {
        let reply = bucket.client.get(path).await?;
        Ok((reply.meta.e_tag.clone(), reply.bytes().await?))
    };
    match bucket.call(2, get).await {
        Ok((tag, body)) => Ok(Some((serde_json::from_slice(&body).unwrap_or_default(), tag))),
        Err(failure) if failure.is_absence() => Ok(None),
        Err(failure) => Err(bucket.explain(failure)),
    }
}

/// All the keys under `prefix`, except its claim.
pub async fn keys_under(bucket: &Bucket, prefix: &str) -> io::Result<BTreeSet<String>> {
    let keys = bucket.list(prefix, Depth::All).await?.into_iter().map(|(key, _)| key);
    Ok(keys.filter(|key| key.strip_prefix(prefix) != Some(CLAIM)).collect())
}

/// Whether the folder holds a claim, and otherwise only what its holder did not finish publishing.
pub async fn is_unfinished(bucket: &Bucket, prefix: &str) -> io::Result<bool> {
    match read(bucket, &object_path(&format!("{prefix}{CLAIM}"))?).await? {
        Some((record, _)) => Ok(record.covers(prefix, &keys_under(bucket, prefix).await?)),
        None => Ok(false),
    }
}

pub struct Claim {
    bucket: Arc<Bucket>,
    prefix: String,
    path: ObjectPath,
    state: Mutex<State>,
}

struct State {
    record: Record,
    tag: Option<String>,
    /// When the last successful put was sent.
    renewed: Instant,
}

impl Claim {
    /// Waits while a living job holds the claim.
    pub async fn acquire(bucket: Arc<Bucket>, prefix: &str) -> io::Result<Self> {
        let path = object_path(&format!("{prefix}{CLAIM}"))?;
        let record =
            Record { machine: this_machine(), pid: std::process::id() as i32, ..Record::default() };
        let state = Mutex::new(State { record, tag: None, renewed: Instant::now() });
        let claim = Self { bucket, prefix: prefix.to_owned(), path, state };
        let mut seen = (None, Instant::now());
        while !claim.try_to_take(&mut seen).await? {
            tokio::time::sleep(POLL).await;
        }
        let uploads = claim.state.lock().await.record.uploads.clone();
        let bucket = &claim.bucket;
        for_each(&uploads, |(key, id)| async move { abort(bucket, &object_path(key)?, id).await })
            .await?;
        Ok(claim)
    }

    /// `seen` is the ETag of another job's claim, and the time at which it was first seen.
    async fn try_to_take(&self, seen: &mut (Option<String>, Instant)) -> io::Result<bool> {
        let (other, tag) = read(&self.bucket, &self.path).await?.unwrap_or_default();
        if tag != seen.0 {
            *seen = (tag.clone(), Instant::now());
        }
        if tag.is_some() && !other.is_orphan() && seen.1.elapsed() < LEASE {
            return Ok(false);
        }
        let state = &mut *self.state.lock().await;
        (state.tag, state.record.keys, state.record.uploads) = (tag, other.keys, other.uploads);
        state.record.uploads.retain(|(key, _)| key.starts_with(&self.prefix));
        self.put(state).await
    }

    /// Writes the record, and returns false if another job has written the claim since `tag`.
    async fn put(&self, state: &mut State) -> io::Result<bool> {
        let (bucket, sent) = (&self.bucket, Instant::now());
        state.record.token = unique_token();
        let body = Bytes::from(serde_json::to_vec(&state.record)?);
        let mode = match &state.tag {
            Some(tag) => PutMode::Update(UpdateVersion { e_tag: Some(tag.clone()), version: None }),
            None => PutMode::Create,
        };
        let put = || bucket.client.put_opts(&self.path, body.clone().into(), mode.clone().into());
        state.tag = match bucket.call(1 + (body.len() >> 20) as u32, put).await {
            Ok(reply) => reply.e_tag,
            // A try whose answer was lost may have been the one that changed the claim.
            Err(failure) if failure.is_unmet_condition() => match read(bucket, &self.path).await? {
                Some((found, tag)) if found.token == state.record.token => tag,
                _ => return Ok(false),
            },
            Err(failure) => return Err(bucket.explain(failure)),
        };
        state.renewed = sent;
        Ok(true)
    }

    async fn renew(&self, state: &mut State) -> io::Result<()> {
        if self.put(state).await? {
            return Ok(());
        }
        let lost = diagnostic!("another job has taken over the output, since this one stalled");
        Err(io::Error::other(lost.hint("aim only one job at a time at an output")))
    }

    /// Fails unless the claim is still this job's, with most of its lease left.
    pub async fn confirm(&self) -> io::Result<()> {
        let state = &mut *self.state.lock().await;
        if state.renewed.elapsed() < RENEWAL { Ok(()) } else { self.renew(state).await }
    }

    /// Renews the claim for as long as this is polled. A loss shows at the next [`Self::confirm`].
    pub async fn keep_alive(self: Arc<Self>) {
        while self.confirm().await.is_ok() {
            tokio::time::sleep(POLL).await;
        }
    }

    /// Whether the `present` keys are all that a killed job has left, or there are none.
    pub async fn inherits(&self, present: &BTreeSet<String>) -> bool {
        let record = &mut self.state.lock().await.record;
        let inherits = record.covers(&self.prefix, present);
        if !inherits {
            record.keys.clear();
        }
        inherits
    }

    /// Records the keys that are about to be deleted or written, and the uploads that write them.
    pub async fn announce(
        &self,
        keys: BTreeSet<String>,
        uploads: Vec<(String, String)>,
    ) -> io::Result<()> {
        let state = &mut *self.state.lock().await;
        (state.record.keys, state.record.uploads) = (keys, uploads);
        self.renew(state).await
    }

    /// Deletes the claim, unless it is needed to explain an output that is not `is_finished`.
    pub async fn release(&self, is_finished: bool) -> io::Result<()> {
        self.confirm().await?;
        let state = self.state.lock().await;
        if is_finished || state.record.keys.is_empty() {
            self.bucket.delete(self.path.as_ref()).await?;
        }
        Ok(())
    }
}
