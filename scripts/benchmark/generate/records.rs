//! Records to sort, and words to count.

use std::collections::HashSet;
use std::io::Write;

use crate::shape::{is_held_out, pick};
use crate::{Random, Rows};

/// In byte order, so that keys sort as the numbers they spell.
const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
/// The mean length of a record. The first records, however many, are never shorter on average.
pub const RECORD_LENGTH: usize = 100;

/// The digits of a record's key, and how many it has.
fn key_shape() -> (&'static [u8], u32) {
    pick((DIGITS, 10), (b"0123456789abcdef", 14))
}

/// How many different keys records can have.
pub fn keys() -> u64 {
    let (digits, length) = key_shape();
    (digits.len() as u64).pow(length)
}

/// `key<TAB>value` records. `key` is given the record's index and returns a number below `keys()`.
pub fn records(random: &mut Random, key: impl Fn(&mut Random, u64) -> u64 + 'static) -> Rows {
    let (digits, key_length) = key_shape();
    let half_value = (RECORD_LENGTH - key_length as usize - 2) / 2;
    let pool: Vec<u8> = (0..pick(1 << 20, 1 << 24)).map(|_| random.any(DIGITS)).collect();
    let (mut index, mut swing) = (0, 0);
    Box::new(move |random, out| {
        let (mut number, start) = (key(random, index), out.len());
        out.resize(start + key_length as usize, 0);
        for digit in out[start..].iter_mut().rev() {
            *digit = digits[(number % digits.len() as u64) as usize];
            number /= digits.len() as u64;
        }
        out.push(b'\t');
        // Where lengths vary, a long record is followed by one that is shorter by as much.
        swing = if is_held_out() && index % 2 == 0 { random.below(20) as isize } else { -swing };
        index += 1;
        // Two slices, so that values under one key hardly ever repeat.
        for _ in 0..2 {
            let start = random.below((pool.len() - RECORD_LENGTH) as u64) as usize;
            out.extend_from_slice(&pool[start..][..half_value.saturating_add_signed(swing)]);
        }
        out.push(b'\n');
    })
}

pub fn one_heavy_key(random: &mut Random, _index: u64) -> u64 {
    match random.below(10) {
        0 => random.below(keys()),
        _ => keys() / pick(3, 1_000),
    }
}

/// One of a million URLs and a number of one to nine digits: 58 bytes on average.
pub fn url(random: &mut Random, out: &mut Vec<u8>) {
    if is_held_out() {
        return url_on_several_hosts(random, out);
    }
    let mut page = Random(random.below(1_000_000));
    let language = page.any(&["de", "en", "es", "fr", "hi", "ja", "pt", "zh"]);
    let id = page.below(10_000_000);
    let number = random.zipf(999_999_999);
    put!(out, "https://www.example.com/products/catalog/");
    put!(out, "{language}/{id:07}\t{number}\n");
}

/// Keys vary in length and part earlier, and a quarter of the records go to popular pages.
fn url_on_several_hosts(random: &mut Random, out: &mut Vec<u8>) {
    let is_popular = random.below(4) == 0;
    let mut page =
        Random(if is_popular { random.zipf(700_000) as u64 } else { random.below(700_000) });
    let host = page.popular(&["shop.example.org", "news.example.net", "m.example.com"]);
    let section = page.any(&["articles/archive", "item", "help/topics", "users/profile/public"]);
    let (id, number) = (page.next() >> (24 + page.below(16)), random.below(100_000));
    put!(out, "https://{host}/{section}/{id:x}.html\t{number}\n");
}

/// Distinct words, commonest first. As in prose, rare words are longer: up to 17 letters.
pub fn vocabulary(random: &mut Random) -> Vec<String> {
    const LETTERS: &[u8] = b"eeeeetttaaaooiiinnnssshhrrrddllcumwfgypbvkjxqz";
    let mut seen = HashSet::new();
    let mut words = Vec::new();
    while words.len() < pick(300_000, 450_000) {
        let rarity = u64::from((words.len() + 2).ilog2());
        let length = 1 + rarity / 6 + random.below(2 + rarity / 3) + random.below(1 + rarity / 3);
        let mut word: String = (0..length).map(|_| random.any(LETTERS) as char).collect();
        if is_held_out() {
            word += random.any(&["", "", "", "", "s", "ing", "é", "ung"]);
        }
        if seen.insert(word.clone()) {
            words.push(word);
        }
    }
    words
}

pub fn text(words: Vec<String>) -> Rows {
    Box::new(move |random, out| {
        for left in (0..pick(6, 1) + random.below(pick(10, 40))).rev() {
            out.extend_from_slice(random.popular(&words).as_bytes());
            out.push(if left == 0 { b'\n' } else { b' ' });
        }
    })
}

pub fn pairs(words: Vec<String>, prefix: &'static str) -> Rows {
    Box::new(move |random, out| {
        let (word, number) = (random.popular(&words), random.zipf(pick(9_999, 999_999)));
        put!(out, "{prefix}{word}\t{number}\n");
    })
}

/// Paths of 200 to 600 bytes in a deep tree, so that neighbours part at any depth.
pub fn long_keys(words: Vec<String>) -> Rows {
    Box::new(move |random, out| {
        let end = out.len() + 200 + random.below(400) as usize;
        while out.len() < end {
            let choices = if random.below(pick(4, 9)) == 0 { pick(4, 30) } else { 1 };
            put!(out, "/{}", words[10_000 + random.zipf(choices)]);
        }
        put!(out, "\t{}\n", random.below(1_000));
    })
}

/// Keys of 1 to 24 bytes of any value but those that end a key or a line.
pub fn binary_key(random: &mut Random, out: &mut Vec<u8>) {
    let bytes = (0..=random.below(24)).map(|_| random.next() as u8 & pick(0xff, 0x8f));
    out.extend(bytes.map(|byte| if b"\t\n\r".contains(&byte) { 0 } else { byte }));
    put!(out, "\t{}\n", random.next());
}

/// Values of 1 to 64 KB.
pub fn long_values(random: &mut Random) -> Rows {
    let pool: Vec<u8> = (0..1 << 20).map(|_| random.any(DIGITS)).collect();
    Box::new(move |random, out| {
        put!(out, "{}{}\t", pick("doc", "crawl/page-"), random.below(pick(1_000_000, 20_000)));
        let start = random.below(900_000) as usize;
        let length = if is_held_out() {
            1_000 + random.below(63_000) as usize
        } else {
            1_000 * random.zipf(64)
        };
        out.extend_from_slice(&pool[start..][..length]);
        out.push(b'\n');
    })
}

/// `key<TAB>number` in order of key, some 20 or 7 to a key, as a reducer reads them.
pub fn grouped() -> Rows {
    let mut key = 0;
    Box::new(move |random, out| {
        key += u64::from(random.below(pick(20, 7)) == 0);
        let cents = random.zipf(500_000);
        put!(out, "{}{key:09}\t{}.{:02}\n", pick("C", "account-"), cents / 100, cents % 100);
    })
}
