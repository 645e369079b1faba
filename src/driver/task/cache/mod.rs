//! Shipped files and archives. Tasks get links to private copies, so whatever a task does,
//! the user's own files stay as they are.

mod local;
mod unpack;
mod watched;

use std::fs::{
    File, {self},
};
use std::io::{
    Read, {self},
};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::process::Command;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::supervisor::Supervisor;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage::paths::{DEFAULT_FS, FileSystem};
use crate::driver::task::bundled::{BUNDLED, bundled_task};

const READ_AND_RUN: u32 = 0o555;
/// A copy looks for a signal after this many bytes.
const COPY_STEP: u64 = 16 << 20;

pub struct Shipment {
    pub source: PathBuf,
    system: FileSystem,
    /// Its name in a task's folder.
    pub name: String,
    is_archive: bool,
}

/// What the job ships, checked as Hadoop checks it at submission.
pub fn shipments(arguments: &Arguments, conf: &Conf) -> Result<Vec<Shipment>> {
    // What Hadoop uploads is local unless it says otherwise. What is cached is on the cluster.
    let (mut all, default) = (Vec::new(), FileSystem::by_default(&conf.text(DEFAULT_FS)?));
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
            stage(
                Shipment::new(entry, FileSystem::Local, is_archive, 1)?,
                &mut staged,
                conf.notices(),
            )?;
        }
        all.append(&mut staged);
        for entry in arguments.all(cached).flat_map(|list| list.split(',')) {
            ensure!(
                entry.contains('#'),
                diagnostic!("-{cached} {entry} has no link name").hint("write PATH#NAME")
            );
            let shipment = Shipment::new(entry, default, is_archive, 2)?;
            ensure!(
                !all.iter().any(|other| other.name == shipment.name),
                "two shipped entries are both called {}",
                shipment.name
            );
            all.push(shipment);
        }
        for entry in conf
            .text(&format!("mapreduce.job.cache.{generic}"))?
            .split(',')
            .filter(|entry| !entry.is_empty())
        {
            all.push(Shipment::new(entry.trim(), default, is_archive, 2)?);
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
    let shown = shipment.source.display();
    let clashes = |other: &&Shipment| match (other.system, shipment.system) {
        (FileSystem::Local, FileSystem::Local) => {
            other.source.file_name() == shipment.source.file_name()
        }
        _ => other.source == shipment.source && other.name == shipment.name,
    };
    match staged.iter().find(clashes) {
        None => staged.push(shipment),
        Some(other) if other.source != shipment.source => {
            bail!(
                diagnostic!(
                    "{} and {shown} have one last name, and on Hadoop one would replace the other",
                    other.source.display()
                )
                .hint("rename one")
            );
        }
        Some(other) if other.name != shipment.name => {
            notices.warn(
                Topic::ShippedTwice,
                format!(
                    "{shown} is linked only as {}, as by Hadoop; ship a copy to have {} too",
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
    fn new(entry: &str, default: FileSystem, is_archive: bool, if_missing: u8) -> Result<Self> {
        ensure!(
            !entry.contains(' ') && !entry.contains("%20"),
            diagnostic!("cannot ship {entry:?}: Hadoop reads it as a URI, which has no spaces")
                .hint("rename it, or remove the space after the comma")
        );
        let (path, alias) = entry.split_once('#').unwrap_or((entry, ""));
        let (system, mut source) =
            default.resolve(path).with_context(|| format!("cannot ship {entry:?}"))?;
        if !source.exists() {
            let missing = || {
                diagnostic!("cannot ship {entry}: File {} does not exist", source.display())
                    .exit_code(if_missing)
            };
            source = bundled_task(path).ok_or_else(missing)?;
        }
        let name = if alias.is_empty() {
            source.file_name().unwrap_or_default().to_string_lossy().into_owned()
        } else {
            alias.to_owned()
        };
        ensure!(
            !name.contains('/') && !matches!(&*name, "" | "." | ".."),
            "cannot ship {entry}: {name:?} is not a plain file name"
        );
        Ok(Self { system, source, name, is_archive })
    }
}

/// The names in a task's folder, and what they point to.
pub struct Links(Vec<(String, PathBuf)>);

impl Links {
    /// Copies or unpacks each shipment under `workspace`. Each has a folder of its own, as in
    /// YARN's cache, so a script does not find its neighbours beside its real path.
    pub fn prepare<'a>(
        shipments: &[Shipment],
        commands: impl Iterator<Item = &'a Command>,
        workspace: &Path,
        supervisor: &Supervisor,
    ) -> Result<Self> {
        let mut links = Vec::new();
        for (index, shipment) in shipments.iter().enumerate() {
            let folder = workspace.join(format!("cache-{index}"));
            let target = folder.join(shipment.source.file_name().unwrap_or_default());
            fs::create_dir(&folder)?;
            let made = match unpack::Format::of(&shipment.source).filter(|_| shipment.is_archive) {
                Some(format) => format.unpack(&shipment.source, &target, supervisor),
                None => copy(shipment.system, &shipment.source, &target, workspace, supervisor),
            };
            unless_interrupted(made.and_then(|()| seal(&target, supervisor)), supervisor)
                .with_context(|| format!("cannot ship {}", shipment.source.display()))?;
            links.push((shipment.name.clone(), target));
        }
        for command in commands {
            let is_wanted =
                |task: &&str| command.mentions(task) && !links.iter().any(|(name, _)| name == task);
            let wanted: Vec<_> = BUNDLED.into_iter().filter(is_wanted).collect();
            links.extend(
                wanted.into_iter().filter_map(|task| Some((task.to_owned(), bundled_task(task)?))),
            );
        }
        Ok(Self(links))
    }

    pub fn make_in(&self, folder: &Path) -> Result<()> {
        Ok(self.0.iter().try_for_each(|(name, target)| symlink(target, folder.join(name)))?)
    }

    /// For `-jt local`: links in the user's folder while the job runs. What is there already stays.
    pub fn lend_to(&self, folder: &Path, supervisor: &Supervisor) -> Result<()> {
        for (name, target) in
            self.0.iter().filter(|(name, target)| bundled_task(name).as_ref() != Some(target))
        {
            let link = folder.join(name);
            unless_interrupted(local::lend(&link, target, supervisor), supervisor)
                .with_context(|| format!("cannot link {} for -jt local", link.display()))?;
        }
        Ok(())
    }
}

/// After a signal, that is the cause, whatever error the interrupted work gave.
fn unless_interrupted(result: Result<()>, supervisor: &Supervisor) -> Result<()> {
    supervisor.signal().map_or(result, |signal| {
        Err(diagnostic!("the driver received signal {signal}").exit_code(128 + signal).into())
    })
}

fn copy(
    system: FileSystem,
    source: &Path,
    target: &Path,
    workspace: &Path,
    supervisor: &Supervisor,
) -> Result<()> {
    supervisor.check()?;
    system.check(source)?;
    let facts = source.metadata().with_context(|| source.display().to_string())?;
    if facts.is_file() {
        return copy_file(source, target, supervisor).with_context(|| source.display().to_string());
    }
    ensure!(facts.is_dir(), "{} is neither a file nor a folder", source.display());
    ensure!(
        !workspace.starts_with(source),
        diagnostic!("it holds the temporary folder").hint("give --tmp-dir a folder outside it")
    );
    fs::create_dir(target)?;
    for child in system.children(source)? {
        copy(
            system,
            &child,
            &target.join(child.file_name().unwrap_or_default()),
            workspace,
            supervisor,
        )?;
    }
    Ok(())
}

/// The kernel still does the copying, since `io::copy` sees through `take`.
fn copy_file(source: &Path, target: &Path, supervisor: &Supervisor) -> Result<()> {
    let (source, mut target) = (File::open(source)?, File::create(target)?);
    while io::copy(&mut (&source).take(COPY_STEP), &mut target)? == COPY_STEP {
        supervisor.check()?;
    }
    Ok(())
}

/// Makes each file read-only and executable. A link is never followed.
fn seal(path: &Path, supervisor: &Supervisor) -> Result<()> {
    supervisor.check()?;
    let kind = path.symlink_metadata()?.file_type();
    if kind.is_file() {
        fs::set_permissions(path, fs::Permissions::from_mode(READ_AND_RUN))?;
    } else if kind.is_dir() {
        path.read_dir()?.try_for_each(|entry| seal(&entry?.path(), supervisor))?;
    }
    Ok(())
}
