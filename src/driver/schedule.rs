//! Runs the tasks of one phase side by side, with retries.
//!
//! Each worker thread takes the next task and sees it through its attempts. The calling thread
//! prints progress. The first failure that ends the job stops every other attempt.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow};

use super::attempt::{Attempt, Job, Reached};
use super::counters::Counters;
use super::failure::Failure;
use super::log;
use super::process::Stopped;
use super::stats::{JobSummary, Phase, State, TaskStats};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// A whole task's progress, in the units in which it is shared.
const WHOLE: u32 = 10_000;
const SHOWN_LOG_LINES: usize = 20;
/// Past this much in all, the logs of attempts that succeeded are dropped.
const KEPT_LOGS: usize = 16 << 20;

/// The work of one phase.
pub trait Tasks: Sync {
    type Output: Send;
    const PHASE: Phase;

    fn count(&self) -> usize;
    fn describe(&self, task: usize) -> Option<String>;
    fn attempt(&self, attempt: &mut Attempt, task: usize, reached: Reached)
    -> Result<Self::Output>;
    /// Hears how many tasks have yet to finish.
    fn set_left(&self, tasks: usize);
}

pub struct Scheduler<'a> {
    job: &'a Job<'a>,
    summary: &'a JobSummary,
    threads: usize,
    pub tasks: Vec<TaskStats>,
    /// Of the successful attempts so far.
    total: Counters,
    log_bytes: usize,
    /// The percentages last printed. None with `--quiet`.
    shown: Option<[u64; 2]>,
}

type Finished<T> = (usize, TaskStats, Result<T>);

impl<'a> Scheduler<'a> {
    pub fn new(job: &'a Job<'a>, summary: &'a JobSummary, threads: usize, quiet: bool) -> Self {
        let shown = (!quiet).then_some([0, 0]).inspect(|_| log::info(" map 0% reduce 0%"));
        Self {
            job,
            summary,
            threads,
            tasks: Vec::new(),
            total: Counters::default(),
            log_bytes: 0,
            shown,
        }
    }

    /// The outputs by task number: none for a task whose failure is tolerated.
    pub fn run<T: Tasks>(&mut self, tasks: &T) -> Result<Vec<Option<T::Output>>> {
        let (count, next, job, summary) =
            (tasks.count(), AtomicUsize::new(0), self.job, self.summary);
        let progress: Vec<_> = (0..count).map(|_| AtomicU32::new(0)).collect();
        let mut outputs: Vec<_> = (0..count).map(|_| None).collect();
        let (mut left, mut failed, mut cause, mut printed) = (count, 0, None, Instant::now());
        tasks.set_left(count);
        std::thread::scope(|scope| {
            let (sender, finished) = channel::<Finished<T::Output>>();
            for sender in std::iter::repeat_n(sender, self.threads.min(count)) {
                let (next, progress) = (&next, &progress);
                scope.spawn(move || {
                    let claim = || {
                        Some(next.fetch_add(1, Relaxed))
                            .filter(|&task| task < count && job.supervisor.check().is_ok())
                    };
                    std::iter::from_fn(claim)
                        .try_for_each(|task| {
                            sender.send(run_task(job, summary, tasks, task, &progress[task]))
                        })
                        .ok()
                });
            }
            loop {
                match finished.recv_timeout(PROGRESS_INTERVAL) {
                    Ok((task, stats, result)) => {
                        left -= 1;
                        tasks.set_left(left);
                        let accepted = self
                            .accept(stats, result, &mut failed, count)
                            .map(|output| outputs[task] = output);
                        cause = cause.take().or(accepted
                            .err()
                            .filter(|error| !error.is::<Stopped>())
                            .inspect(|_| job.supervisor.stop()));
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return,
                }
                if printed.elapsed() >= PROGRESS_INTERVAL {
                    let done: u64 = progress.iter().map(|task| u64::from(task.load(Relaxed))).sum();
                    self.show(T::PHASE, (done * 100 / (u64::from(WHOLE) * count as u64)).min(99));
                    printed = Instant::now();
                }
            }
        });
        self.tasks.sort_by(|a, b| a.id.cmp(&b.id));
        cause.map_or_else(|| job.supervisor.check(), Err)?;
        self.show(T::PHASE, 100);
        Ok(outputs)
    }

    /// Records a finished task. An error ends the job.
    fn accept<T>(
        &mut self,
        mut stats: TaskStats,
        result: Result<T>,
        failed: &mut usize,
        count: usize,
    ) -> Result<Option<T>> {
        let accepted = match result {
            Ok(output) => self.add_success(&mut stats).map(|()| Some(output)),
            Err(error) if error.is::<Stopped>() => Err(error),
            Err(error) => {
                *failed += 1;
                self.judge_failure(&stats, &error, *failed, count).map(|()| None)
            }
        };
        self.tasks.push(stats);
        accepted
    }

    fn add_success(&mut self, stats: &mut TaskStats) -> Result<()> {
        let Some(attempt) = stats.attempts.last_mut() else { return Ok(()) };
        self.log_bytes += attempt.log.len();
        if self.log_bytes > KEPT_LOGS && !attempt.log.is_empty() {
            attempt.log = "[left out: the job's logs passed 16 MiB]\n".to_owned();
        }
        self.total.add_all(&attempt.counters);
        let over = |error| {
            anyhow!(
                "{error}\nEach task fits the limit, but not the job's total. Hadoop would report no counter at all."
            )
        };
        self.total.check(&self.job.spec.site_limits).map_err(over)
    }

    fn judge_failure(
        &self,
        stats: &TaskStats,
        error: &Error,
        failed: usize,
        count: usize,
    ) -> Result<()> {
        let (id, side, story) = (&stats.id, stats.phase.name(), tell(stats));
        if failed * 100 <= self.job.spec.rules(stats.phase).tolerated_percent * count
            && Failure::of(error) != Some(Failure::Refusal)
        {
            log::notice(
                side,
                format!(
                    "{id} failed, so the output lacks its records; mapreduce.{side}.failures.maxpercent allows that\n{story}"
                ),
            );
            return Ok(());
        }
        let [maps, reduces] =
            [Phase::Map, Phase::Reduce].map(|phase| if phase == stats.phase { failed } else { 0 });
        Err(anyhow!(
            "Task failed {id}\nJob failed as tasks failed. failedMaps:{maps} failedReduces:{reduces} killedMaps:0 killedReduces: 0\n{story}"
        ))
    }

    fn show(&mut self, phase: Phase, percent: u64) {
        if let Some(shown) = self.shown.as_mut().filter(|shown| shown[phase as usize] < percent) {
            shown[phase as usize] = percent;
            log::info(format_args!(" map {}% reduce {}%", shown[0], shown[1]));
        }
    }
}

fn run_task<T: Tasks>(
    job: &Job,
    summary: &JobSummary,
    tasks: &T,
    task: usize,
    progress: &AtomicU32,
) -> Finished<T::Output> {
    let id = summary.task_id(T::PHASE, task);
    let mut stats = TaskStats {
        id,
        phase: T::PHASE,
        state: State::Running,
        input: tasks.describe(task),
        attempts: Vec::new(),
    };
    let reached = |share: f64| {
        progress.store((share * f64::from(WHOLE)) as u32, Relaxed);
        job.supervisor.check()
    };
    loop {
        let mut attempt = Attempt::new(job, &stats, task);
        let result = tasks
            .attempt(&mut attempt, task, &reached)
            .and_then(|output| attempt.commit().map(|()| output));
        stats.state = match &result {
            Ok(_) => State::Succeeded,
            Err(error) if error.is::<Stopped>() => State::Killed,
            Err(_) => State::Failed,
        };
        let ended = attempt.end(
            stats.state,
            result.as_ref().err().map_or(String::new(), |error| format!("Error: {error:#}")),
        );
        let is_worth_retrying = stats.state == State::Failed
            && result.as_ref().is_err_and(|error| Failure::of(error).is_none());
        let retries = is_worth_retrying
            && stats.attempts.len() + 1 < job.spec.rules(T::PHASE).attempts
            && job.supervisor.check().is_ok();
        if retries {
            log::info(format_args!(
                "Task Id : {}, Status : FAILED\n{}",
                ended.id,
                ended.diagnostics.lines().next().unwrap_or_default()
            ));
        }
        stats.attempts.push(ended);
        if !retries {
            progress.store(WHOLE, Relaxed);
            return (task, stats, result);
        }
    }
}

/// Why a task's last attempt failed: its input, the cause, and the end of its standard error.
fn tell(task: &TaskStats) -> String {
    let Some(attempt) = task.attempts.last() else { return String::new() };
    let reading = task
        .input
        .as_ref()
        .map_or(String::new(), |input| format!(", reading {}", log::printable(input)));
    let mut story = format!("{} failed{reading}\n{}", attempt.id, attempt.diagnostics);
    let lines: Vec<_> = attempt.log.lines().collect();
    if !lines.is_empty() {
        story += "\nThe end of its standard error:";
    }
    for line in &lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..] {
        story += &format!("\n  | {}", log::printable(line));
    }
    story
}
