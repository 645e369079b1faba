//! Changes the text of a shell script so that its ways to Hadoop lead to the stand-ins.
//!
//! No change adds or removes a line. The text that goes in needs no quoting, so it means the same
//! in any string.

use std::collections::BTreeSet;
use std::ops::Range;

use bstr::ByteSlice;

use super::syntax::{self, Context, pattern};
use crate::driver::commands::exec::admin::DAEMON_SCRIPTS;
use crate::driver::commands::exec::home::{HOMES, JAR};
use crate::driver::commands::exec::stand_in::{PROGRAMS, is_streaming_jar};

/// A path as scripts write it. A folder may be quoted, or be any expansion on one line.
const PATH: &str = concat!(
    r#"(?:(?:"\$\([^()\n]*\)"|"[^"\s]*"|\$\([^()\n]*\)|\$\{[^}\s]*\})/|\$\{\w+\}|[\w$.~*/\x80-\xff])"#,
    r#"(?:\$\{\w+\}|[\w$.~*/@+\x80-\xff-])*"#,
);
/// What follows the name of a program, and would not follow a folder such as `/user/hadoop`.
const SUBCOMMAND: &str =
    r#"^["']?(?:[ \t]|\\\n)+(?:(?:fs|dfs|dfsadmin|job|namenode)[ \t]+[-\\]|jar\s|streaming\s)"#;
/// The text of a line before a command's first word.
const COMMAND_START: &str = r"(?:^|[;&|(]|\{[ \t]|^[^(]*\)|\b(?:then|do|else)[ \t])[ \t]*";
/// A word that assignments may follow, and the assignments that come first.
const DECLARATION: &str = r#"(?:(?:export|readonly|local|declare|typeset|env)[ \t]+(?:-\w+[ \t]+)*)?(?:\w+=(?:"[^"]*"|\S)*[ \t]+)*"#;
/// The shell function that undoes what a sourced file did to `PATH` and `HADOOP_HOME`.
const RESTORE: &str = "streamrun_restore";

pub struct Redirected {
    pub text: Vec<u8>,
    /// The numbers of the lines that named Hadoop's paths or could set them.
    pub lines: BTreeSet<usize>,
}

type Edit = (Range<usize>, String);

struct Script<'a> {
    text: &'a [u8],
    contexts: Vec<Context>,
    home: &'a str,
}

/// Returns none if the script reaches the stand-ins as it is. `home` must need no quoting.
pub fn redirect(text: &[u8], home: &str) -> Option<Redirected> {
    let script = Script { text, contexts: syntax::contexts(text), home };
    let sourcing = script.sourced_files();
    let mut result = if sourcing.is_empty() { Vec::new() } else { restore(home).into_bytes() };
    let mut edits = [sourcing, script.assignments(), script.paths()].concat();
    if edits.is_empty() {
        return None;
    }
    let breaks = Vec::from_iter(text.find_iter("\n"));
    let line_of = |(range, _): &Edit| 1 + breaks.partition_point(|&at| at < range.start);
    let lines = edits.iter().map(line_of).collect();
    edits.extend(script.own_name());
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut copied = 0;
    for (range, replacement) in edits {
        // An edit inside a path that was replaced whole is dropped.
        if let Some(between) = text.get(copied..range.start) {
            result.extend([between, replacement.as_bytes()].concat());
            copied = range.end;
        }
    }
    result.extend(&text[copied..]);
    Some(Redirected { text: result, lines })
}

/// Defines [`RESTORE`], which keeps the exit status of the command before it.
fn restore(home: &str) -> String {
    let homes = HOMES.map(|name| format!(r#"[ "${{{name}-}}" = {home} ] || export {name}={home}"#));
    let path = format!("case $PATH in {home}/bin:*) ;; *) PATH={home}/bin:$PATH ;; esac");
    format!("{RESTORE}() {{ set -- $?; {}; {path}; return $1; }}; ", homes.join("; "))
}

impl Script<'_> {
    /// Hadoop's programs and its streaming jar, wherever they are named by a path.
    fn paths(&self) -> Vec<Edit> {
        let (path, subcommand) = (pattern(PATH), pattern(SUBCOMMAND));
        let homes = HOMES.join("|");
        let is_ours = pattern(&format!(
            r#"^"?\$\{{?(?:{homes})\}}?"?/(?:s?bin|share/hadoop/tools/lib)/[\w.-]+(?:\*[\w.]*)?$"#
        ));
        let edit = |found: regex::bytes::Match| {
            let word = found.as_bytes().to_str_lossy();
            let (folder, name) = word.rsplit_once('/')?;
            // `//` follows the scheme of a URI.
            if self.contexts[found.start()] == Context::Inert || word.starts_with("//") {
                return None;
            }
            let is_in_bin = folder.rsplit('/').next()?.to_lowercase().contains("bin");
            let is_program = PROGRAMS.contains(&name)
                && (is_in_bin || subcommand.is_match(&self.text[found.end()..]));
            let is_installed_jar = is_streaming_jar(name)
                && name.ends_with("jar")
                && word.to_lowercase().contains("hadoop")
                && word.starts_with(['/', '$', '~', '"']);
            let is_found = is_ours.is_match(found.as_bytes());
            let target = if (is_program || DAEMON_SCRIPTS.contains(&name)) && !is_found {
                format!("bin/{name}")
            } else if is_installed_jar && !(is_found && name.starts_with("hadoop-streaming-*")) {
                JAR.to_owned()
            } else {
                return None;
            };
            Some((found.range(), format!("{}/{target}", self.home)))
        };
        path.find_iter(self.text).filter_map(edit).collect()
    }

    /// Puts the stand-ins first in a new `PATH`, and gives a new `HADOOP_HOME` to a spare variable.
    /// Neither needs to find where the value ends.
    fn assignments(&self) -> Vec<Edit> {
        let assignment = pattern(&format!(r"\b(PATH|{})=", HOMES.join("|")));
        let keeps_start = pattern(r#"^"?\$(?:PATH\b|\{PATH\})"#);
        let edit = |found: Range<usize>| {
            let name = self.text[found.start..found.end - 1].to_str_lossy();
            let home = self.home;
            match &*name {
                "PATH" if keeps_start.is_match(&self.text[found.end..]) => None,
                "PATH" => Some((found, format!("PATH={home}/bin:"))),
                _ => Some((found, format!("{name}={home} STREAMRUN_GIVEN_{name}="))),
            }
        };
        self.at_command_start(&assignment, DECLARATION).into_iter().filter_map(edit).collect()
    }

    /// Follows each `source FILE` with [`RESTORE`], in a script that mentions Hadoop.
    fn sourced_files(&self) -> Vec<Edit> {
        if !pattern(&format!("(?i){}", PROGRAMS.join("|"))).is_match(self.text) {
            return Vec::new();
        }
        let wrap = |found: Range<usize>| {
            let level = self.contexts[found.start];
            let is_end = |&at: &usize| match (self.text[at], self.text[at - 1]) {
                (b'&', b'>' | b'<') => false,
                (b'&', _) if self.text.get(at + 1) == Some(&b'>') => false,
                (byte, _) if self.contexts[at] == level => b"\n;&|)`".contains(&byte),
                (byte, _) => byte == b'#' && self.contexts[at] == Context::Inert,
            };
            let end = (found.end..self.text.len()).find(is_end).unwrap_or(self.text.len());
            [(found.start..found.start, "{ ".to_owned()), (end..end, format!("; {RESTORE}; }} "))]
        };
        let commands = self.at_command_start(&pattern(r#"(?:source|\.)[ \t]+[\w$./~"'`]"#), "");
        commands.into_iter().flat_map(wrap).collect()
    }

    /// A copy has no `BASH_SOURCE`, which in the script itself is the same as `$0`.
    fn own_name(&self) -> Vec<Edit> {
        let mention = pattern(r"\$\{?(BASH_SOURCE\b(?:\[(?:0|-1)\])?)(\[)?");
        let names = mention.captures_iter(self.text).filter(|found| found.get(2).is_none());
        let names = names.filter_map(|found| Some(found.get(1)?.range()));
        let names = names.filter(|name| self.contexts[name.start] != Context::Inert);
        names.map(|name| (name, "0".to_owned())).collect()
    }

    /// The unquoted matches of `wanted` that start a command, or follow only `lead` in one.
    fn at_command_start(&self, wanted: &regex::bytes::Regex, lead: &str) -> Vec<Range<usize>> {
        let before = pattern(&format!("{COMMAND_START}{lead}$"));
        let starts_command = |found: &Range<usize>| {
            let ends_line =
                |&at: &usize| self.text[at] == b'\n' && self.contexts[at] != Context::Quoted;
            let line_start = (0..found.start).rfind(ends_line).map_or(0, |at| at + 1);
            matches!(self.contexts[found.start], Context::Code(_))
                && before.is_match(&self.text[line_start..found.start].replace("\\\n", " "))
        };
        wanted.find_iter(self.text).map(|found| found.range()).filter(starts_command).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_keeps_its_number_of_lines() {
        let pieces = "\n,\n,\n, ,\t,\r,\",',`,\\,$,(,),{,},#,;,&,<<,E,/,é,. ,PATH=,HADOOP_HOME=,\
                      /x/bin/hadoop,/hadoop-streaming.jar, fs -,$BASH_SOURCE";
        let pieces = Vec::from_iter(pieces.split(','));
        let mut random = fastrand::Rng::with_seed(1);
        let mut changed = 0;
        for _ in 0..40 {
            let text = String::from_iter((0..300).map(|_| pieces[random.usize(..pieces.len())]));
            assert_eq!(syntax::contexts(text.as_bytes()).len(), text.len());
            let Some(copy) = redirect(text.as_bytes(), "/home") else { continue };
            assert_eq!(copy.text.find_iter("\n").count(), text.matches('\n').count(), "{text:?}");
            changed += 1;
        }
        assert!(changed > 20);
    }
}
