//! Gathers a bucket's settings from Hadoop's properties, the environment and the AWS profile, in
//! that order.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{Certificate, ClientOptions};
use reqwest::Url;

use super::profile::{self, Profile, variable};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::hadoop::conf::{Conf, parse_size};
use crate::properties::{
    S3_ACCESS_KEY, S3_BLOCK_SIZE, S3_CREDENTIALS_PROVIDER, S3_ENCRYPTION, S3_ENCRYPTION_KEY,
    S3_ENDPOINT, S3_PART_SIZE, S3_PATH_STYLE, S3_REGION, S3_REQUESTER_PAYS, S3_RETRIES,
    S3_SECRET_KEY, S3_SESSION_TOKEN, S3_TIMEOUT, S3_USES_TLS, fallback,
};

/// S3 refuses a smaller part, unless it is an upload's last.
pub const SMALLEST_PART: usize = 5 << 20;
pub const GIVE_KEYS: &str = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile that \
                         has keys in AWS_PROFILE";
/// The variables that describe a role, whose temporary keys the client fetches and renews.
const ROLE_VARIABLES: [(Key, &str); 8] = [
    (Key::WebIdentityTokenFile, "AWS_WEB_IDENTITY_TOKEN_FILE"),
    (Key::RoleArn, "AWS_ROLE_ARN"),
    (Key::RoleSessionName, "AWS_ROLE_SESSION_NAME"),
    (Key::StsEndpoint, "AWS_ENDPOINT_URL_STS"),
    (Key::ContainerCredentialsRelativeUri, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"),
    (Key::ContainerCredentialsFullUri, "AWS_CONTAINER_CREDENTIALS_FULL_URI"),
    (Key::ContainerAuthorizationTokenFile, "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
    (Key::MetadataEndpoint, "AWS_EC2_METADATA_SERVICE_ENDPOINT"),
];

/// A key's id, its secret, and the session's token.
type Keys = [Option<String>; 3];

pub struct Settings {
    bucket: String,
    /// The job's properties, over those in `HADOOP_CONF_DIR`.
    conf: Conf,
    profile: Profile,
}

/// Where the credentials come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Identity {
    Anonymous,
    /// Fixed keys, from the place that this names.
    Keys(&'static str),
    Role,
}

impl Settings {
    pub fn load(bucket: &str, conf: &Conf) -> Result<Self> {
        Ok(Self { bucket: bucket.into(), conf: conf.over_installed()?, profile: profile::load()? })
    }

    /// As in S3A, `fs.s3a.bucket.BUCKET.NAME` overrides `fs.s3a.NAME`.
    fn property(&self, name: &str) -> Result<Option<String>> {
        let own = name.replacen("fs.s3a.", &format!("fs.s3a.bucket.{}.", self.bucket), 1);
        for name in [&own, name] {
            if self.conf.given().any(|(given, _)| given == name) {
                let value = self.conf.text(name)?;
                if !value.trim().is_empty() {
                    return Ok(Some(value.trim().to_owned()));
                }
            }
        }
        Ok(None)
    }

    /// A property that has a default.
    fn parsed<T>(&self, name: &str, parse: impl Fn(&str) -> Option<T>, form: &str) -> Result<T> {
        let given = self.property(name)?;
        let text = given.as_deref().or(fallback(name)).unwrap_or_default();
        parse(text).with_context(|| diagnostic!("{name} is {text:?}").hint(format!("give {form}")))
    }

    fn flag(&self, name: &str) -> Result<bool> {
        self.parsed(name, |text| text.to_ascii_lowercase().parse().ok(), "true or false")
    }

    pub fn block_size(&self) -> Result<u64> {
        let parse = |text: &str| parse_size(text).ok().filter(|&size| size > 0);
        self.parsed(S3_BLOCK_SIZE, parse, "a size, such as 32M")
    }

    /// The size of an upload's parts, if the user has chosen one.
    pub fn part_size(&self) -> Result<Option<usize>> {
        let parse = |text: &str| parse_size(text).ok().filter(|&size| size <= 5 << 30);
        let size = || self.parsed(S3_PART_SIZE, parse, "a size from 5M to 5G");
        let given = self.property(S3_PART_SIZE)?.map(|_| size()).transpose()?;
        Ok(given.map(|size| SMALLEST_PART.max(size as usize)))
    }

    pub fn retries(&self) -> Result<u32> {
        self.parsed(S3_RETRIES, |text| text.parse().ok(), "a whole number")
    }

    pub fn timeout(&self) -> Result<Duration> {
        let parse = |text: &str| {
            let (number, unit) =
                text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
            let units = [("", 1), ("ms", 1), ("s", 1000), ("m", 60_000), ("h", 3_600_000)];
            let (_, millis) = units.into_iter().find(|(name, _)| *name == unit)?;
            let number = number.trim().parse::<u32>().ok().filter(|&number| number > 0)?;
            Some(Duration::from_millis(millis) * number)
        };
        self.parsed(S3_TIMEOUT, parse, "a time above zero, such as 30s")
    }

    pub fn requester_pays(&self) -> Result<bool> {
        self.flag(S3_REQUESTER_PAYS)
    }

    pub fn region(&self) -> Result<Option<String>> {
        let given = self.property(S3_REGION)?.or_else(|| variable("AWS_REGION"));
        let given = given.or_else(|| variable("AWS_DEFAULT_REGION"));
        let region = given.or_else(|| self.profile.get("region").cloned());
        let is_name = |region: &String| {
            region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        ensure!(
            region.as_ref().is_none_or(is_name),
            diagnostic!("{:?} is not a region", region.unwrap_or_default())
                .hint("set AWS_REGION to a name such as eu-west-1")
        );
        Ok(region)
    }

    /// The server's URL, unless it is AWS's usual one for the region.
    pub fn endpoint(&self) -> Result<Option<Url>> {
        let given = self.property(S3_ENDPOINT)?.filter(|host| host != "s3.amazonaws.com");
        let given = given.or_else(|| variable("AWS_ENDPOINT_URL_S3"));
        let given = given.or_else(|| variable("AWS_ENDPOINT_URL"));
        let in_profile =
            || self.profile.get("s3.endpoint_url").or(self.profile.get("endpoint_url"));
        let Some(text) = given.or_else(|| in_profile().cloned()) else { return Ok(None) };
        let scheme = if self.flag(S3_USES_TLS)? { "https" } else { "http" };
        let whole = if text.contains("://") { text.clone() } else { format!("{scheme}://{text}") };
        let url = Url::parse(&whole).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Some).with_context(|| {
            diagnostic!("the S3 endpoint {text:?} is not a URL")
                .hint("write it as https://HOST:PORT")
        })
    }

    /// The URL to which keys are added. Servers other than AWS's seldom have a host for each
    /// bucket, and AWS's certificates do not cover a name with a dot.
    pub fn bucket_url(&self, region: &str) -> Result<String> {
        let (endpoint, bucket) = (self.endpoint()?, &self.bucket);
        let in_path = match self.property(S3_PATH_STYLE)? {
            Some(_) => self.flag(S3_PATH_STYLE)?,
            None => endpoint.is_some() || bucket.contains('.'),
        };
        let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
        let server = endpoint.map_or_else(|| format!("https://s3.{region}.{domain}"), String::from);
        let server = server.trim_end_matches('/');
        Ok(if in_path {
            format!("{server}/{bucket}")
        } else {
            server.replacen("://", &format!("://{bucket}."), 1)
        })
    }

    pub fn client_options(&self) -> Result<ClientOptions> {
        // Loading the system's certificates takes time, and fails on a machine that has none.
        let is_plain = self.endpoint()?.is_some_and(|url| url.scheme() == "http");
        let has_web_identity = self.role_setting("AWS_WEB_IDENTITY_TOKEN_FILE").is_some();
        let bundle = variable("AWS_CA_BUNDLE").or_else(|| self.profile.get("ca_bundle").cloned());
        let options = ClientOptions::new()
            .with_allow_http(true)
            .with_timeout_disabled()
            .with_no_system_certificates(bundle.is_some() || is_plain && !has_web_identity);
        let Some(bundle) = bundle else { return Ok(options) };
        let read = || anyhow::Ok(Certificate::from_pem_bundle(&std::fs::read(&bundle)?)?);
        let certificates = read().with_context(|| format!("cannot read the CA bundle {bundle}"))?;
        Ok(certificates.into_iter().fold(options, ClientOptions::with_root_certificate))
    }

    /// A builder that has the encryption settings.
    pub fn builder(&self) -> Result<AmazonS3Builder> {
        let either = |name, old| anyhow::Ok(self.property(name)?.or(self.property(old)?));
        let algorithm = either(S3_ENCRYPTION, "fs.s3a.server-side-encryption-algorithm")?;
        let key = either(S3_ENCRYPTION_KEY, "fs.s3a.server-side-encryption.key")?;
        let kind = match algorithm.map(|name| name.to_ascii_uppercase()).as_deref() {
            None => return Ok(AmazonS3Builder::new()),
            Some("AES256") => "AES256",
            Some("SSE-KMS") => "aws:kms",
            Some("DSSE-KMS") => "aws:kms:dsse",
            Some(_) => bail!(
                diagnostic!("streamrun does not have the encryption that {S3_ENCRYPTION} names")
                    .hint("give AES256, SSE-KMS or DSSE-KMS")
            ),
        };
        let builder = AmazonS3Builder::new().with_config("server_side_encryption".parse()?, kind);
        Ok(match key {
            Some(key) => builder.with_config("sse_kms_key_id".parse()?, key),
            None => builder,
        })
    }

    pub fn add_credentials(&self, builder: AmazonS3Builder) -> Result<(AmazonS3Builder, Identity)> {
        let providers = self.property(S3_CREDENTIALS_PROVIDER)?.unwrap_or_default();
        let allows_anonymous = providers.contains("Anonymous");
        let keys = self.keys()?.filter(|_| !allows_anonymous || providers.contains(','));
        if let Some((place, keys)) = keys {
            let names = [Key::AccessKeyId, Key::SecretAccessKey, Key::Token];
            let given = names.into_iter().zip(keys).filter_map(|(name, key)| Some((name, key?)));
            let builder =
                given.fold(builder, |builder, (name, key)| builder.with_config(name, key));
            Ok((builder, Identity::Keys(place)))
        } else if allows_anonymous {
            Ok((builder.with_skip_signature(true), Identity::Anonymous))
        } else {
            Ok((self.add_role(builder)?, Identity::Role))
        }
    }

    /// The first place that has any keys, and those keys.
    fn keys(&self) -> Result<Option<(&'static str, Keys)>> {
        let pair = |id, secret| anyhow::Ok([self.property(id)?, self.property(secret)?, None]);
        let [id, secret, _] = pair(S3_ACCESS_KEY, S3_SECRET_KEY)?;
        let names = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        let in_profile = |name: &str| self.profile.get(&name.to_ascii_lowercase()).cloned();
        let places = [
            ("the fs.s3a properties", [id, secret, self.property(S3_SESSION_TOKEN)?]),
            ("the fs.s3n properties", pair("fs.s3n.awsAccessKeyId", "fs.s3n.awsSecretAccessKey")?),
            ("the fs.s3 properties", pair("fs.s3.awsAccessKeyId", "fs.s3.awsSecretAccessKey")?),
            ("the AWS_ variables", names.map(variable)),
            ("the AWS profile", names.map(in_profile)),
        ];
        let found =
            places.into_iter().find(|(_, [id, secret, _])| id.is_some() || secret.is_some());
        if let Some((place, [id, secret, _])) = &found {
            ensure!(
                id.is_some() && secret.is_some(),
                diagnostic!("only one of the access key and the secret key is in {place}")
                    .hint("give both there, or neither")
            );
        }
        // Keys that are meant only for assuming a role must not be used in its place.
        let is_for_role =
            |place| place == "the AWS profile" && self.profile.contains_key("role_arn");
        Ok(found.filter(|(place, _)| !is_for_role(*place)))
    }

    fn role_setting(&self, name: &str) -> Option<String> {
        let in_profile = || self.profile.get(&name.strip_prefix("AWS_")?.to_ascii_lowercase());
        variable(name).or_else(|| in_profile().cloned())
    }

    fn add_role(&self, mut builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
        for (key, name) in ROLE_VARIABLES {
            if let Some(value) = self.role_setting(name) {
                builder = builder.with_config(key, value.trim_end_matches('/'));
            }
        }
        let has = |key| builder.get_config_value(&key).is_some();
        if has(Key::WebIdentityTokenFile) && has(Key::RoleArn) {
            return Ok(builder);
        }
        let others = ["role_arn", "sso_session", "sso_start_url", "credential_process"];
        if let Some(setting) = others.iter().find(|name| self.profile.contains_key(**name)) {
            bail!(
                diagnostic!("the AWS profile has {setting}, which streamrun does not follow")
                    .hint(r#"first run: eval "$(aws configure export-credentials --format env)""#)
            );
        }
        let in_container = has(Key::ContainerCredentialsRelativeUri)
            || has(Key::ContainerCredentialsFullUri) && has(Key::ContainerAuthorizationTokenFile);
        let is_off = |value: String| value.eq_ignore_ascii_case("true");
        ensure!(
            in_container || !variable("AWS_EC2_METADATA_DISABLED").is_some_and(is_off),
            diagnostic!("no credentials for S3 were found").hint(GIVE_KEYS)
        );
        Ok(builder)
    }
}
