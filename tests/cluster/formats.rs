//! Hadoop reads what `streamrun` writes.

use crate::Cluster;
use crate::sandbox::Sandbox;

const LINES: usize = 20_000;
/// The test cluster lacks the native library that zstd needs.
const CODECS: [&str; 5] = ["Default", "Gzip", "BZip2", "Snappy", "Lz4"];

/// Writes the same lines to a folder of `in` for each codec and layout. They fill several of
/// each format's blocks.
fn written(layouts: &[&str], format: &str) -> Cluster {
    let text: String =
        (0..LINES).map(|line| format!("{line:05}\té {}\n", line * 7919 % 100_003)).collect();
    let cluster = Cluster(Sandbox::new().file("text", text));
    for (codec, layout) in CODECS.iter().flat_map(|c| layouts.iter().map(move |l| (c, l))) {
        // Setting up bzip2 for each of these records would take minutes.
        let codec = if (*codec, *layout) == ("BZip2", "RECORD") { &"Deflate" } else { codec };
        cluster.succeed(&format!(
            "streamrun -D mapred.output.compress=true -D mapred.output.compression.type={layout} \
             -D mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}Codec \
             -D io.seqfile.compress.blocksize=50000 -input text -output in/{codec}-{layout} \
             -mapper cat -reducer cat -outputformat org.apache.hadoop.mapred.{format}"
        ));
    }
    cluster.upload()
}

/// A job in small splits must find each line once for each folder.
fn read_back(cluster: &Cluster, format: &str, copies: usize) {
    let job = cluster.succeed(&format!(
        "hadoop jar $JAR -D mapreduce.job.ubertask.enable=true -D mapreduce.job.ubertask.maxmaps=99 \
         -D mapreduce.job.maps={} -input \"$HDFS/in/*\" -output $HDFS/out -inputformat {format} \
         -mapper cat -reducer 'uniq -c'",
        copies * 2
    ));
    assert!(job.counter("Launched map tasks") > copies as i64);
    cluster.succeed(&format!(
        "hadoop fs -cat $HDFS/out/part-00000 | sed 's/^ *{copies} //' | cmp - text"
    ));
}

#[test]
fn hadoop_reads_our_compressed_text() {
    read_back(&written(&["BLOCK"], "TextOutputFormat"), "TextInputFormat", CODECS.len());
}

#[test]
fn hadoop_reads_our_sequence_files() {
    let cluster = written(&["NONE", "RECORD", "BLOCK"], "SequenceFileOutputFormat");
    read_back(&cluster, "SequenceFileInputFormat", CODECS.len() * 3);
}
