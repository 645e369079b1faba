//! The largest sums, percentiles and regular expressions, through `submit`.

use crate::Cluster;
use crate::sandbox::Sandbox;

fn submit(stages: &str) -> crate::sandbox::Ran {
    let rows = String::from_iter((1..=200).map(|n| format!("/p/{},{n}\n", n % 2 * 10 + n / 200)));
    let cluster = Cluster(Sandbox::new().file("in", format!("path,ms\n{rows}"))).upload();
    cluster.succeed(&format!(
        "streamrun submit -D mapreduce.job.maps=2 -input $HDFS/in -output $HDFS/out {stages} >&2 &&
        hadoop fs -cat \"$HDFS/out/part-*\" | cut -f 1,2,7-"
    ))
}

#[test]
fn a_pattern_selects_the_values_of_the_percentiles() {
    let mapper = r#""count-map --by path --values ms --where 'path =~ ^/p/\d{2,}$'""#;
    let ran = submit(&format!("-mapper {mapper} -reducer 'stats-reduce --percentiles 50,95'"));
    assert_eq!(ran.stdout, "/p/10\t100\t99\t189\n");
}

#[test]
fn the_largest_sums_come_first() {
    let ran = submit("-mapper 'count-map --by path' -reducer 'sum-reduce --top 2'");
    assert_eq!(ran.stdout, "/p/10\t100\n/p/0\t99\n");
}

#[test]
fn mappers_that_write_nothing_get_a_notice() {
    submit("-mapper 'count-map --where path=none' -reducer NONE")
        .logs("read 201 records and wrote no records");
}
