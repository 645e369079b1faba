//! Writes an object as a multipart upload, which nobody sees until it is completed.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::Arc;

use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as ObjectPath;
use object_store::{Attribute, Attributes, GetOptions, ObjectStore, PutPayload};
use tokio::task::JoinHandle;

use super::bucket::Bucket;
use super::keys::object_path;
use crate::driver::storage::remote::runtime;

/// An upload has at most 10,000 parts, so their size doubles after each this many.
const PARTS_OF_A_SIZE: usize = 1000;
/// S3 may take minutes to join the parts of a large object.
const PATIENCE_TO_COMPLETE: u32 = 30;
/// The metadata that tells which upload made an object.
const TOKEN: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("streamrun-upload"));

/// A text that no other process, and no other call, will make.
pub fn unique_token() -> String {
    use std::hash::{BuildHasher, RandomState};
    let state = RandomState::new();
    format!("{:016x}{:016x}", state.hash_one(0), state.hash_one(1))
}

/// An upload that S3 knows of. Its owner must complete it or abort it.
pub struct Pending {
    pub path: ObjectPath,
    pub id: String,
    token: String,
    parts: Vec<PartId>,
}

impl Pending {
    pub async fn start(bucket: &Bucket, path: &ObjectPath) -> io::Result<Self> {
        let token = unique_token();
        let attributes = Attributes::from_iter([(TOKEN, token.clone())]);
        let start = || bucket.client.create_multipart_opts(path, attributes.clone().into());
        let id = bucket.call(1, start).await.map_err(|failure| bucket.explain(failure))?;
        Ok(Self { path: path.clone(), id, token, parts: Vec::new() })
    }

    /// Makes the object appear.
    pub async fn complete(&self, bucket: &Bucket) -> io::Result<()> {
        let complete =
            || bucket.client.complete_multipart(&self.path, &self.id, self.parts.clone());
        let patience = if self.parts.len() > 1 { PATIENCE_TO_COMPLETE } else { 2 };
        let Err(failure) = bucket.call(patience, complete).await else { return Ok(()) };
        // A try whose answer was lost may have completed the upload, which is then unknown.
        if failure.is_absence() {
            let head = || bucket.client.get_opts(&self.path, GetOptions::new().with_head(true));
            let object = bucket.call(1, head).await.ok();
            let token = object.as_ref().and_then(|object| object.attributes.get(&TOKEN));
            if token.is_some_and(|token| token.as_ref() == self.token) {
                return Ok(());
            }
        }
        Err(bucket.explain(failure))
    }
}

/// Discards an upload, so that it can never be completed. It need not exist any more.
pub async fn abort(bucket: &Bucket, path: &ObjectPath, id: &String) -> io::Result<()> {
    match bucket.call(1, || bucket.client.abort_multipart(path, id)).await {
        Err(failure) if !failure.is_absence() => Err(bucket.explain(failure)),
        _ => Ok(()),
    }
}

/// Sends what is written to it, several parts at once. Dropping it aborts the upload.
pub struct Upload {
    bucket: Arc<Bucket>,
    path: ObjectPath,
    /// The upload starts with its first part.
    pending: Option<Pending>,
    sending: VecDeque<JoinHandle<io::Result<PartId>>>,
    part: Vec<u8>,
    length: u64,
}

impl Upload {
    pub fn new(bucket: Arc<Bucket>, key: &str) -> io::Result<Self> {
        let (path, sending) = (object_path(key)?, VecDeque::new());
        Ok(Self { bucket, path, pending: None, sending, part: Vec::new(), length: 0 })
    }

    fn part_count(&self) -> usize {
        self.sending.len() + self.pending.as_ref().map_or(0, |pending| pending.parts.len())
    }

    fn part_size(&self) -> usize {
        (self.bucket.part_size << (self.part_count() / PARTS_OF_A_SIZE)).min(5 << 30)
    }

    fn send_part(&mut self) -> io::Result<()> {
        let (number, bucket) = (self.part_count(), self.bucket.clone());
        let pending = match &mut self.pending {
            Some(pending) => pending,
            none => none.insert(runtime::wait(Pending::start(&bucket, &self.path))?),
        };
        let (path, id) = (pending.path.clone(), pending.id.clone());
        let patience = 1 + (self.part.len() >> 20) as u32;
        let payload = PutPayload::from(std::mem::take(&mut self.part));
        self.sending.push_back(runtime::get()?.spawn(async move {
            let put = || bucket.client.put_part(&path, &id, number, payload.clone());
            bucket.call(patience, put).await.map_err(|failure| bucket.explain(failure))
        }));
        Ok(())
    }

    /// Waits until at most `most` parts are on their way.
    fn settle(&mut self, most: usize) -> io::Result<()> {
        while self.sending.len() > most {
            let sent = runtime::wait(async { (&mut self.sending[0]).await? });
            self.sending.pop_front().inspect(JoinHandle::abort);
            let sent = sent?;
            self.pending.iter_mut().for_each(|pending| pending.parts.push(sent.clone()));
        }
        Ok(())
    }

    /// Sends the rest. Returns the upload, which only remains to be completed, and its length.
    pub fn finish(mut self) -> io::Result<(Pending, u64)> {
        if !self.part.is_empty() || self.pending.is_none() {
            self.send_part()?;
        }
        self.settle(0)?;
        Ok((self.pending.take().expect("a part has been sent"), self.length))
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let size = self.part_size();
        if self.part.len() == size {
            // One part of the buffer is kept for the next to be filled.
            self.settle((self.bucket.buffer / size).saturating_sub(2))?;
            self.send_part()?;
            return self.write(bytes);
        }
        let count = bytes.len().min(size - self.part.len());
        self.part.reserve_exact(size - self.part.len());
        self.part.extend_from_slice(&bytes[..count]);
        self.length += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.sending.iter().for_each(JoinHandle::abort);
        if let Some(Pending { path, id, .. }) = &self.pending {
            // The failure that led here is the one to report.
            let _ = runtime::clean_up(abort(&self.bucket, path, id));
        }
    }
}
