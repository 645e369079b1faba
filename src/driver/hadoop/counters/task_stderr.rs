//! Reads a task's standard error: counter lines, status lines and its log (`MRErrorThread`).

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hashbrown::HashMap;
use memchr::memmem::Finder;

use super::names::Names;
use super::task_log::TaskLog;
use super::{Counters, Limits, builtin};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::{console, java, secrets};
use crate::driver::hadoop::conf::Conf;
use crate::properties::{MAX_STATUS_LENGTH, STDERR_PREFIX};
use crate::protocol::TAKEN_COUNTER_NAME;
use crate::quote;

const PLAIN_PROGRESS_INTERVAL: Duration = Duration::from_secs(10);
/// Bounds the cache of counter lines. Many spellings can name one counter, so the limit on
/// counters does not bound it.
const MAX_CACHED_LINES: usize = 4096;

/// How the tasks of one job report counters and status.
pub struct ReportRules {
    prefix: String,
    /// What a counter line starts with.
    pub marker: Finder<'static>,
    pub limits: Limits,
    status_length: usize,
    names: Names,
    pub notices: Notices,
}

impl ReportRules {
    pub fn new(conf: &Conf, limits: Limits) -> Result<Self> {
        let prefix = conf.text(STDERR_PREFIX)?;
        Ok(Self {
            marker: Finder::new(&format!("{prefix}counter:")).into_owned(),
            prefix,
            limits,
            names: Names::default(),
            notices: conf.notices().clone(),
            status_length: conf.integer::<u32>(MAX_STATUS_LENGTH)?.unwrap_or_default() as usize,
        })
    }
}

/// What one attempt has reported.
pub struct TaskStderr<'a> {
    rules: &'a ReportRules,
    counters: Counters,
    /// Maps a counter line seen before, up to its last comma, to its index in `pending`.
    cached_lines: HashMap<Vec<u8>, usize>,
    /// Group, name, and an amount that is not yet in `counters`.
    pending: Vec<(String, String, i64)>,
    last_plain_progress: Option<Instant>,
    /// Whether to ignore counter and status lines, as Hadoop does for a reducer with no input.
    pub discard: bool,
    /// The first counter line that was ignored because of `discard`.
    pub first_discarded: Option<String>,
    /// If this is set, the log's lines also go to the driver's standard error, after this label.
    pub echo_label: Option<String>,
    pub status: Option<String>,
    pub log: TaskLog,
    /// The first line that looks like a counter's and that Hadoop drops.
    dropped: Option<String>,
}

impl<'a> TaskStderr<'a> {
    pub fn new(rules: &'a ReportRules) -> Self {
        Self {
            rules,
            counters: Counters::default(),
            discard: false,
            first_discarded: None,
            cached_lines: HashMap::new(),
            pending: Vec::new(),
            last_plain_progress: None,
            echo_label: None,
            status: None,
            log: TaskLog::default(),
            dropped: None,
        }
    }

    pub fn counters(&mut self) -> &mut Counters {
        for (group, name, amount) in self.pending.iter_mut().filter(|(.., amount)| *amount != 0) {
            self.counters.add_reported(group, name, std::mem::take(amount), &self.rules.notices);
        }
        &mut self.counters
    }

    pub fn mention_dropped_line(&self) {
        if let Some(line) = &self.dropped {
            self.rules.notices.warn(
                Topic::DroppedCounter,
                format!("a counter line is dropped, as by Hadoop: {line}"),
            );
        }
    }

    /// Takes lines that end in LF, and says whether they count as progress.
    pub fn read(&mut self, lines: &[u8]) -> Result<bool> {
        let (mut start, mut progress) = (0, false);
        for end in memchr::memchr_iter(b'\n', lines) {
            let line = &lines[start..end];
            start = end + 1;
            progress |= self.add_cached(line).is_some() || self.read_line(line)?;
        }
        Ok(progress)
    }

    /// The fast path for the usual line: a counter seen before, with an amount of plain digits.
    #[inline]
    fn add_cached(&mut self, line: &[u8]) -> Option<()> {
        let (label, amount) = split_plain_amount(line)?;
        let total = &mut self.pending[*self.cached_lines.get(label)?].2;
        *total = total.checked_add(amount)?;
        Some(())
    }

    fn read_line(&mut self, line: &[u8]) -> Result<bool> {
        let Some(report) = line.strip_prefix(self.rules.prefix.as_bytes()) else {
            return Ok(self.read_plain_line(&secrets::mask_bytes(line)));
        };
        let report = java::decode(report);
        if let Some(status) = report.strip_prefix("status:") {
            if self.discard {
                return Ok(false);
            }
            self.status =
                Some(java::cut(&secrets::mask(java::trim(status)), self.rules.status_length));
            return Ok(true);
        }
        let parsed = report.strip_prefix("counter:").ok_or("Cannot parse reporter line".to_owned());
        match parsed.and_then(parse_counter) {
            Ok((.., amount)) if self.discard => {
                self.first_discarded = self
                    .first_discarded
                    .take()
                    .or((amount != 0).then(|| quote(&secrets::mask_bytes(line))));
                Ok(false)
            }
            Ok((group, name, amount)) => {
                let [group, name] = [group, name].map(secrets::mask_counter);
                self.add(line, &group, &name, amount).map(|()| true)
            }
            Err(complaint) => {
                let (complaint, line) = (secrets::mask(&complaint), &*secrets::mask_bytes(line));
                self.log_line(&[complaint.as_bytes(), b": ", line].concat());
                self.dropped.get_or_insert_with(|| {
                    format!(
                        "{}; write {}counter:GROUP,NAME,INTEGER with two commas, no space and a \
                         newline",
                        quote(line),
                        self.rules.prefix
                    )
                });
                Ok(false)
            }
        }
    }

    fn log_line(&mut self, line: &[u8]) {
        self.log.push_line(line);
        if let Some(label) = &self.echo_label {
            console::verbatim(&[label.as_bytes(), line, b"\n"].concat());
        }
    }

    fn read_plain_line(&mut self, line: &[u8]) -> bool {
        self.log_line(line);
        if self.dropped.is_none() && self.rules.marker.find(line).is_some() {
            self.dropped =
                Some(format!("{}; start the line with {}", quote(line), self.rules.prefix));
        }
        let is_due =
            self.last_plain_progress.is_none_or(|last| last.elapsed() > PLAIN_PROGRESS_INTERVAL);
        is_due.then(|| self.last_plain_progress = Some(Instant::now())).is_some()
    }

    fn add(&mut self, line: &[u8], group: &str, name: &str, amount: i64) -> Result<()> {
        let given = (group, name);
        let (group, name) = match name {
            TAKEN_COUNTER_NAME => (builtin::INPUT.to_owned(), "BYTES_READ".to_owned()),
            _ => self.rules.limits.ids(group, name),
        };
        ensure!(
            builtin::allows(&group, &name),
            diagnostic!("Hadoop's group {group} has no counter {name:?}")
                .hint("use a group of your own")
        );
        self.rules.names.inspect(line, given, (&group, &name), &self.rules.notices);
        let is_summed = builtin::framework_rank(&group).is_none();
        if let Some((label, _)) =
            split_plain_amount(line).filter(|_| is_summed && self.pending.len() < MAX_CACHED_LINES)
        {
            self.cached_lines.insert(label.to_vec(), self.pending.len());
            self.pending.push((group.clone(), name.clone(), 0));
        }
        let is_new = self.counters.get(&group, &name).is_none();
        self.counters.add_reported(&group, &name, amount, &self.rules.notices);
        if is_new { self.counters.check(&self.rules.limits) } else { Ok(()) }
    }
}

/// Splits a line into the bytes before its last comma and the amount, if that is plain digits
/// and too short to overflow.
#[inline]
fn split_plain_amount(line: &[u8]) -> Option<(&[u8], i64)> {
    let (mut amount, mut scale) = (0, 1);
    for (at, &byte) in line.iter().enumerate().rev().take(18) {
        match byte {
            b'0'..=b'9' => amount += i64::from(byte - b'0') * scale,
            b',' if scale > 1 => return Some((&line[..at], amount)),
            _ => return None,
        }
        scale *= 10;
    }
    None
}

/// Parses `GROUP,NAME,AMOUNT`. The error is the message that Hadoop logs for a bad line.
fn parse_counter(text: &str) -> Result<(&str, &str, i64), String> {
    match java::trim(text).trim_end_matches(',').split(',').collect::<Vec<_>>()[..] {
        [group, name, amount] => match java::parse_long(amount) {
            Some(amount) => Ok((group, name, amount)),
            None => Err(format!("Cannot parse counter increment '{amount}' from line")),
        },
        _ => Err("Cannot parse counter line".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_agrees_with_parsing_every_line() -> Result<()> {
        let limits = Limits::new(&[&Conf::default()])?.with_counts(usize::MAX, usize::MAX);
        let rules = ReportRules::new(&Conf::default(), limits)?;
        let (mut reports, mut want) = (TaskStderr::new(&rules), Counters::default());
        let mut random = fastrand::Rng::with_seed(15);
        let pieces = ["g", ",", ",", ",1", ",07", " ", "-", "999999999"];
        for _ in 0..50_000 {
            let text: String =
                (0..random.usize(2..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            reports.read(format!("reporter:counter:{text}\n").as_bytes())?;
            if let Ok((group, name, amount)) = parse_counter(&text) {
                want.add(group, name, amount);
            }
        }
        assert!(reports.counters() == &want && want.iter().count() > 50);
        Ok(())
    }
}
