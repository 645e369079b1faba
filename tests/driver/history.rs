//! Past jobs.

use serde_json::json;

use crate::sandbox::Sandbox;

const HISTORY: &str = "../state/streamrun/history";
const STORED: &str = "$ROOT/fixtures/history/format-1";

/// The stored job's map failed once, and its reducer ran once.
fn with_stored_job() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.succeed(&format!("mkdir -p {HISTORY} && cp {STORED}/* {HISTORY}"));
    sandbox
}

#[test]
fn a_job_of_format_1_opens_whole() {
    let sandbox = with_stored_job();
    sandbox
        .succeed("streamrun job -list")
        .prints("Total jobs:1\n")
        .prints("SUCCEEDED")
        .prints("flaky");
    sandbox
        .succeed("streamrun job -status last")
        .prints("Job state: SUCCEEDED")
        .prints("\trows\n\t\tseen=2");
    sandbox
        .succeed("streamrun job -history last")
        .prints("_m_000000_0  FAILED")
        .prints("subprocess failed with code 3")
        .prints("Status: trying");
    sandbox.succeed("streamrun job -logs last").prints("_m_000000_0 (FAILED) <==\nattempt 0\n");

    let json = sandbox.succeed("streamrun job -history last -format json").json();
    let groups = json["jobCounters"]["counterGroup"].as_array().unwrap();
    let rows = groups.iter().find(|group| group["counterGroupName"] == "rows").unwrap();
    assert_eq!(
        rows["counter"],
        json!([{ "name": "seen", "totalCounterValue": 2, "mapCounterValue": 1, "reduceCounterValue": 1 }])
    );
    let map = &json["tasks"]["task"][0];
    let attempts = &map["taskAttempts"]["taskAttempt"];
    assert_eq!(
        [&map["type"], &attempts[0]["state"], &attempts[1]["id"]],
        [&json!("MAP"), &json!("FAILED"), &map["successfulAttempt"]]
    );
}

/// The jobs succeeded after a retry, failed, were interrupted, lost their driver, or were submitted.
#[test]
fn every_page_of_the_first_releases_history_is_as_that_release_printed_it() {
    let sandbox = with_stored_job();
    let shown = sandbox.succeed(&format!(
        "cp {STORED}-endings/* {HISTORY} && bash $ROOT/fixtures/history/show.sh"
    ));
    let expected = include_str!("../../fixtures/history/format-1.txt");
    assert_eq!(shown.stderr, "");
    shown.stdout.lines().zip(expected.lines()).for_each(|(shown, line)| assert_eq!(shown, line));
    assert_eq!(shown.stdout.len(), expected.len());
}

#[test]
fn a_new_entry_has_the_fields_of_format_1() {
    let fields = |sandbox: Sandbox| {
        let entry = sandbox.read(&format!("{HISTORY}/{}", sandbox.list(HISTORY)));
        let line =
            |at| serde_json::from_str::<serde_json::Value>(entry.lines().nth(at).unwrap()).unwrap();
        assert_eq!(line(0)["format"], 1);
        [&line(0)["job"], &line(2), &line(2)["attempts"][0]].map(|record| {
            // This field is optional, and was added after the first release.
            let is_original = |(name, _): &(&String, _)| *name != "processor_micros";
            let fields = record.as_object().unwrap().iter().filter(is_original);
            Vec::from_iter(
                fields.map(|(name, value)| (name.clone(), std::mem::discriminant(value))),
            )
        })
    };
    let sandbox = Sandbox::new().file("in", "a\n");
    sandbox.succeed("streamrun -input in -output out");
    assert_eq!(fields(sandbox), fields(with_stored_job()));
}

#[test]
fn a_counter_is_found_by_job_id_application_id_or_last() {
    let sandbox = with_stored_job().file("in", "a\nb\n");
    let log = sandbox.succeed("streamrun -input in -output out -mapper records-map").stderr;
    let application = log.split_whitespace().find(|word| word.starts_with("application_")).unwrap();
    for job in ["last", application, &application.replace("application", "job")] {
        assert_eq!(
            sandbox
                .succeed(&format!("streamrun job -counter {job} MapCounters MAP_RECORD_COUNTER"))
                .stdout,
            "2\n"
        );
    }
    assert_eq!(sandbox.succeed("streamrun job -counter last no such").stdout, "0\n");
    sandbox.run("streamrun job -status last --fail-if 'MAP_INPUT_RECORDS = 2'").exits(2);
    sandbox
        .run("streamrun job -counter last org.apache.hadoop.mapreduce.TaskCounter mine")
        .exits(255);
    sandbox
        .run("streamrun job -status job_1_0001")
        .exits(255)
        .logs("Could not find job job_1_0001");
    sandbox.run("streamrun job -counter last").exits(255).logs("usage");
}

#[test]
fn jobs_that_run_at_once_each_get_a_private_entry() {
    let sandbox = Sandbox::new().file("in", "a\n");
    sandbox.succeed("for n in $(seq 12); do streamrun -input in -output out$n & done; wait");
    assert_eq!(sandbox.succeed("streamrun job -list").stdout.matches("SUCCEEDED").count(), 12);
    assert_eq!(sandbox.succeed(&format!("find {HISTORY} -perm /077")).stdout, "");
}

#[test]
fn the_oldest_jobs_are_pruned() {
    let sandbox = with_stored_job().file("in", "a\n");
    sandbox.succeed(&format!("cd {HISTORY} && for n in $(seq 1000 1260); do cp {STORED}/* job_100000000${{n}}_0001.jsonl; done"));
    sandbox.succeed("streamrun -D mapreduce.job.name=newest -input in -output out");
    sandbox.succeed("streamrun job -list").prints("Total jobs:200\n").prints("newest");
    assert!(sandbox.list(HISTORY).starts_with("job_1000000001063_0001"));
}

#[test]
fn a_damaged_or_later_entry_is_named_and_hides_no_other() {
    let sandbox = with_stored_job()
        .file(&format!("{HISTORY}/job_1_0001.jsonl"), "{\"format\":")
        .file(&format!("{HISTORY}/job_2_0001.jsonl"), "{\"format\":99,\"job\":{}}\n");
    sandbox
        .succeed("streamrun job -list")
        .prints("Total jobs:1\n")
        .logs("job_1_0001.jsonl: line 1")
        .logs("format 99");
}

#[test]
fn a_history_that_cannot_be_written_does_not_fail_the_job() {
    let sandbox = Sandbox::new().file("in", "a\n");
    sandbox
        .succeed("XDG_STATE_HOME=$PWD/in streamrun -input in -output out")
        .logs("not kept in the history");
    assert_eq!(sandbox.read("out/part-00000"), "0\ta\n");
}

#[test]
fn an_entry_that_is_cut_short_anywhere_gives_no_counters() {
    let [stored, succeeded, failed] = [with_stored_job(), Sandbox::new(), Sandbox::new()];
    let job = "seq 4 > in; streamrun -input in -output out -mapper cat -reducer";
    succeeded.succeed(&format!("{job} cat"));
    failed.run(&format!("{job} false")).exits(1);
    let ask = "streamrun job -counter last 'Map-Reduce Framework' MAP_INPUT_RECORDS";
    for sandbox in [stored, succeeded, failed] {
        sandbox.succeed(ask);
        let name = format!("{HISTORY}/{}", sandbox.list(HISTORY));
        let whole = sandbox.read(&name);
        let ends = whole.match_indices('\n').flat_map(|(at, _)| [at - 9, at, at + 1]);
        for end in ends.filter(|&end| end < whole.len() - 1) {
            std::fs::write(sandbox.path(&name), &whole[..end]).unwrap();
            let ran = sandbox.run(ask).logs("cut short");
            assert!(ran.code != Some(0) && ran.stdout.is_empty(), "cut at {end}");
        }
    }
}
