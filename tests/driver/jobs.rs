//! Jobs that succeed.

use std::fmt::Write;

use crate::sandbox::Sandbox;

const WORD_COUNT: &str = "-mapper wordcount-map -reducer sum-reduce";

#[test]
fn a_word_count_is_the_same_in_a_job_and_in_a_pipe() {
    let sandbox = Sandbox::new().file("in", "\u{FEFF}fig pear\r\n\r\n pear\tfig\rfig “plum”");
    let want = "fig\t3\npear\t2\n“plum”\t1\n";
    assert_eq!(
        sandbox.succeed("$BIN/wordcount-map < in | LC_ALL=C sort | $BIN/sum-reduce").stdout,
        want
    );
    for maps in [1, 2, 50] {
        sandbox.succeed(&format!("streamrun -D mapreduce.job.maps={maps} -input in -output out{maps} {WORD_COUNT} -combiner sum-reduce"));
        assert_eq!(sandbox.read(&format!("out{maps}/part-00000")), want);
    }
}

#[test]
fn values_come_in_input_order_whatever_the_threads_and_the_memory() {
    let (mut random, mut files) = (fastrand::Rng::with_seed(20), [String::new(), String::new()]);
    for line in 0..60_000 {
        writeln!(files[usize::from(line >= 9000)], "key {}\t{line}", random.u32(..300)).unwrap();
    }
    let all = files.concat();
    let mut want: Vec<_> = all.split_inclusive('\n').collect();
    want.sort_by_key(|line| line.split('\t').next());
    let sandbox = Sandbox::new().file("in/a", &files[0]).file("in/b", &files[1]);
    for options in ["--threads 1", "--threads 5 --memory 64K", "--memory 2M -combiner cat"] {
        sandbox.succeed(&format!("rm -rf out; streamrun -D mapreduce.job.maps=7 -input in -output out -mapper cat -reducer cat {options}"));
        assert!(sandbox.read("out/part-00000") == want.concat(), "{options}");
    }
    assert_eq!(sandbox.list("../tmp"), "");
}

#[test]
fn a_secondary_sort_that_spills_agrees_with_sort() {
    let mut random = fastrand::Rng::with_seed(21);
    let row = |_| format!("{}\t{}\tx\n", "u".repeat(random.usize(1..400)), random.i32(-50..50));
    Sandbox::new().file("in", (0..20_000).map(row).collect::<String>()).succeed(
        "streamrun --memory 1M -D stream.num.map.output.key.fields=2 -D 'mapred.text.key.comparator.options=-k1,1 -k2,2nr' \
         -D mapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator \
         -input in -output out -mapper cat -reducer cat && LC_ALL=C sort -k1,1 -k2,2nr in | cmp - out/part-00000",
    );
}

#[test]
fn the_log_has_hadoops_shape_and_quiet_shortens_it() {
    let sandbox = Sandbox::new().file("in", "a b\n");
    let messages = |options: &str| {
        let ran = sandbox.succeed(&format!(
            "rm -rf out; streamrun -input in {options} -output out {WORD_COUNT}"
        ));
        assert_eq!(ran.stdout, "");
        let stamp = ran.stderr.split_once("application_").unwrap().1[..13].to_owned();
        let headed = ran
            .stderr
            .lines()
            .filter_map(|line| Some(line.split_once(" INFO ")?.1.replace(&stamp, "N")));
        headed
            .filter(|line| !line.contains(" map ") || line.ends_with("reduce 100%"))
            .collect::<Vec<_>>()
    };
    let mut want = vec![
        "impl.YarnClientImpl: Submitted application application_N_0001",
        "mapreduce.Job: Running job: job_N_0001",
        "mapreduce.Job: Job job_N_0001 running in uber mode : false",
        "mapreduce.Job:  map 100% reduce 100%",
        "mapreduce.Job: Job job_N_0001 completed successfully",
        "mapreduce.Job: Counters: 32",
        "streaming.StreamJob: Output directory: out",
    ];
    assert_eq!(messages(""), want);
    want.retain(|line| !["uber", "%", "Counters"].iter().any(|word| line.contains(word)));
    assert_eq!(messages("--quiet"), want);
}

#[test]
fn an_own_option_that_is_another_options_value_stays_there() {
    let sandbox = Sandbox::new().file("in", "a\n");
    sandbox.succeed("streamrun -input in -output --quiet -mapper cat").logs("Counters: ");
    assert_eq!(sandbox.read("--quiet/part-00000"), "a\t\n");
}

#[test]
fn a_task_has_a_containers_environment_unless_the_job_is_local() {
    let sandbox = Sandbox::new()
        .file("in", "")
        .file("here", "found\n")
        .file("m.py", "#!/bin/sh\necho ${SECRET-unset} $V; cat here; true\n");
    let job = "-D mapreduce.map.env='V=$NONE:x' -input in -output out -mapper m.py -reducer NONE";
    sandbox.succeed(&format!("SECRET=set streamrun -files m.py {job}"));
    assert_eq!(sandbox.read("out/part-00000"), "unset :x\t\n");
    sandbox.succeed(&format!("rm -r out; SECRET=set streamrun -jt local {job} && test ! -x m.py"));
    assert_eq!(sandbox.read("out/part-00000"), "set :x\t\nfound\t\n");
}

#[test]
fn only_the_site_sets_the_block_size() {
    let site = "<configuration><property><name>dfs.blocksize</name><value>1k</value></property></configuration>";
    let sandbox = Sandbox::new().file("in", "line\n".repeat(1024)).file("site.xml", site);
    for (options, maps) in
        [("-D dfs.blocksize=1024", 2), ("--site dfs.blocksize=1024", 5), ("--site site.xml", 5)]
    {
        let ran =
            sandbox.succeed(&format!("rm -rf out; streamrun {options} -input in -output out"));
        assert_eq!(ran.counter("Launched map tasks"), maps, "{options}");
    }
}

#[test]
fn every_codec_and_sequence_layout_reads_back_what_it_wrote() {
    let text: String =
        (0..30_000).map(|line| format!("{line:05}\t{}\n", line * 7919 % 1000)).collect();
    let sandbox = Sandbox::new().file("in", &text);
    let sequence = (
        "-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat",
        "-inputformat SequenceFileInputFormat",
    );
    for codec in ["Default", "Gzip", "BZip2", "Snappy", "Lz4", "ZStandard"] {
        for (write, read) in [("", ""), sequence] {
            sandbox.succeed(&format!(
                "rm -rf mid out; streamrun -D mapred.output.compress=true -D mapred.output.compression.type=BLOCK \
                 -D mapred.output.compression.codec=org.apache.hadoop.io.compress.{codec}Codec -input in -output mid -mapper cat -reducer cat {write} \
                 && streamrun -input mid -output out -mapper cat {read}"
            ));
            assert!(sandbox.read("out/part-00000") == text, "{codec} {read}");
        }
    }
}

/// The input is large enough to be put into buckets, and to reach the reducer through huge pages.
#[test]
fn a_large_sort_gives_the_order_and_the_groups_of_a_plain_stable_sort() {
    let mut random = fastrand::Rng::with_seed(23);
    let mut records = Vec::from_iter((0..300_000).map(|index| {
        // A third of the records have one key, whose bucket is too large to sort at once.
        let page = if random.u8(..3) == 0 { 7 } else { random.u32(..40_000) };
        let section = ["a", "catalog/products/by-number", "help"][page as usize % 3];
        (format!("https://example.com/{section}/{page}"), index)
    }));
    let text = |records: &[(String, u32)]| {
        String::from_iter(records.iter().map(|(key, index)| format!("{key}\t{index}\n")))
    };
    let sandbox = Sandbox::new().file("in", text(&records));
    let ran = sandbox.succeed(
        "streamrun -input in -output out -mapper cat -reducer cat --threads 2 --memory 100M",
    );
    records.sort_by(|a, b| a.0.cmp(&b.0));
    assert!(sandbox.read("out/part-00000") == text(&records));
    let groups = records.chunk_by(|a, b| a.0 == b.0).count();
    assert_eq!(ran.counter("Reduce input groups"), groups as i64);
}
