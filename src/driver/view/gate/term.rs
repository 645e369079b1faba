//! Finds the counter that a term of a check names, and suggests others if there is none.

use anyhow::{Result, bail};

use crate::driver::base::console;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::wording::near_miss;
use crate::driver::hadoop::counters::{Counters, builtin};
use crate::driver::view::counter_names::{counter_id, group_id};

/// How many counters a message lists.
const MOST_LISTED: usize = 120;

#[derive(Clone)]
pub enum Counter {
    Bare(String),
    InGroup(String, String),
    WholeGroup(String),
}

impl Counter {
    /// Returns `None` if there is no such counter or group.
    pub fn value(&self, counters: &Counters) -> Result<Option<i128>> {
        let name = match self {
            Self::InGroup(group, name) => {
                return Ok(look_up(counters, &group_id(counters, group), name));
            }
            Self::WholeGroup(group) => return Ok(counters.sum(&group_id(counters, group))),
            Self::Bare(name) => name,
        };
        let knows_name =
            |group: &&builtin::Group| group.place(&counter_id(group.id, name)).is_some();
        if let Some(group) = builtin::GROUPS.iter().find(knows_name) {
            return Ok(look_up(counters, group.id, name));
        }
        match counters.iter().filter(|(_, known, _)| known == name).collect::<Vec<_>>()[..] {
            [] => Ok(None),
            [(.., value)] => Ok(Some(value.into())),
            [(first, ..), (second, ..), ..] => {
                bail!(
                    diagnostic!("{name:?} is in the groups {first:?} and {second:?}")
                        .hint("write GROUP/NAME")
                )
            }
        }
    }

    /// The term that this one is most likely a misspelling of.
    pub fn near_miss(&self, counters: &Counters) -> Option<String> {
        let groups = || counters.iter().map(|(group, ..)| short_name(group).to_owned());
        let near_group = |given| near_miss(given, groups()).map(|group| term(&group, None));
        match self {
            Self::WholeGroup(group) => near_group(group),
            Self::InGroup(group, name) => near_miss(
                &term(group, Some(name)),
                counters.iter().map(|(group, name, _)| term(group, Some(name))),
            ),
            Self::Bare(name) => near_miss(name, counters.iter().map(|(_, name, _)| quoted(name)))
                .or_else(|| near_group(name)),
        }
    }
}

fn look_up(counters: &Counters, group: &str, given: &str) -> Option<i128> {
    let name = counter_id(group, given);
    // Hadoop leaves out the counts of failed and killed attempts when there are none.
    let is_left_out = group == builtin::JOB
        && name.starts_with("NUM_")
        && builtin::allows(group, &name)
        && counters.sum(group).is_some();
    counters.get(group, &name).map(i128::from).or(is_left_out.then_some(0))
}

/// The counters that exist, a group on each line, with the tasks' own groups first.
pub fn existing(counters: &Counters) -> String {
    let mut groups = counters.in_order();
    if groups.is_empty() {
        return "There are no counters at all.".to_owned();
    }
    groups.sort_by_key(|(id, _)| builtin::group(id).is_some());
    let (mut text, mut room) = ("These groups and counters exist:".to_owned(), MOST_LISTED);
    for (id, names) in groups {
        let mut shown = Vec::from_iter(names.iter().take(room).map(|(name, _)| quoted(name)));
        room -= shown.len();
        if shown.len() < names.len() {
            shown.push(format!("{} not shown", names.len() - shown.len()));
        }
        let line = format!("  {}: {}", quoted(short_name(id)), shown.join(", "));
        text += &format!("\n{}", console::printable(&line));
    }
    text
}

/// The last word of a built-in group's id stands for the group.
fn short_name(group: &str) -> &str {
    builtin::group(group).and_then(|_| group.rsplit('.').next()).unwrap_or(group)
}

/// How a check spells a counter, or a whole group.
fn term(group: &str, name: Option<&str>) -> String {
    format!("{}/{}", quoted(short_name(group)), name.map_or("*".to_owned(), quoted))
}

fn quoted(name: &str) -> String {
    let is_plain = !name.contains(['/', '<', '>', '=', '!', '%', '"'])
        && !name.starts_with([' ', '*', '\''])
        && !name.ends_with([' ', '?']);
    match (is_plain, name.contains('"')) {
        (true, _) => name.to_owned(),
        (false, true) => format!("'{name}'"),
        (false, false) => format!("\"{name}\""),
    }
}
