//! Gives a reader its input in windows of bounded size, and tracks line numbers.

use std::cell::Cell;
use std::io::BufRead;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use memchr::{memchr_iter, memrchr};

use super::{Field, Split};
use crate::{Input, Result, quote, scan};

/// The longest line, row, tag or comment. It bounds the memory when one never closes.
pub const LONGEST_RECORD: usize = 1 << 20;

/// Input that starts at a record and may end inside one.
pub struct Window<'a> {
    pub text: &'a [u8],
    /// Nothing follows `text`.
    pub is_last: bool,
    first_line: u64,
    /// The last offset whose line was asked for, and the number of line feeds before it. Readers
    /// ask in increasing order, so resuming from here keeps the counting linear.
    counted: Cell<(usize, u64)>,
}

impl<'a> Window<'a> {
    /// The text without its last line, if that may continue in the next window.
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

    /// Calls `each` with the trimmed range of every whole line that is not blank, until it returns
    /// `Break`.
    #[inline(always)]
    fn each_line(
        &self,
        mut each: impl FnMut(Range<usize>) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<(), Unfinished>> {
        let (lines, mut start, mut feeds) = (self.whole_lines(), 0, 0);
        for end in memchr_iter(b'\n', lines).chain([lines.len()]) {
            let line = lines[start..end].trim_ascii_start();
            let from = end - line.len();
            if !line.is_empty() && each(from..from + line.trim_ascii_end().len())?.is_break() {
                return Ok(Break(()));
            }
            (start, feeds) = (end + 1, feeds + u64::from(end < lines.len()));
        }
        self.counted.set((lines.len(), feeds));
        Ok(Continue(Unfinished { at: lines.len(), inside: "line" }))
    }

    fn line_at(&self, offset: usize) -> u64 {
        let (from, feeds) = Some(self.counted.get()).filter(|c| c.0 <= offset).unwrap_or((0, 0));
        let feeds = feeds + bytecount::count(&self.text[from..offset], b'\n') as u64;
        self.counted.set((offset, feeds));
        self.first_line + feeds
    }
}

/// The original text of a record, and its position for messages.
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

    /// Makes a field of `part`, which is a slice of the text.
    #[inline]
    pub fn field(self, part: &'a [u8]) -> Field<'a> {
        let text = self.window.text;
        let start = part.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
        Field { onward: text.get(start..).unwrap_or(part), length: part.len() }
    }

    /// The text with its trailing white space, which may hold separators.
    pub fn untrimmed(self) -> &'a [u8] {
        &self.window.text[self.start..self.end]
    }

    /// The record's length, including trailing white space.
    pub fn length(self) -> usize {
        self.end - self.start
    }

    /// The line on which the record starts, counted from the start of the split.
    pub fn line(self) -> u64 {
        self.window.line_at(self.start)
    }
}

/// The offset at which a reader stopped. If the window has more text, `inside` names the construct
/// that is still open there, such as "quote".
pub struct Unfinished {
    pub at: usize,
    pub inside: &'static str,
}

/// Calls `reader` until the input ends or it returns `Break`. The text that it leaves unread starts
/// the next window. Mark `reader` `#[inline(always)]`, so that it gets the wide instructions.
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
        let read = scan::with_wide_instructions(
            #[inline(always)]
            || reader(&window),
        );
        let Continue(stop) = read? else { return Ok(()) };
        first_line = window.line_at(stop.at);
        match &text[stop.at..] {
            [] if is_last => return Ok(()),
            rest if is_last || rest.len() == LONGEST_RECORD => {
                let (problem, hint) = explain(split, stop.inside, is_last);
                return Err(split.error(first_line, &format!("{problem}: {}", quote(rest)), &hint));
            }
            // A long record is parsed again after each read. Doubling keeps the total cost linear.
            rest => wanted = LONGEST_RECORD.min(2 * rest.len() + 1),
        }
        input.consume(stop.at);
    }
}

/// As [`slide`], for a format whose records are lines. `each` gets the trimmed range of every line
/// that is not blank.
#[inline(always)]
pub fn lines(
    input: &mut Input,
    split: &Split,
    mut each: impl FnMut(&Window, Range<usize>) -> Result<ControlFlow<()>>,
) -> Result {
    slide(
        input,
        split,
        #[inline(always)]
        |window| {
            window.each_line(
                #[inline(always)]
                |line| each(window, line),
            )
        },
    )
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
