//! `streamrun submit`, against scripts that stand in for Hadoop's.

use crate::sandbox::{Ran, Sandbox, eventually};

pub const JOB: &str = "-input in -output out -mapper records-map -reducer records-reduce";
const ID: &str = "job_1798940423827_0002";
pub const SUCCEEDS: &str = "echo packageJobJar; cat $ROOT/fixtures/hadoop-client.log >&2";
pub const FAILS: &str = "cat >&2 <<'LOG'
INFO mapreduce.Job: Running job: job_7_0001
INFO mapreduce.Job: Task Id : attempt_7_0001_m_000001_0, Status : FAILED
INFO mapreduce.Job: Task Id : attempt_7_0001_m_000001_1, Status : FAILED
INFO mapreduce.Job: Task Id : attempt_7_0001_m_000000_0, Status : FAILED
INFO mapreduce.Job: Job job_7_0001 failed with state FAILED due to: Task failed task_7_0001_m_000001
LOG
exit 1";

/// A Hadoop in `hadoop/`, whose programs note their arguments in `NAME.args`.
pub fn cluster(programs: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::new()
        .file("hadoop/share/hadoop/tools/lib/hadoop-streaming-3.4.2.jar", "")
        .file("hadoop/share/hadoop/tools/lib/hadoop-streaming-3.4.2-sources.jar", "");
    for (name, body) in programs {
        let script = format!("#!/bin/bash\nprintf '%s\\n' \"$@\" > {name}.args\n{body}\n");
        sandbox = sandbox.file(&format!("scripts/{name}"), script);
    }
    // Another test's fork could hold a file that this process wrote, and keep it from running.
    sandbox.succeed("mkdir hadoop/bin && install scripts/* hadoop/bin");
    sandbox
}

pub fn line(rest: &str) -> String {
    format!("HADOOP_HOME=$PWD/hadoop HADOOP_MAPRED_HOME= exec streamrun submit {rest}")
}

pub fn submit(sandbox: &Sandbox, rest: &str) -> Ran {
    sandbox.run(&line(rest))
}

/// What Hadoop got after the jar, with `$BIN` for the tasks' folder.
fn job_arguments(sandbox: &Sandbox) -> String {
    sandbox.succeed(r#"tail -n +3 hadoop.args | sed "s|$BIN|\$BIN|g" | paste -sd' '"#).stdout
}

#[test]
fn the_log_passes_through_and_the_counters_are_read_back() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    let ran = submit(&sandbox, &format!("{JOB} --print-counters MapCounters")).exits(0);
    assert_eq!(ran.stdout, "[MapCounters]\n  MAP_RECORD_COUNTER  8\n");
    let log = include_str!("../../fixtures/hadoop-client.log");
    assert_eq!(ran.stderr, format!("packageJobJar\n{log}"));

    let json = submit(&sandbox, &format!("--counters-json - {JOB}")).exits(0).json();
    assert_eq!([&json["id"], &json["state"]], [ID, "SUCCEEDED"]);
    submit(&sandbox, &format!("{JOB} --fail-if 'MAP_RECORD_COUNTER > 8'")).exits(0);
    submit(&sandbox, &format!("{JOB} --fail-if 'MAP_RECORD_COUNTER > 7'")).exits(2);
    let quiet = submit(&sandbox, &format!("{JOB} --quiet")).logs("completed successfully");
    assert!(!quiet.stderr.contains("map 100%") && !quiet.stderr.contains("RECORD_COUNTER"));
}

#[test]
fn with_a_check_the_marker_is_written_only_after_it_passes() {
    let hadoop = format!("echo \"$*\" >> calls; [ $1 = fs ] && exit ${{FS:-0}}; {SUCCEEDS}");
    let sandbox = cluster(&[("hadoop", &hadoop)]);
    let calls = || sandbox.succeed("sed 's/^jar [^ ]* //' calls; rm calls").stdout;
    let marks = "mapreduce.fileoutputcommitter.marksuccessfuljobs";
    let (job, passes) = ("-input i -output o[1]/ -mapper cat", "--fail-if 'a/b? > 0'");

    submit(&sandbox, &format!("-fs hdfs://nn -D {marks}=true {job} {passes}")).exits(0);
    let given = format!("-fs hdfs://nn -D {marks}=true");
    assert_eq!(
        calls(),
        format!("{given} -D {marks}=false {job}\nfs {given} -touchz -- o\\[1\\]/_SUCCESS\n")
    );
    submit(&sandbox, &format!("{job} --fail-if 'a/b > 0'")).exits(2).logs("gets no _SUCCESS");
    assert_eq!(calls(), format!("-D {marks}=false {job}\n"));
    submit(&sandbox, &format!("-D {marks}=false {job} {passes}")).exits(0);
    assert_eq!(calls(), format!("-D {marks}=false {job}\n"));
    submit(&sandbox, &format!("{job} -jobconf {marks}=true {passes}")).exits(0);
    assert!(calls().contains(&format!("=true -jobconf {marks}=false\n")));

    let unwritable = format!("FS=1 {}", line(&format!("{job} {passes}")));
    sandbox.run(&unwritable).exits(1).logs("cannot write _SUCCESS").logs("fs -touchz");
    let dry = submit(&sandbox, &format!("--dry-run {job} {passes}")).exits(0);
    dry.prints("marksuccessfuljobs=false").logs("fs -touchz");
}

#[test]
fn a_job_that_hadoop_never_started_leaves_no_older_success() {
    let sandbox = cluster(&[("hadoop", &format!("mkdir ran || exit 5; {SUCCEEDS}"))]);
    for (status, state) in [(0, "SUCCEEDED"), (5, "FAILED")] {
        submit(&sandbox, &format!("{JOB} --counters-json c.json")).exits(status);
        assert_eq!(sandbox.succeed("cat c.json").json()["state"], state);
    }
}

#[test]
fn a_clusters_bad_records_get_a_notice() {
    let sandbox =
        cluster(&[("hadoop", &SUCCEEDS.replace("cat", "sed 's/MapCounters/Bad records/'"))]);
    let ran = submit(&sandbox, &format!("{JOB} --quiet")).exits(0);
    ran.logs("counted 8 bad records").logs("yarn logs -applicationId");
}

#[test]
fn the_job_takes_its_turn_in_the_history() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]).file("in", "a\n");
    sandbox.succeed(&format!("streamrun -D mapreduce.job.name=here {JOB}"));
    // The cluster's ids sort before any that is made here today.
    let older = SUCCEEDS.replace("cat", "sed s/1798940423827/5/");
    sandbox.succeed(&format!("echo '{older}' | sed '1i #!/bin/sh' > hadoop/bin/hadoop"));
    submit(&sandbox, &format!("-D mapreduce.job.name=there {JOB}")).exits(0);
    let list = sandbox.succeed("streamrun job -list | awk 'NR > 2 { print $2, $NF }'");
    assert_eq!(list.stdout, "SUCCEEDED here\nSUCCEEDED there\n");
    for job in ["last", "application_5_0002"] {
        let read = format!("streamrun job -counter {job} MapCounters MAP_RECORD_COUNTER");
        assert_eq!(sandbox.succeed(&read).stdout, "8\n");
    }
    sandbox.succeed("streamrun job -status last").prints("Number of maps: 2\n");
    sandbox.succeed("streamrun job -logs last").prints("-applicationId application_5_0002");
}

#[test]
fn bundled_tasks_join_the_jobs_one_files_option() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]).file("own/sum-reduce", "");
    for (given, sent) in [
        ("-D a=b -input i -output o -mapper cat", "-D a=b -input i -output o -mapper cat"),
        (
            "-D a=b -files=m.py -input i -output o -combiner sum-reduce -reducer './sum-reduce -x'",
            "-files m.py,$BIN/sum-reduce -D a=b -input i -output o -combiner sum-reduce -reducer ./sum-reduce -x",
        ),
        (
            "-files 'badges-map#b,own/sum-reduce' -input i -output o -mapper b -reducer sum-reduce",
            "-files $BIN/badges-map#b,own/sum-reduce -input i -output o -mapper b -reducer sum-reduce",
        ),
        (
            "-input i -output o -file a orders-map -mapper orders-map -reducer my-sum-reduce.py",
            "-input i -output o -file a $BIN/orders-map -mapper orders-map -reducer my-sum-reduce.py",
        ),
        (
            "-input i -output --dry-run -mapper orders-map -cacheFile hdfs:///v2#orders-map",
            "-input i -output --dry-run -mapper orders-map -cacheFile hdfs:///v2#orders-map",
        ),
    ] {
        submit(&sandbox, given).exits(0);
        assert_eq!(job_arguments(&sandbox).trim_end(), sent);
    }
}

#[test]
fn a_dry_run_prints_what_a_shell_needs_to_run_the_same_job() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    let job = r#"-D 'a=$(touch run) `x`' -input '*' -output "it's" -mapper records-map -reducer '' -cmdenv $'A=\n;'"#;
    let printed = submit(&sandbox, &format!("--dry-run {job}")).exits(0).stdout;
    assert_eq!(sandbox.list(""), "hadoop scripts");
    sandbox.succeed(&printed);
    let from_shell = sandbox.read("hadoop.args");
    submit(&sandbox, job).exits(0);
    assert_eq!(sandbox.read("hadoop.args"), from_shell);
    assert!(from_shell.contains("/hadoop-streaming-3.4.2.jar\n") && from_shell.contains("it's\n"));
}

#[test]
fn hadoop_is_found_on_the_path_and_its_jar_beside_it() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    let with_path = |path: &str, options: &str| {
        let unset = "unset HADOOP_HOME HADOOP_MAPRED_HOME";
        sandbox.run(&format!("{unset}; PATH={path} $BIN/streamrun submit {options} {JOB}"))
    };
    with_path("/no/such", "").exits(1).logs("set HADOOP_HOME");
    sandbox.succeed("mkdir links && ln -s ../hadoop/bin/hadoop links");
    with_path("links:$PATH", "").exits(0);
    sandbox.succeed("mv hadoop/share/hadoop/tools/lib/*2.jar odd.jar");
    with_path("links:$PATH", "").exits(1).logs("--streaming-jar");
    with_path("links:$PATH", "--streaming-jar no.jar").exits(1).logs("no.jar is not a file");
    with_path("/no/such", "--streaming-jar odd.jar").exits(1).logs("set HADOOP_HOME");
    with_path("links:$PATH", "--streaming-jar=odd.jar").exits(0);
    assert!(sandbox.read("hadoop.args").starts_with("jar\nodd.jar\n"));
}

#[test]
fn tasks_must_suit_a_linux_node() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]).file("mac/badges-map", b"\xcf\xfa\xed\xfe");
    sandbox.succeed(
        "mkdir static dynamic cut 'a b' && ln -s $BIN/badges-map static && ln -s $BIN/badges-map 'a b' &&
        cp /bin/sh dynamic/badges-map && head -c 70 /bin/sh > cut/badges-map",
    );
    let from = |folder| {
        submit(&sandbox, &format!("--tasks {folder} -input i -output o -mapper badges-map"))
    };
    from("mac").exits(1).logs("mac/badges-map is not a Linux executable");
    from("cut").exits(1).logs("is not a Linux executable");
    from("none").exits(1).logs("cannot read");
    from("'a b'").exits(1).logs("no space");
    assert!(!sandbox.path("hadoop.args").exists());
    from("dynamic").exits(0).logs("is not static");
    assert!(!from("static").exits(0).stderr.contains("is not static"));
    assert!(job_arguments(&sandbox).contains("/home/static/badges-map "));
}

#[test]
fn a_task_for_another_processor_gets_a_notice_that_other_tasks_cure() {
    let mut sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    let mut task = std::fs::read(env!("CARGO_BIN_EXE_sum-reduce")).unwrap();
    for (folder, machine) in [("arm", 183), ("intel", 62)] {
        task[18] = machine;
        sandbox = sandbox.file(&format!("{folder}/sum-reduce"), &task);
    }
    let from = |folder| {
        submit(&sandbox, &format!("--tasks {folder} -input i -output o -reducer sum-reduce"))
            .exits(0)
    };
    from("arm").logs("arm/sum-reduce is built for 64-bit Arm").logs("--tasks");
    assert!(!from("intel").stderr.contains("is built for"));
}

#[test]
fn what_a_cluster_cannot_honour_is_refused_by_name() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    let options = ["--memory 1G", "--threads 2", "--tmp-dir .", "--site a=b", "--only-task m0"];
    let more = ["--value-order 1", "--combiner-runs 2", "--overwrite", "-background", "--tasks"];
    for option in options.into_iter().chain(more) {
        submit(&sandbox, &format!("{JOB} {option}"))
            .exits(1)
            .logs(option.split(' ').next().unwrap());
    }
    assert!(!sandbox.path("hadoop.args").exists());
    let help = submit(&sandbox, "--help").exits(0).prints("--dry-run").prints("--fail-if <EXPR>");
    assert!(!help.stdout.contains("--memory"));
}

#[test]
fn a_check_never_passes_on_counters_that_are_missing() {
    for cut in ["/Counters: /,$d", "/MapCounters/,$d", "s/^\\tMapCounters/noise/", "d"] {
        let sandbox =
            cluster(&[("hadoop", &format!("sed '{cut}' $ROOT/fixtures/hadoop-client.log"))]);
        submit(&sandbox, JOB).exits(0);
        let check = "--fail-if 'Bad records/* > 0'";
        submit(&sandbox, &format!("{JOB} {check}")).exits(2).logs("counters cannot be read");
        assert_ne!(sandbox.run(&format!("streamrun job -status last {check}")).code, Some(0));
    }
}

#[test]
fn hadoops_exit_status_comes_first() {
    let sandbox = cluster(&[("hadoop", "echo Output directory exists >&2; exit 5")]);
    submit(&sandbox, &format!("{JOB} --fail-if 'a/b = 0'")).exits(5).logs("directory exists");
    sandbox.succeed("streamrun job -list").prints("Total jobs:0");

    let sandbox = cluster(&[("hadoop", "echo Running job: job_7_0001; kill -KILL $$")]);
    submit(&sandbox, JOB).exits(137).logs("may still be running").logs("job -kill job_7_0001");
}

#[test]
fn a_failed_attempts_stderr_is_shown_once_the_cluster_has_it() {
    let logs = "mkdir asked 2> /dev/null && echo does not exist && exit 255
        printf '%s\\n' LogType:stdout LogContents: other 'End of LogType:stdout' LogType:stderr LogContents:
        seq 30; printf '%s\\n' $'\\e[2J' '' 'End of LogType:stderr'";
    let sandbox = cluster(&[("hadoop", FAILS), ("mapred", logs)]);
    let ran = submit(&sandbox, &format!("{JOB} --counters-json -")).exits(1);
    assert_eq!(ran.json()["state"], "FAILED");
    ran.logs("standard error:\n  | 12\n").logs("  | 30\n  | \\u{1b}[2J\n");
    assert_eq!(sandbox.read("mapred.args"), "job\n-logs\njob_7_0001\nattempt_7_0001_m_000001_1\n");
    sandbox.succeed("streamrun job -status last").prints("FAILED").prints("| 30");
}

#[test]
fn logs_that_cannot_be_had_leave_the_command_that_gets_them() {
    let sandbox =
        cluster(&[("hadoop", FAILS), ("mapred", "echo Log aggregation is off; exit 255")]);
    let ran = submit(&sandbox, JOB).exits(1).logs("Log aggregation is off");
    ran.logs("yarn logs -applicationId application_7_0001");
}

#[test]
fn an_interrupt_kills_the_clusters_job() {
    for (signal, kill, state) in [("INT", "", "KILLED"), ("TERM", "exit 1", "FAILED")] {
        let client = "echo Submitting tokens for job: job_7_0001; sleep 600; true";
        let sandbox = cluster(&[("hadoop", client), ("mapred", kill)]);
        let mut child = sandbox.command(&line(&format!("{JOB} 2> log"))).spawn().unwrap();
        eventually(|| sandbox.run("streamrun job -list").stdout.contains("RUNNING"));
        sandbox.succeed(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().code(), Some(if signal == "INT" { 130 } else { 143 }));
        assert_eq!(sandbox.read("mapred.args"), "job\n-kill\njob_7_0001\n");
        assert_eq!(sandbox.read("log").contains("may still be running"), state == "FAILED");
        sandbox.succeed("streamrun job -list").prints(state);
    }
}

#[test]
fn a_local_run_refuses_a_clusters_path_with_both_cures() {
    let sandbox = Sandbox::new().file("in", "");
    for paths in ["-input viewfs://nn/in -output out", "-input in -output gs://bucket/out"] {
        let ran = sandbox.run(&format!("streamrun {paths} -mapper cat")).exits(1);
        ran.logs("streamrun submit").logs("hadoop fs -get");
    }
}

#[test]
fn a_recipe_goes_through_submit() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    let recipe = "HADOOP_HOME=$PWD/hadoop $ROOT/scripts/record-count --submit in";
    sandbox.run(recipe).exits(2).logs("usage");
    sandbox.succeed(&format!("{recipe} out")).prints("Processed in Reducer: 8\n");
}

#[test]
fn a_script_named_like_a_bundled_task_does_not_ship_that_task() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    let job = "-input in -output out -mapper count-map.py -reducer my.sum-reduce";
    submit(&sandbox, job).exits(0);
    assert_eq!(job_arguments(&sandbox).trim_end(), job);
}
