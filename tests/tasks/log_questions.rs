//! The largest sums, percentiles, distinct values and regular expressions, in a pipe.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;

use super::{COUNT, STATS, SUM, fail, group, sorted, succeed, task};

const VISITS: &str = "day,user,bytes\nmon,7,10\nmon,Ann,1\nmon,7,5\nmon,ann,2\ntue,,4\nwed,07,1\n";

fn output(program: &str, options: &[&str], input: impl AsRef<[u8]>) -> String {
    succeed(task(program, input).args(options)).stdout.as_bstr().to_string()
}

fn through_sum(options: &[&str], input: impl AsRef<[u8]>) -> String {
    output(SUM, &[], sorted(&succeed(task(COUNT, input).args(options)).stdout))
}

#[test]
fn the_top_records_are_those_of_a_plain_sort_with_all_their_columns() {
    let mut random = fastrand::Rng::with_seed(43);
    let mut sums = Vec::from_iter((1000..3000).map(|key| (key, random.i32(-50..50))));
    let lines = |sums: &[(i32, i32)]| {
        String::from_iter(sums.iter().map(|(key, sum)| format!("{key}\t{sum}\t{key}.5\n")))
    };
    let input = lines(&sums);
    sums.sort_by_key(|&(_, sum)| -sum);
    for top in [1, 30, 1999, 2000, usize::MAX] {
        let expected = lines(&sums[..top.min(2000)]);
        assert_eq!(output(SUM, &["--top", &top.to_string()], &input), expected);
    }
}

#[test]
fn the_top_is_refused_where_a_task_sees_only_part_of_the_sums() {
    for (variable, value, hint) in [
        ("mapreduce_job_reduces", "2", "-numReduceTasks 1"),
        ("mapreduce_task_ismap", "true", "plain sum-reduce as the combiner"),
    ] {
        let error = fail(task(SUM, "a\t1\n").args(["--top", "3"]).env(variable, value), 1);
        assert!(error.contains(hint), "{error}");
    }
}

#[test]
fn percentiles_follow_the_other_columns_in_the_order_given() {
    let input = "a\t4\na\t1.50\na\t3\na\t2\nb\t-7\n";
    let written = output(STATS, &["--percentiles", "75.1,50,0", "--percentiles", "75"], input);
    let plain = output(STATS, &[], input);
    let added = written.lines().zip(plain.lines()).map(|(line, plain)| line.strip_prefix(plain));
    assert_eq!(Vec::from_iter(added), [Some("\t4\t2\t1.5\t3"), Some("\t-7\t-7\t-7\t-7")]);
}

#[test]
fn distinct_values_are_compared_as_text_and_an_empty_one_is_none() {
    for (options, expected) in [
        ("--by day --distinct user", "mon\t3\ntue\t0\nwed\t1\n"),
        ("--distinct lower(user)", "all\t3\n"),
        ("--distinct user --count --sum bytes", "all\t4\t6\t23\n"),
        ("--by day --distinct user --sum bytes --where bytes>1", "mon\t2\t17\ntue\t0\t4\n"),
    ] {
        assert_eq!(through_sum(&Vec::from_iter(options.split(' ')), VISITS), expected);
    }
    let mapped = output(COUNT, &["--by", "day", "--distinct", "user"], VISITS);
    let reduced = succeed(task(SUM, sorted(mapped.as_bytes())).args(["--counters=G", "--top=1"]));
    assert_eq!(group(&reduced, "G"), "mon,3 other,1");
}

#[test]
fn distinct_counts_agree_with_plain_sets_whatever_the_values_hold() {
    let mut random = fastrand::Rng::with_seed(44);
    let pieces = ["a", " ", "\t", "\\t", "\n", "|", "\\", "é", "fifteen letters"];
    let (mut input, mut sets) = (String::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for _ in 0..3000 {
        let (a, b) = (random.u8(..3), random.u8(..3));
        let value = (0..random.usize(1..4)).map(|_| pieces[random.usize(..pieces.len())]);
        let value = String::from_iter(value);
        input += &format!("{}\n", serde_json::json!({"a": a, "b": b, "v": value}));
        sets.entry((a, b)).or_default().insert(value);
    }
    let expected = sets.iter().map(|((a, b), set)| format!("{a}|{b}\t{}\n", set.len()));
    let options = ["--format=jsonl", "--by=a,b", "--distinct=v"];
    assert_eq!(through_sum(&options, input), String::from_iter(expected));
}

#[test]
fn distinct_counts_are_never_added_to_other_numbers() {
    for input in ["k\t2\nk\tdistinct:a\n", "k\tdistinct:a\nk\t2\n"] {
        assert!(fail(&mut task(SUM, input), 1).contains("only some of the key's records"));
    }
    let error = fail(task(SUM, "k\tdistinct:a\n").env("mapreduce_task_ismap", "true"), 1);
    assert!(error.contains("leave out -combiner"), "{error}");
    assert!(
        fail(task(COUNT, VISITS).args(["--distinct=user", "--counters"]), 2).contains("cannot")
    );
}

#[test]
fn a_regular_expression_may_match_anywhere_in_the_term() {
    let paths = b"path,n\n/p/10,1\n/p/100,1\n/P/19,1\n<b>,1\n/caf\xE9/x,1\n,1\n";
    for (test, expected) in [
        (r"path =~ ^/p/1\d$", 1),
        (r"lower(path) =~ ^/p/1\d$", 2),
        ("path =~ (?i)p/1", 3),
        ("path !=~ ^/", 2),
        ("path=~<.>", 1),
        ("path =~ '^/caf./x$'", 1),
        ("path =~ ^$|0{2}", 2),
    ] {
        assert_eq!(through_sum(&["--where", test], paths), format!("all\t{expected}\n"), "{test}");
    }
}
