//! Shows a reader its input a bounded stretch at a time, and keeps the line numbers.

use std::cell::Cell;
use std::io::BufRead;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use memchr::{memchr_iter, memrchr};

use super::{Field, Split};
use crate::{Input, Result, quote};

/// The longest line, row, tag or comment. It bounds the memory when one never closes.
pub const LONGEST_RECORD: usize = 1 << 20;

/// Input that starts at a record and may end inside one.
pub struct Window<'a> {
    pub text: &'a [u8],
    /// Nothing follows `text`.
    pub is_last: bool,
    first_line: u64,
    /// An offset, and the line feeds before it. Places are asked for in order, so this keeps
    /// the counting linear.
    counted: Cell<(usize, u64)>,
}

impl<'a> Window<'a> {
    /// The text without a last line that may yet go on.
    pub fn whole_lines(&self) -> &'a [u8] {
        match self.is_last {
            true => self.text,
            false => &self.text[..memrchr(b'\n', self.text).map_or(0, |at| at + 1)],
        }
    }

    #[inline]
    pub fn excerpt(&'a self, range: Range<usize>) -> Excerpt<'a> {
        Excerpt { window: self, start: range.start, end: range.end }
    }

    /// Calls `each` for every whole line that is not blank, with where it lies less its padding.
    #[inline(always)]
    pub fn each_line(
        &self,
        mut each: impl FnMut(Range<usize>) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<(), Unfinished>> {
        let (lines, mut start) = (self.whole_lines(), 0);
        for end in memchr_iter(b'\n', lines).chain([lines.len()]) {
            let line = lines[start..end].trim_ascii_start();
            let from = end - line.len();
            if !line.is_empty() && each(from..from + line.trim_ascii_end().len())?.is_break() {
                return Ok(Break(()));
            }
            start = end + 1;
        }
        Ok(Continue(Unfinished { at: lines.len(), inside: "line" }))
    }

    fn line_at(&self, offset: usize) -> u64 {
        let (from, feeds) = Some(self.counted.get()).filter(|c| c.0 <= offset).unwrap_or((0, 0));
        let feeds = feeds + memchr_iter(b'\n', &self.text[from..offset]).count() as u64;
        self.counted.set((offset, feeds));
        self.first_line + feeds
    }
}

/// A record as it was written, and where.
#[derive(Clone, Copy)]
pub struct Excerpt<'a> {
    window: &'a Window<'a>,
    start: usize,
    end: usize,
}

impl<'a> Excerpt<'a> {
    pub fn text(self) -> &'a [u8] {
        self.window.text[self.start..self.end].trim_ascii_end()
    }

    /// A `part` of the text as a field.
    #[inline]
    pub fn field(self, part: &'a [u8]) -> Field<'a> {
        let text = self.window.text;
        let start = part.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
        Field { onward: text.get(start..).unwrap_or(part), length: part.len() }
    }

    /// With any white space at its end.
    pub fn length(self) -> usize {
        self.end - self.start
    }

    /// The number in the split of the line on which it starts.
    pub fn line(self) -> u64 {
        self.window.line_at(self.start)
    }
}

/// Where a reader left off, and what is open there if the window has more, such as "quote".
pub struct Unfinished {
    pub at: usize,
    pub inside: &'static str,
}

/// Calls `reader` until the input ends. What it leaves comes again at the head of the next window.
pub fn slide(
    input: &mut Input,
    split: &Split,
    mut reader: impl FnMut(&Window) -> Result<ControlFlow<(), Unfinished>>,
) -> Result {
    let (mut wanted, mut first_line) = (1, 1);
    loop {
        let buffered = input.fill_at_least(wanted)?;
        let text = &buffered[..buffered.len().min(LONGEST_RECORD)];
        let is_last = buffered.len() < wanted;
        let window = Window { text, is_last, first_line, counted: Cell::default() };
        let Continue(stop) = reader(&window)? else { return Ok(()) };
        first_line = window.line_at(stop.at);
        match &text[stop.at..] {
            [] if is_last => return Ok(()),
            rest if is_last || rest.len() == LONGEST_RECORD => {
                let (problem, hint) = explain(split, stop.inside, is_last);
                return Err(split.error(first_line, &format!("{problem}: {}", quote(rest)), &hint));
            }
            // Doubling keeps the cost of reading a long record again and again linear.
            rest => wanted = LONGEST_RECORD.min(2 * rest.len() + 1),
        }
        input.consume(stop.at);
    }
}

fn explain(split: &Split, open: &str, has_ended: bool) -> (String, String) {
    let mend = format!("end the {open}, or check that the file is {}", split.kind);
    let ended = format!("the input ends inside an open {open}");
    if !has_ended {
        (format!("a {open} does not end within the limit of 1 MiB"), mend)
    } else if split.is_whole {
        (ended, mend)
    } else {
        let cure = Split::how_to_keep_whole();
        (ended, format!("if it goes on in the next split, {cure}; otherwise {mend}"))
    }
}
