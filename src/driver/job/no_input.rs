//! A job that read no record. Usually its input has not arrived yet, or the path is wrong.

use anyhow::{Result, ensure};

use super::spec::JobSpec;
use super::stats::Totals;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Topic;
use crate::driver::hadoop::counters::builtin;

fn is_zero(totals: &Totals, counter: &str) -> bool {
    totals.total.get(builtin::TASK, counter).unwrap_or(0) == 0
}

pub fn warn(spec: &JobSpec, totals: &Totals) {
    if is_zero(totals, "MAP_INPUT_RECORDS") && spec.run_options.only_task.is_none() {
        spec.notices.warn(
            Topic::NoInput,
            "the job read no input records; check -input, or make this an error with --fail-if \
             'MAP_INPUT_RECORDS < 1'",
        );
    }
}

/// Fails if a job that neither read nor wrote a record is about to replace an output.
pub fn keep_older_output(spec: &JobSpec, totals: &Totals) -> Result<()> {
    let written = if spec.reducers > 0 { "REDUCE_OUTPUT_RECORDS" } else { "MAP_OUTPUT_RECORDS" };
    let is_empty = is_zero(totals, "MAP_INPUT_RECORDS") && is_zero(totals, written);
    ensure!(
        !(is_empty && spec.run_options.overwrites && spec.output.exists()?),
        diagnostic!(
            "--overwrite will not replace {}: the job read no records and wrote none",
            spec.output.given
        )
        .hint("check -input; if an empty result is right, remove the older output first")
    );
    Ok(())
}
