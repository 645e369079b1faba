//! Runs one attempt as several processes under `--spread`, each over a portion of its input.
//!
//! The first process writes straight to the part. Each of the others has a thread, a folder and a
//! spool of its own, and its spool is added to the part in turn. When one process fails, the others
//! get no more input, and the attempt fails as a whole.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use anyhow::{Context, Result, bail, ensure};

use super::attempt::{Attempt, Flow};
use super::context::ProgressFn;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::supervisor::Stopped;
use crate::driver::base::threads;
use crate::driver::format::record::{Sink, Spool};
use crate::driver::storage::{Stores, move_files};

/// Runs a stage over one portion, and puts its output into a sink.
pub type RunPortion<'a, P> =
    &'a (dyn Fn(&mut Attempt, &P, &mut dyn Sink, ProgressFn) -> Result<Flow> + Sync);

/// What the processes of one attempt share.
struct Team<'a, P> {
    portions: &'a [P],
    run: RunPortion<'a, P>,
    progress: ProgressFn<'a>,
    /// The bits of each process's progress.
    shares: Vec<AtomicU64>,
    has_failed: AtomicBool,
}

impl<P: Sync> Team<'_, P> {
    fn run(&self, attempt: &mut Attempt, index: usize, sink: &mut dyn Sink) -> Result<Flow> {
        let progress = |share: f64| {
            ensure!(!self.has_failed.load(Relaxed), Stopped);
            self.shares[index].store(share.to_bits(), Relaxed);
            let shares = self.shares.iter().map(|share| f64::from_bits(share.load(Relaxed)));
            (self.progress)(shares.sum::<f64>() / self.shares.len() as f64)
        };
        (self.run)(attempt, &self.portions[index], sink, &progress)
    }

    fn stop_on_error<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        threads::catch_panic(work).inspect_err(|_| self.has_failed.store(true, Relaxed))
    }
}

impl Attempt<'_> {
    /// Runs each of `portions` in a process of its own, and puts their output into `sink` in order.
    pub fn run_portions<P: Sync>(
        &mut self,
        portions: &[P],
        run: RunPortion<P>,
        sink: &mut dyn Sink,
        progress: ProgressFn,
    ) -> Result<Flow> {
        if let [whole] = portions {
            return run(self, whole, sink, progress);
        }
        let shares = portions.iter().map(|_| AtomicU64::new(0)).collect();
        let team = &Team { portions, run, progress, shares, has_failed: AtomicBool::new(false) };
        let job = self.job;
        std::thread::scope(|scope| {
            let start = |index| {
                let mut other = self.another_process(index);
                threads::spawn_in(scope, move || {
                    let result = team.stop_on_error(|| {
                        let mut spool = Spool::new(job.workspace)?;
                        fs::create_dir_all(other.side_folder()?)?;
                        Ok((team.run(&mut other, index, &mut spool)?, spool))
                    });
                    Ok((other, result))
                })
            };
            let others: Vec<_> = team.stop_on_error(|| (1..portions.len()).map(start).collect())?;
            let mut joined = team.stop_on_error(|| team.run(self, 0, sink));
            let mut side_folders = Vec::new();
            for thread in others {
                let (other, result) = threads::outcome(thread.join())?;
                side_folders.push(other.side_folder());
                // The log must end with that of the process whose failure is reported.
                let is_unexplained = joined.as_ref().is_err_and(|error| error.is::<Stopped>());
                let keeps_log = joined.is_ok() || is_unexplained;
                self.absorb(other, keeps_log);
                joined = match (joined, result) {
                    (Ok(flow), Ok((more, spool))) => team.stop_on_error(|| {
                        spool.replay(sink, || job.supervisor.check())?;
                        Ok((flow.0 + more.0, flow.1 + more.1))
                    }),
                    (_, Err(error)) if keeps_log => Err(error),
                    (earlier, _) => earlier,
                };
            }
            let (flow, own) = (joined?, self.side_folder()?);
            side_folders.into_iter().try_for_each(|folder| move_side_files(&folder?, &own))?;
            Ok(flow)
        })
    }

    fn side_folder(&self) -> Result<PathBuf> {
        let (spec, uri) = (self.job.spec, self.side_folder_uri());
        let location = Stores::new(&spec.run_options.storage, &spec.conf)?.locate(&uri)?;
        location.local_path().with_context(|| format!("{uri} is not on this machine"))
    }
}

/// Moves a process's side files to the attempt's folder, and removes the folder that held them.
fn move_side_files(from: &Path, into: &Path) -> Result<()> {
    move_files(from, into, &|source, _| {
        bail!(
            diagnostic!(
                "under --spread, two processes of one task wrote a side file called {:?}",
                source.file_name().unwrap_or_default()
            )
            .hint("leave out --spread")
            .abort_job()
        )
    })?;
    Ok(fs::remove_dir_all(from)?)
}
