//! The fields, keys and filters of a run. A field is identified by its slot, which is its index in
//! [`Query::fields`].

use super::arguments::{Arguments, Format};
use super::log_fields::LogField;
use super::terms::{Filter, Function, Test};
use crate::jobs::read::csv::Quotes;
use crate::jobs::read::json::MOST_FIELDS;
use crate::jobs::read::table::TableOptions;

pub struct Query<'a> {
    /// Each field that is used, once.
    pub fields: Vec<&'a str>,
    pub keys: Vec<(usize, Option<Function>)>,
    pub distinct: Option<(usize, Option<Function>)>,
    /// What is summed, or the one field of `--values`.
    pub amounts: Vec<usize>,
    pub filters: Vec<(usize, &'a Filter)>,
    pub required: Vec<usize>,
    /// The fields that are read as numbers.
    pub numeric: Vec<usize>,
}

impl<'a> Query<'a> {
    pub fn new(arguments: &'a Arguments) -> Self {
        let mut fields = Vec::new();
        let mut slot = |name: &'a String| {
            fields.iter().position(|known| known == name).unwrap_or_else(|| {
                fields.push(name.as_str());
                fields.len() - 1
            })
        };
        let keys = arguments.by.iter().map(|term| (slot(&term.field), term.function)).collect();
        let distinct = arguments.distinct.as_ref().map(|term| (slot(&term.field), term.function));
        let amounts = Vec::from_iter(arguments.sum.iter().chain(&arguments.values).map(&mut slot));
        let filters = Vec::from_iter(arguments.filters.iter().map(|f| (slot(&f.term.field), f)));
        let mut required = Vec::from_iter(arguments.require.iter().map(&mut slot));
        required.sort_unstable();
        required.dedup();
        let compared = filters.iter().filter(|(_, filter)| {
            filter.term.function.is_none() && matches!(filter.test, Test::Number(..))
        });
        let numeric = amounts.iter().copied().chain(compared.map(|&(slot, _)| slot)).collect();
        Self { fields, keys, distinct, amounts, filters, required, numeric }
    }
}

/// Refuses options that are valid one by one, but not together.
pub fn check_arguments(arguments: &Arguments) -> Result<(), String> {
    let TableOptions { separator, header, no_header, quotes, .. } = arguments.table;
    let fields = Query::new(arguments).fields;
    let is_for_csv = separator.is_some()
        || header
        || no_header
        || quotes != Quotes::USUAL
        || arguments.pad_short_rows
        || arguments.totals.is_some();
    if arguments.format != Format::Csv && is_for_csv {
        Err("the options that the help marks with \"CSV:\" are for --format csv".into())
    } else if arguments.format != Format::Xml && arguments.element.is_some() {
        Err("--element is for --format xml".into())
    } else if fields.len() > MOST_FIELDS {
        Err(format!("at most {MOST_FIELDS} different fields can be used"))
    } else if arguments.format == Format::AccessLog {
        fields.iter().try_for_each(|name| LogField::named(name).map(drop))
    } else {
        Ok(())
    }
}
