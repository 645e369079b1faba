//! Commands that read files: `-cat`, `-text`, `-head`, `-tail` and `-getmerge`.

use std::io::{
    BufRead, BufReader, Read, Seek, SeekFrom, Write, {self},
};

use anyhow::{Result, ensure};

use super::copy::write_whole;
use super::item::{IS_FOLDER, Item};
use super::shell::Shell;
use crate::driver::format::codec::Codec;
use crate::driver::format::sequence;
use crate::driver::storage::paths::FileSystem;

/// How much `-head` and `-tail` show.
const GLIMPSE: u64 = 1024;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

pub fn cat(shell: &mut Shell, words: &[String]) -> Result<()> {
    shell.each_match(words, |shell, item| shell.copy_out(item, item.open()?))
}

pub fn head(shell: &mut Shell, words: &[String]) -> Result<()> {
    let item = Item::named(shell.system, &words[0])?;
    shell.copy_out(&item, item.open()?.take(GLIMPSE))
}

pub fn tail(shell: &mut Shell, words: &[String]) -> Result<()> {
    let item = Item::named(shell.system, &words[0])?;
    let mut file = item.open()?;
    item.blame(file.seek(SeekFrom::Start(item.length().saturating_sub(GLIMPSE))))?;
    shell.copy_out(&item, file)
}

/// Unlike a job, this knows gzip and SequenceFiles by their contents.
pub fn text(shell: &mut Shell, words: &[String]) -> Result<()> {
    shell.each_match(words, |shell, item| {
        let mut stored = BufReader::new(item.open()?);
        let is_gzip = item.blame(stored.fill_buf())?.starts_with(GZIP_MAGIC);
        match is_gzip.then_some(Codec::Gzip).or(Codec::of_file(&item.path)) {
            _ if item.length() == 0 => shell.copy_out(item, stored),
            _ if sequence::has_magic(&item.path) => print_records(shell, item),
            Some(codec) => shell.copy_out(item, item.blame(codec.reader(stored))?),
            None => shell.copy_out(item, stored),
        }
    })
}

fn print_records(shell: &mut Shell, item: &Item) -> Result<()> {
    let reader = sequence::Reader::open(&item.path)?;
    let types = reader.types;
    reader.read(0..item.length(), |_, key, value| {
        shell.print(format_args!("{}\t{}", types.key.string(key)?, types.value.string(value)?))
    })
}

pub fn getmerge(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, target) = words.split_at(words.len() - 1);
    let target = Item::named(FileSystem::Local, &target[0])?;
    ensure!(!target.is_folder(), target.error(IS_FOLDER));
    let mut files = Vec::new();
    shell.each_match(sources, |_, source| {
        source.facts()?;
        files.extend(source.contents()?.into_iter().filter(|item| !item.is_folder()));
        Ok(())
    })?;
    if shell.errors > 0 {
        return Ok(());
    }
    files.retain(|file| file.length() > 0 || !shell.has("skip-empty-file"));
    let ending = if shell.has("nl") { "\n" } else { "" };
    target.make_parent()?;
    write_whole(&target, true, |out| {
        files.iter().try_for_each(|file| {
            target.blame(io::copy(&mut file.open()?, out))?;
            target.blame(out.write_all(ending.as_bytes()))
        })
    })
}
