//! Counters from text: the `reporter:` lines of a shell pipe, or a Hadoop client's log.

use std::io::Read;

use anyhow::{Context, Result, bail};
use bstr::ByteSlice;

use super::counter_names::counter_id;
use super::gate::CHECK_FAILED;
use crate::driver::base::console;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::ids::JobId;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::format::record::LineStream;
use crate::driver::hadoop::conf::Conf;
use crate::driver::hadoop::counters::{Counters, Limits, ReportRules, TaskStderr, builtin};
use crate::driver::job::stats::{State, Totals};
use crate::protocol::BOM;

pub const LONGEST_LINE: usize = 1 << 20;
const NO_BREAK_SPACE: char = '\u{a0}';
/// What Hadoop's client, its launcher or the shell prints when a command ends with no job.
const LAUNCH_FAILURES: [&str; 9] = [
    "ERROR streaming.StreamJob:",
    "Streaming Command Failed!",
    "Try -help for more information",
    "Exception in thread \"main\"",
    "JAR does not exist",
    "Not a valid JAR",
    "ERROR: JAVA_HOME",
    "hadoop: command not found",
    "mapred: command not found",
];

pub fn read(text: &mut dyn Read, conf: &Conf) -> Result<Totals> {
    // Hadoop's limits do not apply to a pipe. These higher ones only bound the memory.
    let limits = Limits::new(&[conf])?;
    let rules = ReportRules::new(conf, limits.with_counts(100_000, 1000))?;
    let mut client = ClientLog { notices: conf.notices().clone(), ..ClientLog::default() };
    let (mut reports, mut stream) = (TaskStderr::new(&rules), LineStream::default());
    while !stream.ended {
        let mut lines = stream.read(text, LONGEST_LINE)?;
        if client.line == 0 {
            lines = lines.strip_prefix(BOM).unwrap_or(lines);
        }
        reports.read(lines)?;
        for line in lines.lines() {
            client.line += 1;
            if !line.starts_with(b"reporter:") {
                client
                    .read_line(&String::from_utf8_lossy(line))
                    .with_context(|| format!("line {}", client.line))?;
            }
        }
    }
    let total = std::mem::take(reports.counters());
    let is_client_log = client.totals.id.is_some() || client.block.is_some();
    if let Some((number, line)) = &client.launch_failure
        && (is_client_log || total.iter().next().is_none())
    {
        bail!(
            diagnostic!(
                "there are no counters, because the last job never started or never ended; line \
                 {number} says {line}"
            )
            .hint("fix that error, and run the job again")
        );
    } else if is_client_log {
        return client.finish();
    }
    reports.mention_dropped_line();
    if let Err(error) = total.check(&limits) {
        conf.notices().warn(
            Topic::CounterLimit,
            Diagnostic::of(&error).context("a cluster would fail this job").render(),
        );
    }
    // The pipe's other lines are shown, because they may say why a task failed.
    reports.log.text().lines().for_each(|line| console::bare(console::printable(line)));
    Ok(Totals { total, ..Totals::default() })
}

fn with_plain_spaces(text: &str) -> String {
    text.replace(NO_BREAK_SPACE, " ")
}

fn is_launch_failure(line: &str) -> bool {
    // These are the only errors that the driver logs after a job has succeeded.
    let follows_job =
        |error: &str| error.starts_with(CHECK_FAILED) || error.starts_with("cannot write");
    match line.split_once("ERROR streamrun: ") {
        Some((_, error)) => !follows_job(error),
        None => !line.starts_with("  | ") && LAUNCH_FAILURES.iter().any(|text| line.contains(text)),
    }
}

/// Reads a Hadoop client's log line by line, and keeps the state and counters of its last job.
#[derive(Default)]
pub struct ClientLog {
    notices: Notices,
    totals: Totals,
    line: usize,
    block: Option<Block>,
    /// The number and text of the first line since the last job that reports a failed launch.
    launch_failure: Option<(usize, String)>,
}

/// The block of counters that follows `Counters: N`.
struct Block {
    left: usize,
    group: String,
}

impl ClientLog {
    pub fn state(&self) -> Option<State> {
        self.totals.state
    }

    pub fn is_in_block(&self) -> bool {
        self.block.as_ref().is_some_and(|block| block.left > 0)
    }

    pub fn read_line(&mut self, line: &str) -> Result<()> {
        if self.is_in_block() {
            return self.read_block_line(line);
        }
        let has_failed = matches!(self.totals.state, Some(State::Failed | State::Killed));
        if self.launch_failure.is_none() && !has_failed && is_launch_failure(line) {
            self.launch_failure = Some((self.line, crate::quote(line.as_bytes())));
        }
        let words: Vec<_> = line.split_whitespace().collect();
        match words[..] {
            [.., "Running", "job:", id] | ["Job:", id] if let Some(id) = JobId::parse(id) => {
                self.start_job(id)
            }
            [.., "Job", id, "completed", "successfully"] => self.end_job(id, State::Succeeded),
            ["Job", "state:", "SUCCEEDED"] => self.totals.state = Some(State::Succeeded),
            ["Job", "state:", "FAILED"] => self.totals.state = Some(State::Failed),
            ["Job", "state:", "KILLED"] => self.totals.state = Some(State::Killed),
            [.., "Counters:", count] if words[0] != "|" => {
                let Ok(left) = count.parse() else { return Ok(()) };
                self.totals.total = Counters::default();
                self.block = Some(Block { left, group: String::new() });
            }
            _ => {
                let failure = words
                    .windows(6)
                    .find(|words| matches!(words, ["Job", _, "failed", "with", "state", _]));
                if let Some(words) = failure {
                    self.end_job(
                        words[1],
                        if words[5] == "KILLED" { State::Killed } else { State::Failed },
                    );
                }
            }
        }
        Ok(())
    }

    fn start_job(&mut self, id: JobId) {
        if self.totals.id.as_ref().is_some_and(|earlier| *earlier != id) {
            self.notices.warn(
                Topic::SeveralJobsInLog,
                "the log holds several jobs, and the last one is read",
            );
            (self.totals, self.block) = (Totals::default(), None);
        }
        (self.totals.id, self.launch_failure) = (Some(id), None);
    }

    fn end_job(&mut self, id: &str, state: State) {
        if let Some(id) = JobId::parse(id) {
            self.start_job(id);
            self.totals.state = Some(state);
        }
    }

    /// A log that was pasted from a web page or a mail may have spaces for its tabs, and
    /// non-breaking spaces for its spaces.
    fn read_block_line(&mut self, line: &str) -> Result<()> {
        let Some(block) = self.block.as_mut().filter(|_| !line.is_empty()) else { return Ok(()) };
        // A user's name may really hold a non-breaking space, so it is changed only if the
        // indentation shows that the line was pasted. A built-in name never holds one.
        let is_pasted = line.chars().take_while(|c| c.is_whitespace()).any(|c| c == NO_BREAK_SPACE);
        let line = &if is_pasted { with_plain_spaces(line) } else { line.to_owned() };
        let (text, may_be_counter) = match (line.strip_prefix("\t\t"), line.strip_prefix('\t')) {
            (Some(text), _) => (text, true),
            (_, Some(text)) => (text, false),
            _ if line.starts_with(' ') => (line.trim_ascii_start(), true),
            _ => bail!(
                diagnostic!("the block of counters breaks off with {} still to come", block.left)
                    .hint("give the whole log, with its indentation")
            ),
        };
        let counter = text
            .rsplit_once('=')
            .and_then(|(name, value)| Some((name, value.trim().parse().ok()?)));
        if let Some((name, value)) = counter.filter(|_| may_be_counter) {
            let is_built_in = builtin::group(&block.group).is_some();
            let name = if is_built_in { with_plain_spaces(name) } else { name.to_owned() };
            self.totals.total.add(&block.group, &counter_id(&block.group, &name), value);
            block.left -= 1;
            return Ok(());
        }
        // A user's group that has a built-in's display name comes after the built-in.
        let is_new =
            |group: &&builtin::Group| self.totals.total.iter().all(|(id, ..)| id != group.id);
        let built_in = builtin::GROUPS
            .iter()
            .filter(is_new)
            .find(|group| group.display.trim_end() == with_plain_spaces(text).trim_end());
        built_in.map_or(text, |group| group.id).clone_into(&mut block.group);
        Ok(())
    }

    pub fn finish(self) -> Result<Totals> {
        match (self.block, self.totals.state) {
            (Some(Block { left: 0, .. }), _) | (None, Some(State::Failed | State::Killed)) => {
                Ok(self.totals)
            }
            (Some(Block { left, .. }), _) => {
                bail!(
                    diagnostic!("the log ends with {left} counters still to come")
                        .hint("give the whole log")
                )
            }
            (None, _) => bail!(diagnostic!("the log has no block of counters").hint(
                "Hadoop prints none before the job ends, or when the total passes \
                 mapreduce.job.counters.max; nor does streamrun --quiet"
            )),
        }
    }
}
