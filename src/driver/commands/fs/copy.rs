//! Commands with sources and a destination: `-put`, `-get`, `-cp`, `-mv` and the like.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use anyhow::{Result, anyhow, bail, ensure};

use super::item::{EXISTS, IS_FOLDER, Item, MISSING, NOT_FOLDER};
use super::shell::Shell;
use crate::driver::storage::{Status, Writer};

/// The sources and the destination, which is `.` after a lone source.
fn operands(words: &[String]) -> (&[String], &str) {
    match words {
        [sources @ .., last] if !sources.is_empty() => (sources, last),
        _ => (words, "."),
    }
}

/// A destination may be a glob that matches one path.
fn destination(shell: &Shell, text: &str) -> Result<Item> {
    let mut matched = Item::matching(&shell.stores, text)?;
    ensure!(matched.len() <= 1, "`{text}': Too many matches");
    matched.pop().ok_or_else(|| anyhow!("`{text}': {MISSING}"))
}

/// The user's shell has expanded these paths already, so they are not read as globs.
fn local_sources(shell: &Shell, words: &[String]) -> Result<Vec<Item>> {
    let stores = shell.stores.with_local_default();
    words.iter().map(|word| Item::named(&stores, word)).collect()
}

/// Checks the destination as `CommandWithDestination` does, and gives each source its target.
fn transfer(
    shell: &mut Shell,
    sources: &[Item],
    destination: &Item,
    mut act: impl FnMut(&mut Shell, &Item, &Item) -> Result<()>,
) -> Result<()> {
    destination.check()?;
    match (sources.len() > 1, destination.exists()) {
        _ if destination.is_folder() => {}
        (true, true) => bail!(destination.error(NOT_FOLDER)),
        (true, false) => bail!(destination.error(MISSING)),
        (false, true) => ensure!(shell.has("f"), destination.error(EXISTS)),
        (false, false) => destination.require_parent()?,
    }
    shell.each(sources, |shell, source| {
        source.status()?;
        let is_within = destination.is_folder();
        let target = if is_within {
            destination.child(source.location.name())?
        } else {
            destination.clone()
        };
        if source.is_folder() && target.location.starts_with(&source.location) {
            let problem = if target.location == source.location {
                "are identical"
            } else {
                "is a subdirectory of itself"
            };
            bail!("`{}' to `{}': {problem}", source.shown, target.shown);
        }
        act(shell, source, &target)
    })
}

pub fn put(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, to) = operands(words);
    let to = destination(shell, to)?;
    if sources != ["-"] {
        return transfer(shell, &local_sources(shell, sources)?, &to, copy);
    }
    let target = if to.is_folder() { to.child("-".as_ref())? } else { to };
    // As on Hadoop, a missing folder is created only when the source is standard input.
    target.make_parent()?;
    target.write_whole(shell.has("f"), |out| copy_stdin(&target, out))
}

fn copy_stdin(target: &Item, out: &mut dyn Writer) -> Result<()> {
    let mut stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    target.name_in_error(out.copy_from(&mut stdin)).map(drop)
}

pub fn move_from_local(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, to) = operands(words);
    let to = destination(shell, to)?;
    transfer(shell, &local_sources(shell, sources)?, &to, |shell, source, target| {
        let both = shell.stores.default_store().canonical().zip(source.location.canonical());
        let holds_root = both.is_some_and(|(root, source)| root.starts_with(&source));
        ensure!(!holds_root, source.error("Holds the DFS root"));
        let errors = shell.errors;
        copy(shell, source, target)?;
        if shell.errors == errors { source.remove(true) } else { Ok(()) }
    })
}

pub fn get(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, to) = operands(words);
    let sources = shell.expand(sources)?;
    transfer(shell, &sources, &Item::named(&shell.stores.with_local_default(), to)?, copy)
}

pub fn cp(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, to) = operands(words);
    let (to, sources) = (destination(shell, to)?, shell.expand(sources)?);
    transfer(shell, &sources, &to, copy)
}

pub fn mv(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, to) = operands(words);
    let (to, sources) = (destination(shell, to)?, shell.expand(sources)?);
    transfer(shell, &sources, &to, |_, source, target| {
        ensure!(
            source.location.is_in_store_of(&target.location),
            source.error("Does not match target filesystem")
        );
        target.apply(|store, to| store.rename(source.location.path(), to))
    })
}

pub fn append(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, to) = operands(words);
    let target = destination(shell, to)?;
    ensure!(!target.is_folder(), target.error(IS_FOLDER));
    target.make_parent()?;
    let mut out = target.apply(|store, path| store.append(path))?;
    if sources == ["-"] {
        copy_stdin(&target, &mut *out)?;
    } else {
        let created = target.refreshed()?;
        shell.each(&local_sources(shell, sources)?, |_, source| {
            let is_target = source.status()?.is_same_file(created.status()?);
            ensure!(!is_target, source.error("Is the destination itself"));
            target.name_in_error(out.copy_from(&mut *source.open()?)).map(drop)
        })?;
    }
    target.name_in_error(out.finish()).map(drop)
}

fn copy(shell: &mut Shell, source: &Item, target: &Item) -> Result<()> {
    copy_tree(shell, source, target, &[])
}

/// `above` holds the folders that are being read or written, to which a local link may lead back.
fn copy_tree(shell: &mut Shell, source: &Item, target: &Item, above: &[&Status]) -> Result<()> {
    let status = source.status()?;
    if status.is_folder() {
        let leads_back = above.iter().any(|folder| folder.is_same_file(status));
        ensure!(!leads_back, source.error("Leads back into the copy"));
        ensure!(target.is_folder() || !target.exists(), target.error(NOT_FOLDER));
        target.apply(|store, path| store.make_folders(path))?;
        let created = target.refreshed()?;
        let above = [above, &[status, created.status()?]].concat();
        shell.each(&source.children()?, |shell, child| {
            copy_tree(shell, child, &target.child(child.location.name())?, &above)
        })?;
    } else {
        // A pipe that the user names has a writer. One that is found in a folder may never get one.
        ensure!(status.is_file() || above.is_empty(), source.error("Is not a regular file"));
        target.write_whole(shell.has("f"), |out| {
            target.name_in_error(out.copy_from(&mut *source.open()?)).map(drop)
        })?;
    }
    if shell.has("p") { preserve_attributes(status, &target.refreshed()?) } else { Ok(()) }
}

/// A link or a device that was written to keeps its own time and mode.
fn preserve_attributes(source: &Status, target: &Item) -> Result<()> {
    let created = target.status()?;
    if created.is_link || !(created.is_file() || created.is_folder()) {
        return Ok(());
    }
    target.apply(|store, path| store.set_modified(path, source.modified))?;
    target.apply(|store, path| store.set_mode(path, source.mode))
}
