//! Gathers sorted records into groups, for the classes that reduce.

use anyhow::Result;

use crate::driver::format::record::Sink;

/// A class that takes a key's values together.
pub trait Reduce {
    /// Adds a record that stands `times` times in a row. `is_first` says that it starts a group.
    fn add(&mut self, key: &[u8], value: &[u8], times: u32, is_first: bool) -> Result<()>;
    /// Writes the result of the group that has just ended.
    fn emit(&mut self, key: &[u8], out: &mut dyn Sink) -> Result<()>;
}

pub struct Grouped<'a, R> {
    reduce: R,
    /// The open group's key.
    key: Option<Vec<u8>>,
    out: &'a mut dyn Sink,
}

impl<'a, R: Reduce> Grouped<'a, R> {
    pub fn new(reduce: R, out: &'a mut dyn Sink) -> Self {
        Self { reduce, key: None, out }
    }
}

impl<R: Reduce> Sink for Grouped<'_, R> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.put_repeated(key, value, 1)
    }

    fn put_repeated(&mut self, key: &[u8], value: &[u8], times: u32) -> Result<()> {
        let is_first = self.key.as_deref() != Some(key);
        if is_first {
            self.finish()?;
            key.clone_into(self.key.get_or_insert_default());
        }
        self.reduce.add(key, value, times, is_first)
    }

    fn finish(&mut self) -> Result<()> {
        self.key.as_ref().map_or(Ok(()), |key| self.reduce.emit(key, self.out))
    }
}
