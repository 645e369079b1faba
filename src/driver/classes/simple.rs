//! The working parts of `LongSumReducer` and `RegexMapper`.

use anyhow::Result;
use regex::{CaptureLocations, Regex};

use super::Reduce;
use crate::driver::failure::Failure;
use crate::driver::record::{Kind, Sink};
use crate::quote;

#[derive(Default)]
pub struct LongSum(i64);

impl Reduce for LongSum {
    fn add(&mut self, _: &[u8], value: &[u8], times: u32, is_first: bool) -> Result<()> {
        let sum = if is_first { 0 } else { self.0 };
        self.0 = sum.wrapping_add(Kind::Long.integer(value).wrapping_mul(times.into()));
        Ok(())
    }

    fn emit(&mut self, key: &[u8], out: &mut dyn Sink) -> Result<()> {
        out.put(key, &self.0.to_be_bytes())
    }
}

/// Visits a group of each match. Unlike the crate's iterator, and like Java's, it finds an
/// empty match straight after another match.
pub fn find_all(
    regex: &Regex,
    group: usize,
    groups: &mut CaptureLocations,
    line: &str,
    mut visit: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let mut from = 0;
    while let Some(found) =
        (from <= line.len()).then(|| regex.captures_read_at(groups, line, from)).flatten()
    {
        let Some((start, end)) = groups.get(group) else {
            return Err(Failure::Lasting.because(format!(
                "group {group} takes no part in a match in {}",
                quote(line.as_bytes())
            )));
        };
        visit(&line[start..end])?;
        let step = if found.is_empty() {
            line[found.end()..].chars().next().map_or(1, char::len_utf8)
        } else {
            0
        };
        from = found.end() + step;
    }
    Ok(())
}
