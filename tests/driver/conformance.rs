//! Plays the jobs of `fixtures/conformance` against what a real cluster gave for them.

use crate::sandbox::{Sandbox, in_checkout};

#[test]
fn every_case_gives_hadoops_result() {
    let areas = in_checkout("fixtures/conformance/cases").read_dir().unwrap();
    let count = |area: std::io::Result<std::fs::DirEntry>| {
        std::fs::read_to_string(area.unwrap().path()).unwrap().matches("[[case]]").count()
    };
    let cases: usize = areas.map(count).sum();
    // The cases that wait for a timeout run side by side.
    let played =
        Sandbox::new().succeed("$ROOT/fixtures/conformance/run --driver streamrun --jobs 6");
    assert_eq!(played.stdout, format!("{cases} passed, 0 failed\n"));
}
