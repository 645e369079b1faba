//! Arguments in, exit code out.

mod check;
mod exec;
mod fs;
mod help;
mod job;
mod options;
mod replay;
mod run;
mod stale_counters;
mod submit;
mod trial;

use std::fs::File;
use std::io::{
    IsTerminal, Read, {self},
};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};

use self::options::{Options, extract_own_options, named_values, split_own_options};
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::notices::Notices;
use crate::driver::base::supervisor::{WATCHDOG_ARGUMENT, watch};
use crate::driver::base::{console, secrets, threads};
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::job::spec::settings;
use crate::driver::view::client_log;
use crate::driver::view::tables::all_tables;

/// What `mapred job` and `hdfs getconf` exit with when they cannot answer.
const NO_ANSWER: u8 = 255;

pub fn main() -> ExitCode {
    threads::report_panics_as_errors();
    ExitCode::from(threads::catch_panic(dispatch).unwrap_or_else(|error| {
        console::show_error(&error);
        Diagnostic::of(&error).exit_code
    }))
}

fn dispatch() -> Result<u8> {
    let text = |word: std::ffi::OsString| {
        word.into_string().map_err(|word| {
            let word = word.to_string_lossy();
            secrets::learn_words(&[&word]);
            anyhow!("the argument {word:?} is not UTF-8")
        })
    };
    let words = std::env::args_os().skip(1).map(text).collect::<Result<Vec<_>>>()?;
    if words == [WATCHDOG_ARGUMENT] {
        watch();
        return Ok(0);
    } else if words.is_empty() {
        console::bare(help::page(""));
        return Ok(1);
    }
    run(words)
}

fn run(line: Vec<String>) -> Result<u8> {
    secrets::learn_words(&line);
    run_command(line.clone()).inspect_err(|_| stale_counters::mark_failed(line))
}

fn run_command(line: Vec<String>) -> Result<u8> {
    let at = Options::subcommand(&line);
    let subcommand = at.map_or("", |at| &line[at]);
    let others = at.map_or_else(Vec::new, |at| [&line[..at], &line[at + 1..]].concat());
    // These two have options of their own, and `exec` a command whose words are not ours.
    match subcommand {
        "exec" => return exec::run(others),
        "submit" => return submit::command::run(others),
        _ => {}
    }
    let (options, words) = extract_own_options::<Options>(line.clone())?;
    if options.help {
        return print(&help::page(subcommand)).map(|()| 0);
    } else if options.version {
        return print(concat!("streamrun ", env!("CARGO_PKG_VERSION"), "\n")).map(|()| 0);
    }
    refuse_unused_options(subcommand, &line)?;
    options.validate(&words)?;
    let (site, rest) =
        (|| Conf::of_site(&options.site, &Notices::default()), words.get(1..).unwrap_or_default());
    match subcommand {
        "check" => run::check(&options, rest, &others),
        "completions" => help::completions(rest),
        "counters" => counters(&options, rest, &site()?),
        "getconf" => getconf(rest, &site()?),
        "job" => job::run(rest, &options, &site()?),
        _ => run::run(&options, &words, &line),
    }
}

/// The commands that run no job have a use for only a few of the driver's options.
fn refuse_unused_options(subcommand: &str, line: &[String]) -> Result<()> {
    let used: &[_] = match subcommand {
        "completions" => &["quiet"],
        "getconf" => &["quiet", "site"],
        "counters" => &["quiet", "site", "print-counters", "counters-json", "fail-if"],
        "job" => &["quiet", "site", "print-counters", "counters-json", "fail-if", "report"],
        _ => return Ok(()),
    };
    let (ours, _) = split_own_options::<Options>(line.to_vec());
    match named_values(&ours).find(|(name, _)| !used.contains(name)) {
        Some((name, _)) => bail!(
            diagnostic!("streamrun {subcommand} does not take --{name}")
                .hint(format!("leave it out; streamrun {subcommand} --help shows the usage"))
        ),
        None => Ok(()),
    }
}

/// Reads leading `-D` and `-conf` options.
fn with_generic<'a>(words: &'a [String], site: &Conf) -> Result<(Conf, &'a [String])> {
    let mut arguments = Arguments::default();
    let rest = arguments.read_generic(words)?;
    arguments.warn_of_repeats(site.notices());
    Ok((settings::generic(&arguments, site)?, rest))
}

fn counters(options: &Options, words: &[String], site: &Conf) -> Result<u8> {
    let (conf, rest) = with_generic(words, site)?;
    let (name, source): (_, Box<dyn Read>) = match rest {
        [] if !io::stdin().is_terminal() => ("standard input", Box::new(io::stdin())),
        [path] if path == "-" => ("standard input", Box::new(io::stdin())),
        [path] if !path.starts_with('-') => {
            (path, Box::new(File::open(path).with_context(|| format!("cannot read {path}"))?))
        }
        _ => bail!(
            "usage: streamrun counters [--print-counters GROUP] [--counters-json FILE] [--fail-if \
             EXPR] [LOG]"
        ),
    };
    let mut text =
        encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).build(source);
    let totals = client_log::read(&mut text, &conf).with_context(|| name.to_owned())?;
    if options.counter_options.is_empty() {
        print(&all_tables(&totals.total))?;
    }
    Ok(options.counter_options.apply(&totals, Ok(()), conf.notices()))
}

fn getconf(words: &[String], site: &Conf) -> Result<u8> {
    match with_generic(words, site)? {
        (conf, [option, name]) if option.eq_ignore_ascii_case("-confKey") => {
            let value = conf.get(name)?.ok_or_else(|| {
                diagnostic!("Configuration {name} is missing.").exit_code(NO_ANSWER)
            })?;
            print(&format!("{}\n", value.trim())).map(|()| 0)
        }
        _ => Err(diagnostic!("usage: streamrun getconf [--site NAME=VALUE] -confKey KEY")
            .exit_code(NO_ANSWER)
            .into()),
    }
}
