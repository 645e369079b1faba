//! Where a job's output goes, and whether it may replace what is there.

use anyhow::{Context, Result};
use std::ffi::OsStr;
use std::path::Path;

use super::part::OutputFormat;
use crate::driver::base::diagnostic::{IO_AT_SUBMISSION, diagnostic};
use crate::driver::format::codec::Codec;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::storage::{Committer, Entry, Kind, Location, Status, Stores};

const ANOTHER_PATH: &str = "give -output another path, or remove it yourself";

pub struct Output {
    /// The path as the user wrote it.
    pub given: String,
    pub folder: Location,
    pub format: OutputFormat,
    pub is_lazy: bool,
    pub marks_success: bool,
}

impl Output {
    /// `given` is the output path as the user wrote it.
    pub fn new(
        arguments: &Arguments,
        stores: &Stores,
        given: String,
        format: OutputFormat,
        marks_success: bool,
        overwrites: bool,
    ) -> Result<Self> {
        let folder = stores.locate(&given).context("-output")?;
        let output =
            Self { given, folder, format, is_lazy: arguments.has("lazyOutput"), marks_success };
        if output.exists().context("-output")? && !overwrites {
            let lists = ["input", "files", "file"].into_iter().flat_map(|name| arguments.all(name));
            let paths = lists.flat_map(|list| list.split(','));
            // A pattern is no path, but the folder that it starts with is.
            let needs =
                paths.filter_map(|path| stores.locate(path).ok()).flat_map(|path| path.ancestors());
            return Err(output.already_exists_error(&Vec::from_iter(needs)));
        }
        Ok(output)
    }

    fn status(&self) -> Result<Option<Status>> {
        match self.folder.status() {
            // The committer reports a path that the system cannot reach, along with the cure.
            Err(error) if error.raw_os_error().is_some() => Ok(None),
            Ok(Some(Status { kind: Kind::Refused(reason), .. })) => Err((*reason).into()),
            status => Ok(status?),
        }
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.status()?.is_some() && !self.is_unfinished()?)
    }

    fn is_unfinished(&self) -> Result<bool> {
        Ok(self.folder.store().is_unfinished_output(self.folder.path())?)
    }

    /// Publishes what the job's tasks have committed. An output that has not `passed` its checks
    /// gets no `_SUCCESS`.
    pub fn publish(&self, committer: &dyn Committer, overwrites: bool, passed: bool) -> Result<()> {
        committer.publish(self.marks_success && passed, &|| {
            if overwrites {
                return self.check_replaceable([]);
            }
            Err(self
                .already_exists_error(&[])
                .context("another program made the output while this job ran"))
        })
    }

    /// The hint suggests `--overwrite` only for an earlier output that holds none of `needs`.
    fn already_exists_error(&self, needs: &[Location]) -> anyhow::Error {
        let cure = match self.check_replaceable(needs) {
            Ok(()) => "remove it, give -output a new path, or add --overwrite",
            Err(_) => "give -output a new path",
        };
        diagnostic!("Output directory {} already exists", self.folder.uri())
            .hint(cure)
            .exit_code(IO_AT_SUBMISSION)
            .into()
    }

    /// `--overwrite` deletes only what a job could have written, and nothing that this one `needs`.
    pub fn check_replaceable<'a>(
        &self,
        needs: impl IntoIterator<Item = &'a Location>,
    ) -> Result<()> {
        let Some(status) = self.status()? else { return Ok(()) };
        let refuse = |reason: &str, cure: &str| {
            let refusal = diagnostic!("--overwrite will not replace {}: {reason}", self.folder);
            Err(refusal.hint(cure).exit_code(IO_AT_SUBMISSION).into())
        };
        if status.is_link || !status.is_folder() {
            return refuse("it is a file or a link, not a job's output folder", ANOTHER_PATH);
        }
        let real =
            self.folder.canonical().with_context(|| format!("cannot read {}", self.folder))?;
        let mut needs =
            needs.into_iter().filter_map(Location::canonical).chain([Location::local(".")?]);
        if let Some(needed) = needs.find(|path| path.starts_with(&real) || path.seems_within(&real))
        {
            return refuse(&format!("this job uses {needed}"), "give -output another path");
        }
        if self.is_unfinished()? {
            return Ok(());
        }
        match first_foreign(&self.folder, true)? {
            Some(other) => {
                let name = other.path().strip_prefix(self.folder.path()).unwrap_or(other.path());
                refuse(&format!("it holds {name:?}, which is not a part file"), ANOTHER_PATH)
            }
            None => Ok(()),
        }
    }
}

/// The first thing under `folder`, at any depth, that a job would not have written.
fn first_foreign(folder: &Location, is_top: bool) -> Result<Option<Location>> {
    for Entry { location, status } in folder.list()? {
        if status.is_folder() && !status.is_link {
            if let Some(foreign) = first_foreign(&location, false)? {
                return Ok(Some(foreign));
            }
        } else if status.is_link || !status.is_file() || !is_jobs_own(location.name(), is_top) {
            return Ok(Some(location));
        }
    }
    Ok(None)
}

/// Whether this is `_SUCCESS`, a `part-*` file, or Hadoop's checksum of one. Beside the job's own
/// parts, a name such as `part-00000.txt` is taken for a copy that someone has made.
fn is_jobs_own(name: &OsStr, is_top: bool) -> bool {
    let name = name.to_string_lossy();
    let name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(&name);
    let is_copy = is_top && name.contains('.') && Codec::of_file(Path::new(name)).is_none();
    name == "_SUCCESS" || name.starts_with("part-") && !is_copy
}
