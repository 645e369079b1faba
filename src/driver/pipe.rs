//! The protocols that records travel in, to a command and back.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result, ensure};

use super::conf::Conf;
use super::counters::Reports;
use super::log;
use super::process::{Drain, Drained, Stdin};
use super::record::{BareLines, FLUSH_SIZE, Kind, LineSplit, LineStream, Sink, Types, typedbytes};
use crate::buffer::ReadBuffer;
use crate::protocol::KeySplit;

/// A longer line on standard error is cut, so that noise without line breaks takes no memory.
const LONGEST_REPORT: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Text,
    KeyOnly,
    Raw,
    Typed,
}

impl Protocol {
    /// `pipe` is one of `map.input`, `map.output`, `reduce.input` and `reduce.output`.
    pub fn of(pipe: &str, conf: &Conf) -> Result<Self> {
        Ok(match &*conf.text(&format!("stream.{pipe}"))?.to_ascii_lowercase() {
            "keyonlytext" => Self::KeyOnly,
            "rawbytes" => Self::Raw,
            "typedbytes" => Self::Typed,
            "text" | "" => Self::Text,
            other => {
                log::notice(
                    other,
                    format!(
                        "{other:?} is taken as text, as by Hadoop; the others are keyonlytext, rawbytes and typedbytes"
                    ),
                );
                Self::Text
            }
        })
    }

    /// The types of what a command writes.
    pub fn types(self) -> Types {
        match self {
            Self::Text => Types::TEXT,
            Self::KeyOnly => Types::new(Kind::Text, Kind::Null),
            Self::Raw => Types::new(Kind::Bytes, Kind::Bytes),
            Self::Typed => Types::new(Kind::Typed, Kind::Typed),
        }
    }
}

/// How a command is written to and read from.
pub struct Pipes {
    input: Protocol,
    input_separator: Vec<u8>,
    /// The text protocol leaves out the key and the separator.
    ignores_key: bool,
    pub output: Protocol,
    output_split: KeySplit,
}

impl Pipes {
    /// `side` is `map` or `reduce`.
    pub fn new(side: &str, ignores_key: bool, conf: &Conf) -> Result<Self> {
        Ok(Self {
            input: Protocol::of(&format!("{side}.input"), conf)?,
            input_separator: conf.separator(&format!("stream.{side}.input.field.separator"))?,
            ignores_key,
            output: Protocol::of(&format!("{side}.output"), conf)?,
            output_split: KeySplit {
                separator: conf.separator(&format!("stream.{side}.output.field.separator"))?,
                fields: conf.count(&format!("stream.num.{side}.output.key.fields"))?.max(1),
            },
        })
    }

    pub fn writer<'a, 'b>(
        &'a self,
        types: Types,
        stdin: &'a mut Stdin<'b>,
    ) -> RecordWriter<'a, 'b> {
        RecordWriter { pipes: self, types, stdin, buffer: Vec::new() }
    }

    pub fn reader<'a>(&self, sink: &'a mut dyn Sink) -> RecordReader<'a> {
        let decoder = match self.output {
            Protocol::Text => Decoder::Lines(
                LineStream::default(),
                LineSplit::new(Some(self.output_split.clone())),
            ),
            Protocol::KeyOnly => Decoder::Lines(LineStream::default(), LineSplit::new(None)),
            binary => Decoder::Binary {
                is_typed: binary == Protocol::Typed,
                buffer: ReadBuffer::default(),
                retry_at: 0,
            },
        };
        RecordReader { decoder, sink, records: 0 }
    }
}

pub struct RecordWriter<'a, 'b> {
    pipes: &'a Pipes,
    types: Types,
    stdin: &'a mut Stdin<'b>,
    buffer: Vec<u8>,
}

impl RecordWriter<'_, '_> {
    #[inline(always)]
    fn encode(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let (types, out) = (self.types, &mut self.buffer);
        match self.pipes.input {
            Protocol::Text if self.pipes.ignores_key => write_text(types.value, value, out)?,
            Protocol::Text => {
                write_text(types.key, key, out)?;
                match self.pipes.input_separator[..] {
                    [byte] => out.push(byte),
                    _ => out.extend_from_slice(&self.pipes.input_separator),
                }
                write_text(types.value, value, out)?;
            }
            Protocol::KeyOnly => write_text(types.key, key, out)?,
            binary => {
                let write = if binary == Protocol::Raw { write_raw } else { typedbytes::encode };
                write(types.key, key, out);
                write(types.value, value, out);
                return Ok(());
            }
        }
        out.push(b'\n');
        Ok(())
    }

    #[inline(always)]
    fn flush_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= FLUSH_SIZE { self.finish() } else { Ok(()) }
    }
}

#[inline(always)]
fn write_text(kind: Kind, bare: &[u8], out: &mut Vec<u8>) -> Result<()> {
    if !kind.is_bytes() {
        return kind.print(bare, out);
    }
    out.extend_from_slice(bare);
    Ok(())
}

/// A BytesWritable goes bare, and any other kind as it is stored.
fn write_raw(kind: Kind, bare: &[u8], out: &mut Vec<u8>) {
    if !matches!(kind, Kind::Bytes | Kind::Typed) {
        out.extend_from_slice(&(kind.stored_length(bare.len()) as u32).to_be_bytes());
    }
    kind.store(bare, out);
}

impl Sink for RecordWriter<'_, '_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.encode(key, value)?;
        self.flush_if_full()
    }

    /// Encodes the record once for each buffer, and doubles it from there.
    fn put_repeated(&mut self, key: &[u8], value: &[u8], times: u32) -> Result<()> {
        let mut left = times as usize;
        while left > 0 {
            let start = self.buffer.len();
            self.encode(key, value)?;
            let size = self.buffer.len() - start;
            let copies = if left * size <= FLUSH_SIZE { left } else { FLUSH_SIZE.div_ceil(size) };
            while self.buffer.len() < start + copies * size {
                let held = self.buffer.len() - start;
                self.buffer.extend_from_within(start..start + held.min(copies * size - held));
            }
            left -= copies;
            self.flush_if_full()?;
        }
        Ok(())
    }

    fn bare_lines(&mut self) -> Option<&mut dyn BareLines> {
        if self.pipes.input == Protocol::Text && self.pipes.ignores_key { Some(self) } else { None }
    }

    fn finish(&mut self) -> Result<()> {
        self.stdin.write(&self.buffer, None)?;
        self.buffer.clear();
        Ok(())
    }
}

impl BareLines for RecordWriter<'_, '_> {
    fn send(&mut self, lines: &[u8], origin: Option<(&File, u64)>) -> Result<()> {
        self.stdin.write(lines, origin)
    }
}

/// Puts a command's output into a sink.
pub struct RecordReader<'a> {
    decoder: Decoder,
    sink: &'a mut dyn Sink,
    pub records: u64,
}

enum Decoder {
    Lines(LineStream, LineSplit),
    /// An unfinished pair is measured again only at `retry_at` bytes, to keep that work linear.
    Binary {
        is_typed: bool,
        buffer: ReadBuffer,
        retry_at: usize,
    },
}

impl Drain for RecordReader<'_> {
    fn drain(&mut self, pipe: &mut dyn Read) -> Result<Drained> {
        const READING: &str = "cannot read the command's output";
        let before = self.records;
        let ended = match &mut self.decoder {
            Decoder::Lines(stream, split) => {
                self.records +=
                    self.sink.put_lines(stream.read(pipe, usize::MAX).context(READING)?, split)?;
                stream.ended
            }
            Decoder::Binary { is_typed, buffer, retry_at } => {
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
        Ok(Drained { ended, is_progress: self.records > before })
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
    reports: &'a mut Reports<'b>,
}

impl<'a, 'b> ReportReader<'a, 'b> {
    pub fn new(reports: &'a mut Reports<'b>) -> Self {
        Self { lines: LineStream::default(), reports }
    }
}

impl Drain for ReportReader<'_, '_> {
    fn drain(&mut self, pipe: &mut dyn Read) -> Result<Drained> {
        let is_progress = self.reports.read(self.lines.read(pipe, LONGEST_REPORT)?)?;
        Ok(Drained { ended: self.lines.ended, is_progress })
    }
}
