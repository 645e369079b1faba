//! JSON Lines: an object on each line, whose fields are named by paths such as `user.id`.
//!
//! One walk checks a line's grammar and notes where the wanted values lie, and serde_json decodes
//! those that have escapes. Bytes that are not UTF-8 are let through, and so are the `NaN` and
//! `Infinity` that Python writes.

use std::ops::ControlFlow::{self, Continue};
use std::ops::Range;

use bstr::{BString, ByteSlice};
use serde_json::Value;
use wide::u8x16;

use super::record::FieldValues;
use super::{BadRecords, Cause, Field, Record, Split, window};
use crate::scan::{bits, sixteen};
use crate::{Input, Result};

/// How many fields may be asked for: each has a bit in a mask.
pub const MOST_FIELDS: usize = 64;
const DEEPEST: u32 = 128;
/// How many of a line's names are remembered for the next line.
const KNOWN_NAMES: usize = 64;

crate::counters!(pub enum Fault in "Bad records" { NotAnObject = "not a JSON object" });

impl Cause for Fault {
    fn hint(self) -> &'static str {
        "write one whole object on each line, at most 128 levels deep; jq -c does so"
    }
}

/// Calls `each` for every object, with its values at `paths`. A string is given decoded, `null`
/// as empty, and anything else as written. Of a repeated name the last counts.
pub fn read(
    input: &mut Input,
    split: &Split,
    bad: &mut BadRecords<Fault>,
    paths: &[&str],
    mut each: impl FnMut(&Record) -> Result<ControlFlow<()>>,
) -> Result {
    let (wanted, mut values) = (Wanted::new(paths), FieldValues::new(paths.len()));
    let mut names = [Name::default(); KNOWN_NAMES];
    window::slide(input, split, |window| {
        window.each_line(|line| {
            let (text, source) = (window.text, window.excerpt(line.clone()));
            let mut walk = Walk {
                text,
                wanted: &wanted,
                ranges: &mut values.ranges,
                names: &mut names,
                members: 0,
            };
            if walk.line(line).is_none() || values.decode(text, is_plain, decode).is_err() {
                return bad.reject(Fault::NotAnObject, source).map(Continue);
            }
            bad.accept();
            each(&Record { text, values: &values, source })
        })
    })
}

#[inline(always)]
fn is_plain(value: Field) -> bool {
    // A string ends at its first quote or backslash only if it has no escapes.
    !value.is_quoted() || next_special(value.onward, 0) == value.length
}

#[cold]
fn decode(raw: &[u8], decoded: &mut Vec<u8>) -> serde_json::Result<()> {
    decoded.extend_from_slice(&serde_json::from_slice::<BString>(&[b"\"", raw, b"\""].concat())?);
    Ok(())
}

/// The paths of the values of an object.
pub fn names(line: &[u8]) -> Vec<String> {
    fn collect(value: &Value, path: &str, names: &mut Vec<String>) {
        let Value::Object(members) = value else { return names.push(path.to_owned()) };
        let dot = if path.is_empty() { "" } else { "." };
        members.iter().for_each(|(name, inner)| collect(inner, &[path, dot, name].concat(), names));
    }
    let mut names = Vec::new();
    if let Ok(object) = serde_json::from_str(&line.to_str_lossy()) {
        collect(&object, "", &mut names);
    }
    names
}

struct Wanted<'a> {
    paths: &'a [&'a str],
    /// For each byte, the mask of the paths that have a component starting with it.
    by_initial: [u64; 256],
}

impl<'a> Wanted<'a> {
    fn new(paths: &'a [&'a str]) -> Self {
        let mut by_initial = [0; 256];
        for (place, path) in paths.iter().enumerate() {
            // An empty name starts with its closing quote, and any name may start with an escape.
            let initials = path.split('.').map(|step| step.bytes().next().unwrap_or(b'"'));
            for initial in initials.chain(*b"\\.") {
                by_initial[usize::from(initial)] |= 1 << place;
            }
        }
        Self { paths, by_initial }
    }
}

/// The mask of the requested paths that lead into an object, and the length of their prefix that
/// has been matched.
#[derive(Clone, Copy, Default, PartialEq)]
struct Trail {
    paths: u64,
    taken: usize,
}

/// A member's name, and which of the requested paths it belongs to. The lines of a file nearly
/// always have the same names in the same order, so one comparison usually replaces reading it.
#[derive(Clone, Copy, Default)]
struct Name {
    /// The bytes from the brace or comma through the colon, and zeros after them.
    bytes: [u128; 2],
    mask: [u128; 2],
    length: usize,
    /// The trail of the object that holds the member. A name that has none matches no text.
    outer: Option<Trail>,
    /// The mask of the paths that end at this member.
    ends_here: u64,
    inner: Trail,
}

impl Name {
    #[inline(always)]
    fn starts(&self, text: &[u8], outer: Trail) -> bool {
        let Some(text) = text.first_chunk::<32>() else { return false };
        let (halves, _) = text.as_chunks();
        let differs = |at: usize| u128::from_le_bytes(halves[at]) & self.mask[at] ^ self.bytes[at];
        differs(0) | differs(1) == 0 && self.outer == Some(outer)
    }
}

/// A recursive-descent parser for one line. Each method takes the offset at which its value starts,
/// and returns the offset at which it ends. No method reads past a line feed, so `text` may extend
/// past the line, which leaves room to load vectors.
struct Walk<'a> {
    text: &'a [u8],
    wanted: &'a Wanted<'a>,
    ranges: &'a mut [Option<Range<usize>>],
    /// The names of earlier lines, by their places among a line's members.
    names: &'a mut [Name; KNOWN_NAMES],
    /// How many members of this line have been read, at any depth.
    members: usize,
}

impl Walk<'_> {
    #[inline(always)]
    fn line(&mut self, line: Range<usize>) -> Option<()> {
        self.ranges.fill(None);
        // Files that were joined end to end keep their byte-order marks.
        let marked = self.text[line.start..].starts_with("\u{FEFF}".as_bytes());
        let at = self.expect(line.start + 3 * usize::from(marked), b'{')?;
        (self.object(at, Trail { paths: u64::MAX, taken: 0 }, DEEPEST)? == line.end).then_some(())
    }

    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.text.get(at).copied().unwrap_or(b'\n')
    }

    #[inline(always)]
    fn skip_space(&self, mut at: usize) -> usize {
        while matches!(self.byte(at), b' ' | b'\t') {
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn expect(&self, mut at: usize, byte: u8) -> Option<usize> {
        if self.byte(at) != byte {
            at = self.skip_space(at);
        }
        (self.byte(at) == byte).then_some(at + 1)
    }

    /// Parses an object. `at` is just after its opening brace.
    fn object(&mut self, mut at: usize, trail: Trail, room: u32) -> Option<usize> {
        let room = room.checked_sub(1)?;
        if let Some(end) = self.expect(at, b'}') {
            return Some(end);
        }
        loop {
            let place = self.members % KNOWN_NAMES;
            self.members += 1;
            if !self.names[place].starts(&self.text[at..], trail) {
                self.names[place] = self.name(at, trail)?;
            }
            let Name { length, ends_here, inner, .. } = self.names[place];
            let start = self.skip_space(at + length);
            let end = self.value(start, inner, room)?;
            for place in bits(ends_here) {
                self.ranges[place] = Some(match self.byte(start) {
                    b'"' => start + 1..end - 1,
                    b'n' => start..start,
                    _ => start..end,
                });
            }
            match self.expect(end, b',') {
                Some(next) => at = next,
                None => return self.expect(end, b'}'),
            }
        }
    }

    /// Parses a member's name and its colon. `at` is just after the brace or comma before them.
    #[inline(never)]
    fn name(&mut self, at: usize, trail: Trail) -> Option<Name> {
        let start = self.expect(at, b'"')?;
        let (end, has_escapes) = self.string(start)?;
        let length = self.expect(end, b':')? - at;
        let paths = trail.paths & self.wanted.by_initial[usize::from(self.byte(start))];
        let (ends_here, inner) = match paths {
            0 => (0, Trail::default()),
            _ => self.follow(Trail { paths, ..trail }, start..end - 1, has_escapes)?,
        };
        let kept = [length.min(16), length.clamp(16, 32) - 16];
        let mask = kept.map(|bytes| !u128::MAX.unbounded_shl(8 * bytes as u32));
        let bytes = [0, 1]
            .map(|half| u128::from_le_bytes(sixteen(self.text, at + half * kept[0])) & mask[half]);
        Some(Name { bytes, mask, length, outer: (length <= 32).then_some(trail), ends_here, inner })
    }

    /// Returns the mask of the paths that end at the member `name`, and the trail that leads into
    /// it.
    #[inline(always)]
    fn follow(&mut self, trail: Trail, name: Range<usize>, escaped: bool) -> Option<(u64, Trail)> {
        let (mut name, mut decoded) = (&self.text[name], Vec::new());
        if escaped {
            decode(name, &mut decoded).ok()?;
            name = &decoded;
        }
        let (mut ends_here, mut inner) = (0, 0);
        for place in bits(trail.paths) {
            let path = &self.wanted.paths[place].as_bytes()[trail.taken..];
            let is_step = path.get(name.len()).map_or(path.len() == name.len(), |&c| c == b'.');
            if is_step && name.iter().zip(path).all(|(ours, theirs)| ours == theirs) {
                *if path.len() == name.len() { &mut ends_here } else { &mut inner } |= 1 << place;
            }
        }
        Some((ends_here, Trail { paths: inner, taken: trail.taken + name.len() + 1 }))
    }

    #[inline(always)]
    fn value(&mut self, at: usize, trail: Trail, room: u32) -> Option<usize> {
        match self.byte(at) {
            b'"' => Some(self.string(at + 1)?.0),
            b'{' => self.object(at + 1, trail, room),
            b'[' => self.array(at + 1, room),
            _ => self.number(at).or_else(|| self.word(at)),
        }
    }

    /// Parses an array. `at` is just after its opening bracket.
    fn array(&mut self, mut at: usize, room: u32) -> Option<usize> {
        let room = room.checked_sub(1)?;
        if let Some(end) = self.expect(at, b']') {
            return Some(end);
        }
        loop {
            let end = self.value(self.skip_space(at), Trail::default(), room)?;
            match self.expect(end, b',') {
                Some(next) => at = next,
                None => return self.expect(end, b']'),
            }
        }
    }

    /// Parses a string, starting just after its opening quote. Also returns whether it has escapes.
    #[inline(always)]
    fn string(&self, mut at: usize) -> Option<(usize, bool)> {
        let mut has_escapes = false;
        loop {
            at = next_special(self.text, at);
            at += match &self.text[at..] {
                [b'"', ..] => return Some((at + 1, has_escapes)),
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
            has_escapes = true;
        }
    }

    #[inline(always)]
    fn number(&self, at: usize) -> Option<usize> {
        let start = at + usize::from(self.byte(at) == b'-');
        let mut end = self.digits(start)?;
        if (self.byte(start) == b'0') & (end > start + 1) {
            return None;
        }
        if self.byte(end) == b'.' {
            end = self.digits(end + 1)?;
        }
        if matches!(self.byte(end), b'e' | b'E') {
            end = self.digits(end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-')))?;
        }
        Some(end)
    }

    /// Skips one or more digits.
    #[inline(always)]
    fn digits(&self, at: usize) -> Option<usize> {
        let end = find(self.text, at, |lane| {
            let value = lane - u8x16::splat(b'0');
            value.max(u8x16::splat(10)).simd_eq(value)
        });
        (end > at).then_some(end)
    }

    #[inline(always)]
    fn word(&self, at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        let words = ["true", "false", "null", "NaN", "Infinity", "-Infinity"];
        Some(at + words.into_iter().find(|word| rest.starts_with(word.as_bytes()))?.len())
    }
}

/// The next quote, backslash or control character, or the end of `text`.
#[inline(always)]
fn next_special(text: &[u8], at: usize) -> usize {
    find(text, at, |lane| {
        let is = |byte| lane.simd_eq(u8x16::splat(byte));
        is(b'"') | is(b'\\') | lane.min(u8x16::splat(b' ' - 1)).simd_eq(lane)
    })
}

/// Finds the first byte from `at` that `stops` marks. `stops` must mark zero bytes, because the
/// text is padded with them.
#[inline(always)]
fn find(text: &[u8], mut at: usize, stops: impl Fn(u8x16) -> u8x16) -> usize {
    loop {
        let found = stops(u8x16::from_array(sixteen(text, at))).to_bitmask();
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += 16;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATHS: [&str; 4] = ["a", "a.é", "bc.a.a", "bc"];

    fn random_value(random: &mut fastrand::Rng, depth: u32) -> String {
        let scalars =
            r#"0|-12.5|1e+3|true|null|""|"x"|"a \"b\" \u00e9\n\\"|"more than sixteen bytes""#;
        let names = [
            r#""a""#,
            r#""bc""#,
            r#""é""#,
            r#""\u00e9""#,
            r#""b\u0063""#,
            r#""a name that is too long to remember""#,
        ];
        let (count, first) = (random.usize(..4), random.usize(..names.len()));
        let mut inner = || random_value(&mut random.fork(), depth + 1);
        let values = Vec::from_iter((0..count * usize::from(depth < 3)).map(|_| inner()));
        match if depth == 0 { 0 } else { random.u8(..5) } {
            0 | 1 => {
                let name = |place: usize| names[[0, 1, 2, 0, 4, 3, 5, 0][first + place]];
                let members = values.iter().enumerate().map(|(at, v)| format!("{} :{v}", name(at)));
                format!("{{{}}}", Vec::from_iter(members).join(", "))
            }
            2 => format!("[ {}]", values.join(",")),
            _ => scalars.split('|').nth(random.usize(..9)).unwrap().to_owned(),
        }
    }

    #[test]
    fn the_walk_agrees_with_serde_json() {
        let (wanted, mut values) = (Wanted::new(&PATHS), FieldValues::new(PATHS.len()));
        let (mut random, mut found) = (fastrand::Rng::with_seed(32), 0);
        // Each line meets the names that earlier lines left.
        let names = &mut [Name::default(); KNOWN_NAMES];
        for _ in 0..30_000 {
            let mut text = random_value(&mut random, 0).into_bytes();
            let at = random.usize(..2 * text.len());
            if let Some(byte) = text.get_mut(at).filter(|byte| byte.is_ascii()) {
                *byte = *random.choice(b"{}[]\",:\\0-.\t").unwrap();
            }
            let line = 0..text.trim_ascii_end().len();
            text.resize(text.len() + random.usize(..40), b'\n');
            let mut walk = Walk {
                text: &text,
                wanted: &wanted,
                ranges: &mut values.ranges,
                names,
                members: 0,
            };
            let is_object = walk.line(line).is_some();
            let object = serde_json::from_slice(&text).ok().filter(Value::is_object);
            assert_eq!(is_object, object.is_some(), "{}", text.as_bstr());
            let Some(object) = object else { continue };
            values.decode(&text, is_plain, decode).unwrap();
            for (place, path) in PATHS.iter().enumerate() {
                let field = values.get(&text, place);
                let value = match field.bytes() {
                    _ if field.is_absent() => None,
                    bytes if field.is_quoted() => Some(bytes.to_str().unwrap().into()),
                    [] => Some(Value::Null),
                    bytes => serde_json::from_slice(bytes).ok(),
                };
                let pointer = format!("/{}", path.replace('.', "/"));
                assert_eq!(value.as_ref(), object.pointer(&pointer), "{}", text.as_bstr());
                found += usize::from(value.is_some());
            }
        }
        assert!(found > 10_000, "only {found} values were there");
    }
}
