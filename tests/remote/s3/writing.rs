//! Nothing shows before the job has succeeded, and `_SUCCESS` stands only beside a whole output.

use super::Bucket;

#[test]
fn a_part_of_several_uploaded_pieces_arrives_whole() {
    let bucket = Bucket::with_words(1);
    let job = "-D mapred.map.tasks=1 -input in -mapper 'sh -c \"yes $(seq -s. 999) | cat -n | head -c 23000000\"' -numReduceTasks 0";
    bucket.succeed(&format!("streamrun {job} -output out && streamrun {job} -output $S3/out"));
    bucket.assert_same("out", "out");
}

#[test]
fn no_part_shows_while_tasks_run_and_a_failed_job_aborts_its_uploads() {
    let bucket = Bucket::with_words(100);
    let reducer = r#"{ declare -f request names keys uploads
        echo 'cat; [ $mapreduce_task_partition != 2 ] || { keys out > keys; uploads out > uploads; false; }'; } > reduce.sh"#;
    let job = "-jt local -input $S3/in -output $S3/out -mapper cat -reducer 'bash reduce.sh' -numReduceTasks 3";
    bucket.run(&format!("{reducer}; streamrun --threads 1 {job}")).exits(1);
    assert_eq!(bucket.sandbox.read("keys").trim(), "");
    assert_eq!(bucket.sandbox.read("uploads").trim(), "_SUCCESS part-00000 part-00001");
    assert_eq!(bucket.output("keys out; uploads out"), "");
}

#[test]
fn overwrite_replaces_only_a_jobs_output_and_only_after_success() {
    let bucket = Bucket::with_words(100);
    let run = |words: &str| bucket.run(&format!("streamrun -input $S3/in -output $S3/out {words}"));
    run("-mapper cat -numReduceTasks 3").exits(0);
    bucket.succeed("get_all out old");
    run("-mapper cat").exits(5).logs("already exists").logs("--overwrite");
    run("-mapper cat -reducer false --overwrite").exits(1);
    let onto_itself = "streamrun -input s3://jobs/$KEY/out -output $S3/out -mapper cat --overwrite";
    bucket.run(onto_itself).exits(5).logs("this job uses");
    bucket.assert_same("out", "old");

    bucket.succeed("put out-2/part-00002 in/a");
    run("-mapper cat --overwrite").exits(0);
    assert_eq!(
        bucket.output("keys out; keys out-2; uploads out"),
        "_SUCCESS part-00000\npart-00002"
    );
    bucket.succeed("put out/notes in/a");
    run("-mapper cat --overwrite").exits(5).logs("\"notes\", which is not a part file");
}

#[test]
fn side_files_are_published_and_a_failed_check_leaves_out_the_marker() {
    let bucket = Bucket::with_words(10);
    let mapper = r#"echo 'cd "${mapreduce_task_output_dir#file:}"; mkdir side; echo x > side/$mapreduce_task_partition; cat' > map.sh"#;
    let job = "streamrun -files map.sh -input $S3/in -output $S3/out -mapper 'sh map.sh' -numReduceTasks 0";
    bucket
        .run(&format!("{mapper}; {job} --fail-if 'MAP_INPUT_RECORDS > 1'"))
        .logs("gets no _SUCCESS");
    assert_eq!(bucket.output("keys out; uploads out"), "part-00000 part-00001 side/0 side/1");
}

#[test]
fn of_jobs_that_race_for_one_output_exactly_one_wins() {
    let bucket = Bucket::with_words(50);
    let waits =
        "touch ready$1; until [ $(ls ready* | wc -l) = 3 ]; do sleep 0.01; done; sed s/^/$1/";
    bucket.succeed(&format!("echo '{waits}' > map.sh"));
    let job = |number| {
        format!("-jt local -input $S3/in -mapper 'sh map.sh {number}' -numReduceTasks {number}")
    };
    let racers =
        [2, 3, 4].map(|number| (number, bucket.start(&format!("{} -output $S3/out", job(number)))));
    let won = |(number, mut racer): (_, std::process::Child)| {
        racer.wait().unwrap().success().then_some(number)
    };
    let winners = Vec::from_iter(racers.into_iter().filter_map(won));
    assert_eq!(winners.len(), 1);
    bucket.succeed(&format!("streamrun {} -output out", job(winners[0])));
    bucket.assert_same("out", "out");
    assert_eq!(bucket.output("uploads out"), "");
}
