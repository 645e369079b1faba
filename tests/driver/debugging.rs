//! Debugging a Python task: stray prints, standard error, pdb, and a job in a shell pipe.

use crate::sandbox::Sandbox;

const JOB: &str = "streamrun -D mapred.map.tasks=1 -files m.py -mapper 'python3 m.py'";
/// Runs a line of shell under a pseudo-terminal, and types the other arguments at pdb's prompts.
const TYPIST: &str = r#"
import os, pty, sys, time
keys, shown = sys.argv[2:], b""
def read(terminal):
    global shown
    shown += (data := os.read(terminal, 4096))
    if keys and b"(Pdb) " in shown:
        shown = b""
        time.sleep(0.4)
        os.write(terminal, keys.pop(0).encode() + b"\n")
    return data
sys.exit(os.waitstatus_to_exitcode(pty.spawn(["sh", "-c", sys.argv[1]], read)))
"#;

fn with_mapper(body: &str) -> Sandbox {
    let script =
        format!("import sys\nfor line in sys.stdin:\n    word = line.strip()\n    {body}\n");
    Sandbox::new().file("in", "fig\npear\nplum\n").file("m.py", script)
}

#[test]
fn a_stray_print_is_quoted_wherever_it_is_and_its_cure_works() {
    let body =
        |file| format!("print(word, 1, sep='\\t'); word == '54321' and print('got here'{file})");
    for options in ["", "-numReduceTasks 0"] {
        let job = format!("seq 99999 | {JOB} -input - -output out {options}");
        let ran = with_mapper(&body("")).succeed(&job);
        ran.logs(r#"1 line without the separator "\t" among 99,999 with it, such as "got here""#)
            .logs("print(..., file=sys.stderr)");
        assert!(!with_mapper(&body(", file=sys.stderr")).succeed(&job).stderr.contains("WARN"));
    }
}

#[test]
fn lines_that_mostly_lack_the_separator_get_no_notice() {
    for body in ["print(word)", "print(word + '\\t' * (word == 'fig'))"] {
        let ran = with_mapper(body).succeed(&format!("{JOB} -input in -output out"));
        assert!(!ran.stderr.contains("WARN"), "{}", ran.stderr);
    }
}

#[test]
fn standard_error_is_shown_on_request_and_otherwise_mentioned() {
    let sandbox = with_mapper("print(word); print('saw', word, file=sys.stderr)");
    let job = format!("{JOB} -input in -output - -reducer 'sh -c \"cat; echo done >&2\"'");
    let shown = sandbox.succeed(&format!("{job} --show-stderr"));
    let shown = shown.logs("\n[m_000000] saw pear\n").logs("\n[r_000000] done\n");
    assert!(!shown.stderr.contains("wrote to standard error"));

    let log = sandbox.succeed(&job).logs("2 tasks wrote to standard error").stderr;
    assert!(!log.contains("saw pear"));
    let command = log.split_once("Read it with ").unwrap().1.split_once(',').unwrap().0;
    sandbox.succeed(command).prints("saw pear");

    let sandbox = sandbox.file("typist.py", TYPIST).file("job", job);
    sandbox.succeed("TERM=xterm python3 typist.py 'sh job'").prints("2 tasks wrote to standard");
    let silent = with_mapper("pass").succeed(&format!("{JOB} -input in -output out"));
    assert!(!silent.stderr.contains("standard error"));
}

#[test]
fn standard_error_is_shown_while_the_task_still_runs() {
    let script = "import sys, time
print('waiting', file=sys.stderr)
while '] wait' + 'ing' not in open(sys.argv[1]).read(): time.sleep(0.01)";
    Sandbox::new().file("in", "a\n").file("m.py", script).succeed(
        "streamrun -D mapred.task.timeout=30000 -files m.py -input in -output out \
         -mapper \"python3 m.py $PWD/log\" --show-stderr 2> log",
    );
}

#[test]
fn the_recipe_for_pdb_gives_a_prompt_at_a_terminal_with_no_timeout() {
    let stopping = |line: &str| {
        let sandbox = with_mapper(&format!("if word == 'pear': {line}\n    print(word)"));
        sandbox.file("typist.py", TYPIST)
    };
    let job = format!("{JOB} -input in -output out");
    let log = stopping("breakpoint()").run(&job).exits(1).logs("pdb cannot take commands").stderr;
    let recipe = log.split_once("start pdb with: ").unwrap().1.lines().next().unwrap().trim();

    let replay = job.replace("-files", "-D mapred.task.timeout=100 -files") + " --only-task m_0";
    let sandbox = stopping(recipe).file("job", job).file("replay", replay);
    let ran = sandbox.succeed("python3 typist.py 'sh replay' 'p word.upper()' continue");
    ran.prints("'PEAR'").prints("fig\t\r\npear\t\r\nplum\t\r\n");
    sandbox.run("python3 typist.py 'sh job'").exits(1).prints("only when you run it alone");
    sandbox.run("python3 typist.py 'exec sh -c \"exec $(cat replay)\"' $'\\3'").exits(130);
}

#[test]
fn a_job_runs_in_a_shell_pipe_and_leaves_no_folder() {
    let sandbox = with_mapper("print(word, 1, sep='\\t')");
    let job = format!("{JOB} -input - -output - -reducer sum-reduce -numReduceTasks 3");
    let piped = sandbox.succeed(&format!("cat in in | {job}")).stdout;
    assert_eq!([sandbox.list(""), sandbox.list("../tmp")], ["in m.py", ""]);
    let stored = job.replace("-input - -output -", "-input in - -output out");
    let stored =
        sandbox.succeed(&format!("mkdir 'a,[b]'; {stored} --tmp-dir 'a,[b]' < in; cat out/part-*"));
    assert_eq!(piped, stored.stdout);
    assert!(piped.contains("pear\t2\n") && piped.lines().count() == 3, "{piped}");

    sandbox.run(&format!("{job} --fail-if 'MAP_INPUT_RECORDS > 2' < in")).exits(2).prints("fig");
    assert_eq!(sandbox.succeed(&format!("{job} < /dev/null")).stdout, "");
    sandbox.succeed(&format!("{} < in", job.replacen("streamrun", "streamrun check", 1)));
    let long = "seq 200000 | streamrun -input - -output - -mapper cat | head -1";
    assert_eq!(sandbox.succeed(long).stdout, "1\t\n");
}

#[test]
fn a_piped_job_that_fails_prints_nothing_and_can_be_searched() {
    let sandbox = with_mapper("print(word); assert word != 'plum'");
    let job = format!("{JOB} -input - -output - -numReduceTasks 0 < in");
    assert_eq!(sandbox.run(&job).exits(1).logs("given the same standard input").stdout, "");
    sandbox.run(&format!("{job} --only-task m_0 --find-record")).prints("standard input, line 3\n");
}

#[test]
fn what_standard_output_cannot_hold_is_refused() {
    let sandbox = Sandbox::new()
        .file("in", "a\n")
        .file("m.sh", "cat > ${mapreduce_task_output_dir#file:}/side");
    let job = "streamrun -D mapred.map.tasks=1 -files m.sh -input in -output -";
    let side = "-mapper 'sh -c \"mkdir -p ${mapreduce_task_output_dir#file:}; sh m.sh\"'";
    let ran = sandbox.run(&format!("{job} {side}")).exits(1).logs("the side file \"side\"");
    assert_eq!(ran.stdout, "");
    let job = format!(
        "{job} -mapper cat -reducer cat -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat"
    );
    sandbox.run(&format!("{job} -numReduceTasks 2")).exits(1).logs("give -numReduceTasks 1");
    sandbox.succeed(&format!("{job} -numReduceTasks 1")).prints("SEQ");
}

#[test]
fn submit_refuses_both_streams() {
    for (paths, refusal) in
        [("-input - -output out", "-input -"), ("-input in -output -", "-output -")]
    {
        let ran = Sandbox::new().run(&format!("streamrun submit --dry-run {paths} -mapper cat"));
        ran.exits(1).logs(&format!("submit does not take {refusal}"));
    }
}
