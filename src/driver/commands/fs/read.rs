//! Commands that read files: `-cat`, `-text`, `-head`, `-tail` and `-getmerge`.

use anyhow::{Result, ensure};
use std::io::{BufRead, BufReader};

use super::item::{IS_FOLDER, Item};
use super::shell::Shell;
use crate::driver::format::codec::Codec;
use crate::driver::format::sequence;

/// How much `-head` and `-tail` show.
const HEAD_SIZE: u64 = 1024;
const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

pub fn cat(shell: &mut Shell, words: &[String]) -> Result<()> {
    shell.each_match(words, |shell, item| shell.copy_out(item, &mut *item.open()?, u64::MAX))
}

pub fn head(shell: &mut Shell, words: &[String]) -> Result<()> {
    let item = Item::named(&shell.stores, &words[0])?;
    let mut reader = item.name_in_error(item.file()?.open(0..HEAD_SIZE.min(item.length())))?;
    shell.copy_out(&item, &mut *reader, HEAD_SIZE)
}

pub fn tail(shell: &mut Shell, words: &[String]) -> Result<()> {
    let item = Item::named(&shell.stores, &words[0])?;
    let range = item.length().saturating_sub(HEAD_SIZE)..item.length();
    shell.copy_out(&item, &mut *item.name_in_error(item.file()?.open(range))?, u64::MAX)
}

/// Unlike a job, this knows gzip and SequenceFiles by their contents.
pub fn text(shell: &mut Shell, words: &[String]) -> Result<()> {
    shell.each_match(words, |shell, item| {
        let mut stored = BufReader::new(item.open()?);
        let is_gzip = item.name_in_error(stored.fill_buf())?.starts_with(GZIP_MAGIC);
        match is_gzip.then_some(Codec::Gzip).or(Codec::of_file(item.location.path())) {
            _ if item.length() == 0 => shell.copy_out_decoded(item, stored),
            _ if sequence::has_magic(&item.file()?)? => print_records(shell, item),
            Some(codec) => shell.copy_out_decoded(item, item.name_in_error(codec.reader(stored))?),
            None => shell.copy_out_decoded(item, stored),
        }
    })
}

fn print_records(shell: &mut Shell, item: &Item) -> Result<()> {
    let file = item.file()?;
    let reader = sequence::Reader::open(&file)?;
    let types = reader.types;
    reader.read(0..item.length(), |_, key, value| {
        shell.print(format_args!("{}\t{}", types.key.string(key)?, types.value.string(value)?))
    })
}

pub fn getmerge(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (sources, target) = words.split_at(words.len() - 1);
    let target = Item::named(&shell.stores.with_local_default(), &target[0])?;
    ensure!(!target.is_folder(), target.error(IS_FOLDER));
    let mut files = Vec::new();
    shell.each_match(sources, |_, source| {
        source.status()?;
        files.extend(source.contents()?.into_iter().filter(|item| !item.is_folder()));
        Ok(())
    })?;
    if shell.errors > 0 {
        return Ok(());
    }
    files.retain(|file| file.length() > 0 || !shell.has("skip-empty-file"));
    let ending = if shell.has("nl") { "\n" } else { "" };
    target.make_parent()?;
    target.write_whole(true, |out| {
        files.iter().try_for_each(|file| {
            target.name_in_error(out.copy_from(&mut *file.open()?))?;
            target.name_in_error(out.write_all(ending.as_bytes()))
        })
    })
}
