//! Jobs on the S3 server that `scripts/s3-server` starts.

mod faults;
mod heads;
mod manual;
mod mock;
mod reading;
mod settings;
mod writing;

use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};

use crate::proxy::Proxy;
use crate::sandbox::{Ran, Sandbox};

const KEYS: &str = "AWS_ACCESS_KEY_ID=labwriter AWS_SECRET_ACCESS_KEY=labwritersecret";
const WORD_COUNT: &str = "-mapper $BIN/wordcount-map -reducer $BIN/sum-reduce";
/// Shell functions that reach the server without streamrun, and past any proxy.
const FUNCTIONS: &str = r#"
request() {
    curl -sSfg --path-as-is --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 -u labwriter:labwritersecret \
        -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "${@:2}" "$SERVER/jobs$1"
}
put() { request "/$KEY/$1" -X PUT -H 'Content-Type: application/octet-stream' --data-binary "@${2:-$1}"; }
put_all() { for file in $(find "$@" -type f); do put "$file" || return; done; }
get() { request "/$KEY/$1"; }
names() { { grep -o '<Key>[^<]*' || true; } | sed "s|<Key>$KEY/$1/||" | { grep . || true; } | LC_ALL=C sort | paste -sd' '; }
keys() { request "?list-type=2&prefix=$KEY%2F$1%2F" | names "$1"; }
uploads() { request "?prefix=$KEY%2F$1%2F&uploads=" | names "$1"; }
get_all() { mkdir "$2" && for name in $(keys "$1"); do get "$1/$name" > "$2/$name" || return; done; }
"#;

fn server_url() -> String {
    std::env::var("AWS_ENDPOINT_URL").expect("run these with scripts/test-remote")
}

/// A sandbox with a folder of its own in the bucket `jobs`, which it reaches through a proxy.
struct Bucket {
    sandbox: Sandbox,
    server: SocketAddr,
    proxy: Proxy,
}

impl Bucket {
    fn new(sandbox: Sandbox) -> Self {
        let server = server_url().trim_start_matches("http://").parse().unwrap();
        Self { sandbox, server, proxy: Proxy::start(server) }
    }

    /// A bucket whose folder `in` holds `lines` random lines, as the local `in` does.
    fn with_words(lines: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(lines as u64);
        let line = |_| format!("w{}\tw{} w{}\n", random.u16(..), random.u8(..), random.u8(..));
        let bucket =
            Self::new(Sandbox::new().file("in/a", String::from_iter((0..lines).map(line))));
        bucket.succeed("put_all in");
        bucket
    }

    /// In `line`, `$S3` is the folder's URI, and `$KEY` is its key.
    fn script(&self, line: &str) -> String {
        format!(
            r#"export {KEYS} AWS_ENDPOINT_URL=http://{} SERVER=http://{}
            export KEY=$(basename "${{PWD%/*}}" | tr -d .); S3=s3a://jobs/$KEY; {FUNCTIONS} {line}"#,
            self.proxy.address, self.server
        )
    }

    fn run(&self, line: &str) -> Ran {
        self.sandbox.run(&self.script(line))
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }

    /// What `line` prints, without the last line break.
    #[track_caller]
    fn output(&self, line: &str) -> String {
        self.succeed(line).stdout.trim_end().to_owned()
    }

    /// Starts streamrun with these words. The child is the driver itself.
    fn start(&self, words: &str) -> Child {
        let mut command = self.sandbox.command(&self.script(&format!("exec streamrun {words}")));
        command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Fails unless the remote folder holds exactly the files of the local one.
    #[track_caller]
    fn assert_same(&self, remote: &str, local: &str) {
        self.succeed(&format!(
            "rm -rf fetched; get_all {remote} fetched && diff -rq fetched {local}"
        ));
    }
}

fn signal(child: &Child, name: &str) {
    let line = format!("kill -{name} {}", child.id());
    assert!(Command::new("bash").args(["-c", &line]).status().unwrap().success());
}

/// The first line of the request that `data` starts, or else nothing.
fn request_line(data: &[u8]) -> String {
    let line = String::from_utf8_lossy(data.split(|&byte| byte == b'\r').next().unwrap());
    if line.ends_with(" HTTP/1.1") { line.into_owned() } else { String::new() }
}

/// Whether the request completes the upload of a file called `name`.
fn completes(data: &[u8], name: &str) -> bool {
    let line = request_line(data);
    line.starts_with("POST ") && line.contains(&format!("/{name}?uploadId="))
}
