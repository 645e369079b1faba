//! Jobs that would take too long to run, or that only a cluster gives.

use super::*;
use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::base::ids::{JobId, Phase};
use crate::driver::job::stats::{AttemptStats, ClusterStats, TaskStats};

const START: i64 = 1_700_000_000_000;

fn summary(maps: usize, reduces: usize) -> JobSummary {
    JobSummary {
        id: JobId::started_at(1, 1),
        name: "big".to_owned(),
        user: String::new(),
        output: "out".to_owned(),
        maps,
        reduces,
        state: State::Succeeded,
        start: START,
        finish: START + 600_000,
        failure: None,
        notices: Vec::new(),
        cluster: None,
    }
}

/// Its first attempt fails in a way of its own, and its second receives `records`.
fn task(job: &JobSummary, phase: Phase, number: usize, records: i64) -> TaskStats {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let id = job.id.task(phase, number);
    let mut task = TaskStats { id, state: State::Succeeded, input: None, attempts: vec![] };
    for state in [State::Failed, State::Succeeded] {
        let (start, mut counters) = (START + random.i64(0..590_000), Counters::default());
        counters.add(builtin::TASK, "REDUCE_INPUT_RECORDS", records);
        task.attempts.push(AttemptStats {
            id: task.next_attempt_id(),
            state,
            start,
            finish: start + random.i64(0..2000),
            status: String::new(),
            failure: Some(Diagnostic::new("Error")),
            counters,
            time: None,
            log: format!("trouble in {}\n", task.id).repeat(20),
        });
    }
    task
}

fn page_of(maps: usize, records: &[i64]) -> String {
    let summary = summary(maps, records.len());
    let maps = (0..maps).map(|number| task(&summary, Phase::Map, number, 0));
    let reducers = records.iter().zip(0..).map(|(&n, at)| task(&summary, Phase::Reduce, at, n));
    let tasks = maps.chain(reducers).collect();
    page(&JobStats::new(summary, tasks))
}

#[test]
fn ten_thousand_tasks_make_a_small_page_that_still_shows_the_one_heavy_partition() {
    let mut records = vec![1000; 5000];
    records[4321] = 9000;
    let page = page_of(5000, &records);
    assert!(page.len() < 400_000, "{} bytes", page.len());
    for text in ["part-04321 has", "9.0 times", "part-04321: 9,000", "Not shown: 9,990 failed"] {
        assert!(page.contains(text), "{text}");
    }
}

#[test]
fn skew_takes_twice_the_others_and_a_lead_that_is_not_chance() {
    for (records, is_skewed) in [
        (&[2000, 1000, 1000][..], true),
        (&[1999, 1000, 1000], false),
        (&[100, 0], true),
        (&[9, 1, 1], false),
        (&[5000], false),
        (&[0, 0], false),
    ] {
        let page = page_of(1, records);
        assert_eq!(page.contains("Skew:"), is_skewed, "{records:?}");
        assert!(!page.contains("NaN") && !page.contains("inf "), "{records:?}");
    }
}

#[test]
fn a_clusters_job_shows_its_totals_and_nothing_about_tasks() {
    let (mut summary, mut counters) = (summary(1200, 30), Counters::default());
    counters.add(builtin::TASK, "MAP_INPUT_RECORDS", 123_456);
    counters.add("Mine", "lowest", i64::MIN);
    counters.add("Unused", "never", 0);
    summary.cluster = Some(ClusterStats { counters: Some(counters) });
    let page = page(&JobStats::new(summary, Vec::new()));
    for text in ["1,200", "10 min 0 s", "123,456", "-9,223,372,036,854,775,808", "All at 0: never"]
    {
        assert!(page.contains(text), "{text}");
    }
    assert!(
        !page.contains("Timeline") && !page.contains("partition") && !page.contains(">Reduce<")
    );
}
