//! Wherever the splits fall, the counting jobs give the totals of the whole file, or fail.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use clap::Parser;
use fastrand::Rng;

use super::{accesslog, badges, count, orders};
use crate::testing::{Feed, Outcome, feed};
use crate::{Result, Task};

type Job = fn(&mut Task) -> Result;
type Totals = BTreeMap<BString, i64>;

const ORDERS: Job = |task| orders::map(task, &Parser::parse_from([""]));
const ACCESS_LOG: Job = |task| accesslog::map(task, &Parser::parse_from(["", "--keyword=menu"]));
const BADGES: Job = badges::map;
const COUNT_CSV: Job =
    |task| count::map_with(task, "--by day(time),item --sum 5 --date-format dmy");
const COUNT_JSON: Job =
    |task| count::map_with(task, "--format jsonl --by hour(time),user.id --sum amount --utc");
const COUNT_LOG: Job =
    |task| count::map_with(task, "--format access-log --by host,user,path,agent,month(time)");

/// Adds a task's counters and its `key<TAB>count` records.
fn add(totals: &mut Totals, outcome: &Outcome) {
    let counters = outcome.stderr.lines().filter(|line| line.starts_with(b"reporter:counter:"));
    for line in counters.chain(outcome.output.lines()) {
        let at = line.rfind_byteset(",\t").unwrap();
        *totals.entry(line[..at].into()).or_default() +=
            crate::parse::<i64>(&line[at + 1..]).unwrap();
    }
}

/// What Hadoop gives the task of the split from `start` to `end`.
pub(super) fn split(file: &[u8], start: usize, end: usize) -> Feed {
    let (mut offset, mut lines) = (0, Vec::new());
    for line in file.lines_with_terminator() {
        if (start == 0 || offset > start) && offset <= end {
            let bom = "\u{FEFF}".as_bytes();
            let line = line.strip_prefix(bom).filter(|_| offset == 0).unwrap_or(line);
            lines.extend([line.trim_end_with(|c| c == '\r' || c == '\n'), b"\n"].concat());
        }
        offset += line.len();
    }
    feed(lines)
        .set("mapreduce.task.id", "task_1")
        .set("mapreduce.map.input.file", "file:/in/data")
        .set("mapreduce.map.input.start", &start.to_string())
        .set("mapreduce.map.input.length", &(end - start).to_string())
}

fn totals(job: Job, splits: impl IntoIterator<Item = Feed>) -> Result<Totals> {
    let mut totals = Totals::new();
    for split in splits {
        add(&mut totals, &split.set("counters.perStudent", "true").run(job)?);
    }
    Ok(totals)
}

/// Cuts a file in two at every line, at all lines at once, and into splits of a random size.
/// Returns how many of those jobs failed, each of which must have named the cure.
fn failures(job: Job, file: &[u8], random: &mut Rng) -> usize {
    let whole = totals(job, [feed(file)]).unwrap_or_else(|e| panic!("{e}\n{}", file.as_bstr()));
    let line_ends = Vec::from_iter(file.find_iter("\n").filter(|&at| at > 0));
    let size = random.usize(7..90);
    let even = Vec::from_iter((size..file.len()).step_by(size));
    let stored = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&stored, file).unwrap();
    let uri = format!("file:{}", stored.path().display());
    let task = |pair: &[usize]| split(file, pair[0], pair[1]).set("mapreduce.map.input.file", &uri);
    let mut failed = 0;
    for cuts in line_ends.chunks(1).chain([&line_ends[..], &even]) {
        let bounds = [&[0], cuts, &[file.len()]].concat();
        match totals(job, bounds.windows(2).map(task)) {
            Ok(totals) => assert_eq!(totals, whole, "cut at {cuts:?}:\n{}", file.as_bstr()),
            Err(error) => {
                assert!(error.to_string().contains("split.minsize"), "{error}");
                failed += 1;
            }
        }
    }
    failed
}

/// Files of one of `heads` and some of `records`, which are lists with `|` between.
fn random_files(job: Job, heads: &str, records: &[u8], seed: u64) -> usize {
    let (heads, records) =
        (Vec::from_iter(heads.split('|')), Vec::from_iter(records.split_str("|")));
    let mut random = Rng::with_seed(seed);
    let mut failed = 0;
    for _ in 0..40 {
        let mut file = Vec::from(heads[random.usize(..heads.len())]);
        for _ in 0..random.usize(1..9) {
            file.extend([records[random.usize(..records.len())], b"\n"].concat());
        }
        let file = if random.bool() { file.replace("\n", "\r\n") } else { file };
        failed += failures(job, &file, &mut random);
    }
    failed
}

const ORDER_HEADS: &str = "|order_id,student_id,time,item,amount\n|\u{FEFF}Orders\n\n\
    Order ID;Student ID;Time;Item;Amount\n|Canteen, January\n,,,,\norder,student,time,item,amount\n";
const ORDER_ROWS: &str = "1,S1,2025-01-06 08:15:00,chai,10|2;S2;Jan 6, 2025, 8:15 PM;Dosa;1.234,50|\
    3\tS1\t20:15\tvada pav\t₹ 25|\"4\",\"S,3\",\"9:00\",\"a \"\"b\"\"\",\"1,200\"|5;S1;9:00;idli;1,200|\
    6,S2,9:00,poha,-12.75,,|7,S2,9:00,poha,12,75|8,S2|9,S1,noon,chai,5|10,S1,9:00,12\" dosa,0.125||;;;;|\
    garbage|order_id,student_id,time,item,amount";

#[test]
fn orders_on_single_lines_never_depend_on_the_splits() {
    assert_eq!(random_files(ORDERS, ORDER_HEADS, ORDER_ROWS.as_bytes(), 21), 0);
}

#[test]
fn orders_of_several_lines_are_right_or_fail() {
    let heads = "Canteen orders\nExported on 6 January\nby the till\norder_id,student_id,time,item,amount\n|\
        A title so long that the line after it starts well past the head of the file\nand more\n\
        order_id,student_id,time,item,amount\n|Orders\namount,student_id,time,item,order_id\n|\
        order_id,student_id,time,item,amount,remarks\n|A title\nand more\n|\
        A title of nearly as many bytes as the head has\n,,,,,,,,,,,,,,,,,,,,\nand more\ntime,item,amount\n";
    let rows = format!("{ORDER_ROWS}|11,S1,9:00,\"x\n12,S2,9:00,chai,5\n\",7|not an order")
        .replace("|order_id,student_id,time,item,amount", "");
    assert!(random_files(ORDERS, heads, rows.as_bytes(), 22) > 0);
    assert!(random_files(ORDERS, ORDER_HEADS, rows.as_bytes(), 23) > 0);
}

#[test]
fn access_logs_never_depend_on_the_splits() {
    let lines = include_bytes!("../../fixtures/access-odd.log").replace("\r\n", "|");
    assert_eq!(random_files(ACCESS_LOG, "|\u{FEFF}", &lines, 24), 0);
}

#[test]
fn badges_fail_only_where_a_split_ends_inside_markup() {
    let heads = "|\u{FEFF}<?xml version='1.0'?>\n<!DOCTYPE badges>\n<badges>\n</badges>\n";
    let rows = "<row Id=\"1\" Class=\"1\" />|<row Class='2'/><row Class='3'></row>|<row/>|</badges>||\
        <!-- <row Class='1'/> -->|stray text|<row Class=1/>|<row Name=' Class=\"1\"' Class='&#50;'/>";
    assert_eq!(random_files(BADGES, heads, rows.as_bytes(), 25), 0);
    let long = "<row\nClass='1'\n/>|<!--\n<row Class='1'/>\n-->|<![CDATA[\n<row/>\n]]>|\
        <row Name='a>\nb' Class='2'/>|<?note\n<row/>\n?>|<row Name='cut\n<row/>";
    assert!(random_files(BADGES, heads, format!("{rows}|{long}").as_bytes(), 26) > 0);
    // Two cuts fall inside the long row and two inside the long comment; the others make both.
    let odd = include_bytes!("../../fixtures/badges-odd.xml");
    assert_eq!(failures(BADGES, odd, &mut Rng::with_seed(27)), 6);
}

#[test]
fn only_the_head_of_a_file_is_judged_to_be_of_the_wrong_kind() {
    let prose = "some plain words\n\n".repeat(40);
    for job in [ORDERS, ACCESS_LOG, BADGES] {
        for head in [feed(&prose), split(prose.as_bytes(), 0, 400)] {
            let error = head.run(job).unwrap_err().to_string();
            assert!(error.contains(", line 39: this is not a"), "{error}");
        }
        assert!(feed(&prose[..19 * 18]).run(job).is_ok());
        let later = split(prose.as_bytes(), 107, prose.len()).run(job).unwrap();
        assert!(later.stderr.starts_with_str("file:/in/data, line 1 after byte 107: bad"));
    }
}

#[test]
fn damaged_files_never_cause_a_panic() {
    let mut random = Rng::with_seed(28);
    for (job, file) in [
        (ORDERS, &include_bytes!("../../fixtures/orders-odd.csv")[..]),
        (ACCESS_LOG, include_bytes!("../../fixtures/access-odd.log")),
        (BADGES, include_bytes!("../../fixtures/badges-odd.xml")),
        (COUNT_CSV, include_bytes!("../../fixtures/orders-odd.csv")),
        (COUNT_JSON, include_bytes!("../../fixtures/sales.jsonl")),
        (COUNT_LOG, include_bytes!("../../fixtures/access-odd.log")),
    ] {
        for _ in 0..500 {
            let mut file = file[..random.usize(1..=file.len())].to_vec();
            for _ in 0..random.usize(..30) {
                let at = random.usize(..file.len());
                file[at] = *random.choice(b"\"'<>!?-[]&;,.:=/\\ \t\n09eT\xE2\xFF").unwrap();
            }
            if let Err(error) = feed(&file).run(job) {
                assert!(error.to_string().contains("\nhint: "), "{error}");
            }
        }
    }
}
