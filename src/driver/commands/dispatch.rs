//! Finds the command in a command line, separates its options from its operands, and runs it.

use std::path::Path;

use anyhow::{Result, bail};

use super::command::{Command, GivenOption, Invocation, Operands};
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Notices;
use crate::driver::base::{console, secrets};
use crate::driver::hadoop::arguments;
use crate::driver::job::stats::State;
use crate::driver::storage::StorageOptions;
use crate::driver::view::counters_json;

/// Removes the command's name from `line`. Only streamrun's own options may come before the name.
pub fn take_command<'a>(line: &mut Vec<String>, commands: &'a [Command]) -> Option<&'a Command> {
    let mut rest = &line[..];
    while let Some(option) = leading_option(rest, commands) {
        rest = &rest[option.words.len()..];
    }
    let name = rest.first().filter(|name| !name.is_empty())?;
    let command = commands.iter().find(|command| command.name == name)?;
    line.remove(line.len() - rest.len());
    Some(command)
}

/// Runs `command` and returns its exit code. `line` does not include the command's name.
pub fn invoke(command: &Command, line: Vec<String>, commands: &[Command]) -> Result<u8> {
    secrets::learn_words(&line);
    let invocation = split(command, &line, commands);
    run(&invocation).inspect_err(|_| mark_counters_failed(&invocation))
}

fn run(invocation: &Invocation) -> Result<u8> {
    if invocation.has("help") {
        print(&invocation.help_page()).map(|()| 0)
    } else if invocation.has("version") {
        print(concat!("streamrun ", env!("CARGO_PKG_VERSION"), "\n")).map(|()| 0)
    } else {
        refuse_foreign_options(invocation)?;
        (invocation.command.run)(invocation)
    }
}

/// Takes out the options of every command, so that a misplaced one is never read as an operand.
fn split<'a>(command: &'a Command, mut line: &[String], commands: &'a [Command]) -> Invocation<'a> {
    let (mut given_options, mut operands) = (Vec::new(), Vec::new());
    while let Some(word) = line.first() {
        // After an operand, -h may be a value, such as the name of a counter.
        let option = leading_option(line, [command].into_iter().chain(commands))
            .filter(|_| word != "-h" || operands.is_empty());
        let length = match &option {
            Some(option) => option.words.len(),
            None if command.operands == Operands::Program => line.len(),
            // The value of one of Hadoop's options is never an option of streamrun's.
            None => line.len().min(1 + usize::from(arguments::takes_value(word))),
        };
        match option {
            Some(option) => given_options.push(option),
            None => operands.extend_from_slice(&line[..length]),
        }
        line = &line[length..];
    }
    let (notices, storage) = (Notices::default(), StorageOptions::from_env());
    Invocation { command, commands, given_options, operands, notices, storage }
}

/// Reads the option that `line` starts with, if one of `commands` has it.
fn leading_option<'a>(
    line: &[String],
    commands: impl IntoIterator<Item = &'a Command>,
) -> Option<GivenOption> {
    let word = line.first()?;
    let text = if word == "-h" { "help" } else { word.strip_prefix("--")? };
    let (name, joined) = text.split_once('=').map_or((text, None), |(name, v)| (name, Some(v)));
    let option = commands.into_iter().find_map(|command| command.option(name))?;
    let next = line.get(1).filter(|_| joined.is_none() && option.get_action().takes_values());
    Some(GivenOption {
        name: name.to_owned(),
        value: joined.map(str::to_owned).or(next.cloned()),
        words: [word].into_iter().chain(next).cloned().collect(),
    })
}

fn refuse_foreign_options(invocation: &Invocation) -> Result<()> {
    let Invocation { command, commands, given_options, .. } = invocation;
    let mut names = given_options.iter().map(|option| option.name.as_str());
    let Some(name) = names.find(|name| command.option(name).is_none()) else { return Ok(()) };
    let hint = match command.alternatives.iter().find(|(option, _)| *option == name) {
        Some((_, alternative)) => (*alternative).to_owned(),
        None => {
            let owners = commands.iter().filter(|other| other.option(name).is_some());
            let owners = Vec::from_iter(owners.map(Command::title)).join(", ");
            format!("leave it out; these commands take it: {owners}")
        }
    };
    bail!(diagnostic!("{} does not take --{name}", command.title()).hint(hint))
}

/// A command that ends in an error must not leave an earlier job's result in `--counters-json`.
/// The option is read unparsed, because the error may be that the command line is not valid.
fn mark_counters_failed(invocation: &Invocation) {
    let Some(path) = invocation.values("counters-json").last().map(Path::new) else { return };
    if invocation.sources().protect("--counters-json", path).is_ok()
        && let Err(error) = counters_json::supersede(path, Some(State::Failed))
    {
        console::show_error(&error);
    }
}
