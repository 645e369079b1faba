//! Shipping that is too large, is interrupted, cannot run, or meets another job's.

use std::io::{Cursor, Write};
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::sandbox::{Sandbox, eventually};

const HUGE: u64 = 30 << 30;

/// A tar file with one entry of `size` zeros, which takes no room on disk.
fn hollow_tar(kind: tar::EntryType, size: u64) -> Sandbox {
    let mut header = tar::Header::new_gnu();
    header.set_path("zeros").unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    let sandbox = Sandbox::new().file("in", "").file("a.tar", header.as_bytes());
    sandbox.succeed(&format!("truncate -s {} a.tar", size + 1536));
    sandbox
}

#[test]
fn a_signal_ends_a_copy_or_an_unpacking() {
    for option in ["-files", "-archives"] {
        let sandbox = hollow_tar(tar::EntryType::Regular, HUGE);
        // If the signal were not obeyed, the limit on a file's size would end the copy instead.
        let ran = sandbox.run(&format!(
            "ulimit -f 4000000; streamrun {option} a.tar -input in -output out -mapper 'sleep 60' &
             until compgen -G '../tmp/*/cache-0/a.tar' > /dev/null || ! kill -0 $!; do sleep 0.005; done
             kill -STOP $!; ln $(find ../tmp -type f | head -1) copied; kill -TERM $!; kill -CONT $!; wait $!"
        ));
        ran.exits(143).logs("received signal 15");
        let copied = sandbox.path("copied").metadata().map_or(0, |facts| facts.len());
        assert!(copied < 4_000_000 << 10);
        assert_eq!(sandbox.list("../tmp"), "");
    }
}

#[test]
fn an_archive_that_unpacks_to_too_much_is_refused() {
    let job = |name| {
        format!("ulimit -f 1000; streamrun -archives {name} -input in -output out -mapper cat")
    };
    hollow_tar(tar::EntryType::Regular, 33 << 30)
        .run(&job("a.tar"))
        .exits(1)
        .logs("more than 32 GiB");
    hollow_tar(tar::EntryType::GNULongName, 1 << 30)
        .run(&job("a.tar"))
        .exits(1)
        .logs("longer than 16 MiB");
    for (claimed, message) in [(0xF000_0000, "more than 32 GiB"), (5, "larger than")] {
        let sandbox = Sandbox::new().file("in", "").file("a.zip", zip_that_claims(claimed));
        sandbox.run(&job("a.zip")).exits(1).logs("a.zip").logs(message);
        assert_eq!([sandbox.list(""), sandbox.list("../tmp")], ["a.zip in", ""]);
    }
}

/// Ten entries of 1,000 bytes, each of which the central directory gives the size `claimed`.
fn zip_that_claims(claimed: u32) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in 0..10 {
        zip.start_file(name.to_string(), zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(&[0; 1000]).unwrap();
    }
    let mut bytes = zip.finish().unwrap().into_inner();
    for at in memchr::memmem::find_iter(&bytes.clone(), b"PK\x01\x02") {
        bytes[at + 24..at + 28].copy_from_slice(&claimed.to_le_bytes());
    }
    bytes
}

/// Starts a job whose task waits for `NAME.go`, and then reads what was shipped by both its paths.
fn start_local(sandbox: &Sandbox, name: &str) -> Child {
    let job = format!(
        "exec streamrun -jt local -files lib/data,lib#folder -input in -output {name} -mapper 'sh m.sh {name}' 2> /dev/null"
    );
    let driver = sandbox.command(&job).spawn().unwrap();
    eventually(|| sandbox.path(&format!("{name}.runs")).exists());
    driver
}

fn shared_folder() -> Sandbox {
    let script = "real=$(readlink -f folder); touch $1.runs
        for _ in $(seq 6000); do test -e $1.go && break; sleep 0.01; done; rm $1.runs $1.go; cat data $real/data";
    Sandbox::new().file("in", "").file("lib/data", "text\n").file("m.sh", script)
}

fn finish(sandbox: &Sandbox, name: &str, mut driver: Child) {
    sandbox.succeed(&format!("touch {name}.go"));
    assert!(driver.wait().unwrap().success());
    assert_eq!(sandbox.read(&format!("{name}/part-00000")), "text\t\ntext\t\n");
}

#[test]
fn two_local_jobs_share_a_folder_whichever_ends_first() {
    for is_reversed in [false, true] {
        let sandbox = shared_folder();
        let mut jobs = Vec::from(["a", "b"].map(|name| (name, start_local(&sandbox, name))));
        jobs.rotate_left(usize::from(is_reversed));
        jobs.into_iter().for_each(|(name, driver)| finish(&sandbox, name, driver));
        assert_eq!([sandbox.list(""), sandbox.list("../tmp")], ["a b in lib m.sh", ""]);
    }
}

#[test]
fn shared_links_last_until_the_last_job_is_killed() {
    let sandbox = shared_folder();
    for (mut driver, is_last) in
        [(start_local(&sandbox, "a"), false), (start_local(&sandbox, "b"), true)]
    {
        kill_process(Pid::from_child(&driver), Signal::KILL).unwrap();
        driver.wait().unwrap();
        if !is_last {
            finish(&sandbox, "c", start_local(&sandbox, "c"));
            assert_eq!(sandbox.read("data"), "text\n");
        }
    }
    eventually(|| {
        [sandbox.list(""), sandbox.list("../tmp")] == ["a.runs b.runs c in lib m.sh", ""]
    });
}

#[test]
fn a_local_job_never_runs_with_another_jobs_contents() {
    let sandbox = shared_folder().file("other/data", "next\n");
    let first = start_local(&sandbox, "a");
    for shipped in ["other/data", "other#folder"] {
        let job = format!("streamrun -jt local -files {shipped} -input in -output b -mapper cat");
        sandbox.run(&job).exits(1).logs("ships other contents");
    }
    finish(&sandbox, "a", first);
}

#[test]
fn a_link_that_outlasted_its_copy_is_replaced() {
    let sandbox = shared_folder();
    sandbox.succeed("ln -s $TMPDIR/streamrun-lease-gone/copy/data data");
    finish(&sandbox, "a", start_local(&sandbox, "a"));
    assert_eq!(sandbox.list(""), "a in lib m.sh");
}

#[test]
#[ignore = "needs unshare, and the right to mount in a user namespace"]
fn a_noexec_temporary_folder_is_named_as_the_cause() {
    let sandbox = Sandbox::new().file("in", "a\n").file("m.sh", "#!/bin/sh\ncat");
    sandbox.succeed("cp $BIN/wordcount-map program");
    let run = |options: &str| {
        let script = format!(
            "mount -t tmpfs -o noexec none $TMPDIR && streamrun --overwrite -files m.sh,program -input in -output out {options}"
        );
        std::fs::write(sandbox.path("job.sh"), script).unwrap();
        sandbox.run("unshare -rm sh job.sh")
    };
    for mapper in ["program", "'sh -c ./m.sh'"] {
        run(&format!("-mapper {mapper}")).exits(1).logs("is mounted noexec").logs("--tmp-dir");
        run(&format!("-mapper {mapper} --tmp-dir .")).exits(0);
    }
    let ran = run("-mapper \"sh -c 'echo /srv/x: Permission denied >&2; exit 1'\"").exits(1);
    assert!(!ran.stderr.contains("noexec"));
}
