//! Learns from the first records of the file which fields exist, and how each writes its numbers.

use std::collections::BTreeSet;
use std::ops::ControlFlow::{self, Break, Continue};

use super::arguments::{Arguments, Format};
use super::convert::{Notation, is_null};
use super::query::Query;
use super::sink::RecordSink;
use super::source::Source;
use crate::jobs::read::table::{is_spelling_of, listing};
use crate::jobs::read::{Excerpt, Field, Head, Split};
use crate::jobs::value::number::{self, Amount, DecimalMark, Evidence};
use crate::{Output, Result, quote};

/// How many records are looked at.
const RECORDS: usize = 1000;

/// Returns the notation of each slot of the query, and checks that its fields exist.
pub fn notations<'a>(
    source: &'a Source,
    split: &Split,
    arguments: &Arguments,
    query: &Query,
    head: Option<&Head>,
) -> Result<Vec<Notation<'a>>> {
    let is_json = arguments.format == Format::Jsonl;
    let columns = query.fields.iter().map(|_| Column::default()).collect();
    let nulls = &source.nulls[..];
    let mut survey = Survey { query, is_json, nulls, columns, records: 0, unmatched: Vec::new() };
    if let Some(head) = head {
        survey.read(source, split, head)?;
    }
    survey.check_names(source, split, arguments)?;
    let notation = |(slot, column): (usize, &Column)| {
        let name = query.fields[slot];
        let is_needed = query.amounts.contains(&slot) && query.filters.is_empty();
        if let Some(text) = column.other.as_ref().filter(|_| is_needed && !column.has_numbers) {
            let problem =
                format!("{name:?} should hold numbers, but its first values look like {text}");
            return Err(split.head_error(&problem, "check the field, or choose rows with --where"));
        }
        let mark =
            arguments.decimal.map_or_else(|| column.mark(name, split), |mark| Ok(Some(mark)));
        let has_numeric_null = nulls.iter().any(|null| null.contains(|c: char| c.is_ascii_digit()));
        let (mark, currency) = (mark?, arguments.currency);
        Ok(Notation { mark, currency, adopts_currency: false, is_json, nulls, has_numeric_null })
    };
    survey.columns.iter().enumerate().map(notation).collect()
}

/// What was seen of one field. Each text is the first value of its kind, quoted.
#[derive(Default)]
struct Column {
    is_present: bool,
    has_numbers: bool,
    point: Option<String>,
    comma: Option<String>,
    ambiguous: Option<String>,
    other: Option<String>,
}

impl Column {
    fn see(&mut self, text: &[u8]) {
        let decoded = number::decode(text);
        let amount = Amount::of(&decoded);
        let evidence = amount.evidence();
        let is_number = amount.value(evidence.mark()).is_some();
        self.has_numbers |= is_number;
        let example = match evidence {
            _ if !is_number => &mut self.other,
            Evidence::None => return,
            Evidence::For(DecimalMark::Point) => &mut self.point,
            Evidence::For(DecimalMark::Comma) => &mut self.comma,
            Evidence::Ambiguous(_) => &mut self.ambiguous,
        };
        example.get_or_insert_with(|| quote(text));
    }

    fn mark(&self, name: &str, split: &Split) -> Result<Option<DecimalMark>> {
        let problem = match (&self.point, &self.comma, &self.ambiguous) {
            (Some(_), None, _) => return Ok(Some(DecimalMark::Point)),
            (None, Some(_), _) => return Ok(Some(DecimalMark::Comma)),
            (None, None, None) => return Ok(None),
            (Some(point), Some(comma), _) => format!("{name:?} has both {point} and {comma}"),
            (None, None, Some(text)) => {
                format!("{text} in {name:?} could be either of two numbers")
            }
        };
        Err(split.head_error(&problem, Notation::HINT))
    }
}

struct Survey<'a> {
    query: &'a Query<'a>,
    is_json: bool,
    nulls: &'a [String],
    columns: Vec<Column>,
    records: usize,
    /// The records read while some field had not yet appeared. An error lists their field names.
    unmatched: Vec<Vec<u8>>,
}

impl Survey<'_> {
    /// Reads the head, and refuses a file of another kind. Every task sees the same head, so that
    /// does not depend on the splits.
    fn read(&mut self, source: &Source, split: &Split, head: &Head) -> Result {
        let problem = match source.read_head(head, split, self) {
            _ if self.is_json && head.text().trim_ascii_start().starts_with(b"[") => {
                "the file is a JSON array"
            }
            Ok(true) => "the file has no records",
            Err(error) if self.records == 0 => return Err(error),
            // A later fault is reported by the task whose split it is in.
            _ => return Ok(()),
        };
        let problem = format!("{problem}, and starts with {}", quote(head.text()));
        Err(split.head_error(&problem, &format!("check that it is {}", split.kind)))
    }

    /// A misspelt name would put every record under the empty key.
    fn check_names(&self, source: &Source, split: &Split, arguments: &Arguments) -> Result {
        if self.records == 0 || !source.is_self_describing() {
            return Ok(());
        }
        let unseen = self.columns.iter().enumerate().filter(|(_, column)| !column.is_present);
        for (slot, _) in unseen {
            let name = self.query.fields[slot];
            if arguments.table.columns.iter().any(|declared| declared == name) {
                continue;
            }
            let names =
                BTreeSet::from_iter(self.unmatched.iter().flat_map(|text| source.names_in(text)));
            let is_misspelt = names.iter().any(|it| is_spelling_of(it.as_bytes(), name.as_bytes()));
            if is_misspelt || !self.query.required.contains(&slot) {
                let names =
                    if names.is_empty() { "none".into() } else { listing(&Vec::from_iter(names)) };
                let problem =
                    format!("its first records have no field {name:?}; they have {names}");
                let hint = "give one of these, or name a rare field in --columns as well";
                return Err(split.head_error(&problem, hint));
            }
        }
        Ok(())
    }
}

impl RecordSink for Survey<'_> {
    fn take<'a>(
        &mut self,
        field: impl Fn(usize) -> Field<'a>,
        source: &Excerpt,
        _: &mut Output,
    ) -> Result<ControlFlow<()>> {
        for (slot, column) in self.columns.iter_mut().enumerate() {
            let field = field(slot);
            column.is_present |= !field.is_absent();
            if !self.query.numeric.contains(&slot) || is_null(field.bytes(), self.nulls) {
                continue;
            }
            if self.is_json
                && !field.is_quoted()
                && field.bytes().last().is_some_and(u8::is_ascii_digit)
            {
                column.has_numbers = true;
            } else {
                column.see(field.bytes());
            }
        }
        if !self.columns.iter().all(|column| column.is_present) {
            self.unmatched.push(source.text().to_vec());
        }
        self.records += 1;
        Ok(if self.records < RECORDS { Continue(()) } else { Break(()) })
    }
}
