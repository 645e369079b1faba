//! Names and output that would steer a terminal stay text.

use crate::sandbox::Sandbox;

const STEERING: &str = "\x1b]0;TITLE\x07\u{9b}";
const ESCAPED: &str = r"\u{1b}]0;TITLE\u{7}\u{9b}";

fn sandbox() -> Sandbox {
    let script =
        format!("cat; echo 'reporter:counter:g,{STEERING},1' >&2; echo '{STEERING}' >&2; exit $1");
    Sandbox::new().file(&format!("in/{STEERING}"), "a\n").file("m.sh", script)
}

#[track_caller]
fn assert_escaped(text: &str) {
    assert!(text.contains(ESCAPED) && !text.contains(['\x07', '\u{9b}']), "{text:?}");
}

#[test]
fn nothing_steers_a_terminal() {
    let sandbox = sandbox();
    let job = "streamrun --overwrite -files m.sh -input in -output out -mapper";
    for line in [
        &format!("TERM=xterm {job} 'm.sh 0'"),
        &format!("TERM=dumb {job} 'm.sh 0'"),
        "streamrun job -status last",
        "streamrun job -history last",
        "streamrun job -logs last",
        "streamrun exec -- hadoop fs -ls file://$PWD/in",
        &format!("{job} 'm.sh 1'"),
        &format!("{job} 'm.sh 1' --only-task m_0"),
    ] {
        std::fs::write(sandbox.path("line.sh"), line).unwrap();
        assert_escaped(
            &sandbox.run("python3 -c 'import pty; pty.spawn([\"sh\", \"line.sh\"])'").stdout,
        );
    }
}

#[test]
fn errors_and_notices_are_escaped_in_a_pipe_too() {
    for options in ["-conf 'X' -input in", "-files 'X' -input in"] {
        let options = options.replace('X', STEERING);
        let ran = sandbox().run(&format!("streamrun {options} -output out -mapper cat"));
        assert_escaped(&ran.stderr);
    }
}

#[test]
fn a_counter_block_in_a_pipe_is_exactly_hadoops() {
    let (sandbox, line) = (sandbox(), format!("{STEERING}=2\n"));
    sandbox.succeed("streamrun -files m.sh -input in -output out -mapper 'm.sh 0'").logs(&line);
    sandbox.succeed("streamrun job -status last").prints(&line);
}

#[test]
fn a_printed_command_keeps_its_control_characters_for_the_shell() {
    let sandbox =
        Sandbox::new().file("in", "a\n").file("m.sh", "printf %s \"$1\" > $2/got; exit 1");
    let ran = sandbox
        .run("streamrun -files m.sh -input in -output out -mapper \"m.sh é\x01 $PWD\"")
        .exits(1);
    let replay = ran.stderr.lines().find(|line| line.contains("--only-task")).unwrap();
    assert!(!replay.contains('\x01'));
    sandbox.run(&format!("rm got; {replay}")).exits(1);
    assert_eq!(sandbox.read("got"), "é\x01");
}
