//! What the commands share: their flags, their output, and the count of what went wrong.

use std::fmt::Display;
use std::io::{
    BufWriter, ErrorKind, Read, StdoutLock, Write, {self},
};

use anyhow::Result;

use super::item::{Item, MISSING, WRONG_USE};
use crate::driver::base::console;
use crate::driver::base::diagnostic::{Diagnostic, RetryPolicy, diagnostic};
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage::{Reader, Stores};
use crate::properties::REPLICATION;

pub struct Shell<'a> {
    pub name: &'a str,
    pub flags: Vec<&'a str>,
    pub stores: Stores,
    pub conf: &'a Conf,
    pub replication: u64,
    /// Under `--real-storage`, no command may be skipped.
    pub is_real: bool,
    pub errors: usize,
    out: BufWriter<StdoutLock<'static>>,
}

impl<'a> Shell<'a> {
    pub fn new(name: &'a str, stores: Stores, conf: &'a Conf) -> Result<Self> {
        let replication = conf.count(REPLICATION)? as u64;
        let out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
        Ok(Self {
            name,
            flags: Vec::new(),
            stores,
            conf,
            replication,
            is_real: false,
            errors: 0,
            out,
        })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains(&flag)
    }

    /// What `words` match, or the user's home if there are none.
    pub fn expand(&mut self, words: &[String]) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        for word in words.iter().map(String::as_str).chain(words.is_empty().then_some(".")) {
            match Item::matching(&self.stores, word) {
                Ok(matched) if matched.is_empty() => self.report(format!("`{word}': {MISSING}")),
                matched => self.report_or_abort(matched.map(|matched| items.extend(matched)))?,
            }
        }
        Ok(items)
    }

    pub fn each(
        &mut self,
        items: &[Item],
        mut act: impl FnMut(&mut Self, &Item) -> Result<()>,
    ) -> Result<()> {
        items.iter().try_for_each(|item| {
            let result = act(self, item);
            self.report_or_abort(result)
        })
    }

    pub fn each_match(
        &mut self,
        words: &[String],
        act: impl FnMut(&mut Self, &Item) -> Result<()>,
    ) -> Result<()> {
        let items = self.expand(words)?;
        self.each(&items, act)
    }

    /// Reports trouble with one path, and passes on whatever ends the command.
    pub fn report_or_abort(&mut self, result: Result<()>) -> Result<()> {
        match result {
            Err(error) if ends_the_command(&error) => Err(error),
            Err(error) => {
                self.report(Diagnostic::of(&error).render());
                Ok(())
            }
            done => done,
        }
    }

    fn report(&mut self, problem: impl Display) {
        // Keeps the two streams in order where they go to one place.
        let _ = self.out.flush();
        console::bare(format_args!("{}: {problem}", self.name));
        self.errors += 1;
    }

    pub fn print(&mut self, line: impl Display) -> Result<()> {
        let line = format!("{line}\n");
        self.out.write_all(&console::safe_for(&io::stdout(), line.as_bytes())).map_err(no_reader)
    }

    /// Prints up to `most` bytes that `reader` reads from `item`.
    pub fn copy_out(&mut self, item: &Item, reader: &mut dyn Reader, most: u64) -> Result<()> {
        check_printed(item, reader.copy_to(&mut self.out, most))
    }

    /// Prints what `decoder` makes of the contents of `item`.
    pub fn copy_out_decoded(&mut self, item: &Item, mut decoder: impl Read) -> Result<()> {
        check_printed(item, io::copy(&mut decoder, &mut self.out))
    }

    /// Flushes the output, reports any last error, and returns the exit code.
    pub fn finish(mut self, result: Result<()>) -> u8 {
        if let Err(error) = result.and_then(|()| self.out.flush().map_err(no_reader)) {
            self.report(Diagnostic::of(&error).render());
        }
        u8::from(self.errors > 0)
    }
}

fn check_printed(item: &Item, copied: io::Result<u64>) -> Result<()> {
    match copied {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(no_reader(error)),
        copied => item.name_in_error(copied).map(drop),
    }
}

fn no_reader(_: io::Error) -> anyhow::Error {
    diagnostic!("Unable to write to output stream.").abort_job().into()
}

/// Most errors end only the work on one path. Wrong use and a closed standard output end all of it.
fn ends_the_command(error: &anyhow::Error) -> bool {
    let diagnostic = Diagnostic::of(error);
    diagnostic.exit_code == WRONG_USE || diagnostic.policy == RetryPolicy::AbortJob
}
