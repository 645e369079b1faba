//! Where the processor time went, and how much memory the tasks needed.

use maud::{Html, html};

use super::bars::{self, Bar};
use super::words::{bytes, duration};
use crate::driver::hadoop::counters::builtin;
use crate::driver::job::stats::JobStats;
use crate::driver::view::processor_use::ProcessorUse;

const PEAKS: [(&str, &str); 2] =
    [("map", "MAP_PHYSICAL_MEMORY_BYTES_MAX"), ("reducer", "REDUCE_PHYSICAL_MEMORY_BYTES_MAX")];

pub fn section(job: &JobStats) -> Html {
    let Some(usage) = ProcessorUse::of(job) else { return html! {} };
    let millis = |seconds: f64| (seconds * 1000.0).round() as i64;
    let parts = usage.parts.iter().map(|&(name, seconds)| Bar::new(name, millis(seconds)));
    html! {
        section #processor {
            h2 { "Processor time, in milliseconds" }
            (bars::table(&Vec::from_iter(parts)))
            p.note {
                "The job used " (duration(millis(usage.seconds))) " of processor time, and kept "
                (format!("{:.1}", usage.cores)) " cores busy on average."
                @for (task, counter) in PEAKS {
                    @if let Some(peak @ 1..) = job.totals().total.get(builtin::TASK, counter) {
                        " The largest " (task) " needed " (bytes(peak)) " of memory."
                    }
                }
            }
        }
    }
}
