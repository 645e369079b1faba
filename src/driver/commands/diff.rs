//! `streamrun diff`: compares the records of two outputs.

use anyhow::{Result, bail};
use clap::Args;

use super::command::{Command, Invocation, Operands};
use super::compare::{Comparison, Difference};
use super::options::{ResourceOptions, SiteOptions, with_generic};
use super::records;
use crate::driver::base::console::{print, printable};
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::secrets;
use crate::driver::base::wording::{counted, with_commas};
use crate::driver::format::input::{self, ListOptions};
use crate::driver::storage::Stores;
use crate::properties::INPUT_RECURSIVE;
use crate::quote;

const DIFFERENT: u8 = 1;
const TROUBLE: u8 = 2;

pub const COMMAND: Command = Command {
    name: "diff",
    summary: "Compare the records of two outputs, whatever their parts and their order",
    help: include_str!("help/diff.txt"),
    options: Options::augment_args,
    operands: Operands::Paths,
    alternatives: &[],
    run,
};

#[derive(Args)]
struct Options {
    /// How many of the records that only one output has are shown, for each output
    #[arg(long, value_name = "N", default_value_t = 5)]
    examples: u16,

    /// Take floats as equal if they differ only in their last digits, as check does
    #[arg(long)]
    ignore_rounding: bool,

    #[command(flatten)]
    resources: ResourceOptions,

    #[command(flatten)]
    site: SiteOptions,
}

/// Gives an error the exit code that a script cannot mistake for a difference.
pub fn as_trouble(error: anyhow::Error) -> anyhow::Error {
    Diagnostic::of(&error).exit_code(TROUBLE).into()
}

fn run(invocation: &Invocation) -> Result<u8> {
    let options: Options = invocation.options()?;
    let site = options.site.conf(&invocation.notices, &invocation.storage)?;
    let (conf, paths) = with_generic(&invocation.operands, &site)?;
    let [first, second] = paths else {
        bail!(diagnostic!("diff takes two outputs, and got {}", counted(paths.len(), "word")).hint(
            "write streamrun diff [GENERIC OPTIONS] A B, and quote a glob so that the shell leaves \
             it alone"
        ))
    };
    let resources = &options.resources.resolve()?;
    let storage = invocation.storage.with_budget(resources.memory, resources.threads);
    let stores = Stores::new(&storage, &conf)?;
    let plan = |patterns: &String| {
        let listing = ListOptions {
            label: "output",
            patterns: patterns.clone(),
            recursive: conf.flag(INPUT_RECURSIVE)?,
            ignore_folders: false,
        };
        records::plan(&input::list(&listing, &stores, &invocation.notices)?.0)
    };
    // A signal may simply end the process, because spill files have no names to remove.
    let comparison = Comparison {
        resources,
        check: &|| Ok(()),
        ignores_rounding: options.ignore_rounding,
        examples: options.examples.into(),
    };
    let difference = comparison.run([&plan(first)?, &plan(second)?])?;
    print(&secrets::mask(&describe(&difference, [first, second].map(|path| printable(path)))))?;
    Ok(if difference.is_empty() { 0 } else { DIFFERENT })
}

fn describe(difference: &Difference, names: [String; 2]) -> String {
    let records = difference.records.map(|count| counted(count as usize, "record"));
    if difference.is_empty() {
        return format!("Same: each output has {}{}\n", records[0], difference.rounding_remark());
    }
    let mut text = String::new();
    for (side, mark) in ['<', '>'].into_iter().enumerate() {
        let unmatched = with_commas(difference.unmatched[side].into());
        text += &format!("Only in {}: {unmatched} of {}\n", names[side], records[side]);
        for (record, copies) in &difference.examples[side] {
            text += &match copies {
                1 => format!("{mark} {}\n", quote(record)),
                _ => {
                    format!("{mark} {} ({} times)\n", quote(record), with_commas((*copies).into()))
                }
            };
        }
    }
    text
}
