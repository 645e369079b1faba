//! Traps that Hadoop passes over in silence.

use crate::sandbox::Sandbox;

const PARTITIONER: &str = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";

fn sandbox() -> Sandbox {
    Sandbox::new().file("in", "a\t1\nb\t2\nc\t3\nd\t4\n")
}

#[track_caller]
fn notices(sandbox: &Sandbox, job: &str) -> Vec<String> {
    let log = sandbox.succeed(&format!("rm -rf out; streamrun {job} -output out")).stderr;
    log.lines()
        .filter_map(|line| Some(line.split_once(" WARN streamrun: ")?.1.to_owned()))
        .collect()
}

#[track_caller]
fn assert_one_notice(sandbox: &Sandbox, job: &str, text: &str) {
    let found = notices(sandbox, job);
    assert!(found.len() == 1 && found[0].contains(text), "{job}: {found:?}");
}

#[test]
fn what_a_task_prints_or_does_is_pointed_out_once() {
    let long = "n".repeat(64);
    for (script, text) in [
        ("echo reporter:counter:g,a,b,1 >&2", "a counter line is dropped"),
        ("echo 'reporter:counter:g,n, 1' >&2", "a counter line is dropped"),
        ("echo INFO reporter:counter:g,n,1 >&2", "start the line with reporter:"),
        ("echo 'reporter:counter:g, n,1' >&2", "a space beside a comma"),
        ("echo reporter:counter:g,n,1", "is on standard output"),
        ("seq 100000; echo reporter:counter:g,n,1", "is on standard output"),
        (&format!("echo reporter:counter:g,{long}$mapreduce_task_partition,1 >&2"), "are merged"),
        ("printf 'reporter:counter:g,\\377,1\\nreporter:counter:g,\\376,1\\n' >&2", "are merged"),
        ("seq -f reporter:counter:ids,%g,1 100 >&2", "108 counters of the 120"),
        ("echo reporter:counter:g,MAP_INPUT_BYTES,1 >&2", "its own Bytes Read"),
        ("echo reporter:counter:g,n,9223372036854775807 >&2", "wrapped round"),
        ("printf 'a\\rb\\n'", "a CR inside a line"),
        ("echo $mapred_job_name >&2", "read $mapreduce_job_name"),
        ("case $mapreduce_task_attempt_id in *_0) exit 1; esac", "the task is flaky"),
    ] {
        let sandbox = sandbox().file("m.sh", format!("cat; {script}"));
        assert_one_notice(&sandbox, "-files m.sh -input in -mapper 'sh m.sh'", text);
    }
}

#[test]
fn settings_that_do_nothing_or_harm_are_pointed_out_once() {
    let two = "-D stream.num.map.output.key.fields=2";
    let by_first = "-D mapreduce.partition.keypartitioner.options=-k1,1";
    for (generic, streaming, text) in [
        ("-D mapreduce.job.reducers=2", "", "did you mean mapreduce.job.reduces?"),
        ("-D mapreduce.reduce.tasks=2", "", "did you mean mapreduce.job.reduces?"),
        (
            "-D stream.num.map.output.key.field=2",
            "",
            "did you mean stream.num.map.output.key.fields?",
        ),
        ("-D mapreduce.job.name=", "", "leaves the property unset"),
        ("-D mapreduce.job.reduces=1 -D mapred.reduce.tasks=2", "", "loses to"),
        ("-D mapreduce.job.counters.max=500", "", "cannot raise a counter limit"),
        (by_first, "", "does nothing without -partitioner"),
        (&format!("{by_first} -D num.key.fields.for.partition=1"), PARTITIONER, "overrides"),
        (
            &format!("{by_first} {two} -D stream.map.output.field.separator=,"),
            PARTITIONER,
            "look for tabs",
        ),
        (
            "-D mapred.output.value.groupfn.class='org.apache.hadoop.io.Text$Comparator'",
            "",
            "does nothing in Streaming",
        ),
        (two, "-combiner cat", "stream.num.reduce.output.key.fields=2"),
        ("-D stream.map.output=keyonlytext", "-reducer cat", "(null)"),
        (
            "-D textinputformat.record.delimiter=x",
            "-inputformat KeyValueTextInputFormat",
            "does nothing with this input format",
        ),
        ("", "-io keyonlytext", "byte offsets and no lines"),
        ("", "-cmdenv TMPDIR=/var/tmp", "is overridden"),
        ("", "-input in", "is named more than once"),
        ("", "-reducer 'wc -l' -numReduceTasks 9", "got no record"),
        (
            "",
            "-reducer \"sh -c 'cat; echo reporter:counter:g,n,1 >&2'\" -numReduceTasks 9",
            "got no record",
        ),
        ("", "-combiner \"sh -c 'cat; echo reporter:counter:g,n,1 >&2'\"", "the combiner counts"),
        ("", "-reducer \"echo --key='1'\"", "two arguments"),
        ("", "-reducer 'echo a | cat'", "no shell reads"),
        ("", "-reducer \"cat $PWD/in\"", "nodes will not have"),
        (
            "-D stream.non.zero.exit.is.failure=false",
            "-reducer 'sh -c \"kill -9 $$\"'",
            "keeps its partial output",
        ),
    ] {
        assert_one_notice(
            &sandbox(),
            &format!("{generic} -input in -mapper cat {streaming}"),
            text,
        );
    }
    assert_one_notice(&sandbox(), "-input in", "byte offset in front");
}

#[test]
fn files_that_a_cluster_would_trip_over_are_pointed_out_once() {
    let sandbox = sandbox()
        .file("data.xz", "a\n")
        .file("a[1]", "a\n")
        .file("a1", "a\n")
        .file("long", "a line\n".repeat(10_000))
        .file("sort", "#!/bin/sh\ncat\n")
        .file(
            "big.py",
            "import sys, time\nheld = b'x' * (100 << 20)\ntime.sleep(0.5)\nsys.stdout.write(sys.stdin.read())\n",
        );
    for (job, text) in [
        ("-input data.xz -mapper cat", "is read as plain text"),
        ("-input 'a[1]' -mapper cat", "is a pattern"),
        ("-input long -mapper 'head -n 1'", "would fail with Broken pipe"),
        ("-files sort -input in -mapper sort", "runs instead of"),
        (
            "-D mapreduce.map.memory.mb=100 -files big.py -input in -mapper 'python3 big.py'",
            "-D mapreduce.map.memory.mb=1024",
        ),
    ] {
        assert_one_notice(&sandbox, job, text);
    }
}

#[test]
fn a_correct_job_gets_none() {
    let sandbox = sandbox().file(
        "m.sh",
        "cat; echo working >&2; echo reporter:counter:My group,a name,1 >&2; printf 'a\\t1\\r\\n'",
    );
    for job in [
        "-files $BIN/wordcount-map -input in -mapper wordcount-map -combiner sum-reduce -reducer sum-reduce -numReduceTasks 9",
        "-input in -mapper 'cut -d | -f 1' -reducer 'tr | ,'",
        "-input in -mapper 'echo --separator | name' -reducer 'sed -n s/a/>/p'",
        "-D stream.map.input.ignoreKey=false -input in -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat -mapper cat",
        "-input in -mapper records-map -reducer records-reduce -numReduceTasks 3",
        "-files m.sh -input in -mapper 'sh m.sh' -reducer \"cut -d '|' -f 1\"",
        "-D mapred.job.name=x -D mapreduce.job.tags=a -D my.own.setting=1 -D mapreduce.map.java.opts=-Xmx1g -input in -mapper cat",
        &format!(
            "-D stream.num.map.output.key.fields=2 -D mapreduce.partition.keypartitioner.options=-k1,1 -input in -mapper cat {PARTITIONER}"
        ),
    ] {
        assert_eq!(notices(&sandbox, job), [""; 0], "{job}");
    }
}
