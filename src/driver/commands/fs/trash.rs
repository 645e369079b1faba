//! Moves what `-rm` removes from real storage to the user's trash (`TrashPolicyDefault`).

use std::io::ErrorKind;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};

use super::item::Item;
use crate::driver::base::console;
use crate::driver::base::diagnostic::Diagnostic;
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage::Location;
use crate::properties::TRASH_INTERVAL;

/// Returns false if the item is to be deleted instead: the trash is off, or holds the item already.
pub fn take(item: &Item, conf: &Conf) -> Result<bool> {
    let location = &item.location;
    if location.local_path().is_some() || !is_on(location, conf)? {
        return Ok(false);
    }
    let trash = location.resolve(".Trash")?;
    if location.starts_with(&trash) {
        return Ok(false);
    }
    let target = move_into(&trash, location).map_err(|error| {
        Diagnostic::of(&error)
            .context(format_args!("Failed to move to trash: {location}"))
            .hint("to delete it for good, use -skipTrash")
    })?;
    console::bare(format_args!("Moved: '{location}' to trash at: {target}"));
    Ok(true)
}

/// The server's setting counts first, and then the client's.
fn is_on(location: &Location, conf: &Conf) -> Result<bool> {
    let minutes = conf.text(TRASH_INTERVAL)?;
    let minutes: f64 = minutes.trim().parse().with_context(|| {
        format!("{TRASH_INTERVAL} should be a number of minutes, and is {minutes:?}")
    })?;
    Ok(minutes > 0.0 || location.store().has_own_trash_interval()?)
}

fn move_into(trash: &Location, source: &Location) -> Result<Location> {
    ensure!(!trash.starts_with(source), "it contains the trash");
    let store = trash.store();
    if trash.status()?.is_none() {
        store.make_folders(trash.path())?;
        if store.has_hdfs_names() {
            store.set_mode(trash.path(), 0o700)?;
        }
    }
    let mut folder = trash.join("Current")?;
    for name in source.path().parent().into_iter().flatten().skip(1) {
        folder = free_name(folder.join(name)?, true)?;
    }
    store.make_folders(folder.path())?;
    loop {
        let target = free_name(folder.join(source.name())?, false)?;
        match store.rename(source.path(), target.path()) {
            Ok(()) => return Ok(target),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => bail!(error),
        }
    }
}

/// Where something that was removed earlier is in the way, Hadoop adds the time to the name.
fn free_name(wanted: Location, may_be_folder: bool) -> Result<Location> {
    if wanted.status()?.is_none_or(|status| may_be_folder && status.is_folder()) {
        return Ok(wanted);
    }
    let millis = SystemTime::UNIX_EPOCH.elapsed()?.as_millis();
    wanted.join(format!("{}{millis}", wanted.path().display()))
}
