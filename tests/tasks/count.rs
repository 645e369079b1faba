//! `count-map`, in a pipe and as the task of a later split.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use bstr::ByteSlice;

use super::{COUNT, LOG, XML, fail, group, sorted, succeed, task};

const SALES: &str = include_str!("../../fixtures/sales.csv");
const JSON: &str = include_str!("../../fixtures/sales.jsonl");
const BY_REGION: &str = "East 2525.95; North 3623.55; South 434.45; West Coast 89.9";

fn count_map(options: &str, input: impl AsRef<[u8]>) -> Command {
    let mut command = task(COUNT, input);
    command.args(options.split_whitespace());
    command
}

/// The sorted output on one line, with a space for each tab.
fn totals(command: &mut Command) -> String {
    let output = sorted(&succeed(command).stdout);
    output.trim_ascii_end().as_bstr().to_string().replace('\t', " ").replace('\n', "; ")
}

#[track_caller]
fn gives(options: &str, input: impl AsRef<[u8]>, expected: &str) {
    assert_eq!(totals(&mut count_map(options, input)), expected);
}

#[track_caller]
fn refuses(options: &str, input: &str, message: &str) {
    let error = fail(&mut count_map(options, input), 1);
    assert!(error.contains(message) && error.contains("\nhint: "), "{error}");
}

#[test]
fn each_format_is_counted_and_summed() {
    gives("--by region --sum amount", SALES, BY_REGION);
    gives("--format jsonl --by region --sum amount", JSON, BY_REGION);
    gives("--count --sum 5,6", SALES, "all 8 13 6673.85");
    gives("--format xml --by Name --where Class=2", XML, "Strunk & White 1; Yearling 1");
    gives("--format access-log --by status --where status>=400", LOG, "404 1; 500 1");
    gives("--by region --values amount --where region=East", SALES, "East 24.95; East 2501");
}

#[test]
fn a_damaged_row_that_starts_with_a_hash_is_not_taken_for_a_comment() {
    let orders = "# export\norder,shop,amount\n#1001,a,5\n# checked, twice\n#1002,a,7\n";
    for options in ["--sum amount", "--sum 3 --columns order,shop,amount --separator ,"] {
        gives(options, orders, "all 12");
        refuses(options, &format!("{orders}#1003,a,1,200\n"), "too many fields");
        refuses(options, &format!("{orders}#1003,9\n"), "short row");
    }
    gives("--sum amount", "#v2\norder,shop,amount\n1,a,5\n#todo\n2,a,7\n", "all 12");
}

#[test]
fn a_table_may_be_saved_in_many_ways() {
    for table in [
        "\u{FEFF}Sales, 2025\r\nRegion;all\r\n;;\r\nID;REGION ;Amount\r\n1;a;1.200\r\n\r\n2; a ;0,5",
        "sep=|\nregion|amount|\na|1,200.25|\nregion|amount|\n\u{FEFF}region|amount|\na|$0.25|\n",
        "amount\tregion\n\"1 201,00\"\ta\n(0,50)\t\"a\"\n",
    ] {
        gives("--by region --sum amount", table, "a 1200.5");
    }
    gives("--by word", "word\nword\nfig\n", "fig 1; word 1");
    gives("--by 1 --no-header --no-quotes", "\"a\t1\nb\"\t2\n", "\"a 1; b\" 1");
    gives("--columns k,v --sum v", "a,1\nb,2\n", "all 3");
    gives("--columns k,v --sum v --header", "key,value\nb,2\n", "all 2");
}

#[test]
fn different_keys_never_merge() {
    let table = "a,b\nx|y,z\nx,y|z\nx\\,|z\n\"\t\",\\t\n\"\n\",\" \"\n";
    gives("--by a,b", table, r"\n|  1; \t|\\t 1; x\\|\|z 1; x\|y|z 1; x|y\|z 1");
    let latin =
        succeed(&mut count_map("--format xml --by a", b"<row a='\xE9&amp;'/><row a='\xE8&amp;'/>"));
    assert_eq!(latin.stdout, b"\xE9&\t1\n\xE8&\t1\n");
}

#[test]
fn what_the_head_leaves_open_is_never_guessed() {
    refuses("--by shop", SALES, r#"no column "shop"; there are "id", "time", "region""#);
    refuses("--by North", SALES, "no column \"North\"");
    refuses("--by a", "a,a\n1,2\n", "columns 1 and 2 are both named");
    refuses("--by 1", "a,b\nc,d\n", "--header or --no-header");
    refuses("--by 1 --no-header", "a;b,c\nd;e,f\n", "--separator");
    refuses("--sum v", "k;v\na;1,200\n", "--decimal");
    refuses("--sum v", "k;v\na;1,5\nb;1.5\n", "--decimal");
    refuses("--sum v", &format!("k;v\n{}a;1,5\n", "a;1\n".repeat(1000)), "line 1002: \"1,5\"");
    refuses("--sum v", "k;v\na;$1\nb;€1\n", "another currency");
    refuses("--sum region", SALES, "should hold numbers");
    refuses("--by a", "a,b\n1,2\nb,a\n", "another order");
    refuses("--format jsonl --by User.ID", JSON, r#""time", "user.id""#);
    refuses("--format jsonl", "[{\"a\": 1}]\n", "jq -c");
    refuses("--format xml --by a", "<item a='1'/>", "--element");
    gives("--sum v --decimal comma", "k;v\na;1,200\n", "all 1.2");
    gives("--format jsonl --sum v", "{\"v\":\"0,5\"}\n{\"v\":1.234}", "all 1.734");
    gives("--format jsonl --by rare --columns rare", JSON, " 8");
}

#[test]
fn times_are_grouped_as_written_or_as_told() {
    gives("--by month(time) --where hour(time)<12", SALES, "2025-01 3");
    gives("--by day(time) --where day(time)>=2025-02-21", SALES, "2025-02-21 1; 2025-03-02 1");
    refuses("--by day(t)", "t,v\n06/01/2025,1\n", "--date-format dmy");
    gives("--by day(t) --date-format mdy", "t,v\n06/01/2025,1\n", "2025-06-01 1");
    refuses("--by hour(t)", "t,v\n1736151300,1\n", "--date-format unix");
    gives("--by hour(t) --date-format unix", "t,v\n1736151300,1\n", "08 1");
    let zoned = "t,v\n2025-01-01T05:15:00+05:30,1\n";
    gives("--by day(t),hour(t) --utc", zoned, "2024-12-31|23 1");
    assert!(succeed(&mut count_map("--by hour(t)", zoned)).stderr.contains_str("--utc applies"));
    refuses("--by hour(time) --utc", SALES, "has no offset");
}

#[test]
fn filters_compare_numbers_as_numbers_and_the_rest_as_text() {
    let table = "k,v\na,10\nb,10.0\nc,9\nd,\ne,010\nF,ten\n";
    for (test, expected) in [
        ("v=10", "a 1; b 1; e 1"),
        ("v='10'", "a 1"),
        ("v=010", "e 1"),
        ("v!=10", "F 1; c 1; d 1"),
        ("v<10", "c 1"),
        ("v=", "d 1"),
        ("v~. --where k!~a", "b 1"),
        ("lower(k)=f", "F 1"),
    ] {
        gives(&format!("--by k --bad-records count --where {test}"), table, expected);
    }
}

#[test]
fn flawed_rows_are_counted_and_quoted() {
    let table = "k,note,v\na,x,1\nb\nb,,NA\nc,x,1,200\nd,x,many\nTotal,,9\n";
    let output = succeed(&mut count_map(
        "--by k --sum v --require note --counters --bad-records count",
        table,
    ));
    assert_eq!(output.stdout, b"");
    assert_eq!(group(&output, "v by k"), "a,1 b,0");
    assert_eq!(group(&output, "Missing fields"), "note,1");
    assert_eq!(
        group(&output, "Bad records"),
        "unreadable number,1 unreadable time,0 short row,1 too many fields,1 row of totals,1"
    );
    assert!(output.stderr.contains_str("standard input, line 3: bad record (short row): \"b\""));
}

#[test]
fn a_record_that_cannot_be_read_stops_the_task_until_the_cure_is_applied() {
    let late_sign = format!("k,v\n{}a,€2\n", "a,0\n".repeat(300_000));
    for (input, problem, cure, expected) in [
        ("k,v,w\na,1,x\na,2\n", "line 3: bad record (short row)", "--pad-short-rows", "a 3"),
        ("k,v\na,1\na,1,200\n", "too many fields", "--bad-records count", "a 1"),
        ("k,v,w\na,1,\na,1,200,\n", "too many fields", "--bad-records count", "a 1"),
        ("k,v\na,1\na,?\n", "\"?\" in \"v\" is an unreadable number", "--null ?", "a 1"),
        ("k,w,v\nTotal,,7\na,x,1\n", "row of totals", "--totals keep", "Total 7; a 1"),
        ("k,v\na,1\nTotal,1\n", "row of totals", "--totals skip", "a 1"),
        ("k,v\n\"\\\"a\\\", b\",1\n", "backslash", "--backslash-escapes", "\"a\", b 1"),
        ("k,v,w\na,1,\"x\nb,2,y\"\n", "each a whole row", "--no-quotes", "a 1; b 2"),
        ("k,v,w\na,1,\"x\nb,2,y\"\n", "each a whole row", "--multiline", "a 1"),
        (&late_sign, "another currency", "--currency €", "a 2"),
    ] {
        refuses("--by k --sum v", input, problem);
        refuses("--by k --sum v", input, cure.split(' ').next().unwrap());
        gives(&format!("--by k --sum v {cure}"), input, expected);
    }
    refuses("--format jsonl", "{}\n{\n", "line 2: bad record (not a JSON object)");
    refuses("--format xml", "<row/>\n<row a=1/>", "line 2: bad record (broken tag)");
    gives(
        "--format access-log",
        format!("{LOG}junk\n"),
        &totals(&mut count_map("--format access-log", LOG)),
    );
}

#[test]
fn ordinary_files_need_no_option() {
    gives(
        "--by sc-status --sum sc-bytes",
        "#Date: 2020\n#Fields: sc-status sc-bytes\n200 5\n200 -\n",
        "200 5",
    );
    gives("--by k", "# k, v\n# from, here\nk,v\n#f00,1\n", "#f00 1");
    gives("--by k", "# a note\nk\na\n", "a 1");
    gives("--by k --sum v", "k,v\nTotal,7\nBP,1\n", "BP 1; Total 7");
    gives("--by k", "k,address\na,\"1 High St\nBath, Somerset\"\n", "a 1");
    gives("--sum v --where v~€", "k,v\na,$1\nb,€2\n", "all 2");
    gives("--by hour(t),day(t) --utc", "t,v\n20250106T021500+0530,1\n", "20|2025-01-05 1");
    gives("--count --sum v --null -999", "k,v\na,-999\nb,2\n", "all 2 2");
}

#[test]
fn json_nested_past_the_limit_is_a_bad_record() {
    let lines = format!("{{\"a\":1}}\n{{\"a\":{}{}}}", "[".repeat(100_000), "]".repeat(100_000));
    let output = succeed(&mut count_map("--format jsonl --by a --bad-records count", lines));
    assert!(group(&output, "Bad records").ends_with("not a JSON object,1"));
}

#[test]
fn counters_that_a_job_cannot_hold_point_to_sum_reduce() {
    refuses("--by region --sum amount --counters", SALES, "sum-reduce --counters");
    let keys = String::from_iter((0..121).map(|key| format!("{key}\n")));
    let mut command = count_map("--by 1 --no-header --counters", keys);
    command.env("mapreduce_task_id", "task_1").env("mapreduce_job_maps", "1");
    assert!(fail(&mut command, 1).contains("sum-reduce --counters GROUP --top"));
}

fn later_split(options: &str, uri: &str) -> Command {
    let mut command = count_map(options, "9,2025-03-03 10:00:00,East,Lamp,1,\"1,200\"\n");
    command.env("mapreduce_task_id", "task_1").env("mapreduce_map_input_file", uri);
    command.env("mapreduce_map_input_start", "5000");
    command
}

#[test]
fn a_later_split_reads_the_head_itself_or_through_hadoop() -> std::io::Result<()> {
    let (home, options) = (tempfile::tempdir()?, "--by region --sum amount");
    let (file, hadoop) = (home.path().join("sales.csv.bz2"), home.path().join("bin/hadoop"));
    let mut packed = Vec::new();
    std::io::copy(
        &mut bzip2::read::BzEncoder::new(SALES.as_bytes(), Default::default()),
        &mut packed,
    )?;
    fs::write(&file, packed)?;
    assert_eq!(totals(&mut later_split(options, &format!("file:{}", file.display()))), "East 1200");

    // The stand-in never stops writing, as a large file would not.
    let script = format!(
        "#!/bin/sh\n[ \"$*\" = 'fs -cat hdfs://nn/a \\[1\\]' ] || {{ echo no such file >&2; exit 1; }}\n\
         while :; do printf %s '{SALES}'; done\n"
    );
    fs::create_dir(home.path().join("bin"))?;
    fs::write(&hadoop, script)?;
    fs::set_permissions(&hadoop, fs::Permissions::from_mode(0o755))?;
    for (variable, value) in [("HADOOP_HOME", home.path()), ("PATH", &home.path().join("bin"))] {
        assert_eq!(
            totals(later_split(options, "hdfs://nn/a [1]").env(variable, value)),
            "East 1200"
        );
    }
    let error = fail(later_split(options, "hdfs://nn/b").env("HADOOP_HOME", home.path()), 1);
    assert!(error.contains("no such file") && error.contains("--columns NAME"), "{error}");
    let told = format!("{options} --columns a,b,region,c,d,amount --separator , --decimal point");
    assert_eq!(totals(later_split(&told, "hdfs://nn/b").env("PATH", home.path())), "East 1200");
    Ok(())
}
