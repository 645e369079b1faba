//! Each attempt's processor time and peak memory, and how a job's time divides.

use crate::sandbox::Sandbox;

/// Computes until it has used `$1` seconds of processor time, which load cannot change.
const BURN: &str = "import sys, time
while time.process_time() < float(sys.argv[1]): pass
sys.stdout.write(sys.stdin.read())";
const JOB: &str = "streamrun -D mapred.map.tasks=1 -files task.py -input in -output out";

/// The milliseconds that a report shows for a part of the job.
fn shown_time(page: &str, part: &str) -> i64 {
    let (_, rest) = page.split_once(&format!(">{part}</th><td class=\"number\">")).expect(part);
    rest.split('<').next().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn the_time_divides_among_the_stages_and_the_history_keeps_it() {
    let sandbox = Sandbox::new().file("in", "a\n").file("task.py", BURN);
    let ran = sandbox.succeed(&format!(
        r#"{JOB} -mapper "sh -c 'python3 task.py 0.6; true'" -combiner 'python3 task.py 0.2' \
            -reducer "sh -c 'sleep 0.5; cat'""#
    ));
    sandbox.succeed("streamrun job -status last --report job.html");
    let page = sandbox.read("job.html");
    let parts = ["mappers", "combiners", "shuffle and I/O", "reducers"];
    let times @ [mappers, combiners, _, reducers] = parts.map(|part| shown_time(&page, part));
    assert!(mappers >= 600 && (200..mappers).contains(&combiners) && reducers < 200, "{times:?}");
    assert!((ran.counter("CPU time spent (ms)") - times.iter().sum::<i64>()).abs() <= 4);
    assert!(page.contains("cores busy on average"));
}

#[test]
fn a_failed_attempts_time_is_in_the_report_but_not_in_the_totals() {
    let sandbox = Sandbox::new().file("in", "a\n").file("task.py", format!("{BURN}\nsys.exit(1)"));
    let job = format!("{JOB} -mapper 'python3 task.py 0.1' --report job.html");
    assert!(!sandbox.run(&job).exits(1).stderr.contains("CPU time spent"));
    assert!(shown_time(&sandbox.read("job.html"), "mappers") >= 400);
}

#[test]
fn the_drivers_own_work_counts_where_no_command_runs() {
    let ran = Sandbox::new().succeed("seq 200000 > in; streamrun -input in -output out");
    assert!(ran.counter("CPU time spent (ms)") > 0);
}

#[test]
fn the_peak_memory_is_the_tasks_own_however_briefly_it_lasts() {
    let task =
        "import os, sys\nprint(sys.stdin.read(), flush=True)\nb'x' * (200 << 20)\nos._exit(0)";
    let sandbox = Sandbox::new().file("in/a", "a").file("in/b", "b").file("task.py", task);
    let ran = sandbox.succeed(&format!("{JOB} -mapper 'python3 task.py' -reducer cat"));
    let megabytes = |name| ran.counter(name) >> 20;
    assert!((200..300).contains(&megabytes("Peak Map Physical memory (bytes)")));
    assert!(megabytes("Peak Reduce Physical memory (bytes)") < 50);
    assert!(megabytes("Physical memory (bytes) snapshot") >= 400);
}
