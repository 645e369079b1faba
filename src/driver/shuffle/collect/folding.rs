//! Decides when a collector folds repeated records, and turns what it has folded into items.

use anyhow::Result;

use super::Collector;
use crate::driver::format::record::Cut;
use crate::driver::shuffle::fold::{Repeats, Verdict};
use crate::driver::shuffle::item::MOST_TIMES;

/// After folding has gained nothing, this many chunks end before it is tried again.
const CHUNKS_BETWEEN_TRIALS: usize = 16;
const MOST_FOLDING_MEMORY: usize = 64 << 20;

impl Collector<'_> {
    /// Takes lines for as long as folding is on, and returns the others.
    pub(super) fn fold_lines<'c>(
        &mut self,
        lines: &[u8],
        mut cuts: &'c [Cut],
    ) -> Result<&'c [Cut]> {
        while self.chunks_until_trial == 0
            && let Some((cut, later)) = cuts.split_first()
        {
            self.fold(&lines[cut.key()], &lines[cut.value()])?;
            let counted = self.repeats.as_mut().map_or(0, |it| it.count_lines(lines, later));
            cuts = &later[counted..];
        }
        Ok(cuts)
    }

    pub(super) fn fold(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if self.repeats.is_none() {
            self.repeats = Repeats::new(value, self.folding_memory());
        }
        let Some(repeats) = &mut self.repeats else {
            self.stop_folding()?;
            return self.add(key.into(), value.into(), 1);
        };
        let (displaced, verdict) = (repeats.count(key, value), repeats.judge());
        if let Some(earlier) = displaced {
            if earlier > 0 {
                let usual = repeats.value().to_vec();
                self.add_repeated(key, &usual, earlier)?;
            }
            self.add(key.into(), value.into(), 1)?;
        }
        match verdict {
            Verdict::Undecided => Ok(()),
            Verdict::Gain { is_full } => {
                self.for_folding = self.folding_memory();
                self.make_room()?;
                if is_full { self.empty_repeats() } else { Ok(()) }
            }
            Verdict::NoGain => self.stop_folding(),
        }
    }

    fn folding_memory(&self) -> usize {
        (self.share / 3).min(MOST_FOLDING_MEMORY)
    }

    /// Turns what has been folded into items.
    fn empty_repeats(&mut self) -> Result<()> {
        let Some(mut repeats) = self.repeats.take() else { return Ok(()) };
        repeats.drain(|key, value, times| self.add_repeated(key, value, times))?;
        self.repeats = Some(repeats);
        Ok(())
    }

    pub(super) fn stop_folding(&mut self) -> Result<()> {
        self.empty_repeats()?;
        (self.repeats, self.for_folding) = (None, 0);
        self.chunks_until_trial = CHUNKS_BETWEEN_TRIALS;
        Ok(())
    }

    fn add_repeated(&mut self, key: &[u8], value: &[u8], mut times: u64) -> Result<()> {
        while times > 0 {
            let some = times.min(MOST_TIMES.into());
            self.add(key.into(), value.into(), some as u32)?;
            times -= some;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::driver::shuffle::tests::shuffle;

    #[test]
    fn a_record_may_repeat_more_often_than_one_item_can_count() -> Result<()> {
        let (shuffle, times) = (shuffle(1, 1 << 30, 1), 2 * u64::from(MOST_TIMES) + 5);
        let mut collector = shuffle.collector();
        collector.add_repeated(b"the", b"1", times)?;
        // Hadoop stores each of the two texts after a byte for its length.
        assert_eq!(collector.close()?.stored_bytes, 6 * times);
        Ok(())
    }
}
