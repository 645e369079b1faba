//! Hadoop's compression codecs.

mod bzip2_split;
mod error;
mod framing;

use std::io::{
    BufRead, Read, Write, {self},
};
use std::path::Path;

use anyhow::Result;
use flate2::Compression;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use flate2::write::{GzEncoder, ZlibEncoder};

pub use self::bzip2_split::Bzip2Split;
use self::framing::{Chunks, FramedReader, FramedWriter};
use crate::buffer::MAX_RECORD;
use crate::driver::base::diagnostic::diagnostic;

const PACKAGE: &str = "org.apache.hadoop.io.compress.";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    Deflate,
    Gzip,
    Bzip2,
    Snappy,
    Lz4,
    Zstd,
}

/// Hadoop's other name for `DefaultCodec`.
const DEFLATE_ALIAS: &str = "DeflateCodec";

impl Codec {
    const ALL: [Self; 6] =
        [Self::Deflate, Self::Gzip, Self::Bzip2, Self::Snappy, Self::Lz4, Self::Zstd];

    /// The name of the codec's class within its package, and the suffix of its files.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Deflate => ("DefaultCodec", ".deflate"),
            Self::Gzip => ("GzipCodec", ".gz"),
            Self::Bzip2 => ("BZip2Codec", ".bz2"),
            Self::Snappy => ("SnappyCodec", ".snappy"),
            Self::Lz4 => ("Lz4Codec", ".lz4"),
            Self::Zstd => ("ZStandardCodec", ".zst"),
        }
    }

    pub fn of_class(class: &str) -> Result<Self> {
        let classes = Self::ALL.map(|codec| (codec, codec.names().0));
        let classes = [&classes[..], &[(Self::Deflate, DEFLATE_ALIAS)]].concat();
        let found = classes.iter().find(|(_, name)| class.strip_prefix(PACKAGE) == Some(name));
        found.map(|(codec, _)| *codec).ok_or_else(|| {
            let known = Vec::from_iter(classes.iter().map(|(_, name)| *name)).join(", ");
            diagnostic!("streamrun does not have the codec {class:?}")
                .hint(format!("write {PACKAGE} and one of {known}"))
                .abort_job()
                .into()
        })
    }

    /// The codec of a text file comes from its name, never from its contents.
    pub fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        Self::ALL.into_iter().find(|codec| name.ends_with(codec.suffix()))
    }

    pub fn class(self) -> String {
        format!("{PACKAGE}{}", self.names().0)
    }

    pub fn suffix(self) -> &'static str {
        self.names().1
    }

    /// Reads streams that follow each other as one.
    pub fn reader<'a>(
        self,
        stored: impl BufRead + Send + 'a,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::Deflate => Box::new(MultiZlibDecoder(Some(ZlibDecoder::new(stored)))),
            Self::Gzip => Box::new(MultiGzDecoder::new(stored)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(stored)),
            Self::Snappy => Box::new(FramedReader::new(Chunks::Snappy, stored)),
            Self::Lz4 => Box::new(FramedReader::new(Chunks::Lz4, stored)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(stored)?),
        })
    }

    /// Replaces `plain` with the contents of a whole stream.
    pub fn decompress(self, stored: &[u8], plain: &mut Vec<u8>) -> io::Result<()> {
        plain.clear();
        if self.reader(stored)?.take(MAX_RECORD as u64).read_to_end(plain)? == MAX_RECORD {
            return Err(io::Error::other("a block or value is 1 GiB or more when decompressed"));
        }
        Ok(())
    }
}

/// Writes a stream, compressed or not.
pub enum Encoder<W: Write> {
    Plain(W),
    Deflate(ZlibEncoder<W>),
    Gzip(GzEncoder<W>),
    Bzip2(bzip2::write::BzEncoder<W>),
    Framed(FramedWriter<W>),
    Zstd(zstd::Encoder<'static, W>),
}

impl<W: Write> Encoder<W> {
    pub fn new(codec: Option<Codec>, out: W) -> io::Result<Self> {
        Ok(match codec {
            None => Self::Plain(out),
            Some(Codec::Deflate) => Self::Deflate(ZlibEncoder::new(out, Compression::default())),
            Some(Codec::Gzip) => Self::Gzip(GzEncoder::new(out, Compression::default())),
            Some(Codec::Bzip2) => {
                Self::Bzip2(bzip2::write::BzEncoder::new(out, bzip2::Compression::best()))
            }
            Some(Codec::Snappy) => Self::Framed(FramedWriter::new(Chunks::Snappy, out)),
            Some(Codec::Lz4) => Self::Framed(FramedWriter::new(Chunks::Lz4, out)),
            Some(Codec::Zstd) => {
                Self::Zstd(zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?)
            }
        })
    }

    pub fn write(&mut self, plain: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(out) => out.write_all(plain),
            Self::Deflate(out) => out.write_all(plain),
            Self::Gzip(out) => out.write_all(plain),
            Self::Bzip2(out) => out.write_all(plain),
            Self::Framed(out) => out.write(plain),
            Self::Zstd(out) => out.write_all(plain),
        }
    }

    pub fn finish(self) -> io::Result<W> {
        match self {
            Self::Plain(out) => Ok(out),
            Self::Deflate(out) => out.finish(),
            Self::Gzip(out) => out.finish(),
            Self::Bzip2(out) => out.finish(),
            Self::Framed(out) => out.finish(),
            Self::Zstd(out) => out.finish(),
        }
    }
}

/// Makes many small whole streams.
pub struct Compressor {
    codec: Codec,
    /// Setting zlib up costs far more than compressing one short value, so it is kept.
    zlib: Option<ZlibEncoder<Vec<u8>>>,
}

impl Compressor {
    pub fn new(codec: Codec) -> Self {
        let zlib =
            (codec == Codec::Deflate).then(|| ZlibEncoder::new(Vec::new(), Compression::default()));
        Self { codec, zlib }
    }

    pub fn compress(&mut self, plain: &[u8]) -> io::Result<Vec<u8>> {
        if let Some(zlib) = &mut self.zlib {
            zlib.write_all(plain)?;
            return zlib.reset(Vec::new());
        }
        let mut encoder = Encoder::new(Some(self.codec), Vec::new())?;
        encoder.write(plain)?;
        encoder.finish()
    }
}

/// Reads zlib streams that follow each other. It holds none after the last stream.
struct MultiZlibDecoder<R>(Option<ZlibDecoder<R>>);

impl<R: BufRead> Read for MultiZlibDecoder<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let count = stream.read(into)?;
            if count > 0 || into.is_empty() {
                return Ok(count);
            }
            let more = !stream.get_mut().fill_buf()?.is_empty();
            self.0 =
                self.0.take().filter(|_| more).map(|ended| ZlibDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_codec_round_trips_joins_streams_and_notices_a_cut() -> io::Result<()> {
        let mut random = fastrand::Rng::with_seed(8);
        let mut plain = Vec::new();
        for codec in Codec::ALL {
            let mut compressor = Compressor::new(codec);
            for length in [0, 1, 300_000] {
                let text: Vec<u8> = (0..length).map(|_| random.u8(b'a'..b'e')).collect();
                let stored = compressor.compress(&text)?;
                codec.decompress(&stored.repeat(2), &mut plain)?;
                assert!(plain == text.repeat(2), "{codec:?}");
                for cut in [1, stored.len() / 2, stored.len() - 1] {
                    assert!(
                        codec.decompress(&stored[..cut], &mut plain).is_err(),
                        "{codec:?} cut at {cut}"
                    );
                }
            }
        }
        Ok(())
    }
}
