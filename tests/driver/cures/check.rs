//! The cures that `check` prints, and what it and `submit` say about a cluster's nodes.

use super::cut;
use crate::sandbox::Sandbox;

const BY_FIELDS: &str = "-partitioner org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
const SORTED: &str = "-D mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator";

/// Adds the printed options after the job's own `-D` options, so that they win.
fn with_cure(told: &str, generic: &str, streaming: &str) -> String {
    format!("{generic} {} {streaming}", cut(told, "keep the job's others:\n{}\nTo see it"))
}

#[test]
fn the_tie_breaker_keeps_the_jobs_groups_and_order() {
    let users = 'a'..='h';
    let visits =
        |user| format!("{user}\t10\tx\t.\n{user}\t9\tz\t.\n{user}\t9\ty\t.\n{user}\t11\tw\t.\n");
    let input = String::from_iter(users.clone().map(visits));
    let streaming = format!(
        "-input in -mapper cat -reducer \"awk '!seen[\\$1]++'\" -numReduceTasks 3 {BY_FIELDS}"
    );
    for (partition, order) in [
        ("mapreduce.partition.keypartitioner.options=-k1,1", "-k1,1 -k2,2n"),
        ("num.key.fields.for.partition=1", "-k 1,1 -k2n"),
    ] {
        let sandbox = Sandbox::new().file("in", &input);
        let generic = format!(
            "-D stream.num.map.output.key.fields=2 -D {partition} {SORTED} -D mapreduce.partition.keycomparator.options='{order}'"
        );
        let told = sandbox.run(&format!("streamrun check {generic} {streaming}")).exits(1).stdout;
        let cured = with_cure(&told, &generic, &streaming);
        sandbox.succeed(&format!("streamrun check {cured} && streamrun {cured} -output out"));
        let firsts = String::from_iter(users.clone().map(|user| format!("{user}\t9\ty\t.\n")));
        assert_eq!(sandbox.succeed("sort out/part-*").stdout, firsts);
    }
}

#[test]
fn options_that_reach_the_end_of_the_key_stop_short_of_the_tie_breaker() {
    let sandbox = Sandbox::new().file("in", "a\t2\t.\na\t1\t.\nb\t4\t.\nb\t3\t.\n");
    let generic = "-D mapreduce.partition.keypartitioner.options=-k1";
    let streaming = format!(
        "-input in -mapper cat -reducer \"awk '!seen[\\$1]++'\" -numReduceTasks 2 {BY_FIELDS}"
    );
    let told = sandbox.run(&format!("streamrun check {generic} {streaming}")).exits(1).stdout;
    sandbox.succeed(&format!("streamrun {} -output out", with_cure(&told, generic, &streaming)));
    assert_eq!(sandbox.succeed("sort out/part-*").stdout, "a\t1\t.\nb\t3\t.\n");
}

#[test]
fn no_tie_breaker_is_printed_where_it_would_change_what_the_reducer_reads() {
    let sandbox = Sandbox::new().file("in", "a,1\tx\na,2\tx\n");
    let job = "-D stream.map.output.field.separator=, -input in -mapper cat -reducer 'sed -n 1p'";
    let ran = sandbox.run(&format!("streamrun check {job}")).exits(1).prints("any order");
    assert!(!ran.stdout.contains("key.fields"), "{}", ran.stdout);
}

#[test]
fn a_job_that_fails_as_given_is_tried_in_other_orders() {
    let sandbox = Sandbox::new()
        .file("in", "k\tB\t.\nk\tA\t.\n")
        .file("join.awk", "NR == 1 && $2 != \"A\" { exit 3 } { print }");
    let streaming = "-input in -mapper cat -reducer 'awk -f join.awk'";
    let ran = sandbox.run(&format!("streamrun check -files join.awk {streaming}")).exits(1);
    let told = ran.logs("code 3").prints("PASSES   --value-order reversed").stdout;
    sandbox.succeed(cut(&told, "To see it:\n{}"));
    sandbox.succeed(&format!("streamrun check {}", with_cure(&told, "-files join.awk", streaming)));
    sandbox
        .run("streamrun check -input in -mapper cat -reducer false")
        .exits(1)
        .prints("fails in every order");
}

#[test]
fn the_cures_for_splits_and_reducers_work() {
    let sandbox = Sandbox::new().file("in", "name\na\nb\nc\nd\ne\nf\n");
    for (job, pattern) in [
        ("-input in -mapper 'tail -n +2'", "whole, give {}"),
        ("-input in -mapper cat -reducer 'wc -l'", "file, give {}."),
    ] {
        let told = sandbox.run(&format!("streamrun check {job}")).exits(1).stdout;
        sandbox.succeed(&format!("streamrun check {} {job}", cut(&told, pattern)));
    }
}

/// A `submit` that needs no Hadoop.
const SUBMIT: &str = "mkdir -p h/bin; touch s.jar; install /dev/null h/bin/hadoop; \
    HADOOP_HOME=$PWD/h streamrun submit --dry-run --streaming-jar s.jar -D a=b";

#[test]
fn a_module_that_only_the_caller_has_is_found_and_the_cure_works() {
    let job = "-input in -output out -mapper 'python3 map.py'";
    // The interpreter that runs the tests may itself be a virtualenv's, which has no user packages.
    let plain = "PATH=$(python3 -c 'import sys; print(sys.base_prefix)')/bin:$PATH";
    for (setup, enter, named) in [
        (
            "python3 -m venv --without-pip env; site=$(echo env/lib/python3*/site-packages)",
            "PATH=$PWD/env/bin:$PATH",
            "the virtualenv",
        ),
        (
            "site=$(HOME=$PWD python3 -m site --user-site); mkdir -p $site",
            "HOME=$PWD",
            "the user packages",
        ),
    ] {
        let sandbox = Sandbox::new()
            .file("in", "a\n")
            .file("map.py", "import onlyhere")
            .file("packages/onlyhere.py", "");
        sandbox.succeed(&format!("{plain}; {setup}; cp packages/onlyhere.py $site"));
        let run = |line: &str| sandbox.run(&format!("{plain}; {enter}; {line}"));
        let told =
            run(&format!("streamrun check -files map.py {job}")).exits(1).prints(named).stdout;
        run(cut(&told, "To see it:\n{}")).exits(1).logs("No module named 'onlyhere'");
        let cure = cut(&told, "--target does, and give {}");
        run(&format!("streamrun check {cure} {job}")).exits(0);

        run(&format!("{SUBMIT} -files map.py {job}")).exits(0).logs(named);
        for quiet in [format!("{cure} {job}"), "-input in -output out -mapper cat".to_owned()] {
            assert_eq!(run(&format!("{SUBMIT} {quiet}")).exits(0).stderr, "");
        }
    }
}

#[test]
fn only_check_and_submit_mention_a_recent_glibc() {
    let sandbox = Sandbox::new()
        .file("in", "a\n")
        .file("tool", b"\x7fELF\0libc.so.6\0GLIBC_2.2.5\0GLIBC_2.34\0");
    let job = "-files tool -input in -output out -mapper 'test -f tool'";
    assert!(!sandbox.succeed(&format!("streamrun {job}")).stderr.contains("glibc"));
    for program in ["streamrun check", SUBMIT] {
        sandbox.succeed(&format!("{program} {job}")).logs("tool needs glibc 2.34");
    }
}
