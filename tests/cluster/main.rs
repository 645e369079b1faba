//! The bundled programs on a real Hadoop cluster. `scripts/test-cluster` runs these.

mod exec;
mod formats;
#[cfg(feature = "remote")]
mod hdfs;
mod heads;
mod log_questions;
mod manual;
#[allow(dead_code)]
#[path = "../driver/sandbox.rs"]
mod sandbox;
mod submit;
mod tasks;
#[path = "../driver/transcripts.rs"]
mod transcripts;

use self::sandbox::{Ran, Sandbox};

/// A sandbox with a folder of its own on HDFS.
struct Cluster(Sandbox);

impl Cluster {
    /// In `line`, `streamrun` and `$BIN` are the release build's, `$HDFS` is the folder, and
    /// `$JAR` is the streaming jar.
    fn script(line: &str) -> String {
        let driver = std::env::var("STREAMRUN").expect("run these with scripts/test-cluster");
        format!(
            r#"BIN=$(dirname '{}'); PATH=$BIN:$PATH; HDFS=/tests/$(basename "${{PWD%/*}}" | tr -d .)
            JAR=$(echo $HADOOP_HOME/share/hadoop/tools/lib/*.jar); {line}"#,
            driver.replace('\'', r"'\''")
        )
    }

    fn run(&self, line: &str) -> Ran {
        self.0.run(&Self::script(line))
    }

    #[track_caller]
    fn succeed(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }

    /// Copies the local `in` to `$HDFS/in`.
    #[track_caller]
    fn upload(self) -> Self {
        self.succeed("hadoop fs -mkdir -p $HDFS && hadoop fs -put in $HDFS");
        self
    }
}

#[test]
fn a_random_job_of_each_kind_gives_hadoops_result() {
    let hunt = "$ROOT/fixtures/conformance/hunt --driver streamrun --keep kept --jobs 2 1-16";
    assert_eq!(Cluster(Sandbox::new()).succeed(hunt).stdout, "16 same, 0 different\n");
}
