//! Matches and lists the names of columns.

use bstr::{BString, ByteSlice};

use crate::quote;

const MOST_LISTED: usize = 100;

/// The names in a `#Fields:` line of IIS or CloudFront, or in a `#fields` line of Zeek.
pub fn directive_names(line: &[u8]) -> Option<Vec<BString>> {
    let (word, names) = line.split_at_checked("#fields:".len())?;
    let is_directive =
        word.eq_ignore_ascii_case(b"#fields:") || word == b"#fields\t" || word == b"#fields ";
    let names = names.trim_ascii();
    let separator = b"\t,".iter().copied().find(|byte| names.contains(byte)).unwrap_or(b' ');
    let names = names.split(|&byte| byte == separator).map(<[u8]>::trim_ascii);
    let names = Vec::from_iter(names.filter(|name| !name.is_empty()).map(BString::from));
    (is_directive && !names.is_empty()).then_some(names)
}

pub fn columns_named(names: &[BString], sought: &str) -> Vec<usize> {
    let places = |is_it: &dyn Fn(&BString) -> bool| {
        Vec::from_iter((0..names.len()).filter(|&place| is_it(&names[place])))
    };
    let exact = places(&|name| name == sought);
    if !exact.is_empty() || !sought.contains(char::is_alphabetic) {
        return exact;
    }
    places(&|name| is_spelling_of(name, sought.as_bytes()))
}

/// Only letters and digits count, in any case, so `order_date` is `Order Date`.
pub fn is_spelling_of(name: &[u8], other: &[u8]) -> bool {
    fn letters(name: &[u8]) -> impl Iterator<Item = char> {
        name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
    }
    letters(name).eq(letters(other))
}

pub fn listing(names: &[impl AsRef<[u8]>]) -> String {
    let shown = Vec::from_iter(names.iter().take(MOST_LISTED).map(|name| quote(name.as_ref())));
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
