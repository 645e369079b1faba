//! The libFuzzer program that `scripts/fuzz` builds. It runs the target that `FUZZ_TARGET` names.
//! With `FUZZ_CORPORA` set, it only writes each target's seeds into a folder under that path.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, io, process};

use streamrun::fuzz::Target;

fn targets() -> impl Iterator<Item = &'static Target> {
    streamrun::jobs::fuzz::TARGETS.iter().chain(streamrun::driver::fuzz::TARGETS)
}

fn write_seeds(corpora: &Path) -> io::Result<()> {
    for target in targets() {
        let corpus = corpora.join(target.name);
        fs::create_dir_all(&corpus)?;
        for (number, seed) in (target.seeds)().iter().enumerate() {
            fs::write(corpus.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    targets().find(|target| target.name == name).unwrap_or_else(|| {
        let names = Vec::from_iter(targets().map(|target| target.name)).join(", ");
        eprintln!("there is no fuzz target {name:?}; the targets are {names}");
        process::exit(2)
    })
});

libfuzzer_sys::fuzz_target!(
    init: {
        if let Some(corpora) = env::var_os("FUZZ_CORPORA") {
            write_seeds(corpora.as_ref()).expect("the seeds cannot be written");
            process::exit(0);
        }
        LazyLock::force(&CHOSEN);
    },
    |input: &[u8]| (CHOSEN.check)(input)
);
