//! `wordcount-map`: counts words, combining in process.

use std::process::ExitCode;

use crate::avx2::Avx2;
use crate::jobs::common::program;
use crate::{Escaped, Result, Tally, Task, scan};

/// Text is counted in pieces that are small enough for their words to stay in the L1 cache.
const PIECE: usize = 4096;

const EXAMPLES: &str = "\
Examples:
  wordcount-map < book.txt | LC_ALL=C sort | sum-reduce
  streamrun -input book.txt -output out -mapper wordcount-map -reducer sum-reduce";

/// Counts the words of standard input, and writes `word<TAB>count`.
///
/// Words are split at ASCII white space. Counts are combined within bounded memory, so a
/// word may appear more than once: add them up with sum-reduce.
#[derive(clap::Parser)]
#[command(name = "wordcount-map", version, after_help = EXAMPLES)]
struct Arguments {
    /// Split as Java's line.split(" "): at spaces only, keeping all but trailing empty words
    #[arg(long)]
    java_split: bool,
}

pub fn main() -> ExitCode {
    program::main(
        |task, arguments: &Arguments| {
            if arguments.java_split { count_as_java(task) } else { count(task) }
        },
    )
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b'\t'..=b'\r' | b' ')
}

fn count(task: &mut Task) -> Result {
    let mut tally = Tally::new();
    let mut edges = Vec::new();
    while let Some(mut text) = task.input.next_block_by(|bytes| bytes.iter().rposition(is_space))? {
        while !text.is_empty() {
            let space = text.iter().skip(PIECE).position(is_space);
            let length = space.map_or(text.len(), |at| PIECE + at + 1);
            scan::with_wide_instructions(
                #[inline(always)]
                || {
                    find_edges(&text[..length], &mut edges);
                    tally.count_all(text, edges.as_chunks().0);
                },
            );
            if tally.is_full() {
                tally.drain_to(&mut task.output)?;
            }
            text = &text[length..];
        }
    }
    Ok(tally.drain_to(&mut task.output)?)
}

/// Finds where each word of `text` starts and ends, in turn.
#[inline(always)]
fn find_edges(text: &[u8], edges: &mut Vec<u32>) {
    let (mut space_before, avx2) = (1, Avx2::detect());
    scan::positions(
        text,
        b' ',
        edges,
        #[inline(always)]
        |lanes| {
            let lanes = lanes.using(avx2);
            let spaces = lanes.between(b'\t', b'\r') | lanes.equal(b' ');
            let changes = spaces ^ (spaces << 1 | space_before);
            space_before = spaces >> 63;
            changes
        },
    );
    if space_before == 0 {
        edges.push(text.len() as u32);
    }
}

fn count_as_java(task: &mut Task) -> Result {
    let mut tally = Tally::new();
    let mut emit = |word: &[u8], count| task.output.emit(Escaped(word), count);
    while let Some(line) = task.input.next_line()? {
        let kept = line.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1);
        if kept == 0 && !line.is_empty() {
            continue;
        }
        for word in line[..kept].split(|&byte| byte == b' ') {
            tally.add(word, 1);
            if tally.is_full() {
                tally.drain(&mut emit)?;
            }
        }
    }
    Ok(tally.drain(emit)?)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use bstr::ByteSlice;

    use super::*;
    use crate::testing::feed;

    fn sorted_output(input: &[u8], task: fn(&mut Task) -> Result) -> Vec<Vec<u8>> {
        let outcome = feed(input).run(task).unwrap();
        let mut lines: Vec<_> = outcome.output.lines().map(<[u8]>::to_vec).collect();
        lines.sort();
        lines
    }

    #[test]
    fn counts_agree_with_a_plain_split() {
        let mut random = fastrand::Rng::with_seed(4);
        for length in [0, 1, 63, 64, 65, 128, 4096, 4097, 40_000] {
            for rarity in [2, 8, 30, 9000] {
                let byte = |_| match random.u32(..rarity) {
                    0 => b" \t\n\r\x0B\x0C"[random.usize(..6)],
                    _ => b"ab\xA0"[random.usize(..3)],
                };
                let text: Vec<u8> = (0..length).map(byte).collect();
                let mut plain = BTreeMap::<&[u8], u32>::new();
                for word in text.split(is_space).filter(|word| !word.is_empty()) {
                    *plain.entry(word).or_default() += 1;
                }
                let line = |(word, n): (&[u8], u32)| [word, format!("\t{n}").as_bytes()].concat();
                assert_eq!(
                    sorted_output(&text, count),
                    Vec::from_iter(plain.into_iter().map(line))
                );
            }
        }
    }

    #[test]
    fn java_split_keeps_leading_and_inner_empty_words() {
        let lines = sorted_output(b"\n   \n a  b\tc \\ \n", count_as_java);
        assert_eq!(lines.join(&b'|').as_bstr(), "\t3|\\\\\t1|a\t1|b\\tc\t1");
    }
}
