use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};
use fastrand::Rng;

use super::map_with;
use super::table::SumTable;
use crate::Escaped;
use crate::jobs::read::Field;
use crate::jobs::split_tests::split;
use crate::jobs::value::decimal::Decimal;
use crate::testing::feed;

type Totals = BTreeMap<BString, Decimal>;

fn add(totals: &mut Totals, name: &[u8], amount: Decimal) {
    let total = totals.entry(name.into()).or_default();
    *total = total.add(amount).unwrap();
}

fn written(field: impl crate::Field) -> BString {
    let mut text = Vec::new();
    field.write_to(&mut text, b"\t");
    text.into()
}

fn lines(totals: &Totals) -> Vec<BString> {
    totals.iter().map(written).collect()
}

#[test]
fn the_table_agrees_with_a_plain_map() {
    let mut random = Rng::with_seed(34);
    let text: Vec<u8> = (0..4000).map(|_| b"ab|\\\t\0\x10"[random.usize(..7)]).collect();
    let (mut table, mut want, mut got) =
        (SumTable::new(2, 2).unwrap(), Totals::new(), Totals::new());
    for round in 1..=30_000 {
        let mut key = Vec::new();
        for _ in 0..2 {
            let start = random.usize(..60);
            let length = [0, 1, 15, 16, 30, 31][random.usize(..6)];
            let part = Field::within(&text, start..start + length);
            table.stage_part(part);
            key.push(written(Escaped(part.bytes())).replace("|", "\\|"));
        }
        for column in 0..2 {
            // Two of the largest leave a sum no room.
            let units = [random.i128(-999..999), 10_i128.pow(30) * 4][random.usize(..50) / 49];
            let amount = Decimal { units, scale: random.u32(..=round / 6000) };
            table.stage_amount(column, amount).unwrap();
            add(&mut want, &[key.join(&b'|'), vec![column as u8]].concat(), amount);
        }
        table.commit();
        if table.is_due() || round % 15_000 == 0 {
            table.apply_batch().unwrap();
        }
        if round % 15_000 == 0 {
            let drained = table.drain(|key, sums| {
                let key = written(key).to_vec();
                (0..)
                    .zip(sums.iter())
                    .for_each(|(n, sum)| add(&mut got, &[&key, &[n][..]].concat(), sum));
                Ok(())
            });
            drained.unwrap();
        }
    }
    assert!(lines(&got) == lines(&want));
}

/// The sums and counters of a job that cuts `file` into splits of `size` bytes.
fn job(file: &[u8], options: &str, size: usize) -> Vec<BString> {
    let stored = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&stored, file).unwrap();
    let (uri, mut totals) = (format!("file:{}", stored.path().display()), Totals::new());
    for start in (0..file.len()).step_by(size) {
        let task = split(file, start, file.len().min(start + size));
        let outcome =
            task.set("mapreduce.map.input.file", &uri).run(|task| map_with(task, options));
        let outcome = outcome.unwrap_or_else(|error| panic!("{error}\n{}", file.as_bstr()));
        let counters = outcome.stderr.lines().filter(|line| line.starts_with(b"reporter:"));
        for line in counters.chain(outcome.output.lines()) {
            let at = line.rfind_byteset(",\t").unwrap();
            add(&mut totals, &line[..at], Decimal::parse(&line[at + 1..]).unwrap());
        }
    }
    lines(&totals)
}

#[test]
fn totals_never_depend_on_the_splits() {
    let heads = ["", "\u{FEFF}", "sep=;\n", "Sales, by region\nregion;all\n;;\n", "\n\n"];
    let rows = "North;x;1.200|\"So;uth\";\"a \"\"b\"\"\";2,5|North;y|East;z;n/a|a;b;1;2||;;|\
        Total;;99|region;note;amount| North ;;1.234,5";
    let (rows, mut random) = (Vec::from_iter(rows.split('|')), Rng::with_seed(35));
    for head in heads.repeat(8) {
        let body = String::from_iter((0..8).map(|_| format!("{}\n", rows[random.usize(..10)])));
        let file = format!("{head}region;note;amount\nWest;w;0,5\n{body}");
        let file = if random.bool() { file.replace('\n', "\r\n") } else { file };
        let totals = |size| {
            job(
                file.as_bytes(),
                "--by region --sum amount --require note --bad-records count",
                size,
            )
        };
        assert_eq!(totals(random.usize(5..60)), totals(file.len()), "{file}");
        assert!(totals(7).contains(&"West\t0.5".into()), "{file}");
    }
}

#[test]
fn the_short_way_agrees_with_the_general_one() {
    let mut random = Rng::with_seed(37);
    let row = |_| {
        let key = "k".repeat(random.usize(..18)) + &random.u32(..500).to_string();
        let amount = Decimal {
            units: random.i128(-999..1 << 40) >> random.u32(..40),
            scale: random.u32(..5),
        };
        let other = "o".repeat(random.usize(..2) * random.usize(..18));
        format!("{key},{other},{}\n", written(amount))
    };
    let file = format!("k,o,v\n{}", String::from_iter((0..20_000).map(row)));
    let output = |options: &str| feed(&file).run(|task| map_with(task, options)).unwrap().output;
    for options in [
        "--by k --sum v",
        "--by k --values v",
        "--by o --by k",
        "--by o --by o --sum v",
        "--by o --distinct k",
        "--by o --distinct o",
        "--by k --distinct o --count",
        "--by o --distinct k --sum v",
    ] {
        assert!(output(options) == output(&format!("{options} --require k")), "{options}");
    }
}

#[test]
fn a_full_table_is_drained_and_no_record_is_lost() {
    let keys = (0..70).map(|key| format!("{key}{}\n", "k".repeat(1_000_000)));
    let outcome = feed(String::from_iter(keys).repeat(2))
        .run(|task| map_with(task, "--columns k --separator , --by k"));
    let output = outcome.unwrap().output;
    let counts = Vec::from_iter(output.lines().map(|line| line[line.len() - 1] - b'0'));
    assert!(counts.len() > 70, "the table never filled");
    assert_eq!(counts.iter().sum::<u8>(), 140);
}
