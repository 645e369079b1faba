//! The commands that take a job's command line and run it here.

use anyhow::{Error, Result, ensure};

use super::options::{Options, extract_own_options, program, split_own_options};
use super::{check, help, replay};
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::notices::Notices;
use crate::driver::base::shell;
use crate::driver::hadoop::arguments;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::job;
use crate::driver::job::spec::JobSpec;
use crate::driver::job::stats::{State, Totals};
use crate::driver::job::{Purpose, lint};
use crate::driver::view::display::Display;

/// `line` is the whole command line, from which `options` were lifted to leave `words`.
pub fn run(options: &Options, words: &[String], line: &[String]) -> Result<u8> {
    if Arguments::parse(words).is_ok_and(|given| given.has("help") || given.has("info")) {
        return print(&help::page("")).map(|()| 0);
    }
    let resources = options.resources()?;
    let notices = &Notices::default();
    let corrected = |error| with_correction(error, &program(), line);
    if let Some(task) = options.only_task {
        ensure!(
            options.counter_options.is_empty() && options.report.is_none(),
            diagnostic!("--only-task has no job's counters to give")
                .hint("leave out --print-counters, --counters-json, --fail-if and --report")
        );
        return replay::run(
            task,
            &|output| spec(options, words, Some(output), notices).map_err(corrected),
            &resources,
        );
    }
    let spec = spec(options, words, None, notices).map_err(corrected)?;
    options.counter_options.supersede(Some(State::Running))?;
    let acceptable = &|totals: &Totals| options.counter_options.passes(totals, notices);
    let display = &mut Display::new(options.style());
    let ended = job::run(&spec, &resources, Purpose::Output { acceptable }, display)?;
    let code = options.counter_options.apply(
        ended.stats.totals(),
        options.write_report(&ended.stats),
        notices,
    );
    Ok(ended.signal.map_or(code, |signal| 128 + signal))
}

/// As [`run`], with the word `check` in neither.
pub fn check(options: &Options, words: &[String], line: &[String]) -> Result<u8> {
    ensure!(
        options.only_task.is_none(),
        diagnostic!("check runs whole jobs").hint("leave out --only-task")
    );
    let corrected = |error| with_correction(error, "streamrun check", line);
    let given = Arguments::parse(words).map_err(corrected)?;
    let notices = &Notices::default();
    lint::warn_of_glibc(&given, notices);
    // The commands that it prints need an output, though it writes none.
    let output = if given.has("output") { "" } else { "-output out " };
    let spec_for = |more: &str, temporary, notices: &Notices| {
        let more = format!("{output}{more}");
        let line = [line, &Vec::from_iter(more.split_whitespace().map(str::to_owned))].concat();
        let varied = extract_own_options(line)
            .and_then(|(options, words)| spec(&options, &words, Some(temporary), notices));
        varied.map_err(corrected)
    };
    let (stats, passed) = check::run(&spec_for, &options.resources()?, notices)?;
    let code = options.counter_options.apply(stats.totals(), options.write_report(&stats), notices);
    Ok(if passed { code } else { 1 })
}

/// `output` replaces the job's own.
fn spec(
    options: &Options,
    words: &[String],
    output: Option<String>,
    notices: &Notices,
) -> Result<JobSpec> {
    let mut arguments = Arguments::parse(words)?;
    arguments.warn_of_repeats(notices);
    output.into_iter().for_each(|output| arguments.set("output", output));
    let spec = JobSpec::new(
        &arguments,
        &Conf::of_site(&options.site, notices)?,
        options.run_options(words),
    )?;
    lint::warn(&arguments, &spec)?;
    Ok(spec)
}

/// A generic option after a streaming one is an unknown option, or is taken for a path.
fn with_correction(error: Error, program: &str, line: &[String]) -> Error {
    let (ours, theirs) = split_own_options::<Options>(line.to_vec());
    let Some(ordered) = arguments::reordered(&theirs) else { return error };
    let words = [ours, ordered].concat();
    let hint = format!(
        "-D, -files and the other generic options come before the streaming ones:\n  {program} \
         {}{}",
        shell::join(&words),
        shell::what_to_fill_in(&words)
    );
    Diagnostic::of(&error).hint(hint).into()
}
