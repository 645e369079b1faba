//! The notice for a job that gets no `_SUCCESS`.

use crate::driver::base::console;
use crate::driver::base::notices::{Notices, Topic};

pub fn mention_no_marker(output: &str, notices: &Notices) {
    let output = console::printable(output);
    notices.warn(
        Topic::NoSuccessMarker,
        format!("{output} gets no _SUCCESS, since the job does not pass --fail-if"),
    );
}
