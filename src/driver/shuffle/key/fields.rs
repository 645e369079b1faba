//! `-k` options, and the bytes of a key that they select (`KeyFieldHelper`).

use anyhow::{Context, Result, anyhow};

use nom::Parser;
use nom::bytes::complete::take_while;
use nom::character::complete::{char, u32 as number};
use nom::combinator::{all_consuming, opt};
use nom::sequence::preceded;

use crate::driver::base::notices::{Notices, Topic};
use crate::scan::{Lanes, bits, short_mask};

/// `-kA.B,C.D`, with fields and bytes counted from 1. An end of 0 means "to the end".
#[derive(Clone, Copy, Debug, Default)]
pub struct KeySpec {
    pub start_field: usize,
    pub start_byte: usize,
    pub end_field: usize,
    pub end_byte: usize,
    pub numeric: bool,
    pub reverse: bool,
}

#[derive(Clone)]
pub struct KeyFields {
    pub specs: Vec<KeySpec>,
    pub separator: Vec<u8>,
    /// The highest field that a spec names. No spec looks past this many separators.
    pub last_field: usize,
}

impl KeyFields {
    /// Parses options such as `-k1,1 -k2,2nr`. `separator` must not be empty.
    pub fn new(options: &str, separator: Vec<u8>, notices: &Notices) -> Result<Self> {
        let specs =
            parse(options, notices).with_context(|| format!("key field options {options:?}"))?;
        let last_field = specs.iter().map(|spec| spec.start_field.max(spec.end_field)).max();
        Ok(Self { specs, separator, last_field: last_field.unwrap_or(1) })
    }

    /// Whether a spec starts at byte 0 of the first field, which lies before the key.
    pub fn starts_before_key(&self) -> bool {
        self.specs.iter().any(|spec| spec.start_field <= 1 && spec.start_byte == 0)
    }

    /// Calls `visit` with each spec and the `start` and `end` that it selects, if any. The end
    /// can lie before the start. `marks` is scratch space.
    #[inline(always)]
    pub fn select(
        &self,
        key: &[u8],
        marks: &mut Vec<usize>,
        mut visit: impl FnMut(&KeySpec, Option<(usize, usize)>),
    ) {
        let is_separator =
            |&at: &usize| self.separator.len() == 1 || key[at..].starts_with(&self.separator);
        marks.clear();
        for (index, block) in key.chunks(Lanes::WIDTH).enumerate() {
            for bit in bits(short_mask(block, self.separator[0])) {
                if is_separator(&(index * Lanes::WIDTH + bit)) {
                    marks.push(index * Lanes::WIDTH + bit);
                }
            }
            if marks.len() >= self.last_field {
                break;
            }
        }
        for spec in &self.specs {
            visit(spec, self.range(spec, marks, key.len()));
        }
    }

    #[inline(always)]
    fn range(&self, spec: &KeySpec, marks: &[usize], length: usize) -> Option<(usize, usize)> {
        // With a separator of several bytes, Hadoop's offsets drift further right with each field.
        // These must do the same.
        let drift = |field: usize| (field - 1) * (self.separator.len() - 1);
        let start_of = |field: usize| match field {
            0 | 1 => Some(0),
            _ => marks.get(field - 2).map(|mark| mark + 1 + drift(field)),
        };
        let start = (start_of(spec.start_field)? + spec.start_byte).checked_sub(1)?;
        let end = match (spec.end_field, start_of(spec.end_field)) {
            (0, _) | (_, None) => length,
            (field, _) if spec.end_byte == 0 => {
                marks.get(field - 1).unwrap_or(&length) + drift(field)
            }
            (_, Some(field_start)) => field_start + spec.end_byte,
        };
        (start < length).then_some((start, end.min(length)))
    }
}

fn parse(options: &str, notices: &Notices) -> Result<Vec<KeySpec>> {
    let mut global = KeySpec { start_field: 1, start_byte: 1, ..KeySpec::default() };
    let mut specs = Vec::new();
    let mut words = options.split_ascii_whitespace();
    while let Some(word) = words.next() {
        match (word, word.strip_prefix("-k")) {
            ("-n" | "-r" | "-nr", _) => {
                global.numeric |= word.contains('n');
                global.reverse |= word.contains('r');
            }
            ("-k", _) => specs.extend(words.next().map(parse_spec).transpose()?),
            (_, Some(spec)) => specs.push(parse_spec(spec)?),
            _ => notices.warn(
                Topic::KeyFieldOption(word.into()),
                format!(
                    "{word:?} in key field options is ignored, as by Hadoop; it knows -k, -n, -r \
                     and -nr"
                ),
            ),
        }
    }
    for spec in specs.iter_mut().filter(|spec| !spec.numeric && !spec.reverse) {
        (spec.numeric, spec.reverse) = (global.numeric, global.reverse);
    }
    Ok(if specs.is_empty() { vec![global] } else { specs })
}

fn parse_spec(text: &str) -> Result<KeySpec> {
    let position = || {
        (number::<_, ()>, opt(preceded(char('.'), number)), take_while(|c| c == 'n' || c == 'r'))
    };
    let parsed = all_consuming((position(), opt(preceded(char(','), position())))).parse(text);
    let (_, (start, end)) =
        parsed.map_err(|_| anyhow!("-k{text} is not of the form -kF[.C][nr][,F[.C][nr]]"))?;
    let end = end.unwrap_or((0, None, ""));
    let has = |flag| start.2.contains(flag) || end.2.contains(flag);
    Ok(KeySpec {
        start_field: start.0 as usize,
        start_byte: start.1.unwrap_or(1) as usize,
        end_field: end.0 as usize,
        end_byte: end.1.unwrap_or(0) as usize,
        numeric: has('n'),
        reverse: has('r'),
    })
}
