//! `streamrun exec`: runs a command with `hadoop`, `hdfs`, `mapred` and `yarn` standing in for a
//! cluster. Each is a short script that calls this program back.
//!
//! The command replaces this process, so its signals, terminal and exit code are its own.
//!
//! Two things keep it from a real installation. [`script`] redirects the paths that a shell script
//! names, and [`java_guard`] stops a real client that is started in any other way.

mod admin;
mod home;
mod java_guard;
mod script;
mod stand_in;
mod yarn;

use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueHint};

use self::home::Home;
use super::command::{Command, GivenOption, Invocation, Operands};
use super::options::Sources;
use super::run::{self, RunCommandOptions};
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::shell;
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage::{self, DFS_ROOT, STANDALONE};
use crate::properties::DEFAULT_FS;

const DEFAULT_ROOT: &str = ".streamrun-dfs";
/// Carries the driver's own options to the stand-ins, as a JSON list of `--name=value`.
const OPTIONS: &str = "STREAMRUN_EXEC_OPTIONS";

pub const COMMAND: Command = Command {
    name: "exec",
    summary: "Run a script with stand-ins for hadoop, hdfs, mapred and yarn",
    help: include_str!("../help/exec.txt"),
    options: Options::augment_args,
    operands: Operands::Program,
    alternatives: &[],
    run,
};

#[derive(Args)]
struct Options {
    /// The folder that holds HDFS [default: $STREAMRUN_DFS_ROOT, or .streamrun-dfs]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    dfs_root: Option<PathBuf>,

    /// Send the jobs and the `hadoop fs` commands to the real HDFS and S3
    #[arg(long)]
    real_storage: bool,

    /// Make bare paths local and run tasks in the current folder, as Hadoop does with no cluster
    #[arg(long, conflicts_with = "real_storage")]
    standalone: bool,

    // A stand-in's script gives this option, followed by its own name and its arguments.
    #[arg(long, hide = true)]
    stand_in: bool,

    #[command(flatten)]
    jobs: RunCommandOptions,
}

fn run(invocation: &Invocation) -> Result<u8> {
    let options: Options = invocation.options()?;
    let (program, words) = match &invocation.operands[..] {
        [dashes, program, words @ ..] if dashes == "--" => (program, words),
        [program, words @ ..] if !program.starts_with('-') => (program, words),
        [option, ..] if option != "--" => bail!(
            diagnostic!("streamrun exec does not take {option}")
                .hint("streamrun exec --help lists the options")
        ),
        _ => bail!(
            diagnostic!("there is no command to run")
                .hint("write streamrun exec [OPTIONS] -- COMMAND [ARGUMENT]...")
        ),
    };
    if options.stand_in {
        let inherited =
            std::env::var(OPTIONS).map_or(Ok(Vec::new()), |list| serde_json::from_str(&list));
        let inherited = inherited.with_context(|| format!("${OPTIONS} is damaged"))?;
        return stand_in::run(program, words, inherited, invocation);
    }
    // A mistake in the jobs' options shows now, and not halfway through the script.
    options.jobs.results.validate(&Sources { operands: &[], ..invocation.sources() })?;
    ensure!(
        !options.real_storage || invocation.storage.dfs_root.is_none(),
        diagnostic!("--real-storage cannot be used in a rehearsal, which reaches nothing remote")
            .hint(format!("give it to the outer streamrun exec too, or unset {DFS_ROOT}"))
    );
    let site = Conf::of_site(&options.jobs.job.site.settings, &invocation.notices)?;
    let is_local = site.given().any(|(name, uri)| name == DEFAULT_FS && uri.starts_with("file:"));
    ensure!(
        !is_local || options.standalone,
        diagnostic!("--site makes {DEFAULT_FS} local, so `hadoop fs -rm` would remove local files")
            .hint("if that is meant, run it with streamrun exec --standalone")
    );
    // The script may end before it runs any job.
    options.jobs.results.counters.supersede(None)?;
    let inherited = std::env::var_os(DFS_ROOT).filter(|root| !root.is_empty()).map(PathBuf::from);
    let root = options.dfs_root.or(inherited).unwrap_or_else(|| DEFAULT_ROOT.into());
    let home = Home::install(&root, options.real_storage)?;
    let mut command = script::command(program, words, &home)?;
    command
        .envs(home.environment()?)
        .env(OPTIONS, serde_json::to_string(&options_for_jobs(invocation)?)?);
    match options.standalone {
        true => command.env(STANDALONE, "1"),
        false => command.env_remove(STANDALONE),
    };
    start(program, command)
}

/// Replaces this process with `program`, and returns only if that fails.
fn start(program: &str, mut command: std::process::Command) -> Result<u8> {
    let error = command.exec();
    let hint = match (Path::new(program).is_file(), error.kind()) {
        (false, _) => "name a script by its path, or a program that is on PATH".to_owned(),
        (true, ErrorKind::NotFound) if !program.contains('/') => {
            format!("write {}", shell::quote(&format!("./{program}")))
        }
        (true, ErrorKind::PermissionDenied) => {
            format!("make it executable with chmod +x {}", shell::quote(program))
        }
        (true, _) => "check that its #! line names an interpreter that is installed".to_owned(),
    };
    // A shell gives the same exit codes.
    let code = if error.kind() == ErrorKind::NotFound { 127 } else { 126 };
    Err(diagnostic!("cannot run {program}: {error}").hint(hint).exit_code(code).into())
}

/// The options to pass on to each job. Paths become absolute, since a script may change its folder.
fn options_for_jobs(invocation: &Invocation) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for GivenOption { name, value, .. } in &invocation.given_options {
        let Some(option) = run::COMMAND.option(name) else { continue };
        let Some(value) = value else {
            words.push(format!("--{name}"));
            continue;
        };
        let is_path = match &**name {
            "site" => Path::new(value).is_file(),
            // clap gives every option of type `PathBuf` a hint.
            _ => option.get_value_hint() != ValueHint::Unknown && value != "-",
        };
        let value = if is_path { storage::absolute(value)? } else { value.into() };
        words.push(format!("--{name}={}", value.display()));
    }
    Ok(words)
}
