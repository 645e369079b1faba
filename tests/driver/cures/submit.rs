//! The cures that `submit` prints, applied against scripts that stand in for Hadoop's.

use super::cut;
use crate::submit::{FAILS, JOB, SUCCEEDS, cluster, line, submit};

const PLAIN: &str = "-input in -output out -mapper cat";

#[test]
fn the_property_offered_for_a_local_option_reaches_hadoop() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    for option in ["--memory 2G", "--threads 2"] {
        let log = submit(&sandbox, &format!("{option} {PLAIN}")).exits(1).stderr;
        let property = cut(&log, "with -D {}=N");
        submit(&sandbox, &format!("-D {property}=2048 {PLAIN}")).exits(0);
        assert!(sandbox.read("hadoop.args").contains(&format!("-D\n{property}=2048\n")));
    }
}

#[test]
fn the_commands_offered_for_other_refused_options_work() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    let refusal = |option| submit(&sandbox, &format!("{PLAIN} {option}")).exits(1).stderr;
    let exec = "streamrun exec --dfs-root dfs --";
    let remove = cut(&refusal("--overwrite"), "first, with {}").to_owned();
    sandbox.succeed(&format!("{exec} hadoop fs -mkdir -p out/old && {exec} {remove} out"));
    sandbox.run(&format!("{exec} hadoop fs -test -e out")).exits(1);

    let log = refusal("-background");
    sandbox.succeed(cut(&log, "hint: see {},")).prints("streamrun submit");
    let dry_run = submit(&sandbox, &format!("{} {PLAIN}", cut(&log, "command that {} prints")));
    sandbox.succeed(&format!("{} -background", dry_run.exits(0).stdout.trim_end()));
    assert!(sandbox.read("hadoop.args").ends_with("cat\n-background\n"));
}

#[test]
fn the_cures_for_a_missing_hadoop_or_jar_work() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    // An empty PATH hides any Hadoop that the machine has.
    let dry_run = |setting: &str| {
        let clean = "env -u HADOOP_HOME -u HADOOP_MAPRED_HOME PATH=";
        sandbox.run(&format!("{clean} {setting} $BIN/streamrun submit --dry-run {PLAIN}"))
    };
    let log = dry_run("").exits(1).stderr;
    dry_run(&format!("{}=$PWD/hadoop", cut(&log, "hint: set {},"))).exits(0);
    dry_run(&format!("{}=$PWD/hadoop/bin", cut(&log, "bin folder on {}"))).exits(0);

    sandbox.succeed("rm -r hadoop/share; touch s.jar");
    for (given, pattern) in [("", "its path with {}"), ("--streaming-jar no", "give {} the path")] {
        let log = submit(&sandbox, &format!("{given} {PLAIN}")).exits(1).stderr;
        submit(&sandbox, &format!("{} s.jar {PLAIN}", cut(&log, pattern))).exits(0);
        assert!(sandbox.read("hadoop.args").contains("s.jar\n"));
    }
}

#[test]
fn the_cures_for_tasks_that_cannot_be_shipped_work() {
    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    sandbox.succeed("mkdir none 'a b' ok; cp $BIN/records-* 'a b'; cp $BIN/records-* ok");
    for (folder, pattern) in [("none", "and give {} that folder"), ("'a b'", "and give it to {}")] {
        let log = submit(&sandbox, &format!("--tasks {folder} {JOB}")).exits(1).stderr;
        submit(&sandbox, &format!("{} ok {JOB}", cut(&log, pattern))).exits(0);
        assert!(sandbox.read("hadoop.args").contains("/ok/records-map,"));
    }
}

#[test]
fn the_command_printed_for_the_marker_writes_it() {
    let hadoop = format!("[ $1 = fs ] && exit ${{FS:-0}}; {SUCCEEDS}");
    let sandbox = cluster(&[("hadoop", &hadoop)]);
    let job = "-input in -output 'my out' -mapper cat --fail-if 'a/b? > 0'";
    let failed = sandbox.run(&format!("FS=1 {}", line(job))).exits(1).stderr;
    let dry_run = submit(&sandbox, &format!("--dry-run {job}")).exits(0).stderr;
    for command in [cut(&failed, "hint: {}"), cut(&dry_run, "would run\n{}")] {
        sandbox.succeed(&format!("rm hadoop.args; {command}"));
        assert_eq!(sandbox.read("hadoop.args"), "fs\n-touchz\n--\nmy out/_SUCCESS\n");
    }
}

#[test]
fn the_commands_printed_for_a_failed_or_lost_job_reach_hadoop() {
    let is_down = "test -e up || { echo java.net.ConnectException >&2; exit 1; }";
    let sandbox = cluster(&[("hadoop", FAILS), ("mapred", is_down), ("yarn", "")]);
    let log = submit(&sandbox, PLAIN).exits(1).stderr;
    sandbox.succeed("touch up; rm mapred.args");
    for command in log.lines().filter_map(|line| line.strip_prefix("hint: ")) {
        sandbox.succeed(command);
    }
    assert_eq!(sandbox.read("mapred.args"), "job\n-logs\njob_7_0001\nattempt_7_0001_m_000001_1\n");
    assert!(sandbox.read("yarn.args").starts_with("logs\n-applicationId\napplication_7_0001\n"));

    let dies = "echo 'INFO mapreduce.Job: Running job: job_7_0001' >&2; exit 1";
    let sandbox = cluster(&[("hadoop", dies), ("mapred", "")]);
    sandbox.succeed(cut(&submit(&sandbox, PLAIN).exits(1).stderr, "hint: {}"));
    assert_eq!(sandbox.read("mapred.args"), "job\n-kill\njob_7_0001\n");
}

#[test]
fn the_commands_printed_after_an_early_interrupt_reach_hadoop() {
    let sandbox = cluster(&[("hadoop", "kill -TERM $PPID; exec sleep 60"), ("mapred", "")]);
    let log = submit(&sandbox, PLAIN).exits(143).stderr;
    for (pattern, arguments) in
        [("find it with {}, and", "job\n-list\n"), ("stop it with {}", "job\n-kill\nID\n")]
    {
        sandbox.succeed(cut(&log, pattern));
        assert_eq!(sandbox.read("mapred.args"), arguments);
    }
}
