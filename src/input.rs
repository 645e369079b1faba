//! The task's standard input.

use std::io::{self, BufRead, Read};
use std::rc::Rc;

use memchr::{memchr, memrchr};

use crate::buffer::{ReadBuffer, RecordTooLong};
use crate::config::Config;
use crate::hint::Hinted;
use crate::properties::{MAP_INPUT_SEPARATOR, REDUCE_INPUT_SEPARATOR};
use crate::protocol::{BOM, KeySplit, LineEnds};
use crate::reporter::Reporter;
use crate::scan::Lanes;

/// Lines borrowed from one reused buffer.
///
/// In a job, the framework has dropped a file's BOM and turned CR and CRLF into LF. In a
/// shell pipe `Input` does the same, so a task sees the same bytes either way, through
/// [`BufRead`] too.
///
/// ```
/// let outcome = streamrun::testing::feed("\u{FEFF}fig\r\npear").run(|task| {
///     while let Some(line) = task.input.next_line()? {
///         task.output.emit(line, line.len())?;
///     }
///     Ok(())
/// })?;
/// assert_eq!(outcome.output, "fig\t3\npear\t4\n");
/// # streamrun::Result::Ok(())
/// ```
pub struct Input {
    stdin: Box<dyn Read>,
    pub(crate) buffer: ReadBuffer,
    /// Converts line endings in a shell pipe. In a job, the framework has already done so.
    line_ends: Option<LineEnds>,
    may_have_bom: bool,
    ended: bool,
    /// How a line is cut into key and value: first for a mapper, then for a reducer.
    splits: [KeySplit; 2],
    reporter: Rc<Reporter>,
}

impl Input {
    pub(crate) fn new(stdin: Box<dyn Read>, config: &Config, reporter: Rc<Reporter>) -> Self {
        let in_pipe = !config.in_job();
        let split = |pipe| KeySplit { separator: config.separator(pipe), fields: 1 };
        Self {
            stdin,
            buffer: ReadBuffer::default(),
            line_ends: in_pipe.then(LineEnds::default),
            may_have_bom: in_pipe,
            ended: false,
            splits: [MAP_INPUT_SEPARATOR, REDUCE_INPUT_SEPARATOR].map(split),
            reporter,
        }
    }

    /// The next line, without its ending. A last line needs none.
    #[inline]
    pub fn next_line(&mut self) -> io::Result<Option<&[u8]>> {
        Ok(self.line_length()?.map(|length| self.take_line(length)))
    }

    /// The next line, cut at its first separator. With no separator the value is empty.
    ///
    /// ```
    /// let outcome = streamrun::testing::feed("k\tv\tw\n").run(|task| {
    ///     while let Some((key, value)) = task.input.next_pair()? {
    ///         task.output.emit(value, key)?;
    ///     }
    ///     Ok(())
    /// })?;
    /// assert_eq!(outcome.output, "v\tw\tk\n");
    /// # streamrun::Result::Ok(())
    /// ```
    #[inline]
    pub fn next_pair(&mut self) -> io::Result<Option<(&[u8], &[u8])>> {
        let Some(length) = self.line_length()? else { return Ok(None) };
        let split = &self.splits[usize::from(self.reporter.reducing.get())];
        let (key, value) = split.split_first(self.buffer.data(), length);
        let (key_end, value_start) = (key.len(), length - value.len());
        let line = take_line(&mut self.buffer, length);
        Ok(Some((&line[..key_end], &line[value_start..])))
    }

    /// Returns all the whole lines in the buffer, with their line feeds, for tasks that scan many
    /// lines at once. Only the last block can lack its final line feed.
    ///
    /// ```
    /// let outcome = streamrun::testing::feed("a,b\nc,d\n").run(|task| {
    ///     let mut commas = 0;
    ///     while let Some(block) = task.input.next_block()? {
    ///         commas += block.iter().filter(|&&byte| byte == b',').count();
    ///     }
    ///     Ok(task.output.emit("commas", commas)?)
    /// })?;
    /// assert_eq!(outcome.output, "commas\t2\n");
    /// # streamrun::Result::Ok(())
    /// ```
    pub fn next_block(&mut self) -> io::Result<Option<&[u8]>> {
        self.next_block_by(|bytes| memrchr(b'\n', bytes))
    }

    /// As [`next_block`](Self::next_block), but a block ends after the byte that `last`
    /// finds: the last place in its argument where the input may be cut.
    ///
    /// ```
    /// let mut task = streamrun::Task::aside(&b"one. two. thr"[..]);
    /// let sentences = task.input.next_block_by(|bytes| bytes.iter().rposition(|&b| b == b'.'))?;
    /// assert_eq!(sentences, Some(&b"one. two."[..]));
    /// # streamrun::Result::Ok(())
    /// ```
    #[doc(hidden)]
    pub fn next_block_by(
        &mut self,
        last: impl Fn(&[u8]) -> Option<usize>,
    ) -> io::Result<Option<&[u8]>> {
        let length = self.find(last)?.map_or(self.buffer.data().len(), |at| at + 1);
        Ok((length > 0).then(|| &*self.buffer.take(length)))
    }

    /// As [`fill_buf`](BufRead::fill_buf), but with at least `count` bytes unless the input
    /// ends first. A parser that stops inside a record can leave it unconsumed and ask for more.
    ///
    /// ```
    /// let outcome = streamrun::testing::feed("fig").run(|task| {
    ///     let has_ended = task.input.fill_at_least(4)?.len() < 4;
    ///     Ok(task.output.line(u8::from(has_ended))?)
    /// })?;
    /// assert_eq!(outcome.output, "1\n");
    /// # streamrun::Result::Ok(())
    /// ```
    #[doc(hidden)]
    pub fn fill_at_least(&mut self, count: usize) -> io::Result<&[u8]> {
        while self.buffer.data().len() < count && self.refill()? {}
        Ok(self.buffer.data())
    }

    /// Switches the task to a reducer's separators, and returns the input separator.
    pub(crate) fn start_reducing(&self) -> Vec<u8> {
        self.reporter.reducing.set(true);
        self.splits[1].separator.clone()
    }

    /// Buffers the next line without consuming it, and returns its length.
    #[inline(always)]
    pub(crate) fn line_length(&mut self) -> io::Result<Option<usize>> {
        // For a short line, a call to `memchr` costs more than the search.
        match self.buffer.data().get(..Lanes::WIDTH).map(|head| Lanes::load(head, 0).equal(b'\n')) {
            Some(ends @ 1..) => Ok(Some(ends.trailing_zeros() as usize)),
            _ => self.long_line_length(),
        }
    }

    fn long_line_length(&mut self) -> io::Result<Option<usize>> {
        let end = self.find(|bytes| memchr(b'\n', bytes))?;
        Ok(end.or_else(|| Some(self.buffer.data().len()).filter(|&rest| rest > 0)))
    }

    #[inline]
    pub(crate) fn take_line(&mut self, length: usize) -> &[u8] {
        take_line(&mut self.buffer, length)
    }

    /// Reads until `search` finds a match. No byte is searched twice.
    #[inline]
    fn find(&mut self, search: impl Fn(&[u8]) -> Option<usize>) -> io::Result<Option<usize>> {
        let mut searched = 0;
        loop {
            if let Some(at) = search(&self.buffer.data()[searched..]) {
                return Ok(Some(searched + at));
            }
            searched = self.buffer.data().len();
            if !self.refill()? {
                return Ok(None);
            }
        }
    }

    /// Reads more input. Returns false if the input had already ended.
    #[cold]
    fn refill(&mut self) -> io::Result<bool> {
        if self.ended {
            return Ok(false);
        }
        self.read_once()?;
        if std::mem::take(&mut self.may_have_bom) {
            while !self.ended && self.buffer.data() != BOM && BOM.starts_with(self.buffer.data()) {
                self.read_once()?;
            }
            if self.buffer.data().starts_with(BOM) {
                self.buffer.take(BOM.len());
            }
        }
        self.reporter.tick()?;
        Ok(true)
    }

    fn read_once(&mut self) -> io::Result<()> {
        let count = self.buffer.fill(&mut self.stdin).map_err(read_error)?;
        self.ended = count == 0;
        if let Some(line_ends) = &mut self.line_ends {
            self.buffer.edit_last(count, |piece| line_ends.normalize(piece));
        }
        Ok(())
    }
}

fn read_error(error: io::Error) -> io::Error {
    const CONTEXT: &str = "cannot read the input";
    match RecordTooLong::hint_for(&error) {
        Some(hint) => {
            io::Error::new(error.kind(), Hinted::new(error.to_string(), hint).context(CONTEXT))
        }
        None => io::Error::new(error.kind(), format!("{CONTEXT}: {error}")),
    }
}

#[inline]
fn take_line(buffer: &mut ReadBuffer, length: usize) -> &[u8] {
    let with_ending = buffer.data().len().min(length + 1);
    &buffer.take(with_ending)[..length]
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for Input {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.fill_at_least(1)
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.buffer.take(count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_prints_the_hint_for_a_record_that_is_too_long() {
        assert_eq!(
            read_error(io::Error::other(RecordTooLong)).to_string(),
            "cannot read the input: a record is longer than 1 GiB\n\
             hint: check that the data has line breaks"
        );
    }
}
