//! Finds a table's separator, its header and the titles above that, in the head of the file.

use bstr::{BString, ByteSlice};

use super::TableOptions;
use super::names::{columns_named, directive_names, listing};
use super::sample::{Line, Sample, first_full_line, is_above_numbers, usual_width};
use crate::jobs::read::csv::{Dialect, Quotes};
use crate::jobs::read::{Head, Split};
use crate::{Error, Result, Task, quote};

pub struct Layout {
    /// The separators that a row may have.
    pub separators: Vec<u8>,
    pub quotes: Quotes,
    /// A name for each column, which is empty if it has none.
    pub names: Vec<BString>,
    /// The width of most rows of the head. It differs from the header's where only one of them
    /// ends in a separator.
    pub usual_width: usize,
    /// Some row of the head has its last column empty.
    pub may_end_empty: bool,
    /// Records may start with a value such as `#1042`. A line that starts so and has the wrong
    /// width is then a damaged record, and not a comment.
    pub has_hash_values: bool,
    pub header: Option<Line>,
    pub titles: Vec<Line>,
}

impl Layout {
    /// A table that is known only by its columns.
    pub fn of_names(dialect: Dialect, names: Vec<BString>) -> Self {
        Self {
            separators: dialect.delimiters.to_vec(),
            quotes: dialect.quotes,
            usual_width: names.len(),
            names,
            may_end_empty: false,
            has_hash_values: false,
            header: None,
            titles: Vec::new(),
        }
    }

    /// A table whose first `lines` have the header at `place`, or have no header.
    pub fn of_lines(dialect: Dialect, mut lines: Vec<Line>, place: Option<usize>) -> Self {
        let rows = lines.split_off(place.map_or(0, |place| place + 1));
        let (header, usual_width) = (lines.pop(), usual_width(&rows));
        let mut names = header.as_ref().map_or(Vec::new(), |header| header.cells.clone());
        names.resize(header.as_ref().map_or(usual_width, |it| it.width), BString::default());
        let ends_empty = |row: &Line| row.width == names.len() && row.cells.len() < row.width;
        let may_end_empty = rows.iter().any(ends_empty);
        Self { usual_width, may_end_empty, header, titles: lines, ..Self::of_names(dialect, names) }
    }

    /// `fields` are the names and numbers that will be asked for.
    pub fn find(
        head: Option<&Head>,
        split: &Split,
        options: &TableOptions,
        fields: &[&str],
    ) -> Result<Option<Self>> {
        let text = &head.map(Head::text).cloned().unwrap_or_default();
        let given = Vec::from_iter(options.columns.iter().map(|name| name.trim()));
        let asked = fields.iter().copied().filter(|field| field.parse::<usize>().is_err());
        let sought = if given.is_empty() { Vec::from_iter(asked) } else { given.clone() };
        let layout = match Self::of_directive(text, options) {
            Some(layout) => layout,
            None => {
                let sample = Sample::best(text, split, options, &sought)?;
                if sample.lines.is_empty() && given.is_empty() {
                    return Ok(None);
                }
                let place = header_place(&sample, split, options, !sought.is_empty())?;
                let dialect = Dialect { delimiters: &[sample.separator], quotes: options.quotes };
                let rows = &sample.lines[place.map_or(0, |place| place + 1)..];
                let has_hash_values = rows.iter().any(|row| is_hash_value(&row.cells[0]));
                Self { has_hash_values, ..Self::of_lines(dialect, sample.lines, place) }
            }
        };
        if given.is_empty() {
            Ok(Some(layout))
        } else {
            layout.renamed(&given, split, options).map(Some)
        }
    }

    /// A log whose columns are named by a `#Fields:` line among the comments at its head.
    fn of_directive(text: &[u8], options: &TableOptions) -> Option<Self> {
        let mut lines = text.lines().filter(|line| !line.is_empty());
        let is_comment = |line: &&[u8]| line.starts_with(b"#");
        let cells = lines.clone().take_while(is_comment).find_map(directive_names)?;
        let row = lines.find(|line| !is_comment(line)).unwrap_or_default();
        // CloudFront has spaces between the names, and tabs between the values.
        let cuts_row = |byte: &u8| row.split(|other| other == byte).count() >= cells.len();
        let separator =
            options.separator.or(b"\t ,".iter().copied().find(cuts_row)).unwrap_or(b' ');
        let are_text = options.quotes.are_text || separator == b'\t';
        let dialect =
            Dialect { delimiters: &[separator], quotes: Quotes { are_text, ..options.quotes } };
        let names = Self::of_names(dialect, cells.clone());
        Some(Self { header: Some(Line { width: cells.len(), cells, ..Line::default() }), ..names })
    }

    /// Whether the header is a `#Fields:` line, which is the only kind without a number.
    pub fn is_log(&self) -> bool {
        self.header.as_ref().is_some_and(|header| header.number == 0)
    }

    /// Applies `--columns`.
    fn renamed(mut self, given: &[&str], split: &Split, options: &TableOptions) -> Result<Self> {
        if let Some(header) = self.header.as_ref().filter(|header| !fits(header, given)) {
            let problem =
                format!("--columns does not match the header, which is {}", listing(&header.cells));
            return Err(split.head_error(&problem, "list every column, in the file's order"));
        }
        self.names = given.iter().copied().map(BString::from).collect();
        // Later splits then do without the head, and all splits must judge a row alike.
        if options.is_complete() {
            (self.usual_width, self.may_end_empty) = (given.len(), false);
            self.has_hash_values = true;
        }
        Ok(self)
    }

    /// Logs the lines above the header, because no counter shows that they were skipped.
    pub fn log_titles(&self, task: &Task, split: &Split) -> Result {
        for title in self.titles.iter().filter(|title| split.start == 0 && !title.is_comment) {
            let text = quote(&bstr::join([title.separator], &title.cells));
            task.progress()
                .log(&format!("{}: skipping a title: {text}", split.place(title.number)))?;
        }
        Ok(())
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

/// Whether a cell is one word that starts with `#`, as an order number, a colour or a hashtag is.
pub fn is_hash_value(cell: &[u8]) -> bool {
    matches!(cell, [b'#', word @ ..] if !word.is_empty() && word.find_byteset(b" \t#").is_none())
}

/// The header is the line that has the names that are sought, or else the first full line if that
/// is known to be one.
fn header_place(
    sample: &Sample,
    split: &Split,
    options: &TableOptions,
    has_names: bool,
) -> Result<Option<usize>> {
    let (lines, has_columns) = (&sample.lines, !options.columns.is_empty());
    match (sample.named, first_full_line(lines)) {
        _ if options.no_header => Ok(None),
        (Some(place), _) => Ok(Some(place)),
        (None, place) if options.header || has_names && !has_columns => Ok(place),
        (None, Some(place)) => match (is_above_numbers(&lines[place..]), has_columns) {
            (true, false) => Ok(Some(place)),
            (false, true) => Ok(None),
            _ => Err(header_or_data(split, &lines[place])),
        },
        (None, None) => Ok(None),
    }
}

fn header_or_data(split: &Split, line: &Line) -> Error {
    let text = quote(&bstr::join([line.separator], &line.cells));
    let problem = format!("line {} could be a header or data: {text}", line.number);
    split.head_error(&problem, "say which with --header or --no-header")
}

/// Whether a header is as wide as `--columns`, with none of those names in another place.
fn fits(header: &Line, given: &[&str]) -> bool {
    let is_in_place = |(place, name): (usize, &&str)| {
        let found = columns_named(&header.cells, name);
        found.is_empty() || found.contains(&place)
    };
    (header.cells.len()..=header.width).contains(&given.len())
        && given.iter().enumerate().all(is_in_place)
}
