//! The cures for gates, for output that is not replaced, for shipping, and for the history.

use super::{assert_cured, cut};
use crate::sandbox::{Sandbox, eventually};

const SAME: &str = "a\t1\nb\t2\n";
const JOB: &str = "streamrun -input in -output out -mapper cat";

fn sandbox() -> Sandbox {
    let counts = "printf 'reporter:counter:%s,rows,1\\n' Good Bad >&2; cat";
    Sandbox::new().file("in", SAME).file("lib/in", "c\t3\n").file("counts.sh", counts)
}

#[test]
#[rustfmt::skip]
fn the_cures_for_gates_work() {
    let job = "-files counts.sh -input in -mapper 'sh counts.sh'";
    assert_cured(sandbox, &[
        [&format!("{job} --fail-if 'Bad/dates > 0'"), "when absent: {}", &format!("{job} {{}}"), SAME],
        [&format!("{job} --fail-if 'Bad/rowz > 5'"), "did you mean {}?", &format!("{job} --fail-if \"{{}} > 5\""), SAME],
        [&format!("{job} --fail-if 'Bad/rowz? > 5'"), "did you mean {}?", &format!("{job} --fail-if \"{{}} > 5\""), SAME],
        [&format!("{job} --fail-if 'rows > 5'"), "write GROUP{}NAME", &format!("{job} --fail-if 'Bad{{}}rows > 5'"), SAME],
        [&format!("{job} --print-counters Goof"), "did you mean {}?", &format!("{job} --print-counters {{}}"), SAME],
        [&format!("{job} --counters-json in"), "hint: give {} another", &format!("{job} {{}} totals.json"), SAME],
    ]);
}

#[test]
fn the_gate_for_an_empty_input_stops_the_job() {
    let sandbox = Sandbox::new().file("in", "");
    let gate = cut(&sandbox.succeed(JOB).stderr, "an error with {}").to_owned();
    sandbox.run(&format!("rm -r out; {JOB} {gate}")).exits(2);
    sandbox.succeed(&format!("rm -r out; echo a > in; {JOB} {gate}"));
}

#[test]
#[rustfmt::skip]
fn the_cures_for_an_output_that_is_not_replaced_work() {
    let cured = "--overwrite -input in -mapper cat {} out";
    assert_cured(sandbox, &[
        ["--overwrite -input in -mapper cat -output lib", "give {} another path", cured, SAME],
        ["--overwrite -input in -mapper cat -output counts.sh", "give {} another path", cured, SAME],
        ["--overwrite -input lib -mapper cat -output lib", "give {} another path", cured, SAME],
        ["-input in -mapper cat -output lib", "hint: give {} a new path", cured, SAME],
        ["-input in -mapper cat -output in/out", "hint: give {} another path", cured, SAME],
    ]);
}

#[test]
#[rustfmt::skip]
fn the_cures_for_shipping_work() {
    assert_cured(sandbox, &[
        ["-files lib --tmp-dir lib -input in -mapper cat", "hint: give {} a folder", "-files lib {} . -input in -mapper cat", SAME],
        ["-files counts.sh#x,in#x -input in -mapper cat", "one with PATH{}", "-files counts.sh#x,in{} -input in -mapper 'cat NAME' -reducer uniq", SAME],
        ["-jt local -files lib/in -input in -mapper cat", "that as PATH{}", "-jt local -files lib/in{} -input in -mapper 'cat NAME' -reducer uniq", "c\t3\n"],
    ]);
}

#[test]
fn a_folder_can_be_shipped_in_place_of_an_archive_that_is_too_large() {
    let mut header = tar::Header::new_gnu();
    header.set_path("zeros").unwrap();
    header.set_size(33 << 30);
    header.set_cksum();
    let sandbox = sandbox().file("lib.tar", header.as_bytes());
    let job = "-input in -output out -mapper 'cat lib/in' -reducer uniq";
    let log = sandbox.run(&format!("streamrun -archives lib.tar#lib {job}")).exits(1).stderr;
    sandbox.succeed(&format!("streamrun {} lib {job}", cut(&log, "ship the folder with {}")));
    assert_eq!(sandbox.read("out/part-00000"), "c\t3\n");
}

#[test]
fn another_name_lets_two_local_jobs_ship_different_files() {
    let waits = "touch runs; for _ in $(seq 6000); do test -e go && break; sleep 0.01; done";
    let sandbox = sandbox().file("a/data", "a\n").file("b/data", "b\n").file("waits.sh", waits);
    let job = |files: &str, rest: &str| {
        format!("streamrun --quiet -jt local -files {files} -input in -reducer uniq {rest}")
    };
    let waiting = job("a/data", "-output first -mapper 'sh waits.sh'");
    let mut first = sandbox.command(&waiting).spawn().unwrap();
    eventually(|| sandbox.path("runs").exists());

    let second = "-output out -mapper 'cat NAME'";
    let log = sandbox.run(&job("b/data", second)).stderr;
    let renamed = cut(&log, "another name with {}").replace("PATH", "b/data");
    sandbox.succeed(&format!("{}; touch go", job(&renamed, second)));
    assert!(first.wait().unwrap().success());
    assert_eq!(sandbox.read("out/part-00000"), "b\t\n");
}

#[test]
fn the_cures_for_the_history_work() {
    let sandbox = sandbox();
    let log = sandbox.succeed(&format!("XDG_STATE_HOME=$PWD/in {JOB}")).stderr;
    let setting = format!("export {}=$PWD/state", cut(&log, "; set {} to a folder"));
    let run = |line: &str| sandbox.run(&format!("{setting}; {line}"));
    let log = run(&format!("{JOB} --overwrite 2> log; cat log")).exits(0).stdout;
    let id = cut(&log, "Running job: {}");

    let missing = run("streamrun job -status job_1_0001").stderr;
    run(cut(&missing, "hint: {} shows")).exits(0).prints(id);

    run("truncate -s -9 state/streamrun/history/*").exits(0);
    let damaged = run(&format!("streamrun job -status {id}")).logs("cut short").stderr;
    run(&format!("{} log", cut(&damaged, "log with {},"))).exits(0).prints("Map input records");
}
