//! Generated tables in every form that the reader knows. At any split size, a job gives the
//! generator's totals, or fails if the table has a flaw.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use clap::Parser;
use fastrand::Rng;

use super::split_tests::split;
use super::{badges, count, orders};
use crate::testing::Outcome;
use crate::{Result, Task};

/// Runs a task for each split of `size` bytes, over a stored file.
fn job(file: &[u8], size: usize, map: &dyn Fn(&mut Task) -> Result) -> Result<Vec<Outcome>> {
    let stored = tempfile::NamedTempFile::new()?;
    std::fs::write(&stored, file)?;
    let uri = format!("file:{}", stored.path().display());
    let task = |start: usize| {
        let task = split(file, start, file.len().min(start + size));
        task.set("mapreduce.map.input.file", &uri).run(map)
    };
    (0..file.len()).step_by(size).map(task).collect()
}

fn sizes(file: &[u8], random: &mut Rng) -> [usize; 3] {
    [file.len(), file.len() / 2 + 1, random.usize(8..70).max(file.len() / 12)]
}

fn pick<'a>(random: &mut Rng, choices: &'a str) -> &'a str {
    random.choice(Vec::from_iter(choices.split('~'))).unwrap()
}

/// For each key, the count and the sum.
type Totals = BTreeMap<BString, [i64; 2]>;

fn totals(outcomes: &[Outcome]) -> Totals {
    let mut totals = Totals::new();
    for line in outcomes.iter().flat_map(|outcome| outcome.output.lines()) {
        let mut cells = line.split_str("\t");
        let sums = totals.entry(cells.next().unwrap().into()).or_default();
        sums.iter_mut()
            .zip(cells)
            .for_each(|(sum, cell)| *sum += crate::parse::<i64>(cell).unwrap());
    }
    totals
}

/// A table of `shop,note,n`. `·` stands for its separator.
struct Generated {
    lines: Vec<String>,
    /// The index of the first record.
    first_row: usize,
    /// What ends a row that has nothing in the unnamed columns.
    ending: &'static str,
    is_log: bool,
    totals: Totals,
}

impl Generated {
    fn new(random: &mut Rng) -> Self {
        let is_log = random.usize(..5) == 0;
        let ending = if is_log { "" } else { pick(random, "~~·~··") };
        let comments = "# checked~#~# one·\"quote~# a·b·c·d·e·f·g";
        let count = [0, 0, 2, 70][random.usize(..4)];
        let mut lines = Vec::from_iter((0..count).map(|_| pick(random, comments).to_owned()));
        let header = match is_log {
            true => pick(random, "#Fields: shop note n~#fields\tshop\tnote\tn").to_owned(),
            false => format!("{}·note·n{ending}", pick(random, "shop~Shop~#shop")),
        };
        lines.extend((!is_log && random.bool()).then(|| "Sales of 2025\n".to_owned()));
        lines.push(header.clone());
        let mut table =
            Self { first_row: lines.len(), lines, ending, is_log, totals: Totals::new() };
        let sign = pick(random, "~$~£~€");
        for _ in 0..random.usize(3..12) {
            table.push_record(sign, random);
            let other = [pick(random, comments), "", &header]
                .get(random.usize(..9))
                .map(|it| it.to_string());
            table.lines.extend(other);
        }
        if !is_log && random.bool() {
            table.lines.push(format!("Total··99{ending}{}", pick(random, "~\n··~\n# the end")));
        }
        table
    }

    fn push_record(&mut self, sign: &str, random: &mut Rng) {
        let shop = pick(random, if self.is_log { "A~B" } else { "A~A~B~#ff0000" });
        let note = pick(random, if self.is_log { "x~-" } else { "x~~\"a·\"\"b\"\"\"~12\" pipe" });
        let amount = random.i64(-99..999);
        let (text, amount) = match random.usize(..4) {
            0 => (pick(random, "NA~N/A~NULL~NaN~\\N~none").to_owned(), 0),
            _ => (format!("{sign}{amount}"), amount),
        };
        let unnamed = if self.ending.is_empty() { "" } else { pick(random, "~~checked") };
        self.lines.push(format!("{shop}·{note}·{text}{}{unnamed}", self.ending));
        let [count, sum] = self.totals.entry(shop.into()).or_default();
        (*count, *sum) = (*count + 1, *sum + amount);
    }

    fn save(&self, random: &mut Rng) -> Vec<u8> {
        let separator = pick(random, if self.is_log { "\t" } else { ",~;~\t~|" });
        let text = (self.lines.join("\n") + pick(random, "\n~")).replace('·', separator);
        let text = text.replace('\n', pick(random, "\n~\r\n"));
        match random.usize(..3) {
            0 => encoding_rs::WINDOWS_1252.encode(&text).0.into(),
            1 => format!("\u{FEFF}{text}").into(),
            _ => text.into(),
        }
    }
}

fn count_map(task: &mut Task) -> Result {
    count::map_with(task, "--by shop --count --sum n --null none")
}

#[test]
fn a_sound_table_gives_its_totals_at_any_split_size() {
    let mut random = Rng::with_seed(41);
    for _ in 0..120 {
        let table = Generated::new(&mut random);
        let file = table.save(&mut random);
        for size in sizes(&file, &mut random) {
            let got = job(&file, size, &count_map).map_err(|error| error.to_string());
            let got = got.map(|outcomes| totals(&outcomes));
            assert_eq!(got.as_ref(), Ok(&table.totals), "splits of {size}:\n{}", file.as_bstr());
        }
    }
}

#[test]
fn a_flawed_table_stops_at_any_split_size() {
    let flaws = [
        ("A·5", "short row"),
        ("A·x·1·2·3·4", "too many fields"),
        ("A·x·12 or so", "unreadable number"),
        ("Total··7¬\nB·x·1", "row of totals"),
        ("A·x·Rs 1¬\nA·x·¥1", "currency"),
        ("A·\"say \\\"hi\\\" now\"·1", "backslash"),
        ("A·\"open·1¬\nB·x·2¬\nB·12\"·3", "--no-quotes"),
    ];
    let mut random = Rng::with_seed(42);
    for (flaw, cause) in flaws.repeat(15) {
        let mut table =
            std::iter::repeat_with(|| Generated::new(&mut random)).find(|it| !it.is_log).unwrap();
        table.lines.insert(
            table.first_row + 1,
            format!("B·x·1¬\nB·x·2¬\n{flaw}¬").replace('¬', table.ending),
        );
        let file = table.save(&mut random);
        for size in sizes(&file, &mut random) {
            let error = job(&file, size, &count_map).err().map(|error| error.to_string());
            let is_named = error.as_ref().is_some_and(|error| error.contains(cause));
            assert!(is_named, "splits of {size}: {error:?}\n{}", file.as_bstr());
        }
    }
}

#[test]
fn a_later_split_names_the_byte_at_which_a_bad_record_starts() {
    for ending in ["\n", "\r\n"] {
        let file = format!("shop,n\n{}lost\nB,1\n", "A,1\n".repeat(20)).replace('\n', ending);
        let place = format!(", byte {}: bad record (short row)", file.find("lost").unwrap());
        for size in 5..60 {
            let error = job(file.as_bytes(), size, &count_map).unwrap_err().to_string();
            assert!(error.contains(&place), "{error}");
        }
    }
}

#[test]
fn orders_in_any_order_of_columns_give_their_revenue_at_any_split_size() {
    let mut random = Rng::with_seed(43);
    let map = |task: &mut Task| orders::map(task, &Parser::parse_from([""]));
    for _ in 0..40 {
        let mut order = Vec::from_iter(0..random.usize(5..7));
        random.shuffle(&mut order);
        let separator = pick(&mut random, ",~;~\t~|");
        let row = |cells: [&str; 6]| {
            Vec::from_iter(order.iter().map(|&at| cells[at])).join(separator) + "\n"
        };
        let mut file = pick(&mut random, "~Canteen orders\nof January\n\n~# a note\n").to_owned();
        file += &row(["order_id", "Student ID", "time", "item", "amount", "remarks"]);
        let amounts = Vec::from_iter((0..8).map(|_| random.i64(1..500)));
        for amount in &amounts {
            let text = pick(&mut random, "N~Rs N~₹N.00").replace('N', &amount.to_string());
            file += &row(["7", "S1", "8:15", "chai", &text, ""]);
        }
        for size in sizes(file.as_bytes(), &mut random) {
            let outcomes = job(file.as_bytes(), size, &map).unwrap();
            let revenue =
                outcomes.iter().filter_map(|it| it.counter_named("Revenue (Rs)", "DRINK"));
            assert_eq!(revenue.sum::<i64>(), amounts.iter().sum::<i64>(), "{size}:\n{file}");
            assert!(!outcomes.iter().any(|it| it.stderr.contains_str("bad record")), "{file}");
        }
    }
}

#[test]
fn a_dump_fails_at_any_split_size_only_if_its_root_never_closes() {
    let cut = format!("<?xml version='1.0'?>\n<badges>\n{}", "<row Class='1'/>\n".repeat(9));
    let whole = format!("{cut}</badges>\n<!-- badges end -->\n");
    let count = |task: &mut Task| count::map_with(task, "--format xml --by Class");
    for map in [&badges::map as &dyn Fn(&mut Task) -> Result, &count] {
        for size in [7, 25, 60, 1000] {
            job(whole.as_bytes(), size, map).unwrap();
            for file in [cut.clone(), whole.clone() + &cut] {
                let error = job(file.as_bytes(), size, map).unwrap_err().to_string();
                assert!(error.contains("<badges> never closes"), "{error}");
            }
        }
    }
}

#[test]
fn a_file_of_the_wrong_kind_is_refused_at_any_split_size() {
    let prose = "some plain words\n".repeat(30);
    let array = format!("[\n{}{{\"k\":1}}\n]\n", "{\"k\":1},\n".repeat(5));
    for size in [30, 200, 1000] {
        let orders = |task: &mut Task| orders::map(task, &Parser::parse_from([""]));
        let log = |task: &mut Task| super::accesslog::map(task, &Parser::parse_from([""]));
        for map in [&badges::map as &dyn Fn(&mut Task) -> Result, &orders, &log] {
            let error = job(prose.as_bytes(), size, map).unwrap_err().to_string();
            assert!(error.contains("line 20: this is not a"), "{error}");
        }
        let json = |task: &mut Task| count::map_with(task, "--format jsonl --bad-records count");
        assert!(job(array.as_bytes(), size, &json).unwrap_err().to_string().contains("JSON array"));
    }
}
