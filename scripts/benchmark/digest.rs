//! `digest FILE...` sums up lines, so that gigabytes of output can be compared in one pass.
//!
//! A line's trailing tab is left out, since Hadoop writes one after a key that has no value.

use std::fs::File;
use std::io::{self, BufRead, BufReader};

#[derive(Default)]
struct Digest {
    lines: u64,
    /// The same for the same lines in any order.
    content: u64,
    /// The same only for the same lines in the same order.
    order: u64,
    /// Lines whose key sorts before that of the previous line in their file.
    descents: u64,
}

fn mix(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

fn hash(line: &[u8]) -> u64 {
    let (words, rest) = line.as_chunks();
    let last = rest.iter().fold(0, |word, &b| word << 8 | u64::from(b));
    let words = words.iter().map(|&word| u64::from_le_bytes(word));
    words.chain([last]).fold(mix(0, line.len() as u64), mix)
}

impl Digest {
    fn add_file(&mut self, path: &str) -> io::Result<()> {
        let mut reader = BufReader::with_capacity(1 << 18, File::open(path)?);
        let (mut buffer, mut previous_key) = (Vec::new(), Vec::new());
        while reader.read_until(b'\n', &mut buffer)? > 0 {
            let line = buffer.strip_suffix(b"\n").unwrap_or(&buffer);
            let line = line.strip_suffix(b"\t").unwrap_or(line);
            let key = line.split(|&byte| byte == b'\t').next().unwrap_or(line);
            let hash = hash(line);
            self.lines += 1;
            self.content = self.content.wrapping_add(hash);
            self.order = mix(self.order, hash);
            self.descents += u64::from(key < &previous_key[..]);
            key.clone_into(&mut previous_key);
            buffer.clear();
        }
        Ok(())
    }
}

fn main() -> io::Result<()> {
    let mut digest = Digest::default();
    for path in std::env::args().skip(1) {
        digest.add_file(&path)?;
    }
    println!("lines\t{}\ncontent\t{}", digest.lines, digest.content);
    println!("order\t{}\ndescents\t{}", digest.order, digest.descents);
    Ok(())
}
