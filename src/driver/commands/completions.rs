//! `streamrun completions`: a completion script, generated from the commands' descriptions.

use anyhow::{Result, anyhow};
use clap::{Arg, ArgAction, ValueEnum, ValueHint};
use clap_complete::Shell;

use super::command::{Command, Invocation, Operands};
use crate::driver::base::console::print;
use crate::driver::hadoop::arguments::{GENERIC, STREAMING, Takes};
use crate::driver::task::bundled::BUNDLED;

pub const COMMAND: Command = Command {
    name: "completions",
    summary: "Print a completion script for a shell",
    help: include_str!("help/completions.txt"),
    options: std::convert::identity,
    operands: Operands::Keywords(&["bash", "zsh", "fish", "elvish", "powershell"]),
    alternatives: &[],
    run,
};

/// Marks Hadoop's options in the generated script, so that they can be found and given one dash.
const MARK: &str = "hadoop-";

fn run(invocation: &Invocation) -> Result<u8> {
    let usage = || anyhow!("{}", COMMAND.help.trim_end());
    let [shell] = &invocation.operands[..] else { return Err(usage()) };
    let shell = Shell::from_str(shell, true).map_err(|_| usage())?;
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut whole_grammar(invocation.commands),
        "streamrun",
        &mut script,
    );
    // clap knows long options only with two dashes. Hadoop takes both, and its users write one.
    let names = GENERIC.iter().chain(&STREAMING).map(|(name, _)| name);
    let script = names.fold(String::from_utf8(script)?, |script, name| match shell {
        Shell::Fish => script.replace(&format!(" -l {MARK}{name} "), &format!(" -o {name} ")),
        _ => script.replace(&format!("--{MARK}{name}"), &format!("-{name}")),
    });
    print(&script).map(|()| 0)
}

/// Describes the whole command line in clap's terms. This is good for completing, not for parsing.
fn whole_grammar(commands: &[Command]) -> clap::Command {
    let default = commands.iter().find(|command| command.name.is_empty());
    let named = commands.iter().filter(|command| !command.name.is_empty());
    let root = default.map(with_operands).unwrap_or_default().disable_help_subcommand(true);
    root.subcommands(named.map(|command| with_operands(command).name(command.name)))
}

fn with_operands(command: &Command) -> clap::Command {
    let own = command.grammar();
    let visible = own.get_arguments().filter(|option| !option.is_hide_set());
    let grammar = clap::Command::new("streamrun")
        .about(command.summary)
        .disable_help_flag(true)
        .args(visible);
    let operand = Arg::new("operand");
    match command.operands {
        Operands::Job => grammar.args(GENERIC.iter().chain(&STREAMING).map(hadoop_option)),
        Operands::Log => grammar.arg(operand.value_hint(ValueHint::FilePath)),
        Operands::Paths => grammar.arg(operand.num_args(1..).value_hint(ValueHint::AnyPath)),
        Operands::Keywords(words) => grammar.arg(operand.value_parser(words.to_vec())),
        Operands::Program => grammar.arg(
            operand
                .num_args(1..)
                .trailing_var_arg(true)
                .value_hint(ValueHint::CommandWithArguments),
        ),
    }
}

fn hadoop_option(&(name, takes): &(&str, Takes)) -> Arg {
    let option = Arg::new(format!("{MARK}{name}")).long(format!("{MARK}{name}"));
    match (name, takes) {
        (_, Takes::Nothing) => option.action(ArgAction::SetTrue),
        ("mapper" | "combiner" | "reducer", _) => option.value_parser(BUNDLED),
        _ => option.action(ArgAction::Append).value_hint(ValueHint::AnyPath),
    }
}
