//! A failed attempt's standard error, which Hadoop's client never prints.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::hadoop::Call;
use crate::driver::base::ids::AttemptId;
use crate::driver::base::{console, secrets};
use crate::driver::job::failure::TaskFailure;

const SHOWN_LINES: usize = 20;
/// Seconds before each try. YARN gathers the logs only once the application master has left,
/// which is five seconds after the job.
const PAUSES: [u64; 7] = [0, 1, 2, 2, 3, 4, 6];
/// The limit for all tries and pauses together.
const TIMEOUT: Duration = Duration::from_secs(20);
/// What a client logs when a daemon is down, before it tries again for minutes.
const NO_SERVER: [&str; 2] = ["Retrying connect to server", "java.net.ConnectException"];

/// The end of the attempt's standard error, or else the commands that get it.
pub fn fetch_failure(attempt: &AttemptId, is_interrupted: impl Fn() -> bool + Sync) -> TaskFailure {
    let job = &attempt.task.job;
    let fetch = Call::new("mapred", ["job", "-logs", &job.to_string(), &attempt.to_string()]);
    console::line(
        "INFO",
        "streamrun",
        format_args!("Fetching the log of {attempt}; Ctrl-C skips it"),
    );
    let (start, is_down, mut last_message) =
        (Instant::now(), AtomicBool::new(false), String::new());
    let must_stop =
        || is_interrupted() || is_down.load(Ordering::Relaxed) || start.elapsed() > TIMEOUT;
    for pause in PAUSES {
        let tenths = (0..pause * 10).take_while(|_| !must_stop());
        tenths.for_each(|_| std::thread::sleep(Duration::from_millis(100)));
        if must_stop() {
            break;
        }
        let mut container = ContainerLog::default();
        let status = fetch.follow_for(TIMEOUT, must_stop, |line| {
            container.read_line(line);
            is_down.store(container.is_down, Ordering::Relaxed);
        });
        if container.has_logs {
            return container.failure(attempt);
        }
        if container.is_down {
            last_message = "the job history server, or another daemon, does not answer".to_owned();
        } else if !container.last_message.is_empty() {
            last_message = container.last_message;
        }
        // There is no point in retrying a command that did not start or that timed out.
        if !status.is_ok_and(|status| !(129..255).contains(&status)) {
            break;
        }
    }
    let application = job.application();
    let all = Call::new("yarn", ["logs", "-applicationId", &application, "-log_files", "stderr"]);
    let reason = if last_message.is_empty() { "" } else { ": " };
    TaskFailure {
        heading: format!(
            "{attempt} failed, and its log cannot be fetched now{reason}{last_message}"
        ),
        hints: vec![fetch.to_string(), all.to_string()],
        ..TaskFailure::default()
    }
}

/// Reads a container's files as `mapred job -logs` prints them:
///
/// ```text
/// LogType:stderr
/// LogLength:6
/// LogContents:
/// oops
///
/// End of LogType:stderr
/// ```
///
/// Hadoop 2.8 and older write `Log Contents:`. The last line may run on into the end mark.
#[derive(Default)]
struct ContainerLog {
    place: Place,
    has_logs: bool,
    is_down: bool,
    /// The last lines. One more is kept than is shown, since Hadoop adds an empty line.
    tail: VecDeque<String>,
    last_message: String,
}

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Outside,
    Header,
    Contents,
}

impl ContainerLog {
    fn read_line(&mut self, line: String) {
        if let Some((last, _)) = line.split_once("End of LogType:") {
            if !last.is_empty() {
                self.read_line(last.to_owned());
            }
            (self.has_logs, self.place) = (true, Place::Outside);
            return;
        }
        match (self.place, &*line) {
            (Place::Outside, "LogType:stderr") => self.place = Place::Header,
            (Place::Header, "LogContents:" | "Log Contents:") => {
                (self.has_logs, self.place) = (true, Place::Contents);
            }
            (_, other) if other.starts_with("LogType:") => {
                (self.has_logs, self.place) = (true, Place::Outside)
            }
            (Place::Contents, _) => {
                if self.tail.len() > SHOWN_LINES {
                    self.tail.pop_front();
                }
                self.tail.push_back(secrets::mask(&line));
            }
            _ if !self.has_logs && NO_SERVER.iter().any(|sign| line.contains(sign)) => {
                self.is_down = true
            }
            _ if line.starts_with(|first: char| first.is_alphabetic()) => {
                self.last_message = secrets::mask(&line)
            }
            _ => {}
        }
    }

    fn failure(mut self, attempt: &AttemptId) -> TaskFailure {
        self.tail.pop_back_if(|last| last.is_empty());
        TaskFailure {
            heading: format!("{attempt} failed"),
            cause: self
                .tail
                .is_empty()
                .then(|| "It wrote nothing on its standard error".to_owned()),
            stderr_tail: self.tail.into(),
            ..TaskFailure::default()
        }
    }
}
