//! `streamrun counters`: reads counters from a shell pipe or from a Hadoop client's log.

use std::fs::File;
use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, bail};
use clap::Args;

use super::command::{Command, Invocation, Operands};
use super::options::{CounterOptions, SiteOptions, with_generic};
use crate::driver::base::console::print;
use crate::driver::view::client_log;
use crate::driver::view::tables::all_tables;

pub const COMMAND: Command = Command {
    name: "counters",
    summary: "Total the reporter: lines of a pipe, or read a Hadoop client's log",
    help: include_str!("help/counters.txt"),
    options: Options::augment_args,
    operands: Operands::Log,
    alternatives: &[],
    run,
};

#[derive(Args)]
struct Options {
    #[command(flatten)]
    counters: CounterOptions,

    #[command(flatten)]
    site: SiteOptions,
}

fn run(invocation: &Invocation) -> Result<u8> {
    let Options { counters, site } = invocation.options()?;
    counters.validate(&invocation.sources())?;
    let (conf, rest) =
        with_generic(&invocation.operands, &site.conf(&invocation.notices, &invocation.storage)?)?;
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
    if counters.is_empty() {
        print(&all_tables(&totals.total))?;
    }
    Ok(counters.apply(&totals, Ok(()), conf.notices()))
}
