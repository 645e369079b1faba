//! Unpacks an archive. No entry can land outside its folder, and its size is limited.

use std::cell::Cell;
use std::fs::{
    File, {self},
};
use std::io::{
    Read, Seek, {self},
};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::watched::Watched;
use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::supervisor::Supervisor;
use crate::driver::format::codec::Codec;

/// Both limits leave room for a large conda environment.
const MOST_BYTES: u64 = 32 << 30;
const MOST_ENTRIES: usize = 1_000_000;
/// The tar reader holds an entry's long name and attributes in memory.
const LONGEST_TAR_HEADER: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub enum Format {
    Zip,
    Tar,
    TarGz,
}

impl Format {
    /// Hadoop links any other file unchanged.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        let suffixes = [
            (".zip", Self::Zip),
            (".jar", Self::Zip),
            (".tar", Self::Tar),
            (".tar.gz", Self::TarGz),
            (".tgz", Self::TarGz),
        ];
        suffixes.into_iter().find(|(suffix, _)| name.ends_with(suffix)).map(|(_, format)| format)
    }

    pub fn unpack(self, archive: &Path, folder: &Path, supervisor: &Supervisor) -> Result<()> {
        let file = Watched::open(archive, supervisor)?;
        fs::create_dir(folder)?;
        match self {
            Self::Zip => unzip(file, folder),
            Self::Tar => untar(file, folder, Total::default()),
            Self::TarGz => untar(Codec::Gzip.reader(file)?, folder, Total::default()),
        }
    }
}

/// What an archive unpacks to. Each entry is counted before it is written.
#[derive(Default)]
struct Total {
    bytes: u64,
    entries: usize,
}

impl Total {
    fn add(&mut self, bytes: u64, entries: usize) -> Result<()> {
        const HINT: &str =
            "split it into several archives, or unpack it yourself and ship the folder with -files";
        self.bytes = self.bytes.saturating_add(bytes);
        self.entries += entries;
        ensure!(
            self.bytes <= MOST_BYTES,
            diagnostic!("it unpacks to more than {} GiB", MOST_BYTES >> 30).hint(HINT)
        );
        ensure!(
            self.entries <= MOST_ENTRIES,
            diagnostic!("it unpacks to more than {MOST_ENTRIES} files and folders").hint(HINT)
        );
        Ok(())
    }
}

/// How many folders must be made for an entry, though the archive does not list them.
fn missing_folders(entry: &Path) -> usize {
    entry.ancestors().skip(1).take_while(|folder| !folder.exists()).count()
}

/// Like Java, it makes no links, so there is none to write through.
fn unzip(file: impl Read + Seek, folder: &Path) -> Result<()> {
    let (mut archive, mut total) = (zip::ZipArchive::new(file)?, Total::default());
    total.add(0, archive.len())?;
    for index in 0..archive.len() {
        total.add(archive.by_index_raw(index)?.size(), 0)?;
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let (name, size) = (entry.name()?.into_owned(), entry.size());
        let path = folder.join(entry.enclosed_name().with_context(|| outside(&name))?);
        total.add(0, missing_folders(&path))?;
        if entry.is_dir() {
            fs::create_dir_all(&path)?;
        } else {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let written = io::copy(&mut (&mut entry).take(size + 1), &mut File::create(&path)?)
                .with_context(|| format!("the entry {name:?}"))?;
            ensure!(
                written <= size,
                diagnostic!("the entry {name:?} is larger than the archive says")
                    .hint("pack it again")
            );
        }
    }
    Ok(())
}

/// A tar stream that fails once `allowed` bytes have been read.
struct Limited<'a, R> {
    stream: R,
    allowed: &'a Cell<u64>,
}

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.stream.read(buffer)?;
        let left = self.allowed.get().checked_sub(length as u64).ok_or_else(|| {
            io::Error::other(format!(
                "an entry's header is longer than {} MiB",
                LONGEST_TAR_HEADER >> 20
            ))
        })?;
        self.allowed.set(left);
        Ok(length)
    }
}

/// `unpack_in` also refuses to write through a link that leads outside.
fn untar(stream: impl Read, folder: &Path, mut total: Total) -> Result<()> {
    let allowed = &Cell::new(LONGEST_TAR_HEADER);
    for entry in tar::Archive::new(Limited { stream, allowed }).entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        total.add(entry.size(), 1 + missing_folders(&folder.join(name.trim_start_matches('/'))))?;
        allowed.set(entry.size() + LONGEST_TAR_HEADER);
        ensure!(
            entry.unpack_in(folder).with_context(|| format!("the entry {name:?}"))?,
            outside(&name)
        );
        if entry.header().entry_type().is_gnu_sparse() {
            // Its holes were never in the stream, so they must not count towards the next header.
            allowed.set(LONGEST_TAR_HEADER);
        } else if entry.header().entry_type().is_dir() {
            // A read-only folder could not take the entries that follow.
            let path = folder.join(name.trim_start_matches('/').trim_end_matches('/'));
            if path.canonicalize()?.starts_with(folder.canonicalize()?) {
                fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            }
        }
    }
    Ok(())
}

fn outside(name: &str) -> Diagnostic {
    diagnostic!("the entry {name:?} would land outside the archive's folder")
        .hint("pack it with relative paths")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_of_too_many_entries_is_refused() -> Result<()> {
        // An entry named `.` is counted like any other, and costs no file to unpack.
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[0] = b'.';
        header.set_size(0);
        header.set_cksum();
        let folder = tempfile::tempdir()?;
        let unpack = |entries| {
            let total = Total { bytes: 0, entries: MOST_ENTRIES - 3 };
            untar(&header.as_bytes().repeat(entries)[..], folder.path(), total)
        };
        unpack(3)?;
        assert!(unpack(4).is_err_and(|error| error.to_string().contains("1000000 files")));
        Ok(())
    }
}
