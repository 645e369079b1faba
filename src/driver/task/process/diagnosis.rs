//! Explains why a program failed or could not start, and suggests a fix.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::{fmt, io};

use anyhow::Error;
use bstr::ByteSlice;
use signal_hook::consts::{SIGABRT, SIGBUS, SIGILL, SIGKILL, SIGPIPE, SIGSEGV};

use super::clues;
use super::clues::{is_unshipped, ship};
use super::command::{Command, head, shebang};
use super::environment::TaskEnv;
use super::for_shell::{shell_mistake, under_shell};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::shell;

/// Only this many of the last lines of standard error are searched for clues.
const CLUE_LINES: usize = 30;

/// A program ended with a status that fails its task. [`explain`] makes a message of it.
#[derive(Debug)]
pub struct Exited(pub(super) ExitStatus);

impl Exited {
    /// The exit code as Hadoop reports it: 128 plus the signal, if a signal ended the program.
    fn code(&self) -> i32 {
        self.0.code().unwrap_or_else(|| 128 + self.0.signal().unwrap_or(0))
    }

    fn meaning(&self) -> String {
        let signal = self.code() - 128;
        let name = signal_hook::low_level::signal_name(signal)
            .map(|name| format!("it was ended by {name}"));
        let usual = match (self.code(), signal) {
            (1, _) => "the program reported an error, such as an uncaught exception",
            (2, _) => "wrong arguments, a syntax error or a missing file, by convention",
            (101, _) => "a panic, if the program is in Rust",
            (126, _) => "a shell found a command and could not run it",
            (127, _) => "a command or an interpreter was not found",
            (_, SIGKILL) => "the system kills a process that way when memory runs out",
            (_, SIGSEGV | SIGBUS) => "a crash, from a bad memory access or a stack overflow",
            (_, SIGABRT) => "a failed assertion or allocation",
            (_, SIGILL) => "it may be built for another processor",
            (_, SIGPIPE) => "it wrote to a pipe whose reader had ended",
            _ => return name.unwrap_or_else(|| "the program chose that code itself".to_owned()),
        };
        name.map_or(usual.to_owned(), |name| format!("{name}: {usual}"))
    }
}

impl fmt::Display for Exited {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "subprocess failed with code {}", self.code())
    }
}

impl std::error::Error for Exited {}

/// Builds the error for a failed program. `stderr` is what the attempt has logged.
pub fn explain(exited: &Exited, command: &Command, task_env: &TaskEnv, stderr: &str) -> Error {
    let clues: Vec<_> = stderr.lines().rev().take(CLUE_LINES).collect();
    let hint = shell_mistake(command, &task_env.shipped)
        .or_else(|| super::noexec::hint_from_clues(&clues, task_env))
        .or_else(|| unshipped_word(command, task_env))
        .or_else(|| faulty_script(command, task_env, exited.code()))
        .or_else(|| clues::cure(&clues, task_env))
        .or_else(|| {
            grep_without_match(command, task_env).filter(|_| exited.code() == 1 && clues.is_empty())
        });
    diagnostic!("{exited}: {}\nCode {}: {}", command.text, exited.code(), exited.meaning())
        .maybe_hint(hint)
        .into()
}

pub(super) fn not_found(command: &Command, task_env: &TaskEnv) -> Error {
    let name = command.program();
    let runs_a_script = command.arguments().iter().any(|word| task_env.folder.join(word).is_file());
    let hint = if Path::new(name).is_file() {
        ship(name, task_env)
    } else if runs_a_script {
        missing_interpreter(name)
    } else {
        "ship a script with -files, or put the program on PATH (not with -cmdenv). streamrun \
         cannot run your own Java classes"
            .to_owned()
    };
    diagnostic!("cannot find the program {name:?} among shipped files, bundled tasks or PATH")
        .hint(hint)
        .no_retry()
        .into()
}

pub(super) fn cannot_start(program: &Path, task_env: &TaskEnv, error: io::Error) -> Error {
    let hint = match (error.kind(), shebang(program)) {
        (io::ErrorKind::ArgumentListTooLong, _) => "a property is too long for the environment; \
                                                    set -D stream.jobconf.truncate.limit=20000"
            .to_owned(),
        (_, Some(line)) if line.ends_with(b"\r") => crlf(program, task_env),
        (io::ErrorKind::NotFound, Some(line)) => {
            missing_interpreter(&line.trim_ascii().to_str_lossy())
        }
        (io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied, _) => {
            "check that it is a program for this machine, and executable".to_owned()
        }
        _ => return Error::from(error).context(format!("cannot start {}", program.display())),
    };
    anyhow::anyhow!(diagnostic!("cannot start {}: {error}", name_of(program)).hint(hint))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

/// The hint for a script with CRLF. It names the user's own file,
/// since the task has only a copy.
fn crlf(script: &Path, task_env: &TaskEnv) -> String {
    let name = name_of(script);
    let problem = format!("{name} has Windows line endings (CRLF)");
    match task_env.shipped.source(&name).filter(|source| source.is_file()) {
        Some(source) => format!(
            "{problem}; convert it with sed -i 's/\\r$//' {}",
            shell::quote(&source.to_string_lossy())
        ),
        None => format!("{problem}; save it with Unix ones"),
    }
}

fn missing_interpreter(name: &str) -> String {
    format!(
        "the interpreter {name} is not installed here; name one that every node has, such as \
         python3, or ship it with -archives"
    )
}

fn unshipped_word(command: &Command, task_env: &TaskEnv) -> Option<String> {
    let is_missing = |word: &&String| Path::new(word).is_file() && is_unshipped(word, task_env);
    command.arguments().iter().find(is_missing).map(|word| ship(word, task_env))
}

fn faulty_script(command: &Command, task_env: &TaskEnv, code: i32) -> Option<String> {
    let first_line =
        |script: &Path| head(script, 4096).lines_with_terminator().next().map(<[u8]>::to_vec);
    if matches!(&*name_of(Path::new(command.program())), "sh" | "bash" | "dash") {
        let script =
            task_env.folder.join(command.arguments().iter().find(|word| !word.starts_with('-'))?);
        return first_line(&script)?.ends_with(b"\r\n").then(|| crlf(&script, task_env));
    }
    let program = command.locate(&task_env.folder, task_env.search_path.as_deref())?;
    let (line, name) = (first_line(&program)?, name_of(&program));
    if line.starts_with(b"\x7fELF") {
        return None;
    } else if !line.starts_with(b"#!") && (!name.ends_with(".sh") || line.find("#!").is_some()) {
        return Some(format!(
            "{name} does not start with a #! line, so sh ran it; make its very first bytes \
             #!/usr/bin/env python3 or the like, or name the interpreter in the command"
        ));
    } else if line.ends_with(b"\r\n") {
        return Some(crlf(&program, task_env));
    }
    let interpreter = line.trim_ascii().split_once_str("/env ")?.1.trim_ascii().to_str_lossy();
    let is_missing = Command::new(&interpreter)
        .ok()?
        .locate(&task_env.folder, task_env.search_path.as_deref())
        .is_none();
    (code == 127 && is_missing).then(|| missing_interpreter(&interpreter))
}

/// The hint for exit code 1 when the command, or the script that it runs, ends in a `grep`.
fn grep_without_match(command: &Command, task_env: &TaskEnv) -> Option<String> {
    let script =
        command.words().iter().take(2).map(|word| head(&task_env.folder.join(word), 64 << 10));
    let text = script.rev().find(|text| !text.is_empty() && !text.contains(&0));
    let last = text
        .as_ref()
        .map_or(Some(command.text.as_bytes()), |text| text.trim_ascii().lines().next_back())?;
    let is_grep = |word: &[u8]| word.ends_with(b"grep") || word == b"rg";
    if !last.split(|byte| !byte.is_ascii_alphanumeric()).any(is_grep) {
        return None;
    }
    const ALLOW: &str = "|| test $? = 1";
    let cure = if is_grep(command.program().as_bytes()) {
        under_shell(&format!("{} {ALLOW}", shell::join(command.words())))
            .map_or(format!("run it in a script, followed by {ALLOW}"), |line| {
                format!("write {line}")
            })
    } else {
        format!("in the shell's script, follow it with {ALLOW}")
    };
    Some(format!("grep exits 1 when no line matches, which can easily happen in one split; {cure}"))
}
