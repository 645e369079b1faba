//! Jobs that run on this machine, and read and write a real HDFS.

mod faults;
mod jobs;
mod own_servers;
#[allow(dead_code)]
#[path = "../../remote/proxy.rs"]
mod proxy;
mod scripts;

use std::net::{SocketAddr, TcpListener};

use crate::Cluster;
use crate::sandbox::{Ran, Sandbox};

const NAME_NODE: &str = "127.0.0.1:8020";
const COUNT: &str = "-mapper wordcount-map -reducer sum-reduce";

/// A sandbox whose lines have `$H`, the URI of its folder on HDFS, and `fs`, which is streamrun's
/// own `hadoop fs`.
struct OnHdfs {
    cluster: Cluster,
    name_node: String,
}

impl OnHdfs {
    fn new(sandbox: Sandbox) -> Self {
        Self::at(NAME_NODE, sandbox)
    }

    /// Copies the sandbox's `in` to `$H/in`, in blocks of 1 MiB.
    fn at(name_node: &str, sandbox: Sandbox) -> Self {
        let hdfs = Self { cluster: Cluster(sandbox), name_node: name_node.to_owned() };
        hdfs.succeed("fs -mkdir -p $H && fs -D dfs.blocksize=1m -put in $H");
        hdfs
    }

    fn script(&self, line: &str) -> String {
        let fs = r#"fs() { streamrun exec --real-storage -- hadoop fs "$@"; }"#;
        format!("H=hdfs://{}$HDFS; unset HADOOP_CONF_DIR; {fs}\n{line}", self.name_node)
    }

    fn run(&self, line: &str) -> Ran {
        self.cluster.run(&self.script(line))
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }

    /// The names in a folder, hidden ones too, joined by spaces.
    #[track_caller]
    fn list(&self, folder: &str) -> String {
        let paths = self.succeed(&format!("fs -ls -C {folder}")).stdout;
        Vec::from_iter(paths.lines().filter_map(|path| path.rsplit('/').next())).join(" ")
    }
}

/// Lines of about 20 bytes.
fn text(lines: usize) -> String {
    (0..lines).map(|line| format!("w{} é{} {line:08}\n", line % 97, line * 7919 % 1009)).collect()
}

/// An address on loopback at which nothing listens.
fn free_address() -> SocketAddr {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap()
}

fn site(settings: &[String]) -> String {
    let property = |setting: &String| {
        let (name, value) = setting.split_once('=').unwrap();
        format!("<property><name>{name}</name><value>{value}</value></property>\n")
    };
    format!(
        "<configuration>\n{}</configuration>\n",
        String::from_iter(settings.iter().map(property))
    )
}
