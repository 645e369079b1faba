//! Java's regular expressions, rewritten for the `regex` crate. What cannot be rewritten
//! with the same meaning is refused.

mod translate;

use anyhow::{Context, Result, ensure};
use regex::{CaptureLocations, Regex};

use self::translate::Translation;
use crate::driver::base::diagnostic::diagnostic;
use crate::quote;

/// Stands for half a surrogate pair, and like one is neither letter, digit nor space.
const HALF: char = '\u{e000}';

#[derive(Clone)]
pub struct Pattern {
    regex: Regex,
    /// If the pattern ends in `$`: the extra group that captures the line end after the match.
    line_end: Option<usize>,
    /// Matches the texts on which this translation and Java would disagree.
    doubt: Option<Regex>,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let compile = || {
            let ours = Translation::new(pattern)?;
            let regex = Regex::new(&ours.pattern)?;
            let doubt = (!ours.doubts.is_empty()).then(|| Regex::new(&ours.doubts.join("|")));
            let line_end = ours.ends_in_dollar.then(|| regex.captures_len() - 1);
            anyhow::Ok(Self { regex, line_end, doubt: doubt.transpose()? })
        };
        compile()
            .with_context(|| format!("streamrun cannot run the regular expression {pattern:?}"))
    }

    /// The whole match is group 0.
    pub fn has_group(&self, group: usize) -> bool {
        group < self.line_end.unwrap_or(self.regex.captures_len())
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text)
    }

    pub fn finder(&self) -> Finder<'_> {
        Finder { pattern: self, groups: self.regex.capture_locations() }
    }

    /// `String.split`, for a separator that cannot be empty: trailing empty fields are dropped.
    pub fn split<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        // Empty fields are held back, as a count, until a field with text follows them.
        let mut held = 0;
        self.regex.split(text).flat_map(move |field| {
            let is_held = field.is_empty() && !text.is_empty();
            held += usize::from(is_held);
            let released = if is_held { 0 } else { std::mem::take(&mut held) };
            std::iter::repeat_n("", released).chain((!is_held).then_some(field))
        })
    }

    pub fn separator(pattern: &str) -> Result<Self> {
        let separator = Self::new(pattern)?;
        ensure!(
            separator.is_match("") || separator.line_end.is_none() && separator.doubt.is_none(),
            r"streamrun cannot split at {pattern:?}: a separator cannot have $, \b or \B"
        );
        Ok(separator)
    }
}

pub struct Finder<'a> {
    pattern: &'a Pattern,
    groups: CaptureLocations,
}

impl Finder<'_> {
    /// Visits a group of each match. Unlike the crate's iterator, and like Java's, it finds an
    /// empty match straight after another match.
    pub fn find_all(
        &mut self,
        group: usize,
        line: &str,
        mut visit: impl FnMut(&str) -> Result<()>,
    ) -> Result<()> {
        if self.pattern.doubt.as_ref().is_some_and(|doubt| doubt.is_match(line)) {
            return Err(refusal(
                line,
                r"write \z for a $ that does not end the pattern, and a class such as \W for \b",
            ));
        }
        let mut from = 0;
        while let Some((start, end)) = self.find_at(line, from) {
            let (group_start, group_end) = self.bounds(group, line)?;
            visit(&line[group_start..group_end])?;
            from = end;
            if start == end {
                let Some(next) = line[end..].chars().next() else { break };
                from += next.len_utf8();
                if next.len_utf16() == 2 && self.matches_between_halves(group, line, end)? {
                    visit("")?;
                }
            }
        }
        Ok(())
    }

    fn find_at(&mut self, line: &str, from: usize) -> Option<(usize, usize)> {
        self.pattern.regex.captures_read_at(&mut self.groups, line, from)?;
        self.bounds(0, line).ok()
    }

    fn bounds(&self, group: usize, line: &str) -> Result<(usize, usize)> {
        let (start, end) = self.groups.get(group).ok_or_else(|| {
            let line = quote(line.as_bytes());
            diagnostic!("group {group} takes no part in a match in {line}").no_retry()
        })?;
        let line_end = self.pattern.line_end.and_then(|group| self.groups.get(group));
        Ok((start, line_end.map_or(end, |(before, _)| before.min(end))))
    }

    /// After an empty match Java moves on by one UTF-16 unit, which may be half of the
    /// character at `at`.
    fn matches_between_halves(&mut self, group: usize, line: &str, at: usize) -> Result<bool> {
        let (halves, middle) = (format!("{HALF}{HALF}{}", &line[at + 4..]), HALF.len_utf8());
        match self.find_at(&halves, middle).filter(|&(start, _)| start == middle) {
            None => Ok(false),
            Some((start, end)) if start == end => self.bounds(group, line).map(|_| true),
            Some(_) => Err(refusal(line, "use a pattern that cannot match the empty text")),
        }
    }
}

fn refusal(line: &str, cure: &str) -> anyhow::Error {
    diagnostic!(
        "streamrun cannot match the regular expression as Java would in {}",
        quote(line.as_bytes())
    )
    .hint(cure)
    .abort_job()
    .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(pattern: &str, text: &str) -> Result<String> {
        let mut all = String::new();
        Pattern::new(pattern)?.finder().find_all(0, text, |each| {
            all += &format!("<{each}>");
            Ok(())
        })?;
        Ok(all)
    }

    #[test]
    fn patterns_keep_their_java_meaning() -> Result<()> {
        for (pattern, text, want) in [
            (r"\w+\d", "é_a1٣", "<_a1>"),
            (r"\<\Qa.b\E\>", "<axb><a.b>", "<<a.b>>"),
            (r"[\s.]+\p{Upper}.*", "a. B\u{2028}c", "<. B>"),
            (r"(a(?i)b)c|(?i:\x44)(?<Name>e)", "aBc aBC ABc de dE", "<aBc><de>"),
            (r"(?i)[^a-c]é", "Bé dÉ Dé", "<Dé>"),
            (r"[]a-c&&[^b]]", "]ab", "<]><a>"),
            (r"(\d*$)", "1 2\r\n", "<2><><>"),
            ("a*", "😀a", "<><><a><>"),
        ] {
            assert_eq!(found(pattern, text)?, want, "{pattern}");
        }
        Ok(())
    }

    #[test]
    fn what_would_differ_is_refused() {
        for pattern in ["a++", "(?=a)", "(?<=a)b", r"(a)\1", "(?s).", r"\h", "(", r"(?i)\p{Lu}"] {
            assert!(Pattern::new(pattern).is_err(), "{pattern}");
        }
        for (pattern, text) in [("a$|b", "a\n"), (r"\ba", "‿a"), (r"\B", "😀"), ("^|.", "😀")]
        {
            assert!(found(pattern, text).is_err() && found(pattern, "a b").is_ok(), "{pattern}");
        }
    }
}
