//! Gives the bundled mappers the head and the tail of a remote input file.
//!
//! On a cluster they fetch these with Hadoop's client. Here the driver has the credentials and a
//! task may have no client, so the driver copies them into a local folder, once for each file.

use std::collections::HashMap;
use std::fs;
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail};

use super::spec::{JobSpec, Stage};
use crate::driver::base::threads;
use crate::driver::format::codec::Codec;
use crate::driver::format::input::Split;
use crate::driver::format::sequence;
use crate::driver::storage::Entry;
use crate::driver::task::bundled::HEAD_READERS;
use crate::file_ends::{FOLDER, HEAD, HEAD_SIZE, IS_WHOLE, LENGTH, TAIL, TAIL_SIZE};

/// One file's folder, and whether it has been filled.
type Copy = (PathBuf, Mutex<bool>);

pub struct FileEnds<'a> {
    spec: &'a JobSpec,
    is_wanted: bool,
    /// By the file's URI.
    copies: Mutex<HashMap<String, Arc<Copy>>>,
}

impl<'a> FileEnds<'a> {
    pub fn new(spec: &'a JobSpec) -> Self {
        let is_wanted = match &spec.stages.mapper {
            Stage::Command(command, _) => HEAD_READERS.iter().any(|name| command.mentions(name)),
            Stage::Class(_) => false,
        };
        Self { spec, is_wanted, copies: Mutex::default() }
    }

    /// The property that the mapper of `split` needs, if any. It describes the file of the first
    /// piece, as the task's other properties do.
    pub fn property(
        &self,
        split: &Split,
        workspace: &Path,
    ) -> Result<Option<(&'static str, String)>> {
        let piece = &split.pieces[0];
        let file = &*piece.file;
        if !self.is_wanted || file.location.is_local() {
            return Ok(None);
        }
        // A job of many small files would otherwise fetch each of them twice.
        if split.pieces.len() == 1 && piece.length == file.status.length {
            return Ok(Some((IS_WHOLE, "true".into())));
        }
        let (folder, is_filled) = &*self.copy_of(file, workspace);
        let mut is_filled = is_filled.lock().unwrap_or_else(PoisonError::into_inner);
        if !*is_filled {
            let is_sequence = self.spec.input.is_sequence(piece)?;
            fill(folder, file, is_sequence)
                .with_context(|| format!("cannot copy the head and tail of {}", file.location))?;
            *is_filled = true;
        }
        Ok(Some((FOLDER, folder.display().to_string())))
    }

    fn copy_of(&self, file: &Entry, workspace: &Path) -> Arc<Copy> {
        let mut copies = self.copies.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = workspace.join(format!("file-ends-{}", copies.len()));
        let copy = copies.entry(file.location.uri());
        copy.or_insert_with(|| Arc::new((folder, Mutex::new(false)))).clone()
    }
}

fn fill(folder: &Path, file: &Entry, is_sequence: bool) -> Result<()> {
    fs::create_dir_all(folder)?;
    let head = match Codec::of_file(file.location.path()) {
        _ if is_sequence => first_records(file)?,
        Some(codec) => {
            let stored = BufReader::new(file.open(0..HEAD_SIZE.min(file.status.length))?);
            read_up_to(codec.reader(stored)?, HEAD_SIZE)?
        }
        None => {
            // A file that has grown since the splits were planned is taken to end where it did then.
            let length = file.status.length;
            let start = length.saturating_sub(TAIL_SIZE);
            fs::write(folder.join(LENGTH), length.to_string())?;
            // Every map waits for both ends, so they are fetched side by side.
            std::thread::scope(|scope| {
                let fetch_tail = || read_up_to(file.open(start..length)?, length - start);
                let (tail, head) = (threads::spawn_in(scope, fetch_tail)?, file.head(HEAD_SIZE));
                fs::write(folder.join(TAIL), threads::outcome(tail.join())?)?;
                anyhow::Ok(head?)
            })?
        }
    };
    Ok(fs::write(folder.join(HEAD), head)?)
}

fn read_up_to(reader: impl Read, most: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(most).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The first records of a SequenceFile, as `hadoop fs -text` prints them.
fn first_records(file: &Entry) -> Result<Vec<u8>> {
    let (reader, mut text) = (sequence::Reader::open(file)?, Vec::new());
    let types = reader.types;
    let is_full = |text: &[u8]| text.len() as u64 >= HEAD_SIZE;
    let read = reader.read(0..HEAD_SIZE.min(file.status.length), |_, key, value| {
        writeln!(text, "{}\t{}", types.key.string(key)?, types.value.string(value)?)?;
        if is_full(&text) {
            bail!("the head is complete");
        }
        Ok(())
    });
    if is_full(&text) { Ok(text) } else { read.map(|()| text) }
}
