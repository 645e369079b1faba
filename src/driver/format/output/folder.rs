//! Where a job's output goes, and whether it may.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::io::Errno;

use super::OutputFormat;
use crate::driver::base::diagnostic::{IO_AT_SUBMISSION, diagnostic};
use crate::driver::format::codec::Codec;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::storage::paths;

const ANOTHER_PATH: &str = "give -output another path, or remove it yourself";

pub struct Output {
    /// As the user wrote it.
    pub given: String,
    pub folder: PathBuf,
    pub format: OutputFormat,
    pub is_lazy: bool,
    pub marks_success: bool,
}

impl Output {
    /// `given` is the output path as the user wrote it.
    pub fn new(
        arguments: &Arguments,
        given: String,
        format: OutputFormat,
        marks_success: bool,
        overwrites: bool,
    ) -> Result<Self> {
        let folder = paths::local(&given).context("-output")?;
        let output =
            Self { given, folder, format, is_lazy: arguments.has("lazyOutput"), marks_success };
        if output.exists() && !overwrites {
            let lists = ["input", "files", "file"].into_iter().flat_map(|name| arguments.all(name));
            let needs = lists.flat_map(|list| list.split(',')).map(Path::new);
            // A pattern is no path, but the folder that it starts with is.
            return Err(output.already_exists_error(needs.flat_map(Path::ancestors)));
        }
        Ok(output)
    }

    pub fn exists(&self) -> bool {
        self.folder.symlink_metadata().is_ok()
    }

    /// Suggests replacing the folder only if it is an earlier output that holds none of `needs`.
    pub fn already_exists_error<'a>(&self, needs: impl Iterator<Item = &'a Path>) -> anyhow::Error {
        let cure = match self.check_replaceable(needs) {
            Ok(()) => "remove it, give -output a new path, or add --overwrite",
            Err(_) => "give -output a new path",
        };
        diagnostic!("Output directory {} already exists", paths::uri(&self.folder))
            .hint(cure)
            .exit_code(IO_AT_SUBMISSION)
            .into()
    }

    fn is_kept(&self, reason: &str, cure: &str) -> anyhow::Error {
        diagnostic!("--overwrite will not replace {}: {reason}", self.folder.display())
            .hint(cure)
            .exit_code(IO_AT_SUBMISSION)
            .into()
    }

    /// Fails if the system would not let the old output be renamed. `sibling` is a folder beside
    /// it that is not empty. A rename onto such a folder always fails, but the kernel looks at
    /// the target's contents last, so any other obstacle shows first and nothing moves.
    pub(super) fn check_movable(&self, sibling: &Path) -> Result<()> {
        let error = std::fs::rename(&self.folder, sibling).err();
        let (reason, cure) = match error.as_ref().and_then(Errno::from_io_error) {
            Some(Errno::BUSY) => ("it is a mount point", "give -output a new folder inside it"),
            Some(Errno::XDEV) => (
                "it lies in a lower layer of an overlay file system, such as a container's image",
                ANOTHER_PATH,
            ),
            Some(Errno::PERM) => {
                ("it is another user's, or is marked as immutable", "give -output another path")
            }
            _ => return Ok(()),
        };
        Err(self.is_kept(&format!("{reason}, so it cannot be renamed"), cure))
    }

    /// `--overwrite` deletes only what a job could have written, and nothing that this one `needs`.
    pub fn check_replaceable<'a>(&self, needs: impl Iterator<Item = &'a Path>) -> Result<()> {
        let Ok(facts) = self.folder.symlink_metadata() else { return Ok(()) };
        let refuse = |reason: String| Err(self.is_kept(&reason, ANOTHER_PATH));
        if !facts.is_dir() {
            return refuse("it is a file or a link, not a job's output folder".to_owned());
        }
        let (real, here) = (self.folder.canonicalize()?, std::env::current_dir()?);
        let is_inside = |path: &PathBuf| path.starts_with(&real);
        if let Some(needed) =
            needs.filter_map(|path| path.canonicalize().ok()).chain([here]).find(is_inside)
        {
            let reason = format!("this job uses {}", needed.display());
            return Err(self.is_kept(&reason, "give -output another path"));
        }
        for entry in real.read_dir()? {
            let entry = entry?;
            if !is_jobs_own(&entry) {
                return refuse(format!(
                    "it holds {:?}, which is not a part file",
                    entry.file_name()
                ));
            }
        }
        Ok(())
    }
}

/// `_SUCCESS`, `part-00000` or `part-r-00000.gz`, or Hadoop's checksum of one.
fn is_jobs_own(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().into_owned();
    let name = name.strip_prefix('.').and_then(|name| name.strip_suffix(".crc")).unwrap_or(&name);
    let (stem, suffix) = name.split_at(name.find('.').unwrap_or(name.len()));
    let number = stem
        .strip_prefix("part-")
        .map(|rest| rest.trim_start_matches("m-").trim_start_matches("r-"));
    let is_part = number.is_some_and(|digits| {
        digits.len() >= 5 && digits.bytes().all(|byte| byte.is_ascii_digit())
    }) && (suffix.is_empty() || Codec::of_file(Path::new(name)).is_some());
    (is_part || name == "_SUCCESS") && entry.file_type().is_ok_and(|kind| kind.is_file())
}
