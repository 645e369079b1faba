//! `stopwatch REPORT OUTPUT COMMAND... ['|' COMMAND...]...` runs a pipeline, and writes to REPORT its
//! seconds, its processor seconds in programs and in the kernel, and the peak resident KiB of its
//! largest process. The time includes a sync of the file or folder OUTPUT, or else of standard
//! output. An empty OUTPUT asks for no sync.
//!
//! Python cannot take these figures well: a child inherits its parent's peak, and a shell to join
//! the stages would be a large share of a job that lasts milliseconds.

use std::error::Error;
use std::ffi::{c_int, c_long};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

/// `struct rusage` on 64-bit Linux.
#[repr(C)]
#[derive(Default)]
struct Usage {
    /// Seconds and microseconds: in programs, then in the kernel.
    times: [[c_long; 2]; 2],
    peak_kib: c_long,
    rest: [c_long; 13],
}

const RUSAGE_CHILDREN: c_int = -1;

unsafe extern "C" {
    safe fn getrusage(who: c_int, usage: &mut Usage) -> c_int;
}

fn run(stages: &[&[String]]) -> Result<(), Box<dyn Error>> {
    let mut children: Vec<Child> = Vec::new();
    for (index, stage) in stages.iter().enumerate() {
        let (program, arguments) = stage.split_first().ok_or("an empty stage")?;
        let mut command = Command::new(program);
        if let Some(pipe) = children.last_mut().and_then(|child| child.stdout.take()) {
            command.stdin(pipe);
        }
        if index + 1 < stages.len() {
            command.stdout(Stdio::piped());
        }
        let child = command.args(arguments).spawn();
        children.push(child.map_err(|error| format!("{program}: {error}"))?);
    }
    // Last stage first: when it fails, the earlier ones only see a broken pipe.
    for (child, stage) in children.iter_mut().zip(stages).rev() {
        let status = child.wait()?;
        if !status.success() {
            return Err(format!("{}: {status}", stage[0]).into());
        }
    }
    Ok(())
}

fn sync_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        path.read_dir()?.try_for_each(|entry| sync_tree(&entry?.path()))?;
    }
    File::open(path)?.sync_all()
}

/// Syncs `output` if the command made it, and otherwise the file that took standard output.
fn sync(output: &Path) -> io::Result<()> {
    if output.exists() {
        sync_tree(output)
    } else {
        File::from(io::stdout().as_fd().try_clone_to_owned()?).sync_all()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let ([report, output], words) = arguments.split_first_chunk().ok_or("too few arguments")?;
    let stages: Vec<_> = words.split(|word| word == "|").collect();
    let start = Instant::now();
    run(&stages)?;
    if !output.is_empty() {
        sync(output.as_ref())?;
    }
    let seconds = start.elapsed().as_secs_f64();
    let mut usage = Usage::default();
    if getrusage(RUSAGE_CHILDREN, &mut usage) != 0 {
        return Err(io::Error::last_os_error().into());
    }
    let [user, kernel] = usage.times.map(|[whole, micro]| whole as f64 + micro as f64 / 1e6);
    let figures = format!("{seconds} {user} {kernel} {}\n", usage.peak_kib);
    Ok(std::fs::write(report, figures)?)
}
