//! Follows a page of the manual as a reader would. The cluster and remote tests use this too.
//!
//! A fenced block after a paragraph that ends in "as `NAME`:" is saved as that file. Each `$ `
//! command of a `console` block runs in a new shell, and must succeed and print what the page
//! shows. A block after `<!-- needs: TOOL -->` runs only in a test that has that tool.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::sandbox::{Sandbox, in_checkout};

/// The tools that a block may need. One of the test suites plays the blocks of each.
const TOOLS: [&str; 4] = ["pytest", "cargo", "cluster", "s3"];

pub enum Step {
    Save { name: String, text: String },
    Run { command: String, output: String, needs: Option<&'static str> },
}

/// The README and every page under `docs`.
pub fn pages() -> Vec<PathBuf> {
    let entries = ["docs", "docs/guides"].map(|folder| in_checkout(folder).read_dir().unwrap());
    let paths = entries.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
        .chain([in_checkout("README.md")])
        .collect()
}

/// Cuts a page at its fences. Prose is at the even places, and blocks are at the odd ones.
pub fn prose_and_blocks(page: &Path) -> Vec<String> {
    fs::read_to_string(page).unwrap().split("\n```").map(|piece| format!("{piece}\n")).collect()
}

pub fn steps(page: &Path) -> Vec<Step> {
    let mut steps = Vec::new();
    for [prose, block] in prose_and_blocks(page).as_chunks().0 {
        let (language, text) = block.split_once('\n').unwrap();
        if let Some(name) = file_name(prose) {
            steps.push(Step::Save { name: name.to_owned(), text: text.to_owned() });
        } else if language == "console" {
            steps.extend(commands(text, needed_tool(prose)));
        }
    }
    steps
}

fn file_name(prose: &str) -> Option<&str> {
    let (before, name) = prose.trim_end().strip_suffix("`:")?.rsplit_once('`')?;
    (before.split_whitespace().last() == Some("as")).then_some(name)
}

fn needed_tool(prose: &str) -> Option<&'static str> {
    let (_, name) = prose.trim_end().strip_suffix(" -->")?.rsplit_once("<!-- needs: ")?;
    let tool = TOOLS.into_iter().find(|&tool| tool == name);
    Some(tool.unwrap_or_else(|| panic!("no test runs a block that needs {name}")))
}

fn commands(block: &str, needs: Option<&'static str>) -> impl Iterator<Item = Step> {
    let mut commands: Vec<(String, String)> = Vec::new();
    for line in block.split_inclusive('\n') {
        match (line.strip_prefix("$ "), commands.last_mut()) {
            (Some(command), _) => commands.push((command.to_owned(), String::new())),
            (None, Some((command, _))) if command.ends_with("\\\n") => *command += line,
            (None, last) => last.expect("a console block starts with a command").1 += line,
        }
    }
    commands.into_iter().map(move |(command, output)| Step::Run { command, output, needs })
}

/// The pages that have a block that needs `tool`. There is at least one.
pub fn pages_that_need(tool: &str) -> Vec<PathBuf> {
    let needs_it = |step: &Step| matches!(step, Step::Run { needs, .. } if *needs == Some(tool));
    let mut pages = pages();
    pages.retain(|page| steps(page).iter().any(needs_it));
    assert!(!pages.is_empty(), "no page needs {tool}");
    pages
}

/// Plays the page's plain blocks and those that need one of `tools`, and returns the number of
/// commands. `setup` is shell code that runs before each command.
pub fn play(page: &Path, tools: &[&str], setup: &str) -> usize {
    let mut sandbox = Sandbox::new();
    sandbox.succeed(
        r#"ln -s "$ROOT/fixtures" "$ROOT/scripts" . && ln -s "$ROOT" ../streamrun &&
        mkdir ../python && ln -s "$(python3 -c 'import os, sys; print(os.path.realpath(sys.executable))')" ../python/python3"#,
    );
    let mut commands = 0;
    for step in steps(page) {
        match step {
            Step::Save { name, text } => sandbox = sandbox.file(&name, text),
            Step::Run { needs: Some(tool), .. } if !tools.contains(&tool) => {}
            Step::Run { command, output, needs } => {
                let line = format!("set +o pipefail; {setup}\nPATH=$BIN:$PATH; {command}");
                let mut shell = sandbox.command(&line);
                shell.env_remove("CARGO_TARGET_DIR");
                // A tool is found through the caller's PATH and HOME, so its block keeps them.
                if needs.is_none() {
                    shell.env("PATH", plain_path(&sandbox)).env("HOME", sandbox.path(".."));
                }
                let ran = shell.output().unwrap();
                let context = format!("{}: {command}{}", page.display(), text(&ran.stderr));
                assert_eq!((ran.status.code(), text(&ran.stdout)), (Some(0), output), "{context}");
                commands += 1;
            }
        }
    }
    commands
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The caller's `PATH` with Python but without its environments, for which `check` would make
/// one more run and print one more line.
fn plain_path(sandbox: &Sandbox) -> std::ffi::OsString {
    let mut folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap()));
    folders.retain(|bin| !["../pyvenv.cfg", "../conda-meta"].iter().any(|m| bin.join(m).exists()));
    folders.insert(0, sandbox.path("../python"));
    env::join_paths(folders).unwrap()
}
