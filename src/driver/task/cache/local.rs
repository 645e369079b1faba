//! With `-jt local`, tasks run in the user's folder, so shipped files are linked in there.

use std::fs::{
    File, {self},
};
use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Result, ensure};

use super::watched::Watched;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::supervisor::{Lease, Supervisor};

/// Makes `link` lead to the contents of `copy` until the job ends. A user's file of that name
/// stays, and another job's link is shared if it leads to the same contents.
pub fn lend(link: &Path, copy: &Path, supervisor: &Supervisor) -> Result<()> {
    let (mut copy, mut is_leased) = (copy.to_owned(), false);
    loop {
        supervisor.check()?;
        let target = link.read_link().unwrap_or_default();
        if let Some(folder) = Lease::folder_of(&target) {
            if share(link, &target, folder, supervisor)? {
                ensure!(
                    are_equal(&target, &copy, supervisor)?,
                    diagnostic!(
                        "another job that is running in this folder ships other contents under \
                         that name"
                    )
                    .hint("wait for that job, or ship this file under another name with PATH#NAME")
                );
                return Ok(());
            }
        } else if link.symlink_metadata().is_ok() && link.read_link().unwrap_or_default() == target
        {
            ensure!(
                !link.is_file() || are_equal(&link.canonicalize()?, &copy, supervisor)?,
                diagnostic!("the file that is there would hide the shipped file of that name")
                    .hint("move it, or ship that as PATH#NAME")
            );
            return Ok(());
        } else {
            if !is_leased {
                (copy, is_leased) = (supervisor.lease(link, &copy)?, true);
            }
            match symlink(&copy, link) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return Ok(made?),
            }
        }
    }
}

/// Joins the users of another job's link, unless that job has just ended or died long ago.
fn share(link: &Path, target: &Path, folder: &Path, supervisor: &Supervisor) -> Result<bool> {
    Lease::remove_if_unused(folder);
    let is_unchanged = || link.read_link().is_ok_and(|now| now == target);
    match supervisor.join_lease(folder) {
        Ok(()) => Ok(is_unchanged()),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            // The link dangles, as after a restart that emptied the temporary folder.
            match is_unchanged().then(|| fs::remove_file(link)) {
                Some(Err(error)) if error.kind() != ErrorKind::NotFound => Err(error.into()),
                _ => Ok(false),
            }
        }
        Err(error) => Err(anyhow::anyhow!(
            diagnostic!("another job has linked that name to {}: {error}", target.display())
                .hint("run this job in another folder")
        )),
    }
}

/// Whether two files or folders have the same contents. Links are not followed.
fn are_equal(a: &Path, b: &Path, supervisor: &Supervisor) -> Result<bool> {
    let (of_a, of_b) = (a.symlink_metadata()?, b.symlink_metadata()?);
    if of_a.file_type() != of_b.file_type() {
        return Ok(false);
    } else if of_a.is_file() {
        return Ok(of_a.len() == of_b.len() && have_equal_bytes(a, b, supervisor)?);
    } else if !of_a.is_dir() {
        return Ok(a.read_link().ok() == b.read_link().ok());
    }
    for entry in a.read_dir()? {
        let name = entry?.file_name();
        // Python writes its caches into the folders of the job that is already running.
        if name != "__pycache__" && b.join(&name).symlink_metadata().is_err() {
            return Ok(false);
        }
    }
    for entry in b.read_dir()? {
        let name = entry?.file_name();
        let (a, b) = (a.join(&name), b.join(&name));
        if name != "__pycache__"
            && (a.symlink_metadata().is_err() || !are_equal(&a, &b, supervisor)?)
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn have_equal_bytes(a: &Path, b: &Path, supervisor: &Supervisor) -> Result<bool> {
    let (mut a, mut b) = (Watched::open(a, supervisor)?, BufReader::new(File::open(b)?));
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}
