//! What a job ships, from `-files`, `-archives` and the cache options.

use anyhow::{Context, Result, bail, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage::{Entry, Kind, Location, Status, Stores};
use crate::driver::task::bundled::bundled_task;
use crate::properties::{CACHE_ARCHIVES, CACHE_FILES};

pub struct Shipment {
    pub source: Entry,
    /// Its name in a task's folder.
    pub name: String,
    pub(super) is_archive: bool,
}

/// What the job ships, checked as Hadoop checks it at submission.
pub fn shipments(arguments: &Arguments, conf: &Conf, stores: &Stores) -> Result<Vec<Shipment>> {
    // What Hadoop uploads is local unless it says otherwise. What is cached is on the cluster.
    let (mut all, local) = (Vec::new(), stores.with_local_default());
    for (generic, streaming, cached, is_archive) in
        [("files", "file", "cacheFile", false), ("archives", "", "cacheArchive", true)]
    {
        let mut staged = Vec::new();
        for entry in arguments
            .first(generic)
            .into_iter()
            .chain(arguments.all(streaming))
            .flat_map(|list| list.split(','))
        {
            stage(Shipment::new(entry, &local, is_archive, 1)?, &mut staged, conf.notices())?;
        }
        all.append(&mut staged);
        for entry in arguments.all(cached).flat_map(|list| list.split(',')) {
            ensure!(
                entry.contains('#'),
                diagnostic!("-{cached} {entry} has no link name").hint("write PATH#NAME")
            );
            let shipment = Shipment::new(entry, stores, is_archive, 2)?;
            ensure!(
                !all.iter().any(|other| other.name == shipment.name),
                "two shipped entries are both called {}",
                shipment.name
            );
            all.push(shipment);
        }
        for entry in conf
            .text(if is_archive { CACHE_ARCHIVES } else { CACHE_FILES })?
            .split(',')
            .filter(|entry| !entry.is_empty())
        {
            all.push(Shipment::new(entry.trim(), stores, is_archive, 2)?);
        }
    }
    for (index, shipment) in all.iter().enumerate() {
        if all[..index].iter().any(|other| other.name == shipment.name) {
            bail!(
                diagnostic!(
                    "two shipped entries are both called {}, and only one would arrive",
                    shipment.name
                )
                .hint("rename one with PATH#NAME")
            );
        }
    }
    Ok(all)
}

/// Hadoop stages entries by their last names, whatever their aliases. Those on HDFS stay there.
fn stage(shipment: Shipment, staged: &mut Vec<Shipment>, notices: &Notices) -> Result<()> {
    let source = &shipment.source.location;
    let clashes = |other: &&Shipment| match &other.source.location {
        theirs if theirs.is_local() && source.is_local() => theirs.name() == source.name(),
        theirs => theirs == source && other.name == shipment.name,
    };
    match staged.iter().find(clashes) {
        None => staged.push(shipment),
        Some(other) if other.source.location != *source => {
            bail!(
                diagnostic!(
                    "{} and {source} have one last name, and on Hadoop one would replace the other",
                    other.source.location
                )
                .hint("rename one")
            );
        }
        Some(other) if other.name != shipment.name => {
            notices.warn(
                Topic::ShippedTwice,
                format!(
                    "{source} is linked only as {}, as by Hadoop; ship a copy to have {} too",
                    other.name, shipment.name
                ),
            );
        }
        Some(_) => {}
    }
    Ok(())
}

impl Shipment {
    /// `if_missing` is the exit code for an entry that does not exist.
    fn new(entry: &str, stores: &Stores, is_archive: bool, if_missing: u8) -> Result<Self> {
        ensure!(
            !entry.contains(' ') && !entry.contains("%20"),
            diagnostic!("cannot ship {entry:?}: Hadoop reads it as a URI, which has no spaces")
                .hint("rename it, or remove the space after the comma")
        );
        let (path, alias) = entry.split_once('#').unwrap_or((entry, ""));
        let cannot_ship = || format!("cannot ship {entry:?}");
        let location = stores.locate(path).with_context(cannot_ship)?;
        let source = match status_if_reachable(&location).with_context(cannot_ship)? {
            Some(status) => Entry { location, status },
            None => {
                let missing = diagnostic!("cannot ship {entry}: File {location} does not exist");
                Location::local(bundled_task(path).ok_or(missing.exit_code(if_missing))?)?
                    .entry()?
            }
        };
        let name = if alias.is_empty() {
            source.location.name().to_string_lossy().into_owned()
        } else {
            alias.to_owned()
        };
        ensure!(
            !name.contains('/') && !matches!(&*name, "" | "." | ".."),
            "cannot ship {entry}: {name:?} is not a plain file name"
        );
        Ok(Self { source, name, is_archive })
    }
}

/// Like Hadoop, this takes a local path that cannot be reached for one that does not exist.
fn status_if_reachable(location: &Location) -> Result<Option<Status>> {
    let status = match location.status() {
        Err(error) if error.raw_os_error().is_some() => None,
        status => status?.filter(|status| status.kind != Kind::BrokenLink),
    };
    status.as_ref().map_or(Ok(()), Status::check)?;
    Ok(status)
}
