//! The commands in the README and the manual print what they show.

use std::fs;

use crate::sandbox::{Sandbox, in_checkout};

/// The commands of a page's `console` blocks, each with its standard output.
pub fn transcripts(page: &str) -> Vec<(String, String)> {
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let mut steps: Vec<(String, String)> = Vec::new();
    for line in blocks.flat_map(|block| block.split_inclusive('\n')) {
        match (line.strip_prefix("$ "), steps.last_mut()) {
            (Some(command), _) => steps.push((command.to_owned(), String::new())),
            (None, Some((command, _))) if command.ends_with("\\\n") => *command += line,
            (None, step) => step.unwrap().1 += line,
        }
    }
    steps
}

fn pages() -> Vec<std::path::PathBuf> {
    let docs = in_checkout("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    docs.filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([in_checkout("README.md")])
        .collect()
}

#[test]
fn every_transcript_is_true() {
    let mut commands = 0;
    for page in pages() {
        let sandbox = Sandbox::new();
        sandbox.succeed("ln -s $ROOT/fixtures $ROOT/scripts .");
        for (command, output) in transcripts(&fs::read_to_string(&page).unwrap()) {
            let ran = sandbox.succeed(&format!("set +o pipefail; PATH=$BIN:$PATH; {command}"));
            assert_eq!(ran.stdout, output, "{}: {command}", page.display());
            commands += 1;
        }
    }
    assert!(commands >= 8);
}

#[test]
fn every_link_leads_to_a_file() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.is_empty() && !target.starts_with("https:")) {
            assert!(page.with_file_name(target).exists(), "{}: {target}", page.display());
        }
    }
}
