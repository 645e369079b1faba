//! What `scripts/release` builds works for a user who has no Rust and no checkout.

use std::fs;

use crate::sandbox::{Ran, Sandbox, in_checkout};
use crate::transcripts::{Step, steps};

const MAPPER: &str = "import sys
for line in sys.stdin:
    for word in line.split():
        print(word, 1, sep='\\t')";

/// A sandbox that holds a copy of the release in `dist`.
fn with_release() -> Sandbox {
    let sandbox = Sandbox::new().file("in", "fig pear\nfig\n").file("map.py", MAPPER);
    sandbox.succeed("cp -R $ROOT/target/dist .");
    sandbox
}

/// Runs a line with an empty environment, and only `folder` and the system's programs on `PATH`.
fn as_user(sandbox: &Sandbox, folder: &str, line: &str) -> Ran {
    fs::write(sandbox.path("line.sh"), line).unwrap();
    sandbox.succeed(&format!("env -i HOME=$PWD PATH=$PWD/{folder}:/usr/bin:/bin bash line.sh"))
}

/// The driver must find `sum-reduce`, and `submit` must find nothing wrong with shipping it.
fn runs_a_python_job(sandbox: &Sandbox, folder: &str) {
    let job = "-files map.py -input in -output out -mapper 'python3 map.py' -reducer sum-reduce";
    as_user(sandbox, folder, &format!("! command -v cargo rustc && streamrun {job}"));
    assert_eq!(sandbox.read("out/part-00000"), "fig\t2\npear\t1\n");
    let submit = format!(
        "touch streaming.jar; streamrun submit --dry-run --streaming-jar streaming.jar {job}"
    );
    let shown = as_user(sandbox, folder, &submit).prints("/bin/sum-reduce");
    assert!(!shown.stderr.contains("not static"), "{}", shown.stderr);
}

#[test]
#[ignore = "needs what scripts/release builds"]
fn the_wheel_runs_the_tour_and_a_python_job_in_a_fresh_virtualenv() {
    let mut sandbox = with_release();
    sandbox.succeed(
        "python3 -m venv venv && mkdir fixtures && cp $ROOT/fixtures/*.* fixtures &&
        venv/bin/pip install --no-index --disable-pip-version-check dist/*manylinux2014*.whl",
    );
    // The tour comes second, because it may save a `map.py` of its own.
    runs_a_python_job(&sandbox, "venv/bin");
    sandbox.succeed("rm -r in out");
    let tour = steps(&in_checkout("README.md"));
    assert!(tour.len() >= 3);
    for step in tour {
        match step {
            Step::Save { name, text } => sandbox = sandbox.file(&name, text),
            Step::Run { needs: Some(_), .. } => {}
            Step::Run { command, output, .. } => {
                assert_eq!(as_user(&sandbox, "venv/bin", &command).stdout, output, "{command}");
            }
        }
    }
}

#[test]
#[ignore = "needs what scripts/release builds"]
fn the_tarball_has_checksums_and_completions_and_its_driver_works_through_a_link() {
    let sandbox = with_release();
    sandbox.succeed("cd dist && sha256sum --check SHA256SUMS").prints(".whl: OK").prints(".gz: OK");
    sandbox.succeed(
        "tar xf dist/*.tar.gz && mkdir links && ln -s $PWD/streamrun-*/bin/streamrun links",
    );
    let [programs, sources] = ["ls streamrun-*/bin | sort", "ls $ROOT/bin | sed s/.rs$// | sort"];
    assert_eq!(sandbox.succeed(programs).stdout, sandbox.succeed(sources).stdout);
    sandbox.succeed("source streamrun-*/completions/streamrun.bash && complete -p streamrun");
    runs_a_python_job(&sandbox, "links");
}
