//! Commands that describe paths: `-ls`, `-du`, `-count`, `-stat` and `-test`.

use std::cmp::Reverse;
use std::time::UNIX_EPOCH;

use anyhow::{Result, bail, ensure};
use chrono::{DateTime, Local, Utc};
use rustix::fs::Access;

use super::item::{Item, WRONG_USE};
use super::shell::Shell;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::hadoop::conf::user_name;
use crate::driver::storage::Status;
use crate::properties::BLOCK_SIZE;

const GROUP: &str = "supergroup";

pub fn ls(shell: &mut Shell, words: &[String]) -> Result<()> {
    shell.each_match(words, |shell, item| {
        if item.is_folder() && !shell.has("d") {
            list_folder(shell, item)
        } else {
            list_item(shell, item, 0)
        }
    })
}

fn list_folder(shell: &mut Shell, folder: &Item) -> Result<()> {
    let mut children = folder.children()?;
    if shell.has("t") {
        children.sort_by_cached_key(|child| Reverse(modified(child).ok()));
    } else if shell.has("S") {
        children.sort_by_key(|child| Reverse(child.length()));
    }
    if shell.has("r") {
        children.reverse();
    }
    if !children.is_empty() && !shell.has("R") && !shell.has("C") {
        shell.print(format_args!("Found {} items", children.len()))?;
    }
    let width = children.iter().map(|child| child.length().to_string().len()).max().unwrap_or(0);
    shell.each(&children, |shell, child| {
        list_item(shell, child, width)?;
        if child.is_folder() && shell.has("R") { list_folder(shell, child) } else { Ok(()) }
    })
}

fn list_item(shell: &mut Shell, item: &Item, width: usize) -> Result<()> {
    let status = item.status()?;
    let (mode, width) = (permissions(status.mode), width.max(10));
    if shell.has("C") {
        return shell.print(&item.shown);
    }
    let (kind, copies) = if item.is_folder() {
        ('d', "-".to_owned())
    } else {
        ('-', replication(shell, status).to_string())
    };
    let (user, group, size) = (owner(status), group(status), size(shell, item.length()));
    let time = modified(item)?.with_timezone(&Local).format("%F %R");
    shell.print(format_args!(
        "{kind}{mode} {copies:>3} {user} {group} {size:>width$} {time} {}",
        item.shown
    ))
}

fn modified(item: &Item) -> Result<DateTime<Utc>> {
    let since_epoch = item.status()?.modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    let seconds = since_epoch.as_secs() as i64;
    Ok(DateTime::from_timestamp(seconds, since_epoch.subsec_nanos()).unwrap_or_default())
}

fn owner(status: &Status) -> String {
    status.owner.clone().unwrap_or_else(user_name)
}

fn group(status: &Status) -> &str {
    status.group.as_deref().unwrap_or(GROUP)
}

fn replication(shell: &Shell, status: &Status) -> u64 {
    status.replication.unwrap_or(shell.replication)
}

fn permissions(mode: u32) -> String {
    let letter = |(at, letter)| if mode & (0o400u32 >> at) == 0 { '-' } else { letter };
    "rwxrwxrwx".char_indices().map(letter).collect()
}

/// With `-h`, as `TraditionalBinaryPrefix.long2String` writes it.
fn size(shell: &Shell, bytes: u64) -> String {
    if bytes < 1024 || !shell.has("h") {
        return bytes.to_string();
    }
    let power = bytes.ilog(1024);
    let (unit, prefix) = (1024u64.pow(power), ['K', 'M', 'G', 'T', 'P', 'E'][power as usize - 1]);
    if bytes.is_multiple_of(unit) {
        return format!("{} {prefix}", bytes / unit);
    }
    // Java rounds a half up, and Rust's formatting to even.
    format!("{:.1} {prefix}", (bytes as f64 / unit as f64 * 10.0).round() / 10.0)
}

/// Counts the folders, the files, the bytes and the bytes with all replicas, at and below an item.
fn measure(shell: &Shell, item: &Item) -> Result<[u64; 4]> {
    let status = item.status()?;
    if !status.is_folder() {
        return Ok([0, 1, status.length, status.length.saturating_mul(replication(shell, status))]);
    }
    item.children()?.iter().try_fold([1u64, 0, 0, 0], |sums, child| {
        let more = measure(shell, child)?;
        Ok(std::array::from_fn(|at| sums[at].saturating_add(more[at])))
    })
}

pub fn du(shell: &mut Shell, words: &[String]) -> Result<()> {
    let heading = ["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"];
    let mut rows = Vec::from_iter(shell.has("v").then(|| heading.map(str::to_owned)));
    shell.each_match(words, |shell, item| {
        let items = if shell.has("s") { vec![item.clone()] } else { item.contents()? };
        shell.each(&items, |shell, item| {
            let [.., bytes, stored] = measure(shell, item)?;
            rows.push([size(shell, bytes), size(shell, stored), item.shown.clone()]);
            Ok(())
        })
    })?;
    let [first, second] = [0, 1].map(|at| rows.iter().map(|row| row[at].len()).max().unwrap_or(0));
    rows.iter().try_for_each(|[bytes, stored, path]| {
        shell.print(format_args!("{bytes:first$}  {stored:second$}  {path}"))
    })
}

pub fn count(shell: &mut Shell, words: &[String]) -> Result<()> {
    let row = |[folders, files, bytes]: [String; 3], path: &str| {
        format!("{folders:>12} {files:>12} {bytes:>18} {path}")
    };
    if shell.has("v") {
        shell.print(row(
            ["DIR_COUNT", "FILE_COUNT", "CONTENT_SIZE"].map(str::to_owned),
            "PATHNAME",
        ))?;
    }
    shell.each_match(words, |shell, item| {
        let [folders, files, bytes, _] = measure(shell, item)?;
        let sums = [folders, files, bytes].map(|sum| size(shell, sum));
        shell.print(row(sums, &item.shown))
    })
}

pub fn stat(shell: &mut Shell, words: &[String]) -> Result<()> {
    let (format, words) = match words {
        [format, rest @ ..] if format.contains('%') && !rest.is_empty() => (format.as_str(), rest),
        _ => ("%y", words),
    };
    shell.each_match(words, |shell, item| {
        let status = item.status()?;
        let (mode, time) = (status.mode, modified(item)?);
        let of_file = |text: String| if item.is_folder() { "0".to_owned() } else { text };
        let (mut line, mut characters) = (String::new(), format.chars());
        while let Some(character) = characters.next() {
            line += &match (character == '%').then(|| characters.next()).flatten() {
                Some('a') => format!("{mode:o}"),
                Some('A') => permissions(mode),
                Some('b') => item.length().to_string(),
                Some('F') => if item.is_folder() { "directory" } else { "regular file" }.to_owned(),
                Some('g') => group(status).to_owned(),
                Some('n') => item.location.name().display().to_string(),
                Some('o') => of_file(match status.block_size {
                    Some(size) => size.to_string(),
                    None => shell.conf.text(BLOCK_SIZE)?,
                }),
                Some('r') => of_file(replication(shell, status).to_string()),
                Some('u') => owner(status),
                Some('x' | 'y') => time.format("%F %T").to_string(),
                Some('X' | 'Y') => time.timestamp_millis().to_string(),
                other => other.unwrap_or(character).to_string(),
            };
        }
        shell.print(line)
    })
}

pub fn test(shell: &mut Shell, words: &[String]) -> Result<()> {
    let holds: fn(&Item) -> bool = match shell.flags[..] {
        [] => bail!(diagnostic!("No test flag given").exit_code(WRONG_USE)),
        ["e"] => |_| true,
        ["d"] => Item::is_folder,
        ["f"] => |item| !item.is_folder(),
        ["r"] => return test_access(shell, words, Access::READ_OK, 0o400),
        ["w"] => return test_access(shell, words, Access::WRITE_OK, 0o200),
        ["s"] => |item| item.length() > 0,
        ["z"] => |item| item.length() == 0,
        _ => bail!(diagnostic!("Only one test flag is allowed").exit_code(WRONG_USE)),
    };
    shell.each_match(words, |shell, item| {
        item.check()?;
        shell.errors += usize::from(!item.exists() || !holds(item));
        Ok(())
    })
}

/// Every file of the imitated HDFS is the user's own, so the owner's `bit` of its mode decides.
fn test_access(shell: &mut Shell, words: &[String], access: Access, bit: u32) -> Result<()> {
    shell.each_match(words, |shell, item| {
        item.check()?;
        let is_allowed = if item.location.is_local() {
            rustix::fs::access(item.location.path(), access).is_ok()
        } else {
            ensure!(
                !shell.is_real,
                diagnostic!("streamrun cannot ask the real storage for your permissions")
                    .hint("use -test -e")
                    .exit_code(WRONG_USE)
            );
            item.exists() && item.status()?.mode & bit != 0
        };
        shell.errors += usize::from(!is_allowed);
        Ok(())
    })
}
