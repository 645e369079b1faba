//! Jobs that must fail, or be refused.

use crate::sandbox::Sandbox;

#[test]
fn what_cannot_be_imitated_is_refused_by_name() {
    let sandbox = Sandbox::new().file("in", "a\n");
    for (generic, streaming, name) in [
        ("", "-inputformat com.example.Format", "com.example.Format"),
        (
            "",
            "-outputformat org.apache.hadoop.mapred.lib.MultipleTextOutputFormat",
            "MultipleTextOutputFormat",
        ),
        (
            "",
            "-partitioner org.apache.hadoop.mapred.lib.TotalOrderPartitioner",
            "TotalOrderPartitioner",
        ),
        ("", "-mapper com.example.Mapper", "com.example.Mapper"),
        ("", "-mapdebug debug.sh", "-mapdebug"),
        ("", "-input gs://bucket/data", "gs:"),
        ("-jt cluster:8032", "", "-jt cluster:8032"),
        ("-D mapreduce.map.skip.maxrecords=1", "", "mapreduce.map.skip.maxrecords"),
        ("--memory lots", "", "--memory"),
    ] {
        sandbox
            .run(&format!("streamrun {generic} -input in -output out {streaming}"))
            .exits(1)
            .logs(name);
        assert_eq!(sandbox.list(""), "in");
    }
}

#[test]
fn a_file_that_claims_a_huge_length_is_named_and_costs_no_memory() {
    let text = b"\x19org.apache.hadoop.io.Text";
    let header = [&b"SEQ\x06"[..], text, text, &[0; 6], &[7; 16]].concat();
    let sandbox = Sandbox::new()
        .file("a.snappy", b"\x7f\xff\xff\xff\x03\xff\xff\xffabc")
        .file("b.lz4", b"\x7f\xff\xff\xff\0\0\0\x04\xff\xff\xff\xff")
        .file("c.seq", [&header[..], b"\x7f\xff\xff\xff\0\0\0\x01a"].concat())
        .file("d.seq", b"SEQ\x06\x8c\x7f\xff\xff\xff")
        .file("e.zst", "not zstd")
        .file("f.bz2", b"BZh91AY&SY and nothing that decodes");
    for name in sandbox.list("").split(' ') {
        let format =
            if name.ends_with(".seq") { "-inputformat SequenceFileInputFormat" } else { "" };
        let job = format!(
            "ulimit -v 1500000; streamrun -D mapreduce.map.failures.maxpercent=100 -input {name} -output out -mapper cat {format}"
        );
        let ran = sandbox.run(&job).exits(1);
        assert!(
            ran.stderr.lines().any(|line| line.starts_with("Error: ") && line.contains(name)),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn a_command_that_breaks_a_binary_protocol_fails() {
    let sandbox = Sandbox::new().file("in", "");
    for (protocol, cause) in [("rawbytes", "claims a length"), ("typedbytes", "claims a length")] {
        sandbox
            .run(&format!(
                "streamrun -input in -output out -io {protocol} -mapper 'echo text, not bytes'"
            ))
            .exits(1)
            .logs(cause);
    }
    sandbox
        .run("streamrun -input in -output out -io rawbytes -mapper 'echo'")
        .exits(1)
        .logs("ends in the middle");
}

#[test]
fn two_different_side_files_of_one_name_stop_the_job() {
    let script = "dir=${mapreduce_task_output_dir#file:}; mkdir -p $dir; cat > $dir/side";
    let sandbox = Sandbox::new().file("in/1", "a\n").file("in/2", "b\n").file("m.sh", script);
    sandbox
        .run("streamrun -files m.sh -input in -output out -mapper 'sh m.sh'")
        .exits(1)
        .logs("two tasks wrote a side file");
}

#[test]
fn a_slow_reader_is_not_timed_out_while_it_makes_hadoops_kind_of_progress() {
    let script =
        "for i in 1 2 3 4 5 6; do head -c 140000 > /dev/null; sleep 0.6; done; cat > /dev/null";
    let sandbox = Sandbox::new().file("in", "123456789\n".repeat(90_000)).file("m.sh", script);
    let job =
        "-D mapred.map.tasks=1 -D mapred.map.max.attempts=1 -files m.sh -input in -output out";
    sandbox
        .run(&format!("streamrun -D mapred.task.timeout=300 {job} -mapper 'sleep 600'"))
        .exits(1)
        .logs("Timed out after 0.3 secs");
    sandbox.succeed(&format!("streamrun -D mapred.task.timeout=3000 {job} -mapper 'sh m.sh'"));
}
