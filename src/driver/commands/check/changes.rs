//! What a variation changed in a job's records and counters.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;

use crate::driver::base::console;
use crate::driver::commands::compare::{Comparison, Difference};
use crate::driver::commands::trial::{Trial, TrialRunner};
use crate::driver::hadoop::counters::Counters;
use crate::quote;

/// How many differing records or counters are printed.
const SHOWN: usize = 3;

pub struct Changes {
    pub records: Difference,
    /// Each counter that differs, with its value in each run.
    counters: Vec<(String, [i64; 2])>,
    /// Whether the parts differ, in a comparison where the order of the records counts.
    is_reordered: bool,
}

impl Changes {
    pub fn between(runs: [&Trial; 2], runner: &TrialRunner) -> Result<Self> {
        let comparison = Comparison {
            resources: runner.resources,
            check: &runner.interrupt_checker(),
            ignores_rounding: true,
            examples: SHOWN,
        };
        let [first, second] = runs.map(Trial::splits_with_side_files);
        Ok(Self {
            records: comparison.run([&first?, &second?])?,
            counters: compare_counters(&runs.map(|run| run.stats.totals().total.clone())),
            is_reordered: false,
        })
    }

    /// Also requires the records in the same order, and with the same last digits.
    pub fn with_order(self, runs: [&Trial; 2]) -> Result<Self> {
        let [first, second] = runs.map(|run| {
            let mut hasher = DefaultHasher::new();
            run.each_record(&mut |record| {
                record.hash(&mut hasher);
                Ok(())
            })
            .map(|()| hasher.finish())
        });
        Ok(Self { is_reordered: first? != second?, ..self })
    }

    pub fn matter(&self) -> bool {
        self.is_reordered || !self.records.is_empty() || !self.counters.is_empty()
    }

    pub fn evidence(&self) -> String {
        let mut text = String::new();
        if self.is_reordered && self.records.is_empty() {
            text += "  The records come in another order, or their last digits differ.\n";
        }
        for (side, run) in ["as given", "with that change"].into_iter().enumerate() {
            if let count @ 1.. = self.records.unmatched[side] {
                text += &format!("  Records only {run}: {count}\n");
                let copies = (self.records.examples[side].iter())
                    .flat_map(|(record, copies)| (0..*copies).map(move |_| record));
                text.extend(copies.take(SHOWN).map(|record| format!("    {}\n", quote(record))));
            }
        }
        text.extend(self.counters.iter().take(SHOWN).map(|(name, [first, second])| {
            format!(
                "  Counter {}: {first} as given, {second} with that change\n",
                console::printable(name)
            )
        }));
        text
    }
}

/// A counter that never appeared is 0.
fn compare_counters(totals: &[Counters; 2]) -> Vec<(String, [i64; 2])> {
    let names: BTreeSet<_> =
        totals.iter().flat_map(Counters::users).map(|(group, name, _)| (group, name)).collect();
    let values = names.into_iter().map(|(group, name)| {
        (
            format!("{group}/{name}"),
            totals.each_ref().map(|total| total.get(group, name).unwrap_or(0)),
        )
    });
    values.filter(|(_, [first, second])| first != second).collect()
}
