//! `-input -` and `-output -`, which put a job in a shell pipe.
//!
//! A job splits its input and may read it several times, and it has an output only once it has
//! succeeded. So both streams pass through a temporary folder.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::trial::TrialRunner;
use crate::driver::base::console;
use crate::driver::base::diagnostic::{classify_resource_error, diagnostic};
use crate::driver::format::output::OutputFormat;
use crate::driver::format::record::FLUSH_SIZE;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::job::Resources;
use crate::driver::job::spec::JobSpec;

/// The path that stands for standard input or standard output.
const STREAM: &str = "-";
const PATTERN_CHARACTERS: [char; 7] = ['\\', '[', ']', '{', '}', '*', ','];
/// While standard input is silent, an interrupt is noticed within this time.
const PATIENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

pub fn reads_stdin(arguments: &Arguments) -> bool {
    arguments.all("input").flat_map(|list| list.split(',')).any(|path| path == STREAM)
}

pub fn writes_stdout(arguments: &Arguments) -> bool {
    arguments.first("output") == Some(STREAM)
}

pub fn refuse_on_cluster(arguments: &Arguments) -> Result<()> {
    ensure!(
        !reads_stdin(arguments),
        diagnostic!("submit does not take -input -, because a cluster cannot read standard input")
            .hint("store it with hadoop fs -put - PATH, and give -input that path")
    );
    ensure!(
        !writes_stdout(arguments),
        diagnostic!("submit does not take -output -, because a cluster writes only to a folder")
            .hint("give -output a folder, and print it with hadoop fs -cat 'FOLDER/part-*'")
    );
    Ok(())
}

/// A copy of standard input, which is removed when this is dropped.
pub struct StdinCopy<'a> {
    pub path: PathBuf,
    _folder: TrialRunner<'a>,
}

impl<'a> StdinCopy<'a> {
    pub fn new(resources: &'a Resources) -> Result<Self> {
        if io::stdin().is_terminal() {
            console::bare("Reading the job's input from the terminal. End it with Ctrl-D.");
        }
        let runner = TrialRunner::new(resources)?;
        let path = runner.folder().join("stdin");
        copy_stdin(File::create(&path)?, &runner).map_err(classify_resource_error)?;
        Ok(Self { path, _folder: runner })
    }

    /// Makes `-input` name the copy wherever it names standard input.
    pub fn replace_in(&self, arguments: &mut Arguments) {
        // `-input` takes patterns, and cannot escape a comma. The folder's random name keeps this
        // pattern from matching any other file.
        let pattern = format!("file:{}", self.path.display()).replace(PATTERN_CHARACTERS, "?");
        arguments.edit("input", |list| {
            let paths = list.split(',').map(|path| if path == STREAM { &pattern } else { path });
            Vec::from_iter(paths).join(",")
        });
    }
}

fn copy_stdin(mut file: File, runner: &TrialRunner) -> Result<()> {
    let (stdin, mut buffer) = (io::stdin(), vec![0; FLUSH_SIZE]);
    loop {
        let polled = poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&PATIENCE));
        runner.check_interrupt()?;
        if matches!(polled, Ok(0) | Err(Errno::INTR)) {
            continue;
        }
        match rustix::io::read(&stdin, &mut buffer).context("cannot read standard input")? {
            0 => return runner.check_interrupt(),
            count => file.write_all(&buffer[..count]).context("cannot copy standard input")?,
        }
    }
}

/// Adapts a job whose output is in a runner's folder, and will be printed from there.
pub fn prepare_output(spec: &mut JobSpec) -> Result<()> {
    let parts = if spec.reducers > 0 { spec.reducers } else { spec.splits.len() };
    ensure!(
        parts <= 1 || !matches!(spec.output.format, OutputFormat::Sequence { .. }),
        diagnostic!("-output - cannot join {parts} SequenceFiles into one stream")
            .hint("give -numReduceTasks 1, or give -output a folder")
    );
    (spec.output.given, spec.output.marks_success) = ("standard output".to_owned(), false);
    spec.run_options.prints_output = true;
    Ok(())
}

/// Writes the part files in the runner's folder to standard output, in the order of their numbers.
/// If there are side files too, it fails and writes nothing, since the output would not be whole.
pub fn print_output(runner: &TrialRunner) -> Result<()> {
    let folder = runner.folder().join("out");
    let names = fs::read_dir(&folder)?.map(|entry| Ok(entry?.file_name()));
    let (mut parts, others): (Vec<_>, Vec<_>) = (names.collect::<Result<Vec<_>>>()?.into_iter())
        .partition(|name| name.as_encoded_bytes().starts_with(b"part-"));
    if let Some(name) = others.iter().min() {
        bail!(
            diagnostic!("a task wrote the side file {name:?}, which -output - cannot print")
                .hint("give -output a folder")
        );
    }
    parts.sort_by_key(|name| (name.len(), name.clone()));
    let mut block = Vec::new();
    for name in parts {
        let mut part = BufReader::new(File::open(folder.join(name))?);
        // A block ends with a line, so that no character is cut in two on its way to a terminal.
        while part.by_ref().take(FLUSH_SIZE as u64).read_to_end(&mut block)? > 0 {
            part.by_ref().take(FLUSH_SIZE as u64).read_until(b'\n', &mut block)?;
            runner.check_interrupt()?;
            if !console::print_bytes(&block)? {
                return Ok(());
            }
            block.clear();
        }
    }
    Ok(())
}
