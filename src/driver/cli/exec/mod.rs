//! `streamrun exec`.

use anyhow::Result;

/// `words` is the whole command line less the word `exec`.
pub fn run(_words: Vec<String>) -> Result<u8> {
    unimplemented!()
}
