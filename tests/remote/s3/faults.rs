//! Broken connections, a busy server, signals and kills.

use std::process::Child;
use std::time::Instant;

use super::{Bucket, completes, request_line, signal};
use crate::proxy::{Action, Direction};
use crate::sandbox::eventually;

const COPY: &str = "-input $S3/in -output $S3/out -mapper cat -numReduceTasks 0";
const OLD: &str = "-input $S3/in -mapper 'sed s/^/old/' -numReduceTasks 5";
const NEW: &str = "-input $S3/in -mapper cat -numReduceTasks 3";

impl Bucket {
    /// Starts a job, and returns when its request to complete the upload of `name` is held up.
    fn start_and_hold(&self, words: &str, name: &'static str) -> Child {
        let before = self.proxy.faults();
        self.proxy.set_rule(
            move |_, data| if completes(data, name) { Action::Stall } else { Action::Pass },
        );
        let job = self.start(words);
        eventually(|| self.proxy.faults() > before);
        self.proxy.set_rule(|_, _| Action::Pass);
        job
    }
}

#[test]
fn a_job_outlasts_connections_that_drop_or_stall_in_either_direction() {
    let bucket = Bucket::with_words(100_000);
    bucket.succeed("streamrun -input in -output out -mapper cat -numReduceTasks 0");
    for direction in [Direction::ToClient, Direction::ToServer] {
        for action in [Action::Cut, Action::Stall] {
            let before = bucket.proxy.faults();
            bucket.proxy.after_every(300_000, direction, action, 2);
            let ran = bucket
                .succeed(&format!("streamrun -D fs.s3a.connection.timeout=3s {COPY} --overwrite"));
            assert_eq!((bucket.proxy.faults() - before, ran.counter("Launched map tasks")), (2, 2));
            bucket.assert_same("out", "out");
        }
    }
}

#[test]
fn every_request_may_meet_a_503_or_lose_its_answer() {
    let bucket = Bucket::with_words(100);
    bucket.succeed("streamrun -input in -output out -mapper cat -numReduceTasks 0");
    for (start, action) in
        [(Direction::ToServer, Action::Unavailable), (Direction::ToClient, Action::Cut)]
    {
        let (mut count, before) = (0, bucket.proxy.faults());
        bucket.proxy.set_rule(move |direction, data| {
            let is_head = data.starts_with(b"HTTP/1.1 ") || !request_line(data).is_empty();
            count += usize::from(direction == start && is_head);
            if direction == start && is_head && count % 2 == 1 { action } else { Action::Pass }
        });
        bucket.succeed(&format!("streamrun --threads 1 {COPY} --overwrite"));
        assert!(bucket.proxy.faults() > before + 10);
        bucket.assert_same("out", "out");
    }
}

#[test]
fn retries_are_bounded() {
    let bucket = Bucket::with_words(10);
    bucket.proxy.after_every(1, Direction::ToServer, Action::Unavailable, usize::MAX);
    let ran = bucket.run(&format!("streamrun -D fs.s3a.retry.limit=3 {COPY}"));
    ran.exits(1).logs("S3 answered 503").logs("raise fs.s3a.retry.limit");
    assert_eq!(bucket.proxy.faults(), 4);
    bucket.proxy.after_every(1, Direction::ToServer, Action::Stall, usize::MAX);
    let ran = bucket.run(&format!("streamrun -D fs.s3a.connection.timeout=100 {COPY}"));
    ran.exits(1).logs("does not answer");
}

#[test]
fn a_signal_ends_a_stalled_read_and_aborts_the_uploads() {
    let bucket = Bucket::with_words(10);
    let reads = |line: String| line.starts_with("GET ") && line.contains("/in/a ");
    bucket.proxy.set_rule(
        move |_, data| if reads(request_line(data)) { Action::Stall } else { Action::Pass },
    );
    let mut job = bucket.start(&format!("-D fs.s3a.connection.timeout=1h {COPY}"));
    eventually(|| bucket.proxy.faults() > 0);
    signal(&job, "TERM");
    assert_eq!(job.wait().unwrap().code(), Some(143));
    assert_eq!(bucket.output("keys out; uploads out"), "");
}

#[test]
fn a_plain_rerun_takes_over_a_killed_jobs_claim_but_deletes_nothing_of_anothers() {
    let bucket = Bucket::with_words(50);
    let mut job = bucket.start_and_hold(&format!("{OLD} -output $S3/out"), "_SUCCESS");
    job.kill().and_then(|()| job.wait()).unwrap();
    assert!(bucket.output("keys out").starts_with("_streamrun-claim part-00000"));
    let rerun = format!("streamrun {NEW} -output $S3/out");
    bucket.run(&format!("put out/notes in/a; {rerun}")).exits(5).logs("already exists");
    bucket.succeed(&format!(
        "request /$KEY/out/notes -X DELETE; {rerun} && streamrun {NEW} -output new"
    ));
    bucket.assert_same("out", "new");
    assert_eq!(bucket.output("uploads out"), "");
}

#[test]
fn a_paused_job_loses_its_claim_and_can_publish_nothing_when_it_wakes() {
    let bucket = Bucket::with_words(50);
    let words = format!("-D fs.s3a.connection.timeout=3s {OLD} -output $S3/out");
    let mut paused = bucket.start_and_hold(&words, "part-00001");
    signal(&paused, "STOP");
    let rerun =
        bucket.run(&format!("streamrun {NEW} -output $S3/out && streamrun {NEW} -output new"));
    signal(&paused, "CONT");
    assert_eq!(paused.wait().unwrap().code(), Some(1));
    rerun.exits(0);
    bucket.assert_same("out", "new");
}

#[test]
fn fifty_kills_never_leave_the_marker_beside_a_wrong_output() {
    let bucket = Bucket::with_words(200);
    bucket.succeed(&format!("streamrun {OLD} -output old && streamrun {NEW} -output new"));
    let start = Instant::now();
    bucket.succeed(&format!("streamrun {OLD} -output $S3/out"));
    let (mut whole, mut random) = (start.elapsed(), fastrand::Rng::with_seed(16));
    for round in 0..50 {
        let (job, expected) = [(NEW, "new"), (OLD, "old")][round % 2];
        let words = format!("{job} -output $S3/out --overwrite");
        // Publishing is brief, so half of the kills are timed by requests from the claim onwards.
        let is_in_publishing = random.bool();
        let (mut left, mut has_claimed, before) =
            (random.usize(1..10), false, bucket.proxy.faults());
        bucket.proxy.set_rule(move |_, data| {
            let line = request_line(data);
            has_claimed |= line.starts_with("PUT ") && line.contains("_streamrun-claim");
            left = left.saturating_sub(usize::from(has_claimed && !line.is_empty()));
            if is_in_publishing && left == 0 { Action::Stall } else { Action::Pass }
        });
        let mut child = bucket.start(&words);
        if is_in_publishing {
            eventually(|| bucket.proxy.faults() > before);
        } else {
            std::thread::sleep(whole.mul_f64(random.f64()));
        }
        child.kill().and_then(|()| child.wait()).unwrap();
        bucket.proxy.set_rule(|_, _| Action::Pass);
        // A request of the killed job's may still land, so only a settled folder is judged.
        bucket.succeed(
            "snapshot() { rm -rf $1; get_all out $1 && rm -f $1/_streamrun-claim; }
             for try in 1 2 3 4 5; do snapshot first && snapshot left && diff -rq first left && break; done
             [ ! -e left/_SUCCESS ] || diff -rq left old || diff -rq left new",
        );
        let start = Instant::now();
        bucket.succeed(&format!("streamrun {words}"));
        whole = start.elapsed();
        bucket.assert_same("out", expected);
    }
}
