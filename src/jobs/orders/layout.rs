//! Finds the columns of a file of orders.

use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::columns::Columns;
use crate::file_ends::FOLDER;
use crate::jobs::read::csv::Dialect;
use crate::jobs::read::table::{Layout, Line, MOST_TITLES, Table};
use crate::jobs::read::{Head, Split};
use crate::jobs::value::time::TimeLayout;
use crate::{Result, Task, quote};

/// How much of its own input a later split looks at.
const GLANCE: usize = 8192;

/// `given` is the value of `--columns`.
pub fn find(task: &mut Task, split: &Split, given: Option<Columns>) -> Result<(Table, Columns)> {
    let expected = given.unwrap_or(Columns::USUAL);
    let head =
        if needs_head(task, split, expected)? { Head::read(task, split)?.ok() } else { None };
    let text = match &head {
        Some(head) => head.text().clone(),
        None if split.start == 0 => task.input.fill_at_least(GLANCE)?.into(),
        None => Rc::default(),
    };
    let lines = Line::first_of(&text, split, Dialect::USUAL, expected.width);
    let titles = lines.iter().scan(0, |titles, line| {
        *titles += usize::from(!line.is_comment);
        let is_row = is_order(&line.cells, expected) || resembles_order(&line.cells);
        (*titles <= MOST_TITLES + 1 && (line.is_comment || !is_row)).then_some(line)
    });
    let Some(place) = titles.into_iter().position(|line| Columns::is_header(&line.cells)) else {
        let layout = Layout::of_names(Dialect::USUAL, vec![BString::default(); expected.width]);
        return Ok((Table::new(layout, false, split)?, expected));
    };
    let columns = columns_of(task, split, &lines[place], given)?;
    let layout = Layout::of_lines(Dialect::USUAL, lines, Some(place));
    layout.log_titles(task, split)?;
    Ok((Table::new(layout, false, split)?, columns))
}

/// On a cluster the head costs a JVM, so a later split does without it if it starts
/// with orders in the expected columns.
fn needs_head(task: &mut Task, split: &Split, expected: Columns) -> Result<bool> {
    if split.start == 0 || is_at_hand(task, split) {
        return Ok(true);
    }
    let text = task.input.fill_at_least(GLANCE)?;
    let lines = Line::first_of(
        &text[..text.len().min(GLANCE)].into(),
        split,
        Dialect::USUAL,
        expected.width,
    );
    let fits = |line: &&Line| line.width == expected.width && is_order(&line.cells, expected);
    Ok(lines
        .first()
        .is_some_and(|first| !fits(&first) || 2 * lines.iter().filter(fits).count() <= lines.len()))
}

/// Whether the head is in a local file: the input itself, or the driver's copy.
fn is_at_hand(task: &Task, split: &Split) -> bool {
    split.file.starts_with("file:") || task.config.get(FOLDER).is_some()
}

/// The columns that the file's header gives.
fn columns_of(
    task: &Task,
    split: &Split,
    header: &Line,
    given: Option<Columns>,
) -> Result<Columns> {
    let (expected, whole) = (given.unwrap_or(Columns::USUAL), split.whole());
    let text = quote(&bstr::join([header.separator], &header.cells));
    let refuse = |problem: &str, hint: &str| {
        Err(whole.error(header.number, &format!("the header {text} {problem}"), hint))
    };
    match Columns::from_names(header.cells.iter().map(|cell| cell.as_bytes())) {
        Ok(named) if named == expected => Ok(named),
        _ if expected.fit(&header.cells) => {
            if split.start == 0 {
                let place = split.place(header.number);
                task.progress()
                    .log(&format!("{place}: reading the header {text} as {expected}"))?;
            }
            Ok(expected)
        }
        _ if given.is_some() => {
            refuse("disagrees with --columns", "list every column, in the file's order")
        }
        Err(problem) => refuse(&problem, "rename the column, or give the order with --columns"),
        Ok(named)
            if split.start > 0 || split.is_whole || later_splits_follow(task, split, named) =>
        {
            Ok(named)
        }
        Ok(named) => refuse(
            "has other columns than order_id,student_id,time,item,amount, \
             and the tasks of later splits cannot see it",
            &format!("run orders-map --columns {named}, or {}", Split::how_to_keep_whole()),
        ),
    }
}

/// Whether the task of a later split would look for the head, and could read it.
fn later_splits_follow(task: &Task, split: &Split, named: Columns) -> bool {
    let Columns { width, time, amount, .. } = Columns::USUAL;
    let looks_usual = (named.width, named.time, named.amount) == (width, time, amount);
    (is_at_hand(task, split) || !looks_usual) && Head::open(&task.config).is_ok()
}

/// Whether a row has a time and a number where an order has them.
pub fn is_order(cells: &[BString], columns: Columns) -> bool {
    let (time, amount) = (cells.get(columns.time), cells.get(columns.amount));
    time.is_some_and(|time| TimeLayout::find(time).is_some())
        && amount.is_some_and(|amount| has_digit(amount) && TimeLayout::find(amount).is_none())
}

/// It opens with something like an order's id, or is nearly as full as an order and has a number.
pub fn resembles_order(cells: &[BString]) -> bool {
    let has_id = cells.first().is_some_and(|first| has_digit(first) && !first.contains(&b' '));
    has_id
        || cells.iter().filter(|cell| !cell.is_empty()).count() >= 4
            && cells.iter().any(|cell| has_digit(cell))
}

fn has_digit(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit)
}
