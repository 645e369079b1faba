//! Notices for counters that Hadoop files under another name than their author expects.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use bstr::ByteSlice;

use crate::driver::base::notices::{Notices, Topic};
use crate::protocol::TAKEN_COUNTER_NAME;
use crate::quote;

type Name<'a> = (&'a str, &'a str);

/// For each counter whose name was cut or decoded with loss: the first line that reported it,
/// without the amount.
#[derive(Default)]
pub struct Names(Mutex<HashMap<(String, String), Vec<u8>>>);

impl Names {
    /// Warns of a surprising name. `given` is the group and name in `line`, and `filed` is the
    /// group and name that Hadoop counts it under.
    pub fn inspect(&self, line: &[u8], given: Name, filed: Name, notices: &Notices) {
        let parts = [given.0, given.1];
        if given.1 == TAKEN_COUNTER_NAME {
            let message = format!(
                "Hadoop adds any counter called {TAKEN_COUNTER_NAME} to its own Bytes Read; give \
                 yours another name"
            );
            return notices.warn(Topic::ReservedCounterName, message);
        } else if parts.iter().any(|part| part.starts_with(' ') || part.ends_with(' ')) {
            let message = format!(
                "in {}, a space beside a comma is part of the counter's name, as on Hadoop; leave \
                 it out",
                quote(line)
            );
            notices.warn(Topic::SpaceInCounterName, message);
        }
        if given != filed || parts.iter().any(|part| part.contains(char::REPLACEMENT_CHARACTER)) {
            let label = line.trim_ascii_end().rsplit_once_str(",").map_or(line, |(label, _)| label);
            let mut labels = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            let first = labels
                .entry((filed.0.to_owned(), filed.1.to_owned()))
                .or_insert_with(|| label.to_vec());
            if first != label {
                let message = format!(
                    "different counters are merged into {:?}, as by Hadoop, which cuts names at \
                     63 characters and groups at 127, and replaces invalid UTF-8; keep names \
                     short and valid",
                    filed.1
                );
                notices.warn(Topic::MergedCounters, message);
            }
        }
    }
}
