//! Warns about things that this machine has and a cluster's nodes may lack. They matter only for a
//! job that is meant for a cluster, so only `check` and `submit` give these warnings.

use bstr::ByteSlice;

use crate::driver::base::notices::{Notices, Topic};
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::task::packages::own_packages;
use crate::driver::task::process::{Shipped, head, names_file};

/// The minor version of glibc 2 in RHEL 8, which many clusters run.
const COMMON_GLIBC: u32 = 28;
/// A program's table of the symbols that it needs lies within this many bytes of its start.
const HEAD: u64 = 256 << 10;

fn commands(arguments: &Arguments) -> impl Iterator<Item = &str> {
    ["mapper", "combiner", "reducer"].into_iter().filter_map(|stage| arguments.first(stage))
}

/// The name and the first bytes of each shipped file that a command names.
fn programs(arguments: &Arguments) -> Vec<(String, Vec<u8>)> {
    Shipped::new(arguments, false)
        .entries()
        .filter(|(name, _)| commands(arguments).any(|command| names_file(command, name)))
        .map(|(name, path)| (name.to_owned(), head(path, HEAD)))
        .collect()
}

pub fn warn_of_glibc(arguments: &Arguments, notices: &Notices) {
    for (name, head) in programs(arguments) {
        if let Some(needed) = needed_glibc(&head).filter(|&needed| needed > COMMON_GLIBC) {
            let message = format!(
                "{name} needs glibc 2.{needed}, and will not start on older nodes (RHEL 8 has \
                 2.{COMMON_GLIBC}); link it statically"
            );
            notices.warn(Topic::GlibcVersion, message);
        }
    }
}

fn needed_glibc(head: &[u8]) -> Option<u32> {
    const MARK: &str = "\0GLIBC_2.";
    let program = head.strip_prefix(b"\x7fELF")?;
    let minor = |at: usize| {
        let digits = program[at + MARK.len()..].split(|byte| !byte.is_ascii_digit()).next()?;
        crate::parse::<u32>(digits).ok()
    };
    program.find_iter(MARK).filter_map(minor).max()
}

/// A job that ships an archive, or a folder for `PYTHONPATH`, is taken to bring its own packages.
pub fn warn_of_packages(arguments: &Arguments, notices: &Notices) {
    let runs_python = commands(arguments).any(|command| command.contains("python"))
        || programs(arguments)
            .iter()
            .any(|(_, head)| !head.contains(&0) && head.contains_str("python"));
    let mut paths =
        arguments.all("cmdenv").filter_map(|setting| setting.strip_prefix("PYTHONPATH="));
    let brings_packages =
        arguments.has("archives") || arguments.has("cacheArchive") || paths.any(|path| path != ".");
    if let Some(packages) = own_packages().filter(|_| runs_python && !brings_packages) {
        let message = format!(
            "the cluster's nodes will not have {packages}; to see whether the job needs anything \
             from there, run it on a sample with streamrun check"
        );
        notices.warn(Topic::UserPackages, message);
    }
}
