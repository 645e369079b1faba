//! Finds the name nodes that an `hdfs:` URI means, and the settings for a client of theirs.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::driver::base::diagnostic::{IO_AT_SUBMISSION, diagnostic};
use crate::driver::hadoop::conf::{CONF_DIR, Conf};
use crate::properties::DEFAULT_FS;

const DEFAULT_PORT: u16 = 8020;
const DYNAMIC_BUILD: &str = "cargo rustc -r --bin streamrun -- -C target-feature=-crt-static";
const RPC_TIMEOUT: &str = "ipc.client.rpc-timeout.ms";
const SOCKET_TIMEOUT: &str = "dfs.client.socket-timeout";

/// With Hadoop's own defaults, a client waits for minutes before it reports a server that is down.
const DEFAULTS: [(&str, &str); 6] = [
    ("ipc.client.connect.timeout", "3000"),
    (RPC_TIMEOUT, "10000"),
    (SOCKET_TIMEOUT, "10000"),
    ("dfs.client.failover.max.attempts", "4"),
    ("dfs.client.failover.sleep.base.millis", "50"),
    ("dfs.client.failover.sleep.max.millis", "500"),
];

pub struct Settings {
    /// The host or the name service as the user wrote it, with its port if it has one.
    pub authority: String,
    /// What the client connects to: a host and a port, or a name service that can fail over.
    pub address: String,
    pub can_fail_over: bool,
    pub uses_kerberos: bool,
    pub properties: HashMap<String, String>,
}

impl Settings {
    /// An empty `authority` means that of `fs.defaultFS`.
    pub fn new(authority: &str, conf: &Conf) -> Result<Self> {
        let conf = conf.over_installed()?;
        let properties = client_properties(&conf);
        let authority =
            if authority.is_empty() { default_authority(&conf)? } else { authority.to_owned() };
        let of_service = |name| properties.get(&format!("{name}.{authority}"));
        let can_fail_over = of_service("dfs.ha.namenodes").is_some();
        let has_port = authority.rsplit(']').next().is_some_and(|end| end.contains(':'));
        let address = match of_service("dfs.namenode.rpc-address") {
            _ if has_port || can_fail_over => authority.clone(),
            Some(address) => address.clone(),
            None => format!("{authority}:{DEFAULT_PORT}"),
        };
        let uses_kerberos = properties
            .get("hadoop.security.authentication")
            .is_some_and(|method| method != "simple");
        ensure!(
            !uses_kerberos || can_load_libraries(),
            diagnostic!(
                "hdfs://{authority} needs Kerberos, whose library this static build of streamrun \
                 cannot load"
            )
            .hint(format!("make a dynamic build with {DYNAMIC_BUILD}"))
            .exit_code(IO_AT_SUBMISSION)
        );
        Ok(Self { authority, address, can_fail_over, uses_kerberos, properties })
    }

    /// How long a name node may take to answer.
    pub fn rpc_timeout(&self) -> Duration {
        self.timeout(RPC_TIMEOUT)
    }

    /// How long a data node may send nothing.
    pub fn socket_timeout(&self) -> Duration {
        self.timeout(SOCKET_TIMEOUT)
    }

    /// To Hadoop, 0 means that there is no limit.
    fn timeout(&self, name: &str) -> Duration {
        let millis = self.properties[name].parse().ok().filter(|&millis| millis > 0);
        Duration::from_millis(millis.unwrap_or(u32::MAX).into())
    }
}

/// [`DYNAMIC_BUILD`] changes only how the program is linked, so this code cannot know that when it
/// is compiled.
fn can_load_libraries() -> bool {
    let has_shared_libc = |maps: String| maps.contains("/libc.so") || maps.contains("/libc-2");
    !cfg!(target_feature = "crt-static")
        || std::fs::read_to_string("/proc/self/maps").is_ok_and(has_shared_libc)
}

/// The client library does not expand `${name}`, and does not trim every value.
fn client_properties(conf: &Conf) -> HashMap<String, String> {
    let given = conf.given().filter_map(|(name, _)| Some((name, conf.get(name).ok()??)));
    let defaults = DEFAULTS.into_iter().map(|(name, value)| (name, value.to_owned()));
    let normalize = |(name, value): (&str, String)| {
        let value = match name {
            "hadoop.security.authentication" => value.trim().to_lowercase(),
            _ if name.starts_with("dfs.ha.namenodes.") => value.split_whitespace().collect(),
            _ => value.trim().to_owned(),
        };
        (name.to_owned(), value)
    };
    defaults.chain(given).map(normalize).collect()
}

fn default_authority(conf: &Conf) -> Result<String> {
    let system = conf.text(DEFAULT_FS)?;
    let authority = system.trim().strip_prefix("hdfs://").and_then(|rest| rest.split('/').next());
    let missing = || {
        diagnostic!("an hdfs: path names no name node, and {DEFAULT_FS} is {system}").hint(format!(
            "write hdfs://HOST:{DEFAULT_PORT}/PATH, or point {CONF_DIR} at the cluster's settings"
        ))
    };
    Ok(authority.filter(|authority| !authority.is_empty()).ok_or_else(missing)?.to_owned())
}
