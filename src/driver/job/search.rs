//! The search behind `--find-record`: it finds the shortest prefix of a task's input that fails.
//!
//! Bisecting a million records takes twenty runs, and each run pays for the program's start-up.
//! So the search first tries guesses that take a few runs, and bisects only what they leave. A
//! guess never decides anything: only a run over a prefix moves a bound.

use std::ops::Range;

use anyhow::Result;

use super::selection::{Pace, Seen, Selection};

/// A paced run pauses this many times.
const PAUSES: u64 = 128;

/// Runs the task on a selection, and says whether it failed as it did on its whole input.
pub type Probe<'a> = &'a mut dyn FnMut(&Selection) -> Result<bool>;

pub enum Verdict {
    /// The task fails when it is given no record.
    NoInput,
    /// The task did not fail again on the records that it had read when it first failed.
    NotRepeated,
    /// The task passes on the records before `index`, and fails once that one is added.
    At { index: u64, needs: Needs, seen: Seen },
}

/// Which other records the task must have read in order to fail on a record.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Needs {
    Nothing,
    FirstRecord,
    /// The earlier records with the same key.
    Group,
    /// None of the above is enough.
    More,
}

struct Search<'a> {
    probe: Probe<'a>,
    /// The length of the longest prefix that passed. It is 0 until one has.
    passing: u64,
    /// The length of the shortest prefix that is known to fail.
    failing: u64,
}

/// `first` is what the failed run over [`Selection::all`] showed. A reducer `has_groups`.
pub fn search(first: Seen, has_groups: bool, probe: Probe) -> Result<Verdict> {
    let written = first.written.unwrap_or(0);
    let mut search = Search { probe, passing: 0, failing: first.given };
    let Some(read) = search.pace(first)? else { return Ok(Verdict::NotRepeated) };
    search.try_prefix(read)?;
    let seen = search.try_prefix(search.failing.saturating_sub(1))?;
    // A reducer often fails on a key only when it reads the next one.
    if let Some(seen) = seen.filter(|_| has_groups) {
        search.try_record(seen.group_start)?;
    }
    // Many programs that read all of their input first then write a record for each.
    search.try_record(written)?;
    let guess = search.bisect_parts()?;
    search.try_record(guess)?;
    while search.failing - search.passing > 1 {
        search.try_prefix(search.passing.midpoint(search.failing))?;
    }
    search.conclude(has_groups)
}

impl Search<'_> {
    fn run(
        &mut self,
        ranges: impl IntoIterator<Item = Range<u64>>,
        pace: Pace,
    ) -> Result<(bool, Seen)> {
        let selection = Selection::new(ranges, pace);
        let fails = (self.probe)(&selection)?;
        Ok((fails, selection.seen().clone()))
    }

    /// Feeds the records around the failure in ever smaller steps. Returns how many records the
    /// task had read when it last failed, or `None` if it stopped failing.
    fn pace(&mut self, mut seen: Seen) -> Result<Option<u64>> {
        let mut width = u64::MAX;
        while (3..width).contains(&(self.failing - seen.read_before)) {
            width = self.failing - seen.read_before;
            let pace = Pace::Even { from: seen.read_before, step: width.div_ceil(PAUSES) };
            let (true, again) = self.run(Some(0..self.failing), pace)? else { return Ok(None) };
            (self.failing, seen) = (again.given, again);
        }
        Ok(Some(seen.read))
    }

    /// Runs the task on its first `length` records, unless the result is known.
    fn try_prefix(&mut self, length: u64) -> Result<Option<Seen>> {
        if length <= self.passing || length >= self.failing {
            return Ok(None);
        }
        let (fails, seen) = self.run(Some(0..length), Pace::Never)?;
        *(if fails { &mut self.failing } else { &mut self.passing }) = length;
        Ok(Some(seen))
    }

    /// Tests the guess that the task fails on this record.
    fn try_record(&mut self, index: u64) -> Result<()> {
        self.try_prefix(index)?;
        self.try_prefix(index + 1).map(drop)
    }

    /// Guesses the record by running halves on their own, which costs less than running prefixes.
    /// Each half follows the first record, which may be a header.
    fn bisect_parts(&mut self) -> Result<u64> {
        let (mut start, mut end) = (self.passing, self.failing);
        while end - start > 1 {
            let middle = start.midpoint(end);
            let (fails, _) = self.run([0..start.min(1), start..middle], Pace::Never)?;
            *(if fails { &mut end } else { &mut start }) = middle;
        }
        Ok(start)
    }

    fn conclude(mut self, has_groups: bool) -> Result<Verdict> {
        let Some(index) = self.failing.checked_sub(1) else { return Ok(Verdict::NoInput) };
        if index == 0 && self.run([], Pace::Never)?.0 {
            return Ok(Verdict::NoInput);
        }
        let record = index..index + 1;
        let (fails, seen) = self.run([record.clone()], Pace::Never)?;
        let (mut needs, mut earlier) = (Needs::Nothing, 0..0);
        if !fails {
            (needs, earlier) = match has_groups {
                true => (Needs::Group, seen.group_start..index),
                false => (Needs::FirstRecord, 0..index.min(1)),
            };
        }
        // This also repeats a run that failed, so that one failure by chance blames no record.
        if !self.run([earlier, record], Pace::Never)?.0 {
            needs = Needs::More;
        }
        Ok(Verdict::At { index, needs, seen })
    }
}

#[cfg(test)]
mod tests {
    use anyhow::ensure;

    use super::*;
    use crate::driver::format::record::{Sink, Types};

    /// A program that fails on a record that is not empty, once it has read `ahead` more.
    struct Program {
        ahead: usize,
        held: Vec<bool>,
    }

    impl Sink for Program {
        fn put(&mut self, _: &[u8], value: &[u8]) -> Result<()> {
            self.held.push(!value.is_empty());
            ensure!(self.held.iter().rev().nth(self.ahead) != Some(&true));
            Ok(())
        }
    }

    #[test]
    fn the_first_bad_record_is_found_however_far_a_program_reads_ahead() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..300 {
            let count = random.u64(1..2000);
            let bad = [random.u64(..count), random.u64(..count), count - 1];
            let bad = &bad[random.usize(..3)..];
            let (ahead, mut runs) = ([0, 1, 50, usize::MAX][random.usize(..4)], 0);
            let mut probe = |selection: &Selection| {
                let source = |sink: &mut dyn Sink| {
                    let value = |index| if bad.contains(&index) { &b"x"[..] } else { b"" };
                    (0..count).try_for_each(|index| sink.put(b"", value(index))).map(|()| count)
                };
                let mut program = Program { ahead, held: Vec::new() };
                runs += 1;
                Ok(selection.feed(Types::TEXT, source, &mut program).is_err()
                    || program.held.contains(&true))
            };
            let all = Selection::all();
            assert!(probe(&all).unwrap());
            let first = all.seen().clone();
            let Ok(Verdict::At { index, needs, .. }) = search(first, false, &mut probe) else {
                panic!("no record was found among {bad:?}")
            };
            assert_eq!((Some(&index), needs), (bad.iter().min(), Needs::Nothing));
            assert!(ahead > 1 || runs <= 8, "{runs} runs");
        }
    }
}
