//! Shares the splits of two outputs among threads.

use std::cmp::Reverse;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};

use crate::driver::base::supervisor::Stopped;
use crate::driver::base::threads;
use crate::driver::commands::records;
use crate::driver::format::input::Split;
use crate::driver::shuffle::Check;

pub struct Queue<'a> {
    /// Each split with its side, longest first.
    splits: Vec<(usize, &'a Split)>,
    next: AtomicUsize,
    check: Check<'a>,
    /// The first error of any thread, which stops the others.
    failure: OnceLock<anyhow::Error>,
}

impl<'a> Queue<'a> {
    pub fn new(sides: [&'a [Split]; 2], check: Check<'a>) -> Self {
        let of_side = |side: usize| sides[side].iter().map(move |split| (side, split));
        let mut splits = Vec::from_iter(of_side(0).chain(of_side(1)));
        splits.sort_by_key(|(_, split)| Reverse(split.length()));
        Self { splits, next: AtomicUsize::new(0), check, failure: OnceLock::new() }
    }

    /// Runs `work` in up to `most` threads, and returns what each one gave.
    pub fn share<T: Send>(
        self,
        most: usize,
        work: impl Fn(&Self) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let results = std::thread::scope(|scope| {
            let worker = || Ok(self.keep_failure(threads::catch_panic(|| work(&self))));
            let start = |_| self.keep_failure(threads::spawn_in(scope, worker));
            let workers = Vec::from_iter((0..most.min(self.splits.len())).map_while(start));
            let join = |worker: std::thread::ScopedJoinHandle<_>| threads::outcome(worker.join());
            workers.into_iter().map(join).collect::<Result<Vec<_>>>()
        })?;
        self.failure.into_inner().map_or_else(|| Ok(results.into_iter().flatten().collect()), Err)
    }

    fn keep_failure<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failure.set(error)).ok()
    }

    /// Takes splits until none is left, and visits each of their records with its side.
    pub fn each_record(&self, mut visit: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let check = || {
            ensure!(self.failure.get().is_none(), Stopped);
            (self.check)()
        };
        while let Some(&(side, split)) = self.splits.get(self.next.fetch_add(1, Ordering::Relaxed))
        {
            check()?;
            records::read(split, &mut |record| visit(side, record), &check)?;
        }
        Ok(())
    }
}
