//! What the `main` of every bundled task does.

use std::io::{self, BufRead};
use std::process::ExitCode;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::hint::Hinted;
use crate::{Config, Result, Task};

/// Reads the arguments, exiting 2 on wrong ones, and runs `task` with them.
pub fn main<A: clap::Parser>(task: impl FnOnce(&mut Task, &A) -> Result) -> ExitCode {
    let arguments = A::parse();
    if Config::from_env().in_job() {
        return crate::run(|running| {
            if running.config.input_start() == Some(0) {
                let file = running.config.input_file().unwrap_or("the input");
                refuse_utf16(running.input.fill_buf()?, file)?;
            }
            task(running, &arguments)
        });
    }
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(io::stdin().lock());
    crate::run_on(text, |running| task(running, &arguments))
}

/// Refuses a file with a UTF-16 byte-order mark. The framework cuts such a file into lines and
/// splits as if it were UTF-8, and a task cannot undo that.
pub fn refuse_utf16(head: &[u8], file: &str) -> Result {
    if matches!(head, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
        let problem = format!("{file} is in UTF-16, which Hadoop cannot cut into lines");
        return Err(Hinted::new(problem, "convert it first: iconv -f UTF-16 -t UTF-8").into());
    }
    Ok(())
}
