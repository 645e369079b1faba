//! The records that each reducer received, and whether one had far more than its share.

use std::cmp::Reverse;

use maud::{Html, html};

use super::bars;
use super::bars::Bar;
use super::words::{number, percent};
use crate::driver::base::ids::Phase;
use crate::driver::base::wording::counted;
use crate::driver::hadoop::counters::builtin;
use crate::driver::job::stats::{JobStats, TaskStats};

/// A skewed partition has at least this many times the mean of the others.
const SKEW: f64 = 2.0;
/// It must also exceed that mean by this many records, because small counts differ by chance.
const LEAST_LEAD: f64 = 100.0;
/// More partitions than this are drawn as columns, above a table of the largest.
const MOST_ROWS: usize = 16;
const LARGEST_ROWS: usize = 5;
const MOST_COLUMNS: usize = 100;

struct Partition {
    number: usize,
    records: i64,
    groups: i64,
}

/// The partitions whose reducers succeeded, by number.
struct Partitions {
    all: Vec<Partition>,
    records: f64,
    groups: f64,
}

pub fn section(job: &JobStats) -> Html {
    let partitions = Partitions::of(job);
    let (all, reduces) = (&partitions.all, job.summary.reduces);
    let Some(largest) = all.iter().min_by_key(|partition| Reverse(partition.records)) else {
        return html! {};
    };
    let empty = all.iter().filter(|partition| partition.records == 0).count();
    html! {
        section #partitions {
            h2 { "Records for each partition" }
            div.card {
                @if partitions.is_skewed(largest) { (partitions.skew(largest)) }
                @if all.len() > MOST_ROWS { (partitions.columns(largest.records)) }
                (partitions.table())
                @if empty > 0 {
                    p.note { (counted(empty, "reducer")) " of " (number(reduces as i64)) " had no records." }
                }
                @if all.len() < reduces {
                    p.note { "Not shown: " (counted(reduces - all.len(), "reducer")) " that did not succeed." }
                }
            }
        }
    }
}

impl Partition {
    fn of(task: &TaskStats) -> Option<Self> {
        let counters = &task.successful_attempt()?.counters;
        Some(Self {
            number: task.id.name.number,
            records: counters.get(builtin::TASK, "REDUCE_INPUT_RECORDS")?,
            groups: counters.get(builtin::TASK, "REDUCE_INPUT_GROUPS").unwrap_or(0),
        })
    }

    fn name(&self) -> String {
        format!("part-{:05}", self.number)
    }
}

impl Partitions {
    fn of(job: &JobStats) -> Self {
        let reducers = job.tasks.iter().filter(|task| task.phase() == Phase::Reduce);
        let all: Vec<_> = reducers.filter_map(Partition::of).collect();
        Self {
            records: all.iter().map(|partition| partition.records as f64).sum(),
            groups: all.iter().map(|partition| partition.groups as f64).sum(),
            all,
        }
    }

    fn mean_of_others(&self, total: f64, own: i64) -> f64 {
        (total - own as f64) / (self.all.len() - 1) as f64
    }

    fn is_skewed(&self, partition: &Partition) -> bool {
        let others = self.mean_of_others(self.records, partition.records);
        self.all.len() > 1 && partition.records as f64 >= (SKEW * others).max(others + LEAST_LEAD)
    }

    fn skew(&self, largest: &Partition) -> Html {
        let ratio = largest.records as f64 / self.mean_of_others(self.records, largest.records);
        let groups = self.mean_of_others(self.groups, largest.groups);
        let has_more_keys = largest.groups as f64 >= (SKEW * groups).max(groups + LEAST_LEAD);
        html! {
            p.warning {
                strong { "Skew: " } (largest.name()) " has "
                (format!("{:.0}%", 100.0 * largest.records as f64 / self.records)) " of the records"
                @if ratio.is_finite() { ", " (format!("{ratio:.1}")) " times the mean of the others" }
                ", under " (counted(largest.groups.max(0) as usize, "key")) ". "
                @if has_more_keys {
                    "The partitioner sends it too many keys: partition on more of the key."
                } @else {
                    "A few keys are heavy: add a combiner, or split those keys."
                }
            }
        }
    }

    fn table(&self) -> Html {
        let mut shown: Vec<_> = self.all.iter().collect();
        if shown.len() > MOST_ROWS {
            shown.sort_by_key(|partition| Reverse(partition.records));
            shown.truncate(LARGEST_ROWS);
        }
        let bar = |partition: &Partition| Bar {
            stands_out: self.is_skewed(partition),
            ..Bar::new(&partition.name(), partition.records)
        };
        bars::table(&Vec::from_iter(shown.into_iter().map(bar)))
    }

    /// Where partitions share a column it shows the largest, so that no peak is averaged away.
    fn columns(&self, most: i64) -> Html {
        let each = self.all.len().div_ceil(MOST_COLUMNS);
        let peaks = self.all.chunks(each).filter_map(|run| run.iter().max_by_key(|p| p.records));
        html! {
            div.peaks role="img" aria-label="Records by partition number" {
                @for peak in peaks {
                    div.bar.out[self.is_skewed(peak)]
                        style={ "height:" (percent(peak.records as f64, most as f64)) }
                        title={ (peak.name()) ": " (number(peak.records)) } {}
                }
            }
            p.note {
                (counted(self.all.len(), "partition")) " in order"
                @if each > 1 { ", each column the largest of " (each) }
                ". The mean is " (number((self.records / self.all.len() as f64).round() as i64))
                ", and these are the largest:"
            }
        }
    }
}
