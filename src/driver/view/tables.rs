//! Counters as aligned tables, one for each group.

use crate::driver::base::console;
use crate::driver::base::wording::with_commas;
use crate::driver::hadoop::counters::{Counters, builtin};

pub fn all_tables(counters: &Counters) -> String {
    counters
        .in_order()
        .iter()
        .map(|(id, _)| table(builtin::group_display(id).trim_end(), id, counters))
        .collect()
}

pub fn user_tables(counters: &Counters) -> String {
    let groups = counters.in_order().into_iter().filter(|(id, _)| builtin::group(id).is_none());
    groups.map(|(id, _)| table(id, id, counters)).collect()
}

pub fn table(heading: &str, id: &str, counters: &Counters) -> String {
    let group =
        counters.in_order().into_iter().find(|(group, _)| *group == id).map(|(_, names)| names);
    let row = |(name, value): (&str, i64)| {
        (console::printable(&builtin::counter_display(id, name)), with_commas(value.into()))
    };
    let rows: Vec<_> = group.unwrap_or_default().into_iter().map(row).collect();
    let names = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let values = rows.iter().map(|(_, value)| value.len()).max().unwrap_or(0);
    let lines = rows.iter().map(|(name, value)| format!("  {name:names$}  {value:>values$}\n"));
    [format!("[{}]\n", console::printable(heading))].into_iter().chain(lines).collect()
}
