//! Counters: their values, Hadoop's limits on them, and the lines that tasks report them in.

pub mod builtin;
mod names;
mod task_log;
mod task_stderr;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub use self::task_stderr::{ReportRules, TaskStderr};
use super::conf::Conf;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::java;
use crate::driver::base::notices::{Notices, Topic};
use crate::properties::{MAX_COUNTER_GROUPS, MAX_COUNTER_NAME, MAX_COUNTERS, MAX_GROUP_NAME};

/// A job gets a notice when it reaches this percentage of a limit.
const NEAR_PERCENT: usize = 85;
const CURE: &str = "write names that come from the data as records, and count the largest with \
                    sum-reduce --counters GROUP --top N";

/// Values by group id and counter id.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Counters(BTreeMap<String, BTreeMap<String, i64>>);

impl Counters {
    /// Adds to a counter, wrapping at 64 bits as Java's `long` does. An amount of 0 creates it.
    pub fn add(&mut self, group: &str, name: &str, amount: i64) {
        match self.0.get_mut(group).and_then(|names| names.get_mut(name)) {
            Some(peak) if group == builtin::TASK && name.ends_with("_MAX") => {
                *peak = amount.max(*peak)
            }
            Some(total) => *total = total.wrapping_add(amount),
            None => {
                self.0.entry(group.to_owned()).or_default().insert(name.to_owned(), amount);
            }
        }
    }

    /// Adds an amount that a task reported, and warns if the counter wraps.
    pub fn add_reported(&mut self, group: &str, name: &str, amount: i64, notices: &Notices) {
        if self.get(group, name).is_some_and(|total| total.checked_add(amount).is_none()) {
            let message = format!(
                "the counter {name:?} passed 64 bits and wrapped round, as on Hadoop; count in \
                 larger units"
            );
            notices.warn(Topic::WrappedCounter, message);
        }
        self.add(group, name, amount);
    }

    pub fn add_all(&mut self, other: &Self) {
        for (group, name, amount) in other.iter() {
            self.add(group, name, amount);
        }
    }

    pub fn get(&self, group: &str, name: &str) -> Option<i64> {
        self.0.get(group)?.get(name).copied()
    }

    /// The sum of a group, if it exists.
    pub fn sum(&self, group: &str) -> Option<i128> {
        Some(self.0.get(group)?.values().map(|&value| i128::from(value)).sum())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.0.iter().flat_map(|(group, names)| {
            names.iter().map(move |(name, &value)| (&**group, &**name, value))
        })
    }

    /// Groups and their counters, in the order in which Hadoop prints them.
    pub fn in_order(&self) -> Vec<(&str, Vec<(&str, i64)>)> {
        let rank = |group| builtin::framework_rank(group).unwrap_or(usize::MAX);
        let mut groups = Vec::new();
        for (id, names) in &self.0 {
            let framework = builtin::framework_rank(id).map(|rank| &builtin::GROUPS[rank]);
            let place = |name| framework.and_then(|group| group.place(name));
            let mut counters: Vec<_> =
                names.iter().map(|(name, &value)| (&**name, value)).collect();
            counters.sort_by(|a, b| {
                place(a.0).cmp(&place(b.0)).then_with(|| java::utf16_order(a.0, b.0))
            });
            groups.push((&**id, counters));
        }
        groups.sort_by(|a, b| rank(a.0).cmp(&rank(b.0)).then_with(|| java::utf16_order(a.0, b.0)));
        groups
    }

    /// The counters that tasks report in groups of their own.
    pub fn users(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.iter().filter(|(group, ..)| builtin::group(group).is_none())
    }

    /// The groups that count toward the limits, and their sizes.
    fn limited(&self) -> impl Iterator<Item = (&str, usize)> {
        let groups = self.0.iter().filter(|(group, _)| builtin::framework_rank(group).is_none());
        groups.map(|(group, names)| (&**group, names.len()))
    }

    fn largest_group(&self) -> (&str, usize) {
        let users = self.limited().filter(|(group, _)| builtin::group(group).is_none());
        users.max_by_key(|&(_, size)| size).unwrap_or_default()
    }

    pub fn mention_near_limit(&self, limits: &Limits, notices: &Notices) {
        let (counters, groups) =
            (self.limited().map(|(_, size)| size).sum(), self.limited().count());
        let (group, size) = self.largest_group();
        for (what, count, limit) in
            [("counters", counters, limits.counters), ("counter groups", groups, limits.groups)]
        {
            if count * 100 >= limit.saturating_mul(NEAR_PERCENT) {
                let message = format!(
                    "the job has {count} {what} of the {limit} that a cluster allows, {size} \
                     counters in {group:?}, so more data may fail it; {CURE}"
                );
                notices.warn(Topic::CounterLimit, message);
            }
        }
    }

    /// Fails with Hadoop's message if there are too many counters or groups.
    pub fn check(&self, limits: &Limits) -> Result<()> {
        if self.limited().map(|(_, size)| size).sum::<usize>() > limits.counters {
            let (group, size) = self.largest_group();
            bail!(
                diagnostic!(
                    "Too many counters: {} max={}\nThe group {group:?} had {size} of them, and up \
                     to 8 are Hadoop's own.",
                    limits.counters + 1,
                    limits.counters
                )
                .hint(format!(
                    "{CURE}. Only the cluster's own setting raises the limit; imitate that with \
                     --site mapreduce.job.counters.max=N"
                ))
            );
        } else if self.limited().count() > limits.groups {
            bail!(
                diagnostic!("Too many counter groups: {} max={}", limits.groups + 1, limits.groups)
                    .hint(
                        "use fewer groups; up to 3 are Hadoop's own. To imitate a cluster with a \
                         higher limit, give --site mapreduce.job.counters.groups.max=N"
                    )
            );
        }
        Ok(())
    }
}

/// The client's `Counters: N` block.
impl fmt::Display for Counters {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Counters: {}", self.iter().count())?;
        for (group, counters) in self.in_order() {
            write!(formatter, "\n\t{}", builtin::group_display(group))?;
            for (name, value) in counters {
                write!(formatter, "\n\t\t{}={value}", builtin::counter_display(group, name))?;
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub struct Limits {
    counters: usize,
    groups: usize,
    name_length: usize,
    group_length: usize,
}

impl Limits {
    /// Takes for each limit the lowest value that any of `confs` sets.
    pub fn new(confs: &[&Conf]) -> Result<Self> {
        let lowest = |name: &str| {
            confs.iter().try_fold(usize::MAX, |lowest, conf| {
                conf.count(name).map(|limit| limit.min(lowest))
            })
        };
        Ok(Self {
            counters: lowest(MAX_COUNTERS)?,
            groups: lowest(MAX_COUNTER_GROUPS)?,
            name_length: lowest(MAX_COUNTER_NAME)?,
            group_length: lowest(MAX_GROUP_NAME)?,
        })
    }

    /// Whether this allows more counters or more groups than `other`.
    pub fn passes(&self, other: &Self) -> bool {
        self.counters > other.counters || self.groups > other.groups
    }

    pub fn with_counts(self, counters: usize, groups: usize) -> Self {
        Self { counters, groups, ..self }
    }

    /// The ids under which Hadoop files a counter. A name over its limit is cut to the limit
    /// minus one.
    pub fn ids(&self, group: &str, name: &str) -> (String, String) {
        let cut = |text: &str, limit: usize| {
            if text.encode_utf16().count() > limit {
                java::cut(text, limit.saturating_sub(1))
            } else {
                text.to_owned()
            }
        };
        (cut(builtin::current_id(group), self.group_length), cut(name, self.name_length))
    }
}
