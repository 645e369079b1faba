use bstr::ByteSlice;
use clap::Parser;

use super::amount::Fault;
use super::*;
use crate::testing::{Feed, Outcome, feed};

const HEADER: &str = "order_id,student_id,time,item,amount\n";
const REVERSED: &str = "amount,item,time,student_id,order_id\n25,chai,8:15,S1,7\n";

fn run(input: Feed, options: &[&str]) -> Result<Outcome> {
    let arguments = Arguments::try_parse_from([&["orders-map"], options].concat())?;
    input.run(|task| map(task, &arguments))
}

fn first_split(input: &str) -> Feed {
    feed(input)
        .set("mapreduce.task.id", "task_1")
        .set("mapreduce.map.input.file", "file:/in/a.csv")
        .set("mapreduce.map.input.start", "0")
        .set("mapreduce.map.input.length", "500")
}

/// The counters that are not 0, as `group,name,amount`.
fn moved(outcome: &Outcome) -> Vec<String> {
    let counters =
        outcome.stderr.lines().filter_map(|line| line.strip_prefix(b"reporter:counter:"));
    counters.filter(|line| !line.ends_with(b",0")).map(|line| line.as_bstr().to_string()).collect()
}

#[test]
fn an_untidy_export_counts_as_the_clean_file_does() -> Result {
    let [clean, odd] = [
        &include_bytes!("../../../fixtures/orders.csv")[..],
        &include_bytes!("../../../fixtures/orders-odd.csv")[..],
    ]
    .map(|file| run(feed(file).set("counters.perStudent", "true"), &[]));
    let clean = clean?;
    assert_eq!(moved(&odd?), moved(&clean));
    assert_eq!(clean.counter(Category::Drink), 3);
    assert_eq!(clean.counter_named("Revenue (Rs)", "DRINK"), Some(42));
    assert_eq!(clean.counter_named("Revenue (paise)", "DRINK"), Some(50));
    assert_eq!(clean.counter_named("Orders by hour", "13"), Some(2));
    assert_eq!(clean.counter_named("Orders by student", "S0042"), Some(3));
    Ok(())
}

#[test]
fn every_fixed_counter_shows_at_zero_and_they_are_far_from_the_limit() -> Result {
    let outcome = run(feed(HEADER), &[])?;
    assert_eq!(outcome.stderr.lines().filter(|line| line.ends_with(b",0")).count(), 45);
    assert_eq!(outcome.stderr.lines().count(), 45);
    Ok(())
}

#[test]
fn items_are_known_by_their_words_and_unknown_ones_are_named() -> Result {
    let items = ["Vada-Pav", "samosa.", "ＳＡＭＯＳＡ", "samosa chaat", "lassi", "lassi"];
    let outcome = run(feed(items.map(|item| format!("1,S1,8:15,{item},10\n")).concat()), &[])?;
    assert_eq!([Category::Snack, Category::Unknown].map(|name| outcome.counter(name)), [3, 3]);
    let named = "unknown item: \"lassi\"\nunknown item: \"samosa chaat\"\nreporter:";
    assert!(outcome.stderr.starts_with_str(named), "{}", outcome.stderr);
    Ok(())
}

#[test]
fn a_refund_takes_off_rupees_and_paise() -> Result {
    let outcome = run(feed("1,S1,8:15,lassi,-45.50\n"), &[])?;
    let expected = ["Revenue (Rs),UNKNOWN,-45", "Revenue (paise),UNKNOWN,-50"];
    assert_eq!(moved(&outcome)[2..], expected);
    Ok(())
}

#[test]
fn a_bad_row_counts_only_under_its_cause() -> Result {
    for (row, cause) in [
        ("1,S1,8:15,chai", "short row"),
        ("not an order", "short row"),
        ("1,S1,8:15,thali,1,200", "too many fields"),
        ("1,S1,2025-01-06,chai,10", "unreadable time"),
        ("Total,,,,1282", "unreadable time"),
        ("1,S1,8:15,chai,$10", "unreadable amount"),
        ("1;S1;8:15;thali;1,200", "ambiguous amount"),
        ("1,S1,8:15,chai,10.1234", "fraction of a paisa"),
    ] {
        let outcome = run(feed(format!("{HEADER}\n{row}\n")), &[])?;
        assert_eq!(moved(&outcome), [format!("Bad records,{cause},1")]);
        let quoted = format!("standard input, line 3: bad record ({cause}): {row:?}\nhint: ");
        assert!(outcome.stderr.starts_with_str(quoted), "{}", outcome.stderr);
    }
    Ok(())
}

#[test]
fn the_short_loop_counts_as_the_general_one_does() -> Result {
    let mut random = fastrand::Rng::with_seed(45);
    let mut pick = |usual: &'static str, odd: &'static str| {
        let choices = if random.usize(..30) == 0 { odd } else { usual };
        random.choice(Vec::from_iter(choices.split('~'))).unwrap_or_default()
    };
    let rows = Vec::from_iter((0..4000).map(|_| {
        let cells = [
            pick("7~81", "order_id~Total~~# 7"),
            pick("S1~S22", "~S1,S2"),
            pick("8:15~2025-01-06 13:05:00", "time~noon~"),
            pick("chai~samosa", "lassi~ chai ~item"),
            pick("10~45.50~-3", "$10~10.1234~Rs 5~amount~"),
        ];
        cells.join(",") + "\n"
    }));
    // A blank line after each row leaves the short loop nothing to take.
    let [close, apart] = ["", "\n"].map(|gap| {
        let file = format!("{HEADER}1,S1,8:15,chai,10\n{}", rows.join(gap));
        run(feed(file).set("counters.perStudent", "true"), &[])
    });
    let close = moved(&close?);
    assert!(close.iter().any(|line| line.starts_with("Bad records")));
    assert_eq!(close, moved(&apart?));
    Ok(())
}

#[test]
fn only_the_first_few_bad_rows_are_quoted() -> Result {
    let outcome = run(feed(format!("{HEADER}{}", "1,S1\n".repeat(500))), &[])?;
    assert_eq!(outcome.counter(Fault::ShortRow), 500);
    assert_eq!(outcome.stderr.find_iter("bad record (").count(), 3);
    Ok(())
}

#[test]
fn text_is_a_title_only_on_the_first_line_or_above_the_header() -> Result {
    let title = "Canteen orders\nExported by,the till\n\n# 2 counters\n";
    assert_eq!(moved(&run(feed(format!("{title}{HEADER}")), &[])?), [""; 0]);
    let without_header = run(feed(format!("{title}1,S1,8:15,chai,10\n")), &[])?;
    assert_eq!(without_header.counter(Fault::ShortRow), 1);
    assert_eq!(run(feed("17,S0042\n"), &[])?.counter(Fault::ShortRow), 1);
    Ok(())
}

#[test]
fn another_order_of_columns_is_refused_where_later_splits_could_not_read_it() -> Result {
    for whole in [
        feed(REVERSED),
        first_split(REVERSED).set("mapreduce.job.maps", "1"),
        first_split(REVERSED).set("mapreduce.input.fileinputformat.split.minsize", "501"),
        first_split(REVERSED).set("mapreduce.map.input.file", "file:/in/a.csv.gz"),
    ] {
        assert_eq!(run(whole, &[])?.counter(Revenue::<false>(Category::Drink)), 25);
    }
    let error = run(first_split(REVERSED), &[]).unwrap_err().to_string();
    assert!(error.starts_with("file:/in/a.csv, line 1: the header"), "{error}");
    assert!(error.contains("--columns amount,item,time,student_id,other, or"), "{error}");
    let cured = run(first_split(REVERSED), &["--columns", "amount,item,time,student_id,other"])?;
    assert_eq!(cured.counter(Revenue::<false>(Category::Drink)), 25);
    Ok(())
}

#[test]
fn a_header_that_cannot_be_followed_is_refused() {
    for (input, options, problem) in [
        ("order_id,student_id,time,amount\n", &[][..], "has no item column"),
        ("time,item,amount,Amount\n", &[], "has two amount columns"),
        (REVERSED, &["--columns", "time,item,amount"], "disagrees with --columns"),
    ] {
        let error = run(feed(input), options).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
}

#[test]
fn an_unknown_name_in_a_usual_header_goes_by_position_and_says_so() -> Result {
    let outcome = run(first_split("id,student,when,item,price\n1,S1,8:15,chai,10\n"), &[])?;
    assert_eq!(outcome.counter(Category::Drink), 1);
    assert!(outcome.stderr.contains_str("as other,student_id,time,item,amount\n"));
    Ok(())
}
