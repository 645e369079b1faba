//! `--report`: the page of a real job.

use crate::sandbox::Sandbox;

/// Text that would act if it reached the page as markup.
const MARKUP: &str = "<img src=x onerror=alert(1)></pre></title><script>alert(2)</script>";

/// One key has most of the records, and the first attempt of one map fails.
const SKEWED: &str = r#"seq 2000 | awk '{ print (NR % 4 ? "heavy" : NR) }' > in
    streamrun --report skewed.html -files map.sh -input in -input in -output out \
        -mapper 'sh map.sh' -reducer cat -numReduceTasks 4"#;
const FLAKY_MAPPER: &str = "case $mapreduce_task_attempt_id in *_m_000000_0)
    echo cold start >&2; exit 1; esac; echo reporter:counter:Fruit,pear,617 >&2; cat";

/// The markup is in the job's name, a counter, a status, a notice, a path and standard error.
fn with_failed_job(sandbox: Sandbox) -> Sandbox {
    let mapper = r#"read -r line; text=$(cat text); echo "reporter:counter:$text,$text,1" >&2
        [ "$line" = good ] && exit; echo "reporter:status:$text" >&2
        printf '%s \033[31m\377\n%0900d %s\n' "$text" 0 "$PWD" >&2; exit 3"#;
    let sandbox = (sandbox.file("fail.sh", mapper).file("text", MARKUP))
        .file("bad/a", "good\n...\n")
        .file("bad/<img src=y>", "bad\n");
    let job = r#"streamrun --threads 1 --report failed.html -D "mapreduce.job.name=$(cat text)" \
        -D '<img>' -D mapreduce.job.maps=1 -files fail.sh,text -input bad -output no -mapper 'sh fail.sh'"#;
    sandbox.run(job).exits(1);
    sandbox
}

#[track_caller]
fn assert_shows(page: &str, texts: &[&str]) {
    texts.iter().for_each(|text| assert!(page.contains(text), "{text:?} is not in:\n{page}"));
}

#[test]
fn the_page_has_counters_skew_notices_and_a_retried_attempt() {
    let sandbox = Sandbox::new().file("map.sh", FLAKY_MAPPER);
    sandbox.succeed(SKEWED);
    let holder = sandbox.succeed("basename $(grep -l heavy out/part-*)").stdout;

    assert_shows(
        &sandbox.read("skewed.html"),
        &[
            "SUCCEEDED",
            r#"pear</th><td class="number">1,234<"#,
            &format!("Skew: </strong>{} has 81% of the records", holder.trim()),
            "A few keys are heavy",
            "is named more than once",
            "<pre>cold start</pre>",
            "Another attempt of this task succeeded",
            "2 map attempts",
            "4 reduce attempts",
            "1 failed attempt<",
        ],
    );
}

#[test]
fn a_past_job_gives_the_same_page() {
    let sandbox = Sandbox::new().file("map.sh", FLAKY_MAPPER);
    sandbox.succeed(SKEWED);
    sandbox.succeed("streamrun job -status last --report past.html && cmp past.html skewed.html");
}

#[test]
fn a_failed_jobs_names_and_standard_error_stay_text() {
    let page = with_failed_job(Sandbox::new()).read("failed.html");

    let escaped = MARKUP.replace('<', "&lt;").replace('>', "&gt;");
    assert_shows(
        &page,
        &[
            &format!("<h1>{escaped} "),
            &format!("<pre>{escaped} \\u{{1b}}[31m\u{fffd}\n"),
            "&lt;img src=y&gt;",
            "-D &lt;img&gt; is ignored",
            "subprocess failed with code 3",
            "3 other attempts failed the same way",
        ],
    );
    assert!(!page.contains("<img") && !page.contains("<script"));
}

#[test]
#[ignore = "needs chromium, and a python3 with playwright"]
fn pages_are_readable_in_a_browser_and_fetch_nothing() {
    let sandbox = with_failed_job(Sandbox::new().file("map.sh", FLAKY_MAPPER));
    sandbox.succeed(SKEWED);
    sandbox.succeed(
        "streamrun --report many.html -input in -output many -numReduceTasks 300 \
            -mapper org.apache.hadoop.mapred.lib.TokenCountMapper \
            -reducer org.apache.hadoop.mapred.lib.LongSumReducer \
            -jobconf mapreduce.job.output.value.class=org.apache.hadoop.io.LongWritable \
            -jobconf mapreduce.job.output.key.class=org.apache.hadoop.io.Text",
    );
    sandbox.succeed("$ROOT/scripts/check-report skewed.html failed.html many.html");
}
