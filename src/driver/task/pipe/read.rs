//! Reads a command's records from its standard output, and its reports from its standard error.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;

use super::{Pipes, Protocol};
use crate::buffer::ReadBuffer;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Topic;
use crate::driver::base::wording::{counted, with_commas};
use crate::driver::format::record::{FLUSH_SIZE, LineSplit, LineStream, Sink, typedbytes};
use crate::driver::hadoop::counters::{ReportRules, TaskStderr};
use crate::driver::task::process::{Drain, Drained};
use crate::properties::{MAP_MEMORY, REDUCE_MEMORY};
use crate::quote;

/// A longer line on standard error is cut, so that noise without line breaks takes no memory.
const LONGEST_REPORT: usize = 1 << 20;
const SAMPLED_HEAD: u64 = 64 << 10;
const SAMPLED_TAIL: usize = 512;
/// Lines without a separator look like a mistake if there are at most this many, or if they are
/// at most one in `FEW_SHARE`.
const FEW_LINES: u64 = 5;
const FEW_SHARE: u64 = 10;
/// pdb takes a task's records for commands, and then quits with no word on standard error.
const PDB_PROMPT: &[u8] = b"(Pdb) ";
const PDB_RECIPE: &str =
    r#"import pdb; pdb.Pdb(stdin=open("/dev/tty"), stdout=open("/dev/tty", "w")).set_trace()"#;

impl Pipes {
    /// `longest` is the size in bytes past which a record is refused.
    pub fn reader<'a>(
        &self,
        sink: &'a mut dyn Sink,
        rules: &'a ReportRules,
        longest: u64,
    ) -> RecordReader<'a> {
        let decoder = match self.output {
            Protocol::Text => OutputDecoder::Lines(
                LineStream::default(),
                LineSplit::new(Some(self.output_split.clone())),
            ),
            Protocol::KeyOnly => OutputDecoder::Lines(LineStream::default(), LineSplit::new(None)),
            binary @ (Protocol::Raw | Protocol::Typed) => OutputDecoder::Binary {
                is_typed: binary == Protocol::Typed,
                buffer: ReadBuffer::default(),
                retry_at: 0,
            },
        };
        RecordReader { decoder, sink, rules, longest, read: 0, last_record: 0, records: 0 }
    }
}

/// Puts a command's output into a sink.
pub struct RecordReader<'a> {
    decoder: OutputDecoder,
    sink: &'a mut dyn Sink,
    rules: &'a ReportRules,
    longest: u64,
    /// The bytes read so far. `last_record` is that count when the last whole record came.
    read: u64,
    last_record: u64,
    pub records: u64,
}

enum OutputDecoder {
    Lines(LineStream, LineSplit),
    /// An unfinished pair is measured again only at `retry_at` bytes, to keep that work linear.
    Binary {
        is_typed: bool,
        buffer: ReadBuffer,
        retry_at: usize,
    },
}

impl RecordReader<'_> {
    /// Warns if a few of a mapper's lines lack the separator that all the others have.
    pub fn mention_stray_lines(&self, separator: &[u8]) {
        let OutputDecoder::Lines(_, split) = &self.decoder else { return };
        let (count, records) = (split.unsplit.count, self.records);
        let is_few = count <= FEW_LINES && count * 2 < records || count * FEW_SHARE <= records;
        // Either of these mistakes also makes such lines, and its own notice says more.
        let causes = [Topic::CounterOnStdout, Topic::CarriageReturn];
        if count == 0 || !is_few || causes.iter().any(|cause| self.rules.notices.has(cause)) {
            return;
        }
        let message = format!(
            "a mapper printed {} without the separator {} among {} with it, such as {}; every line \
             on standard output is a record, so print messages to standard error, as with \
             print(..., file=sys.stderr)",
            counted(count as usize, "line"),
            quote(separator),
            with_commas((records - count).into()),
            split.unsplit.first
        );
        self.rules.notices.warn(Topic::StrayLine, message);
    }
}

impl Drain for RecordReader<'_> {
    fn drain(&mut self, pipe: &mut dyn Read) -> Result<Drained> {
        const READING: &str = "cannot read the command's output";
        let before = self.records;
        let rules = matches!(self.decoder, OutputDecoder::Lines(..)).then_some(self.rules);
        let pipe = &mut Sampled { pipe, read: &mut self.read, rules };
        let ended = match &mut self.decoder {
            OutputDecoder::Lines(stream, split) => {
                self.records +=
                    self.sink.put_lines(stream.read(pipe, usize::MAX).context(READING)?, split)?;
                stream.ended
            }
            OutputDecoder::Binary { is_typed, buffer, retry_at } => {
                let ended = buffer.fill(pipe).context(READING)? == 0;
                if ended || buffer.data().len() >= *retry_at {
                    while let Some((key, value)) = take_pair(*is_typed, buffer).context(READING)? {
                        self.sink.put(key, value)?;
                        self.records += 1;
                    }
                    *retry_at = if buffer.data().len() > FLUSH_SIZE {
                        buffer.data().len() * 3 / 2
                    } else {
                        0
                    };
                }
                ensure!(
                    !ended || buffer.data().is_empty(),
                    "{READING}: it ends in the middle of a key or value"
                );
                ended
            }
        };
        if self.records > before {
            self.last_record = self.read;
        } else if self.read - self.last_record > self.longest {
            bail!(
                diagnostic!(
                    "the command wrote a record of more than {} MiB, a quarter of the task's \
                     container",
                    self.longest >> 20
                )
                .hint(format!(
                    "end each record with a newline, or raise {MAP_MEMORY} or {REDUCE_MEMORY}"
                ))
                .no_retry()
            );
        }
        Ok(Drained { ended, is_progress: self.records > before })
    }
}

/// Looks for signs of a mistake at the head of a command's output, and at the end of each read.
/// Searching all of it would cost time.
struct Sampled<'a> {
    pipe: &'a mut dyn Read,
    read: &'a mut u64,
    /// This is `None` for a binary protocol, whose output is not sampled.
    rules: Option<&'a ReportRules>,
}

impl Read for Sampled<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let count = self.pipe.read(buffer)?;
        let from = if *self.read < SAMPLED_HEAD { 0 } else { count.saturating_sub(SAMPLED_TAIL) };
        let sample = &buffer[from..count];
        *self.read += count as u64;
        let Some(rules) = self.rules else { return Ok(count) };
        let starts_line = |&at: &usize| at == 0 || sample[at - 1] == b'\n';
        if sample.find_iter(PDB_PROMPT).any(|at| starts_line(&at)) {
            rules.notices.warn(
                Topic::Debugger,
                format!(
                    "pdb cannot take commands from standard input, which holds the records; run \
                     the task at a terminal with --only-task, and start pdb with: {PDB_RECIPE}"
                ),
            );
        }
        if let Some(at) = rules.marker.find_iter(sample).find(starts_line) {
            let line = quote(sample[at..].lines().next().unwrap_or_default());
            rules.notices.warn(
                Topic::CounterOnStdout,
                format!(
                    "{line} is on standard output, so it is a record and not a count; print it on \
                     standard error"
                ),
            );
        }
        if memchr::memchr_iter(b'\r', sample)
            .any(|at| sample.get(at + 1).is_some_and(|&next| next != b'\n'))
        {
            rules.notices.warn(
                Topic::CarriageReturn,
                "a command printed a CR inside a line, which cuts the record in two, as on \
                 Hadoop; remove or escape it",
            );
        }
        Ok(count)
    }
}

fn take_pair(is_typed: bool, buffer: &mut ReadBuffer) -> Result<Option<(&[u8], &[u8])>> {
    let (header, data) = (if is_typed { 0 } else { 4 }, buffer.data());
    let measure = |bytes: &[u8]| {
        let size =
            if is_typed { typedbytes::measure(bytes) } else { typedbytes::read_length(bytes) };
        let size = size.context("it is not in the binary protocol that the job asks for")?;
        anyhow::Ok(size.map(|size| header + size).filter(|&size| size <= bytes.len()))
    };
    let Some(key) = measure(data)? else { return Ok(None) };
    let Some(value) = measure(&data[key..])? else { return Ok(None) };
    let (key, value) = buffer.take(key + value).split_at(key);
    Ok(Some((&key[header..], &value[header..])))
}

/// Puts a command's standard error into its attempt's reports.
pub struct ReportReader<'a, 'b> {
    lines: LineStream,
    reports: &'a mut TaskStderr<'b>,
    on_report: &'a dyn Fn(&mut TaskStderr),
}

impl<'a, 'b> ReportReader<'a, 'b> {
    /// `on_report` is called when a counter or the status may have changed.
    pub fn new(reports: &'a mut TaskStderr<'b>, on_report: &'a dyn Fn(&mut TaskStderr)) -> Self {
        Self { lines: LineStream::default(), reports, on_report }
    }
}

impl Drain for ReportReader<'_, '_> {
    fn drain(&mut self, pipe: &mut dyn Read) -> Result<Drained> {
        let is_progress = self.reports.read(self.lines.read(pipe, LONGEST_REPORT)?)?;
        if is_progress {
            (self.on_report)(self.reports);
        }
        Ok(Drained { ended: self.lines.ended, is_progress })
    }
}
