//! Paths, splits, formats and settings.

use super::{COUNT, NAME_NODE, OnHdfs, free_address, site, text};
use crate::sandbox::Sandbox;

#[test]
fn a_job_gives_the_parts_and_user_counters_that_it_gives_through_submit() {
    // Each map reports its split and counts its lines, so the splits must be Hadoop's too.
    let mapper = r#"echo "$mapreduce_map_input_file:$mapreduce_map_input_start+$mapreduce_map_input_length"
        awk '{ n[$1]++ } END { for (w in n) print w "-" n[w]; print "reporter:counter:Mine,lines," NR > "/dev/stderr" }'"#;
    let sandbox = Sandbox::new().file("in/a", text(130_000)).file("b", text(70_000));
    let hdfs = OnHdfs::new(sandbox.file("m.sh", mapper));
    hdfs.succeed("fs -put b $H/in");
    let job = "-D mapreduce.job.maps=1 -D mapreduce.map.speculative=false -files m.sh \
               -input $H/in -mapper 'sh m.sh' -reducer cat -numReduceTasks 2";
    let here = hdfs.succeed(&format!("streamrun {job} -output $H/here"));
    let there = hdfs.succeed(&format!("streamrun submit {job} -output $H/there"));
    hdfs.succeed("hadoop fs -get $H/here $H/there . && diff -r here there");
    assert_eq!(hdfs.cluster.0.list("here"), "_SUCCESS part-00000 part-00001");
    for name in ["lines", "Launched map tasks", "HDFS: Number of bytes written"] {
        assert_eq!(here.counter(name), there.counter(name), "{name}");
    }
    assert_eq!((here.counter("lines"), here.counter("Launched map tasks")), (200_000, 4));
    assert!(here.counter("HDFS: Number of bytes read") >= text(130_000).len() as i64);
}

#[test]
fn every_format_and_codec_is_written_and_read_back_in_small_splits() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", text(8_000).replace(' ', "\t")));
    for codec in ["Default", "Gzip", "BZip2", "Snappy", "Lz4", "ZStandard"] {
        for format in ["Text", "SequenceFile"] {
            hdfs.succeed(&format!(
                "set -e; streamrun --overwrite -D mapred.output.compress=true \
                 -D mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}Codec \
                 -D mapred.output.compression.type=BLOCK -D io.seqfile.compress.blocksize=20000 \
                 -input $H/in -output $H/packed -mapper cat -reducer NONE \
                 -outputformat org.apache.hadoop.mapred.{format}OutputFormat
                 streamrun --overwrite -D mapreduce.job.maps=5 -input $H/packed -output out \
                 -inputformat {format}InputFormat -mapper cat -reducer cat
                 sort out/part-00000 | cmp - <(sort in)"
            ));
        }
    }
}

#[test]
fn the_other_input_formats_give_what_they_give_on_local_files() {
    let rows = String::from_iter((0..3_000).map(|row| format!("<r>{row}\t{}</r>\n", row % 7)));
    let hdfs = OnHdfs::new(Sandbox::new().file("in/a", &rows).file("in/b", &rows).file("in/c", ""));
    for format in [
        "-inputformat KeyValueTextInputFormat",
        "-inputformat org.apache.hadoop.mapred.lib.CombineTextInputFormat",
        "-inputformat org.apache.hadoop.mapred.lib.NLineInputFormat",
        "-inputformat org.apache.hadoop.streaming.AutoInputFormat",
        "-inputreader 'StreamXmlRecordReader,begin=<r>,end=</r>'",
    ] {
        let job = format!(
            "streamrun --overwrite -D mapreduce.job.maps=5 -D mapred.line.input.format.linespermap=999 \
             {format} -mapper cat -reducer sort"
        );
        hdfs.succeed(&format!(
            "{job} -input in -output a && {job} -input $H/in -output b && diff -r a b && \
             test $(wc -l < b/part-00000) = 6000"
        ));
    }
}

#[test]
fn globs_match_across_folders_and_pages_of_a_listing() {
    let sandbox = Sandbox::new().file("in/2025-01/a", "a\n").file("in/2025-02/é b", "b\n");
    let hdfs = OnHdfs::new(sandbox.file("in/2025-02/_skip", "c\n").file("in/2024-12/a", "d\n"));
    let job = "streamrun --overwrite -output out -mapper cat -reducer cat";
    let read = |input| hdfs.succeed(&format!("{job} -input \"{input}\" && cat out/part-*")).stdout;
    assert_eq!(read("$H/in/2025-*"), "a\t\nb\t\n");
    assert_eq!(read("$H/in/{2024-12,2025-0[1]}/a,$H/in/*/é?b"), "a\t\nb\t\nd\t\n");
    hdfs.run(&format!("{job} -input $H/in/none")).exits(5).logs("does not exist: hdfs://");

    // The name node gives 1,000 names at a time.
    hdfs.succeed("fs -mkdir $(seq -f $H/in/m%g 1000 2100) && echo z | fs -put - $H/in/z");
    assert_eq!(hdfs.list("$H/in").split(' ').count(), 1105);
    assert_eq!(read("$H/in/[z]"), "z\t\n");
}

#[test]
fn files_and_archives_are_shipped_from_hdfs_and_side_files_return_to_it() {
    let mapper = r#"cat one two three/t four/t; side=${mapreduce_task_output_dir#file:}
        mkdir $side/d; echo side > $side/d/s"#;
    let hdfs = OnHdfs::new(Sandbox::new().file("in/t", "t\n").file("m.sh", mapper));
    hdfs.succeed("tar -C in -czf t.tgz t && fs -put t.tgz m.sh $H");
    let ran = hdfs.succeed(
        "streamrun -D mapreduce.job.maps=1 -files $H/m.sh,$H/in/t#one -archives $H/t.tgz#three \
         -cacheFile $H/in/t#two -cacheArchive $H/t.tgz#four -input $H/in -output $H/out \
         -mapper 'sh m.sh' -reducer NONE && fs -cat $H/out/part-00000 $H/out/d/s",
    );
    assert_eq!(ran.stdout, "t\t\nt\t\nt\t\nt\t\nside\n");
}

#[test]
fn lazy_output_and_failed_attempts_leave_no_part() {
    let mapper = "case $mapreduce_task_attempt_id in *_0) echo bad; exit 1; esac; grep a; true";
    let sandbox = Sandbox::new().file("in/a", "aa\n").file("in/b", "b\n").file("m.sh", mapper);
    let hdfs = OnHdfs::new(sandbox);
    hdfs.succeed(
        "streamrun -D mapreduce.job.maps=1 -files m.sh -input $H/in -output $H/out \
         -mapper 'sh m.sh' -reducer NONE -lazyOutput",
    );
    assert_eq!(hdfs.list("$H/out"), "_SUCCESS part-00000");
    assert_eq!(hdfs.succeed("fs -cat $H/out/part-00000").stdout, "aa\t\n");
}

#[test]
fn check_reads_hdfs_and_writes_nothing_there() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", text(300)));
    hdfs.succeed(&format!("streamrun check -input $H/in -output $H/out {COUNT}"));
    hdfs.run("streamrun check -input $H/in -output $H/out -mapper 'wc -l' -reducer cat").exits(1);
    assert_eq!(hdfs.list("$H"), "in");
}

#[test]
fn only_the_fs_option_makes_bare_paths_remote() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n"));
    hdfs.succeed(&format!("streamrun -fs $H -input $HDFS/in -output $HDFS/out {COUNT}"));
    assert_eq!(hdfs.list("$H"), "in out");
    for given in ["-conf", "--site"] {
        hdfs.succeed(&format!(
            "rm -rf out; export HADOOP_CONF_DIR=$HADOOP_HOME/etc
             streamrun {given} $HADOOP_CONF_DIR/core-site.xml -input in,hdfs://$HDFS/in -output out {COUNT}"
        ));
        assert_eq!(hdfs.cluster.0.read("out/part-00000"), "a\t2\n");
    }
    let unnamed = format!("streamrun -input hdfs://$HDFS/in -output again {COUNT}");
    hdfs.run(&unnamed).exits(1).logs("names no name node").logs("HADOOP_CONF_DIR");
}

#[test]
fn a_name_service_passes_over_a_name_node_that_is_down_and_its_settings_reach_no_task() {
    let settings = site(&[
        "dfs.ha.namenodes.lab=one, two".to_owned(),
        format!("dfs.namenode.rpc-address.lab.one={}", free_address()),
        "dfs.namenode.rpc-address.lab.two=${active}".to_owned(),
        format!("active={NAME_NODE}"),
        "ssl.client.keystore.password=hunter2".to_owned(),
    ]);
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n").file("conf/hdfs-site.xml", settings));
    let ran = hdfs.succeed(
        "HADOOP_CONF_DIR=conf streamrun -input hdfs://lab$HDFS/in -output hdfs://lab$HDFS/out \
         -mapper env -reducer NONE && fs -cat $H/out/part-00000",
    );
    assert!(!ran.prints("mapreduce_map_input_file=hdfs://lab/tests/").stdout.contains("hunter2"));
}

#[test]
fn overwrite_replaces_only_a_jobs_output_and_never_its_input_under_another_name() {
    let hdfs = OnHdfs::new(Sandbox::new().file("in", "a\n"));
    let job = "streamrun -input $H/in -output $H/out -mapper cat";
    hdfs.succeed(&format!("{job} -numReduceTasks 3"));
    hdfs.run(job).exits(5).logs("already exists");
    hdfs.run(&format!("{job} --overwrite -reducer false")).exits(1);
    assert_eq!(hdfs.list("$H/out"), "_SUCCESS part-00000 part-00001 part-00002");
    hdfs.succeed(&format!("{job} --overwrite"));
    assert_eq!(hdfs.list("$H/out"), "_SUCCESS part-00000");
    let alias = "-input hdfs://localhost$HDFS/out";
    hdfs.run(&format!("{job} --overwrite {alias}")).exits(5).logs("this job uses");
    hdfs.run(&format!("fs -touchz $H/out/notes && {job} --overwrite")).exits(5).logs("notes");
    assert_eq!(hdfs.list("$H"), "in out");
}
