//! Mappers that fetch the head of their file with Hadoop's client.

use crate::Cluster;
use crate::sandbox::Sandbox;

/// YARN's default allows a container of 1 GiB 2.1 GiB of virtual memory, which the client shares
/// with the task's own JVM. With its default settings the client cannot even start in this much.
const CLIENT_KIB: u32 = 700 << 10;

#[test]
fn a_header_that_looks_like_avro_or_a_sequence_file_is_read_in_little_virtual_memory() {
    let rows = String::from_iter((0..300).map(|n| format!("{n},d{},u{}\n", n % 2, n % 14 / 2)));
    let mapper = format!("ulimit -v {CLIENT_KIB}; exec ./count-map --by day --distinct user");
    let sandbox = Sandbox::new()
        .file("in/a.csv", format!("ObjectId,day,user\n{rows}"))
        .file("in/b.csv", format!("SEQ_NO,day,user\n{rows}1,d1,last\n"))
        .file("map.sh", mapper);
    let cluster = Cluster(sandbox).upload();
    let ran = cluster.succeed(
        "hadoop jar $JAR -D mapreduce.job.maps=4 -D mapreduce.map.maxattempts=1 \
            -files map.sh,$BIN/count-map,$BIN/sum-reduce -input $HDFS/in -output $HDFS/out \
            -mapper 'bash map.sh' -reducer sum-reduce -numReduceTasks 2 >&2 &&
        hadoop fs -cat \"$HDFS/out/part-*\" | sort",
    );
    assert!(ran.counter("Launched map tasks") >= 4);
    assert_eq!(ran.stdout, "d0\t7\nd1\t8\n");
}
