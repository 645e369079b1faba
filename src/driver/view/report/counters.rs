//! The user's counters as charts, and Hadoop's own as tables.

use std::cmp::Reverse;

use maud::{Html, html};

use super::bars;
use super::bars::Bar;
use super::words::number;
use crate::driver::base::console::printable;
use crate::driver::base::wording::counted;
use crate::driver::hadoop::counters::{Counters, builtin};
use crate::driver::job::stats::Totals;

/// A larger group charts only its largest counters, and folds the others away.
const MOST_BARS: usize = 32;

/// The records at each stage, in the order in which they flow.
const FLOW: [&str; 6] = [
    "MAP_INPUT_RECORDS",
    "MAP_OUTPUT_RECORDS",
    "COMBINE_OUTPUT_RECORDS",
    "REDUCE_INPUT_RECORDS",
    "REDUCE_INPUT_GROUPS",
    "REDUCE_OUTPUT_RECORDS",
];

pub fn users(counters: &Counters) -> Html {
    let mut groups = counters.in_order();
    groups.retain(|(id, _)| builtin::group(id).is_none());
    html! {
        @if !groups.is_empty() {
            section #counters {
                h2 { "Counters" }
                div.packed { @for (id, counters) in groups { (users_group(id, counters)) } }
            }
        }
    }
}

fn users_group(id: &str, mut counters: Vec<(&str, i64)>) -> Html {
    if counters.len() > MOST_BARS {
        counters.sort_by_key(|(_, value)| Reverse(value.unsigned_abs()));
    }
    let (charted, rest) = counters.split_at(counters.len().min(MOST_BARS));
    let bars = Vec::from_iter(charted.iter().map(|&(name, value)| Bar::new(name, value)));
    html! {
        div.card {
            h3 { (printable(id)) }
            @if bars.iter().any(|bar| bar.value != 0) {
                (bars::table(&bars))
            } @else {
                p.note { "All at 0: " (Vec::from_iter(bars.into_iter().map(|bar| bar.name)).join(", ")) }
            }
            @if !rest.is_empty() {
                details {
                    summary { (counted(rest.len(), "smaller counter")) }
                    table {
                        @for &(name, value) in rest {
                            tr { th { (printable(name)) } td.number { (number(value)) } }
                        }
                    }
                }
            }
        }
    }
}

pub fn flow(counters: &Counters) -> Html {
    let get = |name| counters.get(builtin::TASK, name);
    let has_combiner = get("COMBINE_INPUT_RECORDS").is_some_and(|records| records > 0);
    let stages = FLOW.into_iter().filter(|name| has_combiner || !name.starts_with("COMBINE"));
    let bar = |name| Some(Bar::new(&builtin::counter_display(builtin::TASK, name), get(name)?));
    let bars: Vec<_> = stages.filter_map(bar).collect();
    html! {
        @if !bars.is_empty() {
            section #flow { h2 { "Records at each stage" } div.card { (bars::table(&bars)) } }
        }
    }
}

pub fn built_in(totals: &Totals) -> Html {
    let mut groups = totals.total.in_order();
    groups.retain(|(id, _)| builtin::group(id).is_some());
    html! {
        @if !groups.is_empty() {
            section #hadoop {
                h2 { "Hadoop's counters" }
                div.packed { @for (id, counters) in groups { (built_in_group(id, &counters, totals)) } }
            }
        }
    }
}

fn built_in_group(id: &str, counters: &[(&str, i64)], totals: &Totals) -> Html {
    let has_group = |phase: &Counters| phase.iter().any(|(group, ..)| group == id);
    let phases = totals.by_phase.as_ref().filter(|phases| phases.iter().all(has_group));
    html! {
        div.card {
            h3 { (builtin::group_display(id).trim_end()) }
            table {
                @if phases.is_some() {
                    tr.heading {
                        td {}
                        th.number.wide { "Map" }
                        th.number.wide { "Reduce" }
                        th.number { "Total" }
                    }
                }
                @for &(name, total) in counters {
                    tr {
                        th scope="row" { (printable(&builtin::counter_display(id, name))) }
                        @for phase in phases.into_iter().flatten() {
                            td.number.wide { (phase.get(id, name).map(number).unwrap_or_default()) }
                        }
                        td.number { (number(total)) }
                    }
                }
            }
        }
    }
}
