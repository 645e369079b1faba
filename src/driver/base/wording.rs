//! Numbers and names as messages show them.

/// A count with its noun, such as `1 attempt` and `2,000 attempts`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", with_commas(count as i128), if count == 1 { "" } else { "s" })
}

pub fn with_commas(number: i128) -> String {
    let digits = number.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0 { "-" } else { "" }, groups.join(","))
}

/// The candidate that `given` is most likely a misspelling of.
pub fn near_miss(given: &str, candidates: impl Iterator<Item = String>) -> Option<String> {
    let given = given.to_lowercase();
    let allowed = (given.chars().count() / 4).clamp(1, 2);
    let scored = candidates.map(|candidate| {
        (strsim::damerau_levenshtein(&given, &candidate.to_lowercase()), candidate)
    });
    scored.filter(|&(distance, _)| distance <= allowed).min().map(|(_, candidate)| candidate)
}
