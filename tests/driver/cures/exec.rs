//! The cures that `exec` and its `hadoop fs` print.

use super::cut;
use crate::sandbox::Sandbox;

const EXEC: &str = "streamrun exec --dfs-root dfs --";

#[test]
fn the_cures_for_a_script_that_cannot_start_work() {
    let sandbox = Sandbox::new().file("my job.py", "#!/usr/bin/env python3\nprint('ran')\n");
    let log = sandbox.run(&format!("{EXEC} 'my job.py'")).exits(127).stderr;
    let by_path = format!("{EXEC} {}", cut(&log, "hint: write {}"));
    let log = sandbox.run(&by_path).exits(126).stderr;
    sandbox.succeed(&format!("{}; {by_path}", cut(&log, "executable with {}"))).prints("ran");
}

#[test]
fn the_cure_for_an_unfit_root_works() {
    let sandbox = Sandbox::new().file("taken", "");
    let log = sandbox.run("streamrun exec --dfs-root taken -- hadoop fs -ls /").exits(1).stderr;
    let option = cut(&log, "hint: give {} a folder");
    let cured = sandbox.succeed(&format!("streamrun exec {option} dfs -- hadoop fs -ls /"));
    assert_eq!(cured.stderr, "");
}

#[test]
fn the_cure_for_a_script_written_for_standalone_hadoop_works() {
    for (options, job) in [
        ("", "-input in -mapper cat"),
        ("", "-input file://$PWD/in -mapper ./m.sh"),
        ("", "-input file://$PWD/in -mapper 'sh m.sh'"),
        ("--site fs.defaultFS=file:///", "-input in -mapper cat"),
    ] {
        let sandbox = Sandbox::new().file("in", "a\t1\n").file("m.sh", "cat");
        let rest = format!("{options} -- mapred streaming {job} -output out");
        let log = sandbox.run(&format!("streamrun exec {rest}")).stderr;
        sandbox.succeed(&format!("streamrun exec {} {rest}", cut(&log, "with streamrun exec {}")));
        assert_eq!(sandbox.read("out/part-00000"), "a\t1\n");
    }
}

#[test]
fn the_cure_for_a_class_with_many_outputs_works() {
    let sandbox = Sandbox::new().file("in", "a\n");
    let job = "streamrun -input in -output out -mapper cat";
    let log = sandbox.run(&format!("{job} -outputformat my.MultipleOutput")).exits(1).stderr;
    let (file, folder) = cut(&log, "reducer write {}").split_once(" under ").unwrap();
    let script = format!("cd ${{{}#file:}}; mkdir KEY; cat > {file}", &folder[1..]);
    let sandbox = sandbox.file("r.sh", script);
    sandbox.succeed(&format!("{job} -file r.sh -reducer 'sh r.sh'"));
    assert_eq!(sandbox.read("out/KEY/part-0"), "a\t\n");
}

#[test]
fn every_command_that_exec_offers_is_answered() {
    let sandbox = Sandbox::new();
    let log = sandbox.run(&format!("{EXEC} hadoop distcp a b")).logs("does not have").stderr;
    for offer in cut(&log, "it answers {}").split("; ") {
        let (program, commands) = offer.split_once(' ').unwrap();
        for command in commands.replace(" and ", ", ").split(", ") {
            let is_about_a_job = program == "yarn" && command != "jar";
            let flag = if command == "logs" { "-applicationId" } else { "" };
            let id = if is_about_a_job { "application_1_0001" } else { "" };
            let log = sandbox.run(&format!("{EXEC} {program} {command} {flag} {id}")).stderr;
            assert!(!log.contains("does not have"), "{program} {command}: {log}");
        }
    }
}

#[test]
fn every_command_that_fs_offers_is_known() {
    let sandbox = Sandbox::new();
    let log = sandbox.run(&format!("{EXEC} hadoop fs -nonsense")).logs("Unknown command").stderr;
    let offered = Vec::from_iter(cut(&log, "has only {}").split([',', ' ']));
    assert!(offered.contains(&"-ls"), "{log}");
    for command in offered.iter().filter(|word| word.starts_with('-')) {
        let log = sandbox.run(&format!("{EXEC} hadoop fs {command}")).stderr;
        assert!(!log.contains("Unknown command"), "{log}");
    }
}

#[test]
fn the_cures_for_a_local_file_work() {
    let sandbox = Sandbox::new().file("in", "a\t1\n");
    let log = sandbox.run(&format!("{EXEC} hadoop fs -fs file:/// -cat $PWD/in")).stderr;
    let uri = cut(&log, "a local path as {}").replace("/path", "$PWD/in");
    sandbox.succeed(&format!("{EXEC} hadoop fs -cat {uri}")).prints("a\t1");

    sandbox.succeed("ln -s $PWD/in dfs/link");
    let job = |input: &str, output: &str| {
        let job = format!("mapred streaming -input {input} -output {output} -mapper cat");
        sandbox.run(&format!("{EXEC} {job} && {EXEC} hadoop fs -cat {output}/part-00000"))
    };
    let log = job("/link", "/linked").logs("symbolic link").stderr;
    sandbox.succeed(&format!("{EXEC} {} in /copy", cut(&log, "in with `{}`")));
    job("/copy", "/copied").exits(0).prints("a\t1");
    let uri = cut(&log, "or name it as {}").replace("/path", "$PWD/in");
    job(&uri, "/named").exits(0).prints("a\t1");
}
