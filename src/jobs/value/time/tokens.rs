//! Cuts a written time into numbers, words and marks.

/// The months come first, in order.
const CALENDAR: &str = "january february march april may june july august september october \
    november december monday tuesday wednesday thursday friday saturday sunday";
/// Words that do not affect the hour. `m` is the second letter of `p.m.`.
const FILLERS: [&str; 15] =
    ["m", "h", "hrs", "at", "on", "of", "st", "nd", "rd", "th", "z", "utc", "gmt", "ist", "msk"];
const LONGEST_TIME: usize = 100;

pub struct Tokens {
    /// A number's kind is its length in digits; a word's is `a` (AM), `p` (PM), `T` or `w`; a
    /// mark is its own.
    pub kinds: Vec<u8>,
    pub offsets: Vec<u8>,
}

impl Tokens {
    /// Returns None if the text has an unknown word, because a word such as "evening" would change
    /// the hour.
    pub fn of(text: &str) -> Option<Self> {
        if text.len() > LONGEST_TIME {
            return None;
        }
        let (mut kinds, mut offsets, mut rest) = (Vec::new(), Vec::new(), text);
        while let Some(first) = rest.chars().next() {
            let run = |is_in: fn(char) -> bool| rest.find(|c| !is_in(c)).unwrap_or(rest.len());
            let (kind, length) = if first.is_ascii_digit() {
                let digits = run(|c| c.is_ascii_digit());
                (b'0' + digits.min(9) as u8, digits)
            } else if first.is_whitespace() {
                (b' ', run(char::is_whitespace))
            } else if first.is_ascii_punctuation() {
                (first as u8, 1)
            } else {
                let letters = run(char::is_alphabetic);
                (kind_of_word(&rest[..letters])?, letters)
            };
            kinds.push(kind);
            offsets.push((text.len() - rest.len()) as u8);
            rest = &rest[length..];
        }
        Some(Self { kinds, offsets })
    }
}

fn kind_of_word(word: &str) -> Option<u8> {
    let is_zone =
        matches!(word.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z', b'T'] | [b'A'..=b'Z', _, _, b'T']);
    let word = word.to_ascii_lowercase();
    let is_date = place_in_calendar(&word).is_some();
    match word.as_str() {
        "a" | "am" => Some(b'a'),
        "p" | "pm" => Some(b'p'),
        "t" => Some(b'T'),
        word => (is_zone || is_date || FILLERS.contains(&word)).then_some(b'w'),
    }
}

/// From 1 to 12, if `text` starts with the name of a month.
pub fn month_named(text: &str) -> Option<u8> {
    let word = text.split(|c: char| !c.is_alphabetic()).next()?.to_ascii_lowercase();
    place_in_calendar(&word).filter(|&place| place < 12).map(|place| place as u8 + 1)
}

fn place_in_calendar(word: &str) -> Option<usize> {
    CALENDAR.split(' ').position(|name| word.len() >= 3 && name.starts_with(word))
}
