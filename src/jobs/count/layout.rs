//! Finds a table's separator, its header and the titles above that, in the head of the file.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow::{Break, Continue};

use bstr::{BString, ByteSlice};

use super::arguments::TableOptions;
use crate::jobs::read::csv::{self, Dialect};
use crate::jobs::read::{Head, Split};
use crate::{Error, Result, quote};

/// In order of preference: text holds commas more often than it holds tabs.
const SEPARATORS: &[u8] = b"\t;|,";
/// How many rows that are not blank are looked at, and how many of them may be titles.
const SAMPLE: usize = 50;
const MOST_TITLES: usize = 20;
const MOST_LISTED: usize = 100;

/// A row that is not blank, less any empty cells at its end.
#[derive(Clone)]
pub struct Line {
    pub number: u64,
    pub cells: Vec<BString>,
    /// The number of cells, including empty ones at the end.
    width: usize,
    follows_blank: bool,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

pub struct Layout {
    pub separator: u8,
    /// The columns' names, which are empty where there is no header.
    pub names: Vec<BString>,
    pub header: Option<Line>,
    pub titles: Vec<Line>,
}

impl Layout {
    /// `fields` are the names and numbers that will be asked for.
    pub fn find(
        head: Option<&Head>,
        split: &Split,
        options: &TableOptions,
        fields: &[&str],
    ) -> Result<Option<Self>> {
        let given = Vec::from_iter(options.columns.iter().map(|name| name.trim()));
        let asked = fields.iter().copied().filter(|field| field.parse::<usize>().is_err());
        let sought = if given.is_empty() { Vec::from_iter(asked) } else { given.clone() };
        let Sample { separator, mut lines, named, .. } =
            Sample::best(head, split, options, &sought)?;
        if lines.is_empty() && given.is_empty() {
            return Ok(None);
        }
        let (usual, first_full) = (usual_width(&lines), first_full_line(&lines));
        let place = match (named, first_full) {
            _ if options.no_header => None,
            (Some(place), _) => Some(place),
            (None, place) if options.header || given.is_empty() && !sought.is_empty() => place,
            (None, Some(place)) => match (is_above_numbers(&lines[place..]), given.is_empty()) {
                (true, true) => Some(place),
                (false, false) => None,
                _ => return Err(header_or_data(split, &lines[place], separator)),
            },
            (None, None) => None,
        };
        lines.truncate(place.map_or(0, |place| place + 1));
        let header = lines.pop();
        let names = match &header {
            Some(header) if given.is_empty() => header.cells.clone(),
            None if given.is_empty() => vec![BString::default(); usual],
            Some(header) if !fits(&header.cells, &given) => {
                let problem = format!(
                    "--columns does not match the header, which is {}",
                    listing(&header.cells)
                );
                return Err(split.head_error(&problem, "list every column, in the file's order"));
            }
            _ => given.into_iter().map(BString::from).collect(),
        };
        Ok(Some(Self { separator, names, header, titles: lines }))
    }

    /// The column of a field: by its exact name, by its letters and digits, or by its number.
    pub fn column(&self, field: &str, split: &Split) -> Result<usize> {
        let number = field.parse().ok().filter(|number| (1..=self.names.len()).contains(number));
        let (problem, hint) = match (&columns_named(&self.names, field)[..], number) {
            (&[column], _) => return Ok(column),
            ([], Some(number)) => return Ok(number - 1),
            ([], None) if self.names.iter().all(|name| name.is_empty()) => (
                format!("there is no column {field:?}, only 1 to {}", self.names.len()),
                "give a column's number, or name them all with --columns",
            ),
            ([], None) => (
                format!("there is no column {field:?}; there are {}", listing(&self.names)),
                match self.names[0].first() {
                    Some(b'{' | b'<') => "give --format jsonl or --format xml",
                    _ => {
                        "give one of these or its number; if they are not the columns, see \
                          --format, --separator and --columns"
                    }
                },
            ),
            (&[first, second, ..], _) => (
                format!("columns {} and {} are both named {field:?}", first + 1, second + 1),
                "give the number of the one that you mean",
            ),
        };
        Err(split.head_error(&problem, hint))
    }
}

/// The first rows, as one separator cuts them.
struct Sample {
    separator: u8,
    lines: Vec<Line>,
    /// The line that has every name that is sought.
    named: Option<usize>,
    /// How many lines have the usual width, if that is more than 1.
    agreement: usize,
}

impl Sample {
    fn best(
        head: Option<&Head>,
        split: &Split,
        options: &TableOptions,
        sought: &[&str],
    ) -> Result<Self> {
        let sample = |separator| Self::new(head, split, separator, !options.no_quotes, sought);
        if let Some(separator) = options.separator {
            return Ok(sample(separator));
        }
        let text = head.map(Head::text).unwrap_or_default();
        let present = SEPARATORS.iter().copied().filter(|&byte| text.find_byte(byte).is_some());
        let mut samples = Vec::from_iter(present.map(sample));
        samples.retain(|sample| sample.agreement > 0);
        let merit = |sample: &Self| (sample.named.is_some(), sample.agreement);
        samples.sort_by_key(|sample| Reverse(merit(sample)));
        match &samples[..] {
            [first, second, ..] if merit(first) == merit(second) && first.named.is_none() => {
                let [first, second] = [first, second].map(|sample| quote(&[sample.separator]));
                let problem = format!("the separator could be {first} or {second}");
                Err(split.head_error(&problem, "say which with --separator"))
            }
            _ => Ok(samples.into_iter().next().unwrap_or_else(|| sample(b','))),
        }
    }

    fn new(
        head: Option<&Head>,
        split: &Split,
        separator: u8,
        has_quotes: bool,
        sought: &[&str],
    ) -> Self {
        let (mut lines, mut follows_blank) = (Vec::new(), false);
        let dialect = Dialect { delimiters: &[separator], has_quotes };
        // An error in the sample is ignored here. The task whose split contains it reports it.
        let _ = head.map(|head| {
            csv::read(&mut head.aside().input, split, dialect, 0, |row| {
                let cells = Vec::from_iter(row.cells().take(row.filled_width()).map(BString::from));
                let follows_blank = std::mem::replace(&mut follows_blank, cells.is_empty());
                if !cells.is_empty() {
                    let (number, width) = (row.source.line(), row.width());
                    lines.push(Line { number, cells, width, follows_blank });
                }
                Ok(if lines.len() < SAMPLE { Continue(0) } else { Break(()) })
            })
        });
        let (width, count) = commonest(lines.iter().map(|line| line.width));
        let named = line_with_names(&lines, sought);
        // A header that the separator does not cut is that of one column, with commas in its text.
        let agreement = match named {
            Some(place) if lines[place].width == 1 => 0,
            _ if width > 1 => count,
            named => usize::from(named.is_some()),
        };
        Self { separator, lines, named, agreement }
    }
}

/// The commonest width, the greater of two that tie, and how often it comes.
fn commonest(widths: impl Iterator<Item = usize>) -> (usize, usize) {
    let mut counts = BTreeMap::new();
    widths.for_each(|width| *counts.entry(width).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).unwrap_or_default()
}

fn usual_width(lines: &[Line]) -> usize {
    commonest(lines.iter().map(|line| line.width)).0
}

/// The first line that reaches as far to the right as most do, or that leaves no gaps.
fn first_full_line(lines: &[Line]) -> Option<usize> {
    let (reach, _) = commonest(lines.iter().map(|line| line.cells.len()));
    let (filled, _) = commonest(lines.iter().map(Line::filled));
    let is_full = |line: &Line| line.cells.len() >= reach && line.filled() + 1 >= filled;
    lines.iter().position(is_full).map(|place| if place > MOST_TITLES { 0 } else { place })
}

/// A title may hold a name, as in `Region,All`, so a full line is preferred. A row of data may hold
/// one too, so no line is taken that has one as full right above it.
fn line_with_names(lines: &[Line], sought: &[&str]) -> Option<usize> {
    let (usual, _) = commonest(lines.iter().map(Line::filled));
    let could_be_header = |&place: &usize| {
        let line = &lines[place];
        let block = lines[..=place].iter().rposition(|line| line.follows_blank).unwrap_or(0);
        sought.iter().all(|name| !columns_named(&line.cells, name).is_empty())
            && (place == 0 || line.width > 1)
            && lines[block..place].iter().all(|title| title.filled() < line.filled())
    };
    let places = (0..lines.len().min(MOST_TITLES + 1)).filter(could_be_header);
    let best = places.min_by_key(|&place| Reverse(lines[place].filled().min(usual.max(2))));
    best.filter(|_| !sought.is_empty())
}

/// Whether the first line has no number, and a column under it has numbers and nothing else.
fn is_above_numbers(lines: &[Line]) -> bool {
    let is_number = |cell: &BString| {
        cell.iter().any(u8::is_ascii_digit) && !cell.iter().any(u8::is_ascii_alphabetic)
    };
    let Some((first, rest)) = lines.split_first() else { return false };
    let has_numbers = |column: usize| {
        let cells = rest.iter().filter_map(|line| line.cells.get(column));
        !first.cells[column].is_empty()
            && 4 * cells.filter(|cell| is_number(cell)).count() > 3 * rest.len()
    };
    !first.cells.iter().any(is_number) && (0..first.cells.len()).any(has_numbers)
}

fn header_or_data(split: &Split, line: &Line, separator: u8) -> Error {
    let text = quote(&bstr::join([separator], &line.cells));
    let problem = format!("line {} could be a header or data: {text}", line.number);
    split.head_error(&problem, "say which with --header or --no-header")
}

/// Whether a header is as wide as `--columns`, with none of those names in another place.
fn fits(header: &[BString], given: &[&str]) -> bool {
    let is_in_place = |(place, name): (usize, &&str)| {
        let found = columns_named(header, name);
        found.is_empty() || found.contains(&place)
    };
    header.len() == given.len() && given.iter().enumerate().all(is_in_place)
}

fn columns_named(names: &[BString], sought: &str) -> Vec<usize> {
    let places = |is_it: &dyn Fn(&BString) -> bool| {
        Vec::from_iter((0..names.len()).filter(|&place| is_it(&names[place])))
    };
    let exact = places(&|name| name == sought);
    if !exact.is_empty() || !sought.contains(char::is_alphabetic) {
        return exact;
    }
    places(&|name| is_spelling_of(name, sought.as_bytes()))
}

/// Only letters and digits count, in any case, so `order_date` is `Order Date`.
pub fn is_spelling_of(name: &[u8], other: &[u8]) -> bool {
    fn letters(name: &[u8]) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(name).eq(letters(other))
}

pub fn listing(names: &[impl AsRef<[u8]>]) -> String {
    let shown = Vec::from_iter(names.iter().take(MOST_LISTED).map(|name| quote(name.as_ref())));
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
