//! `--help`, and completions for shells.

use anyhow::{Result, anyhow, bail};
use clap::{Arg, ArgAction, Command, CommandFactory, ValueEnum};
use clap_complete::Shell;

use super::exec;
use super::options::Options;
use super::submit::command;
use crate::driver::base::console::print;
use crate::driver::hadoop::arguments::{GENERIC, STREAMING, Takes};
use crate::driver::task::process::BUNDLED;

/// Each subcommand that has no options of its own, and its help.
const PAGES: [(&str, &str); 5] = [
    ("check", include_str!("help/check.txt")),
    ("completions", include_str!("help/completions.txt")),
    ("counters", include_str!("help/counters.txt")),
    ("getconf", include_str!("help/getconf.txt")),
    ("job", include_str!("help/job.txt")),
];
const JOB_QUESTIONS: [&str; 6] = ["-list", "-status", "-counter", "-history", "-logs", "last"];

pub fn page(subcommand: &str) -> String {
    match PAGES.iter().find(|(name, _)| *name == subcommand) {
        Some((_, page)) => (*page).to_owned(),
        None => {
            format!("{}{}", include_str!("help/streamrun.txt"), Options::command().render_help())
        }
    }
}

pub fn completions(words: &[String]) -> Result<u8> {
    let [shell] = words else { bail!("{}", page("completions").trim_end()) };
    let shell =
        Shell::from_str(shell, true).map_err(|_| anyhow!("{}", page("completions").trim_end()))?;
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut grammar(), "streamrun", &mut script);
    // clap knows long options only with two dashes. Hadoop takes both, and its users write one.
    let hadoops = GENERIC.iter().chain(&STREAMING).map(|(name, _)| name);
    let script = hadoops.fold(String::from_utf8(script)?, |script, name| match shell {
        Shell::Fish => script.replace(&format!(" -l {MARK}{name} "), &format!(" -o {name} ")),
        _ => script.replace(&format!("--{MARK}{name}"), &format!("-{name}")),
    });
    print(&script).map(|()| 0)
}

/// Keeps `-input` apart from one of ours that starts the same way.
const MARK: &str = "hadoop-";

/// The whole command line in clap's terms, which is good only for completing it.
fn grammar() -> Command {
    let hadoops = GENERIC.iter().chain(&STREAMING).map(|&(name, takes)| {
        let option = Arg::new(format!("{MARK}{name}")).long(format!("{MARK}{name}"));
        match (name, takes) {
            (_, Takes::Nothing) => option.action(ArgAction::SetTrue),
            ("mapper" | "combiner" | "reducer", _) => option.value_parser(BUNDLED),
            _ => option.action(ArgAction::Append).value_hint(clap::ValueHint::AnyPath),
        }
    });
    let (ours, job) = (Options::command(), Options::command().args(hadoops.clone()));
    let about = |name: &'static str| page(name).lines().next().unwrap_or_default().to_owned();
    let named = |command: &Command, name| command.clone().name(name).about(about(name));
    job.clone().disable_help_subcommand(true).subcommands([
        named(&job, "check"),
        named(&Command::default(), "completions")
            .arg(Arg::new("shell").value_parser(clap::value_parser!(Shell))),
        named(&ours, "counters"),
        exec::command(),
        named(&ours, "getconf"),
        named(&ours, "job").arg(Arg::new("question").value_parser(JOB_QUESTIONS)),
        command::command().args(hadoops),
    ])
}
