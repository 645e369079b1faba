//! `streamrun submit`, against the habits of Hadoop's real scripts and distributions.

use crate::sandbox::{Sandbox, eventually};
use crate::submit::{FAILS, JOB, SUCCEEDS, cluster, line, submit};

/// Like Hadoop's script, it drops the INFO lines unless the last word on the level allows them.
fn with_logger(body: &str) -> String {
    format!(
        r#"options="-Dhadoop.root.logger=$HADOOP_ROOT_LOGGER $HADOOP_CLIENT_OPTS"
        [[ ${{options##*root.logger=}} = INFO,console* ]] || exec &> /dev/null
        {body}"#
    )
}

/// Signals a `submit` once its client has made the file `ready`, and `is_due` holds.
fn signal(sandbox: &Sandbox, name: &str, is_due: impl Fn() -> bool) -> Option<i32> {
    let mut command = sandbox.command(&line(&format!("{JOB} 2> log")));
    let mut child = command.env("HADOOP_ROOT_LOGGER", "WARN,console").spawn().unwrap();
    eventually(|| sandbox.path("ready").exists() && is_due());
    sandbox.succeed(&format!("kill -{name} {}", child.id()));
    child.wait().unwrap().code()
}

fn is_running(sandbox: &Sandbox) -> bool {
    sandbox.run("streamrun job -list").stdout.contains("RUNNING")
}

#[test]
fn a_quiet_logger_still_gives_counters_and_stays_quiet() {
    let sandbox = cluster(&[("hadoop", &with_logger(&format!("echo WARN odd; {SUCCEEDS}")))]);
    for choice in ["HADOOP_ROOT_LOGGER=", "HADOOP_CLIENT_OPTS=-Dhadoop.root.logger="] {
        let job = line(&format!("{JOB} --print-counters MapCounters"));
        let ran = sandbox.succeed(&format!("{choice}WARN,console {job}")).logs("WARN odd");
        assert!(!ran.stderr.contains("INFO") && !ran.stderr.contains("RECORD_COUNTER"));
        ran.prints("MAP_RECORD_COUNTER  8");
    }
}

#[test]
fn an_interrupt_kills_the_job_under_a_quiet_logger() {
    let client = with_logger("echo INFO Running job: job_7_0001; touch ready; sleep 600");
    let sandbox = cluster(&[("hadoop", &client), ("mapred", "")]);
    assert_eq!(signal(&sandbox, "INT", || is_running(&sandbox)), Some(130));
    assert_eq!(sandbox.read("mapred.args"), "job\n-kill\njob_7_0001\n");
}

#[test]
fn an_interrupt_says_so_when_it_knows_no_job_to_kill() {
    let sandbox = cluster(&[("hadoop", "touch ready; sleep 600")]);
    assert_eq!(signal(&sandbox, "INT", || true), Some(130));
    let log = sandbox.read("log");
    assert!(log.contains("may still be running") && log.contains("job -list"), "{log}");
}

#[test]
fn a_job_that_outlives_submit_is_not_called_killed() {
    // The client ends when its reader has gone.
    let client = "echo Running job: job_7_0001; touch ready; while echo; do sleep 0.1; done";
    let sandbox = cluster(&[("hadoop", client)]);
    assert_eq!(signal(&sandbox, "KILL", || is_running(&sandbox)), None);
    let status = sandbox.run("streamrun job -status last").prints("UNKNOWN");
    assert!(!status.prints("mapred job -status job_7_0001").stdout.contains("KILLED"));
    sandbox.run("streamrun job -status last --fail-if 'a/b > 0'").exits(1);
}

#[test]
fn logs_are_not_waited_for_when_their_server_is_down_or_silent() {
    let retries = "echo 2025-01-06 08:15:00 INFO ipc.Client: Retrying connect to server: h:10020";
    for (says, reason) in [(retries, "does not answer"), ("true", "cannot be fetched now")] {
        let logs = format!("echo >> tries; {says}; sleep 80; touch waited");
        let sandbox = cluster(&[("hadoop", FAILS), ("mapred", &logs)]);
        submit(&sandbox, JOB).exits(1).logs(reason).logs("yarn logs");
        assert!(sandbox.read("tries") == "\n" && !sandbox.path("waited").exists());
    }
}

#[test]
fn the_logs_of_hadoop_2_are_read() {
    for end in [r"\nEnd of LogType:stderr\n", r"End of LogType:stderr\n", r"\n\n"] {
        let logs = format!(
            r"printf 'LogType:stderr\nLogLength:5\nLog Contents:\noops{end}LogType:stdout\nLog Contents:\nother\n'"
        );
        let sandbox = cluster(&[("hadoop", FAILS), ("mapred", &logs)]);
        let ran = submit(&sandbox, JOB).exits(1).logs("standard error:\n  | oops\n");
        assert!(!ran.stderr.contains("other"));
    }
}

#[test]
fn bigtops_jar_is_found_from_each_of_its_folders() {
    let jar = "usr/lib/hadoop/tools/lib/hadoop-streaming-3.3.6.jar";
    let sandbox = Sandbox::new().file(jar, "").file("usr/bin/hadoop", "");
    let sandbox = sandbox.file("bin/hadoop", "").file("usr/lib/hadoop-mapreduce/other.jar", "");
    for setting in [
        "PATH=usr/bin",
        "PATH=bin HADOOP_HOME=usr/lib/hadoop",
        "PATH=bin HADOOP_MAPRED_HOME=usr/lib/hadoop-mapreduce",
    ] {
        let job = "$BIN/streamrun submit --dry-run -input in -output out";
        let ran = sandbox.succeed(&format!("HADOOP_HOME= HADOOP_MAPRED_HOME= {setting} {job}"));
        ran.prints("hadoop/tools/lib/hadoop-streaming-3.3.6.jar");
    }
}
