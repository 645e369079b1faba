//! The notice for a job that gets no `_SUCCESS`.

use crate::driver::base::console;

pub fn mention_no_marker(output: &str) {
    let output = console::printable(output);
    console::notice(
        "no marker",
        format!("{output} gets no _SUCCESS, since the job does not pass --fail-if"),
    );
}
