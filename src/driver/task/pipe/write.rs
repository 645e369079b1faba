//! Writes records to a command's standard input.

use anyhow::Result;

use super::{Pipes, Protocol};
use crate::driver::format::record::{BareLines, FLUSH_SIZE, Sink, Types, Writable, typedbytes};
use crate::driver::storage::Origin;
use crate::driver::task::process::Stdin;

/// Takes the bytes that records are encoded as, a block at a time.
pub trait Outlet {
    /// `origin` is where the same bytes lie, if they come unchanged from a local file.
    fn write(&mut self, bytes: &[u8], origin: Option<Origin>) -> Result<()>;

    fn wait_until_read(&mut self) -> Result<()> {
        Ok(())
    }
}

impl Outlet for Stdin<'_> {
    fn write(&mut self, bytes: &[u8], origin: Option<Origin>) -> Result<()> {
        Stdin::write(self, bytes, origin)
    }

    fn wait_until_read(&mut self) -> Result<()> {
        Stdin::wait_until_read(self)
    }
}

impl Pipes {
    pub fn writer<'a>(&'a self, types: Types, stdin: &'a mut dyn Outlet) -> RecordWriter<'a> {
        RecordWriter { pipes: self, types, stdin, buffer: Vec::new() }
    }
}

pub struct RecordWriter<'a> {
    pipes: &'a Pipes,
    types: Types,
    stdin: &'a mut dyn Outlet,
    buffer: Vec<u8>,
}

impl RecordWriter<'_> {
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
            binary @ (Protocol::Raw | Protocol::Typed) => {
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
fn write_text(kind: Writable, bare: &[u8], out: &mut Vec<u8>) -> Result<()> {
    if !kind.is_bytes() {
        return kind.print(bare, out);
    }
    out.extend_from_slice(bare);
    Ok(())
}

/// Writes a length and the bytes. A `BytesWritable` is stored that way already, and any other type
/// gets a length in front of its stored form.
fn write_raw(kind: Writable, bare: &[u8], out: &mut Vec<u8>) {
    if !matches!(kind, Writable::Bytes | Writable::Typed) {
        out.extend_from_slice(&(kind.stored_length(bare.len()) as u32).to_be_bytes());
    }
    kind.store(bare, out);
}

impl Sink for RecordWriter<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.encode(key, value)?;
        self.flush_if_full()
    }

    /// Encodes the record once for each buffer, and fills the buffer by doubling those bytes.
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

    fn joined_lines(&mut self) -> Option<(Vec<u8>, &mut dyn BareLines)> {
        let (pipes, types) = (self.pipes, self.types);
        let joins = pipes.input == Protocol::Text
            && !pipes.ignores_key
            && types.key.is_bytes()
            && types.value.is_bytes();
        joins.then(|| (pipes.input_separator.clone(), self as _))
    }

    fn wait_until_read(&mut self) -> Result<()> {
        self.finish()?;
        self.stdin.wait_until_read()
    }

    fn finish(&mut self) -> Result<()> {
        self.stdin.write(&self.buffer, None)?;
        self.buffer.clear();
        Ok(())
    }
}

impl BareLines for RecordWriter<'_> {
    fn send(&mut self, lines: &[u8], origin: Option<Origin>) -> Result<()> {
        self.finish()?;
        self.stdin.write(lines, origin)
    }
}
