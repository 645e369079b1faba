//! The driver's end of a child's standard input.

use std::fs::File;
use std::io::{PipeWriter, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use anyhow::Result;

use super::supervisor::Stopped;
use crate::driver::os;

/// Splicing less than this would leave most of the pipe's slots nearly empty.
const LEAST_SPLICE: usize = 16 << 10;

/// Shared by the thread that feeds the child and the one that watches it.
#[derive(Default)]
pub struct Feeding {
    pub written: AtomicU64,
    /// Set by the watcher, to end the feed.
    pub abandoned: AtomicBool,
}

pub struct Stdin<'a> {
    pub(super) pipe: PipeWriter,
    pub(super) feeding: &'a Feeding,
}

impl Stdin<'_> {
    /// `origin` is a file and an offset at which the same bytes stand, so that the child can
    /// read them straight from the page cache.
    pub fn write(&mut self, bytes: &[u8], origin: Option<(&File, u64)>) -> Result<()> {
        if self.feeding.abandoned.load(Ordering::Relaxed) {
            return Err(Stopped.into());
        }
        let mut sent = 0;
        while let Some((file, offset)) =
            origin.filter(|_| sent < bytes.len() && bytes.len() >= LEAST_SPLICE)
        {
            match os::splice(file, offset + sent as u64, bytes.len() - sent, self.pipe.as_fd()) {
                0 => break,
                count => sent += count,
            }
        }
        self.pipe.write_all(&bytes[sent..])?;
        self.feeding.written.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        Ok(())
    }
}
