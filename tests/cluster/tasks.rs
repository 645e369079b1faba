//! Each bundled task under a plain `hadoop jar`, against the same job under `streamrun`.

use serde_json::{Map, Value};

use crate::Cluster;
use crate::sandbox::{Sandbox, in_checkout};

/// Fixtures to read, the tasks to ship, and the rest of the job.
const JOBS: [(&str, &str, &str); 6] = [
    (
        "poem.txt",
        "wordcount-map,sum-reduce",
        "-mapper wordcount-map -combiner sum-reduce -reducer sum-reduce -numReduceTasks 2",
    ),
    ("poem.txt", "records-map,records-reduce", "-mapper records-map -reducer records-reduce"),
    (
        "access.log access-odd.log",
        "accesslog-map,sum-reduce",
        "-mapper 'accesslog-map --keyword menu' -reducer sum-reduce",
    ),
    ("badges.xml", "badges-map", "-mapper badges-map -reducer NONE"),
    ("orders.csv orders-odd.csv", "orders-map", "-mapper orders-map -reducer NONE"),
    // The later splits must fetch the header from HDFS.
    (
        "orders.csv",
        "count-map,stats-reduce",
        "-mapper 'count-map --by item --values amount' -reducer stats-reduce",
    ),
];

#[test]
fn every_bundled_task_has_a_job_here() {
    for source in in_checkout("bin").read_dir().unwrap() {
        let path = source.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let is_run = JOBS.iter().any(|(_, tasks, _)| tasks.split(',').any(|task| task == name));
        assert!(is_run || name == "streamrun", "no job runs {name}");
    }
}

#[test]
fn bundled_tasks_give_the_same_parts_and_counters_on_the_cluster() {
    for (inputs, tasks, job) in JOBS {
        let cluster = Cluster(Sandbox::new());
        cluster.succeed(&format!(
            "mkdir in && for name in {inputs}; do cp $ROOT/fixtures/$name in; done"
        ));
        let cluster = cluster.upload();
        let tasks = format!("$BIN/{}", tasks.replace(',', ",$BIN/"));
        let job = |folder| {
            format!(
                "-D mapreduce.job.maps=3 -files {tasks} -input {folder}/in -output {folder}/out {job}"
            )
        };
        cluster.succeed(&format!("streamrun {} 2>&1 | tee here.log", job(".")));
        let hadoop = format!("hadoop jar $JAR {} 2>&1 | tee there.log >&2", job("$HDFS"));
        assert!(cluster.succeed(&hadoop).counter("Launched map tasks") >= 3);
        cluster.succeed("hadoop fs -get $HDFS/out there");
        if tasks.contains("records") {
            // Its lines are the values of one key, whose order Hadoop leaves open.
            cluster.succeed("for part in {out,there}/part-*; do sort -o $part $part; done");
        }
        cluster.succeed("diff -r out there");
        let [here, there] = ["here.log", "there.log"].map(|log| counters(&cluster, log));
        assert_eq!(here, there, "{tasks}");
    }
}

/// The user's counters and Hadoop's counts of records.
fn counters(cluster: &Cluster, log: &str) -> Map<String, Value> {
    let json = cluster.succeed(&format!("streamrun counters --counters-json - {log}")).json();
    let mut kept = Map::new();
    for (group, names) in json["counters"].as_object().unwrap() {
        let is_users = !group.starts_with("org.apache.hadoop.");
        for (name, value) in names.as_object().unwrap() {
            if is_users || name.ends_with("PUT_RECORDS") {
                kept.insert(format!("{group}/{name}"), value.clone());
            }
        }
    }
    assert!(!kept.is_empty());
    kept
}
