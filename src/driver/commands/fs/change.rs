//! Commands that make, remove or alter paths: `-mkdir`, `-touchz`, `-rm`, `-chmod`  and the like.

use std::time::SystemTime;

use anyhow::{Result, bail, ensure};

use super::item::{EXISTS, IS_FOLDER, Item, MISSING, NOT_FOLDER, WRONG_USE};
use super::shell::Shell;
use super::trash;
use crate::driver::base::diagnostic::Diagnostic;

pub fn mkdir(shell: &mut Shell, words: &[String]) -> Result<()> {
    shell.each_match(words, |shell, item| {
        item.check()?;
        ensure!(item.is_folder() || !item.exists(), item.error(NOT_FOLDER));
        if !shell.has("p") {
            ensure!(!item.exists(), item.error(EXISTS));
            if let Some(parent) = item.location.parent()
                && item.name_in_error(parent.status())?.is_none()
            {
                bail!("`{}': {MISSING}", parent.uri());
            }
        }
        item.apply(|store, path| store.make_folders(path))
    })
}

pub fn touchz(shell: &mut Shell, words: &[String]) -> Result<()> {
    shell.each_match(words, |_, item| {
        ensure!(item.length() == 0, item.error("Not a zero-length file"));
        if !item.exists() {
            item.require_parent()?;
        }
        item.write_whole(true, |_| Ok(()))
    })
}

pub fn touch(shell: &mut Shell, words: &[String]) -> Result<()> {
    shell.each_match(words, |shell, item| match item.exists() {
        true => item.apply(|store, path| store.set_modified(path, SystemTime::now())),
        false if shell.has("c") => Ok(()),
        false => item.require_parent().and_then(|()| item.write_whole(true, |_| Ok(()))),
    })
}

pub fn rm(shell: &mut Shell, words: &[String]) -> Result<()> {
    let mut words = words.to_vec();
    if shell.has("f") {
        let is_missing = |items: Vec<Item>| !items.iter().any(Item::exists);
        words.retain(|word| !Item::matching(&shell.stores, word).is_ok_and(is_missing));
    }
    // No words at all would mean the user's home.
    words.chunks(1).try_for_each(|word| {
        shell.each_match(word, |shell, item| {
            ensure!(item.exists(), item.error(MISSING));
            ensure!(!item.is_folder() || shell.has("r") || shell.has("R"), item.error(IS_FOLDER));
            if !shell.has("skipTrash") && trash::take(item, shell.conf)? {
                return Ok(());
            }
            item.remove(true)?;
            shell.print(format_args!("Deleted {}", item.shown))
        })
    })
}

pub fn rmdir(shell: &mut Shell, words: &[String]) -> Result<()> {
    shell.each_match(words, |shell, item| {
        ensure!(item.status()?.is_folder(), item.error(NOT_FOLDER));
        if item.children()?.is_empty() {
            return item.remove(false);
        }
        ensure!(shell.has("-ignore-fail-on-non-empty"), item.error("Directory is not empty"));
        Ok(())
    })
}

pub fn chmod(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (mode, words) = (&words[0], &words[1..]);
    if apply_mode(0, false, mode).is_none() {
        let problem = format!("chmod : mode '{mode}' does not match the expected pattern.");
        bail!(Diagnostic::new(problem).exit_code(WRONG_USE));
    }
    shell.each_match(words, |shell, item| set_mode(shell, item, mode))
}

fn set_mode(shell: &mut Shell, item: &Item, mode: &str) -> Result<()> {
    let old = item.status()?.mode;
    let mut new = apply_mode(old, item.is_folder(), mode).unwrap_or(old);
    if item.is_folder() {
        // Shut out of a folder, the user could not even remove the DFS root.
        new |= if item.location.local_path().is_some() { 0o700 } else { 0 };
        if shell.has("R") {
            shell.each(&item.children()?, |shell, child| set_mode(shell, child, mode))?;
        }
    }
    item.apply(|store, path| store.set_mode(path, new))
}

/// Applies a mode such as `750` or `g+w,o=r` to `old`. Returns none if the mode is malformed.
fn apply_mode(old: u32, is_folder: bool, mode: &str) -> Option<u32> {
    if let Ok(octal @ ..0o2000) = u32::from_str_radix(mode, 8) {
        return (mode.len() >= 3).then_some(octal);
    }
    let may_enter = u32::from(is_folder || old & 0o111 != 0);
    let sum = |letters: &str, table: &[(char, u32)]| {
        let bits = |letter| table.iter().find(|(known, _)| *known == letter).map(|entry| entry.1);
        letters.chars().try_fold(0, |sum, letter| Some(sum | bits(letter)?))
    };
    mode.split(',').try_fold(old, |old, clause| {
        let (who, rest) = clause.split_at(clause.find(['+', '-', '='])?);
        let who = if who.is_empty() { "a" } else { who };
        let who = sum(who, &[('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)])?;
        let what = sum(&rest[1..], &[('r', 4), ('w', 2), ('x', 1), ('X', may_enter), ('t', 0)])?;
        let bits = (what * 0o111) & who;
        Some(match &rest[..1] {
            "+" => old | bits,
            "-" => old & !bits,
            _ => old & !who | bits,
        })
    })
}
