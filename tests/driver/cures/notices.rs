//! The cures for jobs that run as asked, but not as meant.

use super::assert_cured;
use crate::sandbox::Sandbox;

const SAME: &str = "a\t1\na\t2\n";
const LIB: &str = "org.apache.hadoop.mapred.lib";

fn sandbox() -> Sandbox {
    Sandbox::new()
        .file("in", SAME)
        .file("commas", "a,1,x\na,2,y\n")
        .file("a[1]", SAME)
        .file("a1", "other\n")
        .file("m.sh", "cat")
        .file("other", "")
        .file(
            "big.py",
            "import sys, time\nheld = b'x' * (100 << 20)\ntime.sleep(0.5)\nsys.stdout.write(sys.stdin.read())\n",
        )
}

#[test]
#[rustfmt::skip]
fn the_cures_for_what_a_task_reads_work() {
    let formats = [format!("{LIB}.NLineInputFormat"), format!("{LIB}.CombineTextInputFormat"), "org.apache.hadoop.streaming.AutoInputFormat".to_owned()];
    for format in formats {
        let job = format!("-input in -mapper cat -inputformat {format}");
        assert_cured(sandbox, &[[&job, "bare lines give {}", &format!("{{}} {job}"), SAME]]);
    }
    assert_cured(sandbox, &[
        ["-input in", "bare lines give {}", "-input in {}", SAME],
        ["-input in -mapper cat -reducer cat -io keyonlytext", "that option with {}", "{} -input in -mapper cat -reducer cat", SAME],
        ["-input in -mapper cat -reducer NONE -io keyonlytext", "that option with {}", "{} -input in -mapper cat -reducer NONE", SAME],
        ["-D stream.map.output=keyonlytext -input in -mapper cat -reducer cat", "; add {}", "{} -D stream.map.output=keyonlytext -input in -mapper cat -reducer cat", SAME],
        ["-input 'a[1]' -mapper cat", "before each of {} ", r"-input 'a\{}1]' -mapper cat", SAME],
        ["mkdir -p d/_logs; cp in d/part-0; cp a1 d/_logs ;; -input d/part-0 -input $PWD/d/_logs/a1 -mapper cat", "as in DIR{}", "-input 'd{}' -mapper cat", SAME],
    ]);
}

#[test]
#[rustfmt::skip]
fn the_cures_for_keys_work() {
    let two = "-D stream.num.map.output.key.fields=2";
    let class = format!("-D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator");
    let order = "-D mapreduce.partition.keycomparator.options=-k2,2nr";
    let commas = format!("{two} -D stream.map.output.field.separator=,");
    let by_first = format!("{two} -D mapreduce.partition.keypartitioner.options=-k1,1 -input in -mapper cat -numReduceTasks 2 -reducer sum-reduce");
    for (job, pattern, output) in [
        (format!("{class} {order} -input in -mapper cat"), "; add {}", "a\t2\t\na\t1\t\n"),
        (format!("{two} {order} -input in -mapper cat"), "; add {}", "a\t2\t\na\t1\t\n"),
        (format!("{commas} {class} {order} -input commas -mapper cat"), "; add {}", "a,2\ty\na,1\tx\n"),
        (format!("{commas} -input commas -mapper cat -combiner 'tr \"\t\" ,'"), "fields, give {}", "a,1\tx\na,2\ty\n"),
    ] {
        assert_cured(sandbox, &[[&job, pattern, &format!("{{}} {job}"), output]]);
    }
    let by_first = by_first.replace("sum-reduce", "'cut -f 1,2'");
    assert_cured(sandbox, &[[&by_first, "nothing without {}", &format!("{by_first} {{}}"), SAME]]);
}

#[test]
#[rustfmt::skip]
fn the_cures_for_settings_work() {
    let show = "-input in -mapper 'printenv LABEL' -reducer uniq";
    let codec = "-D mapreduce.output.fileoutputformat.compress.codec=org.apache.hadoop.io.compress.GzipCodec -input in -mapper cat";
    let separated = "-input in -mapper cat -reducer cat";
    assert_cured(sandbox, &[
        ["-D mapreduce.job.reducers=0 -input in -mapper tac", "did you mean {}?", "-D {}=0 -D mapred.map.tasks=1 -input in -mapper tac", "a\t2\na\t1\n"],
        ["-input in -mapper cat -reducer sum-reduce -numReduceTasks 0", "setting with {}", "-input in -mapper cat -reducer sum-reduce {}", "a\t3\n"],
        [&format!("{show} -cmdenv 'LABEL=y z'"), "NAME=VALUE to {} instead", &format!("{{}} 'LABEL=y z' {show}"), "y z\t\n"],
        ["-D mapreduce.input.fileinputformat.split.maxsize=1 -input in -mapper cat", "more maps, raise {}", "-D {}=4 -input in -mapper 'printenv mapreduce_job_maps' -reducer uniq", "4\t\n"],
        [codec, "nothing without {}", &format!("{{}} {codec}"), SAME],
        [&format!(r"-D 'stream.reduce.input.field.separator=\t' {separated}"), "write {} in bash", &format!("-D stream.reduce.input.field.separator={{}} {separated}"), SAME],
        ["-D mapreduce.job.counters.max=500 -input in -mapper cat", "the setting to {} instead",
         "{} mapreduce.job.counters.max=500 -input in -mapper \"sh -c 'seq -f reporter:counter:g,%g,1 200 >&2; cat'\"", SAME],
        // Hadoop keeps one value more than the limit.
        ["printf 'UniqValueCount:k\\t%s\\n' 1 2 3 4 5 > u ;; -D mapreduce.aggregate.max.num.unique.values=2 -input u -mapper cat -reducer aggregate", "; write {}",
         "-D {}=2 -D mapred.map.tasks=1 -input u -mapper cat -reducer aggregate", "k\t3\n"],
    ]);
}

#[test]
#[rustfmt::skip]
fn the_cures_for_programs_work() {
    assert_cured(sandbox, &[
        ["-files other -files m.sh -input in -mapper 'sh m.sh other'", "give only {}", "{} -input in -mapper 'sh m.sh other'", SAME],
        ["-files other -input in -mapper \"sh $PWD/m.sh\"", "ship it with {}, and call it ./m.sh", "{} -input in -mapper 'sh ./m.sh'", SAME],
        ["-files m.sh#sort -input in -mapper sort", "or write {} if", "-files m.sh#sort -input in -mapper {}", SAME],
        ["-D mapred.job.name=x -input in -mapper 'printenv mapred_job_name'", "; read ${}", "-D mapred.job.name=x -input in -mapper 'printenv {}' -reducer uniq", "x\t\n"],
        ["-D mapreduce.map.memory.mb=100 -files big.py -input in -mapper 'python3 big.py'", "; give {}", "{} -files big.py -input in -mapper 'python3 big.py'", SAME],
    ]);
}

#[test]
fn the_command_for_a_flaky_task_shows_its_log() {
    let script = "case $mapreduce_task_attempt_id in *_0) echo unlucky >&2; exit 1; esac; cat";
    let sandbox = sandbox().file("m.sh", script);
    let log =
        sandbox.succeed("streamrun -files m.sh -input in -output out -mapper 'sh m.sh'").stderr;
    sandbox.succeed(super::cut(&log, "see why with {}")).prints("unlucky");
}

#[test]
fn the_gate_for_bad_records_stops_the_job() {
    let sandbox =
        sandbox().file("orders", "1,S1,2025-01-06 08:15:00,chai,10\n2,S1,never,chai,10\n");
    let job = "streamrun -input orders -mapper orders-map -reducer NONE";
    let log = sandbox.succeed(&format!("{job} -output out")).stderr;
    sandbox.run(&format!("{job} -output gated {}", super::cut(&log, "hint: {} makes"))).exits(2);
}
