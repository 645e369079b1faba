//! Jobs that meet the memory budget, or the machine's limit on threads.
#![cfg(target_os = "linux")]

use std::time::Duration;

use crate::sandbox::Sandbox;

const LIB: &str = "org.apache.hadoop.mapred.lib";
/// What an unoptimized driver needs whatever its budget, in megabytes.
const BASE: usize = 12;

/// Runs a job from `in` to `out` with a budget of 4 MB, and returns the driver's peak in megabytes.
/// The pages of the program's own file are left out.
fn peak(sandbox: &Sandbox, options: &str) -> usize {
    let own = "--quiet --overwrite --memory 4M --threads 2";
    let job = format!("exec streamrun {own} {options} -input in -output out 2> log");
    let mut driver = sandbox.command(&job).spawn().unwrap();
    let mut kilobytes = 0;
    while driver.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", driver.id())).unwrap();
        let field =
            |name| status.split_once(name)?.1.split_whitespace().next()?.parse::<usize>().ok();
        if let (Some(peak), Some(program)) = (field("VmHWM:"), field("RssFile:")) {
            kilobytes = kilobytes.max(peak.saturating_sub(program));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(driver.wait().unwrap().success() && kilobytes > 0, "{}", sandbox.read("log"));
    kilobytes / 1000
}

#[test]
fn distinct_values_stay_within_the_budget() {
    // `aggregate` brings a combiner, and the class by its full name does not.
    let alone = format!("{LIB}.aggregate.ValueAggregatorReducer");
    for (aggregator, reducer, want) in [
        ("UniqValueCount", "aggregate", "k\t150000\n"),
        ("UniqValueCount", &alone, "k\t150000\n"),
        ("ValueHistogram", "aggregate", "k\t150000\t1\t1\t1\t1.0\t0.0\n"),
    ] {
        let line = |number| format!("{aggregator}:k\t{number:0200}\n");
        let sandbox = Sandbox::new().file("in", String::from_iter((0..150_000).map(line)));
        let peak = peak(&sandbox, &format!("-mapper cat -reducer {reducer}"));
        assert_eq!(sandbox.read("out/part-00000"), want);
        assert!(peak < BASE + 4, "{aggregator} under {reducer} took {peak} MB");
    }
}

#[test]
fn aggregates_that_spill_give_the_same_results() {
    let lines = |number: i64| {
        let (item, count) = (number * 7919 % 3001, number % 977 - 300);
        format!("ValueHistogram:h\t{item}\t{count}\nUniqValueCount:u\t{item}\n")
    };
    let sandbox = Sandbox::new().file("in", String::from_iter((0..9000).map(lines)));
    let job = |options: &str| {
        let job = "-input in -output out -mapper cat -reducer aggregate";
        sandbox.succeed(&format!("streamrun --overwrite {options} {job}"));
        sandbox.read("out/part-00000")
    };
    let in_memory = job("--memory 1G --threads 1");
    assert!(in_memory.starts_with("u\t3001\nh\t3001\t"), "{in_memory}");
    assert_eq!(job("--memory 64K"), in_memory);
    assert!(job("--memory 64K -D aggregate.max.num.unique.values=2000").starts_with("u\t2001\n"));
}

#[test]
fn long_records_cost_a_few_copies_for_each_task() {
    let long = "x".repeat(3_000_000);
    let line = |shape, number: usize| match shape {
        "long values" => format!("{:02}\t{long}\n", number * 7 % 20),
        "equal keys" => format!("k\t{number:02}{long}\n"),
        _ => format!("{long}{:02}\tv\n", number * 7 % 20),
    };
    for shape in ["long values", "equal keys", "long keys"] {
        let mut lines = Vec::from_iter((0..20).map(|number| line(shape, number)));
        let sandbox = Sandbox::new().file("in", lines.concat());
        let peak = peak(&sandbox, &format!("-mapper cat -reducer {LIB}.IdentityReducer"));
        lines.sort();
        assert!(sandbox.read("out/part-00000") == lines.concat(), "{shape}");
        assert!(peak < BASE + 4 + 2 * 5 * 3, "{shape} took {peak} MB");
    }
}

#[test]
fn a_line_of_very_many_fields_costs_a_few_copies() {
    let fields = "a\t\t".repeat(700_000);
    let sandbox = Sandbox::new().file("in", format!("k\t{fields}z\t\t\n"));
    let spec = "-D mapreduce.fieldsel.map.output.key.value.fields.spec=0:1-";
    let peak =
        peak(&sandbox, &format!("{spec} -mapper {LIB}.FieldSelectionMapReduce -reducer NONE"));
    assert!(sandbox.read("out/part-00000") == format!("k\t{fields}z\n"));
    assert!(peak < BASE + 8, "it took {peak} MB");
}

/// `ulimit -u` does not bind root, and counts a user's other processes. So each thread gets a
/// stack of 1 GiB, and the address space has room for only so many.
#[test]
fn too_few_threads_is_a_clear_error_at_whichever_thread_is_refused() {
    let text = String::from_iter((0..30_000).map(|number| format!("{number:05}\tv\n")));
    let sandbox = Sandbox::new().file("in", &text);
    for threads in 0..7 {
        let ran = sandbox.run(&format!(
            "rm -rf out; ulimit -v {}; RUST_MIN_STACK={} MALLOC_ARENA_MAX=1 timeout 100 streamrun \
             --threads 3 --memory 1M -input in -output out -mapper cat -reducer cat",
            (threads << 20) + (1 << 19),
            1 << 30
        ));
        assert!(!ran.stderr.contains("panicked"), "{}", ran.stderr);
        if threads > 1 && ran.code == Some(0) {
            assert_eq!(sandbox.read("out/part-00000"), text);
        } else {
            ran.exits(1).logs("cannot start a thread").logs("lower --threads");
            assert_eq!(sandbox.list(""), "in");
        }
    }
}
