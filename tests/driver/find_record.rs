//! `--find-record` and `--show-input`.

use crate::sandbox::{Ran, Sandbox};

const MAPRED: &str = "org.apache.hadoop.mapred";
/// Fails on a line that holds "bad", and notes each of its starts in the file `$RUNS`.
const PICKY: &str = "import os, sys
open(os.environ['RUNS'], 'a').write('.')
for line in eval(sys.argv[1]):
    if 'bad' in line:
        raise ValueError(line.strip())
    print(line, end='')";
const JOB: &str = "-files t.py -output out -cmdenv RUNS=$PWD/runs";

fn numbered(count: usize, bad: &[usize]) -> String {
    let line = |number| format!("{number}{}\n", if bad.contains(&number) { " bad" } else { "" });
    (1..=count).map(line).collect()
}

/// The output of the searches in all of the job's maps that fail.
fn search_maps(sandbox: &Sandbox, generic: &str, streaming: &str) -> String {
    let job = format!("streamrun {generic} {JOB} -mapper 'python3 t.py sys.stdin' {streaming}");
    let search = |task| sandbox.run(&format!("{job} --only-task m_{task} --find-record"));
    let runs = (0..).map(search).take_while(|ran| !ran.stderr.contains("there is no task"));
    runs.take(10).filter(|ran| ran.code == Some(1)).map(|ran| ran.stdout).collect()
}

fn search(script: &str, input: &str, task: &str) -> Ran {
    let stages = if task == "m_0" { "-mapper" } else { "-mapper cat -reducer" };
    Sandbox::new().file("in", input).file("t.py", script).run(&format!(
        "streamrun -D mapred.map.tasks=1 {JOB} -input in {stages} 'python3 t.py sys.stdin' \
         --only-task {task} --find-record"
    ))
}

#[test]
fn the_command_in_a_failures_summary_names_the_first_bad_line() {
    let sandbox = Sandbox::new().file("in", numbered(900, &[700, 800])).file("t.py", PICKY);
    let job = format!("streamrun {JOB} -input in -mapper 'python3 t.py sys.stdin'");
    let log = sandbox.run(&job).exits(1).stderr;
    let offered = log.lines().find(|line| line.ends_with("--find-record")).unwrap();
    let ran = sandbox.run(offered).exits(1).prints("even when it gets no other");
    let ran = ran.prints("/in, line 700\nRecord: 700 bad\n");
    assert_eq!(ran.stderr.matches("ValueError: 700 bad").count(), 1, "{}", ran.stderr);
    assert_eq!([sandbox.list(""), sandbox.list("../tmp")], ["in runs t.py", ""]);
    sandbox.run(&offered.replace("--find-record", "")).exits(1).logs("add --find-record");
}

#[test]
fn a_search_starts_the_program_a_few_times_wherever_the_line_is() {
    for lines in ["sys.stdin", "list(sys.stdin)"] {
        for bad in [1, 777, 20_000] {
            let sandbox = Sandbox::new().file("in", numbered(20_000, &[bad])).file("t.py", PICKY);
            let ran = sandbox.run(&format!(
                "streamrun -D mapred.map.tasks=1 {JOB} -input in -mapper 'python3 t.py {lines}' \
                 --only-task m_0 --find-record"
            ));
            ran.exits(1).prints(&format!("line {bad}\nRecord: {bad} bad\n"));
            assert!(sandbox.read("runs").len() <= 11, "{lines} {bad}: {}", sandbox.read("runs"));
        }
    }
}

#[test]
fn the_line_is_counted_from_the_start_of_its_file_in_every_input_format() {
    let format = |class| format!("-input in -inputformat {class}");
    let sequence = format!(
        "streamrun -D mapred.map.tasks=1 -input in -output seq -mapper cat -numReduceTasks 0 \
         -outputformat {MAPRED}.SequenceFileOutputFormat && mv seq/part-00000 in"
    );
    let (line, record) = ("/in, line 2500\nRecord: 2500 bad\n", "/in, record 2500\nRecord: ");
    for (prepare, generic, streaming, want) in [
        ("sed -i 's/$/\\r/; 1s/^/\\xef\\xbb\\xbf/' in", "", "-input in".to_owned(), line),
        ("gzip in", "", "-input in.gz".to_owned(), "/in.gz, line 2500\nRecord: 2500 bad\n"),
        (":", "", format(format!("{MAPRED}.KeyValueTextInputFormat")), line),
        (":", "", format("org.apache.hadoop.streaming.AutoInputFormat".to_owned()), line),
        (
            ":",
            "-D mapreduce.input.lineinputformat.linespermap=2000",
            format(format!("{MAPRED}.lib.NLineInputFormat")),
            line,
        ),
        (
            "mv in b; mkdir in; mv b in; seq 50 > in/a; seq 50 > in/c",
            "",
            format(format!("{MAPRED}.lib.CombineTextInputFormat")),
            "/in/b, line 2500\nRecord: 2500 bad\n",
        ),
        (
            "sed -i '0~2s/$/;/' in",
            "-D 'textinputformat.record.delimiter=;'",
            "-input in".to_owned(),
            "/in, line 2498\nRecord: \"\\n2499\\n2500 bad\"\n",
        ),
        (
            "sed -i 's,.*,<r>&</r>,' in",
            "",
            "-input in -inputreader 'StreamXmlRecordReader,begin=<r>,end=</r>'".to_owned(),
            "/in, line 2500\nRecord: <r>2500 bad</r>\n",
        ),
        (&sequence, "", format(format!("{MAPRED}.SequenceFileInputFormat")), record),
        (&sequence, "", format(format!("{MAPRED}.SequenceFileAsTextInputFormat")), record),
    ] {
        let sandbox = Sandbox::new().file("in", numbered(3000, &[2500])).file("t.py", PICKY);
        sandbox.succeed(prepare);
        let found = search_maps(&sandbox, generic, &streaming);
        assert!(found.contains(want) && found.contains("2500 bad"), "{streaming}: {found}");
    }
}

#[test]
fn the_line_is_found_in_a_later_split_of_a_bzip2_file() {
    let sandbox = Sandbox::new().file("in", numbered(70_000, &[69_000])).file("t.py", PICKY);
    sandbox.succeed(
        "python3 -c \"import bz2; open('in.bz2', 'wb').write(bz2.compress(open('in', 'rb').read(), 1))\"",
    );
    let found = search_maps(&sandbox, "-D mapred.map.tasks=3", "-input in.bz2");
    assert!(found.contains("/in.bz2, line 69000\nRecord: 69000 bad\n"), "{found}");
}

#[test]
fn a_reducers_failure_is_named_by_key_and_record() {
    let rows = String::from_iter((0..3000).map(|number| format!("k{}\t1\n", number % 30)));
    search(PICKY, &format!("k17\tbad\n{rows}"), "r_0")
        .exits(1)
        .prints("Key:    k17\nRecord: k17\tbad\n");

    let by_group = "import itertools, sys
for key, rows in itertools.groupby((line.split() for line in sys.stdin), lambda row: row[0]):
    print(key, 1 / sum(int(row[1]) for row in rows))";
    search(by_group, &format!("{rows}k2x\t0\nk2x\t0\n"), "r_0").prints("Key:    k2x\n");
    search(by_group, &format!("{rows}k2x\t3\nk2x\t-3\n"), "r_0")
        .prints("only after the 1 earlier record with the same key")
        .prints("Record: k2x\t-3\n");
}

#[test]
fn a_library_class_is_searched_too() {
    let sandbox =
        Sandbox::new().file("in", "LongValueSum:a\t1\nLongValueSum:b\tx\nLongValueSum:c\t2\n");
    let job =
        "streamrun -D mapred.map.tasks=1 -input in -output out -mapper cat -reducer aggregate";
    sandbox.run(&format!("{job} --only-task m_0 --find-record")).exits(1).prints("/in, line 2\n");
}

#[test]
fn a_header_and_an_empty_line_do_not_mislead_the_search() {
    let table = "import sys
names = next(sys.stdin).split()
print(sum(int(line.split()[names.index('n')]) for line in sys.stdin))";
    search(table, &format!("n\n{}\n4\n", numbered(500, &[])), "m_0")
        .prints("may be a header")
        .prints("line 502\nRecord: \"\"\n");
}

#[test]
fn the_search_says_when_no_single_record_is_to_blame() {
    let once = "import os, sys
first = not os.path.exists(os.environ['RUNS']); open(os.environ['RUNS'], 'a')
sys.stdin.read(); sys.exit(first)";
    for (script, reason) in [
        ("import missing", "fails even with no input"),
        ("import sys; sys.stdin.read(); 1 / 0", "fails even with no input"),
        ("import sys; assert len(list(sys.stdin)) < 300", "passes on its first 299 records"),
        (once, "did not fail in the same way"),
    ] {
        let ran = search(script, &numbered(500, &[]), "m_0").exits(1);
        ran.prints("No single record is to blame").prints(reason);
    }
    search(PICKY, "fine\n", "m_0").exits(0).prints("succeeded, so no record is to blame");
}

#[test]
fn show_input_prints_what_a_task_would_read_and_does_not_run_it() {
    let mapper = "import sys\nfor line in sys.stdin: print(*line.split(), sep='\\t')";
    let sandbox = Sandbox::new().file("in", "c 3\r\nb 2\na 1\nc 0").file("t.py", mapper);
    let job = format!(
        "streamrun -D mapred.map.tasks=1 {JOB} -input in -mapper 'python3 t.py' -reducer false \
         -numReduceTasks 2 --show-input"
    );
    for (task, input) in [("m_0", "c 3\nb 2\na 1\nc 0\n"), ("r_0", "a\t1\nc\t3\nc\t0\n")] {
        assert_eq!(sandbox.succeed(&format!("{job} --only-task {task}")).stdout, input);
    }
    sandbox.run(&job).exits(1).logs("--only-task m_0");
    sandbox.run(&format!("{job} --only-task m_0 --find-record")).exits(1).logs("cannot be used");
    let long = "seq 300000 > long; streamrun -input long -output out --only-task m_0 --show-input";
    assert_eq!(sandbox.succeed(&format!("{long} -mapper cat | head -1")).stdout.lines().count(), 1);
    assert_eq!(sandbox.list(""), "in long t.py");
}
