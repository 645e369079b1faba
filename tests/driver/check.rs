//! `streamrun check`.

use crate::sandbox::{Ran, Sandbox};

#[track_caller]
fn blamed(ran: &Ran) -> Vec<&str> {
    ran.stdout.lines().filter_map(|line| line.strip_prefix("The result depends on ")).collect()
}

fn line_after<'a>(text: &'a str, heading: &str) -> &'a str {
    text.split_once(heading).expect(text).1.lines().next().unwrap()
}

fn numbers() -> String {
    (0..60).map(|row| format!("k{}\t{}.1\n", row * row % 7, row * row % 31)).collect()
}

#[test]
fn a_join_that_assumes_an_order_of_values_is_caught_and_the_cure_works() {
    let sandbox = Sandbox::new()
        .file("in/1-names", "1\tA\tfig\n2\tA\tpear\n")
        .file("in/2-sales", "1\tB\t10\n2\tB\t20\n1\tB\t30\n")
        .file("join.awk", "$2 == \"A\" { name = $3; next } { print name \"\\t\" $3 }");
    let job = "-files join.awk -input in -mapper cat -reducer 'awk -f join.awk'";
    let ran = sandbox.run(&format!("streamrun check {job}")).exits(1).prints("\"fig\\t10\"");
    assert_eq!(blamed(&ran), ["the order of the values under a key."]);
    assert_eq!([sandbox.list(""), sandbox.list("../tmp")], ["in join.awk", ""]);

    sandbox.succeed(line_after(&ran.stdout, "To see it:\n"));
    assert_eq!(sandbox.read("out/part-00000"), "\t30\n\t10\nfig\t20\n");
    let cure: Vec<_> = ran.stdout.lines().filter(|line| line.starts_with("  -")).collect();
    sandbox.succeed(&format!("streamrun check -files join.awk {} {}", cure.join("\n"), &job[15..]));
}

#[test]
fn a_mean_as_its_own_combiner_is_blamed_on_the_combiner() {
    let mean =
        "{ sum[$1] += $2; n[$1]++ } END { for (k in n) print k \"\\t\" sum[k] / n[k] | \"sort\" }";
    // In the second input, only other splits than the job's own part a key's values unevenly.
    for input in
        [numbers(), "a\t1\na\t2\na\t9\nb\t4\nb\t4\nb\t4\n".replacen("a\t9\nb\t4", "a\t9\na\t4", 1)]
    {
        let sandbox = Sandbox::new().file("in", input).file("mean.awk", mean);
        let job =
            "streamrun check -files mean.awk -input in -mapper cat -reducer 'awk -f mean.awk'";
        let ran = sandbox.run(&format!("{job} -combiner 'awk -f mean.awk'")).exits(1);
        assert_eq!(blamed(&ran), ["how often the combiner runs."]);
        sandbox.succeed(job);
    }
}

#[test]
fn a_mapper_that_skips_the_first_line_is_caught() {
    let sandbox = Sandbox::new().file("in", format!("key\tvalue\n{}", numbers()));
    let job = "-input in -output out -mapper 'tail -n +2' -reducer sum-reduce";
    let ran = sandbox.run(&format!("streamrun check {job}")).exits(1);
    assert_eq!(blamed(&ran), ["where the input is split."]);
    sandbox.succeed(&format!("streamrun check -D mapred.min.split.size=1000000 {job}"));
}

#[test]
fn a_total_depends_on_the_reducers_unless_the_job_sets_their_number() {
    let sandbox = Sandbox::new().file("in", numbers());
    let job = "-input in -mapper cat -reducer 'wc -l'";
    assert_eq!(
        blamed(&sandbox.run(&format!("streamrun check {job}")).exits(1)),
        ["the number of reducers."]
    );
    sandbox.succeed(&format!("streamrun check {job} -numReduceTasks 1"));
    sandbox.succeed(&format!("streamrun check -D mapred.reduce.tasks=3 {job}"));
}

#[test]
fn chance_counters_and_failures_count_too() {
    let sandbox = Sandbox::new().file("in", numbers());
    let check = |mapper: &str| {
        sandbox.run(&format!("streamrun check -input in -mapper 'sh -c \"{mapper}\"'")).exits(1)
    };
    assert_eq!(blamed(&check("cat; echo $$")).len(), 1);
    check("cat; echo $$").prints("depends on chance");
    check("cat; echo reporter:counter:g,tasks,1 >&2")
        .prints("Counter g/tasks: 2 as given, 1 with that change");
    check("cat; test $mapreduce_job_maps -lt 3").prints("With that change the job fails");
    assert_eq!(check("exit 9").logs("code 9").stdout, "");
}

#[test]
fn a_floats_last_digits_are_named_and_pass_but_an_integers_do_not() {
    let sum = "{ sum[$1] += $2 } END { for (k in sum) printf \"%s\\t%.17g\\n\", k, sum[k] }";
    let sandbox = Sandbox::new()
        .file("in", numbers())
        .file("sum.awk", sum)
        .file("ids", "k\t12345678901234\nk\t12345678901235\n");
    sandbox
        .succeed("streamrun check -files sum.awk -input in -mapper cat -reducer 'awk -f sum.awk'")
        .prints("but for a float's last digits");
    sandbox
        .run("streamrun check -input ids -mapper cat -reducer 'sed -n 1p' -numReduceTasks 1")
        .exits(1);
}

#[test]
fn the_bundled_jobs_pass_in_any_output_format() {
    let sequence = "-outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat";
    for (job, tasks) in [
        (
            "poem.txt -mapper wordcount-map -combiner sum-reduce -reducer sum-reduce",
            "wordcount-map,sum-reduce",
        ),
        (
            &format!("poem.txt -mapper records-map -reducer records-reduce {sequence}"),
            "records-map,records-reduce",
        ),
        ("access.log -mapper accesslog-map -reducer sum-reduce", "sum-reduce,accesslog-map"),
        ("badges.xml -mapper badges-map -reducer NONE", "badges-map"),
        ("orders.csv -mapper orders-map -reducer NONE", "orders-map"),
    ] {
        Sandbox::new()
            .succeed(&format!(
                "streamrun check -D mapred.output.compress=true -input $ROOT/fixtures/{job}"
            ))
            .prints(&format!("in -files: {tasks}."))
            .prints("Passed");
    }
}

#[test]
fn the_records_of_side_files_are_compared_too() {
    let script = "cd ${mapreduce_task_output_dir#file:} && mkdir day && \
                  \"$@\" > day/part-$mapreduce_task_partition";
    let sandbox = Sandbox::new().file("in", "fig\t2\nfig\t1\n").file("side.sh", script);
    let job = "streamrun check -files side.sh -input in -mapper cat";
    sandbox.succeed(&format!("{job} -reducer 'sh side.sh cat'"));
    let ran = sandbox.run(&format!("{job} -reducer 'sh side.sh sed -n 1p'")).exits(1);
    assert_eq!(blamed(&ran), ["the order of the values under a key."]);
}
