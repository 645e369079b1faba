//! JSON Lines: an object on each line, whose fields are named by paths such as `user.id`.
//!
//! One walk checks a line's grammar and notes where the wanted values lie, and serde_json decodes
//! those that have escapes. Bytes that are not UTF-8 are let through, and so are the `NaN` and
//! `Infinity` that Python writes.

mod names;

use std::ops::ControlFlow::{self, Continue};
use std::ops::Range;

use bstr::{BString, ByteSlice};
use serde_json::Value;
use wide::u8x16;

use self::names::{Member, Names, Trail};
use super::record::FieldValues;
use super::{BadRecords, Cause, Field, Record, Split, window};
use crate::scan::{bits, block, sixteen};
use crate::{Input, Result};

/// How many fields may be asked for: each has a bit in a mask.
pub const MOST_FIELDS: usize = 64;
const DEEPEST: u32 = 128;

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
    let (mut names, mut values) = (Names::new(paths), FieldValues::new(paths.len()));
    window::lines(
        input,
        split,
        #[inline(always)]
        |window, line| {
            let (text, source) = (window.text, window.excerpt(line.clone()));
            let mut walk =
                Walk { text, names: &mut names, ranges: &mut values.ranges, has_escapes: false };
            let (is_object, has_escapes) = (walk.line(line).is_some(), walk.has_escapes);
            if !is_object
                || values.decode(text, |value| !has_escapes || is_plain(value), decode).is_err()
            {
                return bad.reject(Fault::NotAnObject, source).map(Continue);
            }
            bad.accept();
            each(&Record { text, values: &values, source })
        },
    )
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

/// A recursive-descent parser for one line. Each method takes the offset at which its value starts,
/// and returns the offset at which it ends. No method reads past a line feed, so `text` may extend
/// past the line, which leaves room to load vectors.
struct Walk<'a, 'p> {
    text: &'a [u8],
    names: &'a mut Names<'p>,
    ranges: &'a mut [Option<Range<usize>>],
    /// Whether any string so far has had an escape.
    has_escapes: bool,
}

impl Walk<'_, '_> {
    #[inline(always)]
    fn line(&mut self, line: Range<usize>) -> Option<()> {
        self.ranges.fill(None);
        // Files that were joined end to end keep their byte-order marks.
        let marked = self.text[line.start..].starts_with("\u{FEFF}".as_bytes());
        let at = self.expect(line.start + 3 * usize::from(marked), b'{')?;
        (self.members(at, Trail::ROOT, 0, DEEPEST)? == line.end).then_some(())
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
    fn expect(&self, at: usize, byte: u8) -> Option<usize> {
        if self.byte(at) == byte {
            return Some(at + 1);
        }
        let at = self.skip_space(at);
        (self.byte(at) == byte).then_some(at + 1)
    }

    /// Parses an object. `at` is just after its opening brace, and `before` is the context of its
    /// first name.
    #[inline(always)]
    fn members(&mut self, mut at: usize, trail: Trail, mut before: u8, room: u32) -> Option<usize> {
        let room = room.checked_sub(1)?;
        let mut is_first = true;
        loop {
            let member = match self.names.recall(before, trail, &self.text[at..]) {
                Some(member) => member,
                None if is_first && let Some(end) = self.expect(at, b'}') => return Some(end),
                None => self.name(at, trail, before)?,
            };
            let (value, end) = self.value(at + member.length, &member, room)?;
            for place in bits(member.ends_here) {
                self.ranges[place] = Some(value.clone());
            }
            match self.expect(end, b',') {
                Some(next) => (at, before, is_first) = (next, member.context, false),
                None => return self.expect(end, b'}'),
            }
        }
    }

    /// Parses an inner object. The line's own is inlined into the loop over the lines.
    #[inline(never)]
    fn object(&mut self, at: usize, trail: Trail, before: u8, room: u32) -> Option<usize> {
        self.members(at, trail, before, room)
    }

    /// Parses a member's name, its colon and the space after that. `at` is just after the brace or
    /// comma before them.
    #[inline(never)]
    fn name(&mut self, at: usize, trail: Trail, before: u8) -> Option<Member> {
        let start = self.expect(at, b'"')?;
        let end = self.string(start)?;
        let written = &self.text[at..self.skip_space(self.expect(end, b':')?)];
        let (mut name, mut decoded) = (&self.text[start..end - 1], Vec::new());
        if self.has_escapes && name.contains(&b'\\') && trail.is_wanted() {
            decode(name, &mut decoded).ok()?;
            name = &decoded;
        }
        Some(self.names.learn(before, trail, written, name))
    }

    /// Parses the value of `member`, and also returns the range of its field.
    #[inline(always)]
    fn value(
        &mut self,
        mut at: usize,
        member: &Member,
        room: u32,
    ) -> Option<(Range<usize>, usize)> {
        let first = match self.byte(at) {
            first @ b'!'.. => first,
            _ => {
                at = self.skip_space(at);
                self.byte(at)
            }
        };
        if first == b'"' {
            return self.string(at + 1).map(|end| (at + 1..end - 1, end));
        }
        let end = match first {
            b'0'..=b'9' => self.number(at)?,
            b'{' => self.object(at + 1, member.inner, !member.context, room)?,
            b'[' => self.array(at + 1, member.context, room)?,
            b'n' => return self.word(at).map(|end| (at..at, end)),
            b'-' if let Some(end) = self.number(at + 1) => end,
            _ => self.word(at)?,
        };
        Some((at..end, end))
    }

    /// Parses an array. `at` is just after its opening bracket.
    #[inline(never)]
    fn array(&mut self, mut at: usize, context: u8, room: u32) -> Option<usize> {
        let (room, element) = (room.checked_sub(1)?, Member { context, ..Member::default() });
        if let Some(end) = self.expect(at, b']') {
            return Some(end);
        }
        loop {
            let (_, end) = self.value(at, &element, room)?;
            match self.expect(end, b',') {
                Some(next) => at = next,
                None => return self.expect(end, b']'),
            }
        }
    }

    /// Parses a string, starting just after its opening quote.
    #[inline(always)]
    fn string(&mut self, at: usize) -> Option<usize> {
        // Most strings are short and have no escapes, and a loop would cost them more than the search.
        if let Some(bytes) = block::<32>(self.text, at)
            && let [low, high] = bytemuck::cast::<_, [u8x16; 2]>(*bytes)
            && let found @ 1.. = specials(low).to_bitmask() | specials(high).to_bitmask() << 16
            && let length = found.trailing_zeros() as usize
            && bytes[length] == b'"'
        {
            return Some(at + length + 1);
        }
        self.any_string(at)
    }

    #[inline(never)]
    fn any_string(&mut self, mut at: usize) -> Option<usize> {
        loop {
            at = next_special(self.text, at);
            at += match &self.text[at..] {
                [b'"', ..] => return Some(at + 1),
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', rest @ ..] if rest.get(..4)?.iter().all(u8::is_ascii_hexdigit) => 6,
                _ => return None,
            };
            self.has_escapes = true;
        }
    }

    /// Parses a number, starting after its sign.
    #[inline(always)]
    fn number(&self, start: usize) -> Option<usize> {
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
        let end = find(self.text, at, non_digits);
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
    find(text, at, specials)
}

#[inline(always)]
fn specials(lane: u8x16) -> u8x16 {
    let is = |byte| lane.simd_eq(u8x16::splat(byte));
    is(b'"') | is(b'\\') | lane.min(u8x16::splat(b' ' - 1)).simd_eq(lane)
}

#[inline(always)]
fn non_digits(lane: u8x16) -> u8x16 {
    let value = lane - u8x16::splat(b'0');
    value.max(u8x16::splat(10)).simd_eq(value)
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
        let mut values = FieldValues::new(PATHS.len());
        let (mut random, mut found) = (fastrand::Rng::with_seed(32), 0);
        // Each line meets the names that earlier lines left.
        let names = &mut Names::new(&PATHS);
        for _ in 0..30_000 {
            let mut text = random_value(&mut random, 0).into_bytes();
            let at = random.usize(..2 * text.len());
            if let Some(byte) = text.get_mut(at).filter(|byte| byte.is_ascii()) {
                *byte = *random.choice(b"{}[]\",:\\0-.\t").unwrap();
            }
            let line = 0..text.trim_ascii_end().len();
            text.resize(text.len() + random.usize(..40), b'\n');
            let mut walk =
                Walk { text: &text, names, ranges: &mut values.ranges, has_escapes: false };
            let (is_object, has_escapes) = (walk.line(line).is_some(), walk.has_escapes);
            let object = serde_json::from_slice(&text).ok().filter(Value::is_object);
            assert_eq!(is_object, object.is_some(), "{}", text.as_bstr());
            let Some(object) = object else { continue };
            values.decode(&text, |value| !has_escapes || is_plain(value), decode).unwrap();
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
