//! A folder to run jobs in, with a history and a temporary folder of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub const STREAMRUN: &str = env!("CARGO_BIN_EXE_streamrun");

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Sandbox(tempfile::TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for folder in ["home", "tmp"] {
            fs::create_dir(sandbox.0.path().join(folder)).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("home").join(name)
    }

    pub fn file(self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a folder, hidden ones too, sorted and joined by spaces.
    pub fn list(&self, folder: &str) -> String {
        let name = |entry: std::io::Result<fs::DirEntry>| {
            entry.unwrap().file_name().into_string().unwrap()
        };
        let mut names: Vec<_> = self.path(folder).read_dir().unwrap().map(name).collect();
        names.sort();
        names.join(" ")
    }

    /// A line of bash. `streamrun` is on PATH, the tasks are in `$BIN`, and the checkout is `$ROOT`.
    pub fn command(&self, line: &str) -> Command {
        let links = self.0.path().join("path");
        if fs::create_dir(&links).is_ok() {
            std::os::unix::fs::symlink(STREAMRUN, links.join("streamrun")).unwrap();
        }
        let mut command = Command::new("bash");
        command
            .args(["-o", "pipefail", "-c", line])
            .current_dir(self.path(""))
            .env_remove("STREAMRUN");
        command.env("PATH", format!("{}:{}", links.display(), std::env::var("PATH").unwrap()));
        command.env("BIN", Path::new(STREAMRUN).parent().unwrap()).env("ROOT", in_checkout(""));
        command.env("XDG_STATE_HOME", self.path("../state")).env("TMPDIR", self.path("../tmp"));
        // A test reaches no S3 server and no metadata address unless it names its own.
        let inherited =
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"AWS_"));
        inherited.for_each(|(name, _)| _ = command.env_remove(name));
        command
            .env("AWS_ENDPOINT_URL", "http://127.0.0.1:0")
            .env("AWS_EC2_METADATA_DISABLED", "true");
        command.env("AWS_CONFIG_FILE", self.path(".aws/config"));
        command.env("AWS_SHARED_CREDENTIALS_FILE", self.path(".aws/credentials"));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    pub fn succeed(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn logs(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "{text:?} is not in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "{text:?} is not in:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn counter(&self, name: &str) -> i64 {
        let (_, rest) = self.stderr.rsplit_once(&format!("\t\t{name}=")).expect(&self.stderr);
        rest.lines().next().unwrap().parse().unwrap()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).expect(&self.stdout)
    }
}

#[track_caller]
pub fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
