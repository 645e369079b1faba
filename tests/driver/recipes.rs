//! The scripts, over the fixtures.

use crate::sandbox::Sandbox;

#[test]
fn wrong_arguments_print_the_usage() {
    let sandbox = Sandbox::new();
    for recipe in ["record-count", "word-count", "access-log", "badges", "orders"] {
        for arguments in ["", "a b c", "-D", "-D name in", "--unknown in"] {
            sandbox
                .run(&format!("$ROOT/scripts/{recipe} {arguments}"))
                .exits(2)
                .logs(&format!("usage: {recipe} [-D k=v]..."));
        }
    }
}

#[test]
fn record_count_passes_the_poem_through_in_order() {
    let sandbox = Sandbox::new();
    let ran = sandbox.succeed("$ROOT/scripts/record-count $ROOT/fixtures/poem.txt out && cmp out/part-00000 $ROOT/fixtures/poem.txt");
    assert_eq!(
        ran.stdout,
        "Total Number of Records Processed in MAP: 8\nTotal Number of Records Processed in Reducer: 8\n"
    );
}

#[test]
fn word_count_takes_a_folder_or_an_odd_name() {
    let sandbox = Sandbox::new().file("in/a [1], b.txt", "b  a\nb\n").file("in/c", "c\n");
    assert_eq!(
        sandbox.succeed("$ROOT/scripts/word-count -D mapreduce.job.reduces=1 in out").stdout,
        ""
    );
    assert_eq!(sandbox.read("out/part-00000"), "a\t1\nb\t2\nc\t1\n");
    assert_eq!(
        sandbox.succeed("$ROOT/scripts/word-count --java-split in/a*").stdout,
        "\t1\na\t1\nb\t2\n"
    );
}

#[test]
fn access_log_prints_errors_missing_fields_and_keywords() {
    let line = |path, status| {
        format!("::1 - - [06/Jan/2025:08:15:00 +0000] \"GET {path} HTTP/1.1\" {status} -\n")
    };
    let sandbox = Sandbox::new().file(
        "log",
        [line("/it's", 200), line("/menu", 404), "cut off\n".to_owned(), line("/menu", 503)]
            .concat(),
    );
    for maps in [1, 2, 50] {
        let ran = sandbox.succeed(&format!("$ROOT/scripts/access-log -Dmapreduce.job.maps={maps} --keyword menu --keyword \"it's HTTP\" log"));
        assert_eq!(
            ran.stdout,
            "Error Counter = 2\nMissing Fields Counter = 1\n[Keywords]\n  it's HTTP  1\n  menu       2\n"
        );
    }
    assert_eq!(
        sandbox.succeed("$ROOT/scripts/access-log $ROOT/fixtures/access.log").stdout,
        "Error Counter = 2\nMissing Fields Counter = 1\n"
    );
}

#[test]
fn badges_ends_with_the_totals_and_leaves_empty_parts() {
    let sandbox = Sandbox::new();
    let ran = sandbox
        .succeed("$ROOT/scripts/badges $ROOT/fixtures/badges.xml out")
        .logs("\t\tBytes Written=0\n");
    assert_eq!(
        ran.stdout,
        "Bytes Written=0\nBad records: 0\nUNKNOWN: 0\nGOLD: 1\nSILVER: 2\nBRONZE: 3\n"
    );
    assert_eq!(sandbox.succeed("cat out/part-00000 out/part-00001").stdout, "");
}

#[test]
fn orders_needs_no_output_and_can_run_twice() {
    let sandbox = Sandbox::new();
    for _ in 0..2 {
        let ran = sandbox.succeed("$ROOT/scripts/orders $ROOT/fixtures/orders.csv");
        let head = "job SUCCEEDED, map input records = 11\n\
            [Category]\n  BREAKFAST  2\n  DRINK      3\n  MEAL       3\n  SNACK      2\n  UNKNOWN    0\n\
            [Revenue (Rs)]\n  BREAKFAST     65\n  DRINK         42\n  MEAL       1,230\n  SNACK         40\n  UNKNOWN        0\n\
            [Orders by hour]\n  00  0\n";
        ran.prints(head)
            .prints("  08  2\n  09  1\n")
            .prints("  23  0\n[Revenue (paise)]\n  BREAKFAST   0\n  DRINK      50\n");
    }
    assert_eq!(sandbox.list(""), "");
}

#[test]
fn orders_exits_2_on_an_unknown_item_or_a_bad_record() {
    let good = "1,S1,2025-01-06 08:15:00,chai,10.50\n".repeat(9);
    let sandbox = Sandbox::new()
        .file("unknown", good.clone() + "2,S2,2025-01-06 09:00:00,pizza,99\n")
        .file("bad", good + "2,S2\n");
    sandbox
        .run("$ROOT/scripts/orders unknown")
        .exits(2)
        .prints("[Revenue (paise)]")
        .prints("unknown items found!\n");
    sandbox
        .run("$ROOT/scripts/orders bad")
        .exits(2)
        .prints("[Bad records]")
        .prints("bad records found!\n");
}

#[test]
fn a_counter_for_each_of_2000_students_fails_the_job() {
    let sandbox = Sandbox::new();
    assert_eq!(
        sandbox
            .succeed(
                "$ROOT/scripts/make-orders | tee orders.csv | cut -d, -f2 | sort -u | grep -c ^S"
            )
            .stdout,
        "2000\n"
    );
    let ran = sandbox.run("$ROOT/scripts/orders -D counters.perStudent=true orders.csv").exits(1);
    let cause = "Too many counters: 121 max=120\nThe group \"Orders by student\"";
    assert_eq!(ran.logs(cause).stdout, "job FAILED\n");
    let json = sandbox.succeed("streamrun job -history last -format json").json();
    let attempts = json["tasks"]["task"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|task| task["taskAttempts"]["taskAttempt"].as_array().unwrap());
    let failed: Vec<_> = attempts.filter(|attempt| attempt["state"] == "FAILED").collect();
    assert!(
        failed.len() >= 4
            && failed
                .iter()
                .all(|attempt| attempt["diagnostics"].as_str().unwrap().contains(cause))
    );
}
