//! Warns, before any task starts, about a job that Hadoop would run as asked but probably not as
//! meant. A warning that concerns a single setting is given where `job/spec` reads it.

mod nodes;
mod programs;
mod properties;
mod spelling;

use std::path::Path;

use anyhow::Result;

pub use self::nodes::{warn_of_glibc, warn_of_packages};
use super::spec::JobSpec;
use crate::driver::base::notices::Topic;
use crate::driver::format::input::Format;
use crate::driver::hadoop::arguments::Arguments;

/// Suffixes of archives and compressed files that Hadoop reads as plain text.
const UNKNOWN_SUFFIXES: [&str; 9] =
    ["gzip", "zip", "xz", "zstd", "bzip2", "7z", "tgz", "lzo", "GZ"];

pub fn warn(arguments: &Arguments, spec: &JobSpec) -> Result<()> {
    spelling::warn(arguments, &spec.conf);
    programs::warn(spec);
    let found = properties::findings(arguments, spec)?.into_iter().chain(in_input(arguments, spec));
    found.for_each(|message| spec.notices.warn(Topic::Lint(message.clone()), &message));
    Ok(())
}

fn in_input(arguments: &Arguments, spec: &JobSpec) -> impl Iterator<Item = String> {
    let first = |test: &dyn Fn(&Path) -> bool| {
        let locations = spec.files.iter().map(|file| &file.location);
        locations.filter(|location| test(location.path())).min_by_key(|location| location.path())
    };
    let is_text = !matches!(spec.input.format, Format::Sequence { .. });
    let is_packed = |path: &Path| {
        path.extension().is_some_and(|end| UNKNOWN_SUFFIXES.iter().any(|known| end == *known))
    };
    let is_pattern =
        |given: &&str| given.contains(['[', '{', '?', '*']) && Path::new(given).exists();
    [
        first(&|path| is_text && is_packed(path)).map(|path| {
            format!(
                "{path} is read as plain text, as by Hadoop; unpack it, or compress it as .gz, \
                 .bz2 or .zst"
            )
        }),
        first(&|path| {
            path.components()
                .any(|part| matches!(part.as_os_str().to_str(), Some("_temporary" | "_logs")))
        })
        .map(|path| {
            format!(
                "the input takes in {path}, which an earlier job left; name the part files, as in \
                 DIR/part-*"
            )
        }),
        arguments.all("input").find(is_pattern).map(|given| {
            format!(
                "-input {given} is a pattern, as on Hadoop, not the file of that name; put a \
                 backslash before each of [ {{ ? *"
            )
        }),
    ]
    .into_iter()
    .flatten()
}
