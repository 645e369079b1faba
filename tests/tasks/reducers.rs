//! `stats-reduce`, and the counters of `sum-reduce`.

use bstr::ByteSlice;

use super::{STATS, SUM, fail, group, succeed, task};

#[test]
fn statistics_are_written_for_each_key() {
    let output = succeed(&mut task(STATS, "a\t1\na\t3.0\na\t2\nb\t-0.5\n"));
    assert_eq!(output.stdout.as_bstr(), "a\t3\t1\t3\t2.0\t1.0\nb\t1\t-0.5\t-0.5\t-0.5\tNaN\n");
    assert!(fail(&mut task(STATS, "a\tx\n"), 1).contains(r#""a\tx": "x" is not a number"#));
    assert!(fail(task(STATS, "").env("mapreduce_task_ismap", "true"), 1).contains("reducer only"));
}

#[test]
fn the_largest_sums_become_counters_and_the_rest_one() {
    let input = "\t7\na\t1\nb\t5\nc\t2.25\nc\t2.75\nd\t5\ne,f\t9.5\ng\t0.5\nother\t8\n";
    let output = succeed(task(SUM, input).args(["--counters", "G", "--top", "4"]));
    assert_eq!(group(&output, "G"), "%6Fther,8 (empty),7 b,5 e%2Cf,10 other,12");
    assert_eq!(output.stdout, succeed(&mut task(SUM, input)).stdout);
    assert!(output.stderr.contains_str("rounded"));
}

#[test]
fn the_top_agrees_with_a_plain_sort() {
    let mut random = fastrand::Rng::with_seed(36);
    let mut sums = Vec::from_iter((1000..3000).map(|key| (key, random.i32(-50..50))));
    let input = String::from_iter(sums.iter().map(|(key, sum)| format!("{key}\t{sum}\n")));
    sums.sort_by_key(|&(_, sum)| -sum);
    let other: i32 = sums.drain(30..).map(|(_, sum)| sum).sum();
    sums.sort_unstable();
    let leaders = String::from_iter(sums.iter().map(|(key, sum)| format!("{key},{sum} ")));
    let output = succeed(task(SUM, input).args(["--counters", "G", "--top", "30"]));
    assert_eq!(group(&output, "G"), format!("{leaders}other,{other}"));
}

#[test]
fn counters_that_would_be_wrong_or_too_many_are_refused() {
    let input = String::from_iter((0..113).map(|key| format!("{key}\t1\n")));
    for (top, variable, value, hint) in [
        (&["--top", "3"][..], "mapreduce_job_reduces", "2", "-numReduceTasks 1"),
        (&[], "mapreduce_task_ismap", "true", "plain sum-reduce as the combiner"),
        (&[], "mapreduce_task_id", "task_1", "--top 100"),
    ] {
        let error =
            fail(task(SUM, &input).args(["--counters", "G"]).args(top).env(variable, value), 1);
        assert!(error.contains(hint), "{error}");
    }
}
