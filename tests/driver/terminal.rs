//! What a person sees: the live display, help and completions.

use crate::sandbox::Sandbox;

/// Runs a line of shell under a pseudo-terminal, and creates `seen` once `$1` has been shown.
const TERMINAL: &str = r#"
import os, pty, sys
shown = b""
def read(terminal):
    global shown
    shown += (data := os.read(terminal, 4096))
    if sys.argv[1].encode() in shown:
        open("seen", "w").close()
    return data
sys.exit(os.waitstatus_to_exitcode(pty.spawn(["sh", "-c", sys.argv[2]], read)))
"#;

#[test]
fn a_terminal_shows_counters_as_they_move_and_then_a_summary() {
    let script = "printf 'reporter:status:at \\033work\\nreporter:counter:Rows,good,1500\\n' >&2
        for _ in $(seq 3000); do test -e $1/seen && break; sleep 0.02; done
        cat; echo reporter:counter:Rows,good,1 >&2";
    let sandbox =
        Sandbox::new().file("in", "a\n").file("m.sh", script).file("terminal.py", TERMINAL);
    let job = "streamrun -D mapred.map.tasks=1 -files m.sh -input in -output out -mapper \"sh m.sh $PWD\"";
    let ran =
        sandbox.succeed(&format!("TERM=xterm python3 terminal.py '1,500  Rows/good' '{job}'"));
    let ran = ran
        .prints("1,500  Rows/good")
        .prints("status  at \\u{1b}work")
        .prints("map     [")
        .prints("0/1");
    let summary = ran.stdout.split_once("[Rows]").unwrap().1.replace('\r', "");
    assert!(
        summary.starts_with("\n  good  1,501\njob_") && summary.lines().count() == 6,
        "{summary}"
    );
    assert!(summary.contains("\nCPU ") && summary.contains(" cores: mappers "), "{summary}");
    assert!(
        summary.contains("Read 1 record (2 B), wrote 1 record (3 B) to out")
            && !ran.stdout.contains("INFO")
    );
}

#[test]
fn every_program_and_subcommand_has_help_with_an_example() {
    let sandbox = Sandbox::new();
    let subcommands = ["", "check", "submit", "exec", "counters", "job", "getconf", "completions"];
    let tasks = sandbox.succeed("ls $ROOT/bin").stdout.replace(".rs", "");
    let programs = tasks.lines().map(|task| format!("$BIN/{task}"));
    for command in programs.chain(subcommands.map(|name| format!("streamrun {name}"))) {
        sandbox.succeed(&format!("{command} --help")).prints("Usage:").prints("Example");
    }
}

#[test]
fn bash_completes_subcommands_and_both_kinds_of_option() {
    let sandbox = Sandbox::new();
    for (words, want) in [
        ("ch", "check"),
        ("-numR", "-numReduceTasks"),
        ("--overw", "--overwrite"),
        ("check -mapper wordc", "wordcount-map"),
        ("job -his", "-history"),
    ] {
        let line = format!(
            "source <(streamrun completions bash); COMP_WORDS=(streamrun {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _streamrun streamrun ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        assert_eq!(sandbox.succeed(&line).stdout.trim(), want);
    }
    sandbox.succeed("streamrun completions fish").prints(" -o numReduceTasks ");
    sandbox.run("streamrun completions csh").exits(1).logs("Usage");
}
