//! The command line.

use super::terms::{Filter, Term, field_name};
use crate::jobs::read::table::TableOptions;
use crate::jobs::value::number::{Amount, Currency, DecimalMark};
use crate::jobs::value::time::DateFormat;

const EXAMPLES: &str = "\
Examples:
  count-map --by Region --sum Sales < orders.csv | LC_ALL=C sort | sum-reduce
  count-map --by 'month(Date),Region' --date-format dmy --where 'Sales >= 100' < orders.csv
  count-map --by Region --values Sales < orders.csv | LC_ALL=C sort | stats-reduce
  count-map --format access-log --by status --where 'method = POST' < access.log
  count-map --format access-log --by 'day(time)' --distinct host --where 'path =~ ^/api/' < access.log
  count-map --format xml --by Class --counters < Badges.xml
  count-map --format jsonl --by 'hour(time)' --require user.id --counters < events.jsonl
  streamrun -input orders.csv -output out -mapper 'count-map --by Region' -reducer sum-reduce";

/// Counts or sums the records of standard input by any of their fields, and writes
/// `key<TAB>count` or `key<TAB>sum`.
///
/// A FIELD is a column's name or number, a JSON path such as user.id, an XML attribute, or a part
/// of a log line. A TERM is a FIELD, or hour(FIELD), day(FIELD), month(FIELD) or lower(FIELD).
/// A key may be written more than once: add the lines up with sum-reduce. A record that cannot be
/// read stops the task, except in an access log: see --bad-records.
#[derive(clap::Parser)]
#[command(name = "count-map", version, after_help = EXAMPLES)]
pub struct Arguments {
    /// What the input is
    #[arg(long, default_value = "csv")]
    pub format: Format,

    /// What makes the key; several are joined by | [default: one key, "all"]
    #[arg(long, value_name = "TERM,...", value_delimiter = ',', value_parser = Term::parse)]
    pub by: Vec<Term>,

    /// Add these up exactly, each in a column of its own, in place of the count
    #[arg(long, value_name = "FIELD,...", value_delimiter = ',', value_parser = field_name)]
    pub sum: Vec<String>,

    /// Write the count too, before the sums
    #[arg(long)]
    pub count: bool,

    /// Write this number for each record, for stats-reduce
    #[arg(long, value_name = "FIELD", value_parser = field_name)]
    #[arg(conflicts_with_all = ["sum", "count", "counters"])]
    pub values: Option<String>,

    /// Have sum-reduce count the different values of TERM for each key, before any other column
    #[arg(long, value_name = "TERM", value_parser = Term::parse)]
    #[arg(conflicts_with_all = ["values", "counters"])]
    pub distinct: Option<Term>,

    /// Keep the records that pass every test; OP is = != < <= > >=, ~ or !~ (contains the text),
    /// or =~ or !=~ (matches the regular expression)
    #[arg(long = "where", value_name = "TERM OP VALUE", value_parser = Filter::parse)]
    pub filters: Vec<Filter>,

    /// Count the records in which FIELD is absent or empty, in "Missing fields/FIELD"
    #[arg(long, value_name = "FIELD,...", value_delimiter = ',', value_parser = field_name)]
    pub require: Vec<String>,

    /// Report through counters instead of records; a job has room for about 100 keys
    #[arg(long)]
    pub counters: bool,

    /// What marks decimals [default: what the head of the file shows, for each column]
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,

    /// Another text that stands for a missing number, as NA, N/A, NULL, NaN and \N do
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true)]
    pub nulls: Vec<String>,

    /// The only currency sign that numbers may have [default: the first in the head of the file]
    #[arg(long, value_name = "SIGN", value_parser = currency)]
    pub currency: Option<Currency>,

    /// What to do with a record that cannot be read [default: count in an access log, else stop]
    #[arg(long, value_name = "ACTION")]
    pub bad_records: Option<OnBadRecord>,

    /// How to read a date such as 06/01/2025, which is never guessed
    #[arg(long, value_name = "FORMAT")]
    pub date_format: Option<DateFormat>,

    /// Apply each time's offset from UTC [default: times are taken as written]
    #[arg(long)]
    pub utc: bool,

    /// XML: the element whose attributes make a record [default: row]
    #[arg(long, value_name = "NAME")]
    pub element: Option<String>,

    #[command(flatten)]
    pub table: TableOptions,

    /// CSV: read the missing last fields of a short row as empty
    #[arg(long)]
    pub pad_short_rows: bool,

    /// CSV: what rows such as "Total,,45" are [default: skip one that closes the table, else ask]
    #[arg(long, value_name = "ACTION")]
    pub totals: Option<OnTotals>,
}

impl Arguments {
    /// Whether a record that cannot be read fails the task.
    pub fn stops(&self) -> bool {
        self.bad_records.map_or(self.format != Format::AccessLog, |it| it == OnBadRecord::Stop)
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum OnBadRecord {
    /// Fail, and name the record
    Stop,
    /// Leave the record out, and count it by its cause under "Bad records"
    Count,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum OnTotals {
    /// They repeat other rows, so leave them all out
    Skip,
    /// They are records
    Keep,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// Rows with commas, semicolons, tabs or another separator
    #[value(alias = "tsv")]
    Csv,
    /// A JSON object on each line
    #[value(alias = "ndjson")]
    Jsonl,
    /// The attributes of each `<row>`
    Xml,
    /// Apache and nginx logs: vhost, host, identity, user, time, request, method, path, query,
    /// protocol, status, size, referrer, agent
    AccessLog,
}

impl Format {
    pub fn kind(self) -> &'static str {
        match self {
            Self::Csv => "CSV (see --format, --no-quotes and --backslash-escapes)",
            Self::Jsonl => "JSON Lines (jq -c '.[]' makes them of an array)",
            Self::Xml => "XML with records in attributes (see --element)",
            Self::AccessLog => "an access log",
        }
    }
}

fn currency(text: &str) -> Result<Currency, &'static str> {
    Amount::of(text).currency.ok_or("give one of $, €, £, ¥ and ₹")
}
