//! Why a request to S3 failed, whether it may be repeated, and what the user can do.

use std::error::Error;
use std::io;

use object_store::RetryError;
use object_store::client::HttpError;
use serde::Deserialize;

use super::settings::{GIVE_KEYS, Identity};
use crate::driver::base::diagnostic::diagnostic;
use crate::properties::{S3_RETRIES, S3_TIMEOUT};

pub enum Failure {
    Refused {
        status: u16,
        reply: Reply,
    },
    /// The connection failed, or the answer made no sense.
    Broken(String),
    TimedOut,
    /// No role gave credentials.
    NoCredentials(String),
}

/// The useful part of S3's XML for an error. The rest may quote the credentials.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Reply {
    pub code: String,
    message: String,
    region: Option<String>,
}

impl Failure {
    /// `region` is the bucket's, if a header gives it.
    pub fn refused(status: u16, body: &str, region: Option<&str>) -> Self {
        let mut reply: Reply = quick_xml::de::from_str(body).unwrap_or_default();
        reply.region = reply.region.or(region.map(str::to_owned));
        Self::Refused { status, reply }
    }

    pub fn of(error: impl Error + 'static) -> Self {
        let chain = || std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        let request = chain().find_map(|cause| cause.downcast_ref::<RetryError>());
        match request.and_then(|request| Some((request.status()?, request.body()))) {
            Some((status, body)) => Self::refused(status.as_u16(), body.unwrap_or_default(), None),
            // The client gives neither a status nor a cause for the redirect to another region.
            None if request.is_some() && !chain().any(|cause| cause.is::<HttpError>()) => {
                Self::refused(301, "", None)
            }
            None => Self::Broken(chain().last().map(ToString::to_string).unwrap_or_default()),
        }
    }

    pub fn status(&self) -> Option<u16> {
        if let Self::Refused { status, .. } = self { Some(*status) } else { None }
    }

    /// Whether the bucket lacks the object or the upload.
    pub fn is_absence(&self) -> bool {
        matches!(self, Self::Refused { status: 404, reply } if reply.code != "NoSuchBucket")
    }

    /// Whether the object is not in the state that a conditional request asked for.
    pub fn is_unmet_condition(&self) -> bool {
        self.is_absence() || matches!(self.status(), Some(304 | 412))
    }

    /// How many of the allowed `retries` are worth making. Those that are slow to fail get few.
    pub fn retries(&self, retries: u32) -> u32 {
        match self {
            Self::Refused { reply, .. } if reply.code == "RequestTimeout" => retries,
            // S3 can report a failure to complete an upload inside a 200.
            Self::Refused { status: 200 | 408 | 409 | 429 | 500 | 502.., .. } => retries,
            Self::Refused { .. } => 0,
            Self::Broken(_) => retries,
            Self::TimedOut | Self::NoCredentials(_) => retries.min(2),
        }
    }

    /// The error for the user. Its hint may name the bucket's `url` and the `identity` in use.
    pub fn explain(&self, url: &str, identity: Identity) -> io::Error {
        let failure = match self {
            Self::Refused { status, reply } => {
                let Reply { code, message, .. } = reply;
                let said =
                    if code.is_empty() { String::new() } else { format!(" {code}: {message}") };
                diagnostic!("S3 answered {status}{said}")
                    .maybe_hint(reply.cure(*status, url, identity))
            }
            Self::Broken(cause) => diagnostic!("the request to {url} failed: {cause}")
                .hint("check the network, and the endpoint in AWS_ENDPOINT_URL or fs.s3a.endpoint"),
            Self::TimedOut => diagnostic!("{url} does not answer").hint(format!(
                "check the network and the endpoint; for a slow server, raise {S3_TIMEOUT}"
            )),
            Self::NoCredentials(cause) => {
                diagnostic!("no credentials for S3 were found, and no role gave any ({cause})")
                    .hint(GIVE_KEYS)
            }
        };
        io::Error::other(failure.abort_job())
    }
}

impl Reply {
    fn cure(&self, status: u16, url: &str, identity: Identity) -> Option<String> {
        let whose = match identity {
            Identity::Anonymous => "anonymous users".to_owned(),
            Identity::Keys(place) => format!("the keys in {place}"),
            Identity::Role => "the role".to_owned(),
        };
        Some(match (status, &*self.code) {
            (_, "NoSuchBucket" | "InvalidBucketName") => {
                format!("check the bucket's name and the endpoint in {url}, or create the bucket")
            }
            (_, "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "InvalidToken") => {
                format!("correct {whose}")
            }
            (_, "ExpiredToken" | "TokenRefreshRequired") => format!("renew {whose}"),
            (_, "RequestTimeTooSkewed") => "set this machine's clock".to_owned(),
            (301 | 307, _) | (_, "AuthorizationHeaderMalformed") => format!(
                "set AWS_REGION or fs.s3a.endpoint.region to {}",
                self.region.as_deref().unwrap_or("the bucket's region")
            ),
            (_, "InvalidObjectState") => "restore the object from its archive first".to_owned(),
            (401 | 403, _) => format!(
                "use other credentials, or give {whose} permission: s3:ListBucket and s3:GetObject \
                 to read, and s3:PutObject, s3:DeleteObject and s3:AbortMultipartUpload to write"
            ),
            (429 | 500 | 502.., _) => {
                format!("the server is busy or failing; try later, or raise {S3_RETRIES}")
            }
            _ => return None,
        })
    }
}
