//! The connection to one bucket, and the one policy for retries and timeouts.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use object_store::RetryConfig;
use object_store::aws::{AmazonS3, AwsAuthorizer, AwsCredential, resolve_bucket_region};
use object_store::client::{
    HttpClient, HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector,
};
use reqwest::Method;
use reqwest::header::{CONTENT_LENGTH, RANGE};
use tokio::time::timeout;

use super::failure::Failure;
use super::settings::{Identity, SMALLEST_PART, Settings};
use crate::driver::base::secrets;
use crate::driver::storage::remote::{Boundaries, runtime};

/// How many small requests are on their way at once.
pub const SIDE_BY_SIDE: usize = 16;
/// The pause before a retry doubles each time, from the first of these to the second.
const PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(10)];
const DEFAULT_REGION: &str = "us-east-1";

pub struct Bucket {
    pub client: AmazonS3,
    pub boundaries: Arc<Boundaries>,
    /// For the requests that `client` cannot make: see [`Self::send`].
    http: HttpClient,
    url: String,
    region: String,
    identity: Identity,
    requester_pays: bool,
    retries: u32,
    /// How long a request that carries little data may take.
    pub timeout: Duration,
    pub block_size: u64,
    pub part_size: usize,
    /// The bytes that one reader or writer may hold.
    pub buffer: usize,
}

impl Bucket {
    pub fn connect(name: &str, settings: &Settings, buffer: usize) -> Result<Self> {
        // This fails only if an earlier bucket has installed it.
        #[expect(deprecated, reason = "the other provider, AWS-LC, takes minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (options, limit) = (settings.client_options()?, settings.timeout()?);
        let (builder, identity) = settings.add_credentials(settings.builder()?)?;
        let mut region = settings.region()?;
        if region.is_none() && settings.endpoint()?.is_none() {
            // If this fails, so does the first request, which gives the better message.
            let found = async { Ok(timeout(limit, resolve_bucket_region(name, &options)).await) };
            region = runtime::wait(found)?.ok().and_then(Result::ok);
        }
        let region = region.unwrap_or_else(|| DEFAULT_REGION.to_owned());
        let (url, requester_pays) = (settings.bucket_url(&region)?, settings.requester_pays()?);
        let builder = builder
            .with_bucket_name(name)
            .with_region(&region)
            .with_endpoint(&url)
            .with_virtual_hosted_style_request(true)
            // Without TLS, only the signature protects an upload from damage on the way.
            .with_unsigned_payload(url.starts_with("https:"))
            .with_request_payer(requester_pays)
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .with_client_options(options.clone());
        Ok(Self {
            client: builder.build()?,
            boundaries: Arc::default(),
            http: ReqwestConnector::default().connect(&options)?,
            url,
            region,
            identity,
            requester_pays,
            retries: settings.retries()?,
            timeout: limit,
            block_size: settings.block_size()?,
            part_size: settings.part_size()?.unwrap_or((buffer / 4).max(SMALLEST_PART)),
            buffer,
        })
    }

    pub fn explain(&self, failure: Failure) -> io::Error {
        failure.explain(&self.url, self.identity)
    }

    /// Makes one of the client's requests, and repeats it while that may help. Each try may take
    /// `patience` times the timeout.
    pub async fn call<T, F>(&self, patience: u32, request: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = object_store::Result<T>>,
    {
        self.retry(patience, || async { request().await.map_err(Failure::of) }).await
    }

    async fn retry<T, F>(&self, patience: u32, request: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let (mut retries, mut pause) = (0, PAUSES[0]);
        loop {
            let result = match self.credential().await {
                Ok(_) => timeout(self.timeout * patience, request()).await,
                Err(failure) => Ok(Err(failure)),
            };
            match result.unwrap_or(Err(Failure::TimedOut)) {
                Err(failure) if retries < failure.retries(self.retries) => {}
                result => return result,
            }
            tokio::time::sleep(pause).await;
            (retries, pause) = (retries + 1, PAUSES[1].min(2 * pause));
        }
    }

    /// The client caches a role's credentials and renews them. Each new one is masked from now on.
    async fn credential(&self) -> Result<Option<Arc<AwsCredential>>, Failure> {
        if self.identity == Identity::Anonymous {
            return Ok(None);
        }
        let fetched = timeout(self.timeout, self.client.credentials().get_credential()).await;
        let fetched = fetched.map_err(|_| Failure::NoCredentials("no answer came".into()))?;
        let credential = fetched.map_err(|error| {
            Failure::NoCredentials(match Failure::of(error) {
                Failure::Broken(cause) => cause,
                failure => format!("status {}", failure.status().unwrap_or_default()),
            })
        })?;
        let AwsCredential { key_id, secret_key, token } = &*credential;
        secrets::learn_setting("AWS_SECRET_ACCESS_KEY", secret_key);
        secrets::learn_setting("AWS_SESSION_TOKEN", token.as_deref().unwrap_or_default());
        if !key_id.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Failure::NoCredentials("the access key holds a space or the like".into()));
        }
        Ok(Some(credential))
    }

    /// Sends a request with no body to `target`, which follows the bucket's URL, and returns the
    /// reply. The client's own paths cannot end in a slash, as a folder marker does, and one key
    /// that they cannot hold would fail a whole listing.
    pub async fn send(&self, method: Method, target: &str) -> Result<String, Failure> {
        self.retry(1, || self.send_once(method.clone(), target, false)).await
    }

    /// The reply to a HEAD has no body, so this asks for one byte to learn why that failed.
    pub async fn ask_why(&self, target: &str) -> Option<Failure> {
        self.retry(1, || self.send_once(Method::GET, target, true)).await.err()
    }

    async fn send_once(
        &self,
        method: Method,
        target: &str,
        is_probe: bool,
    ) -> Result<String, Failure> {
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = format!("{}{target}", self.url).parse().map_err(Failure::of)?;
        if method == Method::PUT {
            request.headers_mut().insert(CONTENT_LENGTH, 0.into());
        } else if is_probe {
            request.headers_mut().insert(RANGE, "bytes=0-0".parse().map_err(Failure::of)?);
        }
        *request.method_mut() = method;
        if let Some(credential) = self.credential().await? {
            let signer = AwsAuthorizer::new(&credential, "s3", &self.region);
            let signer = signer.with_request_payer(self.requester_pays);
            signer.try_authorize(&mut request, None).map_err(Failure::of)?;
        }
        let (head, body) = self.http.execute(request).await.map_err(Failure::of)?.into_parts();
        let body = body.bytes().await.map_err(Failure::of)?;
        let body = String::from_utf8_lossy(&body).into_owned();
        if head.status.is_success() {
            return Ok(body);
        }
        let region = head.headers.get("x-amz-bucket-region").and_then(|name| name.to_str().ok());
        Err(Failure::refused(head.status.as_u16(), &body, region))
    }
}
