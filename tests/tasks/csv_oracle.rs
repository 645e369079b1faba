//! The CSV tokenizer against the `csv` crate, on generated tables.
//!
//! The two differ by design in three places, which the generator avoids or `expected` allows for:
//! ours lets spaces pad a quoted field, reads CR as LF as Hadoop does, and reports blank lines.

use std::ops::ControlFlow::Continue;

use bstr::{BString, ByteSlice};
use fastrand::Rng;
use streamrun::jobs::read::Split;
use streamrun::jobs::read::csv::{Dialect, Quotes, read};
use streamrun::testing::feed;

type Rows = Vec<Vec<BString>>;

/// Short pieces of text, and one that is long enough to take a row across a 64-byte block.
const PIECES: [&[u8]; 12] = [
    b"a",
    b"12.5",
    b" ",
    b"\xC3\xA9\xFF",
    b"abcdefghijklmnopqrstuvwxyz",
    b"\\",
    b",",
    b";",
    b"\t",
    b"\"",
    b"\n",
    b"\r\n",
];

fn field(random: &mut Rng, delimiter: u8, has_quotes: bool) -> Vec<u8> {
    let kinds = random.usize(1..=PIECES.len());
    let pieces = (0..random.usize(..6)).map(|_| PIECES[random.usize(..kinds)]);
    let mut text = bstr::concat(pieces);
    if !has_quotes {
        text.retain(|byte| ![delimiter, b'\r', b'\n'].contains(byte));
        return text;
    }
    // A quote in the middle of a bare field is text to both readers.
    let needs_quotes = text.find_byteset([delimiter, b'\n']).is_some()
        || text.trim_ascii_start().starts_with(b"\"");
    if needs_quotes || random.u8(..4) == 0 {
        return [b"\"", &text.replace("\"", "\"\"")[..], b"\""].concat();
    }
    text
}

/// Most rows are as wide as the one before, which is what the tokenizer's fast path needs.
fn table(random: &mut Rng, rows: usize, delimiter: u8, has_quotes: bool) -> Vec<u8> {
    let (width, ending) = (random.usize(1..12), ["\n", "\r\n"][random.usize(..2)]);
    let mut row = || {
        let width = if random.u8(..10) == 0 { random.usize(..14) } else { width };
        bstr::join([delimiter], (0..width).map(|_| field(random, delimiter, has_quotes)))
    };
    let mut text = bstr::join(ending, (0..rows).map(|_| row()));
    if random.bool() {
        text.extend_from_slice(ending.as_bytes());
    }
    text
}

fn expected(text: &[u8], delimiter: u8, has_quotes: bool) -> Rows {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(delimiter).quoting(has_quotes);
    let cells = |record: csv::ByteRecord| {
        record.iter().map(|cell| cell.replace("\r\n", "\n").into()).collect()
    };
    builder.from_reader(text).into_byte_records().map(|record| cells(record.unwrap())).collect()
}

fn actual(text: &[u8], delimiter: u8, has_quotes: bool) -> Rows {
    let mut rows = Rows::new();
    let quotes = Quotes { are_text: !has_quotes, may_hold_rows: true, ..Quotes::USUAL };
    let dialect = Dialect { delimiters: &[delimiter], quotes };
    let outcome = feed(text).run(|task| {
        let split = Split::new(&task.config, "a table");
        read(&mut task.input, &split, dialect, 0, |row| {
            let fields = (0..row.width()).map(|column| row.field(column).unwrap().bytes().into());
            let is_blank_line =
                row.width() == 1 && row.field(0).unwrap().length == 0 && row.source.length() == 1;
            if !is_blank_line {
                rows.push(fields.collect());
            }
            Ok(Continue(()))
        })
    });
    outcome.unwrap_or_else(|error| panic!("{error} in {:?}", text.as_bstr()));
    rows
}

#[test]
fn the_tokenizer_reads_the_same_fields_as_the_csv_crate() {
    let mut compared = 0;
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let (delimiter, has_quotes) = (b",;\t|"[random.usize(..4)], random.u8(..5) > 0);
        // A few tables are larger than the read buffer, so that rows lie across two reads.
        let rows = if seed % 100 == 0 { 2000 } else { random.usize(..30) };
        let text = table(&mut random, rows, delimiter, has_quotes);
        let ours = actual(&text, delimiter, has_quotes);
        let theirs = expected(&text, delimiter, has_quotes);
        for (index, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
            assert_eq!(ours, theirs, "seed {seed}, row {index}");
        }
        assert_eq!(ours.len(), theirs.len(), "seed {seed}");
        compared += ours.len();
    }
    assert!(compared > 15_000, "only {compared} rows were compared");
}
