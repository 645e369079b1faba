//! The ways in which scripts under `exec` name Hadoop, and the admin commands that they use.

use crate::exec::{exec, exec_with};
use crate::sandbox::Sandbox;

const NOTICE: &str = "runs from a temporary copy";

/// A sandbox with an installation in `real`, whose programs only leave the file `reached`.
fn with_installation() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.succeed(
        r#"mkdir -p real/bin real/sbin; echo "export HADOOP_HOME=$PWD/real PATH=$PWD/real/bin:/bin" > env.sh
        for name in bin/hadoop bin/hdfs sbin/stop-dfs.sh; do
            printf '#!/bin/sh\ntouch %s/reached\n' "$PWD" > real/$name; chmod +x real/$name
        done"#,
    );
    sandbox
}

#[test]
fn every_way_of_naming_an_installation_leads_to_the_stand_ins() {
    let forms = [
        "REAL/bin/hadoop fs",
        "REAL/sbin/stop-dfs.sh && 'REAL/bin/hdfs' dfs",
        "CMD=\"REAL/bin/hadoop fs\"; $CMD",
        "CMD=${UNSET:-REAL/bin/hadoop}; test -x $CMD && \"$CMD\" fs",
        "top=REAL; \"$top\"/bin/hadoop fs",
        "top=REAL; \"${top}/bin/hadoop\" fs",
        "tools=REAL/bin; $tools/hadoop \\\n fs",
        "MY_BIN=REAL/bin; CMD=$MY_BIN/hadoop; $CMD fs",
        "\"$(dirname \"$0\")\"/real/bin/hadoop fs",
        "cd real; bin/hadoop fs",
        "cd real/bin; ./hadoop fs",
        "export A='b' HADOOP_HOME=\"REAL\"; $HADOOP_HOME/sbin/stop-dfs.sh; $HADOOP_HOME/bin/hadoop fs",
        "readonly HADOOP_PREFIX=$(echo REAL); cd $HADOOP_PREFIX/bin; $PWD/hadoop fs",
        "# It's set here.\nif true; then PATH=REAL/bin:$PATH; fi; hadoop fs",
        "export \\\n PATH=\"REAL/bin:/bin\"; env hadoop fs",
        "[ -f env.sh ] && . ./env.sh 2>&1 # It sets both.\nhadoop fs -ls; $HADOOP_HOME/bin/hadoop fs",
        "echo $((1 << 2)); echo \"$(. ./env.sh)\"; REAL/bin/hadoop fs",
    ];
    for shell in ["sh", "bash"] {
        let sandbox = with_installation();
        let real = sandbox.path("real").display().to_string();
        for (number, form) in forms.iter().enumerate() {
            let script = format!("set -e\n{} -mkdir /{number}", form.replace("REAL", &real));
            std::fs::write(sandbox.path("run.sh"), &script).unwrap();
            let ran =
                sandbox.succeed(&format!("streamrun exec --dfs-root \"it's=a b\" {shell} run.sh"));
            assert!(sandbox.path(&format!("it's=a b/{number}")).is_dir(), "{form}");
            assert!(!sandbox.path("reached").exists(), "{form}");
            assert_eq!(ran.stderr.matches(NOTICE).count(), 1, "{form}");
            assert_eq!(sandbox.read("run.sh"), script);
        }
    }
}

#[test]
fn a_command_line_that_names_an_installation_leads_to_the_stand_ins() {
    let sandbox = with_installation().file("tools/no-line", "real/bin/hadoop version");
    for command in ["real/bin/hadoop version", "bash -ec 'real/bin/hadoop $1' - version", "no-line"]
    {
        let line = format!("chmod +x tools/*; PATH=$PWD/tools:$PATH streamrun exec -- {command}");
        sandbox.succeed(&line).prints("Imitated by streamrun");
    }
}

#[test]
fn the_copy_has_the_originals_name_lines_options_arguments_input_and_exit_code() {
    let script = r#"#!/bin/bash -u
        test -f /opt/no-such/hadoop/hadoop-streaming-2.7.6.jar || exit
        echo "$0 ${BASH_SOURCE[0]} $LINENO $# $2 $(cat)"
        (echo $UNSET)
        exit 7"#;
    let sandbox = Sandbox::new().file("my run.sh", script);
    let ran = sandbox.run("chmod +x my*; echo typed | streamrun exec './my run.sh' a 'b  c'");
    let ran = ran.exits(7).logs("(changed lines: 2)").logs("./my run.sh: line 4: UNSET");
    assert_eq!(ran.stdout, "./my run.sh ./my run.sh 3 2 b  c typed\n");
    assert_eq!(sandbox.list("../tmp"), "");
}

#[test]
fn text_that_only_resembles_an_installation_stays() {
    let script = r#"# /opt/hadoop/bin/hadoop fs
        echo /user/hadoop /user/hadoop/jar hdfs://nn/bin/hadoop target/spark-streaming.jar
        echo -cmdenv PATH=/a \
            HADOOP_HOME=/b "; PATH=/c" '
        . x'
        echo $(echo a) . b ${UNSET} . c; PATH=$PATH:/d; $HADOOP_HOME/bin/hadoop version
        cat <<-'END'
        export HADOOP_HOME=/opt/hadoop; /opt/hadoop/bin/hadoop fs
END"#;
    let ran = exec(&Sandbox::new(), script).exits(0);
    assert_eq!(ran.stderr, "");
}

#[test]
fn streaming_goes_by_many_names() {
    let script = r#"set -e; echo a | hadoop fs -put - /in
        run() { "$@" -input /in -output /out/$((++n)) -mapper cat; }
        run hadoop streaming
        run hadoop org.apache.hadoop.streaming.HadoopStreaming
        run hadoop --config /etc/none --loglevel WARN jar myHadoopStreaming.jar
        run hadoop jar "$(ls $HADOOP_HOME/contrib/streaming/*.jar)"
        run hadoop jar $HADOOP_STREAMING
        run yarn jar $(find $HADOOP_HOME -name '*.jar')
        hadoop fs -cat '/out/*/part*'"#;
    assert_eq!(exec(&Sandbox::new(), script).exits(0).stdout, "a\t\n".repeat(6));
}

const DAEMONS: [&str; 4] = [
    "start-dfs.sh",
    "$HADOOP_HOME/sbin/mr-jobhistory-daemon.sh stop historyserver",
    "hdfs --daemon start namenode",
    "hadoop classpath",
];
const ADMIN: [&str; 7] = [
    "hdfs namenode -format",
    "hdfs dfsadmin -safemode leave",
    "hadoop --config conf version",
    "hadoop fs -chown -R me:us /in",
    "hadoop fs -chgrp us /in",
    "hadoop fs -setrep -w 1 /in",
    "hadoop fs -expunge",
];

#[test]
fn admin_commands_succeed_and_change_nothing() {
    let sandbox = Sandbox::new();
    let before = exec(&sandbox, "echo a | hadoop fs -put - /in; hadoop fs -ls /in").stdout;
    let script = [&["set -e"][..], &DAEMONS, &ADMIN, &["hadoop fs -ls /in"]].concat().join("\n");
    exec(&sandbox, &script).exits(0).prints("Safe mode is OFF\n").prints(&before);
    exec(&sandbox, "hadoop fs -chown me /missing").exits(1).logs("No such file");
    exec(&sandbox, "hadoop fs -setrep none /in").exits(255).logs("positive integer");
    exec(&sandbox, "hdfs --daemon status namenode").exits(1).logs("does not have");
}

#[test]
fn with_real_storage_nothing_is_skipped_in_silence() {
    let sandbox = Sandbox::new();
    let run = |line| {
        let exec = "HADOOP_CONF_DIR=$PWD streamrun exec --real-storage";
        sandbox.run(&format!("{exec} -- sh -c '{line}'"))
    };
    for line in DAEMONS {
        run(line).exits(0).logs("did nothing");
    }
    for line in ADMIN {
        run(line).exits(1).logs("--real-storage does not");
    }
}

#[test]
fn a_test_of_access_follows_the_mode() {
    let script = "hadoop fs -touchz a; hadoop fs -chmod 444 a
        for test in '-r a' '-w a' '-w .' '-r none' '-r file:///'; do hadoop fs -test $test; echo $?; done";
    assert_eq!(exec(&Sandbox::new(), script).stdout, "0\n1\n0\n1\n0\n");
}

#[test]
fn standalone_uses_local_paths_the_current_folder_and_the_local_runners_splits() {
    let sandbox = Sandbox::new().file("a", "1\n2\n3\n4\n").file("m.sh", "wc -l; echo $SHADE");
    let script = "set -e; hadoop fs -mkdir in; hadoop fs -put a in; hdfs getconf -confKey dfs.blocksize
        SHADE=teal mapred streaming -D mapreduce.job.maps=4 -input in -output out -mapper 'sh m.sh' -reducer NONE
        hadoop fs -cat 'out/*'; hadoop fs -rm -r in
        streamrun exec hadoop fs -test -e a || echo only local";
    let ran = exec_with(&sandbox, "--standalone", script).exits(0);
    assert_eq!(ran.stdout, "33554432\n4\t\nteal\t\nDeleted in\nonly local\n");
    assert_eq!(sandbox.list(""), "a m.sh out");

    let failed =
        exec_with(&sandbox, "--standalone", "mapred streaming -input a -output b -mapper false");
    sandbox.run(failed.stderr.lines().last().unwrap()).exits(1).logs("failed with code 1");
}
