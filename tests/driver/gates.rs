//! A job that should not be trusted never looks like a success, and what it left out is told.

use crate::sandbox::{Sandbox, eventually};

const ORDERS: &str = "1,S1,2025-01-06 08:15:00,chai,10\n2,S1,never,chai,10\n";
const JOB: &str = "streamrun --quiet -input in -output out -mapper orders-map -reducer NONE";

fn orders() -> Sandbox {
    Sandbox::new().file("in", ORDERS)
}

fn state(sandbox: &Sandbox) -> serde_json::Value {
    sandbox.succeed("cat c.json").json()["state"].clone()
}

#[test]
fn a_term_that_names_nothing_fails_the_check_and_the_message_lists_what_exists() {
    for (check, guess) in [
        ("Bad rows/* > 0", ""),
        ("Bad records > 0", "did you mean Bad records/*?"),
        ("bad records/* > 0", "did you mean Bad records/*?"),
        ("Category/UNKOWN > 0", "did you mean Category/UNKNOWN?"),
        ("MAP_INPUT_RECRDS > 9", "did you mean MAP_INPUT_RECORDS?"),
        ("MAP_INPUT_RECORDS - MAP_OUTPUT_RECORDS > 0", ""),
        ("REDUCE_INPUT_RECORDS > 0", ""),
        ("Category/DRINK < 1% of Rows/all", ""),
    ] {
        let sandbox = orders();
        let ran = sandbox.run(&format!("{JOB} --fail-if '{check}'")).exits(2);
        ran.logs("names no counter").logs(guess).logs("  Category: BREAKFAST, DRINK,");
        assert!(!sandbox.path("out/_SUCCESS").exists());
    }
}

#[test]
fn the_printed_form_for_an_absent_counter_passes_until_the_counter_appears() {
    let sandbox = Sandbox::new();
    for check in ["Errors/parse > 0", "Errors/*>0", "1% of all < Errors/\"parse\""] {
        let ran =
            sandbox.run(&format!("streamrun counters --fail-if '{check}' < /dev/null")).exits(2);
        let (_, cure) = ran.stderr.trim_end().rsplit_once(": ").unwrap();
        sandbox.succeed(&format!("streamrun counters {cure} < /dev/null"));
        let report = "echo reporter:counter:Errors,parse,1";
        sandbox.run(&format!("{report} | streamrun counters {cure}")).exits(2).logs("against");
    }
}

#[test]
fn built_in_counters_exist_for_a_job_with_no_tasks() {
    for reducer in ["NONE", "cat"] {
        let sandbox = Sandbox::new();
        let job = format!("mkdir -p in; streamrun -input in -mapper cat -reducer {reducer}");
        let failed = sandbox.run(&format!("{job} -output a --fail-if 'MAP_INPUT_RECORDS < 1'"));
        failed.exits(2).logs("(0 against 1)");
        let checks = "--fail-if 'MAP_OUTPUT_RECORDS > 0' --fail-if 'NUM_FAILED_MAPS > 0'";
        let json = sandbox.succeed(&format!("{job} -output b {checks} --counters-json -")).json();
        let tasks = &json["counters"]["org.apache.hadoop.mapreduce.TaskCounter"];
        assert_eq!(tasks["MAP_INPUT_RECORDS"]["total"], 0);
        assert!(sandbox.path("b/_SUCCESS").exists());
        sandbox.succeed(&format!("streamrun job -status last {checks}"));
    }
}

#[test]
fn a_failed_check_withholds_the_marker_and_never_replaces_an_older_output() {
    let sandbox = Sandbox::new().file("in", "a\n").file("more", "a\nb\n");
    let job = "streamrun --overwrite -output out -mapper cat --fail-if 'MAP_INPUT_RECORDS > 1'";
    sandbox.run(&format!("{job} -input more")).exits(2).logs("out gets no _SUCCESS");
    assert_eq!(sandbox.list("out"), "part-00000");
    sandbox.succeed(&format!("{job} -input in"));
    sandbox.run(&format!("{job} -input more")).exits(2).logs("keeps the older output");
    assert_eq!(
        [sandbox.list("out"), sandbox.read("out/part-00000")],
        ["_SUCCESS part-00000", "a\t\n"]
    );
}

#[test]
fn a_job_that_never_started_leaves_no_older_success() {
    let sandbox = Sandbox::new().file("in", "a\n");
    sandbox.succeed("streamrun -input in -output out -mapper cat --counters-json good.json");
    for rest in [
        "-input nope -output new -mapper cat",
        "-input in -output out -mapper cat",
        "-input in -output new -mapper cat --memory lots",
        "-input in -output new -mapper cat --report no/such.html",
        "check -input nope -mapper cat",
        "submit --streaming-jar no.jar -input in -output new",
        "counters no.log",
        "job -status job_1_0001",
    ] {
        let ran =
            sandbox.run(&format!("cp good.json c.json; streamrun {rest} --counters-json c.json"));
        assert_ne!(ran.code, Some(0));
        assert_eq!(state(&sandbox), "FAILED", "{rest}");
    }
    sandbox.run("cp good.json c.json; streamrun exec --counters-json c.json -- false").exits(1);
    assert!(state(&sandbox).is_null());
}

#[test]
fn a_job_that_never_started_replaces_no_file_but_older_counters() {
    let sandbox = Sandbox::new().file("in", "a\n");
    sandbox.succeed("streamrun -input in -output out -mapper cat --counters-json c.json");
    sandbox.run("streamrun -input nope -output new -mapper cat --counters-json in").exits(5);
    assert_eq!(sandbox.read("in"), "a\n");
    for input in ["c.json,nope", "c.json", "'*.json'", "."] {
        let job =
            format!("streamrun -input {input} -output out -mapper cat --counters-json c.json");
        assert_ne!(sandbox.run(&job).code, Some(0));
        assert_eq!(state(&sandbox), "SUCCEEDED", "{input}");
    }
}

#[test]
fn a_driver_that_is_killed_leaves_no_older_success() {
    let sandbox = Sandbox::new().file("in", "a\n");
    let job = "exec streamrun --quiet -input in --counters-json c.json 2> log";
    sandbox.succeed(&format!("{job} -output a -mapper cat"));
    let slow = format!("{job} -output b -mapper \"sh -c 'touch $PWD/started; sleep 600'\"");
    let mut driver = sandbox.command(&slow).spawn().unwrap();
    eventually(|| sandbox.path("started").exists());
    driver.kill().unwrap();
    driver.wait().unwrap();
    assert_eq!(state(&sandbox), "RUNNING");
}

#[test]
fn the_log_of_a_job_that_never_started_does_not_pass() {
    let sandbox = Sandbox::new().file("in", "a\n").file(
        "hadoop",
        "ERROR streaming.StreamJob: Error Launching job : Input path does not exist\nStreaming Command Failed!\n",
    );
    let job = "streamrun -input in -output out -mapper cat --fail-if 'MAP_INPUT_RECORDS > 0'";
    sandbox.run(&format!("{job} 2> ran; {job} 2> refused"));
    let read = "streamrun counters --fail-if 'Errors/*? > 0'";
    for logs in ["refused", "hadoop", "ran refused", "ran hadoop"] {
        sandbox.run(&format!("cat {logs} | {read}")).exits(1).logs("never started");
    }
    sandbox.succeed(&format!("cat refused hadoop ran | {read}"));
}

#[test]
fn output_that_cannot_be_written_does_not_skip_the_checks() {
    for option in ["--report", "--counters-json"] {
        for (most, code) in [(0, 2), (1, 1)] {
            let sandbox = Sandbox::new().file("in", "a\n");
            let job = format!(
                "mkdir gone; streamrun -input in -output out -mapper \"sh -c 'rm -rf $PWD/gone; cat'\" \
                 {option} gone/file --fail-if 'MAP_INPUT_RECORDS > {most}'"
            );
            let ran = sandbox.run(&job).exits(code).logs("cannot write gone/file");
            assert_eq!(ran.stderr.contains("check failed"), code == 2);
        }
    }
}

#[test]
fn bad_records_are_told_and_quoted_in_a_quiet_job() {
    let ran = orders().succeed(JOB);
    ran.logs("WARN streamrun: the tasks counted 1 bad record (unreadable time: 1)")
        .logs("2,S1,never");
    let clean = Sandbox::new().file("in", ORDERS.lines().next().unwrap());
    assert!(!clean.succeed(JOB).stderr.contains("bad record"));
}

#[test]
fn a_task_that_quotes_in_its_own_words_has_its_first_lines_shown() {
    let script = r"cat; printf 'skipped \033[2J%s\n' $(seq 9) >&2; echo reporter:counter:Bad records,odd,9 >&2";
    let sandbox = Sandbox::new().file("in", "a").file("m.sh", script);
    let job = "streamrun --quiet -D mapreduce.job.maps=1 -files m.sh -input in -output out -mapper 'sh m.sh'";
    let ran = sandbox.succeed(job).logs("9 bad records").logs("  | skipped \\u{1b}[2J1\n");
    assert_eq!(ran.stderr.matches("skipped").count(), 5);
}

#[test]
fn the_usual_check_works_for_access_logs() {
    let job = "streamrun -output out -mapper accesslog-map -reducer sum-reduce --fail-if 'Bad records/* > 0'";
    let good = "192.0.2.1 - - [06/Jan/2025:08:15:00 +0000] \"GET / HTTP/1.1\" 200 5\n";
    Sandbox::new().file("in", good).succeed(&format!("{job} -input in"));
    let sandbox = Sandbox::new().file("in", format!("{good}garbage\n"));
    let ran = sandbox.run(&format!("{job} -input in")).exits(2).logs("(1 against 0)");
    assert_eq!(ran.logs("\"garbage\"").counter("MISSING_FIELDS_RECORD_COUNT"), 1);
}

#[test]
fn every_tolerated_failure_is_accounted_for() {
    let job = "streamrun --quiet -D mapreduce.map.failures.maxpercent=100 -D mapreduce.map.maxattempts=1 \
               -input in -output out -mapper 'grep -x 1'";
    let run = |files| {
        Sandbox::new().succeed(&format!(
            "mkdir in; for n in $(seq {files}); do printf $n > in/$n; done; {job}"
        ))
    };
    let ran = run(4).logs("3 of 4 map tasks failed");
    let named = ran.stderr.lines().filter_map(|line| line.split_once("which read "));
    let mut named =
        Vec::from_iter(named.filter_map(|(_, rest)| rest.split_once("/in/")?.1.get(..1)));
    named.sort_unstable();
    assert_eq!(named, ["2", "3", "4"]);
    run(103)
        .logs("102 of 103 map tasks failed")
        .logs("the other 2 are listed by streamrun job -history");
}

#[test]
fn an_option_that_a_command_would_ignore_is_refused() {
    let sandbox = Sandbox::new();
    for (command, option) in [
        ("counters", "--report r.html"),
        ("counters", "--overwrite"),
        ("job -list", "--threads=2"),
        ("getconf -confKey mapreduce.job.maps", "--fail-if 'a > 0'"),
        ("completions bash", "--site a=b"),
    ] {
        let name = option.split([' ', '=']).next().unwrap();
        let ran = sandbox.run(&format!("streamrun {command} {option} < /dev/null")).exits(1);
        ran.logs(&format!("does not take {name}\n"));
    }
}
