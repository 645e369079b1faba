//! `streamrun exec`: scripts written for a cluster, run unchanged.

use std::os::unix::process::ExitStatusExt;

use crate::sandbox::{Ran, Sandbox, eventually, in_checkout};

/// Runs lines of bash under `exec`, and none of them unless `hadoop` is the stand-in.
pub fn exec_with(sandbox: &Sandbox, options: &str, script: &str) -> Ran {
    let guard = "[[ $(hadoop version) == *streamrun* ]] || exit 99\nset -o pipefail";
    std::fs::write(sandbox.path("../script"), format!("{guard}\n{script}")).unwrap();
    let exec = format!("HADOOP_USER_NAME=guest streamrun exec --dfs-root ../dfs {options}");
    sandbox.run(&format!("{exec} -- bash ../script"))
}

pub fn exec(sandbox: &Sandbox, script: &str) -> Ran {
    exec_with(sandbox, "", script)
}

#[test]
fn a_script_that_loops_until_a_counter_is_zero_runs_unchanged() {
    let sandbox = Sandbox::new().file("numbers", "a\t40\nb\t7\nc\t12\nd\t2\n");
    let ran = exec(&sandbox, "$ROOT/fixtures/exec/run.sh numbers result").exits(0);

    let rounds: Vec<_> = ran.stdout.lines().filter(|line| line.starts_with("round")).collect();
    assert_eq!(
        rounds.join(", "),
        "round 1 halved 3, round 2 halved 2, round 3 halved 1, round 4 halved 0"
    );
    assert_eq!(sandbox.read("result"), "a\t5\nc\t3\nb\t7\nd\t1\n");
    assert_eq!(sandbox.list("../dfs/user/guest/halving"), "round-4");
}

#[test]
fn fs_commands_give_a_real_clusters_output_and_exit_codes() {
    let replay = "umask 022; DATA=$ROOT/fixtures/conformance/data \
        $ROOT/fixtures/exec/replay $ROOT/fixtures/exec/fs.txt";
    let ours = exec_with(&Sandbox::new(), "--site dfs.replication=1", replay).exits(0).stdout;
    let theirs = std::fs::read_to_string(in_checkout("fixtures/exec/fs.txt")).unwrap();
    for (ours, theirs) in ours.split("\n$ ").zip(theirs.split("\n$ ")) {
        assert_eq!(ours, theirs);
    }
    assert_eq!(ours.len(), theirs.len());
}

#[test]
fn a_copy_keeps_time_and_mode_if_asked_and_a_failed_merge_keeps_the_older_file() {
    let sandbox = Sandbox::new().file("a", "old\n");
    let script =
        "touch -d @1500000000 a; chmod 600 a; hadoop fs -put -p a; hadoop fs -stat '%Y %a' a
        hadoop fs -mkdir d; echo new | hadoop fs -put - d/1; hadoop fs -getmerge d /dev/stdout
        mkfifo ../dfs/user/guest/d/2; hadoop fs -getmerge d a";
    assert_eq!(exec(&sandbox, script).exits(1).stdout, "1500000000000 600\nnew\n");
    assert_eq!((&*sandbox.list(""), &*sandbox.read("a")), ("a", "old\n"));
}

#[test]
fn an_hdfs_path_is_never_the_local_path_of_that_name() {
    let sandbox = Sandbox::new().file("keep/file", "mine\n");
    let script = r#"
        hadoop fs -rm -r "$PWD/keep"; echo $?
        hadoop fs -mkdir -p "$PWD/keep" && hadoop fs -touchz "$PWD/keep/new"
        hadoop fs -rm -r "hdfs://elsewhere:9000$PWD/ke*" > /dev/null; echo $?
        hadoop fs -rm -r /../home/keep; echo $?
        hadoop fs -rm -r '../../../home/ke*'; echo $?
        hadoop fs -rm -r '/\.\./home/keep'; echo $?
        hadoop fs -rm -r '/{tmp/../..,x}/home/keep'; echo $?
        hadoop fs -fs file:/// -rm -r "$PWD/keep"; echo $?
        hadoop fs -D fs.defaultFS=file:/// -rm -r "$PWD/keep"; echo $?"#;
    let ran = exec(&sandbox, script);

    assert_eq!(ran.stdout, "1\n0\n255\n1\n1\n1\n255\n255\n", "{}", ran.stderr);
    assert_eq!(sandbox.list("keep"), "file");
}

#[test]
fn no_command_or_job_follows_a_link_out_of_the_root() {
    let sandbox = Sandbox::new().file("keep/file", "secret\n").file("in", "x\n");
    let links = r#"hadoop fs -mkdir d && hadoop fs -put in && cd ../dfs/user/guest/d &&
        ln -s "$OLDPWD/keep" folder && ln -s "$OLDPWD/keep/file" file && ln -s "$OLDPWD/keep/new" dangling"#;
    exec(&sandbox, links).exits(0);
    let job = "mapred streaming -mapper cat";
    for line in [
        "hadoop fs -cat d/file",
        "hadoop fs -text 'd/fol*/*'",
        "hadoop fs -ls -R d",
        "hadoop fs -du -s d",
        "hadoop fs -get d got",
        "hadoop fs -getmerge d merged",
        "hadoop fs -put in d/folder",
        "hadoop fs -put -f in d/file",
        "hadoop fs -put - d/dangling < in",
        "hadoop fs -appendToFile in d/dangling",
        "hadoop fs -touchz d/folder/new",
        "hadoop fs -mkdir -p d/folder/a/b",
        "hadoop fs -mv d/folder/file taken",
        "hadoop fs -mv in d/folder",
        "hadoop fs -chmod -R 400 d",
        "hadoop fs -rm d/folder/file",
        "hadoop fs -rm -r -f 'd/*/file'",
        &format!("{job} -input d/file -output out"),
        &format!("{job} -input 'd/*/*' -output out"),
        &format!("{job} -input d -output out"),
        &format!("{job} -input in -output d/folder/out"),
        &format!("{job} -input in -output out -cacheFile d/file#f"),
        "mapred streaming -files hdfs:///user/guest/d -input in -output out -mapper cat",
    ] {
        let ran = exec(&sandbox, line).logs("is a symbolic link");
        assert!(ran.code != Some(0) && !ran.stdout.contains("secret"), "{line}");
    }
    exec(&sandbox, "hadoop fs -rm d/folder && hadoop fs -rm -r d").exits(0);
    assert_eq!((&*sandbox.list("keep"), &*sandbox.read("keep/file")), ("file", "secret\n"));
    sandbox.succeed("test -z \"$(find keep/file ! -perm -200)\" && ! grep -rs secret got merged");
}

#[test]
fn a_jobs_paths_cannot_climb_out_of_the_root() {
    let sandbox = Sandbox::new().file("in", "x\n");
    exec(&sandbox, "hadoop fs -put in").exits(0);
    for paths in [
        "/../home/in -output out",
        "in -output /../home/out",
        "in -output o -cacheFile /../home/in#f",
    ] {
        let ran = exec(&sandbox, &format!("mapred streaming -mapper cat -input {paths}"));
        assert_ne!(ran.logs("not a valid DFS filename").code, Some(0));
    }
    exec(&sandbox, "mapred streaming -mapper cat -input $PWD/in -output out")
        .exits(5)
        .logs("Input path does not exist: hdfs://localhost:8020/");
    assert_eq!(sandbox.list(""), "in");
}

#[test]
fn the_stand_ins_are_out_of_a_scripts_reach() {
    let script = "hadoop fs -ls -C /; hadoop fs -ls -C '/.*' /.reserved/hadoop; hadoop version";
    let ran = exec(&Sandbox::new(), script).logs("/.reserved is reserved");
    assert!(ran.stdout.starts_with("/tmp\n/user\nHadoop 3."), "{}", ran.stdout);
}

#[test]
fn a_root_that_holds_the_users_files_is_refused() {
    let sandbox = Sandbox::new().file("house/notes", "");
    sandbox.run("streamrun exec --dfs-root .. -- true").exits(1).logs("holds the current folder");
    sandbox.run("HOME=$PWD/house streamrun exec --dfs-root house true").exits(1).logs("your home");
    assert_eq!(sandbox.list("house"), "notes");
}

#[test]
fn a_folder_that_holds_the_root_or_a_loop_is_put_once() {
    let sandbox = Sandbox::new().file("it's here/a", "1\n");
    let run = |line| sandbox.run(&format!("cd it*; streamrun exec -- hadoop fs {line}"));
    run("-put . /all").exits(0);
    assert_eq!(sandbox.list("it's here/.streamrun-dfs/all"), "a");
    sandbox.succeed("cd it*; ln -s . loop; mkfifo pipe");
    run("-put . /again").exits(1).logs("Leads back").logs("`pipe': Is not a regular file");
    assert_eq!(sandbox.list("it's here/.streamrun-dfs/again"), "a");
}

#[test]
fn jobs_and_their_tasks_see_hdfs_as_on_a_cluster() {
    let mapper = r#"cat > /dev/null; echo "$mapreduce_map_input_file"; cat one two near
        hadoop fs -cat side/table; echo made | hadoop fs -put - "$mapreduce_task_output_dir/extra"
        hadoop fs -put near "$mapreduce_task_output_dir/more""#;
    let sandbox = Sandbox::new().file("map.sh", mapper).file("near", "local\n");
    let script = r#"set -e
        hadoop fs -mkdir side other; echo 1 | hadoop fs -put - side/table; echo 2 | hadoop fs -put - other/table
        yarn jar /opt/nowhere/hadoop-streaming-*.jar -D mapreduce.job.maps=1 \
            -files map.sh,near,hdfs:///user/guest/side/table#one,hdfs://nn/user/guest/other/table#two \
            -input 'si*' -output hdfs:///out -mapper 'bash -e map.sh' -reducer NONE
        hadoop fs -cat '/out/*'"#;
    let ran = exec(&sandbox, script).exits(0).logs("Output directory: hdfs:///out\n");
    let file = "hdfs://localhost:8020/user/guest/side/table";
    assert_eq!(ran.stdout, format!("made\nlocal\n{file}\t\n1\t\n2\t\nlocal\t\n1\t\n"));
}

#[test]
fn a_job_may_choose_local_files() {
    let sandbox = Sandbox::new().file("in", "x\n");
    let script = "mapred streaming -fs local -input in -output a -mapper cat &&
        mapred streaming -input file://$PWD/in -output file://$PWD/b -mapper cat";
    exec(&sandbox, script).exits(0);
    assert_eq!([sandbox.read("a/part-00000"), sandbox.read("b/part-00000")], ["x\t\n"; 2]);
}

#[test]
fn own_options_reach_the_jobs_from_any_folder() {
    let site =
        "<configuration><property><name>shade</name><value>teal</value></property></configuration>";
    let sandbox = Sandbox::new().file("site.xml", site).file("sub/in", "x\n");
    let options = "--site site.xml --site mapreduce.job.reduces=3 --threads 1 --memory 64M \
        --report job.html --fail-if 'MAP_INPUT_RECORDS > 0'";
    let script = "cd sub; hdfs getconf -confKey shade; hadoop fs -put in
        mapred streaming -input in -output out -mapper cat; echo $?
        mapred job -counter last org.apache.hadoop.mapreduce.JobCounter TOTAL_LAUNCHED_REDUCES";
    assert_eq!(exec_with(&sandbox, options, script).exits(0).stdout, "teal\n2\n3\n");
    assert!(sandbox.read("job.html").contains("SUCCEEDED"));
    exec_with(&sandbox, "--site missing.xml", "touch ran").exits(1).logs("--site takes");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn yarn_tells_why_a_job_failed() {
    let sandbox = Sandbox::new().file("map.sh", "echo no price >&2; exit 3");
    let script = r#"hadoop fs -put map.sh in
        id=$(mapred streaming -files map.sh -input in -output out -mapper 'sh map.sh' 2>&1 | grep -o 'application_.*')
        mapred job -list; mapred job -list all; yarn logs -applicationId $id; yarn application -status $id"#;
    exec(&sandbox, script)
        .exits(0)
        .prints("Total jobs:0\n")
        .prints("Total jobs:1\n")
        .prints("<==\nno price\n")
        .prints("\tState : FINISHED\n\tFinal-State : FAILED\n\tDiagnostics : Task failed task_");
    exec(&sandbox, "yarn application -status application_1_0001")
        .exits(255)
        .prints("doesn't exist");
}

#[test]
fn other_jars_and_commands_are_refused_by_name() {
    let sandbox = Sandbox::new();
    for (line, code, words) in [
        ("hadoop jar wordcount.jar WordCount in out", 1, "cannot run wordcount.jar"),
        ("hadoop jar $UNSET -input in", 1, "Not a valid JAR: -input"),
        ("hadoop jar hadoop-streaming.jar job -list", 1, "\"job\" belongs to no option"),
        ("hadoop distcp a b", 1, "`hadoop distcp`"),
        ("hdfs dfsadmin -report", 1, "`hdfs dfsadmin`"),
        ("yarn application -kill x", 255, "`yarn application -kill x`"),
        ("hadoop fs -checksum a", 255, "-checksum: Unknown command"),
        ("hadoop fs -ls s3a://bucket/a", 1, "no s3a: file system"),
        ("mapred", 1, "mapred needs a command"),
    ] {
        exec(&sandbox, line).exits(code).logs(words);
    }
}

#[test]
fn the_command_keeps_its_arguments_exit_code_and_signals() {
    let sandbox = Sandbox::new().file("plain.sh", "");
    let ran = sandbox.run("streamrun --quiet exec sh -c 'echo \"$@\"; exit 7' - --help 'a  b'");
    assert_eq!(ran.exits(7).stdout, "--help a  b\n");
    sandbox.run("streamrun exec -- plain.sh").exits(127).logs("write ./plain.sh");
    sandbox.run("streamrun exec -- ./plain.sh").exits(126).logs("chmod +x ./plain.sh");
    sandbox.run("streamrun exec").exits(1).logs("COMMAND");
    sandbox.succeed("streamrun exec --help").prints("--dfs-root").prints("Examples:");

    let line = "exec streamrun exec -- sh -c 'touch started; exec sleep 60'";
    let mut child = sandbox.command(line).spawn().unwrap();
    eventually(|| sandbox.path("started").exists());
    sandbox.succeed(&format!("kill {}", child.id()));
    assert_eq!(child.wait().unwrap().signal(), Some(15));
}

const MRJOB: &str = "python3 $ROOT/fixtures/exec/most_used_word.py --no-conf -r hadoop in";

#[test]
#[ignore = "needs a python3 with mrjob"]
fn mrjob_runs_two_steps_and_reports_their_counters() {
    let sandbox = Sandbox::new().file("in", "fig pear\npear plum\npear\n");
    let ran = exec(&sandbox, MRJOB)
        .exits(0)
        .logs("Using Hadoop version 3.4.2")
        .logs("map 100% reduce 100%")
        .logs("\tText\n\t\tlines=3\n")
        .logs("Running step 2 of 2")
        .logs("\tText\n\t\tdistinct words=3\n");
    assert_eq!(ran.stdout, "\"pear\"\t3\n");
    assert!(
        !ran.stderr.contains(['\x1b', '\r']) && !ran.stderr.contains("STDERR"),
        "{}",
        ran.stderr
    );
    sandbox.succeed("cd ../dfs/user; test -d */tmp/mrjob && test -z \"$(find . -type f)\"");
}

#[test]
#[ignore = "needs a python3 with mrjob"]
fn mrjob_shows_the_traceback_of_a_failed_step() {
    exec(&Sandbox::new().file("in", "fail\n"), MRJOB)
        .exits(1)
        .logs("ValueError: a line says fail")
        .logs("Step 1 of 2 failed");
}

#[test]
#[ignore = "needs a python3 with Luigi"]
fn luigi_runs_a_job_task_once_and_then_finds_it_complete() {
    let sandbox = Sandbox::new().file("in", "fig pear\npear\n");
    let script = r#"set -e
        cp $ROOT/fixtures/exec/luigi_word_count.py .
        printf '[hadoop]\nstreaming-jar=/opt/no-such/hadoop-streaming.jar\npython-executable=python3\n' > luigi.cfg
        hadoop fs -put in /words
        for night in 1 2; do
            python3 -m luigi --module luigi_word_count WordCount --local-scheduler --log-level INFO
        done
        hadoop fs -cat '/counts/part-*'"#;
    let ran = exec(&sandbox, script).exits(0).logs("1 ran successfully");
    assert_eq!(ran.logs("Did not run any tasks").stdout, "fig\t1\npear\t2\n");
}

#[test]
fn a_failed_task_can_be_replayed_from_outside_the_script() {
    let sandbox = Sandbox::new().file("in", "fig\n").file("map.sh", "cat; echo oops >&2; exit 3\n");
    let job = "mapred streaming -files map.sh -input /data -output out -mapper 'sh map.sh'";
    let failed = exec(&sandbox, &format!("hadoop fs -put in /data && {job}")).exits(1);

    let replayed = sandbox.run(failed.stderr.lines().last().unwrap()).exits(1);
    assert!(replayed.stderr.starts_with("oops\n"), "{}", replayed.stderr);
}
