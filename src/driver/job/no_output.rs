//! The notice for a job whose mappers read records and wrote none. Usually a filter is wrong.

use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::wording::counted;
use crate::driver::hadoop::counters::{Counters, builtin};

/// The bundled tasks report these groups whatever their result is.
const ROUTINE_GROUPS: [&str; 2] = ["Bad records", "Missing fields"];

/// `total` is the job's counters. A job that reports through counters gets no notice.
pub fn mention(total: &Counters, notices: &Notices) {
    let records = |name| total.get(builtin::TASK, name).unwrap_or(0);
    let read = usize::try_from(records("MAP_INPUT_RECORDS")).unwrap_or(0);
    let has_counters = total.users().any(|(group, ..)| !ROUTINE_GROUPS.contains(&group));
    if read > 0 && records("MAP_OUTPUT_RECORDS") == 0 && !has_counters {
        let message = format!(
            "the mappers read {} and wrote no records; check the mapper's filters, or make this an \
             error with --fail-if 'MAP_OUTPUT_RECORDS < 1'",
            counted(read, "record")
        );
        notices.warn(Topic::NoMapOutput, message);
    }
}
