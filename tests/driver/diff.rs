//! `streamrun diff`.

use std::collections::BTreeMap;

use crate::sandbox::Sandbox;

const COPY: &str = "-input in -mapper cat -reducer cat --quiet";

#[test]
fn parts_order_and_line_endings_do_not_matter() {
    let sandbox = (Sandbox::new().file("a/part-00000", "x\t1\n\ny\t2\nx\t1\n"))
        .file("a/_SUCCESS", "")
        .file("b/part-00000", "\u{feff}y\t2\r\nx\t1\r\n")
        .file("b/part-00001", "")
        .file("b/other", "\nx\t1");
    assert_eq!(sandbox.succeed("streamrun diff a b").stdout, "Same: each output has 4 records\n");
    sandbox.succeed("streamrun diff a/part-00000 'b/part-*,b/other'");
}

#[test]
fn the_number_of_copies_matters() {
    let sandbox = Sandbox::new().file("a", "x\nx\nx\ny\n\x1b[2J\n").file("b", "x\ny\ny\n");
    assert_eq!(
        sandbox.run("streamrun diff a b").exits(1).stdout,
        "Only in a: 3 of 5 records\n< \"\\x1b[2J\"\n< \"x\" (2 times)\n\
         Only in b: 1 of 3 records\n> \"y\"\n"
    );
    assert_eq!(
        sandbox.run("streamrun diff --examples 0 a b").exits(1).stdout,
        "Only in a: 3 of 5 records\nOnly in b: 1 of 3 records\n"
    );
}

#[test]
fn every_codec_and_a_sequence_file_equal_the_plain_text() {
    let sandbox = Sandbox::new().file("in", b"SEQ\x01\t0\nb\t\xff\nc\t1\nc\t1\nkey\t\n");
    sandbox.succeed(&format!(
        "streamrun {COPY} -output plain &&
         streamrun {COPY} -output sequence -numReduceTasks 2 \
             -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat &&
         streamrun diff plain sequence && streamrun diff in sequence"
    ));
    for codec in ["Gzip", "BZip2", "Default", "Lz4", "Snappy", "ZStandard"] {
        let property = "-D mapreduce.output.fileoutputformat.compress";
        sandbox.succeed(&format!(
            "streamrun {property}=true {property}.codec=org.apache.hadoop.io.compress.{codec}Codec \
             {COPY} -output {codec} -numReduceTasks 3 && streamrun diff plain {codec}"
        ));
    }
    let sandbox = sandbox.file("other", b"SEQ\x01\t0\nb\t\xfe\nc\t1\nc\t1\nkey\t\n");
    sandbox.run("streamrun diff other sequence").exits(1).prints("> \"b\\t\\xff\"");
}

#[test]
fn floats_must_be_exact_unless_rounding_is_ignored() {
    let sandbox = (Sandbox::new().file("a", "k\t0.30000000000000004\nl\t3.0\nl\t3.0\n"))
        .file("b", "k\t0.3\nl\t3.0000000000000004\nl\t3.0000000000000004\n")
        .file("c", "k\t0.31\nl\t3.0\nl\t3.0\n");
    sandbox.run("streamrun diff a b").exits(1).prints("Only in a: 3 of 3");
    sandbox.succeed("streamrun diff --ignore-rounding a b").prints("a float's last digits");
    sandbox.run("streamrun diff --ignore-rounding b c").exits(1).prints("Only in b: 1 of 3");
}

#[test]
fn any_trouble_exits_2() {
    let sandbox = Sandbox::new()
        .file("a", "x\n")
        .file("bad.gz", "not gzip")
        .file("deep/er/part-00000", "x\n");
    for (words, message) in [
        ("a missing", "output missing: Input path does not exist"),
        ("a", "diff takes two outputs"),
        ("a a a", "quote a glob"),
        ("a bad.gz", "bad.gz"),
        ("a ftp://127.0.0.1/a", "ftp"),
        ("a a --overwrite", "does not take --overwrite"),
        ("a a --memory much", "--memory"),
        ("a $'\\xff'", "not UTF-8"),
        ("a deep", "-D mapreduce.input.fileinputformat.input.dir.recursive=true"),
    ] {
        let ran = sandbox.run(&format!("streamrun diff {words}")).exits(2).logs(message);
        assert_eq!(ran.stdout, "");
    }
    sandbox.succeed(
        "streamrun diff -D mapreduce.input.fileinputformat.input.dir.recursive=true a deep",
    );
}

#[test]
fn a_file_of_several_splits_is_read_once_and_sorted_past_the_budget() {
    let lines = |numbers: std::ops::Range<u32>| {
        let padding = "x".repeat(2_000);
        String::from_iter(numbers.map(|number| format!("{number:05}{padding}\n")))
    };
    let sandbox = Sandbox::new().file("a", lines(0..19_000)).file("b", lines(17_000..20_000));
    let ran = sandbox.run("streamrun diff a b --memory 4M").exits(1);
    ran.prints("Only in a: 17,000 of 19,000 records\n< \"00000x")
        .prints("Only in b: 1,000 of 3,000 records\n> \"19000x");
    assert_eq!(sandbox.list("../tmp"), "");
    sandbox.run("streamrun diff a b --memory 4M --tmp-dir missing").exits(2).logs("--tmp-dir");
}

/// Writes the records in a random order into a random number of parts.
fn scatter(sandbox: Sandbox, name: &str, records: &[String], seed: u64) -> Sandbox {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut parts = vec![Vec::new(); random.usize(1..5)];
    for record in records {
        let part = random.usize(..parts.len());
        parts[part].push(format!("{record}\n"));
    }
    parts.into_iter().enumerate().fold(sandbox, |sandbox, (index, mut lines)| {
        random.shuffle(&mut lines);
        sandbox.file(&format!("{name}/part-{index:05}"), lines.concat())
    })
}

/// What `diff` should print, worked out with a table of all the records.
fn expected(sides: &[Vec<String>; 2]) -> Option<String> {
    let mut balances = BTreeMap::<&str, i64>::new();
    for (records, sign) in sides.iter().zip([1, -1]) {
        records.iter().for_each(|record| *balances.entry(record).or_default() += sign);
    }
    let mut text = String::new();
    for (records, (name, mark, sign)) in sides.iter().zip([("a", '<', 1), ("b", '>', -1)]) {
        let extra = balances.iter().map(|(record, balance)| (record, balance * sign));
        let extra = Vec::from_iter(extra.filter(|&(_, copies)| copies > 0));
        let total: i64 = extra.iter().map(|(_, copies)| copies).sum();
        let plural = if records.len() == 1 { "" } else { "s" };
        text += &format!("Only in {name}: {total} of {} record{plural}\n", records.len());
        for (record, copies) in extra.into_iter().take(5) {
            let times = if copies > 1 { format!(" ({copies} times)") } else { String::new() };
            text += &format!("{mark} {record:?}{times}\n");
        }
    }
    balances.values().any(|&balance| balance != 0).then_some(text)
}

#[test]
fn it_agrees_with_a_table_of_counts_on_random_outputs() {
    let mut equal_cases = 0;
    for seed in 0..40 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let longest = random.usize(1..12);
        let record = |random: &mut fastrand::Rng| -> String {
            (0..random.usize(..=longest))
                .map(|_| random.choice("ab1.\té".chars().collect::<Vec<_>>()).unwrap())
                .collect()
        };
        let size = random.choice([0, 1, 20, 600]).unwrap();
        let first = Vec::from_iter((0..size).map(|_| record(random)));
        let mut sides = [first.clone(), first];
        for _ in 0..random.choice([0, 1, 2, 300]).unwrap() {
            let side = &mut sides[random.usize(..2)];
            match random.u8(..3) {
                0 => _ = side.pop(),
                1 => side.extend(random.choice(side.iter()).cloned()),
                _ => side.push(record(random)),
            }
        }
        let sandbox = scatter(Sandbox::new(), "a", &sides[0], random.u64(..));
        let sandbox = scatter(sandbox, "b", &sides[1], random.u64(..));
        let ran = sandbox.run(&format!("streamrun diff a b --threads {}", random.u8(1..5)));
        match expected(&sides) {
            Some(text) => assert_eq!(ran.exits(1).stdout, text, "seed {seed}"),
            None => {
                ran.exits(0).prints(&format!("Same: each output has {} record", sides[0].len()));
                equal_cases += 1;
            }
        }
    }
    assert!((5..35).contains(&equal_cases));
}
