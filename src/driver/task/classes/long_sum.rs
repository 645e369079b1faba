//! `LongSumReducer`: adds up the values of each key.

use anyhow::Result;

use super::group::Reduce;
use crate::driver::format::record::{Sink, Writable};

#[derive(Default)]
pub struct LongSum(i64);

impl Reduce for LongSum {
    fn add(&mut self, _: &[u8], value: &[u8], times: u32, is_first: bool) -> Result<()> {
        let sum = if is_first { 0 } else { self.0 };
        self.0 = sum.wrapping_add(Writable::Long.integer(value).wrapping_mul(times.into()));
        Ok(())
    }

    fn emit(&mut self, key: &[u8], out: &mut dyn Sink) -> Result<()> {
        out.put(key, &self.0.to_be_bytes())
    }
}
