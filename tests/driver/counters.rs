//! Reading counters back from a job, a pipe and a log.

use serde_json::json;

use crate::sandbox::Sandbox;

const JOB: &str =
    "streamrun -files t.sh -input in -output out -mapper 'sh t.sh 1200' -reducer 'sh t.sh 34'";

fn sandbox() -> Sandbox {
    let script = "cat; printf 'reporter:counter:%s\\n' rows,all,$1 'rows,a=b c,-5' 'Bad records,short,1' >&2";
    Sandbox::new().file("in", "a\nb\nc\nd\n").file("t.sh", script)
}

#[test]
fn a_group_prints_aligned_with_thousands_separators() {
    let ran = sandbox()
        .succeed(&format!("{JOB} --print-counters rows --print-counters=Rows"))
        .logs("did you mean \"rows\"?");
    assert_eq!(ran.stdout, "[rows]\n  a=b c    -15\n  all    2,434\n[Rows]\n");
}

#[test]
fn json_has_the_state_and_each_phase_after_a_failure_too() {
    let sandbox = sandbox();
    let json = sandbox.succeed(&format!("{JOB} --counters-json -")).json();
    assert_eq!(json["state"], "SUCCEEDED");
    assert_eq!(
        json["counters"]["rows"]["all"],
        json!({ "map": 2400, "reduce": 34, "total": 2434 })
    );
    let failed = "streamrun -files t.sh -input in -output bad -mapper 'sh t.sh 1' -reducer false --fail-if 'rows/all > 0' --counters-json c.json";
    sandbox.run(failed).exits(1);
    let json = sandbox.succeed("cat c.json").json();
    assert_eq!(
        [&json["state"], &json["counters"]["rows"]["all"]["total"]],
        [&json!("FAILED"), &json!(2)]
    );
}

#[test]
fn a_failed_check_exits_2_and_keeps_the_parts_with_no_marker() {
    let sandbox = sandbox();
    let checks = "--fail-if 'Bad records/* > 50% of MAP_INPUT_RECORDS' --fail-if 'rows/all != 2,434' --fail-if 'rows/al? > 0'";
    let ran = sandbox.run(&format!("{JOB} {checks}")).exits(2).logs("did you mean rows/all?");
    assert_eq!(ran.stderr.matches("check failed").count(), 1);
    ran.logs("check failed: Bad records/* > 50% of MAP_INPUT_RECORDS (3 against 2)");
    assert_eq!(sandbox.list("out"), "part-00000");
}

#[test]
fn a_slip_in_an_own_option_is_found_before_the_job_runs() {
    let sandbox = sandbox();
    sandbox.run(&format!("{JOB} --fail-if 'rows/all'")).exits(1).logs("write a comparison");
    sandbox.run(&format!("{JOB} --counters-json no/such.json")).exits(1).logs("no/such.json");
    assert_eq!(sandbox.list(""), "in t.sh");
}

#[test]
fn a_pipes_reports_are_totalled_and_its_other_lines_passed_on() {
    let sandbox = sandbox();
    let pipe =
        "{ sh t.sh 1; echo oops >&2; sh t.sh 2; } < in 2>&1 > /dev/null | streamrun counters";
    let ran = sandbox.succeed(pipe).logs("oops");
    assert_eq!(ran.stdout, "[Bad records]\n  short  2\n[rows]\n  a=b c  -10\n  all      3\n");
    sandbox.run(&format!("{pipe} --fail-if 'rows/all = 3'")).exits(2);
    sandbox
        .run(&format!("{pipe} --fail-if 'rows/all > MAP_INPUT_RECORDS'"))
        .exits(2)
        .logs("MAP_INPUT_RECORDS names no counter");
}

#[test]
fn a_hadoop_clients_log_is_read_however_it_was_saved() {
    let sandbox = Sandbox::new();
    for copy in ["cat", "sed 's/$/\\r/'", "expand", "iconv -f UTF-8 -t UTF-16"] {
        let read = format!("{copy} < $ROOT/fixtures/hadoop-client.log | streamrun counters");
        let json = sandbox.succeed(&format!("{read} --counters-json -")).json();
        assert_eq!(json["state"], "SUCCEEDED");
        assert_eq!(
            json["counters"]["MapCounters"]["MAP_RECORD_COUNTER"],
            json!({ "map": null, "reduce": null, "total": 8 })
        );
        assert_eq!(
            json["counters"]["org.apache.hadoop.mapreduce.TaskCounter"]["SHUFFLED_MAPS"]["total"],
            2
        );
        sandbox.run(&format!("{read} --fail-if 'MAP_INPUT_RECORDS == REDUCER_RECORD_COUNTER' --fail-if 'NUM_FAILED_MAPS > 0'")).exits(2);
    }
    for (cut, cause) in [
        ("sed '/Map output bytes/q'", "still to come"),
        ("sed '/Counters: /,$d'", "no block of counters"),
    ] {
        sandbox
            .run(&format!("{cut} $ROOT/fixtures/hadoop-client.log | streamrun counters"))
            .exits(1)
            .logs(cause);
    }
}

#[test]
fn only_the_site_raises_the_counter_limit() {
    let sandbox =
        Sandbox::new().file("in", "").file("m.sh", "seq -f reporter:counter:ids,%g,1 130 >&2");
    let job = "-files m.sh -input in -output out -mapper 'sh m.sh'";
    sandbox
        .run(&format!("streamrun -D mapreduce.job.counters.max=200 {job}"))
        .exits(1)
        .logs("Too many counters: 121 max=120")
        .logs("\"ids\"");
    sandbox.succeed(&format!("streamrun --site mapreduce.job.counters.max=200 {job}"));
}

#[test]
fn getconf_prints_a_setting() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox.succeed("streamrun getconf -confKey mapreduce.job.counters.max").stdout,
        "120\n"
    );
    assert_eq!(
        sandbox
            .succeed(
                "streamrun getconf --site mapred.reduce.tasks=3 -confKey mapreduce.job.reduces"
            )
            .stdout,
        "3\n"
    );
    sandbox
        .run("streamrun getconf -confKey no.such")
        .exits(255)
        .logs("Configuration no.such is missing.");
}
