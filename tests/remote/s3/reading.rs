//! Paths, splits and formats.

use super::{Bucket, WORD_COUNT, mock};
use crate::sandbox::Sandbox;

const CLASSES: &str = "org.apache.hadoop.mapred";

impl Bucket {
    /// Runs a job on local files and on their copies, at one block size, and compares the parts.
    #[track_caller]
    fn compare(&self, input: &str, output: &str, settings: &str, job: &str) {
        let local = self.succeed(&format!(
            "streamrun --site dfs.blocksize=20000 {settings} -input {input} -output {output} {job}"
        ));
        let remote = self.succeed(&format!(
            "streamrun -D fs.s3a.block.size=20000 {settings} -input $S3/{input} -output $S3/{output} {job}"
        ));
        for name in ["Launched map tasks", "Map input records", "Bytes Read"] {
            assert_eq!(remote.counter(name), local.counter(name), "{name}");
        }
        assert_eq!(remote.counter("S3A: Number of bytes read"), local.counter("Bytes Read"));
        assert_eq!(remote.counter("S3A: Number of bytes written"), remote.counter("Bytes Written"));
    }
}

#[test]
fn every_input_format_gives_the_parts_of_local_files_at_the_same_block_size() {
    let bucket = Bucket::with_words(6000);
    let formats = [
        "TextInputFormat",
        "KeyValueTextInputFormat",
        "lib.NLineInputFormat",
        "lib.CombineTextInputFormat",
    ];
    let formats = formats.map(|name| format!("-inputformat {CLASSES}.{name}"));
    let others = [
        "-inputformat org.apache.hadoop.streaming.AutoInputFormat",
        "-inputreader StreamXmlRecordReader,begin=w77,end=w9",
    ];
    for (number, format) in formats.iter().map(String::as_str).chain(others).enumerate() {
        let (output, job) =
            (format!("out{number}"), format!("{format} -mapper cat -numReduceTasks 0"));
        bucket.compare("in", &output, "-D mapreduce.input.lineinputformat.linespermap=2500", &job);
        bucket.assert_same(&output, &output);
    }
    assert!(bucket.sandbox.list("out0").contains("part-00004"));
}

#[test]
fn every_codec_is_written_and_read_back_as_text_and_in_sequence_files() {
    let bucket = Bucket::with_words(6000);
    let sequence = [
        format!("-outputformat {CLASSES}.SequenceFileOutputFormat"),
        format!("-inputformat {CLASSES}.SequenceFileAsTextInputFormat"),
    ];
    for codec in ["Gzip", "Default", "BZip2", "Snappy", "Lz4", "ZStandard"] {
        for (kind, [writes, reads]) in
            [("text", &[String::new(), String::new()]), ("seq", &sequence)]
        {
            let settings = format!(
                "-D mapred.output.compress=true -D mapred.output.compression.type=BLOCK \
                 -D mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}Codec"
            );
            let (packed, plain) = (format!("{codec}-{kind}"), format!("{codec}-{kind}-plain"));
            bucket.compare("in", &packed, &settings, &format!("-mapper cat -reducer cat {writes}"));
            bucket.compare(&packed, &plain, "", &format!("-mapper cat -numReduceTasks 0 {reads}"));
            bucket.assert_same(&plain, &plain);
        }
    }
}

#[test]
fn globs_folders_and_markers_name_the_files_that_they_would_on_a_disk() {
    let bucket = Bucket::new(Sandbox::new().file("x", "x\n"));
    bucket.succeed(
        "for key in logs/2025-01/a logs/2025-02/b%20%26%2B%25%C3%A9 logs/2025-02/_c logs/2024/d logs-old/e; do put $key x; done
         put logs/2025-01/ /dev/null; put logs/2025-03/ /dev/null; put logs/2025-01/old_%24folder%24 /dev/null",
    );
    let files = |options: &str| {
        bucket.output(&format!(
            r#"streamrun --overwrite {options} -output out -mapper 'printenv mapreduce_map_input_file' -reducer uniq &&
               sed "s|/$KEY||" out/part-00000 | tr -d '\t' | paste -sd,"#
        ))
    };
    assert_eq!(
        files("-input s3://jobs/$KEY/'logs/2025-*'"),
        "s3://jobs/logs/2025-01/a,s3://jobs/logs/2025-02/b &+%é"
    );
    assert_eq!(
        files("-input s3n://jobs/$KEY/'{logs/2024,logs-old}/?'"),
        "s3n://jobs/logs-old/e,s3n://jobs/logs/2024/d"
    );
    assert_eq!(files("-D mapred.input.dir.recursive=true -input $S3/logs/").split(',').count(), 3);
    let job = "streamrun -mapper cat -output new -input";
    bucket.run(&format!("{job} $S3/logs")).exits(5).logs("Not a file: s3a://jobs/");
    bucket.run(&format!("{job} $S3/log")).exits(5).logs("Input path does not exist: s3a://jobs/");
    bucket.succeed(&format!("{job} $S3/logs/2025-03"));
}

#[test]
fn files_folders_and_archives_are_shipped_from_s3() {
    let sandbox =
        Sandbox::new().file("in", "a\n").file("lib/one", "1\n").file("lib/deep/two", "2\n");
    let bucket = Bucket::new(
        sandbox.file("map.sh", "#!/bin/sh\ncat lib/deep/two packed/lib/one cached also/lib/one\n"),
    );
    bucket.succeed(
        "tar czf lib.tgz lib && put_all lib lib.tgz map.sh &&
         streamrun -D mapred.map.tasks=1 -files $S3/map.sh,$S3/lib -archives $S3/lib.tgz#packed -input in -output out \
            -mapper map.sh -cacheFile $S3/lib/one#cached -cacheArchive $S3/lib.tgz#also",
    );
    assert_eq!(bucket.sandbox.read("out/part-00000"), "1\t\n1\t\n1\t\n2\t\n");
}

#[test]
fn the_fs_option_makes_bare_paths_remote_and_check_writes_nothing_there() {
    let bucket = Bucket::with_words(100);
    bucket.succeed(&format!("streamrun check -input $S3/in -output $S3/out {WORD_COUNT}"));
    assert_eq!(bucket.output("keys out; uploads out"), "");
    bucket.succeed(&format!(
        "streamrun -fs s3a://jobs -input /$KEY/in -output /$KEY/out {WORD_COUNT}"
    ));
    bucket.succeed(&format!("streamrun -input in -output out {WORD_COUNT}"));
    bucket.assert_same("out", "out");
}

#[test]
fn a_listing_of_a_hundred_pages_gives_every_object() {
    let url = mock::serve(|head| {
        if head.starts_with("HEAD ") {
            return (404, String::new());
        }
        let token =
            head.split_once("continuation-token=").and_then(|(_, rest)| rest.split_once("%3D"));
        let first: usize = token.map_or(0, |(number, _)| number.parse().unwrap());
        let keys = (first..first + 1000).map(|number| format!("in/{number:06}"));
        mock::page(keys, Some(first + 1000).filter(|&next| next < 100_000))
    });
    let job = "streamrun -input s3://mock/in -output out -mapper cat --only-task m_100000";
    let ran = Bucket::new(Sandbox::new()).run(&format!("AWS_ENDPOINT_URL={url} {job}"));
    ran.exits(1).logs("the job has 100000 map tasks");
}

#[test]
fn a_key_that_no_path_can_name_is_refused_only_by_a_job_that_would_read_it() {
    let url = mock::serve(|head| match head.starts_with("HEAD ") {
        true => (404, String::new()),
        false => mock::page(["in/ a &amp; b ", "in/c&#10;d"].map(String::from).into_iter(), None),
    });
    let bucket = Bucket::new(Sandbox::new());
    let job =
        format!("AWS_ENDPOINT_URL={url} streamrun -output out -mapper 'printenv map_input_file'");
    bucket.run(&format!("{job} -input s3://mock/in")).exits(5).logs(r#"the key "in/c\nd""#);
    bucket.succeed(&format!("{job} -input 's3://mock/in/*a*'"));
    assert_eq!(bucket.sandbox.read("out/part-00000"), "s3://mock/in/ a & b \t\n");
}

#[test]
fn an_object_that_is_replaced_during_the_job_stops_it() {
    let bucket = Bucket::with_words(100);
    let mapper =
        r#"{ declare -f request put; echo 'tr w v < in/a > b; put in/a b; cat'; } > map.sh"#;
    let job = "streamrun --threads 1 -jt local -input $S3/in -output $S3/out -mapper 'bash map.sh'";
    bucket.run(&format!("{mapper}; {job}")).exits(1).logs("was replaced").logs("run on a copy");
    assert_eq!(bucket.output("keys out; uploads out"), "");
}

#[test]
fn an_object_that_is_replaced_before_its_map_starts_gives_it_no_record() {
    let bucket = Bucket::with_words(100);
    bucket.succeed("echo old > b; put in/b b; echo new > b");
    let mapper = "{ declare -f request put; echo 'put in/b b; cat >> seen'; } > map.sh";
    let job = "streamrun --threads 1 -jt local -input $S3/in -output $S3/out -mapper 'bash map.sh'";
    bucket.run(&format!("{mapper}; {job}")).exits(1).logs("in/b was replaced");
    assert_eq!(bucket.sandbox.read("seen"), bucket.sandbox.read("in/a"));
}

#[test]
fn a_script_moves_and_removes_objects_only_with_real_storage() {
    let bucket = Bucket::with_words(10);
    bucket.run("streamrun exec -- hadoop fs -rm -r $S3/in").exits(1).logs("s3a");
    let script = "hadoop fs -mkdir -p $0/new/empty && hadoop fs -put in/a $0/new/b && hadoop fs -mv $0/in $0/new/moved &&
        hadoop fs -test -d $0/new/empty && hadoop fs -cat $0/new/moved/a | cmp - in/a && hadoop fs -rm -r $0/new/empty";
    bucket.succeed(&format!("streamrun exec --real-storage -- bash -c '{script}' $S3"));
    assert_eq!(bucket.output("keys in; keys new").trim(), "b moved/a");
}
