//! Fetches ranges of one version of an object.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryFutureExt, TryStreamExt};
use object_store::path::Path as ObjectPath;
use object_store::{GetOptions, ObjectStore};

use super::bucket::Bucket;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::storage::remote::RangeSource;

pub struct Object {
    pub bucket: Arc<Bucket>,
    pub path: ObjectPath,
    /// The ETag that the object had when it was listed, without its quotes.
    pub tag: Option<String>,
}

impl Object {
    async fn request(&self, range: Range<u64>) -> io::Result<BoxStream<'_, io::Result<Bytes>>> {
        let Self { bucket, path, tag } = self;
        let if_match = tag.as_ref().map(|tag| format!("\"{tag}\""));
        let options = GetOptions { range: Some(range.into()), if_match, ..GetOptions::default() };
        match bucket.call(1, || bucket.client.get_opts(path, options.clone())).await {
            Ok(reply) => Ok(reply.into_stream().map_err(io::Error::other).boxed()),
            Err(failure) if failure.is_unmet_condition() || failure.status() == Some(416) => {
                let change = diagnostic!("it was replaced or removed during the job");
                let hint = "run on a copy, or when nothing writes to it";
                Err(io::Error::other(change.hint(hint).abort_job()))
            }
            Err(failure) => Err(bucket.explain(failure)),
        }
    }
}

impl RangeSource for Object {
    fn fetch(&self, range: Range<u64>) -> BoxStream<'_, io::Result<Bytes>> {
        self.request(range).try_flatten_stream().boxed()
    }

    fn stall_limit(&self) -> Duration {
        self.bucket.timeout
    }
}
