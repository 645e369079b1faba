//! `--find-record`: runs the search for a failed task, and puts its result into words.

use anyhow::Result;
use bstr::ByteSlice;

use super::failure::shortened;
use super::search::{Needs, Verdict, search};
use super::selection::{Record, Seen, Selection};
use super::spec::JobSpec;
use super::stats::AttemptStats;
use crate::driver::base::ids::{Phase, TaskName};
use crate::driver::base::wording::counted;
use crate::driver::format::input::{Format, Position};
use crate::driver::format::record::Writable;

const SHOWN_BYTES: usize = 10_000;

/// Returns the lines to print. `run` runs the task on a selection, and `check` fails once the user
/// has interrupted the search.
pub fn find(
    spec: &JobSpec,
    failed: &AttemptStats,
    first: Seen,
    run: &dyn Fn(&Selection) -> AttemptStats,
    check: &dyn Fn() -> Result<()>,
) -> Result<String> {
    let (task, wanted) = (failed.id.task.name, signature(failed));
    let mut probe = |selection: &Selection| {
        let attempt = run(selection);
        check().map(|()| signature(&attempt) == wanted)
    };
    let (index, needs, seen) = match search(first, task.phase == Phase::Reduce, &mut probe)? {
        Verdict::At { index, needs, seen } => (index, needs, seen),
        Verdict::NoInput => return Ok(no_single_record(task, "fails even with no input.\n")),
        Verdict::NotRepeated => {
            let reason = "did not fail in the same way when it got the same records again.\n";
            return Ok(no_single_record(task, reason));
        }
    };
    let mut text = headline(task, index, needs, &seen);
    let mut is_line = false;
    if task.phase == Phase::Map {
        let (file, position) = spec.input.locate(&spec.splits[task.number], index, check)?;
        let is_piped =
            file.local_path().is_some_and(|path| spec.run_options.stdin_copy == Some(path));
        let file = if is_piped { "standard input".to_owned() } else { file.to_string() };
        text += &format!("File:   {}, {position}\n", legible(file.as_bytes()));
        is_line = matches!(position, Position::Line(_));
    }
    Ok(text + &seen.last.map_or(Ok(String::new()), |last| describe(spec, task, is_line, &last))?)
}

/// Tells one failure from another by the error and the last line of standard error. Words with
/// digits are left out, because times, line numbers and addresses change from run to run.
fn signature(attempt: &AttemptStats) -> Option<(String, String)> {
    let steady = |line: &str| {
        let words = line.split_whitespace();
        String::from_iter(words.filter(|word| !word.contains(|c: char| c.is_ascii_digit())))
    };
    let last = attempt.log.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    Some((steady(attempt.failure.as_ref()?.headline()), steady(last)))
}

fn no_single_record(task: TaskName, reason: &str) -> String {
    format!("No single record is to blame: task {task} {reason}")
}

fn headline(task: TaskName, index: u64, needs: Needs, seen: &Seen) -> String {
    let condition = match needs {
        Needs::Nothing => "even when it gets no other".to_owned(),
        Needs::FirstRecord => "but only after the first record, which may be a header".to_owned(),
        Needs::Group => {
            let earlier = counted((index - seen.group_start) as usize, "earlier record");
            format!("but only after the {earlier} with the same key")
        }
        Needs::More => {
            let reason = format!(
                "passes on its first {} and fails once the next one, shown below, is added. It \
                 does not fail on that record alone, so the cause may be earlier records, their \
                 number, or chance.\n",
                counted(index as usize, "record")
            );
            return no_single_record(task, &reason);
        }
    };
    format!("Task {task} first fails on this record, {condition}.\n")
}

/// `is_line` is set for a record from a text file, which is shown as it stands there.
fn describe(spec: &JobSpec, task: TaskName, is_line: bool, record: &Record) -> Result<String> {
    let printed = |kind: Writable, bare: &[u8]| {
        let mut text = Vec::new();
        kind.print(bare, &mut text).map(|()| text)
    };
    let key = printed(record.types.key, &record.key)?;
    let value = printed(record.types.value, &record.value)?;
    let whole = match &spec.input.format {
        _ if !is_line => [&key[..], b"\t", &value].concat(),
        Format::KeyValue | Format::Xml(_) if value.is_empty() => key.clone(),
        Format::KeyValue => [&key[..], &[spec.input.separator], &value].concat(),
        _ => value,
    };
    let key = (task.phase == Phase::Reduce).then(|| format!("Key:    {}\n", legible(&key)));
    Ok(format!("{}Record: {}\n", key.unwrap_or_default(), legible(&whole)))
}

/// The text as it is, or quoted with escapes if some of it could not be seen.
fn legible(bytes: &[u8]) -> String {
    let is_hidden = |c: char| !"\t\"'\\".contains(c) && c.escape_debug().len() > 1;
    let text = match bytes.to_str() {
        Ok(text) if !text.is_empty() && text == text.trim() && !text.contains(is_hidden) => {
            text.to_owned()
        }
        _ => format!("{:?}", bytes.as_bstr()),
    };
    shortened(&text, SHOWN_BYTES)
}
