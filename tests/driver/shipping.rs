//! Shipped files and archives.

use std::io::{Cursor, Write};

use crate::sandbox::Sandbox;

#[test]
fn a_task_cannot_change_the_users_files() {
    let script =
        "cat; chmod 666 data lib/more; echo changed > data; echo changed > lib/more; rm -r lib/";
    let sandbox = Sandbox::new()
        .file("in", "")
        .file("data", "mine")
        .file("lib/more", "mine")
        .file("m.sh", script);
    let modes = || sandbox.succeed("ls -l m.sh data lib").stdout;
    let before = modes();
    sandbox.succeed("streamrun -D stream.non.zero.exit.is.failure=false -files m.sh,data,lib -input in -output out -mapper m.sh");
    assert_eq!(
        [sandbox.read("data"), sandbox.read("lib/more"), modes()],
        ["mine", "mine", &before]
    );
}

#[test]
fn a_local_job_takes_its_links_away_again() {
    let sandbox = Sandbox::new().file("in", "").file("lib/data", "text\n");
    sandbox.succeed(
        "streamrun -jt local -files lib/data#alias -input in -output out -mapper 'cat alias'",
    );
    assert_eq!([sandbox.read("out/part-00000"), sandbox.list("")], ["text\t\n", "in lib out"]);
}

#[test]
fn bundled_tasks_count_as_shipped() {
    let sandbox = Sandbox::new().file("in", "A a\n");
    sandbox.succeed("streamrun -files sum-reduce -input in -output out -mapper 'sh -c \"tr A a | ./wordcount-map\"' -reducer ./sum-reduce");
    assert_eq!(sandbox.read("out/part-00000"), "a\t2\n");
}

/// Each entry is a name, and for a link its target. The names bypass the crate's own checks.
fn tar_of(entries: &[(&str, Option<&std::path::Path>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, target) in entries {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        if let Some(target) = target {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
        }
        header.set_size(0);
        header.set_mode(0o644);
        header.set_cksum();
        archive.append(&header, &[][..]).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn no_archive_entry_lands_outside_its_folder() {
    const CLIMB: &str = "../../../../home/escaped";
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(CLIMB, zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(b"x").unwrap();
    let sandbox = Sandbox::new();
    let through_link = tar_of(&[("link", Some(&sandbox.path(""))), ("link/escaped", None)]);
    let sandbox = sandbox
        .file("in", "")
        .file("a.zip", zip.finish().unwrap().into_inner())
        .file("b.tar", tar_of(&[(CLIMB, None)]))
        .file("c.tar", through_link);
    for archive in ["a.zip", "b.tar", "c.tar"] {
        sandbox
            .run(&format!("streamrun -archives {archive} -input in -output out -mapper cat"))
            .exits(1)
            .logs(archive)
            .logs("escaped");
        assert_eq!(sandbox.list(""), "a.zip b.tar c.tar in");
    }
}
