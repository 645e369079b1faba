//! The cures for a machine that runs short of descriptors, disk, threads or memory.
#![cfg(target_os = "linux")]

use super::cut;
use crate::sandbox::Sandbox;

const JOB: &str = "-input in -output out -mapper cat -reducer cat";

/// 300 kB of sorted records.
fn records() -> String {
    String::from_iter((0..30_000).map(|number| format!("{number:07}\tv\n")))
}

/// Runs `line`, which must give back the input, and removes its output.
#[track_caller]
fn assert_copies(sandbox: &Sandbox, line: &str) {
    let output = sandbox.succeed(&format!("({line}) && sort out/part-* && rm -r out")).stdout;
    assert!(output == records(), "{line}");
}

#[test]
fn the_cure_for_too_few_descriptors_works() {
    let sandbox = Sandbox::new().file("in", records());
    let limit = "ulimit -S -n 12";
    let log = sandbox.run(&format!("{limit}; streamrun {JOB}")).exits(1).stderr;
    assert_copies(
        &sandbox,
        &format!("{limit}; {} 64; streamrun {JOB}", cut(&log, "hint: raise {}")),
    );
}

#[test]
fn the_cures_for_a_part_file_that_is_too_large_work() {
    let sandbox = Sandbox::new().file("in", records());
    let limit = "ulimit -S -f 200";
    let log = sandbox.run(&format!("{limit}; streamrun {JOB}")).exits(1).logs("more reducers");
    let raise = cut(&log.stderr, "hint: raise {},");
    assert_copies(&sandbox, &format!("{limit}; {raise} 400; streamrun {JOB}"));
    assert_copies(&sandbox, &format!("{limit}; streamrun {JOB} -numReduceTasks 3"));
}

#[test]
fn more_memory_cures_a_spill_that_does_not_fit() {
    let sandbox = Sandbox::new().file("in", records());
    let job = format!("ulimit -f 100; streamrun {JOB} -numReduceTasks 8 --memory 64K");
    let log = sandbox.run(&job).exits(1).logs("cannot spill").stderr;
    assert_copies(&sandbox, &format!("{job} {} 64M", cut(&log, "or raise {}")));
}

/// Each thread gets a stack of 1 GiB, so `ulimit -v` decides how many can start. `ulimit -u` would
/// not do, because it does not bind root and counts the user's other processes.
#[test]
fn the_cures_for_too_few_threads_work() {
    let sandbox = Sandbox::new().file("in", records());
    let limit = "ulimit -S -v 6800000; export RUST_MIN_STACK=1073741824 MALLOC_ARENA_MAX=1";
    let job = "streamrun --threads 8 --memory 8M -D mapred.map.tasks=8 -input in -output out \
               -mapper \"sh -c 'sleep 0.5; cat'\"";
    let log = sandbox.run(&format!("{limit}; {job}")).exits(1).logs("cannot start a thread").stderr;
    assert_copies(&sandbox, &format!("{limit}; {job} {} 1", cut(&log, "hint: lower {} or")));
    let raise = cut(&log, "raise ulimit -u or {}");
    assert_copies(&sandbox, &format!("{limit}; {raise} hard; {job}"));
}

#[test]
#[ignore = "needs unshare, and the right to mount in a user namespace"]
fn the_cures_for_a_full_disk_work() {
    let sandbox = Sandbox::new().file("in", records());
    let on_small_disk = |options: &str| {
        let mount = "mount -t tmpfs -o size=64k none small";
        format!("mkdir -p small; unshare -rm sh -c '{mount} && streamrun {options}'")
    };
    let spills = format!("{JOB} --memory 64K --tmp-dir small");
    let log = sandbox.run(&on_small_disk(&spills)).exits(1).logs("cannot spill").stderr;
    let option = cut(&log, "hint: give {} a folder");
    assert_copies(&sandbox, &on_small_disk(&format!("{spills} {option} .")));

    let job = "-input in -mapper cat";
    let log = sandbox.run(&on_small_disk(&format!("{job} -output small/out"))).exits(1).stderr;
    assert_copies(&sandbox, &on_small_disk(&format!("{job} {} out", cut(&log, "or give {} and"))));
}
