//! Output formats: from a task's last records to its part file.

use anyhow::{Context, Result};
use std::io::Write;

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::format::codec::{Codec, Encoder};
use crate::driver::format::record::{
    BareLines, Discard, FLUSH_SIZE, LineSplit, Reject, Sink, Types, Writable,
};
use crate::driver::format::sequence;
use crate::driver::format::sequence::Compression;
use crate::driver::storage::Origin;

const CANNOT_WRITE: &str = "cannot write the part file";

pub enum OutputFormat {
    Text { separator: Vec<u8>, codec: Option<Codec> },
    Sequence { types: Types, compression: Compression, block_size: usize },
    Null,
}

impl OutputFormat {
    /// The name of a task's part file, if the format writes one.
    pub fn part_name(&self, task: usize) -> Option<String> {
        let suffix = match self {
            Self::Null => return None,
            Self::Text { codec, .. } => codec.map_or("", Codec::suffix),
            Self::Sequence { .. } => "",
        };
        Some(format!("part-{task:05}{suffix}"))
    }

    /// Returns a sink that writes records of the `given` types to a part.
    pub fn open<'a>(
        &self,
        part: Option<&'a mut dyn Write>,
        given: Types,
    ) -> Result<Box<dyn Sink + 'a>> {
        let Some(file) = part else { return Ok(Box::new(Discard)) };
        Ok(match self {
            Self::Text { separator, codec } => Box::new(TextPart {
                out: Some(Encoder::new(*codec, file)?),
                types: given,
                separator: separator.clone(),
                buffer: Vec::new(),
            }),
            &Self::Sequence { types, compression, block_size } => {
                let mut writer = sequence::Writer::new(file, types, compression, block_size);
                if given == types {
                    return Ok(Box::new(writer));
                }
                writer.finish()?;
                Box::new(Reject(
                    diagnostic!("the SequenceFile holds {types}, but the task wrote {given}").hint(
                        "set mapreduce.job.output.key.class and mapreduce.job.output.value.class",
                    ),
                ))
            }
            Self::Null => Box::new(Discard),
        })
    }
}

struct TextPart<'a> {
    /// This is none once the part is finished.
    out: Option<Encoder<&'a mut dyn Write>>,
    types: Types,
    separator: Vec<u8>,
    buffer: Vec<u8>,
}

impl TextPart<'_> {
    /// Writes what is buffered, and then `more`. A codec gets only blocks of one size, so that its
    /// output does not depend on how the records happened to arrive.
    fn flush(&mut self, more: &[u8]) -> Result<()> {
        let Some(out) = &mut self.out else { return Ok(()) };
        if matches!(out, Encoder::Plain(_)) {
            out.write(&self.buffer).and_then(|()| out.write(more)).context(CANNOT_WRITE)?;
            self.buffer.clear();
            return Ok(());
        }
        for piece in more.chunks(FLUSH_SIZE).chain([&[][..]]) {
            self.buffer.extend_from_slice(piece);
            let (blocks, _) = self.buffer.as_chunks::<FLUSH_SIZE>();
            blocks.iter().try_for_each(|block| out.write(block)).context(CANNOT_WRITE)?;
            self.buffer.drain(..blocks.len() * FLUSH_SIZE);
        }
        Ok(())
    }
}

impl BareLines for TextPart<'_> {
    fn send(&mut self, lines: &[u8], _: Option<Origin>) -> Result<()> {
        if lines.len() >= FLUSH_SIZE / 4 || self.buffer.len() >= FLUSH_SIZE {
            return self.flush(lines);
        }
        self.buffer.extend_from_slice(lines);
        Ok(())
    }
}

impl Sink for TextPart<'_> {
    /// A NullWritable drops itself and the separator.
    #[inline(always)]
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        match (self.types.key, self.types.value) {
            (Writable::Null, Writable::Null) => return Ok(()),
            (Writable::Null, kind) => kind.print(value, &mut self.buffer)?,
            (kind, Writable::Null) => kind.print(key, &mut self.buffer)?,
            (key_kind, value_kind) => {
                key_kind.print(key, &mut self.buffer)?;
                self.buffer.extend_from_slice(&self.separator);
                value_kind.print(value, &mut self.buffer)?;
            }
        }
        self.buffer.push(b'\n');
        if self.buffer.len() >= FLUSH_SIZE { self.flush(&[]) } else { Ok(()) }
    }

    fn put_lines(&mut self, lines: &[u8], split: &mut LineSplit) -> Result<u64> {
        match split.count_if_undone_by(&self.separator, lines) {
            Some(count) => self.send(lines, None).map(|()| count),
            None => split.for_each(lines, |key, value| self.put(key, value)),
        }
    }

    fn joined_lines(&mut self) -> Option<(Vec<u8>, &mut dyn BareLines)> {
        (self.types == Types::TEXT).then(|| (self.separator.clone(), self as _))
    }

    fn finish(&mut self) -> Result<()> {
        self.flush(&[])?;
        let Some(mut out) = self.out.take() else { return Ok(()) };
        out.write(&self.buffer).and_then(|()| out.finish()).map(drop).context(CANNOT_WRITE)
    }
}
