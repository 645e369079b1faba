//! Changing inputs, kills, races, and servers that refuse or do not answer.

use std::net::TcpListener;
use std::process::Stdio;
use std::time::Instant;

use super::proxy::{Action, Direction, Proxy};
use super::{COUNT, NAME_NODE, OnHdfs, free_address, text};
use crate::sandbox::{Ran, Sandbox};

/// Runs a job of two maps over `$H/in`, of which the first runs `change`.
fn changed_during_the_job(change: &str) -> (OnHdfs, Ran) {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "aaaa\nbbbb\ncccc\n").file("long", text(9)));
    let ran = hdfs.run(&format!(
        r#"echo "cd $PWD; H=$H; PATH=$PATH; $(declare -f fs)" '
            cat; if mkdir changed; then {change} >&2; fi' > m.sh
        streamrun --threads 1 -files m.sh -input $H/in -output $H/out -mapper 'bash m.sh'"#
    ));
    (hdfs, ran)
}

#[test]
fn a_file_that_is_replaced_stops_the_job_even_if_it_is_longer() {
    let (hdfs, ran) = changed_during_the_job("fs -put -f long $H/in");
    ran.exits(1).logs("/in was replaced by another file during the job");
    assert_eq!(hdfs.list("$H"), "in");
}

#[test]
fn an_append_is_only_growth() {
    let (hdfs, ran) = changed_during_the_job("fs -appendToFile long $H/in");
    ran.exits(0);
    // As on Hadoop, the last split also takes the line that starts where it ends.
    let output = hdfs.succeed("fs -cat $H/out/part-00000").stdout;
    assert_eq!(output, "aaaa\t\nbbbb\t\ncccc\t\nw0 é0 00000000\t\n");
    hdfs.succeed("fs -cat $H/in | cmp - <(cat in long)");
}

#[test]
fn a_job_waits_for_an_open_append_and_loses_no_line_to_it() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\nb\n"));
    hdfs.succeed(
        // More is written than a pipe holds, so the file is open before `started` appears.
        "(yes c | head -50000; touch started; sleep 2) | fs -appendToFile - $H/in &
         until test -e started; do sleep 0.05; done
         streamrun -input $H/in -output out -mapper 'sed /c/d' && wait",
    );
    assert_eq!(hdfs.cluster.0.read("out/part-00000"), "a\t\nb\t\n");
}

#[test]
fn fifty_kills_never_leave_the_marker_beside_a_wrong_output_and_each_rerun_works() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", text(500)));
    // The two jobs take turns, so a mix of two outputs would be neither's.
    let job = |turn: usize, output: &str| {
        let reducers = 2 + turn % 2;
        format!(
            "streamrun --overwrite -input $H/in -output {output} {COUNT} -numReduceTasks {reducers}"
        )
    };
    hdfs.succeed(&format!("{} && {}", job(0, "right0"), job(1, "right1")));
    let fetch = "rm -rf got; fs -get $H/out got";
    let (mut random, mut kills, mut turn) = (fastrand::Rng::with_seed(1), 0, 0);
    while kills < 50 {
        let start = Instant::now();
        hdfs.succeed(&job(turn, "$H/out"));
        let duration = start.elapsed();
        let remove = if random.bool() { "fs -rm -r $H/out" } else { "true" };
        hdfs.succeed(&format!("{fetch} && diff -r got right{} && {remove}", turn % 2));

        turn += 1;
        let line = crate::Cluster::script(&hdfs.script(&format!("exec {}", job(turn, "$H/out"))));
        let mut driver = hdfs.cluster.0.command(&line).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(duration.mul_f64(random.f64()));
        driver.kill().unwrap();
        kills += usize::from(driver.wait().unwrap().code().is_none());
        hdfs.succeed(&format!(
            "if {fetch}; then diff -r got right0 || diff -r got right1; else ! fs -test -e $H/out; fi"
        ));
    }
    hdfs.succeed(&format!("{} && {fetch} && diff -r got right0", job(0, "$H/out")));
}

#[test]
fn a_job_removes_abandoned_staging_folders_but_not_the_only_copy_of_an_old_output() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n"));
    hdfs.succeed(
        "A=$H/.streamrun-000000000000000a B=$H/.streamrun-000000000000000b
         fs -mkdir -p $A/new $B/new $B/old-lost $H/.streamrun-mine && fs -touchz $A/lease $B/lease",
    );
    hdfs.succeed("streamrun -input $H/in -output $H/out -mapper cat");
    assert_eq!(hdfs.list("$H"), ".streamrun-000000000000000b .streamrun-mine in out");
    hdfs.succeed("streamrun -input $H/in -output $H/lost -mapper cat");
    assert_eq!(hdfs.list("$H"), ".streamrun-mine in lost out");
}

/// Starts a job whose mapper waits, runs `meanwhile`, and lets the job go on.
fn while_a_job_waits(hdfs: &OnHdfs, meanwhile: &str) -> Ran {
    hdfs.run(&format!(
        r#"echo "touch $PWD/waits; until test -e $PWD/go; do sleep 0.05; done; echo slow" > m.sh
        streamrun -files m.sh -input $H/in -output $H/out -mapper 'sh m.sh' &
        until test -e waits; do kill -0 $! || exit 98; sleep 0.05; done
        {meanwhile}; code=$?; touch go; test $code = 0 || exit 99; wait $!"#
    ))
}

#[test]
fn of_two_jobs_with_one_output_the_first_to_finish_wins() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n"));
    let slow = while_a_job_waits(&hdfs, "streamrun -input $H/in -output $H/out -mapper cat");
    slow.exits(1).logs("another program made the output while this job ran");
    assert_eq!(hdfs.succeed("fs -cat \"$H/out/*\"").stdout, "a\t\n");
    assert_eq!(hdfs.list("$H"), "in out");
}

#[test]
fn a_job_that_is_interrupted_or_loses_its_staging_folder_leaves_nothing() {
    for (meanwhile, code, message) in [
        ("kill $!", 143, "signal 15"),
        ("fs -rm -r \"$H/.streamrun-*\"", 1, "was removed during the job"),
    ] {
        let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n"));
        while_a_job_waits(&hdfs, meanwhile).exits(code).logs(message);
        assert_eq!(hdfs.list("$H"), "in");
    }
}

#[test]
fn a_job_outlives_lost_answers_of_the_name_node() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", text(100)));
    hdfs.succeed(&format!("streamrun -input in -output right {COUNT}"));
    let proxy = Proxy::start(NAME_NODE.parse().unwrap());
    let calls = ["getFileInfo", "getBlockLocations", "getListing", "create", "mkdirs", "rename2"];
    for call in calls.into_iter().chain(["addBlock", "complete", "delete"]) {
        // The answer to the first, third and fifth such call is lost.
        let (mut seen, mut cuts) = (0, false);
        proxy.set_rule(move |direction, data| {
            if direction == Direction::ToClient {
                return if std::mem::take(&mut cuts) { Action::Cut } else { Action::Pass };
            } else if memchr::memmem::find(data, call.as_bytes()).is_some() {
                seen += 1;
                cuts = matches!(seen, 1 | 3 | 5);
            }
            Action::Pass
        });
        let before = proxy.faults();
        hdfs.succeed(&format!(
            "streamrun --overwrite --threads 1 -fs hdfs://{} -input $HDFS/in -output $HDFS/out {COUNT} &&
             rm -rf got && fs -get $H/out got && diff -r got right",
            proxy.address
        ));
        assert!(proxy.faults() > before, "{call}");
        assert_eq!(hdfs.list("$H"), "in out", "{call}");
    }
}

#[test]
fn a_name_node_that_is_down_or_silent_is_named() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n"));
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    for address in [free_address(), silent.local_addr().unwrap()] {
        let uri = format!("hdfs://{address}/data");
        for paths in [format!("-input {uri} -output out"), format!("-input in -output {uri}")] {
            let job = format!("timeout 60 streamrun -D ipc.client.rpc-timeout.ms=1500 {paths}");
            let message = format!("cannot reach an active name node for {uri}");
            hdfs.run(&job).exits(5).logs(&message).logs("RPC port");
        }
    }
}

#[test]
fn a_lack_of_permission_is_named_and_the_hint_cures_it() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n"));
    hdfs.succeed("fs -chmod 600 $H/in");
    for (paths, code) in [("-input $H/in -output out", 1), ("-input in -output $H/out", 5)] {
        let job = format!("streamrun {paths} -mapper cat");
        let ran = hdfs.run(&format!("HADOOP_USER_NAME=guest {job}")).exits(code);
        ran.logs("hdfs://127.0.0.1:8020/tests/").logs("Permission denied").logs("HADOOP_USER_NAME");
        hdfs.succeed(&format!("HADOOP_USER_NAME=$(id -un) {job}"));
    }
}

#[test]
fn the_static_build_says_that_it_has_no_kerberos() {
    let job = "streamrun -D hadoop.security.authentication=Kerberos -input $H/in -output out";
    OnHdfs::new(Sandbox::new().file("in", "")).run(job).exits(5).logs("make a dynamic build");
}
