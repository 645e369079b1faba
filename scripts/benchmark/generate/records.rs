//! Records to sort, and words to count.

use std::collections::HashSet;
use std::io::Write;

use crate::{Random, Rows};

/// In byte order, so that keys sort as the numbers they spell.
const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const KEY_LENGTH: usize = 10;
pub const KEYS: u64 = (DIGITS.len() as u64).pow(KEY_LENGTH as u32);
pub const RECORD_LENGTH: usize = 100;

/// `key<TAB>value` records. `key` is given the record's index and returns a number below `KEYS`.
pub fn records(random: &mut Random, key: impl Fn(&mut Random, u64) -> u64 + 'static) -> Rows {
    const VALUE_LENGTH: usize = RECORD_LENGTH - KEY_LENGTH - 2;
    let pool: Vec<u8> = (0..1 << 20).map(|_| random.any(DIGITS)).collect();
    let mut index = 0;
    Box::new(move |random, out| {
        let mut number = key(random, index);
        index += 1;
        let mut spelled = [0; KEY_LENGTH];
        for digit in spelled.iter_mut().rev() {
            *digit = DIGITS[(number % DIGITS.len() as u64) as usize];
            number /= DIGITS.len() as u64;
        }
        out.extend_from_slice(&spelled);
        out.push(b'\t');
        // Two slices, so that values under one key hardly ever repeat.
        for _ in 0..2 {
            let start = random.below((pool.len() - VALUE_LENGTH) as u64) as usize;
            out.extend_from_slice(&pool[start..][..VALUE_LENGTH / 2]);
        }
        out.push(b'\n');
    })
}

pub fn one_heavy_key(random: &mut Random, _index: u64) -> u64 {
    match random.below(10) {
        0 => random.below(KEYS),
        _ => KEYS / 3,
    }
}

/// One of a million URLs and a number of one to nine digits: 58 bytes on average.
pub fn url(random: &mut Random, out: &mut Vec<u8>) {
    let mut page = Random(random.below(1_000_000));
    let language = page.any(&["de", "en", "es", "fr", "hi", "ja", "pt", "zh"]);
    let id = page.below(10_000_000);
    let number = random.zipf(999_999_999);
    put!(out, "https://www.example.com/products/catalog/");
    put!(out, "{language}/{id:07}\t{number}\n");
}

/// Distinct words, commonest first. As in prose, rare words are longer: up to 17 letters.
pub fn vocabulary(random: &mut Random) -> Vec<String> {
    const LETTERS: &[u8] = b"eeeeetttaaaooiiinnnssshhrrrddllcumwfgypbvkjxqz";
    let mut seen = HashSet::new();
    let mut words = Vec::new();
    while words.len() < 300_000 {
        let rarity = u64::from((words.len() + 2).ilog2());
        let length = 1 + rarity / 6 + random.below(2 + rarity / 3) + random.below(1 + rarity / 3);
        let word: String = (0..length).map(|_| random.any(LETTERS) as char).collect();
        if seen.insert(word.clone()) {
            words.push(word);
        }
    }
    words
}

pub fn text(words: Vec<String>) -> Rows {
    Box::new(move |random, out| {
        for left in (0..6 + random.below(10)).rev() {
            out.extend_from_slice(random.popular(&words).as_bytes());
            out.push(if left == 0 { b'\n' } else { b' ' });
        }
    })
}

pub fn pairs(words: Vec<String>, prefix: &'static str) -> Rows {
    Box::new(move |random, out| {
        let (word, number) = (random.popular(&words), random.zipf(9_999));
        put!(out, "{prefix}{word}\t{number}\n");
    })
}

/// Paths of 200 to 600 bytes in a deep tree, so that neighbours part at any depth.
pub fn long_keys(words: Vec<String>) -> Rows {
    Box::new(move |random, out| {
        let end = out.len() + 200 + random.below(400) as usize;
        while out.len() < end {
            let choices = if random.below(4) == 0 { 4 } else { 1 };
            put!(out, "/{}", words[10_000 + random.zipf(choices)]);
        }
        put!(out, "\t{}\n", random.below(1_000));
    })
}

/// Keys of 1 to 24 bytes of any value but those that end a key or a line.
pub fn binary_key(random: &mut Random, out: &mut Vec<u8>) {
    let bytes = (0..=random.below(24)).map(|_| random.next() as u8);
    out.extend(bytes.map(|byte| if b"\t\n\r".contains(&byte) { 0 } else { byte }));
    put!(out, "\t{}\n", random.next());
}

/// Values of 1 to 64 KB.
pub fn long_values(random: &mut Random) -> Rows {
    let pool: Vec<u8> = (0..1 << 20).map(|_| random.any(DIGITS)).collect();
    Box::new(move |random, out| {
        put!(out, "doc{}\t", random.below(1_000_000));
        let start = random.below(900_000) as usize;
        out.extend_from_slice(&pool[start..][..1_000 * random.zipf(64)]);
        out.push(b'\n');
    })
}

/// `key<TAB>number` in order of key, some 20 to a key, as a reducer reads them.
pub fn grouped() -> Rows {
    let mut key = 0;
    Box::new(move |random, out| {
        key += u64::from(random.below(20) == 0);
        let cents = random.zipf(500_000);
        put!(out, "C{key:09}\t{}.{:02}\n", cents / 100, cents % 100);
    })
}
