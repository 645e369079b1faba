//! However a file is split, each record is read once.

use bstr::ByteSlice;
use std::sync::Arc;

use super::*;
use crate::driver::base::diagnostic::{Diagnostic, RetryPolicy};
use crate::driver::format::codec::{Codec, Compressor};
use crate::driver::storage::{Location, Origin};

/// What a mapper would read.
struct Mapper {
    stdin: Vec<u8>,
    takes_blocks: bool,
}

impl Sink for Mapper {
    fn put(&mut self, _: &[u8], line: &[u8]) -> Result<()> {
        self.send(&[line, b"\n"].concat(), None)
    }

    fn bare_lines(&mut self) -> Option<&mut dyn BareLines> {
        if self.takes_blocks { Some(self) } else { None }
    }
}

impl BareLines for Mapper {
    fn send(&mut self, lines: &[u8], _: Option<Origin>) -> Result<()> {
        self.stdin.extend_from_slice(lines);
        Ok(())
    }
}

fn read_in_pieces(
    delimiter: Option<&str>,
    name: &str,
    stored: &[u8],
    size: usize,
    takes_blocks: bool,
) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(name);
    std::fs::write(&path, stored)?;
    let file = Arc::new(Location::local(path)?.entry()?);
    let piece = |start: usize| Piece {
        file: file.clone(),
        start: start as u64,
        length: size.min(stored.len() - start) as u64,
    };
    let split = Split { pieces: (0..stored.len()).step_by(size).map(piece).collect(), order: 0 };
    let mut mapper = Mapper { stdin: Vec::new(), takes_blocks };
    let input = Input { delimiter: delimiter.map(Vec::from), ..Input::new(Format::Text) };
    let records = input.read(&split, &mut mapper, &|_| Ok(()))?;
    assert_eq!(records, count_lines(&mapper.stdin));
    Ok(mapper.stdin)
}

fn text(random: &mut fastrand::Rng, length: usize, alphabet: &[u8]) -> Vec<u8> {
    (0..length).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
}

fn as_lines(text: &[u8], ending: &str) -> Vec<u8> {
    let mut lines = text.replace(ending, "\n").replace("\r", "\n");
    lines.extend(lines.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
    lines
}

#[test]
fn any_split_size_gives_every_line_once() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(11);
    for round in 0..400 {
        // The long files cross the ends of the read buffer.
        let (length, size) = if round % 20 == 0 {
            (100_000, random.usize(9000..90_000))
        } else {
            (round % 40, random.usize(1..12))
        };
        let body = text(&mut random, length, b"aaab\r\n");
        let stored = [if random.bool() { BOM } else { b"" }, &body].concat();
        for takes_blocks in [true, false] {
            let got = read_in_pieces(None, "in", &stored, size, takes_blocks)?;
            assert_eq!(got.as_bstr(), as_lines(&body, "\r\n").as_bstr(), "split size {size}");
        }
    }
    Ok(())
}

#[test]
fn a_delimiter_gives_every_record_once_or_a_refusal() -> Result<()> {
    let (mut random, mut refusals) = (fastrand::Rng::with_seed(12), 0);
    for round in 0..900 {
        let delimiter = ["++", "+a+", "+a"][round % 3];
        let body = text(&mut random, round % 31, b"ab++");
        match read_in_pieces(Some(delimiter), "in", &body, random.usize(1..12), true) {
            Ok(got) => assert_eq!(got.as_bstr(), as_lines(&body, delimiter).as_bstr()),
            Err(error) => {
                assert!(
                    Diagnostic::of(&error).policy == RetryPolicy::AbortJob && delimiter != "+a"
                );
                refusals += 1;
            }
        }
    }
    assert!(refusals > 0);
    Ok(())
}

#[test]
fn bzip2_splits_give_every_line_once_and_never_pass_over_damage() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(13);
    let parts = [300, 0, 1, 900, 40, 2000].map(|length| text(&mut random, length, b"abcdefgh\r\n"));
    let mut compressor = Compressor::new(Codec::Bzip2);
    let stored =
        parts.iter().map(|part| compressor.compress(part)).collect::<Result<Vec<_>, _>>()?.concat();
    let want = as_lines(&parts.concat(), "\r\n");
    for size in [3, 50, 333, 1000, 10_000] {
        assert!(read_in_pieces(None, "in.bz2", &stored, size, true)? == want, "split size {size}");
        for _ in 0..10 {
            let mut damaged = stored.clone();
            damaged[random.usize(..stored.len())] ^= 0x10;
            let read = read_in_pieces(None, "in.bz2", &damaged, size, true);
            assert!(read.is_err() || read? == want, "split size {size}");
        }
    }
    Ok(())
}
