//! A file whose reads fail once the job is interrupted.

use std::fs::File;
use std::io::{
    BufReader, Read, Seek, SeekFrom, {self},
};
use std::path::Path;

use crate::driver::base::supervisor::Supervisor;

pub struct Watched<'a> {
    file: File,
    supervisor: &'a Supervisor,
}

impl<'a> Watched<'a> {
    pub fn open(path: &Path, supervisor: &'a Supervisor) -> io::Result<BufReader<Self>> {
        Ok(BufReader::new(Self { file: File::open(path)?, supervisor }))
    }
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.supervisor.check().map_err(io::Error::other)?;
        self.file.read(buffer)
    }
}

impl Seek for Watched<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.file.seek(position)
    }
}
