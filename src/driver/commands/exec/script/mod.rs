//! Runs a shell script that names Hadoop by a path, from a copy that names the stand-ins instead.
//!
//! The copy is an open file with no name, which the script's own shell evaluates. So `$0`, the
//! arguments, standard input and line numbers are the original's, and nothing is left behind.

mod redirect;
mod syntax;

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::fd::IntoRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use rustix::fs::Access;
use rustix::io::FdFlags;

use super::home::{Home, programs};
use crate::driver::base::console;
use crate::driver::task::process::head;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "ksh", "zsh"];
/// A longer file is an archive with a script in front, which reads itself.
const LONGEST_SCRIPT: u64 = 4 << 20;
/// Scripts open descriptors by small numbers of their own choice.
const FIRST_FREE_DESCRIPTOR: i32 = 60;
const MOST_LINES_NAMED: usize = 10;

/// A shell's command line, taken apart.
struct ShellCall {
    /// The shell and its options.
    shell: Vec<String>,
    /// The script's path, or `-c`.
    name: String,
    text: Vec<u8>,
    /// `$0` and the script's arguments.
    arguments: Vec<String>,
}

/// The command that runs `program` with `words`, through a copy if it is a script that needs one.
pub fn command(program: &str, words: &[String], home: &Home) -> Result<Command> {
    let name = program.rsplit('/').next().unwrap_or(program);
    let is_hadoop = programs().any(|known| known == name)
        && (name == program || Path::new(program).with_file_name("").ends_with("bin"));
    let mut command = Command::new(if is_hadoop { name } else { program });
    command.args(words);
    let Some(call) = (!is_hadoop).then(|| shell_call(program, words)).flatten() else {
        return Ok(command);
    };
    let Some(copy) = redirect::redirect(&call.text, home.plain_path()) else { return Ok(command) };

    let mut lines = Vec::from_iter(copy.lines.iter().map(usize::to_string));
    if lines.len() > MOST_LINES_NAMED {
        lines.splice(MOST_LINES_NAMED.., ["...".to_owned()]);
    }
    let (name, lines) = (console::printable(&call.name), lines.join(", "));
    let message = format!(
        "{name} runs from a temporary copy, in which Hadoop's paths lead to the stand-ins (changed \
         lines: {lines})"
    );
    let descriptor = hold(&copy.text).context("cannot make a temporary copy of the script")?;
    console::line("INFO", "streamrun", message);
    let mut command = Command::new(&call.shell[0]);
    let evaluate = format!(r#"eval "$(cat /dev/fd/{descriptor})""#);
    command.args(&call.shell[1..]).args(["-c", &evaluate]).args(call.arguments);
    Ok(command)
}

/// Returns a descriptor that reads `text`, and stays open in the program that replaces this one.
fn hold(text: &[u8]) -> Result<i32> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text)?;
    file.rewind()?;
    let descriptor = rustix::io::fcntl_dupfd_cloexec(&file, FIRST_FREE_DESCRIPTOR)?;
    rustix::io::fcntl_setfd(&descriptor, FdFlags::empty())?;
    Ok(descriptor.into_raw_fd())
}

/// Returns none unless the command is a shell that runs a script, or a script for a shell.
fn shell_call(program: &str, words: &[String]) -> Option<ShellCall> {
    if is_shell(program) {
        return named_shell(program, words);
    }
    let path = find_program(program)?;
    let text = read_script(&path)?;
    let shell = match text.strip_prefix(b"#!") {
        Some(rest) => rest.split_str("\n").next()?.to_str().ok()?,
        None => "/bin/sh",
    };
    let shell = Vec::from_iter(shell.split([' ', '\t']).filter(|word| !matches!(*word, "" | "-")));
    let interpreter = shell.iter().find(|word| !word.ends_with("/env") && **word != "-S")?;
    is_shell(interpreter).then_some(())?;
    let shell = shell.into_iter().map(str::to_owned).collect();
    let arguments = [&[path.to_str()?.to_owned()], words].concat();
    Some(ShellCall { shell, name: program.to_owned(), text, arguments })
}

/// Reads `bash -e script ARGUMENT...` or `bash -c TEXT NAME ARGUMENT...`.
fn named_shell(program: &str, mut words: &[String]) -> Option<ShellCall> {
    let mut shell = vec![program.to_owned()];
    let mut is_text = false;
    while let [option, rest @ ..] = words
        && option.starts_with(['-', '+'])
    {
        let letters = if option.starts_with("--") { "" } else { option };
        if letters.contains(['s', 'i']) || option.ends_with("file") {
            return None;
        }
        is_text |= letters.contains('c');
        let kept = if letters.is_empty() { option.clone() } else { option.replace('c', "") };
        shell.extend(Some(kept).filter(|kept| !matches!(kept.as_str(), "-" | "--")));
        let (value, rest) = rest.split_at_checked(usize::from(letters.contains(['o', 'O'])))?;
        shell.extend_from_slice(value);
        words = rest;
    }
    let (first, rest) = words.split_first()?;
    Some(if is_text {
        let name = format!("{program} -c");
        ShellCall { shell, name, text: first.clone().into_bytes(), arguments: rest.to_vec() }
    } else {
        let text = read_script(first.as_ref())?;
        ShellCall { shell, name: first.clone(), text, arguments: words.to_vec() }
    })
}

fn is_shell(program: &str) -> bool {
    SHELLS.iter().any(|shell| Path::new(program).file_name() == Some(OsStr::new(shell)))
}

fn find_program(program: &str) -> Option<PathBuf> {
    let can_run =
        |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    if program.contains('/') {
        return Some(program.into()).filter(can_run);
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|path| path.join(program)).find(can_run)
}

fn read_script(path: &Path) -> Option<Vec<u8>> {
    // Most programs that are not scripts are known by their first bytes.
    let text = (!head(path, 256).contains(&0)).then(|| head(path, LONGEST_SCRIPT))?;
    ((text.len() as u64) < LONGEST_SCRIPT && !text.contains(&0)).then_some(text)
}
