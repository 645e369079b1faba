//! A job ends every process that its tasks started, and no other.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::{STREAMRUN, Sandbox, eventually};

/// Starts a daemon with no environment, session or parent, whose number goes into the file `$1`.
const DAEMON: &str =
    "(env -i setsid /bin/sh -c 'echo $$ > $0.new; mv $0.new $0; exec sleep 120' $1 \
    > /dev/null 2>&1 < /dev/null &)
    until test -e $1; do sleep 0.01; done\n";
const JOB: &str = "streamrun -D mapreduce.job.maps=1 -files m.sh -input in -output out";

fn is_running(sandbox: &Sandbox, file: &str) -> bool {
    let pid = sandbox.read(file);
    std::fs::read(format!("/proc/{}/cmdline", pid.trim())).is_ok_and(|line| !line.is_empty())
}

/// Runs `m.sh` as a job until its daemon has written `file`.
fn start(sandbox: &Sandbox, file: &str) -> Child {
    let job = format!("exec {JOB} -mapper \"sh m.sh $PWD/{file}\" 2> /dev/null");
    let driver = sandbox.command(&job).spawn().unwrap();
    eventually(|| sandbox.path(file).exists());
    eventually(|| is_running(sandbox, file));
    driver
}

fn end(mut driver: Child, signal: Signal) {
    kill_process(Pid::from_child(&driver), signal).unwrap();
    driver.wait().unwrap();
}

#[test]
fn a_daemon_with_no_environment_ends_with_its_job() {
    for (ending, code) in [("cat", 0), ("exit 3", 1)] {
        let sandbox = Sandbox::new().file("in", "a\n").file("m.sh", format!("{DAEMON}{ending}"));
        let job = JOB.replace("-D", "-D mapreduce.map.maxattempts=1 -D");
        sandbox.run(&format!("{job} -mapper \"sh m.sh $PWD/pid\"")).exits(code);
        eventually(|| !is_running(&sandbox, "pid"));
    }
}

#[test]
fn a_killed_job_ends_its_own_daemon_and_not_another_jobs() {
    let sandbox = Sandbox::new().file("in", "a\n").file("m.sh", format!("{DAEMON}sleep 120"));
    let [first, second] = ["first", "second"].map(|file| start(&sandbox, file));
    end(first, Signal::KILL);
    eventually(|| !is_running(&sandbox, "first"));
    assert!(is_running(&sandbox, "second"));
    end(second, Signal::TERM);
    eventually(|| !is_running(&sandbox, "second"));
}

#[test]
fn the_daemon_of_a_job_inside_a_task_ends_with_the_outer_job() {
    let inner =
        format!("{STREAMRUN} -input ${{1%/*}}/in -output out -mapper \"sh ${{1%/*}}/inner.sh $1\"");
    let sandbox = Sandbox::new()
        .file("in", "")
        .file("m.sh", inner)
        .file("inner.sh", format!("{DAEMON}sleep 120"));
    end(start(&sandbox, "pid"), Signal::KILL);
    eventually(|| !is_running(&sandbox, "pid"));
}

#[test]
fn what_the_caller_started_outlives_the_job() {
    let script = format!("sleep 120 > /dev/null 2>&1 & echo $! > pid; exec {JOB} -mapper cat");
    for line in ["bash m.sh", "streamrun exec -- bash m.sh"] {
        let script = script
            .replace("-input in -output out", "-input file://$PWD/in -output file://$PWD/out");
        let sandbox = Sandbox::new().file("in", "a\n").file("m.sh", script);
        sandbox.succeed(line);
        assert!(is_running(&sandbox, "pid"));
        sandbox.succeed("kill $(cat pid)");
    }
}

#[test]
fn a_busy_child_that_has_no_environment_is_not_taken_for_idle() {
    let script = "env -i /bin/bash -c 'while ((SECONDS < 7)); do :; done; echo late' &";
    let sandbox = Sandbox::new().file("in", "").file("m.sh", script);
    sandbox.succeed("streamrun -files m.sh -input in -output out -mapper 'sh m.sh' -reducer NONE");
    assert_eq!(sandbox.read("out/part-00000"), "late\t\n");
}
