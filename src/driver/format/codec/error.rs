//! The error for compressed data that cannot be decoded.

use std::io;

pub fn damaged(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}
