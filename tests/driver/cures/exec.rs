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
fn the_cures_for_an_unfit_root_work() {
    let sandbox = Sandbox::new().file("taken", "");
    for (root, pattern) in
        [("taken", "hint: give {} a folder"), ("'a b'", "quote it, give {} a path")]
    {
        let script = "sh -c '$HADOOP_HOME/bin/hadoop fs -ls /'";
        let failed = sandbox.run(&format!("streamrun exec --dfs-root {root} -- {script}"));
        assert_ne!(failed.code, Some(0));
        let option = cut(&failed.stderr, pattern);
        let cured = sandbox.succeed(&format!("streamrun exec {option} dfs -- {script}"));
        assert_eq!(cured.stderr, "");
    }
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
