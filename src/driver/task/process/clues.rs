//! Hints that are derived from the error messages of a failed program.

use std::ffi::OsStr;
use std::path::Path;

use super::environment::TaskEnv;
use crate::driver::base::shell;

/// How shells and interpreters say that a file is missing, in lower case. Node, Ruby and Perl
/// complain of a missing module in other words, and shipping that module would not be enough.
const NOT_FOUND: [&str; 4] = ["no such file", "not found", "cannot open", "can't open"];

pub const NEEDS_TERMINAL: &str =
    "a task may use the terminal only when you run it alone at one, with --only-task";

/// `clues` are the last lines of standard error, the last one first.
pub fn cure(clues: &[&str], task_env: &TaskEnv) -> Option<String> {
    terminal(clues)
        .or_else(|| python_module(clues, task_env))
        .or_else(|| unshipped_file(clues, task_env))
        .or_else(|| unset_variable(clues, task_env))
}

fn terminal(clues: &[&str]) -> Option<String> {
    clues.first()?.contains("/dev/tty").then(|| NEEDS_TERMINAL.to_owned())
}

pub fn ship(path: &str, task_env: &TaskEnv) -> String {
    let cure = task_env.shipped.cure(path);
    let hint = format!("{path} is in your folder, but a task has only what is shipped; {cure}");
    if task_env.shipped.imitates_cluster {
        return hint
            + "\nRun a script that is written for standalone Hadoop with streamrun exec --standalone";
    }
    hint
}

pub fn is_unshipped(path: &str, task_env: &TaskEnv) -> bool {
    Path::new(path).exists() && !task_env.folder.join(path).exists()
}

/// Python looks for modules beside a script's real path, and each shipped file is a link into a
/// folder of its own. So a module must be shipped, and the task's folder must be searched too.
fn python_module(clues: &[&str], task_env: &TaskEnv) -> Option<String> {
    let missing = clues.iter().find_map(|line| line.split_once("No module named "))?.1;
    let module = missing.trim().trim_matches('\'').split('.').next()?;
    let names = [format!("{module}.py"), module.to_owned()];
    let is_module = |path: &Path| path.is_dir() || path.is_file() && path.extension().is_some();
    let given = task_env.variables.get(OsStr::new("PYTHONPATH")).and_then(|path| path.to_str());
    let is_searched = given.is_some_and(|path| path.split(':').any(|folder| folder == "."));
    let search = (!is_searched).then(|| {
        let folders = Vec::from_iter(given.into_iter().chain(["."])).join(":");
        format!("-cmdenv {}", shell::quote(&format!("PYTHONPATH={folders}")))
    });
    if let Some(name) = names.iter().find(|name| is_module(&task_env.folder.join(name))) {
        return Some(format!(
            "{name} is shipped, but Python does not look in the task's folder, as on Hadoop; add \
             {}",
            search?
        ));
    }
    let beside_scripts = task_env.shipped.entries().filter_map(|(_, path)| path.parent());
    let folders = beside_scripts.chain([Path::new("")]);
    let mut places = folders.flat_map(|folder| names.iter().map(|name| folder.join(name)));
    let path = places.find(|path| is_module(path))?;
    let options = [task_env.shipped.option_with(path.to_str()?)].into_iter().chain(search);
    Some(format!(
        "{} is in your folder, but a task imports only what is shipped and on its path; give {}",
        path.display(),
        Vec::from_iter(options).join(" ")
    ))
}

/// Looks in "not found" messages for a file that is in the user's folder but was not shipped.
fn unshipped_file(clues: &[&str], task_env: &TaskEnv) -> Option<String> {
    let is_complaint =
        |line: &&&str| NOT_FOUND.iter().any(|text| line.to_lowercase().contains(text));
    let here = format!("{}/", task_env.folder.display());
    let words = clues
        .iter()
        .filter(is_complaint)
        .flat_map(|line| line.split(|c: char| c.is_whitespace() || "'\"`:,()‘’".contains(c)));
    let mut names = words.map(|word| word.trim_start_matches(&here));
    // Any word of a complaint could be a folder's name, so a folder counts only in quotes.
    let is_named = |file: &str| {
        Path::new(file).is_file() || clues.iter().any(|line| line.contains(&format!("'{file}'")))
    };
    names
        .find(|file| is_unshipped(file, task_env) && is_named(file))
        .map(|file| ship(file, task_env))
}

fn unset_variable(clues: &[&str], task_env: &TaskEnv) -> Option<String> {
    let words =
        clues.iter().flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let (name, value) = words
        .filter(|name| name.len() > 2 && !name.contains(|c: char| c.is_ascii_lowercase()))
        .filter(|name| !task_env.variables.contains_key(OsStr::new(name)))
        .find_map(|name| Some((name, std::env::var_os(name)?)))?;
    // Hadoop cuts a -cmdenv at spaces. A property reaches the task whole.
    let option = if value.as_encoded_bytes().contains(&b' ') { "-D" } else { "-cmdenv" };
    Some(format!(
        "{name} is set in your shell, but a task has a container's environment; pass it with \
         {option} {name}=\"${name}\""
    ))
}
