//! Adds the bundled tasks to what a job ships, since they count as shipped in a local run.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::elf;
use super::elf::Linking;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::hadoop::arguments;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage;
use crate::driver::task::bundled::{BUNDLED, bundled_task};
use crate::driver::task::process::names_file;
use crate::properties::CACHE_FILES;

const OTHER_BUILD: &str =
    "build the tasks for the cluster's platform, and give --tasks that folder";

/// The job's words, with one `-files` that holds the user's entries and the tasks that it names.
pub fn with_bundled_tasks(
    words: &[String],
    arguments: &Arguments,
    conf: &Conf,
    tasks: Option<&Path>,
) -> Result<Vec<String>> {
    let notices = conf.notices();
    let words = arguments::after_tool_name(words);
    let streaming = Arguments::default().read_generic(words)?;
    let generic = &words[..words.len() - streaming.len()];

    let mut files = Vec::from_iter(
        arguments.first("files").map(|list| resolve(list, tasks, notices)).transpose()?,
    );
    let shipped = shipped_names(arguments, conf);
    for task in BUNDLED {
        if is_named(task, arguments) && !shipped.contains(&task) {
            files.push(locate(task, tasks, notices)?);
        }
    }
    let mut job = Vec::new();
    if !files.is_empty() {
        job.extend(["-files".to_owned(), files.join(",")]);
    }
    job.extend(without_files(generic));
    let mut option = "";
    for word in streaming {
        if arguments::takes_value(word) {
            option = word.trim_start_matches('-');
        }
        job.push(if option == "file" { resolve(word, tasks, notices)? } else { word.clone() });
    }
    Ok(job)
}

fn is_named(task: &str, arguments: &Arguments) -> bool {
    let mut commands =
        ["mapper", "combiner", "reducer"].into_iter().filter_map(|stage| arguments.first(stage));
    commands.any(|command| names_file(command, task))
}

/// The names that the user's own entries take in a task's folder.
fn shipped_names<'a>(arguments: &'a Arguments, conf: &'a Conf) -> Vec<&'a str> {
    let generic = ["files", "archives"].into_iter().filter_map(|name| arguments.first(name));
    let streaming =
        ["file", "cacheFile", "cacheArchive"].into_iter().flat_map(|n| arguments.all(n));
    let lists = generic.chain(streaming).chain(conf.raw(CACHE_FILES));
    let entries = lists.flat_map(|list| list.split(','));
    entries.filter_map(|entry| entry.trim().rsplit(['#', '/']).next()).collect()
}

fn without_files(generic: &[String]) -> Vec<String> {
    let is_files = |word: &str| word.trim_start_matches('-').split('=').next() == Some("files");
    let kept = arguments::with_values(generic).filter(|option| !is_files(&option[0]));
    kept.flatten().cloned().collect()
}

/// As in a local run, an entry that is not a local file may be the bare name of a bundled task.
fn resolve(list: &str, tasks: Option<&Path>, notices: &Notices) -> Result<String> {
    let resolve_entry = |entry: &str| {
        let (path, alias) = entry.split_at(entry.find('#').unwrap_or(entry.len()));
        let task = path.trim_start_matches("./");
        if BUNDLED.contains(&task) && !Path::new(path).exists() {
            Ok(locate(task, tasks, notices)? + alias)
        } else {
            Ok(entry.to_owned())
        }
    };
    Ok(list.split(',').map(resolve_entry).collect::<Result<Vec<_>>>()?.join(","))
}

/// The path of a task that can run on a cluster, as an entry of `-files`.
fn locate(task: &str, tasks: Option<&Path>, notices: &Notices) -> Result<String> {
    let path = match tasks {
        Some(folder) => storage::absolute(folder.join(task))?,
        None => bundled_task(task)
            .with_context(|| diagnostic!("{task} is not beside streamrun").hint(OTHER_BUILD))?,
    };
    let shown = path.display();
    let program = std::fs::read(&path).map_err(|error| {
        anyhow::anyhow!(diagnostic!("cannot read {shown}: {error}").hint(OTHER_BUILD))
    })?;
    let executable = elf::parse(&program)
        .with_context(|| diagnostic!("{shown} is not a Linux executable").hint(OTHER_BUILD))?;
    if let Some(processor) = executable.other_processor {
        let message = format!(
            "{shown} is built for {processor}, so it fails on x86-64 nodes; if yours are such \
             nodes, {OTHER_BUILD}"
        );
        notices.warn(Topic::TaskProcessor, message);
    }
    if executable.linking == Linking::Dynamic {
        notices.warn(
            Topic::DynamicTask(task.into()),
            format!(
                "{shown} is not static, so it fails on a node with an older C library; build it \
                 with RUSTFLAGS='-C target-feature=+crt-static' and --target"
            ),
        );
    }
    let fits_uri = |letter: char| letter.is_alphanumeric() || "/-_.+~@=()!$&'".contains(letter);
    let entry = path.to_str().filter(|path| path.chars().all(fits_uri));
    ensure!(
        entry.is_some(),
        diagnostic!("Hadoop cannot ship {shown}, because it reads -files as a list of URIs").hint(
            "copy the tasks to a folder with no space or punctuation in its path, and give it to \
             --tasks"
        )
    );
    Ok(shown.to_string())
}
