//! The task's standard output.

use std::io::{self, Write};
use std::rc::Rc;

use crate::config::Config;
use crate::properties::{MAP_OUTPUT_SEPARATOR, REDUCE_OUTPUT_SEPARATOR};
use crate::reporter::Reporter;

const FLUSH_SIZE: usize = 128 << 10;

/// A type that can be written as a key or a value: bytes, text, a number, or a tuple of those.
///
/// ```
/// struct Point(i32, i32);
///
/// impl streamrun::Field for Point {
///     fn write_to(&self, line: &mut Vec<u8>, _separator: &[u8]) {
///         (self.0, self.1).write_to(line, b",");
///     }
/// }
///
/// let outcome = streamrun::testing::feed("").run(|task| Ok(task.output.emit(Point(3, -4), 5)?))?;
/// assert_eq!(outcome.output, "3,-4\t5\n");
/// # streamrun::Result::Ok(())
/// ```
pub trait Field {
    /// Appends the field. The parts of a tuple are joined by `separator`.
    fn write_to(&self, line: &mut Vec<u8>, separator: &[u8]);
}

impl<T: Field + ?Sized> Field for &T {
    #[inline]
    fn write_to(&self, line: &mut Vec<u8>, separator: &[u8]) {
        (**self).write_to(line, separator);
    }
}

impl<const N: usize> Field for [u8; N] {
    #[inline]
    fn write_to(&self, line: &mut Vec<u8>, _: &[u8]) {
        line.extend_from_slice(self);
    }
}

macro_rules! fields {
    ($($type:ty),+ => |$field:ident| $bytes:expr) => {$(
        impl Field for $type {
            #[inline]
            fn write_to(&self, line: &mut Vec<u8>, _: &[u8]) {
                let $field = self;
                line.extend_from_slice($bytes);
            }
        }
    )+};
}

fields!([u8], Vec<u8>, str, String, bstr::BStr, bstr::BString => |text| text.as_ref());
fields!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize
    => |integer| itoa::Buffer::new().format(*integer).as_bytes());
fields!(f32, f64 => |float| ryu::Buffer::new().format(*float).as_bytes());

macro_rules! tuple_fields {
    ($(($($part:ident $index:tt),+))+) => {$(
        impl<A: Field, $($part: Field),+> Field for (A, $($part),+) {
            #[inline(always)]
            fn write_to(&self, line: &mut Vec<u8>, separator: &[u8]) {
                self.0.write_to(line, separator);
                $(
                    match *separator {
                        [byte] => line.push(byte),
                        _ => line.extend_from_slice(separator),
                    }
                    self.$index.write_to(line, separator);
                )+
            }
        }
    )+};
}

tuple_fields!((B 1) (B 1, C 2) (B 1, C 2, D 3) (B 1, C 2, D 3, E 4) (B 1, C 2, D 3, E 4, F 5));

/// Text that may hold a tab, a line break or a backslash, written `\t`, `\n`, `\r` and `\\`.
/// Use it for fields decoded from CSV, XML or JSON, which would otherwise break the record.
///
/// ```
/// use streamrun::{Escaped, testing::feed};
///
/// let outcome = feed("").run(|task| Ok(task.output.emit(Escaped("two\nlines"), 1)?))?;
/// assert_eq!(outcome.output, "two\\nlines\t1\n");
/// # streamrun::Result::Ok(())
/// ```
pub struct Escaped<T>(pub T);

impl<T: AsRef<[u8]>> Field for Escaped<T> {
    fn write_to(&self, line: &mut Vec<u8>, _: &[u8]) {
        for &byte in self.0.as_ref() {
            match byte {
                b'\t' => line.extend_from_slice(b"\\t"),
                b'\n' => line.extend_from_slice(b"\\n"),
                b'\r' => line.extend_from_slice(b"\\r"),
                b'\\' => line.extend_from_slice(b"\\\\"),
                _ => line.push(byte),
            }
        }
    }
}

/// Buffered records on their way to standard output.
///
/// ```
/// use streamrun::Escaped;
///
/// let outcome = streamrun::testing::feed("").run(|task| {
///     task.output.emit(Escaped("a\tb"), (3, 0.5))?;
///     Ok(task.output.line("bare")?)
/// })?;
/// assert_eq!(outcome.output, "a\\tb\t3\t0.5\nbare\n");
/// # streamrun::Result::Ok(())
/// ```
pub struct Output {
    stdout: Box<dyn Write>,
    buffer: Vec<u8>,
    /// The separator between key and value: first for a mapper, then for a reducer.
    separators: [Vec<u8>; 2],
    reporter: Rc<Reporter>,
    /// Whether the reader has closed the pipe.
    pub(crate) closed: bool,
}

impl Output {
    pub(crate) fn new(stdout: Box<dyn Write>, config: &Config, reporter: Rc<Reporter>) -> Self {
        let separators =
            [MAP_OUTPUT_SEPARATOR, REDUCE_OUTPUT_SEPARATOR].map(|pipe| config.separator(pipe));
        Self { stdout, buffer: Vec::new(), separators, reporter, closed: false }
    }

    /// Writes `key`, the job's separator (a tab by default), `value` and a line feed.
    #[inline(always)]
    pub fn emit(&mut self, key: impl Field, value: impl Field) -> io::Result<()> {
        self.line((key, value))
    }

    /// Writes `fields` and a line feed.
    #[inline(always)]
    pub fn line(&mut self, fields: impl Field) -> io::Result<()> {
        let separator = &self.separators[usize::from(self.reporter.reducing.get())];
        fields.write_to(&mut self.buffer, separator);
        self.buffer.push(b'\n');
        if self.buffer.len() >= FLUSH_SIZE {
            self.flush()?;
        }
        Ok(())
    }

    /// Sends what is buffered. [`run`](crate::run) does so when the task ends.
    pub fn flush(&mut self) -> io::Result<()> {
        let written = self.stdout.write_all(&self.buffer).and_then(|()| self.stdout.flush());
        self.buffer.clear();
        written.map_err(|error| {
            self.closed = error.kind() == io::ErrorKind::BrokenPipe;
            io::Error::new(error.kind(), format!("cannot write the output: {error}"))
        })?;
        self.reporter.tick()
    }
}
