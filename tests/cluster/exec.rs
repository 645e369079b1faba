//! `streamrun exec` on a machine that has a real Hadoop.

use crate::Cluster;
use crate::sandbox::Sandbox;

const STOPPED: &str = "a real Hadoop client was started under streamrun exec";

#[test]
fn a_script_that_names_the_real_hadoop_leaves_hdfs_untouched() {
    let cluster = Cluster(Sandbox::new().file("in", "keep\n")).upload();
    cluster.succeed(
        r#"real=$HADOOP_HOME/bin/hadoop; remove="fs -rm -r -f $HDFS/in"
        echo "$real $remove" > direct.sh
        echo "export HADOOP_HOME=$HADOOP_HOME PATH=$HADOOP_HOME/bin:\$PATH; CLIENT=$real" > env.sh
        echo ". ./env.sh; hadoop $remove && \$HADOOP_HOME/bin/hadoop $remove" > by-name.sh
        echo ". ./env.sh; \$CLIENT $remove" > by-variable.sh
        echo ". ./direct.sh" > sourcing.sh
        echo "export JAVA_TOOL_OPTIONS=-Xss1m; . ./direct.sh" > own-options.sh
        echo "import subprocess; exit(subprocess.call('$real $remove'.split()))" > driver.py"#,
    );
    let exec = |command: &str| cluster.run(&format!("streamrun exec -- {command}"));
    for redirected in ["sh direct.sh", "sh by-name.sh"] {
        exec(redirected).exits(0).logs("lead to the stand-ins");
    }
    for stopped in [
        "sh by-variable.sh",
        "sh sourcing.sh",
        "sh own-options.sh",
        "python3 driver.py",
        "mapred streaming -D mapreduce.map.maxattempts=1 -files direct.sh -input file://$PWD/in \
         -output out -mapper 'sh direct.sh'",
    ] {
        exec(stopped).exits(1).logs(STOPPED);
    }
    assert_eq!(cluster.succeed("hadoop fs -cat $HDFS/in").stdout, "keep\n");
    // The same script does remove the file when nothing guards it.
    cluster.succeed("sh sourcing.sh").prints("Deleted");
}

#[test]
fn other_java_programs_run_even_with_hadoop_on_their_class_path() {
    let source = "class Hello { public static void main(String[] words) { \
        Runnable greet = () -> System.out.println(System.getProperty(\"to\")); greet.run(); } }";
    let line = "export CLASSPATH=$HADOOP_HOME/hadoop.jar:. JAVA_TOOL_OPTIONS=-Dto=you
        streamrun exec -- sh -c 'javac Hello.java && java Hello'";
    assert_eq!(Cluster(Sandbox::new().file("Hello.java", source)).succeed(line).stdout, "you\n");
}

#[test]
fn standalone_has_as_many_maps_as_the_local_runner() {
    let cluster = Cluster(Sandbox::new().file("in/a", "1\n".repeat(99)).file("in/b", "2\n"));
    let job = "-D mapreduce.job.maps=5 -input in -mapper 'wc -l' -reducer NONE";
    cluster.succeed(&format!(
        "mapred streaming -fs file:/// -jt local {job} -output theirs &&
        streamrun exec --standalone -- mapred streaming {job} -output ours &&
        diff -r -x '*.crc' theirs ours"
    ));
}
