//! A reducer's view of its input: runs of lines with one key.

use std::io;

use crate::input::Input;
use crate::protocol::KeySplit;

impl Input {
    /// Reads the input as key groups. A group of any size takes constant memory.
    ///
    /// ```
    /// let outcome = streamrun::testing::feed("a\t1\na\t2\nb\t5\n").run(|task| {
    ///     let mut groups = task.input.groups();
    ///     while let Some((key, mut values)) = groups.next_group()? {
    ///         let mut greatest = i64::MIN;
    ///         while let Some(value) = values.next_value()? {
    ///             greatest = greatest.max(streamrun::parse(value)?);
    ///         }
    ///         task.output.emit(key, greatest)?;
    ///     }
    ///     Ok(())
    /// })?;
    /// assert_eq!(outcome.output, "a\t2\nb\t5\n");
    /// # streamrun::Result::Ok(())
    /// ```
    pub fn groups(&mut self) -> Groups<'_> {
        self.groups_by_fields(1)
    }

    /// As [`groups`](Self::groups), with the first `fields` fields of a line as its key.
    ///
    /// ```
    /// let mut task = streamrun::Task::aside(&b"2025\tJan\t7\n"[..]);
    /// let mut groups = task.input.groups_by_fields(2);
    /// let (key, _values) = groups.next_group()?.unwrap();
    /// assert_eq!(key, b"2025\tJan");
    /// # streamrun::Result::Ok(())
    /// ```
    pub fn groups_by_fields(&mut self, fields: usize) -> Groups<'_> {
        let split = KeySplit { separator: self.start_reducing(), fields: fields.max(1) };
        Groups { input: self, split, key: Vec::new(), started: false }
    }
}

/// The key groups of an [`Input`]. Empty input has none, and an empty key is a real key.
///
/// ```
/// let outcome = streamrun::testing::feed("a\t1\na\t2\nb\t3\n").run(|task| {
///     let mut groups = task.input.groups();
///     while let Some((key, _unread)) = groups.next_group()? {
///         task.output.line(key)?;
///     }
///     Ok(())
/// })?;
/// assert_eq!(outcome.output, "a\nb\n");
/// # streamrun::Result::Ok(())
/// ```
pub struct Groups<'a> {
    input: &'a mut Input,
    split: KeySplit,
    /// The current group's key, once `started`.
    key: Vec<u8>,
    started: bool,
}

impl Groups<'_> {
    /// The next key and its values. Unread values of the last group are skipped.
    #[inline(always)]
    pub fn next_group(&mut self) -> io::Result<Option<(&[u8], Values<'_>)>> {
        while let Some(length) = self.input.line_length()? {
            let (key, value) = self.split.split_first(self.input.buffer.data(), length);
            if self.started && key == self.key {
                self.input.take_line(length);
                continue;
            }
            self.started = true;
            self.key.clear();
            self.key.extend_from_slice(key);
            let first = Some((length, value.len()));
            let separator = match self.split.separator[..] {
                // A key with no separator after it may have too few fields. The next line could
                // start with the same bytes and still have a longer key.
                [byte] if self.key.len() < length => Some(byte),
                _ => None,
            };
            let (input, split, key) = (&mut *self.input, &self.split, &self.key);
            let values = Values { input, split, key, separator, first };
            return Ok(Some((&self.key, values)));
        }
        Ok(None)
    }
}

/// The values of one key, in the order in which they arrive.
///
/// ```
/// let mut task = streamrun::Task::aside(&b"a\t1\nb\t2\n"[..]);
/// let mut groups = task.input.groups();
/// let (_, mut values) = groups.next_group()?.unwrap();
/// assert_eq!(values.next_value()?, Some(&b"1"[..]));
/// assert_eq!(values.next_value()?, None);
/// # streamrun::Result::Ok(())
/// ```
pub struct Values<'a> {
    input: &'a mut Input,
    split: &'a KeySplit,
    key: &'a [u8],
    /// The separator, if it is one byte and the key has all its fields. A line is then in the group
    /// if it starts with the key and this byte, so it need not be searched.
    separator: Option<u8>,
    /// The lengths of the group's first line and of its value, until it is read.
    first: Option<(usize, usize)>,
}

impl Values<'_> {
    /// The next value, borrowed from the read buffer.
    #[inline(always)]
    pub fn next_value(&mut self) -> io::Result<Option<&[u8]>> {
        let (length, value_length) = match self.first.take() {
            Some(lengths) => lengths,
            None => {
                let Some(length) = self.input.line_length()? else { return Ok(None) };
                let line = &self.input.buffer.data()[..length];
                let value = match (line.strip_prefix(self.key), self.separator) {
                    (Some([next, value @ ..]), Some(separator)) if *next == separator => value,
                    (None, _) => return Ok(None),
                    _ => match self.split.split(line) {
                        (key, value) if key == self.key => value,
                        _ => return Ok(None),
                    },
                };
                (length, value.len())
            }
        };
        Ok(Some(&self.input.take_line(length)[length - value_length..]))
    }

    /// Offers some of the next values that start with `mark`, until `take` declines one. It gets the
    /// 16 bytes after the mark, and the number of them that the value takes. Those that were taken
    /// count as read. This loop is far shorter than one over [`Self::next_value`].
    #[cfg(feature = "jobs")]
    #[inline(always)]
    pub(crate) fn offer_following(
        &mut self,
        mark: &[u8],
        mut take: impl FnMut(&[u8; 16], usize) -> bool,
    ) {
        use wide::u8x16;

        use crate::scan::block;

        let (Some(separator), None) = (self.separator, self.first) else { return };
        let (data, key, mut start) = (self.input.buffer.data(), self.key, 0);
        while let Some((own, [next, onward @ ..])) = data[start..].split_at_checked(key.len())
            && let Some(value) = block(onward, mark.len())
            && let ends @ 1.. = u8x16::from_array(*value).simd_eq(u8x16::splat(b'\n')).to_bitmask()
            && let length = ends.trailing_zeros() as usize
            && (own == key && *next == separator && onward.starts_with(mark))
            && take(value, length)
        {
            start += key.len() + mark.len() + length + 2;
        }
        self.input.buffer.take(start);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_the_runs_of_lines_that_split_to_one_key() -> io::Result<()> {
        let mut random = fastrand::Rng::with_seed(13);
        for fields in [1, 2, 3] {
            let mut line =
                || Vec::from_iter((0..random.usize(..5)).map(|_| b"a\t"[random.usize(..2)]));
            let lines: Vec<_> = (0..3000).map(|_| line()).collect();
            let split = KeySplit { separator: b"\t".into(), fields };
            let pairs: Vec<_> = lines.iter().map(|line| split.split(line)).collect();
            let text = [lines.join(&b'\n'), vec![b'\n']].concat();
            let mut task = crate::Task::aside(io::Cursor::new(text));
            let mut groups = task.input.groups_by_fields(fields);
            for run in pairs.chunk_by(|a, b| a.0 == b.0) {
                let (key, mut values) = groups.next_group()?.unwrap();
                assert_eq!(key, run[0].0);
                let mut rest = run.iter().map(|&(_, value)| value);
                while let Some(value) = values.next_value()? {
                    assert_eq!(Some(value), rest.next());
                    #[cfg(feature = "jobs")]
                    for mark in [&b"a"[..], b""] {
                        values.offer_following(mark, |offered, length| {
                            let whole = [mark, &offered[..length]].concat();
                            random
                                .bool()
                                .then(|| assert_eq!(Some(&whole[..]), rest.next()))
                                .is_some()
                        });
                    }
                }
                assert_eq!(rest.next(), None);
            }
            assert!(groups.next_group()?.is_none());
        }
        Ok(())
    }
}
