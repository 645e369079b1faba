//! `StreamXmlRecordReader`: each stretch from a begin mark through the next end mark.

use anyhow::{Result, bail};

use super::split::Piece;
use super::stream::Stream;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::{Notices, Topic};

pub struct Marks {
    pub begin: Vec<u8>,
    pub end: Vec<u8>,
    pub notices: Notices,
}

impl Marks {
    /// Calls `visit` with the offset and the bytes of each record that begins within `piece`.
    pub fn read(
        &self,
        piece: &Piece,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let path = &piece.file.location;
        if piece.codec().is_some() {
            let cause = format!(
                "StreamXmlRecordReader does not decompress, and would find no record in {path}"
            );
            bail!(diagnostic!("{cause}").hint("decompress it first").abort_job());
        }
        let mut stream = Stream::open(piece)?;
        while self.skip_to_begin(&mut stream)? {
            let Some(length) = self.record_length(&mut stream)? else {
                self.notices.warn(
                    Topic::UnendedXmlRecord,
                    format!(
                        "the record at byte {} of {path} has no end mark and is dropped, as by \
                         Hadoop",
                        stream.offset
                    ),
                );
                break;
            };
            if find(&self.begin, &stream.data()[..length], stream.end_in_data().min(length)).is_ok()
            {
                return Err(stream.ambiguous_boundary(
                    "the next split starts inside a record that holds another begin mark",
                ));
            }
            let record = stream.take(length);
            visit(record.offset, record.bytes)?;
        }
        Ok(())
    }

    fn skip_to_begin(&self, stream: &mut Stream) -> Result<bool> {
        loop {
            let found = find(&self.begin, stream.data(), 0);
            stream.take(found.unwrap_or_else(|resume| resume));
            if found.is_ok() || stream.ended || stream.offset >= stream.end() {
                return Ok(found.is_ok() && stream.offset < stream.end());
            }
            stream.fill()?;
        }
    }

    fn record_length(&self, stream: &mut Stream) -> Result<Option<usize>> {
        let mut from = self.begin.len();
        loop {
            match find(&self.end, stream.data(), from) {
                Ok(at) => return Ok(Some(at + self.end.len())),
                Err(_) if stream.ended => return Ok(None),
                Err(resume) => from = resume,
            }
            stream.fill()?;
        }
    }
}

/// Where `mark` starts, or else where to go on once there is more data. Like Hadoop's search,
/// it does not try the byte that broke a partial match again.
fn find(mark: &[u8], data: &[u8], mut from: usize) -> Result<usize, usize> {
    loop {
        let at = from + memchr::memchr(mark[0], &data[from..]).ok_or(data.len())?;
        let matched = data[at..].iter().zip(mark).take_while(|(a, b)| a == b).count();
        if matched == mark.len() {
            return Ok(at);
        } else if at + matched == data.len() {
            return Err(at);
        }
        from = at + matched + 1;
    }
}
