//! `streamrun getconf`, which answers as `hdfs getconf` does.

use anyhow::Result;
use clap::Args;

use super::command::{Command, Invocation, NO_ANSWER, Operands};
use super::options::{SiteOptions, with_generic};
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::diagnostic;

pub const COMMAND: Command = Command {
    name: "getconf",
    summary: "Print a setting of the imitated cluster, as hdfs getconf does",
    help: include_str!("help/getconf.txt"),
    options: SiteOptions::augment_args,
    operands: Operands::Keywords(&["-confKey"]),
    alternatives: &[],
    run,
};

fn run(invocation: &Invocation) -> Result<u8> {
    let site =
        invocation.options::<SiteOptions>()?.conf(&invocation.notices, &invocation.storage)?;
    match with_generic(&invocation.operands, &site)? {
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
