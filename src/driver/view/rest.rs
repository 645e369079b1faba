//! A past job in the shape of the JobHistory server's REST replies. Each reply is nested,
//! under its own top-level key, in the object whose path it extends.

use serde_json::{Value, json};

use crate::driver::base::ids::Phase;
use crate::driver::hadoop::counters::Counters;
use crate::driver::job::stats::{AttemptStats, JobStats, State, TaskStats};

pub fn job(job: &JobStats) -> Value {
    let (summary, totals) = (&job.summary, job.totals());
    // A value that a cluster's log does not give is null.
    let completed = |phase| {
        let is_done = |task: &&TaskStats| task.phase() == phase && task.state == State::Succeeded;
        summary.cluster.is_none().then(|| job.tasks.iter().filter(is_done).count())
    };
    let counter = |group: &str, name: &str, total| {
        let [map, reduce] = [0, 1]
            .map(|phase| Some(totals.by_phase.as_ref()?[phase].get(group, name).unwrap_or(0)));
        json!({ "name": name, "totalCounterValue": total, "mapCounterValue": map, "reduceCounterValue": reduce })
    };
    json!({
        "job": {
            "id": summary.id.to_string(), "name": summary.name, "user": summary.user, "queue": "default", "state": summary.state.to_string(),
            "submitTime": summary.start, "startTime": summary.start, "finishTime": summary.finish,
            "mapsTotal": summary.maps, "mapsCompleted": completed(Phase::Map),
            "reducesTotal": summary.reduces, "reducesCompleted": completed(Phase::Reduce),
            "uberized": false, "diagnostics": summary.diagnostics(),
        },
        "jobCounters": { "id": summary.id.to_string(), "counterGroup": groups(&totals.total, counter) },
        "tasks": { "task": Vec::from_iter(job.tasks.iter().map(task)) },
    })
}

fn task(task: &TaskStats) -> Value {
    let (first, last) = (task.attempts.first(), task.attempts.last());
    let mut reply = timed(
        &task.id.to_string(),
        task.phase(),
        task.state,
        first.map_or(0, |first| first.start),
        last.map_or(0, |last| last.finish),
    );
    let successful = task.successful_attempt();
    reply["successfulAttempt"] =
        json!(successful.map_or(String::new(), |attempt| attempt.id.to_string()));
    let counters =
        successful.map_or(Vec::new(), |attempt| groups(&attempt.counters, plain_counter));
    reply["jobTaskCounters"] = json!({ "id": task.id.to_string(), "taskCounterGroup": counters });
    reply["taskAttempts"] = json!({ "taskAttempt": Vec::from_iter(task.attempts.iter().map(|each| attempt(each, task.phase()))) });
    reply
}

fn attempt(attempt: &AttemptStats, phase: Phase) -> Value {
    let mut reply =
        timed(&attempt.id.to_string(), phase, attempt.state, attempt.start, attempt.finish);
    reply["status"] = json!(attempt.status);
    reply["diagnostics"] = json!(attempt.diagnostics());
    reply["rack"] = json!("/default-rack");
    if phase == Phase::Reduce {
        // The merge runs while the reducer reads, so it has no time of its own.
        (reply["shuffleFinishTime"], reply["mergeFinishTime"]) =
            (json!(attempt.start), json!(attempt.start));
        (reply["elapsedShuffleTime"], reply["elapsedMergeTime"]) = (json!(0), json!(0));
        reply["elapsedReduceTime"] = reply["elapsedTime"].clone();
    }
    reply["jobTaskAttemptCounters"] = json!({ "id": attempt.id.to_string(), "taskAttemptCounterGroup": groups(&attempt.counters, plain_counter) });
    reply
}

fn timed(id: &str, phase: Phase, state: State, start: i64, finish: i64) -> Value {
    json!({ "id": id, "type": phase.name().to_uppercase(), "state": state.to_string(), "progress": 100.0, "startTime": start, "finishTime": finish, "elapsedTime": finish - start })
}

fn plain_counter(_: &str, name: &str, value: i64) -> Value {
    json!({ "name": name, "value": value })
}

fn groups(counters: &Counters, counter: impl Fn(&str, &str, i64) -> Value) -> Vec<Value> {
    let group = |(group, names): (&str, Vec<(&str, i64)>)| json!({ "counterGroupName": group, "counter": Vec::from_iter(names.into_iter().map(|(name, value)| counter(group, name, value))) });
    counters.in_order().into_iter().map(group).collect()
}
