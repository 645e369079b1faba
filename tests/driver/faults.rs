//! Whatever happens: no partial output, no stray process, and nothing that blocks the next run.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::{Sandbox, eventually};

/// Whether any process has this sandbox's temporary folder, or one inside it, as its own.
fn has_processes(sandbox: &Sandbox) -> bool {
    let mark = format!("TMPDIR={}", sandbox.path("").display());
    let marks = [mark.clone(), mark.replace("/home/", "/tmp")];
    std::fs::read_dir("/proc").unwrap().flatten().any(|entry| {
        let variables = std::fs::read(entry.path().join("environ")).unwrap_or_default();
        marks.iter().any(|mark| String::from_utf8_lossy(&variables).contains(mark))
    })
}

#[track_caller]
fn assert_clean(sandbox: &Sandbox, files: &str) {
    eventually(|| !has_processes(sandbox));
    assert_eq!([sandbox.list(""), sandbox.list("../tmp")], [files, ""]);
}

#[test]
fn a_signal_ends_the_tasks_and_whatever_they_started() {
    for (signal, code) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::KILL, None)]
    {
        let sandbox = Sandbox::new()
            .file("in", "")
            .file("m.sh", "setsid sleep 600 & sleep 600 & touch $1; wait");
        let job = "exec streamrun -files m.sh -input in -output out -mapper \"sh m.sh $PWD/ready\" 2> /dev/null";
        let mut driver = sandbox.command(job).spawn().unwrap();
        eventually(|| sandbox.path("ready").exists());
        assert!(has_processes(&sandbox));
        sandbox.succeed("streamrun job -list").prints("RUNNING");
        kill_process(Pid::from_child(&driver), signal).unwrap();
        assert_eq!(driver.wait().unwrap().code(), code);
        assert_clean(&sandbox, "in m.sh ready");
        sandbox.succeed("streamrun job -status last").prints("Job state: KILLED");
    }
}

#[test]
fn the_folders_of_attempts_that_have_ended_do_not_pile_up() {
    let mapper = "cat > /dev/null; ls .. | grep -c ^attempt; mkdir -p tmp/a/b; chmod 500 tmp/a";
    let sandbox = Sandbox::new().file("in", "a\n".repeat(40)).file("m.sh", mapper);
    sandbox.succeed(
        "streamrun --threads 1 -D mapreduce.job.maps=40 -files m.sh -input in -output out -mapper 'sh m.sh'",
    );
    let counts = sandbox.read("out/part-00000");
    assert_eq!(counts.lines().count(), 40);
    assert!(
        counts.lines().all(|count| (1..=4).contains(&count.trim().parse().unwrap())),
        "{counts}"
    );
    assert_clean(&sandbox, "in m.sh out");
}

#[test]
fn two_hundred_kills_at_random_moments_leave_whole_output_or_none() {
    let text: String = (0..3000).map(|line| format!("{}\t{line}\n", line * 7919 % 1000)).collect();
    let sandbox = Sandbox::new().file("in", text);
    let job = "exec streamrun --overwrite --memory 64K -input in -output out -mapper cat -reducer cat -numReduceTasks 3 2> /dev/null";
    let output = || {
        ["_SUCCESS", "part-00000", "part-00001", "part-00002"]
            .map(|name| sandbox.read(&format!("out/{name}")))
    };
    sandbox.succeed(job);
    let (whole, mut random) = (output(), fastrand::Rng::with_seed(1));
    // The longest wait follows the job's length, so that kills fall all through it on any machine.
    let (mut longest, mut kills) = (Duration::from_millis(30), 0);
    while kills < 200 {
        let had_output = random.bool() && sandbox.path("out").exists();
        if !had_output {
            let _ = std::fs::remove_dir_all(sandbox.path("out"));
        }
        let mut driver = sandbox.command(job).spawn().unwrap();
        std::thread::sleep(longest.mul_f64(random.f64()));
        kill_process(
            Pid::from_child(&driver),
            [Signal::KILL, Signal::TERM, Signal::INT][random.usize(..3)],
        )
        .unwrap();
        let succeeded = driver.wait().unwrap().success();
        longest = longest.mul_f64(if succeeded { 0.8 } else { 1.05 });
        kills += usize::from(!succeeded);
        let has_output = sandbox.path("out").exists();
        assert!(if has_output { output() == whole } else { !had_output && !succeeded });
        assert_clean(&sandbox, if has_output { "in out" } else { "in" });
    }
}

#[test]
fn what_outlives_a_task_is_waited_for_while_it_may_still_write() {
    let sandbox = Sandbox::new().file("in", "");
    let job = |script: &str| {
        format!("rm -rf out; streamrun -input in -output out -mapper \"sh -c '{script}'\"")
    };
    sandbox.succeed(&job("(sleep 0.5; echo late) & setsid sleep 600 > /dev/null 2>&1 &"));
    assert_eq!(sandbox.read("out/part-00000"), "late\t\n");
    assert_clean(&sandbox, "in out");
    sandbox.run(&job("setsid sleep 600 & exit 3")).exits(1).logs("code 3");
    sandbox.run(&job("setsid sleep 600 & sleep 600 &")).exits(1).logs("has kept its output open");
    assert_clean(&sandbox, "in");
}

#[test]
fn a_disk_with_no_room_fails_the_job_whatever_it_tolerates() {
    let text: String = (0..50_000).map(|line| format!("{line}\n")).collect();
    let sandbox = Sandbox::new().file("in", text);
    let job = "ulimit -f 64; streamrun -D mapreduce.map.failures.maxpercent=100 -input in -output out -mapper cat";
    sandbox
        .run(&format!("{job} -reducer NONE"))
        .exits(1)
        .logs("cannot write the part file")
        .logs("raise ulimit -f");
    sandbox.run(&format!("{job} --memory 64K")).exits(1).logs("cannot spill to").logs("--tmp-dir");
    assert_clean(&sandbox, "in");
}

#[test]
fn few_open_files_mean_fewer_tasks_at_once_or_a_clear_failure() {
    let sandbox = Sandbox::new().file("in", "a\t1\n".repeat(50_000));
    let job = "streamrun -D mapred.map.tasks=40 --threads 20 --memory 1M -input in -output out -mapper cat -reducer sum-reduce -numReduceTasks 20";
    sandbox.run(&format!("ulimit -n 12; {job}")).exits(1).logs("raise ulimit -n");
    assert_clean(&sandbox, "in");
    assert_eq!(sandbox.succeed(&format!("ulimit -n 40; {job} && cat out/*")).stdout, "a\t50000\n");
}

#[test]
fn an_input_that_shrinks_or_cannot_be_opened_fails_the_job() {
    for (harm, message) in
        [("truncate -s 5", "shrank from 12 to 5 bytes"), ("rm -f", "cannot read")]
    {
        let sandbox = Sandbox::new().file("in/data", "abc\n".repeat(3));
        let job = format!(
            "streamrun --threads 1 -input in -output out -mapper \"sh -c 'cat; {harm} $PWD/in/data'\""
        );
        sandbox.run(&job).exits(1).logs(message).logs("in/data");
        assert_clean(&sandbox, "in");
    }
}

#[test]
fn of_two_jobs_with_one_output_one_wins_whole() {
    let script = "touch $1/$2; until [ -e $1/a -a -e $1/b ]; do sleep 0.01; done; echo $2";
    let sandbox = Sandbox::new().file("in", "x\ny\n").file("m.sh", script);
    let job = |name| {
        format!(
            "streamrun -files m.sh -input in -output out -mapper \"sh m.sh $PWD {name}\" -reducer NONE && echo {name}"
        )
    };
    let ran = sandbox.succeed(&format!("{} & {}; wait", job("a"), job("b"))).logs("already exists");
    let part = format!("{}\t\n", ran.stdout.trim());
    assert_eq!([sandbox.read("out/part-00000"), sandbox.read("out/part-00001")], [&*part; 2]);
    assert_clean(&sandbox, "a b in m.sh out");
}

#[test]
fn endless_output_takes_bounded_memory_and_logs() {
    let sandbox = Sandbox::new().file("in", "");
    let job = "ulimit -v 1500000; streamrun -D mapred.task.timeout=500 -D mapred.map.max.attempts=1 -D mapreduce.map.memory.mb=64 -input in -output out";
    for noise in ["yes noise", "cat /dev/zero"] {
        let ran = sandbox
            .run(&format!("{job} -mapper \"sh -c '{noise} >&2'\""))
            .exits(1)
            .logs("Timed out");
        let kept = sandbox.succeed("streamrun job -logs last").prints("bytes left out]").stdout;
        assert!(ran.stderr.len() < 10_000 && kept.len() < 200_000);
    }
    let job = job.replace("timeout=500", "timeout=0");
    sandbox
        .run(&format!("{job} -mapper 'cat /dev/zero'"))
        .exits(1)
        .logs("a record of more than 16 MiB");
    assert_clean(&sandbox, "in");
}

#[test]
fn overwrite_replaces_only_after_success() {
    let sandbox = Sandbox::new().file("in", "a\nb\n");
    let job = "streamrun --overwrite -input in -output out";
    sandbox.succeed(&format!("{job} -mapper cat -reducer NONE"));
    sandbox.run(&format!("{job} -mapper false")).exits(1);
    sandbox
        .run(&format!("{job} -mapper cat --fail-if 'MAP_INPUT_RECORDS > 1'"))
        .exits(2)
        .logs("keeps the older output");
    assert_eq!(sandbox.list("out"), "_SUCCESS part-00000 part-00001");
    sandbox.succeed(&format!("{job} -mapper 'tr a c'"));
    assert_eq!(
        [sandbox.list("out"), sandbox.read("out/part-00000")],
        ["_SUCCESS part-00000", "b\t\nc\t\n"]
    );
    assert_clean(&sandbox, "in out");
}

#[test]
fn overwrite_spares_what_is_not_a_jobs_output_or_is_needed() {
    let sandbox = Sandbox::new()
        .file("in", "a\n")
        .file("notes/_SUCCESS", "")
        .file("notes/part-00000.txt", "mine")
        .file("deep/a/part-0", "")
        .file("deep/a/b/thesis", "mine")
        .file("linked/a/part-0", "")
        .file("old/part-00000", "a\n");
    sandbox.succeed("ln -s ../../old linked/a/b; ln -s old link; ln -s old/part-00000 alias");
    for (job, reason) in [
        ("-input in -output notes", "it holds \"part-00000.txt\""),
        ("-input in -output deep", "it holds \"a/b/thesis\""),
        ("-input in -output linked", "it holds \"a/b\""),
        ("-input in -output in", "it is a file or a link"),
        ("-input in -output link", "it is a file or a link"),
        ("-input in -output .", "this job uses"),
        ("-input old -output old", "this job uses"),
        ("-input alias -output old", "this job uses"),
        ("-files old/part-00000 -input in -output old", "this job uses"),
    ] {
        sandbox.run(&format!("streamrun --overwrite {job} -mapper cat")).exits(5).logs(reason);
    }
    assert_eq!([sandbox.read("notes/part-00000.txt"), sandbox.read("alias")], ["mine", "a\n"]);
}

#[test]
fn an_output_folder_that_appears_meanwhile_is_not_replaced() {
    let sandbox = Sandbox::new().file("in", "");
    sandbox
        .run("streamrun -input in -output out -mapper \"mkdir $PWD/out\"")
        .exits(1)
        .logs("another program made the output while this job ran");
    assert_eq!([sandbox.list(""), sandbox.list("out")], ["in out", ""]);
}
