//! Lists, inspects and deletes keys, whatever characters they hold.

use std::io;
use std::time::SystemTime;

use chrono::DateTime;
use futures::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as ObjectPath;
use object_store::{ObjectMeta, ObjectStoreExt};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Deserialize;

use super::bucket::{Bucket, SIDE_BY_SIDE};
use super::failure::Failure;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::storage::status::{Kind, Status};

const IN_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const IN_PATH: &AsciiSet = &IN_QUERY.remove(b'/');

/// One reply to a request for a listing.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Page {
    #[serde(rename = "$value", default)]
    items: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
enum Item {
    Contents {
        key: String,
        size: u64,
        last_modified: String,
        e_tag: Option<String>,
    },
    CommonPrefixes {
        prefix: String,
    },
    NextContinuationToken(String),
    IsTruncated(bool),
    #[serde(other)]
    Other,
}

/// How much of what lies under a prefix a listing covers.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// The keys up to their next slash.
    Children,
    All,
    /// Just enough to tell whether there is anything.
    First,
}

pub fn object_path(key: &str) -> io::Result<ObjectPath> {
    usable(key).map_err(io::Error::other)
}

/// Fails for a key that no path can name.
pub fn usable(key: &str) -> Result<ObjectPath, Diagnostic> {
    ObjectPath::parse(key).ok().filter(|path| path.as_ref() == key).ok_or_else(|| {
        diagnostic!("the key {key:?} holds a control character, or a name that is empty, . or ..")
            .hint("copy the object to a plain key, and delete it")
    })
}

fn target(key: &str) -> String {
    format!("/{}", utf8_percent_encode(key, IN_PATH))
}

impl Bucket {
    fn file_status(&self, length: u64, modified: SystemTime, tag: Option<String>) -> Status {
        let mut status = Status::new(Kind::File);
        (status.length, status.modified) = (length, modified);
        (status.block_size, status.replication) = (Some(self.block_size), Some(1));
        status.version.id = tag.map(|tag| tag.trim_matches('"').to_owned());
        status
    }

    /// The status of the object that has exactly this key.
    pub async fn head(&self, key: &str) -> io::Result<Option<Status>> {
        let path = object_path(key)?;
        match self.call(1, || self.client.head(&path)).await {
            Ok(ObjectMeta { size, last_modified, e_tag, .. }) => {
                Ok(Some(self.file_status(size, last_modified.into(), e_tag)))
            }
            Err(failure) if failure.is_absence() => Ok(None),
            Err(failure) if failure.status().is_some_and(|status| status < 429) => {
                Err(self.explain(self.ask_why(&target(key)).await.unwrap_or(failure)))
            }
            Err(failure) => Err(self.explain(failure)),
        }
    }

    /// The keys that start with `prefix`. Folders and their markers end in a slash.
    pub async fn list(&self, prefix: &str, depth: Depth) -> io::Result<Vec<(String, Status)>> {
        let (mut listed, mut token) = (Vec::new(), None);
        loop {
            let (mut is_truncated, mut next) = (None, None);
            for item in self.page(prefix, depth, token.as_deref()).await?.items {
                match item {
                    Item::Contents { key, size, last_modified, e_tag } if !key.ends_with('/') => {
                        let time = DateTime::parse_from_rfc3339(&last_modified).unwrap_or_default();
                        listed.push((key, self.file_status(size, time.into(), e_tag)));
                    }
                    Item::Contents { key, .. } | Item::CommonPrefixes { prefix: key } => {
                        listed.push((key, Status::new(Kind::Folder)));
                    }
                    Item::NextContinuationToken(text) => next = Some(text),
                    Item::IsTruncated(is_so) => is_truncated = Some(is_so),
                    Item::Other => {}
                }
            }
            if is_truncated == Some(false) || depth == Depth::First && !listed.is_empty() {
                return Ok(listed);
            } else if next.is_none() || next == token {
                let cause = "the reply is not a whole listing of S3's".to_owned();
                return Err(self.explain(Failure::Broken(cause)));
            }
            token = next;
        }
    }

    async fn page(&self, prefix: &str, depth: Depth, token: Option<&str>) -> io::Result<Page> {
        let mut target = format!("/?list-type=2&prefix={}", utf8_percent_encode(prefix, IN_QUERY));
        target += match depth {
            Depth::Children => "&delimiter=%2F",
            Depth::All => "",
            Depth::First => "&max-keys=2",
        };
        if let Some(token) = token {
            target += &format!("&continuation-token={}", utf8_percent_encode(token, IN_QUERY));
        }
        let reply = self.send(Method::GET, &target).await;
        let page = reply.and_then(|reply| quick_xml::de::from_str(&reply).map_err(Failure::of));
        page.map_err(|failure| self.explain(failure))
    }

    /// `prefix` ends in a slash.
    pub async fn put_marker(&self, prefix: &str) -> io::Result<()> {
        self.send(Method::PUT, &target(prefix)).await.map(drop).map_err(|why| self.explain(why))
    }

    pub async fn delete(&self, key: &str) -> io::Result<()> {
        // The URL of such a key would be shortened to that of another.
        if key.split('/').any(|name| matches!(name, "." | "..")) {
            object_path(key)?;
        }
        match self.send(Method::DELETE, &target(key)).await {
            Err(failure) if !failure.is_absence() => Err(self.explain(failure)),
            _ => Ok(()),
        }
    }
}

/// Does `work` for all the items, several at once, and stops at the first failure.
pub async fn for_each<T, F>(
    items: impl IntoIterator<Item = T>,
    work: impl FnMut(T) -> F,
) -> io::Result<()>
where
    F: Future<Output = io::Result<()>>,
{
    stream::iter(items).map(work).buffer_unordered(SIDE_BY_SIDE).try_collect().await
}
