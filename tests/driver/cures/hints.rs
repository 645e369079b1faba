//! The cures for jobs that fail or are refused.

use super::{assert_cured, cut};
use crate::sandbox::Sandbox;

const COPY: &str = "import sys; sys.stdout.write(sys.stdin.read())";
const SAME: &str = "a\t1\nb\t2\n";

fn sandbox() -> Sandbox {
    Sandbox::new()
        .file("in", SAME)
        .file("long", "a\t1\n".repeat(200_000))
        .file("deep/er/in", SAME)
        .file("stop.txt", "")
        .file("side.py", format!("open('stop.txt'); {COPY}"))
        .file("variable.py", format!("import os; assert os.environ['LABEL'][-1] == 'z'; {COPY}"))
        .file("lib/helper.py", "")
        .file("lib/imports.py", format!("import helper; {COPY}"))
        .file("lib/m.sh", "#!/bin/sh\ncat\n")
        .file("lib/dos.sh", "#!/bin/sh\r\ncat\r\n")
        .file("bare.py", COPY)
        .file("find.sh", "cat | grep a")
        .file("many.sh", "seq -f reporter:counter:ids,%g,1 200 >&2; cat")
}

#[test]
#[rustfmt::skip]
fn the_cures_for_what_a_task_lacks_work() {
    assert_cured(sandbox, &[
        ["-files side.py -input in -mapper 'python3 side.py'", "ship it with {}", "{} -input in -mapper 'python3 side.py'", SAME],
        ["-input in -mapper lib/m.sh", "ship it with {}, and call it ./m.sh", "{} -input in -mapper ./m.sh", SAME],
        ["-files lib/m.sh -input in -mapper 'sh lib/m.sh'", "so call it {}", "-files lib/m.sh -input in -mapper 'sh {}'", SAME],
        ["-files lib/imports.py -input in -mapper 'python3 imports.py'", "; give {}", "{} -input in -mapper 'python3 imports.py'", SAME],
        ["-file lib/imports.py lib/helper.py -input in -mapper 'python3 imports.py' -cmdenv PYTHONPATH=x", "; add {}",
         "-file lib/imports.py lib/helper.py -input in -mapper 'python3 imports.py' -cmdenv PYTHONPATH=x {}", SAME],
        ["export LABEL=z ;; -file variable.py -input in -mapper 'python3 variable.py'", "pass it with {}",
         "export LABEL=z ;; {} -file variable.py -input in -mapper 'python3 variable.py'", SAME],
        ["export LABEL='y z' ;; -file variable.py -input in -mapper 'python3 variable.py'", "pass it with {}",
         "export LABEL='y z' ;; {} -file variable.py -input in -mapper 'python3 variable.py'", SAME],
    ]);
}

#[test]
#[rustfmt::skip]
fn the_cures_for_programs_work() {
    assert_cured(sandbox, &[
        ["-files lib/dos.sh#m -input in -mapper m", "convert it with {}", "{} ;; -files lib/dos.sh#m -input in -mapper m", SAME],
        ["-files bare.py -input in -mapper bare.py", "first bytes {} or", "sed -i '1i {}' bare.py ;; -files bare.py -input in -mapper bare.py", SAME],
        ["-input in -mapper 'cat | sort'", "; write {}", "-input in -mapper {}", SAME],
        ["-files lib/m.sh -input in -mapper 'cat | m.sh | sum-reduce'", "; write {}", "-files lib/m.sh -input in -mapper {}", SAME],
        ["-input in -mapper 'grep -E x|a'", "; write {}", "-input in -mapper {}", "a\t1\n"],
        ["echo c >> in ;; -D mapred.map.tasks=9 -files find.sh -input in -mapper 'sh find.sh'", "follow it with {}",
         "echo ' {}' >> find.sh ;; -D mapred.map.tasks=9 -files find.sh -input in -mapper 'sh find.sh'", "a\t1\n"],
        ["-D mapreduce.task.timeout=100 -input in -mapper \"sh -c 'sleep 2; cat'\"", "or raise {}", "-D {}=60000 -input in -mapper \"sh -c 'sleep 2; cat'\"", SAME],
        ["-input in -mapper \"sh -c 'cat; sleep 600 &'\"", "start it as COMMAND {}", "-input in -mapper \"sh -c 'cat; sleep 600 {}'\"", SAME],
        ["-input long -mapper head", "as in {}", "-input long -mapper \"{}\" -reducer uniq", "a\t1\n"],
        ["-files many.sh -input in -mapper 'sh many.sh'", "imitate that with {}=N", "{}=500 -files many.sh -input in -mapper 'sh many.sh'", SAME],
        ["printf '<configuration><property><name>p</name><value>%200000s</value></property></configuration>' x > c.xml ;; -conf c.xml -input in -mapper cat",
         "environment; set {}", "{} -conf c.xml -input in -mapper cat", SAME],
    ]);
}

#[test]
#[rustfmt::skip]
fn the_cures_for_command_lines_work() {
    assert_cured(sandbox, &[
        ["-files side.py stop.txt -input in -mapper 'python3 side.py'", "entries: {}", "{} -input in -mapper 'python3 side.py'", SAME],
        ["-files side.py, stop.txt -D a=b -input in -mapper 'python3 side.py'", "entries: {}", "{} -D a=b -input in -mapper 'python3 side.py'", SAME],
        ["-input in -mapper sed 's/a/x y/' -reducer cat", "arguments: {}", "-input in {} -reducer cat", "b\t2\nx y\t1\n"],
        ["-D label=y z -input in -mapper 'printenv label'", "spaces: {}", "{} -input in -mapper 'printenv label' -reducer uniq", "y z\t\n"],
        ["'-mapper=tr a c' -input in", "hint: write {}", "-input in {}", "b\t2\nc\t1\n"],
        ["-input in -mapper cat -D mapred.reduce.tasks=0", "ones:\n  streamrun {}", "{}", SAME],
        ["printf axxxxxb > x ;; -D textinputformat.record.delimiter=xx -D mapred.map.tasks=7 -input x -mapper cat", "hint: set {} above",
         "{}=8 -D textinputformat.record.delimiter=xx -D mapred.map.tasks=7 -input x -mapper cat", "\t\na\t\nxb\t\n"],
        ["-input deep -mapper cat", "folders, add {}", "{} -input deep -mapper cat", SAME],
        ["-jt far:1 -input in -mapper cat", "or give {}", "{} -input in -mapper cat", SAME],
        ["-input in -mapper cat -cacheFile stop.txt", "write PATH{}", "-input in -mapper cat -cacheFile stop.txt{}", SAME],
        ["mkdir out; touch out/part-00000 ;; -input in -mapper cat", "or add {}", "mkdir out; touch out/part-00000 ;; {} -input in -mapper cat", SAME],
        ["--tmp-dir in -input in -mapper cat", "hint: give {} another", "{} deep -input in -mapper cat", SAME],
    ]);
}

#[test]
#[rustfmt::skip]
fn the_cures_for_classes_work() {
    let (lib, sorted) = ("org.apache.hadoop.mapred.lib", "-D mapreduce.job.output.key.comparator.class");
    let by_fields = format!("{sorted}={lib}.KeyFieldBasedComparator -D mapreduce.partition.keycomparator.options");
    assert_cured(sandbox, &[
        ["-input in -mapper cat -inputformat NLineInputFormat", "such as {}", "-D stream.map.input.ignoreKey=true -input in -mapper cat -inputformat {}", SAME],
        [&format!("{sorted}=KeyFieldBasedComparator -input in -mapper cat"), "such as {}", &format!("{sorted}={{}} -input in -mapper cat"), SAME],
        [&format!("{by_fields}=-k1.0 -input in -mapper cat"), "so write {}", &format!("{by_fields}={{}} -input in -mapper cat"), SAME],
        [&format!("-input in -mapper cat -reducer {lib}.LongSumReducer"), "text, which {} can", "-input in -mapper cat {}", SAME],
        ["-input in -reducer cat", "a command such as {},", "-input in {} -reducer cat", SAME],
        [&format!("-input in -mapper {lib}.RegexMapper"), "RegexMapper needs {}PATTERN", &format!("{{}}a -input in -mapper {lib}.RegexMapper -reducer NONE"), "a\t1\n"],
        ["-input in -mapper cat -inputformat SequenceFileAsTextInputFormat", "for text, leave out {}", "-input in -mapper cat", SAME],
        ["echo '<row a></row>' > x ;; -input x -mapper cat -inputreader 'StreamXmlRecordReader,begin=<row ,end=</row>,slowmatch=true'", "such as '{}'",
         "-input x -mapper 'cut -f 1' -inputreader 'StreamXmlRecordReader,{}'", "<row a></row>\t\n"],
        ["-D stream.minRecWrittenToEnableSkip_=5 -input in -mapper cat", "set it to {}", "-D stream.minRecWrittenToEnableSkip_={} -input in -mapper cat", SAME],
    ]);
}

#[test]
fn under_exec_only_a_late_option_gets_a_corrected_command_and_it_runs_under_exec() {
    let sandbox = sandbox();
    let exec = "streamrun exec --dfs-root dfs --";
    sandbox.succeed(&format!("{exec} hadoop fs -put in /in"));
    let job = |words| sandbox.run(&format!("{exec} mapred streaming {words}")).stderr;
    let missing = job("-D a=b -input /nope -output /out -mapper cat");
    assert!(missing.contains("/nope") && !missing.contains("come before"), "{missing}");
    sandbox.succeed(cut(&job("-input /in -output /out -mapper cat -D a=b"), "ones:\n{}"));
    assert_eq!(sandbox.succeed(&format!("{exec} hadoop fs -cat /out/part-00000")).stdout, SAME);
}

#[test]
fn a_cure_that_would_not_work_is_not_printed() {
    let sandbox = sandbox().file("helper.js", "").file("kept/notes", "").file("old/part-00000", "");
    let node = "\"sh -c 'echo Cannot find module ./helper.js >&2; exit 1'\"";
    for (job, wrong) in [
        (&*format!("-input in -output out -mapper {node}"), "ship it"),
        ("-input in -output out -mapper 'grep x'", "non.zero.exit"),
        ("-input in -output my out -mapper cat", "hint"),
        ("-input in -output out -mapper cat -nonsense -D a=b", "come before"),
        ("-input in -maper cat -output out", "-files first"),
        ("-input in -output kept -mapper cat", "--overwrite"),
        ("-input old -output old -mapper cat", "--overwrite"),
        ("-input old -output old -mapper cat", "remove it"),
        ("-input old -output old -mapper cat --overwrite", "remove it"),
    ] {
        let ran = sandbox.run(&format!("streamrun {job}"));
        assert!(ran.code != Some(0) && !ran.stderr.contains(wrong), "{job}: {}", ran.stderr);
    }
}
