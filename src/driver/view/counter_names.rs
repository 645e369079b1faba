//! From the names that people type to the ids of groups and counters.

use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::wording::near_miss;
use crate::driver::hadoop::counters::{Counters, builtin};

/// A built-in group may be given by its id, the last word of that, or its display name.
pub fn group_id(counters: &Counters, given: &str) -> String {
    let is_meant = |group: &&builtin::Group| {
        group.display.trim_end() == given.trim_end() || group.id.rsplit('.').next() == Some(given)
    };
    let is_users = counters.iter().any(|(group, ..)| group == given);
    let built_in = builtin::GROUPS.iter().find(is_meant).filter(|_| !is_users);
    built_in.map_or(builtin::current_id(given), |group| group.id).to_owned()
}

/// A built-in counter may be given by its id or its display name.
pub fn counter_id(group: &str, given: &str) -> String {
    builtin::group(group).and_then(|group| group.id_of(given)).unwrap_or_else(|| given.to_owned())
}

pub fn warn_of_missing_group(counters: &Counters, id: &str, notices: &Notices) {
    if counters.iter().all(|(group, ..)| group != id) {
        let groups =
            counters.iter().map(|(group, ..)| builtin::group_display(group).trim_end().to_owned());
        if let Some(near) = near_miss(id, groups) {
            notices.warn(
                Topic::UnknownGroup(id.into()),
                format!("there is no counter group {id:?}; did you mean {near:?}?"),
            );
        }
    }
}
