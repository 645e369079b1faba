//! Unpacks an archive. No entry can land outside its folder.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::driver::format::codec::Codec;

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

    pub fn unpack(self, archive: &Path, folder: &Path) -> Result<()> {
        let file = BufReader::new(File::open(archive)?);
        fs::create_dir(folder)?;
        match self {
            Self::Zip => unzip(file, folder),
            Self::Tar => untar(file, folder),
            Self::TarGz => untar(Codec::Gzip.reader(file)?, folder),
        }
    }
}

/// Like Java, it makes no links, so there is none to write through.
fn unzip(file: BufReader<File>, folder: &Path) -> Result<()> {
    let mut archive = zip::ZipArchive::new(file)?;
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = entry.name()?.into_owned();
        let path = folder.join(entry.enclosed_name().with_context(|| outside(&name))?);
        if entry.is_dir() {
            fs::create_dir_all(&path)?;
        } else {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            io::copy(&mut entry, &mut File::create(&path)?)
                .with_context(|| format!("the entry {name:?}"))?;
        }
    }
    Ok(())
}

/// `unpack_in` also refuses to write through a link that leads outside.
fn untar(stream: impl Read, folder: &Path) -> Result<()> {
    for entry in tar::Archive::new(stream).entries()? {
        let mut entry = entry?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        ensure!(
            entry.unpack_in(folder).with_context(|| format!("the entry {name:?}"))?,
            outside(&name)
        );
        if entry.header().entry_type().is_dir() {
            // A read-only folder could not take the entries that follow.
            let path = folder.join(name.trim_start_matches('/').trim_end_matches('/'));
            if path.canonicalize()?.starts_with(folder.canonicalize()?) {
                fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            }
        }
    }
    Ok(())
}

fn outside(name: &str) -> String {
    format!(
        "the entry {name:?} would land outside the archive's folder\nhint: pack it with relative paths"
    )
}
