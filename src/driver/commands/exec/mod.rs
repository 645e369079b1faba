//! `streamrun exec`: runs a command with `hadoop`, `hdfs`, `mapred` and `yarn` standing in for a
//! cluster. Each is a short script that calls this program back.
//!
//! The command replaces this process, so its signals, terminal and exit code are its own.

mod home;
mod stand_in;
mod yarn;

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, CommandFactory, ValueHint, value_parser};

use self::home::Home;
use super::options::{Options, extract_own_options};
use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Notices;
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage::paths;
use crate::driver::storage::paths::DFS_ROOT;

const DEFAULT_ROOT: &str = ".streamrun-dfs";
/// Carries the driver's own options to the stand-ins, as a JSON list of `--name=value`.
const OPTIONS: &str = "STREAMRUN_EXEC_OPTIONS";
/// A stand-in's first argument. Its own name and its arguments follow.
const CALL_BACK: &str = "--stand-in";

const EXAMPLES: &str = "\
Examples:
  streamrun exec -- ./run.sh
  streamrun exec -- python3 job.py -r hadoop book.txt
  streamrun exec --memory 2G --report last-job.html -- ./run.sh
  streamrun exec -- hadoop fs -ls -R /

HDFS is the folder that --dfs-root names, and it keeps its files from one run to the next.
The other options apply to each job that the command runs.";

pub fn command() -> Command {
    let root = Arg::new("dfs_root")
        .long("dfs-root")
        .value_name("DIR")
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::DirPath)
        .help(format!("The folder that holds HDFS [default: ${DFS_ROOT}, or {DEFAULT_ROOT}]"));
    let command = Arg::new("command")
        .value_name("COMMAND")
        .num_args(1..)
        .trailing_var_arg(true)
        .required_unless_present_any(["help", "version"])
        .value_hint(ValueHint::CommandWithArguments)
        .help("The program to run, and its arguments");
    Options::augment_args(Command::new("exec").arg(root))
        .name("exec")
        .arg(command)
        .about("Run a script with hadoop, hdfs, mapred and yarn standing in for a cluster")
        .override_usage("streamrun exec [OPTIONS] -- COMMAND [ARGUMENT]...")
        .help_template("{about}\n\n{usage-heading} {usage}\n\n{all-args}{after-help}")
        .after_help(EXAMPLES)
}

/// `words` is the whole command line less the word `exec`.
pub fn run(words: Vec<String>) -> Result<u8> {
    if let [first, program, rest @ ..] = &words[..]
        && first == CALL_BACK
    {
        let options =
            std::env::var(OPTIONS).map_or(Ok(Vec::new()), |list| serde_json::from_str(&list));
        return stand_in::run(
            program,
            rest,
            options.with_context(|| format!("${OPTIONS} is damaged"))?,
        );
    }
    let matches = match command().try_get_matches_from(words) {
        Ok(matches) => matches,
        Err(error) => {
            console::bare(error.to_string().trim_end());
            return Ok(1);
        }
    };
    if matches.get_flag("help") {
        return print(&command().render_help().to_string()).map(|()| 0);
    } else if matches.get_flag("version") {
        return super::run(vec!["--version".to_owned()]);
    }
    start(&matches)
}

/// Returns only if the command cannot be started.
fn start(matches: &ArgMatches) -> Result<u8> {
    let options = options_for_jobs(matches)?;
    // A mistake in them shows now, and not halfway through the script.
    let (parsed, _) = extract_own_options::<Options>(options.clone())?;
    parsed.validate(&[])?;
    Conf::of_site(&parsed.site, &Notices::default())?;
    // The script may end before it runs any job.
    parsed.counter_options.supersede(None)?;

    let inherited = std::env::var_os(DFS_ROOT).filter(|root| !root.is_empty()).map(PathBuf::from);
    let root = matches.get_one("dfs_root").cloned().or(inherited);
    let home = Home::install(&root.unwrap_or_else(|| DEFAULT_ROOT.into()))?;
    let mut words = matches.get_many::<String>("command").into_iter().flatten();
    let program = words.next().context("there is no command to run")?;
    let error = std::process::Command::new(program)
        .args(words)
        .envs(home.environment()?)
        .env(OPTIONS, serde_json::to_string(&options)?)
        .exec();
    let hint = match (Path::new(program).is_file(), error.kind()) {
        (false, _) => "name a script by its path, or a program that is on PATH".to_owned(),
        (true, ErrorKind::NotFound) if !program.contains('/') => format!("write ./{program}"),
        (true, _) => format!("check its mode and its #! line, or write: bash {program}"),
    };
    // The codes are a shell's.
    let code = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
    Err(diagnostic!("cannot run {program}: {error}").hint(hint).exit_code(code).into())
}

/// The driver's own options among `matches`. Paths become absolute, as a script may change folder.
fn options_for_jobs(matches: &ArgMatches) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for option in Options::command().get_arguments() {
        let (id, long) = (option.get_id().as_str(), option.get_long().unwrap_or_default());
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        } else if !option.get_action().takes_values() {
            words.push(format!("--{long}"));
            continue;
        }
        let is_path = |value: &OsStr| match id {
            "site" => Path::new(value).is_file(),
            _ => matches.try_get_one::<PathBuf>(id).is_ok() && value != "-",
        };
        for value in matches.get_raw(id).into_iter().flatten() {
            let value = if is_path(value) { paths::absolute(value)? } else { value.into() };
            words.push(format!("--{long}={}", value.display()));
        }
    }
    Ok(words)
}
