//! Runs `hadoop fs`, which is how a task on a cluster reads more of its file than its split.

use std::env;
use std::io::{PipeReader, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use crate::{Result, quote};

/// By default a JVM reserves a quarter of the node's memory for its heap and 1 GiB for classes.
/// YARN counts that against the task's container, and kills the container for it. One processor
/// means few threads and the serial collector, whose own flag would clash with a site's choice.
const SMALL_JVM: &str = "-Xms16m -Xmx128m -Xss512k -XX:+IgnoreUnrecognizedVMOptions \
     -XX:CompressedClassSpaceSize=48m -XX:ReservedCodeCacheSize=16m -XX:ActiveProcessorCount=1 \
     -XX:TieredStopAtLevel=1";

/// Runs `hadoop fs WORDS URI`, and passes its output to `read`, which may stop before the end.
pub fn read<T>(
    words: &[&str],
    uri: &str,
    read: impl FnOnce(Box<dyn Read>) -> Result<T>,
) -> Result<T> {
    let mut child = command()
        .args(words)
        .arg(without_globs(uri))
        .spawn()
        .map_err(|error| format!("hadoop is not under HADOOP_HOME or on PATH ({error})"))?;
    let pipes = child.stdout.take().zip(child.stderr.take());
    let (stdout, mut stderr) = pipes.ok_or("cannot read the output of hadoop")?;
    let mut stdout = PipeReader::from(OwnedFd::from(stdout));
    let errors = std::thread::Builder::new().spawn(move || {
        let mut text = Vec::new();
        stderr.read_to_end(&mut text).map(|_| text)
    });
    let errors = errors.map_err(|error| format!("cannot start a thread ({error})"))?;
    let value = read(Box::new(stdout.try_clone()?));
    if stdout.read(&mut [0])? > 0 {
        child.kill()?;
        child.wait()?;
        return value;
    }
    let status = child.wait()?;
    if status.success() {
        return value;
    }
    let errors = errors.join().map_err(|_| "cannot read the errors of hadoop")??;
    let last = errors.trim_ascii().lines().next_back().unwrap_or_default();
    Err(format!("hadoop fs {} failed ({status}): {}", words[0], quote(last)).into())
}

fn command() -> Command {
    let home = env::var_os("HADOOP_HOME").map(|home| Path::new(&home).join("bin/hadoop"));
    let hadoop = home.filter(|path| path.is_file()).unwrap_or_else(|| PathBuf::from("hadoop"));
    let mut command = Command::new(hadoop);
    // The last of two JVM options wins, and a site may have asked for a large heap.
    let given = env::var("HADOOP_CLIENT_OPTS").unwrap_or_default();
    command.env("HADOOP_CLIENT_OPTS", format!("{given} {SMALL_JVM}"));
    // Each further arena of glibc reserves 64 MiB.
    command.env("MALLOC_ARENA_MAX", "1");
    command.arg("fs").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Escapes glob characters, because `hadoop fs` treats every path as a pattern. The brackets around
/// an IPv6 host are left alone.
fn without_globs(uri: &str) -> String {
    let host = uri.find("://").map_or(0, |at| at + 3);
    let (place, path) = uri.split_at(host + uri[host..].find('/').unwrap_or(0));
    let escaped =
        path.chars().flat_map(|c| "\\*?[]{}".contains(c).then_some('\\').into_iter().chain([c]));
    place.chars().chain(escaped).collect()
}
