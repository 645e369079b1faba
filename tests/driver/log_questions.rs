//! The questions about a log under the driver, and mappers that need the ends of a remote file.

use crate::sandbox::Sandbox;

const LIB: &str = "org.apache.hadoop.mapred.lib";

/// Day `d` has `d + 1` users, and the sizes 1 to 100 of its 100 visits.
fn visits() -> String {
    let row = |n: u32| format!("{},d{},u{},{}\n", n, n % 5, n / 5 % (n % 5 + 1), n / 5 + 1);
    format!("ObjectId,day,user,size\n{}", String::from_iter((0..500).map(row)))
}

const USERS: &str = "d0\t1\nd1\t2\nd2\t3\nd3\t4\nd4\t5\n";

#[test]
fn the_answers_do_not_depend_on_the_numbers_of_maps_and_reducers() {
    let sandbox = Sandbox::new().file("in", visits());
    for (maps, reducers) in [(1, 1), (7, 3)] {
        let job = |stages: &str, then: &str| {
            let job = format!("-D mapreduce.job.maps={maps} -input in -output out {stages}");
            sandbox
                .succeed(&format!("streamrun --overwrite {job} && cat out/part-* | {then}"))
                .stdout
        };
        let distinct = "-mapper 'count-map --by day --distinct user'";
        let several = format!("-numReduceTasks {reducers}");
        assert_eq!(job(&format!("{distinct} -reducer sum-reduce {several}"), "sort"), USERS);
        let top = "-reducer 'sum-reduce --top 2'";
        assert_eq!(job(&format!("{distinct} {top}"), "cat"), "d4\t5\nd3\t4\n");
        let sizes = "-mapper 'count-map --by day --values size --where day=~^d[13]$' \
                     -reducer 'stats-reduce --percentiles 50,95'";
        let percentiles = job(&format!("{sizes} {several}"), "sort | cut -f 1,7-");
        assert_eq!(percentiles, "d1\t50\t95\nd3\t50\t95\n");
    }
}

#[test]
fn a_combiner_is_refused_for_distinct_values_and_the_cure_works() {
    let sandbox = Sandbox::new().file("in", visits());
    let job =
        "streamrun -input in -output out -mapper 'count-map --distinct user' -reducer sum-reduce";
    sandbox.run(&format!("{job} -combiner sum-reduce")).exits(1).logs("leave out -combiner");
    sandbox.succeed(&format!("rm -rf out; {job} && cat out/part-*")).prints("all\t5\n");
}

#[test]
fn mappers_that_write_nothing_get_a_notice_unless_they_report_through_counters() {
    let sandbox = Sandbox::new().file("in", visits());
    let job = |mapper| format!("streamrun --overwrite -input in -output out -mapper '{mapper}'");
    for mapper in ["grep x", "count-map --where day=d9 --require user"] {
        let job = job(mapper).replace("-input", "-D stream.non.zero.exit.is.failure=false -input");
        let log = sandbox.succeed(&job).logs("read 501 records and wrote no records").stderr;
        let cure = log.split_once("an error with ").unwrap().1.lines().next().unwrap();
        sandbox.run(&format!("{job} {cure}")).exits(2);
    }
    for mapper in ["count-map --by day --counters", "count-map --where day=d1"] {
        assert!(!sandbox.succeed(&job(mapper)).stderr.contains("wrote no records"), "{mapper}");
    }
}

/// Runs `script` under `exec`. In it, `job` runs a job whose tasks can find no `hadoop`.
fn on_hdfs(sandbox: Sandbox, script: &str) -> String {
    let job = r#"set -e
        job() {
            hadoop jar hadoop-streaming.jar -D mapreduce.job.maps=5 "$@" -output out \
                -cmdenv PATH=/none -cmdenv HADOOP_HOME=/none
            hadoop fs -cat 'out/part-*'; hadoop fs -rm -r out >&2
        }"#;
    let sandbox = sandbox.file("script", format!("{job}\n{script}"));
    sandbox.succeed("streamrun exec --dfs-root ../dfs -- bash script").stdout
}

#[test]
fn a_mapper_gets_the_header_of_a_remote_file_without_a_client() {
    let script = format!(
        r#"hadoop fs -put in; hadoop fs -mkdir two; hadoop fs -put in two/a; hadoop fs -put in two/b
        users() {{ job "$@" -mapper 'count-map --by day --distinct user' -reducer sum-reduce; }}
        for codec in BZip2 Gzip; do
            hadoop jar hadoop-streaming.jar -D mapreduce.job.maps=1 -D mapred.output.compress=true \
                -D mapred.output.compression.codec=org.apache.hadoop.io.compress.${{codec}}Codec \
                -input in -output $codec -mapper cat -reducer NONE
            users -input $codec
        done
        users -input in
        users -input two
        for size in 3000 100000; do
            users -D mapreduce.input.fileinputformat.split.maxsize=$size \
                -D stream.map.input.ignoreKey=true -input two -inputformat {LIB}.CombineTextInputFormat
        done"#
    );
    assert_eq!(on_hdfs(Sandbox::new().file("in", visits()), &script), USERS.repeat(6));
}

#[test]
fn a_mapper_gets_the_header_of_a_remote_sequence_file() {
    let script = "hadoop fs -put in
        hadoop jar hadoop-streaming.jar -D mapreduce.job.maps=1 -D stream.reduce.output=text \
            -input in -output seq -mapper cat -reducer NONE \
            -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat
        job -input seq -inputformat org.apache.hadoop.mapred.SequenceFileAsTextInputFormat \
            -mapper 'count-map --by day --distinct user' -reducer sum-reduce";
    let tabbed = visits().replace(',', "\t");
    assert_eq!(on_hdfs(Sandbox::new().file("in", tabbed), script), USERS);
}

#[test]
fn the_ends_are_copied_once_and_only_for_a_mapper_that_can_use_them() {
    let show = r#"cat > /dev/null; ends=$streamrun_input_ends
        echo "${ends:+$(cat $ends/length) $(head -c 8 $ends/head) $(tail -n 1 $ends/tail)}" \
            "${ends##*/} $streamrun_input_whole.""#;
    let script = r#"hadoop fs -put in
        for case in 'in 5 count-map' 'in 1 count-map' 'in 5 other' "file://$PWD/in 5 count-map"; do
            set -- $case
            hadoop jar hadoop-streaming.jar -D mapreduce.job.maps=$2 -files show -input $1 \
                -output out -mapper "sh show $3" -reducer uniq
            hadoop fs -cat 'out/part-*'; hadoop fs -rm -r out >&2
        done"#;
    let shown = on_hdfs(Sandbox::new().file("in", visits()).file("show", show), script);
    let copied = format!("{} ObjectId 499,d4,u4,100 file-ends-0 .", visits().len());
    assert_eq!(Vec::from_iter(shown.lines().map(str::trim)), [&*copied, "true.", ".", "."]);
}
