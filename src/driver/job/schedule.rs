//! Runs the tasks of one phase side by side, with retries.
//!
//! Each worker thread takes the next task and runs all its attempts. The calling thread
//! reports progress. The first failure that ends the job stops every other attempt.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Instant;

use anyhow::{Error, Result, anyhow};

use super::attempt::Attempt;
use super::context::{Job, ProgressFn};
use super::failure::masked;
use super::finding;
use super::observer::Progress;
use super::selection::Selection;
use super::spec::ReplayMode;
use super::stats::{AttemptStats, State, TaskStats};
use crate::driver::base::diagnostic::{Diagnostic, RetryPolicy, classify_resource_error};
use crate::driver::base::ids::{AttemptId, Phase, TaskName};
use crate::driver::base::notices::Topic;
use crate::driver::base::supervisor::Stopped;
use crate::driver::base::{console, meter, secrets, threads};
use crate::driver::hadoop::counters::Counters;

/// A task's progress is shared between threads as an integer from 0 to this.
const WHOLE: u32 = 10_000;
/// Once the logs of successful attempts add up to this many bytes, further ones are dropped.
const KEPT_LOGS: usize = 16 << 20;

/// The work of one phase.
pub trait Tasks: Sync {
    type Output: Send;
    const PHASE: Phase;

    fn count(&self) -> usize;
    /// The bytes that a task reads.
    fn size(&self, task: usize) -> u64;
    /// Names the task's input, if it has a name.
    fn describe(&self, task: usize) -> Option<String>;
    fn attempt(
        &self,
        attempt: &mut Attempt,
        task: usize,
        progress: ProgressFn,
    ) -> Result<Self::Output>;
    /// Is told how many tasks have not finished yet.
    fn set_left(&self, tasks: usize);
}

pub struct Scheduler<'a> {
    job: &'a Job<'a>,
    threads: usize,
    pub tasks: Vec<TaskStats>,
    /// The task whose failure ended the job.
    pub culprit: Option<TaskName>,
    /// The sum of the counters of the successful attempts so far.
    total: Counters,
    log_bytes: usize,
    /// How many tasks have failed in the current phase.
    failed: usize,
}

type Finished<T> = (usize, TaskStats, Result<T>);

impl<'a> Scheduler<'a> {
    pub fn new(job: &'a Job<'a>, threads: usize) -> Self {
        let total = Counters::default();
        Self { job, threads, tasks: Vec::new(), culprit: None, total, log_bytes: 0, failed: 0 }
    }

    /// Returns the outputs by task number. A task that was left out, or whose failure is
    /// tolerated, has none.
    pub fn run<T: Tasks>(&mut self, tasks: &T) -> Result<Vec<Option<T::Output>>> {
        let job = self.job;
        let numbers = job.spec.run_options.tasks(T::PHASE, tasks.count());
        let shares: Vec<_> = (0..tasks.count()).map(|_| AtomicU32::new(0)).collect();
        let next = AtomicUsize::new(numbers.start);
        let claim = || {
            Some(next.fetch_add(1, Relaxed))
                .filter(|task| numbers.contains(task) && job.supervisor.check().is_ok())
        };
        self.failed = 0;
        tasks.set_left(numbers.len());
        let outputs = std::thread::scope(|scope| {
            let (sender, finished) = channel();
            let start = |sender: Sender<_>| {
                let (claim, shares) = (&claim, &shares);
                let run = move |task| {
                    let finished = run_task(job, tasks, task, &shares[task]);
                    sender.send(finished).map_err(|_| Stopped.into())
                };
                let work = move || std::iter::from_fn(claim).try_for_each(run);
                threads::spawn_in(scope, move || stop_on_error(job, threads::catch_panic(work)))
            };
            let senders = std::iter::repeat_n(sender, self.threads.min(numbers.len()));
            let workers = stop_on_error(job, senders.map(start).collect::<Result<Vec<_>>>());
            let collect = || self.collect(tasks, numbers.clone(), &finished, &shares);
            let outputs = stop_on_error(job, threads::catch_panic(collect));
            workers?.into_iter().try_for_each(|worker| threads::outcome(worker.join()))?;
            outputs
        });
        self.tasks.sort_by_key(|task| task.id.name);
        let outputs = outputs?;
        job.supervisor.check()?;
        job.observer.on_phase_end(T::PHASE);
        Ok(outputs)
    }

    /// Receives the workers' results until every worker has ended. If several tasks fail, it
    /// returns the first error.
    fn collect<T: Tasks>(
        &mut self,
        tasks: &T,
        numbers: Range<usize>,
        finished: &Receiver<Finished<T::Output>>,
        shares: &[AtomicU32],
    ) -> Result<Vec<Option<T::Output>>> {
        let mut outputs: Vec<_> = shares.iter().map(|_| None).collect();
        let (observer, started) = (self.job.observer, Instant::now());
        let (mut left, mut cause, mut shown) = (numbers.len(), None, started);
        loop {
            match finished.recv_timeout(observer.progress_interval()) {
                Ok((task, stats, result)) => {
                    left -= 1;
                    tasks.set_left(left);
                    observer.on_task_end(&stats);
                    match self.accept(stats, result, numbers.len()) {
                        Ok(output) => outputs[task] = output,
                        Err(error) if cause.is_some() || error.is::<Stopped>() => {}
                        Err(error) => {
                            cause = Some(error);
                            self.job.supervisor.stop();
                        }
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return cause.map_or(Ok(outputs), Err),
            }
            if shown.elapsed() >= observer.progress_interval() {
                let share = |task: usize| f64::from(shares[task].load(Relaxed)) / f64::from(WHOLE);
                observer.on_progress(&Progress {
                    phase: T::PHASE,
                    share: numbers.clone().map(share).sum::<f64>() / numbers.len() as f64,
                    finished: numbers.len() - left,
                    bytes: numbers.clone().map(|task| share(task) * tasks.size(task) as f64).sum(),
                    elapsed: started.elapsed(),
                    counters: &self.total,
                });
                shown = Instant::now();
            }
        }
    }

    /// Records a finished task. An error ends the job.
    fn accept<T>(
        &mut self,
        mut stats: TaskStats,
        result: Result<T>,
        count: usize,
    ) -> Result<Option<T>> {
        let accepted = match result {
            Ok(output) => self.add_success(&mut stats).map(|()| Some(output)),
            Err(error) if error.is::<Stopped>() => Err(error),
            Err(error) => self.tolerate_or_fail(&stats, &error, count).map(|()| None),
        };
        self.tasks.push(stats);
        accepted
    }

    fn add_success(&mut self, stats: &mut TaskStats) -> Result<()> {
        let [earlier @ .., attempt] = &mut stats.attempts[..] else { return Ok(()) };
        if let Some(failed) = earlier.first() {
            let message = format!(
                "{} failed and a retry succeeded, so the task is flaky; see why with streamrun \
                 job -logs {} {0}",
                failed.id, self.job.id
            );
            self.job.spec.notices.warn(Topic::RetriedTask, message);
        }
        self.log_bytes += attempt.log.len();
        if self.log_bytes > KEPT_LOGS && !attempt.log.is_empty() {
            attempt.log = "[left out: the job's logs passed 16 MiB]\n".to_owned();
        }
        for (group, name, amount) in attempt.counters.iter() {
            self.total.add_reported(group, name, amount, &self.job.spec.notices);
        }
        let over = |error| {
            let mut over = Diagnostic::of(&error);
            over.message += "\nEach task fits the limit, but not the job's total. Hadoop would \
                             report no counter at all.";
            Error::new(over)
        };
        self.total.check(&self.job.spec.site_limits).map_err(over)
    }

    fn tolerate_or_fail(&mut self, stats: &TaskStats, error: &Error, count: usize) -> Result<()> {
        let (id, spec) = (&stats.id, self.job.spec);
        self.failed += 1;
        if self.failed * 100 <= spec.rules(stats.phase()).tolerated_percent * count
            && Diagnostic::of(error).policy != RetryPolicy::AbortJob
            && !spec.run_options.replays(stats.phase())
        {
            return Ok(());
        }
        if self.job.supervisor.check().is_ok() {
            self.culprit = Some(id.name);
        }
        let [maps, reduces] = [Phase::Map, Phase::Reduce]
            .map(|phase| if phase == stats.phase() { self.failed } else { 0 });
        Err(anyhow!(
            "Task failed {id}\nJob failed as tasks failed. failedMaps:{maps} \
             failedReduces:{reduces} killedMaps:0 killedReduces: 0"
        ))
    }
}

/// Stops every attempt if `result` is an error, so that joining the workers cannot hang.
fn stop_on_error<T>(job: &Job, result: Result<T>) -> Result<T> {
    result.inspect_err(|_| job.supervisor.stop())
}

fn run_task<T: Tasks>(job: &Job, tasks: &T, task: usize, share: &AtomicU32) -> Finished<T::Output> {
    let (id, input) =
        (job.id.task(T::PHASE, task), tasks.describe(task).as_deref().map(secrets::mask));
    let mut stats = TaskStats { id, state: State::Running, input, attempts: Vec::new() };
    let progress = |part: f64| {
        share.store((part * f64::from(WHOLE)) as u32, Relaxed);
        job.supervisor.check()
    };
    let is_replayed = job.spec.run_options.replays(T::PHASE);
    let attempts = if is_replayed { 1 } else { job.spec.rules(T::PHASE).attempts };
    let run = |id: AttemptId, selection: Option<&Selection>| {
        let mut attempt = Attempt::new(job, id);
        attempt.selection = selection;
        let work = || threads::catch_panic(|| tasks.attempt(&mut attempt, task, &progress));
        let (result, time) = meter::measure(work);
        attempt.time.driver = time;
        end_attempt(attempt, result)
    };
    let is_searched = job.spec.run_options.replays_as(T::PHASE, ReplayMode::FindRecord);
    let selection = is_searched.then(Selection::all);
    loop {
        let (attempt, result) = run(stats.next_attempt_id(), selection.as_ref());
        if let (Some(all), State::Failed) = (&selection, attempt.state) {
            find_record(job, &attempt, all, &|part| run(attempt.id.clone(), Some(part)).0);
        }
        let is_worth_retrying = attempt.state == State::Failed
            && attempt.failure.as_ref().is_some_and(|failure| failure.policy == RetryPolicy::Retry);
        stats.state = attempt.state;
        stats.attempts.push(attempt);
        if !is_worth_retrying || stats.attempts.len() >= attempts || job.supervisor.check().is_err()
        {
            share.store(WHOLE, Relaxed);
            return (task, stats, result);
        }
        job.observer.on_retry(&stats);
    }
}

/// Commits an attempt whose work has succeeded, and removes what is left of it.
fn end_attempt<T>(mut attempt: Attempt, result: Result<T>) -> (AttemptStats, Result<T>) {
    let result = result
        .and_then(|output| attempt.commit().map(|()| output))
        .map_err(classify_resource_error);
    let state = match &result {
        Ok(_) => State::Succeeded,
        Err(error) if error.is::<Stopped>() => State::Killed,
        Err(_) => State::Failed,
    };
    let failure = result.as_ref().err().map(|error| Diagnostic::of(error).context("Error"));
    (attempt.end(state, failure.map(masked)), result)
}

/// An error in the search is only shown, because the task's own failure is what ends the job.
fn find_record(
    job: &Job,
    failed: &AttemptStats,
    all: &Selection,
    run: &dyn Fn(&Selection) -> AttemptStats,
) {
    let first = all.seen().clone();
    match finding::find(job.spec, failed, first, run, &|| job.supervisor.check()) {
        Ok(finding) => job.observer.on_finding(finding),
        Err(error) if error.is::<Stopped>() => {}
        Err(error) => console::show_error(&error.context("--find-record")),
    }
}
