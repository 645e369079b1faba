//! Fuzz targets for the readers of the bundled tasks.

use std::ops::ControlFlow::Continue;

use bstr::{BString, ByteSlice};
use serde_json::Value;

use super::read::csv::{Dialect, Quotes};
use super::read::{BadRecords, Record, Split, csv, json, log, xml};
use super::{count, orders};
use crate::fuzz::{Target, same_at_any_read_size, seeds};
use crate::{Result, Task};

const ORDERS: &[u8] = include_bytes!("../../fixtures/orders-odd.csv");

pub const TARGETS: &[Target] = &[
    Target {
        name: "csv",
        check: check_csv,
        seeds: || {
            // The choice of this row's delimiter depended on whether the next line had been read.
            let open_quote = b"a;b;c\n,\"x\"\"y\";\"1a;b,c\n\"zza;b,c\n";
            seeds(&[ORDERS, b"a;b,c\n\"x\"\"y\";\"1\n2\"\n", open_quote])
        },
    },
    Target {
        name: "json",
        check: check_json,
        seeds: || {
            seeds(&[
                include_bytes!("../../fixtures/sales.jsonl"),
                br#"{"a":"\u00e9\n","user":{"id":[-1.5e3,null,{}]},"\u0061":"\ud83d\ude00"}"#,
            ])
        },
    },
    Target {
        name: "xml",
        check: check_xml,
        seeds: || seeds(&[include_bytes!("../../fixtures/badges-odd.xml")]),
    },
    Target {
        name: "access-log",
        check: check_access_log,
        seeds: || seeds(&[include_bytes!("../../fixtures/access-odd.log")]),
    },
    Target {
        name: "table",
        check: check_table,
        seeds: || {
            seeds(&[
                b"# a note\nSales\nk,note,v,\na,x,NA,\nb,,\xA35,y\nTotal,,5,\n",
                b"#Version: 1\n#Fields: k v\na 1\nb -\n#Fields: k v\n",
            ])
        },
    },
    Target { name: "orders", check: check_orders, seeds: || seeds(&[ORDERS]) },
];

/// The fields of each record.
type Rows = Vec<Vec<BString>>;

/// The rows that a reader gives, and its error. Neither may depend on the size of the reads.
fn rows(
    input: &[u8],
    read: impl Fn(&mut Task, &Split, &mut Rows) -> Result,
) -> (Rows, Option<String>) {
    same_at_any_read_size(input, |stream| {
        let (mut task, mut rows) = (Task::aside(stream), Rows::new());
        let split = Split::new(&task.config, "of this format");
        let error = read(&mut task, &split, &mut rows).err();
        (rows, error.map(|error| error.to_string()))
    })
}

fn csv_rows(input: &[u8], dialect: Dialect) -> Rows {
    let read = |task: &mut Task, split: &Split, rows: &mut Rows| {
        csv::read(&mut task.input, split, dialect, 0, |row| {
            rows.push((0..).map_while(|at| Some(row.field(at)?.bytes().into())).collect());
            Ok(Continue(()))
        })
    };
    rows(input, read).0
}

/// Any fields that are written in quotes read back as they were.
fn check_csv(input: &[u8]) {
    csv_rows(input, Dialect::USUAL);
    let quotes = Quotes { have_backslashes: true, ..Quotes::USUAL };
    csv_rows(input, Dialect { quotes, ..Dialect::USUAL });
    let text = input.replace("\r", "\n");
    let fields = |row: &[u8]| Vec::from_iter(row.split_str(",").map(BString::from));
    let table = Rows::from_iter(text.split_str(";").map(fields));
    let mut file = Vec::new();
    for row in &table {
        let escaped = row.iter().map(|field| field.replace("\"", "\"\""));
        file.extend([b"\"", &bstr::join("\",\"", escaped)[..], b"\"\n"].concat());
    }
    let quotes = Quotes { may_hold_rows: true, ..Quotes::USUAL };
    assert_eq!(csv_rows(&file, Dialect { delimiters: b",", quotes }), table);
}

/// The two fields that were asked for, and the line number.
fn fields_of(record: &Record) -> Vec<BString> {
    let [first, second] = [0, 1].map(|place| record.field(place).bytes().into());
    vec![first, second, record.source.line().to_string().into()]
}

/// A line that serde_json reads as an object is a record, and has the same string.
fn check_json(input: &[u8]) {
    let (rows, _) = rows(input, |task, split, rows| {
        let mut bad = BadRecords::new(task, split);
        json::read(&mut task.input, split, &mut bad, &["a", "user.id"], |record| {
            rows.push(fields_of(record));
            Ok(Continue(()))
        })
    });
    let is_one_line = input.find_byteset("\r\n").is_none();
    if is_one_line && let Ok(Value::Object(members)) = serde_json::from_slice(input) {
        assert_eq!(rows.len(), 1);
        if let Some(Value::String(text)) = members.get("a") {
            assert_eq!(rows[0][0], text.as_str());
        }
    }
}

/// Short reads keep most rows from the templates, so this also compares those with quick-xml.
fn check_xml(input: &[u8]) {
    rows(input, |task, split, rows| {
        let mut bad = BadRecords::new(task, split);
        xml::read(&mut task.input, split, &mut bad, ("row", &["Class", "Id"]), |record| {
            rows.push(fields_of(record));
            Ok(Continue(()))
        })
        .map(drop)
    });
}

fn check_access_log(input: &[u8]) {
    rows(input, |task, split, rows| {
        log::read(&mut task.input, split, |entry, _| {
            let Some(entry) = entry else { return Ok(Continue(())) };
            assert_eq!(entry.status_digits, format!("{:03}", entry.status).as_bytes());
            let fields = [entry.client, entry.time, entry.request, entry.size];
            rows.push(fields.into_iter().chain(entry.quoted_extras()).map(BString::from).collect());
            Ok(Continue(()))
        })
    });
}

/// A whole task, which reaches the parsers of headers, times and amounts.
fn check_orders(input: &[u8]) {
    names_a_cure(input, |task| orders::map(task, &clap::Parser::parse_from([""])));
}

/// A whole task, which reaches the search for the header, and the rules for comments and totals.
fn check_table(input: &[u8]) {
    names_a_cure(input, |task| count::map_with(task, "--by k --sum v"));
}

fn names_a_cure(input: &[u8], map: fn(&mut Task) -> Result) {
    if let Err(error) = crate::testing::feed(input).run(map) {
        assert!(error.to_string().contains("\nhint: "), "this error names no cure: {error}");
    }
}

#[test]
fn the_readers_keep_their_properties_on_damaged_input() {
    TARGETS.iter().for_each(Target::replay);
}
