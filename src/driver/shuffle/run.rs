//! Runs: items, partition after partition, in memory or in a spill file. A run is either sorted, or
//! is in memory and grouped by bucket.

use std::fs::File;
use std::io::{
    Write, {self},
};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::memory::Memory;
use super::splitters::Splitters;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::os;
use crate::driver::base::pages::WriteTimer;

/// When memory comes slowly, this much of a spill file is dropped from the page cache at a time.
const RELEASE_STEP: u64 = 64 << 20;

pub struct Run {
    pub storage: RunStorage,
    /// One segment for each partition that has items, in rising order.
    pub segments: Vec<Segment>,
    /// A run always has at least one item.
    pub items: usize,
    pub largest_item: usize,
    /// Some of the places where an item starts, in rising order. Every segment starts at one. A run
    /// that was made in buckets has none.
    pub landmarks: Vec<Landmark>,
    /// One piece for each bucket that has items, in rising order. A run without pieces is sorted.
    pub pieces: Vec<Piece>,
}

/// One bucket's items in a run.
#[derive(Clone, Copy)]
pub struct Piece {
    pub bucket: u32,
    pub end: u32,
    /// If it is not sorted, its items are in order of arrival.
    pub is_sorted: bool,
    /// The orders of all the bucket's items start with this many equal bytes.
    pub stem: u16,
}

impl Piece {
    pub fn new(splitters: &Splitters, bucket: u32, end: u32, is_sorted: bool) -> Self {
        Self { bucket, end, is_sorted, stem: splitters.stem(bucket).min(u16::MAX.into()) as u16 }
    }
}

/// The start of a stretch of items. Landmarks let a run be sampled and searched without a scan.
pub struct Landmark {
    pub offset: u64,
    /// Roughly how many bytes the stretch's records take, with each repeat counted.
    pub weight: u64,
}

/// One partition's items in a run.
#[derive(Clone)]
pub struct Segment {
    pub partition: u32,
    pub bytes: Range<u64>,
    /// The size that its records would have in Hadoop's own map output file.
    pub materialized: u64,
}

impl Run {
    pub fn segment(&self, partition: u32) -> Option<&Segment> {
        let found = self.segments.binary_search_by_key(&partition, |segment| segment.partition);
        found.ok().map(|index| &self.segments[index])
    }

    pub fn landmarks_in(&self, bytes: &Range<u64>) -> &[Landmark] {
        let index = |offset| self.landmarks.partition_point(|landmark| landmark.offset < offset);
        &self.landmarks[index(bytes.start)..index(bytes.end)]
    }

    pub fn length(&self) -> u64 {
        self.segments.last().map_or(0, |last| last.bytes.end)
    }

    /// The items of a run in memory. A run on disk has none here.
    pub fn memory(&self) -> &[u8] {
        match &self.storage {
            RunStorage::Memory(memory) => memory.bytes(),
            RunStorage::Disk(_) => &[],
        }
    }

    pub fn resident_bytes(&self) -> usize {
        match &self.storage {
            RunStorage::Memory(memory) => {
                memory.bytes().len()
                    + size_of_val(&self.segments[..])
                    + size_of_val(&self.landmarks[..])
                    + size_of_val(&self.pieces[..])
                    + size_of::<Self>()
            }
            RunStorage::Disk(_) => 0,
        }
    }
}

pub enum RunStorage {
    Memory(Memory),
    Disk(Extent),
}

/// The spill files. They have no names, so they vanish however the driver ends. There is one for
/// each thread, because the kernel serializes writes to one file.
pub struct SpillFiles {
    folder: PathBuf,
    files: Vec<OnceLock<Arc<SpillFile>>>,
    next: AtomicUsize,
}

struct SpillFile {
    file: File,
    length: AtomicU64,
    folder: PathBuf,
    /// Past this length, the kernel is writing the spills to disk in any case.
    written_back_from: u64,
    /// The bytes before this offset have been dropped from the page cache.
    released: AtomicU64,
}

impl SpillFile {
    /// Frees the oldest pages, if they are on the disk already.
    fn release_oldest(&self) {
        let on_disk = self.length.load(Ordering::Relaxed).saturating_sub(self.written_back_from);
        let next = |start| Some(start + RELEASE_STEP).filter(|&end| end <= on_disk);
        if let Ok(start) = self.released.try_update(Ordering::Relaxed, Ordering::Relaxed, next) {
            os::release_cache(&self.file, start, RELEASE_STEP);
        }
    }
}

impl SpillFiles {
    pub fn new(folder: PathBuf, threads: usize) -> Self {
        Self {
            folder,
            files: (0..threads).map(|_| OnceLock::new()).collect(),
            next: AtomicUsize::new(0),
        }
    }

    pub fn allocate(&self, length: u64) -> Result<Extent> {
        let slot = &self.files[self.next.fetch_add(1, Ordering::Relaxed) % self.files.len()];
        let file = match slot.get() {
            Some(file) => file,
            None => {
                let file = tempfile::tempfile_in(&self.folder)
                    .map_err(|error| spill_failed(&self.folder, &error))?;
                slot.get_or_init(|| {
                    Arc::new(SpillFile {
                        file,
                        length: AtomicU64::new(0),
                        released: AtomicU64::new(0),
                        folder: self.folder.clone(),
                        written_back_from: os::memory().unwrap_or(u64::MAX)
                            / 10
                            / self.files.len() as u64,
                    })
                })
            }
        };
        let start = file.length.fetch_add(length, Ordering::Relaxed);
        os::reserve_disk(&file.file, start, length);
        Ok(Extent { file: file.clone(), start, length })
    }
}

/// A run's part of a spill file.
pub struct Extent {
    file: Arc<SpillFile>,
    start: u64,
    length: u64,
}

impl Extent {
    pub fn writer(&self) -> impl Write {
        ExtentWriter { file: &self.file, offset: self.start, timer: WriteTimer::default() }
    }

    pub fn failed(&self, error: &io::Error) -> anyhow::Error {
        spill_failed(&self.file.folder, error)
    }

    pub fn read_at(&self, bytes: &mut [u8], offset: u64) -> Result<()> {
        let read = self.file.file.read_exact_at(bytes, self.start + offset);
        read.map_err(|error| self.failed(&error))
    }

    /// Drops what has been read from the page cache, so that the job's output does not evict other
    /// files. The bytes stay on disk for another attempt.
    pub fn release_cache(&self, read: Range<u64>) {
        if self.file.length.load(Ordering::Relaxed) > self.file.written_back_from {
            os::release_cache(&self.file.file, self.start + read.start, read.end - read.start);
        }
    }

    /// Frees the extent's disk space now, instead of at the end of the job.
    pub fn release(&self) {
        os::release_disk(&self.file.file, self.start, self.length);
    }
}

struct ExtentWriter<'a> {
    file: &'a SpillFile,
    offset: u64,
    timer: WriteTimer,
}

impl Write for ExtentWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (count, is_slow) = self.timer.time(|| self.file.file.write_at(bytes, self.offset))?;
        self.offset += count as u64;
        if is_slow {
            self.file.release_oldest();
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A failed spill aborts the job. It must not count as a task failure, which the job might
/// tolerate.
fn spill_failed(folder: &std::path::Path, error: &io::Error) -> anyhow::Error {
    diagnostic!("cannot spill to {}: {error}", folder.display())
        .hint("give --tmp-dir a folder with room for the map output, or raise --memory")
        .abort_job()
        .into()
}
