//! `--spread` uses every core, and gives the plain run's part files.

use fastrand::Rng;

use crate::sandbox::Sandbox;

const LIB: &str = "org.apache.hadoop.mapred.lib";
/// Adds up the last field for each first field. It is right only if no group is cut.
const SUM_BY_FIRST: &str =
    "$1 != key || NR == 1 { if (NR > 1) print key \"\\t\" sum; key = $1; sum = 0 }
                            { sum += $NF } END { if (NR) print key \"\\t\" sum }";

fn random_lines(random: &mut Rng) -> String {
    let (users, count) = ([1, 3, 40, 5000][random.usize(..4)], [1, 9, 6000][random.usize(..3)]);
    let padding = "p".repeat([0, 0, 300][random.usize(..3)]);
    let line = |_| {
        let user = random.usize(..users).min(random.usize(..users));
        format!("{padding}u{user}\t{}\t{}\n", random.u8(..20), random.u8(..3))
    };
    (0..count).map(line).collect()
}

fn random_job(random: &mut Rng) -> String {
    let mut pick = |choices: &[&str]| choices[random.usize(..choices.len())].to_owned();
    let two_fields =
        "-D stream.num.map.output.key.fields=2 -D stream.num.reduce.output.key.fields=2";
    let by_fields = format!(
        "{two_fields} -D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator \
         -D mapreduce.partition.keycomparator.options='-k1,1r -k2,2n'"
    );
    let combined = format!("-inputformat {LIB}.CombineTextInputFormat");
    [
        pick(&["", "--memory 256K", "--site dfs.blocksize=20000"]),
        "-files sum.awk -D stream.map.input.ignoreKey=true".to_owned(),
        pick(&["", two_fields, &by_fields]),
        pick(&["", "", "-D mapreduce.output.fileoutputformat.compress=true"]),
        pick(&["-input in -mapper cat"]),
        pick(&["", "", &combined]),
        pick(&["-reducer cat", "-reducer 'awk -f sum.awk'", "-combiner cat -reducer uniq"]),
        pick(&["", "", "-numReduceTasks 3", "-numReduceTasks 0"]),
    ]
    .join(" ")
}

#[test]
fn a_spread_job_gives_the_parts_and_record_counts_of_the_plain_run() {
    let mut random = Rng::with_seed(19);
    for _ in 0..30 {
        let (job, threads) = (random_job(&mut random), [2, 5, 9][random.usize(..3)]);
        let sandbox = Sandbox::new()
            .file("in/a", random_lines(&mut random))
            .file("in/b", random_lines(&mut random).trim_end())
            .file("in/empty", "")
            .file("sum.awk", SUM_BY_FIRST);
        let plain = sandbox.succeed(&format!("streamrun {job} -output plain"));
        let spread = sandbox
            .succeed(&format!("streamrun {job} -output spread --spread --threads {threads}"));
        assert_eq!(sandbox.run("diff -r plain spread").code, Some(0), "{job}, {threads} threads");
        let reduced = ["Reduce input groups", "Reduce output records"];
        let reduced = reduced.iter().filter(|_| !job.ends_with("Tasks 0"));
        for name in ["Map input records", "Map output records"].iter().chain(reduced) {
            assert_eq!(spread.counter(name), plain.counter(name), "{name} of {job}");
        }
    }
}

fn numbers() -> Sandbox {
    Sandbox::new().file("in", String::from_iter((10_000..50_000).map(|it| format!("{it}\t1\n"))))
}

fn counts(sandbox: &Sandbox) -> Vec<u32> {
    sandbox.read("out/part-00000").split_whitespace().map(|count| count.parse().unwrap()).collect()
}

#[test]
fn the_maps_suit_the_cores_and_not_the_block_size() {
    let job = "streamrun --spread --threads 6 --overwrite -input in -output out -mapper cat";
    for blocks in ["", "--site dfs.blocksize=10000"] {
        assert_eq!(numbers().succeed(&format!("{job} {blocks}")).counter("Launched map tasks"), 6);
    }
}

#[test]
fn a_reducers_processes_get_even_shares_from_memory_and_from_disk() {
    for memory in ["1G", "256K"] {
        let sandbox = numbers();
        sandbox.succeed(&format!(
            "streamrun --spread --threads 4 --memory {memory} -input in -output out -mapper cat -reducer 'wc -l'"
        ));
        let counts = counts(&sandbox);
        assert_eq!(counts.iter().sum::<u32>(), 40_000);
        assert!(
            counts.len() == 4 && counts.iter().all(|it| (8000..12_000).contains(it)),
            "{counts:?}"
        );
    }
}

#[test]
fn a_map_only_job_keeps_its_parts_and_divides_each_split() {
    let sandbox = numbers();
    sandbox.succeed(
        "streamrun --spread --threads 6 -input in -output out -mapper 'wc -l' -reducer NONE",
    );
    assert_eq!(sandbox.list("out"), "_SUCCESS part-00000 part-00001");
    assert_eq!(counts(&sandbox).len(), 3);
}

#[test]
fn keys_are_not_cut_where_only_the_first_field_changes_and_the_partition_key_does_not() {
    let rows = String::from_iter((0..9000).map(|row| format!("{row}\tday{}\n", row % 3)));
    let sandbox = Sandbox::new().file("in", rows);
    sandbox.succeed(&format!(
        "streamrun --spread --threads 8 -D stream.num.map.output.key.fields=2 \
         -D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator \
         -D mapreduce.partition.keycomparator.options=-k2,2 -D mapreduce.partition.keypartitioner.options=-k2,2 \
         -partitioner {LIB}.KeyFieldBasedPartitioner -input in -output out -mapper cat -reducer 'wc -l'"
    ));
    assert_eq!(counts(&sandbox), [3000; 3]);
}

#[test]
fn one_failed_process_fails_the_attempt_with_its_log_and_a_retry_is_whole() {
    let script = r#"#!/bin/sh
        echo reporter:counter:g,processes,1 >&2
        awk '{ print } /^49999/ && ENVIRON["mapreduce_task_attempt_id"] ~ /_0$/ { print "no luck" > "/dev/stderr"; exit 3 }'"#;
    let sandbox = numbers().file("flaky.sh", script);
    let job =
        "-files flaky.sh --spread --threads 4 -input in -output out -mapper cat -reducer flaky.sh";
    let failed = sandbox.run(&format!("streamrun -D mapreduce.reduce.maxattempts=1 {job}"));
    failed.exits(1).logs("failed with code 3").logs("| no luck");
    assert_eq!(
        sandbox.succeed(&format!("streamrun {job} && cmp in out/part-00000")).counter("processes"),
        4
    );
}

#[test]
fn side_files_are_joined_unless_they_collide() {
    let script = r#"#!/bin/bash
        folder=${mapreduce_task_output_dir#file:}/side; mkdir "$folder"
        read -r key _; cat > /dev/null; echo seen > "$folder/${1:-$key}""#;
    let sandbox = numbers().file("side.sh", script);
    let job = "streamrun --spread --threads 3 -files side.sh -input in -mapper cat";
    sandbox.succeed(&format!("{job} -output out -reducer side.sh"));
    assert_eq!(sandbox.list("out"), "_SUCCESS part-00000 side");
    assert_eq!(sandbox.list("out/side").split(' ').count(), 3);

    let colliding = format!("{job} -output other -reducer 'side.sh same'");
    sandbox.run(&colliding).exits(1).logs("side file called \"same\"").logs("leave out --spread");
    sandbox.succeed(&colliding.replace("--spread", ""));
}

#[test]
fn a_top_list_refuses_to_be_spread() {
    let job = "streamrun --spread -input in -output out -mapper cat -reducer 'sum-reduce --top 3'";
    numbers().run(job).exits(1).logs("leave out --spread");
}

#[test]
fn check_says_whether_a_job_may_be_spread() {
    let sandbox = Sandbox::new().file("in", "a\t1\nb\t5\nc\t2\nb\t1\nd\t3\n");
    let check = |reducer: &str| {
        sandbox.run(&format!(
            "streamrun check --spread --threads 1 -input in -mapper cat -reducer '{reducer}' -numReduceTasks 1"
        ))
    };
    check("sum-reduce").exits(0).prints("same     --spread").prints("may run with --spread");
    for whole_input in ["wc -l", "sum-reduce --top 2", "sort -r"] {
        check(whole_input).exits(1).prints("DIFFERS  --spread");
    }
}

#[test]
fn a_slow_job_with_idle_cores_is_told_a_check_that_passes() {
    let sandbox = Sandbox::new().file("in", "a\t1\nb\t2\n").file("slow.sh", "sleep 3; cat");
    let job = "streamrun --threads 8 -files slow.sh -input in -output out -mapper cat -reducer 'sh slow.sh'";
    let log = sandbox.succeed(job).logs("of 8 cores busy").stderr;
    let check = log.lines().find(|line| line.starts_with("  streamrun check --spread")).unwrap();
    sandbox.file("slow.sh", "cat").succeed(check).prints("may run with --spread");
}

#[test]
fn a_job_of_many_tiny_files_is_told_how_to_combine_them() {
    let sandbox = (0..120).fold(Sandbox::new(), |sandbox, file| {
        sandbox.file(&format!("in/{file}"), format!("{}\n", file % 7))
    });
    let job = r#"--threads 1 -input in -mapper "sh -c 'sleep .025; cat'" -reducer 'uniq -c'"#;
    let log =
        sandbox.succeed(&format!("streamrun {job} -output each")).logs("120 small files").stderr;
    let (_, cure) = log.trim_end().rsplit_once(", add ").unwrap();
    let (property, format) = cure.split_once(" and ").unwrap();
    let cured = sandbox
        .succeed(&format!("streamrun {property} {job} {format} -output all && diff -r each all"));
    assert_eq!(cured.counter("Launched map tasks"), 1);
}
