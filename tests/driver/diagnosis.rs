//! A failure is told once, at the end of the log, with its cure.

use crate::sandbox::Sandbox;

/// What follows Hadoop's last line.
#[track_caller]
fn story(sandbox: &Sandbox, line: &str) -> String {
    let log = sandbox.run(line).exits(1).stderr;
    log.split_once("Streaming Command Failed!\n").expect(&log).1.to_owned()
}

fn last_line(text: &str) -> &str {
    text.lines().next_back().unwrap()
}

#[test]
fn a_failed_map_is_told_with_a_command_that_replays_it() {
    let script = "echo reporter:counter:g,n,1 >&2; grep -q bad || { echo fine; exit; }; printf 'no such \\033column\\n' >&2; exit 7";
    let sandbox = Sandbox::new().file("in", "good\ngood\nbad\nbad\n").file("m.sh", script);
    let job =
        "streamrun -D 'my.name=it'\\''s $here' -files m.sh -input in -output out -mapper 'sh m.sh'";
    let ran = sandbox.run(job).exits(1);
    assert_eq!(ran.counter("Failed map tasks"), 4);
    assert_eq!(ran.stderr.matches("Status : FAILED").count(), 3);
    assert_eq!(ran.stderr.matches("no such").count(), 1);
    let story = story(&sandbox, job);
    for part in
        ["_m_000001 failed 4 times", "/in:9+9\n", "failed with code 7", "  | no such \\u{1b}column"]
    {
        assert!(story.contains(part), "{part}: {story}");
    }
    assert_eq!([sandbox.list(""), sandbox.list("../tmp")], ["in m.sh", ""]);

    let replayed =
        sandbox.run(last_line(&story)).exits(1).logs("no such \u{1b}column").logs("code 7");
    assert_eq!(replayed.stderr.matches("no such").count(), 1);
    let other = sandbox
        .succeed(&format!("{job} --only-task attempt_1_0001_m_000000_2"))
        .logs("[g]\n  n  1");
    assert_eq!([other.stdout, sandbox.list("")], ["fine\t\n", "in m.sh"]);
    sandbox.run(&format!("{job} --only-task m_2")).exits(1).logs("the job has 2 map tasks");
}

#[test]
fn a_reducer_is_replayed_alone_after_the_maps() {
    let script = "test $mapreduce_task_partition = 0 && exec cat; echo oops >&2; exit 3";
    let sandbox =
        Sandbox::new().file("in", "a\t1\nb\t2\nc\t3\n").file("r.sh", script).file("out/old", "");
    let job = "streamrun -files r.sh -input in -mapper cat -reducer 'sh r.sh' -numReduceTasks 2";
    let story = story(&sandbox, &format!("{job} -output new"));
    assert!(last_line(&story).ends_with("--only-task r_000001"), "{story}");
    sandbox.run(last_line(&story)).exits(1).logs("oops");
    assert_eq!(
        sandbox.succeed(&format!("{job} -output out --only-task r_0")).stdout,
        "a\t1\nc\t3\n"
    );
}

#[test]
fn the_usual_mistakes_get_their_cures() {
    let sandbox = Sandbox::new()
        .file("in", "a line\n".repeat(100_000))
        .file("lib/m.sh", "cat")
        .file("stop.txt", "")
        .file("helper.py", "")
        .file("side.py", "open('stop.txt')")
        .file("imports.py", "import helper")
        .file("variable.py", "import os; os.environ['SECRET_KEY']")
        .file("bare.py", "import sys\nprint(1)\n")
        .file("dos.py", "#!/usr/bin/env python3\r\nprint(1)\r\n")
        .file("dos.sh", "#!/bin/sh\r\ncat\r\n")
        .file("old.py", "#!/usr/bin/env python1\n")
        .file("older.py", "#!/usr/bin/python0\n")
        .file("find.sh", "tr a b | grep nothing\n");
    let files = "side.py,imports.py,variable.py,bare.py,dos.py,dos.sh,old.py,older.py,find.sh";
    for (mapper, cure) in [
        ("sh lib/m.sh", "find.sh,lib/m.sh, and call it ./m.sh"),
        ("lib/m.sh", "find.sh,lib/m.sh"),
        ("python3 side.py", "find.sh,stop.txt"),
        ("python3 imports.py", "find.sh,helper.py -cmdenv PYTHONPATH=."),
        ("python3 variable.py", "-cmdenv SECRET_KEY=\"$SECRET_KEY\""),
        ("bare.py", "does not start with a #! line"),
        ("dos.py", "dos.py has Windows line endings"),
        ("dos.sh", "dos.sh has Windows line endings"),
        ("sh dos.sh", "dos.sh has Windows line endings"),
        ("old.py", "the interpreter python1 is not installed"),
        ("older.py", "the interpreter /usr/bin/python0 is not installed"),
        ("python1 old.py", "the interpreter python1 is not installed"),
        ("cat | sort", "write \"sh -c 'cat | sort'\""),
        ("cat >copy", "write \"sh -c 'cat >copy'\""),
        ("grep nothing", "grep exits 1 when no line matches"),
        ("sh find.sh", "grep exits 1 when no line matches"),
        ("head -n 1", "read to the end"),
        (
            "sh -c \"kill -9 $$\"",
            "code 137: sh -c \"kill -9 $$\"\nCode 137: it was ended by SIGKILL",
        ),
        ("sh -c \"kill -SEGV $$\"", "SIGSEGV: a crash"),
        (
            "sh -c \"seq -f reporter:counter:ids,%g,1 200 >&2; cat\"",
            "sum-reduce --counters GROUP --top N",
        ),
    ] {
        let job = format!(
            "SECRET_KEY=hidden streamrun -D mapred.map.max.attempts=1 -files {files} -input in -output out -mapper '{mapper}'"
        );
        let story = story(&sandbox, &job);
        assert!(story.contains(cure) && !story.contains("hidden"), "{mapper}: {story}");
        assert_eq!(story.contains("Broken pipe"), mapper.starts_with("head"), "{story}");
    }
}

#[test]
fn a_late_generic_option_gets_the_corrected_command() {
    let sandbox = Sandbox::new().file("in", "b\na\n");
    for (job, code) in [
        ("-input in -output out --quiet -mapper 'tr -d x' -D mapreduce.job.reduces=2", 1),
        ("-output out -mapper cat -input in -D mapreduce.job.reduces=2", 5),
    ] {
        let log = sandbox.run(&format!("rm -rf out; streamrun {job}")).exits(code).stderr;
        sandbox.succeed(last_line(&log));
        assert_eq!(sandbox.list("out"), "_SUCCESS part-00000 part-00001");
    }
}
