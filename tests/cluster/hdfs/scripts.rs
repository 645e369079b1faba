//! `streamrun exec --real-storage`.

use super::{COUNT, NAME_NODE, OnHdfs, site};
use crate::sandbox::Sandbox;

const SCRIPT: &str = r#"set -e; D=$1
hadoop fs -mkdir -p $D/a/b
hadoop fs -put in $D/a/b/in
hadoop fs -put in $D/a/b/in || echo refused $?
hadoop fs -appendToFile in $D/a/b/in
hadoop fs -cp $D/a/b/in $D/a/copy
hadoop fs -mv $D/a/copy $D/a/moved
hadoop fs -chmod 550 $D/a/b
hadoop fs -rmdir $D/a || echo refused $?
hadoop fs -ls -R $D | awk '{ print $1, $3, $4, $5 }'
hadoop fs -rm -r $D/a/b > /dev/null
hadoop fs -cat "$D/a/*" $D/a/none || echo missing $?
"#;

#[test]
fn hadoop_fs_does_on_the_real_hdfs_what_hadoops_own_does() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n").file("script", SCRIPT));
    let ours = hdfs.succeed(
        "HADOOP_CONF_DIR=$HADOOP_HOME/etc streamrun exec --real-storage -- sh script $HDFS/ours",
    );
    assert_eq!(ours.prints("missing 1").stdout, hdfs.succeed("sh script $HDFS/theirs").stdout);
}

#[test]
fn a_scripts_jobs_reach_the_real_hdfs_only_with_the_option() {
    let settings = site(&[format!("fs.defaultFS=hdfs://{NAME_NODE}")]);
    let sandbox = Sandbox::new().file("in", "a\n").file("own/etc/hadoop/core-site.xml", settings);
    let hdfs = OnHdfs::new(sandbox);
    let job = format!("mapred streaming -input $HDFS/in -output $HDFS/out {COUNT}");
    let exec = "HADOOP_HOME=own streamrun exec";
    hdfs.run(&format!("{exec} -- {job}")).exits(5).logs("Input path does not exist");
    hdfs.run(&format!("{exec} -- hadoop fs -rm $H/in")).exits(1).logs("No such file");
    let nested = format!("{exec} -- streamrun exec --real-storage -- hadoop fs -rm $H/in");
    hdfs.run(&nested).exits(1).logs("cannot be used in a rehearsal");
    hdfs.succeed(&format!("{exec} --real-storage -- {job}"));
    assert_eq!(hdfs.succeed("fs -cat $H/out/part-00000").stdout, "a\t1\n");
}

#[test]
fn a_bare_path_is_never_taken_for_a_local_one() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n"));
    hdfs.run("fs -rm $PWD/in").exits(1).logs("no fs.defaultFS is set");
    assert_eq!(hdfs.cluster.0.read("in"), "a\n");
    hdfs.succeed("streamrun exec --real-storage --site fs.defaultFS=$H -- hadoop fs -rm $HDFS/in");
    assert_eq!(hdfs.list("$H"), "");
}

#[test]
fn rm_honours_the_trash_setting() {
    let settings = site(&["fs.trash.interval=60".to_owned()]);
    let sandbox = Sandbox::new().file("in/a", "a\n").file("in/b", "b\n").file("in/c", "c\n");
    let hdfs = OnHdfs::new(sandbox.file("conf/core-site.xml", settings));
    let trash = format!("hdfs://{NAME_NODE}/user/$(id -un)/.Trash/Current$HDFS/in");
    hdfs.succeed("fs -rm $H/in/a").prints("Deleted");
    hdfs.succeed("HADOOP_CONF_DIR=conf fs -rm -skipTrash $H/in/b").prints("Deleted");
    let twice =
        "export HADOOP_CONF_DIR=conf; fs -rm $H/in/c && fs -put in/a $H/in/c && fs -rm $H/in/c";
    hdfs.succeed(twice).logs("/in/c' to trash at: hdfs://");
    assert_eq!(hdfs.list("$H/in"), "");
    assert_eq!(hdfs.succeed(&format!("fs -cat \"{trash}/*\"")).stdout, "c\na\n");
    hdfs.succeed(&format!("HADOOP_CONF_DIR=conf fs -rm -r {trash}")).prints("Deleted");
}
