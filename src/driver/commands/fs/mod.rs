//! The `hadoop fs` commands, over the local folder that stands in for HDFS.
//!
//! Output, messages and exit codes are those of Hadoop's `FsShell`: trouble with one path is
//! reported and the command goes on, to exit 1; a wrong command line exits 255 at once.

mod change;
mod copy;
mod item;
mod list;
mod read;
mod shell;
mod skipped;
mod trash;

use anyhow::{Result, bail};

use self::item::WRONG_USE;
use self::shell::Shell;
use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage::{StorageOptions, Stores};
use crate::properties::DEFAULT_FS;

struct Command {
    name: &'static str,
    /// The flags, separated by spaces. One that ends in `=` takes a value.
    flags: &'static str,
    /// The operands as usage shows them: `[optional]`, and `...` after one that may be repeated.
    operands: &'static str,
    run: fn(&mut Shell, &[String]) -> Result<()>,
}

const fn command(
    name: &'static str,
    flags: &'static str,
    operands: &'static str,
    run: fn(&mut Shell, &[String]) -> Result<()>,
) -> Command {
    Command { name, flags, operands, run }
}

const COMMANDS: [Command; 28] = [
    command("appendToFile", "", "LOCAL... FILE", copy::append),
    command("cat", "ignoreCrc", "FILE...", read::cat),
    command("chgrp", "R", "GROUP PATH...", skipped::change_owner),
    command("chmod", "R", "MODE PATH...", change::chmod),
    command("chown", "R", "OWNER PATH...", skipped::change_owner),
    command("copyFromLocal", "f p l d t= q=", "LOCAL... [PATH]", copy::put),
    command("copyToLocal", "f p ignoreCrc t= q=", "PATH... [LOCAL]", copy::get),
    command("count", "h v", "[PATH...]", list::count),
    command("cp", "f p d t= q=", "PATH... PATH", copy::cp),
    command("du", "s h v x", "[PATH...]", list::du),
    command("expunge", "immediate fs=", "", skipped::expunge),
    command("get", "f p ignoreCrc t= q=", "PATH... [LOCAL]", copy::get),
    command("getmerge", "nl skip-empty-file", "PATH... LOCAL", read::getmerge),
    command("head", "", "FILE", read::head),
    command("ls", "C d h R t S r", "[PATH...]", list::ls),
    command("mkdir", "p", "PATH...", change::mkdir),
    command("moveFromLocal", "f p l d", "LOCAL... [PATH]", copy::move_from_local),
    command("mv", "", "PATH... PATH", copy::mv),
    command("put", "f p l d t= q=", "LOCAL... [PATH]", copy::put),
    command("rm", "f r R skipTrash safely", "PATH...", change::rm),
    command("rmdir", "-ignore-fail-on-non-empty", "PATH...", change::rmdir),
    command("setrep", "R w", "COUNT PATH...", skipped::setrep),
    command("stat", "", "[FORMAT] PATH...", list::stat),
    command("tail", "", "FILE", read::tail),
    command("test", "d e f r s w z", "PATH", list::test),
    command("text", "ignoreCrc", "FILE...", read::text),
    command("touch", "c", "PATH...", change::touch),
    command("touchz", "", "FILE...", change::touchz),
];

/// Each old name, the command and flag that it stands for, and Hadoop's spelling of those.
const DEPRECATED: [(&str, &str, &str, &str); 3] =
    [("dus", "du", "s", "du -s"), ("lsr", "ls", "R", "ls -R"), ("rmr", "rm", "r", "-rm -r")];

/// `words` follow `hadoop fs` and its generic options, which are in `conf`.
pub fn run(words: &[String], conf: &Conf, storage: &StorageOptions) -> Result<u8> {
    let default = conf.text(DEFAULT_FS)?;
    let stores = Stores::new(storage, conf)?;
    if stores.has_local_default() && !storage.is_standalone {
        // `-rm -r /home` must never remove this machine's `/home`.
        bail!(
            diagnostic!("streamrun exec keeps HDFS as the default file system, and not {default}")
                .hint(format!(
                    "leave out -fs and {DEFAULT_FS}, and write a local path as file:///path"
                ))
                .exit_code(WRONG_USE)
        );
    }
    let Some((word, rest)) = words.split_first() else {
        console::bare(usage().trim_end());
        return Ok(255);
    };
    let name = word.strip_prefix('-').unwrap_or_default();
    let old = DEPRECATED.iter().find(|(old, ..)| *old == name);
    let Some(command) = COMMANDS.iter().find(|known| known.name == old.map_or(name, |old| old.1))
    else {
        return unknown(word);
    };
    let mut shell = Shell::new(name, stores, conf)?;
    shell.is_real = storage.is_real_exec;
    if let Some((_, _, flag, spelling)) = old {
        console::bare(format_args!("{name}: DEPRECATED: Please use '{spelling}' instead."));
        shell.flags.push(flag);
    }
    let operands = command.parse(rest, &mut shell.flags);
    match operands.and_then(|operands| (command.run)(&mut shell, operands)) {
        Err(error) if Diagnostic::of(&error).exit_code == WRONG_USE => {
            let problem = Diagnostic::of(&error).context(word).render();
            console::bare(format_args!("{problem}\nUsage: hadoop fs {}", command.usage()));
            Ok(255)
        }
        result => Ok(shell.finish(result)),
    }
}

fn unknown(word: &str) -> Result<u8> {
    if matches!(word, "-help" | "-usage") {
        return print(&usage()).map(|()| 0);
    }
    let known = COMMANDS.map(|command| format!("-{}", command.name)).join(" ");
    let word = console::printable(word);
    console::bare(
        diagnostic!("{word}: Unknown command")
            .hint(format!("streamrun exec has only {known}"))
            .render(),
    );
    Ok(255)
}

fn usage() -> String {
    let lines = COMMANDS.map(|command| format!("\t{}\n", command.usage()));
    format!("Usage: hadoop fs [generic options]\n{}", lines.concat())
}

impl Command {
    fn usage(&self) -> String {
        let flag = |flag: &str| format!(" [-{}]", flag.replace('=', " N"));
        let flags: String = self.flags.split_whitespace().map(flag).collect();
        format!("-{}{flags} {}", self.name, self.operands)
    }

    /// Like `CommandFormat`, reads flags up to the first word that is none. Returns the rest.
    fn parse<'a>(&self, mut words: &'a [String], flags: &mut Vec<&str>) -> Result<&'a [String]> {
        while let [word, rest @ ..] = words
            && let Some(name) = word.strip_prefix('-').filter(|name| !name.is_empty())
        {
            words = rest;
            match self.flags.split(' ').find(|flag| flag.trim_end_matches('=') == name) {
                // These values only tune a copy's threads, so they are skipped.
                Some(flag) if flag.ends_with('=') => words = rest.get(1..).unwrap_or_default(),
                Some(flag) => flags.push(flag),
                None if name == "-" => break,
                None => bail!(diagnostic!("Illegal option {word}").exit_code(WRONG_USE)),
            }
        }
        let least =
            self.operands.split_whitespace().filter(|operand| !operand.starts_with('[')).count();
        let problem = match words.len() {
            count if count < least => "Not enough",
            count if count > least && !self.operands.contains("...") => "Too many",
            _ => return Ok(words),
        };
        let count = words.len();
        Err(diagnostic!("{problem} arguments: expected {least} but got {count}")
            .exit_code(WRONG_USE)
            .into())
    }
}
