//! Turns keys into counter names. Hadoop limits both the length and the number of names.

use std::io::Write;

use bstr::ByteSlice;

use crate::properties::MAX_COUNTERS;
use crate::{Config, CounterGroup, Result};

/// Hadoop truncates longer names, which would merge keys that have the same prefix.
const LONGEST: usize = 64;
const EMPTY: &[u8] = b"(empty)";
/// The counter in which `sum-reduce --top` adds up the remaining keys.
pub const OTHER: &[u8] = b"other";

/// Returns a counter name that no other key gets. A key that equals `reserved`, a name that the
/// group already uses, is escaped.
pub fn of_key(key: &[u8], reserved: Option<&[u8]>) -> Vec<u8> {
    if key.is_empty() {
        return EMPTY.to_vec();
    }
    let mut name = Vec::with_capacity(key.len());
    for (at, &byte) in key.iter().enumerate() {
        // The library writes a comma as %2C, so a key's own %2C has to differ.
        let is_code = |digits: &[u8]| digits.iter().all(u8::is_ascii_hexdigit);
        let is_taken = at == 0 && (key == EMPTY || Some(key) == reserved);
        if is_taken || byte == b'%' && key.get(at + 1..at + 3).is_some_and(is_code) {
            write!(name, "%{byte:02X}").unwrap_or(());
        } else {
            name.push(byte);
        }
    }
    let name = CounterGroup::spelling(&name);
    if name.encode_utf16().count() <= LONGEST {
        return name.into();
    }
    // The hash is FNV-1a, with no random seed, because every task must give a key the same name.
    let mix = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3);
    let hash = format!("~{:016x}", key.iter().fold(0xCBF2_9CE4_8422_2325, mix));
    let mut room = LONGEST - hash.len();
    let fits = |c: &char| room.checked_sub(c.len_utf16()).map(|left| room = left).is_some();
    String::from_iter(name.as_bytes().chars().take_while(fits).chain(hash.chars())).into()
}

/// How many counters the job may have. A shell pipe has no limit.
pub fn limit(config: &Config) -> Result<Option<usize>> {
    let most = config.parse(MAX_COUNTERS)?.unwrap_or(120);
    Ok(config.in_job().then_some(most))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn different_keys_keep_different_names_that_hadoop_does_not_cut() {
        let long = "😀".repeat(40);
        let keys = format!("|(empty)|%28empty)|other|%6Fther|a,b|a%2Cb|a%252Cb|5%|{long}a|{long}b");
        let mut names = BTreeSet::from([CounterGroup::spelling(OTHER)]);
        for key in keys.split('|') {
            let name = CounterGroup::spelling(of_key(key.as_bytes(), Some(OTHER)));
            assert!(name.encode_utf16().count() <= LONGEST && names.insert(name), "{key}");
        }
        assert!(names.contains("5%"));
    }
}
