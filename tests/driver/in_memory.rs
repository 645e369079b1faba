//! `streamrun::testing::job` gives what the driver gives.

use std::io::Read;

use streamrun::testing::job;
use streamrun::{Result, Task};

use crate::sandbox::Sandbox;

/// Writes the number of lines and then each line, as `COUNT_AND_COPY` does.
fn count_and_copy(task: &mut Task) -> Result {
    let mut text = String::new();
    task.input.read_to_string(&mut text)?;
    task.counter_group("Tasks").add("ran", 1)?;
    task.output.line(text.matches('\n').count())?;
    text.lines().try_for_each(|line| Ok(task.output.line(line)?))
}

const COUNT_AND_COPY: &str = "cat > $TMPDIR/text; echo reporter:counter:Tasks,ran,1 >&2; echo $(wc -l < $TMPDIR/text); cat $TMPDIR/text";

const SETTINGS: [(&str, &str); 6] = [
    ("stream.map.output.field.separator", ","),
    ("stream.num.map.output.key.fields", "2"),
    ("stream.reduce.input.field.separator", ":"),
    ("stream.reduce.output.field.separator", ","),
    ("stream.num.reduce.output.key.fields", "2"),
    ("mapreduce.output.textoutputformat.separator", "="),
];

#[test]
fn a_job_over_memory_writes_and_counts_what_the_driver_does() {
    for seed in 0..24 {
        let mut random = fastrand::Rng::with_seed(seed);
        let pieces = ["a", "b", "é", "\t", "\t", ",", "\n", "\n", "\r\n", "\r"];
        // Hadoop numbers its maps from the largest split down.
        let files = [90, 60, 30].map(|length| {
            let mut text = String::from(if random.bool() { "\u{feff}" } else { "" });
            while text.len() < length {
                text += random.choice(pieces).unwrap();
            }
            text
        });
        let mut line = "streamrun -D mapred.map.tasks=1".to_owned();
        let mut job = job(count_and_copy);
        for (name, value) in SETTINGS.into_iter().filter(|_| random.bool()) {
            (job, line) = (job.set(name, value), format!("{line} -D {name}={value}"));
        }
        line += " -files task.sh -input in -output out -mapper task.sh";
        if seed % 2 == 0 {
            (job, line) = (job.combiner(count_and_copy), line + " -combiner task.sh");
        }
        (job, line) = match seed % 3 {
            0 => (job, line + " -reducer NONE"),
            _ => (job.reducer(count_and_copy), line + " -reducer task.sh"),
        };
        let mut sandbox = Sandbox::new().file("task.sh", COUNT_AND_COPY);
        for (number, text) in files.iter().enumerate() {
            sandbox = sandbox.file(&format!("in/{number}"), text);
        }
        let (ran, outcome) =
            (sandbox.succeed(&format!("{line} && cat out/part-*")), job.run(&files).unwrap());
        assert_eq!(outcome.output, ran.stdout, "seed {seed}: {line}");
        assert_eq!(outcome.counter_named("Tasks", "ran"), Some(ran.counter("ran")), "seed {seed}");
    }
}

#[test]
fn what_a_reducer_with_no_records_writes_is_lost_as_on_hadoop() {
    let outcome =
        job(|_| Ok(())).combiner(count_and_copy).reducer(count_and_copy).run(["a"]).unwrap();
    assert!(outcome.output.is_empty() && outcome.stderr.is_empty(), "{outcome:?}");
}

#[test]
fn an_error_names_its_task_and_what_cannot_be_imitated_is_refused() {
    let copying = || job(count_and_copy).reducer(count_and_copy);
    let error = |job: streamrun::testing::Job| job.run(["a"]).unwrap_err().to_string();
    assert_eq!(error(copying().combiner(|_| Err("no".into()))), "map 0: the combiner: no");
    assert_eq!(error(copying().reducer(|_| Err("no".into()))), "the reducer: no");
    for name in ["mapreduce.job.reduces", "mapreduce.job.output.key.comparator.class"] {
        assert!(error(copying().set(name, "2")).contains(name));
    }
}
