//! An output is on the disk when its job has succeeded, and `--overwrite` loses no good one.

use std::os::unix::fs::MetadataExt;

use crate::sandbox::Sandbox;

const TRACE: &str = "strace -fy -o calls -e trace=fsync,fdatasync,sync_file_range,renameat2";

/// Runs `script` with mounts of its own, which vanish with it.
fn with_mounts(sandbox: Sandbox, script: &str) -> Sandbox {
    let sandbox = sandbox.file("script", script);
    sandbox.succeed("unshare --mount bash -eux script");
    sandbox
}

#[test]
fn a_part_of_any_size_is_whole_and_keeps_no_spare_disk_space() {
    let (block, step) = (256 << 10, 4 << 20);
    for size in [block - 1, block, block + 1, step, step + 1, 2 * step, 2 * step + block] {
        let mut text = String::from_iter((0..size / 64 - 1).map(|line| format!("{line}\t\n")));
        text += &format!("last\t{}\n", "v".repeat(size - text.len() - 6));
        let sandbox = Sandbox::new().file("in", &text);
        sandbox.succeed(
            "streamrun -D mapreduce.job.maps=1 -input in -output out -mapper cat -numReduceTasks 0",
        );
        assert!(sandbox.read("out/part-00000") == text, "a part of {size} bytes differs");
        let taken = sandbox.path("out/part-00000").metadata().unwrap().blocks() as usize * 512;
        assert!(taken < size + step / 4, "a part of {size} bytes takes {taken}");
    }
}

#[test]
#[ignore = "needs strace"]
fn every_file_and_folder_is_synced_before_the_rename_and_the_parents_after_it() {
    let side = "cat; to=${mapreduce_task_output_dir#file:}/more; mkdir -p $to; echo x > $to/side";
    let sandbox = Sandbox::new().file("in", "a\n").file("m.sh", side);
    sandbox.succeed(&format!(
        "{TRACE} streamrun -files m.sh -input in -output new/out -mapper 'sh m.sh' -numReduceTasks 40"
    ));
    let calls = sandbox.read("calls");
    let (before, after) = calls.split_once("/new/out\", RENAME_NOREPLACE").unwrap();
    let is_synced = |calls: &str, name: &str| {
        calls.lines().any(|line| line.contains("fsync(") && line.contains(&format!("{name}>")))
    };
    let staging =
        before.split(['/', '"', '>']).find(|name| name.starts_with(".streamrun-")).unwrap();
    let parts = (0..40).map(|number| format!("/part-{number:05}"));
    for name in parts.chain(["/more/side", "/more", "/_SUCCESS", ""].map(String::from)) {
        assert!(is_synced(before, &format!("{staging}{name}")), "{name}: {calls}");
    }
    assert!(before.contains("sync_file_range("), "{calls}");
    assert!(is_synced(after, "/home/new") && is_synced(after, "/home"), "{calls}");
}

#[test]
#[ignore = "needs strace"]
fn a_run_that_publishes_nothing_syncs_nothing() {
    let sandbox = Sandbox::new().file("in", "a\n");
    for command in ["check", "--only-task r_0 -output out"] {
        sandbox.succeed(&format!("{TRACE} streamrun {command} -input in -mapper cat"));
        let calls = sandbox.read("calls");
        assert!(calls.contains("renameat2(") && !calls.contains("sync"), "{calls}");
    }
}

#[test]
#[ignore = "needs strace"]
fn a_sync_that_fails_keeps_the_older_output() {
    let sandbox = Sandbox::new().file("in", "new\n").file("out/part-00000", "old\n");
    sandbox
        .run("strace -f -o calls -e inject=fsync:error=EIO streamrun --overwrite -input in -output out")
        .exits(1)
        .logs("to the disk: Input/output error");
    assert_eq!(sandbox.read("out/part-00000"), "old\n");
}

#[test]
#[ignore = "needs strace"]
fn a_flush_that_fails_while_a_large_part_is_written_keeps_the_older_output() {
    let line = format!("key\t{}\n", "v".repeat(100_000));
    let sandbox = Sandbox::new().file("in", line.repeat(400)).file("out/part-00000", "old\n");
    sandbox
        .run(
            "strace -f -o calls -e inject=fdatasync:error=EIO streamrun --overwrite -input in \
             -output out -mapper cat",
        )
        .exits(1)
        .logs("out to the disk: Input/output error");
    assert_eq!(sandbox.read("out/part-00000"), "old\n");
}

#[test]
#[ignore = "needs root, a loop device and mkfs.ext4"]
fn a_disk_image_taken_right_after_overwrite_holds_the_whole_new_output() {
    // A copy of the mounted image is what a power cut would leave. The sync of another file
    // commits the journal, as ext4 does by itself every five seconds.
    let script = "
        truncate -s 64M image; mkfs.ext4 -q image; mkdir disk; mount -o loop image disk
        job='-mapper cat -reducer cat -numReduceTasks 3'
        seq 1000 > old; seq 2000 300000 > new
        streamrun -input new -output expected $job
        streamrun -input old -output disk/out $job; sync -f disk
        streamrun --overwrite -input new -output disk/out $job
        cp image at-once; touch disk/other; sync disk/other; cp image later
        for copy in later at-once; do
            mkdir $copy.d; mount -o loop $copy $copy.d; diff -rq expected $copy.d/out
        done";
    with_mounts(Sandbox::new(), script);
}

#[test]
#[ignore = "needs root"]
fn an_output_that_cannot_be_renamed_is_refused_before_the_job_runs() {
    let script = "
        mkdir bound top; mount --bind old bound; mount -t tmpfs none top
        mkdir top/{lower,upper,work,all}; cp -r old top/lower/out
        mount -t overlay -o lowerdir=top/lower,upperdir=top/upper,workdir=top/work,redirect_dir=off none top/all
        for out in bound top/all/out; do
            streamrun --overwrite -input in -output $out -mapper \"touch $PWD/ran\" 2>> log || echo $? >> codes
            diff -r old $out
        done
        for out in bound/inside top/all/new top/all/new; do streamrun --overwrite -input in -output $out; done";
    let sandbox = Sandbox::new().file("in", "a\n").file("old/part-00000", "old\n");
    let sandbox = with_mounts(sandbox, script);
    let log = sandbox.read("log");
    assert!(log.contains("is a mount point") && log.contains("lower layer"), "{log}");
    assert_eq!(sandbox.read("codes"), "5\n5\n");
    assert!(!sandbox.path("ran").exists());
}

#[test]
fn a_job_that_reads_and_writes_nothing_replaces_no_output() {
    let sandbox = Sandbox::new().file("in/empty", "").file("out/part-00000", "old\n");
    for stages in ["-mapper cat", "-mapper cat -reducer NONE"] {
        sandbox
            .run(&format!("streamrun --overwrite -input in -output out {stages}"))
            .exits(1)
            .logs("read no records and wrote none");
        assert_eq!(sandbox.read("out/part-00000"), "old\n");
    }
    sandbox
        .succeed("streamrun --quiet --overwrite -input in -output fresh -mapper cat")
        .logs("read no input records");
    sandbox
        .run("streamrun -input in -output gated -mapper cat --fail-if 'MAP_INPUT_RECORDS < 1'")
        .exits(2);
}

#[test]
fn a_job_that_only_reads_or_only_writes_replaces_an_output() {
    let sandbox =
        Sandbox::new().file("empty", "").file("in", "a\n").file("out/part-00000", "old\n");
    sandbox.succeed(
        "streamrun --overwrite -input empty -output out -mapper 'echo made' -reducer NONE",
    );
    assert_eq!(sandbox.read("out/part-00000"), "made\t\n");
    let ran = sandbox.succeed("streamrun --overwrite -input in -output out -mapper 'sed d'");
    assert!(!ran.stderr.contains("no input records"));
    assert_eq!(sandbox.read("out/part-00000"), "");
}
