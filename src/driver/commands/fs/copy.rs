//! Commands with sources and a destination: `-put`, `-get`, `-cp`, `-mv` and their kin.

use std::fs::{
    File, Metadata, Permissions, {self},
};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use anyhow::{Result, anyhow, bail, ensure};

use super::change::remove;
use super::item::{EXISTS, IS_FOLDER, Item, MISSING, NOT_FOLDER};
use super::shell::Shell;
use crate::driver::base::os;
use crate::driver::storage::paths::FileSystem;

/// The sources and the destination, which is `.` after a lone source.
fn operands(words: &[String]) -> (&[String], &str) {
    match words {
        [sources @ .., last] if !sources.is_empty() => (sources, last),
        _ => (words, "."),
    }
}

/// A destination may be a glob that matches one path.
fn destination(shell: &Shell, text: &str) -> Result<Item> {
    let mut matched = Item::matching(shell.system, text)?;
    ensure!(matched.len() <= 1, "`{text}': Too many matches");
    matched.pop().ok_or_else(|| anyhow!("`{text}': {MISSING}"))
}

/// The shell has expanded these already, so they are no globs.
fn local_sources(words: &[String]) -> Result<Vec<Item>> {
    words.iter().map(|word| Item::named(FileSystem::Local, word)).collect()
}

/// Checks the destination as `CommandWithDestination` does, and gives each source its target.
fn transfer(
    shell: &mut Shell,
    sources: &[Item],
    destination: &Item,
    mut act: impl FnMut(&mut Shell, &Item, &Item) -> Result<()>,
) -> Result<()> {
    destination.checked()?;
    match (sources.len() > 1, destination.exists()) {
        _ if destination.is_folder() => {}
        (true, true) => bail!(destination.error(NOT_FOLDER)),
        (true, false) => bail!(destination.error(MISSING)),
        (false, true) => ensure!(shell.has("f"), destination.error(EXISTS)),
        (false, false) => destination.require_parent()?,
    }
    shell.each(sources, |shell, source| {
        source.facts()?;
        let is_within = destination.is_folder();
        let target = if is_within { destination.child(&source.path)? } else { destination.clone() };
        let is_one_system = source.system == target.system;
        if is_one_system && source.is_folder() && target.path.starts_with(&source.path) {
            let problem = if target.path == source.path {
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
        return transfer(shell, &local_sources(sources)?, &to, copy);
    }
    let target = if to.is_folder() { to.child("-".as_ref())? } else { to };
    // As on Hadoop, the folder is made for standard input alone.
    target.make_parent()?;
    write_whole(&target, shell.has("f"), |out| {
        target.blame(io::copy(&mut io::stdin().lock(), out)).map(drop)
    })
}

pub fn move_from_local(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, to) = operands(words);
    let to = destination(shell, to)?;
    transfer(shell, &local_sources(sources)?, &to, |shell, source, target| {
        let holds_root = shell.system.top().starts_with(source.path.canonicalize()?);
        ensure!(!holds_root, source.error("Holds the DFS root"));
        let errors = shell.errors;
        copy(shell, source, target)?;
        if shell.errors == errors { remove(source) } else { Ok(()) }
    })
}

pub fn get(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, to) = operands(words);
    let sources = shell.expand(sources)?;
    transfer(shell, &sources, &Item::named(FileSystem::Local, to)?, copy)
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
        ensure!(source.system == target.system, source.error("Does not match target filesystem"));
        target.blame(os::rename_new(&source.path, target.checked()?))
    })
}

pub fn append(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, to) = operands(words);
    let target = destination(shell, to)?;
    ensure!(!target.is_folder(), target.error(IS_FOLDER));
    target.make_parent()?;
    let mut out = target.blame(File::options().append(true).create(true).open(&target.path))?;
    if sources == ["-"] {
        return target.blame(io::copy(&mut io::stdin().lock(), &mut out)).map(drop);
    }
    let own = identity(&out.metadata()?);
    shell.each(&local_sources(sources)?, |_, source| {
        ensure!(identity(source.facts()?) != own, source.error("Is the destination itself"));
        target.blame(io::copy(&mut source.open()?, &mut out)).map(drop)
    })
}

fn identity(facts: &Metadata) -> (u64, u64) {
    (facts.dev(), facts.ino())
}

fn copy(shell: &mut Shell, source: &Item, target: &Item) -> Result<()> {
    copy_tree(shell, source, target, &[])
}

/// `above` holds the folders that are being read or written, to which a local link may lead back.
fn copy_tree(shell: &mut Shell, source: &Item, target: &Item, above: &[(u64, u64)]) -> Result<()> {
    let facts = source.facts()?;
    if facts.is_dir() {
        ensure!(!above.contains(&identity(facts)), source.error("Leads back into the copy"));
        ensure!(target.is_folder() || !target.exists(), target.error(NOT_FOLDER));
        target.blame(fs::create_dir_all(target.checked()?))?;
        let above = [above, &[identity(facts), identity(&target.path.metadata()?)]].concat();
        shell.each(&source.children()?, |shell, child| {
            copy_tree(shell, child, &target.child(&child.path)?, &above)
        })?;
    } else {
        // A pipe that is named has a writer. One that is merely met in a folder may never have.
        ensure!(facts.is_file() || above.is_empty(), source.error("Is not a regular file"));
        write_whole(target, shell.has("f"), |out| {
            target.blame(io::copy(&mut source.open()?, out)).map(drop)
        })?;
    }
    if shell.has("p")
        && target.path.symlink_metadata().is_ok_and(|made| made.is_file() || made.is_dir())
    {
        let made = target.blame(File::open(&target.path))?;
        target.blame(made.set_modified(facts.modified()?))?;
        target.blame(made.set_permissions(Permissions::from_mode(facts.mode() & 0o777)))?;
    }
    Ok(())
}

/// The file appears whole or not at all, and an older one stays until then.
pub fn write_whole(
    target: &Item,
    may_replace: bool,
    fill: impl FnOnce(&mut File) -> Result<()>,
) -> Result<()> {
    let path = target.checked()?;
    ensure!(may_replace || !target.exists(), target.error(EXISTS));
    ensure!(!target.is_folder(), target.error(IS_FOLDER));
    if path.symlink_metadata().is_ok_and(|facts| !facts.is_file()) {
        // A local link or device, such as /dev/stdout, is written to and not replaced.
        return fill(&mut target.blame(File::create(path))?);
    }
    let mut builder = tempfile::Builder::new();
    builder.suffix("._COPYING_").permissions(Permissions::from_mode(0o644));
    let mut file = target.blame(builder.tempfile_in(path.with_file_name("")))?;
    fill(file.as_file_mut())?;
    let kept = if may_replace { file.persist(path) } else { file.persist_noclobber(path) };
    target.blame(kept.map(drop).map_err(|error| error.error))
}
