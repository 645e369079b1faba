//! Sends the table's totals as records or as counters.

use super::arguments::Arguments;
use super::distinct::DistinctRecords;
use super::table::SumTable;
use crate::hint::Hinted;
use crate::jobs::common::counter_names;
use crate::properties::MAP_OUTPUT_SEPARATOR;
use crate::{CounterGroup, Field, Output, Result, Task, quote};

pub enum Emitter {
    Records,
    Distinct(DistinctRecords),
    Counters {
        /// A counter group for each column.
        groups: Vec<CounterGroup>,
        limit: Option<usize>,
    },
}

impl Emitter {
    /// `counts` says whether the first column is the count.
    pub fn new(task: &Task, arguments: &Arguments, counts: bool) -> Result<Self> {
        if !arguments.counters {
            // Only a tab is escaped in a key, so any other separator could cut one short.
            return match task.config.get(MAP_OUTPUT_SEPARATOR) {
                None | Some("\t") => {
                    Ok(DistinctRecords::new(arguments).map_or(Self::Records, Self::Distinct))
                }
                Some(_) => Err(Hinted::new(
                    format!("the job sets {MAP_OUTPUT_SEPARATOR}"),
                    "leave it at a tab",
                )
                .into()),
            };
        }
        let by = Vec::from_iter(arguments.by.iter().map(|term| &*term.text)).join("|");
        let sums = arguments.sum.iter().map(|field| match &*by {
            "" => field.clone(),
            by => format!("{field} by {by}"),
        });
        let count = counts.then(|| if by.is_empty() { "Records".to_owned() } else { by.clone() });
        let groups = count.into_iter().chain(sums).map(|name| task.counter_group(name)).collect();
        Ok(Self::Counters { groups, limit: counter_names::limit(&task.config)? })
    }

    /// Fails as soon as this task alone would take the job past its limit.
    pub fn check_room(&self, table: &SumTable) -> Result {
        match self {
            Self::Counters { groups, limit: Some(limit) }
                if table.keys() * groups.len() > *limit =>
            {
                let problem = format!("the keys need more than the job's {limit} counters");
                let hint = "leave out --counters, and use -reducer 'sum-reduce --counters GROUP --top 100'";
                Err(Hinted::new(problem, hint).into())
            }
            _ => Ok(()),
        }
    }

    pub fn drain(&self, table: &mut SumTable, output: &mut Output) -> Result {
        let groups = match self {
            Self::Records => return table.drain(|key, sums| Ok(output.emit(key, sums)?)),
            Self::Distinct(records) => {
                return table.drain(|entry, sums| {
                    let (key, value) = records.of_entry(entry, sums);
                    Ok(output.emit(key, value)?)
                });
            }
            Self::Counters { groups, .. } => groups,
        };
        table.drain(|key, sums| {
            let mut text = Vec::new();
            key.write_to(&mut text, b"");
            let name = counter_names::of_key(&text, None);
            for (group, sum) in groups.iter().zip(sums.iter()) {
                let sum = sum.rounded().0.try_into().map_err(|_| {
                    let hint = "leave out --counters, and use -reducer sum-reduce";
                    Hinted::new(
                        format!("the sum of {} is too large for a counter", quote(&text)),
                        hint,
                    )
                })?;
                group.add(&name, sum)?;
            }
            Ok(())
        })
    }
}
