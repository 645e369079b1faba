//! The bundled tasks as real programs in a shell pipe.

mod count;
mod csv_oracle;
mod library;
mod log_questions;
mod reducers;

use std::io::{self, Read, Seek, Write};
use std::process::{Command, Output, Stdio};

use bstr::ByteSlice;

const WORDCOUNT: &str = env!("CARGO_BIN_EXE_wordcount-map");
const SUM: &str = env!("CARGO_BIN_EXE_sum-reduce");
const RECORDS_MAP: &str = env!("CARGO_BIN_EXE_records-map");
const RECORDS_REDUCE: &str = env!("CARGO_BIN_EXE_records-reduce");
const ACCESS_LOG: &str = env!("CARGO_BIN_EXE_accesslog-map");
const BADGES: &str = env!("CARGO_BIN_EXE_badges-map");
const ORDERS: &str = env!("CARGO_BIN_EXE_orders-map");
const COUNT: &str = env!("CARGO_BIN_EXE_count-map");
const STATS: &str = env!("CARGO_BIN_EXE_stats-reduce");

const POEM: &str = include_str!("../../fixtures/poem.txt");
const LOG: &str = include_str!("../../fixtures/access.log");
const XML: &str = include_str!("../../fixtures/badges.xml");
const CSV: &str = include_str!("../../fixtures/orders.csv");

/// Each task, with input that it reads. The first seven write records, and the last six have counters.
const TASKS: [(&str, &str); 9] = [
    (WORDCOUNT, POEM),
    (STATS, "fig\t1\n"),
    (SUM, "fig\t1\n"),
    (COUNT, CSV),
    (RECORDS_MAP, POEM),
    (RECORDS_REDUCE, POEM),
    (ACCESS_LOG, LOG),
    (BADGES, XML),
    (ORDERS, CSV),
];

fn task(program: &str, input: impl AsRef<[u8]>) -> Command {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
    stdin.rewind().unwrap();
    let mut command = Command::new(program);
    command.env_clear().stdin(stdin);
    command
}

fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", output.stderr.as_bstr());
    output
}

/// The standard error of a task that has to exit with `code`.
fn fail(command: &mut Command, code: i32) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{command:?}: {}", output.stderr.as_bstr());
    output.stderr.as_bstr().to_string()
}

fn sorted(lines: &[u8]) -> Vec<u8> {
    let mut lines = Vec::from_iter(lines.lines_with_terminator());
    lines.sort();
    lines.concat()
}

/// A group's counters as `name,amount`, with spaces between.
fn group(output: &Output, name: &str) -> String {
    let prefix = format!("reporter:counter:{name},");
    let counters = output.stderr.lines().filter_map(|line| line.strip_prefix(prefix.as_bytes()));
    bstr::join(" ", counters).as_bstr().to_string()
}

#[cfg(target_os = "linux")]
fn full_disk() -> std::fs::File {
    std::fs::File::options().write(true).open("/dev/full").unwrap()
}

#[test]
fn words_are_counted_through_sort() {
    let mapped = succeed(&mut task(WORDCOUNT, POEM));
    let counts = succeed(&mut task(SUM, sorted(&mapped.stdout))).stdout;
    assert!(counts.starts_with(b"a\t1\nand\t3\nbaker\t1\n"), "{}", counts.as_bstr());
    assert!(counts.contains_str("\nthe\t10\n"), "{}", counts.as_bstr());
}

#[test]
fn records_are_counted_on_both_sides() {
    let mapped = succeed(&mut task(RECORDS_MAP, POEM));
    let reduced = succeed(&mut task(RECORDS_REDUCE, &mapped.stdout));
    assert_eq!(reduced.stdout.as_bstr(), POEM);
    assert_eq!(group(&mapped, "MapCounters"), "MAP_RECORD_COUNTER,8");
    assert_eq!(group(&reduced, "ReducerCounters"), "REDUCER_RECORD_COUNTER,8");
}

#[test]
fn an_access_log_gives_statuses_errors_and_keywords() {
    let output = succeed(task(ACCESS_LOG, LOG).args(["--keyword", "menu", "--keyword", "POST"]));
    assert_eq!(output.stdout.as_bstr(), "200\t3\n302\t1\n304\t1\n404\t1\n500\t1\n");
    assert_eq!(group(&output, "COUNTERS"), "ERROR_COUNT,2 MISSING_FIELDS_RECORD_COUNT,1");
    assert_eq!(group(&output, "Status"), "1xx,0 2xx,3 3xx,2 4xx,1 5xx,1");
    assert_eq!(group(&output, "Keywords"), "POST,2 menu,2");
}

#[test]
fn badges_give_counters_and_no_records() {
    let output = succeed(&mut task(BADGES, XML));
    assert_eq!(output.stdout.as_bstr(), "");
    assert_eq!(group(&output, "Badges"), "GOLD,1 SILVER,2 BRONZE,3 UNKNOWN,0");
}

#[test]
fn orders_give_counters_and_no_records() {
    let output = succeed(task(ORDERS, CSV).env("counters_perStudent", "true"));
    assert_eq!(output.stdout.as_bstr(), "");
    assert_eq!(group(&output, "Category"), "DRINK,3 SNACK,2 BREAKFAST,2 MEAL,3 UNKNOWN,0");
    assert_eq!(
        group(&output, "Revenue (Rs)"),
        "DRINK,42 SNACK,40 BREAKFAST,65 MEAL,1230 UNKNOWN,0"
    );
    assert!(group(&output, "Orders by hour").contains(" 07,0 08,2 09,1 10,0 11,2 "));
    assert_eq!(group(&output, "Orders by student"), "S0007,3 S0042,3 S0113,2 S0250,2");
}

#[test]
fn utf16_is_read_in_a_pipe() {
    for (program, input) in TASKS {
        let wide = format!("\u{FEFF}{input}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let [wide, plain]: [Output; 2] =
            [wide, Vec::from(input)].map(|bytes| succeed(&mut task(program, bytes)));
        assert_eq!(sorted(&wide.stdout), sorted(&plain.stdout), "{program}");
        assert_eq!(wide.stderr, plain.stderr, "{program}");
    }
}

#[test]
fn empty_input_is_fine() {
    for (program, _) in TASKS {
        assert_eq!(succeed(&mut task(program, "")).stdout.as_bstr(), "", "{program}");
    }
}

#[test]
fn help_has_examples_and_wrong_arguments_exit_2() {
    for (program, input) in TASKS {
        let usage = format!("Usage: {}", program.rsplit('/').next().unwrap());
        let help = succeed(task(program, input).arg("--help")).stdout;
        assert!(help.contains_str(&usage) && help.contains_str("\nExamples:\n"), "{program}");
        for wrong in ["--no-such-option", "input.txt"] {
            assert!(fail(task(program, input).arg(wrong), 2).contains(&usage));
        }
    }
    for (program, option) in [
        (SUM, "--key-fields=0"),
        (SUM, "--top=0"),
        (STATS, "--percentiles=101"),
        (STATS, "--percentiles=p95"),
        (COUNT, "--where=path =~ (a"),
        (COUNT, "--where=amount"),
        (COUNT, "--where=time > 2025-01-06"),
        (COUNT, "--where=a = 1 and b = 2"),
        (COUNT, "--separator=::"),
        (COUNT, "--element=item"),
        (ACCESS_LOG, "--keyword="),
        (ORDERS, "--decimal=dot"),
        (ORDERS, "--columns=time,item"),
    ] {
        let name = option.split('=').next().unwrap();
        assert!(fail(task(program, "").arg(option), 2).contains(name));
    }
}

#[test]
fn a_reader_that_has_gone_ends_a_pipe_quietly() {
    for (program, input) in TASKS {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let output = succeed(task(program, input).stdout(writer));
        assert_eq!(output.stderr, succeed(&mut task(program, input)).stderr, "{program}");
    }
}

#[test]
fn head_stops_a_task_that_has_more_to_write() {
    let mut command = task(RECORDS_MAP, POEM.repeat(20_000));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(output.stderr.lines().all(|line| line.starts_with(b"reporter:")));
}

#[test]
#[cfg(target_os = "linux")]
fn records_or_counters_that_cannot_be_written_fail_the_task() {
    for (program, input) in &TASKS[..7] {
        let error = fail(task(program, input).stdout(full_disk()), 1);
        assert!(error.contains("cannot write the output"), "{error}");
    }
    for (program, input) in &TASKS[3..] {
        fail(task(program, input).stderr(full_disk()), 1);
    }
}

#[test]
fn a_file_of_the_wrong_kind_is_refused() {
    for (program, others, kind) in [
        (ORDERS, [POEM, LOG, XML], "a CSV file of orders"),
        (ACCESS_LOG, [POEM, CSV, XML], "an access log"),
        (BADGES, [POEM, CSV, LOG], "an XML file of <row> elements"),
    ] {
        for other in others {
            let error = fail(&mut task(program, other.repeat(4)), 1);
            assert!(error.contains(&format!("line 20: this is not {kind}")), "{error}");
        }
    }
}

#[test]
fn what_never_closes_is_refused_before_the_input_ends() {
    for (program, opening, filler, what) in [
        (ORDERS, "1,S1,8:15,\"chai", "2,S2,8:15,chai,10\n", "quote"),
        (ORDERS, "1", ",", "line"),
        (ACCESS_LOG, "host", " -", "line"),
        (BADGES, "<row Name=\"", "text\n", "tag"),
        (BADGES, "<!--", "<row Class=\"1\"/>\n", "comment"),
    ] {
        let (reader, mut writer) = io::pipe().unwrap();
        let endless = std::thread::spawn(move || {
            let mut written = writer.write_all(opening.as_bytes());
            while written.is_ok() {
                written = writer.write_all(filler.repeat(4096).as_bytes());
            }
        });
        let error = fail(task(program, "").stdin(reader), 1);
        assert!(error.contains(&format!("line 1: a {what} does not end within")), "{error}");
        endless.join().unwrap();
    }
}
