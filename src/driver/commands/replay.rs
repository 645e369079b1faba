//! `--only-task`: runs one task again. Its records go to standard output, and its log is shown live.

use std::io::{
    BufWriter, Write, {self},
};

use anyhow::Result;

use super::local_job::LocalJob;
use super::trial::{Trial, TrialRunner};
use crate::driver::base::console;
use crate::driver::base::ids::{Phase, TaskName};
use crate::driver::base::notices::Notices;
use crate::driver::format::output::OutputFormat;
use crate::driver::job::Resources;
use crate::driver::job::spec::{ReplayMode, Stage};
use crate::driver::view::display::Style;
use crate::driver::view::tables::user_tables;

/// Returns the exit code.
pub fn run<'a>(
    task: TaskName,
    mode: ReplayMode,
    mut job: LocalJob<'a>,
    resources: &'a Resources,
) -> Result<u8> {
    (job.only_task, job.replay_mode) = (Some(task), mode);
    job.read_stdin(resources)?;
    if mode == ReplayMode::FindRecord {
        // A notice about a part of the input would only mislead.
        job = job.with_notices(Notices::silent());
    }
    let runner = TrialRunner::new(resources)?;
    let mut spec = job.spec(Some(runner.output()))?;
    let is_shuffled = task.phase == Phase::Map && spec.reducers > 0;
    if is_shuffled {
        spec.stages.reducer = Some(Stage::IDENTITY);
    }
    if is_shuffled || matches!(spec.output.format, OutputFormat::Null) {
        spec.output.format = OutputFormat::Text { separator: b"\t".to_vec(), codec: None };
    }
    let trial = runner.run(&spec, Style::Trial)?;
    if !trial.succeeded() {
        return Ok(1);
    }
    match mode {
        ReplayMode::ShowInput => {}
        ReplayMode::FindRecord => {
            console::print(&format!("Task {task} succeeded, so no record is to blame.\n"))?;
        }
        ReplayMode::Run | ReplayMode::Interactive => print_results(task, &trial)?,
    }
    Ok(0)
}

fn print_results(task: TaskName, trial: &Trial) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let printed = trial
        .each_record(&mut |line| Ok(out.write_all(line).and_then(|()| out.write_all(b"\n"))?));
    match printed.and_then(|()| Ok(out.flush()?)) {
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) => {}
        other => other?,
    }
    let counters = &trial.stats.totals().by_phase.clone().unwrap_or_default()[task.phase as usize];
    console::bare(format_args!(
        "{}{} task {task} succeeded",
        user_tables(counters),
        task.phase.name()
    ));
    Ok(())
}
