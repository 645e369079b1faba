//! `streamrun submit` with a real client and cluster.

use crate::Cluster;
use crate::sandbox::Sandbox;

const PATHS: &str = "-input $HDFS/in -output $HDFS/out";

#[test]
fn the_orders_recipe_prints_and_exits_as_it_does_locally() {
    let orders =
        std::fs::read_to_string(crate::sandbox::in_checkout("fixtures/orders.csv")).unwrap();
    for (extra, status) in [("", 0), ("99,S0001,2025-01-06 09:00:00,pizza,99\n", 2)] {
        let cluster = Cluster(Sandbox::new().file("in", orders.clone() + extra)).upload();
        let here = cluster.run("$ROOT/scripts/orders in out").exits(status).prints("[Category]");
        let there = cluster.run("$ROOT/scripts/orders --submit $HDFS/in $HDFS/out").exits(status);
        assert_eq!(there.logs("Connecting to ResourceManager").stdout, here.stdout);
    }
}

#[test]
fn the_history_has_the_clusters_counters_in_any_locale() {
    let script = "./wordcount-map; echo reporter:counter:Größe,é,3 >&2";
    let cluster = Cluster(Sandbox::new().file("in", "b a\nb\n").file("m.sh", script)).upload();
    let job = format!(
        "LC_ALL=C streamrun submit -D mapreduce.job.maps=1 -files m.sh,wordcount-map {PATHS} -mapper 'sh m.sh' -reducer sum-reduce"
    );
    let id = cluster.succeed(&format!("{job} --counters-json -")).json()["id"].clone();
    assert_eq!(cluster.succeed("hadoop fs -cat $HDFS/out/part-00000").stdout, "a\t1\nb\t2\n");
    for driver in ["streamrun", "mapred"] {
        assert_eq!(cluster.succeed(&format!("{driver} job -counter {id} Größe é")).stdout, "3\n");
    }
    cluster.run(&job).exits(5).logs("already exists");
}

#[test]
fn a_failed_job_shows_what_its_task_said() {
    let script = "echo \"no price in $mapreduce_task_attempt_id\" >&2; exit 3";
    let cluster = Cluster(Sandbox::new().file("in", "a\n").file("m.sh", script)).upload();
    let job = format!(
        "streamrun submit -D mapreduce.job.maps=1 -D mapreduce.map.maxattempts=2 -files m.sh {PATHS} -mapper 'sh m.sh'"
    );
    cluster
        .run(&job)
        .exits(1)
        .logs("subprocess failed with code 3")
        .logs("  | no price in attempt_");
}

#[test]
fn a_check_fails_when_hadoop_drops_the_counters() {
    let script = "cat; seq -f reporter:counter:ids,$mapreduce_task_partition-%g,1 70 >&2";
    let cluster = Cluster(Sandbox::new().file("in", "a\nb\n").file("m.sh", script)).upload();
    let job = format!("streamrun submit -files m.sh {PATHS} -mapper 'sh m.sh' -reducer NONE");
    let ran = cluster.run(&format!("{job} --fail-if 'ids/* > 0'")).exits(2);
    ran.logs("completed successfully").logs("counters cannot be read");
}

#[test]
fn only_a_job_that_passes_its_checks_gets_the_marker() {
    let cluster = Cluster(Sandbox::new().file("in", "a\nb\n")).upload();
    let job = "streamrun submit -D mapreduce.job.maps=1 -input $HDFS/in -mapper cat -reducer NONE";
    for (most, status, files) in [(1, 2, "part-00000\n"), (2, 0, "_SUCCESS\npart-00000\n")] {
        let check = format!("--fail-if 'MAP_INPUT_RECORDS > {most}'");
        cluster.run(&format!("{job} -output \"$HDFS/{most}/out [a]\" {check}")).exits(status);
        let list = format!("hadoop fs -ls -C \"$HDFS/{most}/*\" | sed 's|.*/||'");
        assert_eq!(cluster.succeed(&list).stdout, files);
    }
}

#[test]
fn an_interrupt_kills_the_job() {
    let cluster = Cluster(Sandbox::new().file("in", "a\n")).upload();
    let job = format!("streamrun submit -D mapreduce.job.maps=1 {PATHS} -mapper 'sleep 600'");
    let interrupt = "until grep -qs 'map 0%' log || ! kill -0 $!; do sleep 0.1; done; kill -INT $!";
    cluster.run(&format!("{job} 2> log & {interrupt}; wait $!")).exits(130);
    let status = "yarn application -status $(grep -om1 'application_[0-9_]*' log)";
    cluster.succeed(status).prints("Final-State : KILLED");
}
