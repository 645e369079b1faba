//! `--show-input`: writes to standard output the bytes that a stage would read.

use anyhow::{Result, ensure};

use super::selection::Enough;
use super::spec::Stage;
use crate::driver::base::console;
use crate::driver::format::record::{Sink, Types};
use crate::driver::storage::Origin;
use crate::driver::task::pipe::{Outlet, Pipes};

/// Returns how many records were written, or 0 if the reader went away first.
pub fn show_input(
    stage: &Stage,
    types: Types,
    source: impl FnOnce(&mut dyn Sink) -> Result<u64>,
) -> Result<u64> {
    let pipes = match stage {
        Stage::Command(_, pipes) => pipes,
        Stage::Class(_) => &Pipes::text(),
    };
    let mut stdout = Stdout;
    let mut writer = pipes.writer(types, &mut stdout);
    match source(&mut writer).and_then(|records| writer.finish().map(|()| records)) {
        Err(error) if error.is::<Enough>() => Ok(0),
        shown => shown,
    }
}

struct Stdout;

impl Outlet for Stdout {
    fn write(&mut self, bytes: &[u8], _: Option<Origin>) -> Result<()> {
        ensure!(console::print_bytes(bytes)?, Enough);
        Ok(())
    }
}
