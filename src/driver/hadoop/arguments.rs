//! What follows `hadoop jar hadoop-streaming.jar`. This is not clap's grammar: generic options
//! come first, some options take every word up to the next, and most ignore a repeat.

use anyhow::{Result, bail};

use crate::driver::base::diagnostic::{Diagnostic, diagnostic};
use crate::driver::base::notices::{Notices, Topic};
use crate::driver::base::shell;

pub const TOOL: &str = "streamjob";

#[derive(Clone, Copy, PartialEq)]
pub enum Takes {
    /// The option is a flag.
    Nothing,
    /// One word. If the option is repeated, only the first value is used.
    First,
    /// One word. The option may be repeated, and every value is used.
    Each,
    /// Every word up to the next streaming option.
    Many,
}

pub const GENERIC: [(&str, Takes); 8] = [
    ("D", Takes::Each),
    ("conf", Takes::Each),
    ("files", Takes::First),
    ("archives", Takes::First),
    ("libjars", Takes::First),
    ("fs", Takes::First),
    ("jt", Takes::First),
    ("tokenCacheFile", Takes::First),
];

pub const STREAMING: [(&str, Takes); 26] = [
    ("input", Takes::Many),
    ("file", Takes::Many),
    ("cacheFile", Takes::Many),
    ("cacheArchive", Takes::Many),
    ("cmdenv", Takes::Each),
    ("jobconf", Takes::Each),
    ("output", Takes::First),
    ("mapper", Takes::First),
    ("combiner", Takes::First),
    ("reducer", Takes::First),
    ("numReduceTasks", Takes::First),
    ("inputformat", Takes::First),
    ("outputformat", Takes::First),
    ("partitioner", Takes::First),
    ("inputreader", Takes::First),
    ("io", Takes::First),
    ("mapdebug", Takes::First),
    ("reducedebug", Takes::First),
    ("dfs", Takes::First),
    ("additionalconfspec", Takes::First),
    ("lazyOutput", Takes::Nothing),
    ("verbose", Takes::Nothing),
    ("debug", Takes::Nothing),
    ("background", Takes::Nothing),
    ("help", Takes::Nothing),
    ("info", Takes::Nothing),
];

fn find(table: &[(&'static str, Takes)], word: &str) -> Option<(&'static str, Takes)> {
    let name = word.strip_prefix("--").or(word.strip_prefix('-'))?;
    table.iter().copied().find(|(known, _)| *known == name)
}

/// Whether the word after this one is the value of one of Hadoop's options.
pub fn takes_value(word: &str) -> bool {
    find(&GENERIC, word)
        .or(find(&STREAMING, word))
        .is_some_and(|(_, takes)| takes != Takes::Nothing)
}

/// Skips the word `streamjob`, which Hadoop allows at the start.
pub fn after_tool_name(words: &[String]) -> &[String] {
    words.strip_prefix(&[TOOL.to_owned()]).unwrap_or(words)
}

/// Groups the words, so that an option that takes a value comes together with it.
pub fn with_values(mut words: &[String]) -> impl Iterator<Item = &[String]> {
    std::iter::from_fn(move || {
        let length = 1 + usize::from(takes_value(words.first()?));
        words.split_off(..length.min(words.len()))
    })
}

/// The same words with the generic options first, if that changes them into a valid command.
pub fn reordered(words: &[String]) -> Option<Vec<String>> {
    let words = after_tool_name(words);
    let (generic, others): (Vec<_>, Vec<_>) =
        with_values(words).partition(|option| is_generic(&option[0]));
    let ordered = [generic, others].concat().concat();
    (ordered != words && Arguments::parse(&ordered).is_ok()).then_some(ordered)
}

fn is_generic(word: &str) -> bool {
    find(&GENERIC, word.split('=').next().unwrap_or(word)).is_some() || word.starts_with("-D")
}

/// Options and their values, in order.
#[derive(Default)]
pub struct Arguments(Vec<(&'static str, String)>);

impl Arguments {
    pub fn parse(words: &[String]) -> Result<Self> {
        let mut arguments = Self::default();
        let words = match words {
            [first, rest @ ..] if first == TOOL => rest,
            [first, ..] if first == "dumptb" || first == "loadtb" => {
                bail!("streamrun does not have the {first} tool")
            }
            all => all,
        };
        let rest = arguments.read_generic(words)?;
        arguments.read_streaming(rest)?;
        Ok(arguments)
    }

    /// Finds as many options as it can, in any order, even in words that [`Self::parse`] refuses.
    pub fn parse_leniently(words: &[String]) -> Self {
        let known = |word: &str| find(&GENERIC, word).or(find(&STREAMING, word));
        let (mut arguments, mut open) = (Self::default(), None);
        for word in words {
            let joined = word.split_once('=').and_then(|(name, value)| Some((known(name)?, value)));
            let joined = joined.or(word.strip_prefix("-D").map(|setting| (GENERIC[0], setting)));
            if let Some(option) = known(word) {
                open = Some(option);
            } else if let Some((option, value)) = joined.or(open.map(|option| (option, &**word))) {
                arguments.push(option, value);
                open = open.filter(|&(_, takes)| takes == Takes::Many);
            }
        }
        arguments
    }

    /// Reads generic options up to the first word that is not one, and returns the rest.
    pub fn read_generic<'a>(&mut self, mut words: &'a [String]) -> Result<&'a [String]> {
        while let [word, rest @ ..] = words {
            let joined =
                word.split_once('=').and_then(|(name, value)| Some((find(&GENERIC, name)?, value)));
            let (option, value) = match (find(&GENERIC, word), joined, word.strip_prefix("-D")) {
                (Some(option), ..) => {
                    let Some(value) = rest.first() else { bail!("{word} needs a value") };
                    words = rest;
                    (option, &**value)
                }
                (_, Some(joined), _) => joined,
                (.., Some(setting)) => (GENERIC[0], setting),
                _ => break,
            };
            self.push(option, value);
            words = &words[1..];
        }
        Ok(words)
    }

    fn read_streaming(&mut self, mut words: &[String]) -> Result<()> {
        while let [word, rest @ ..] = words {
            let Some(option) = find(&STREAMING, word) else { bail!(unknown(words, self.0.last())) };
            let available = rest.iter().take_while(|word| find(&STREAMING, word).is_none()).count();
            let count = match option.1 {
                Takes::Nothing => 0,
                _ if available == 0 => bail!("{word} needs a value"),
                Takes::Many => available,
                _ => 1,
            };
            rest[..count].iter().for_each(|value| self.push(option, value));
            self.0.extend((count == 0).then(|| (option.0, String::new())));
            words = &rest[count..];
        }
        Ok(())
    }

    fn push(&mut self, (name, _): (&'static str, Takes), value: &str) {
        let unquoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
        let value = unquoted.filter(|inner| !inner.contains('"')).unwrap_or(value);
        self.0.push((name, value.to_owned()));
    }

    /// Warns of each option that takes one value and was given a second, different one.
    pub fn warn_of_repeats(&self, notices: &Notices) {
        let options = GENERIC.iter().chain(&STREAMING);
        for &(name, _) in options.filter(|(_, takes)| *takes == Takes::First) {
            let Some(first) = self.first(name) else { continue };
            let Some(second) = self.all(name).find(|&value| value != first) else { continue };
            let cure = if is_list(name) {
                let all = Vec::from_iter(self.all(name)).join(",");
                format!("give only -{name} {}", shell::quote(&all))
            } else {
                format!("remove it, or the first ({first:?})")
            };
            notices.warn(
                Topic::RepeatedOption(name),
                format!("the second -{name} ({second:?}) is ignored, as by Hadoop; {cure}"),
            );
        }
    }

    /// Overrides the value of an option that takes one value.
    pub fn set(&mut self, name: &'static str, value: String) {
        self.0.insert(0, (name, value));
    }

    /// Replaces each value of an option by what `edit` makes of it.
    pub fn edit(&mut self, name: &str, edit: impl Fn(&str) -> String) {
        let named = self.0.iter_mut().filter(|(given, _)| *given == name);
        named.for_each(|(_, value)| *value = edit(value));
    }

    /// Adds an option after all the others.
    pub fn append(&mut self, name: &'static str, value: String) {
        self.0.push((name, value));
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(given, _)| *given == name).map(|(_, value)| &**value)
    }

    pub fn first(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(given, _)| *given == name).map(|(_, value)| &**value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.first(name).is_some()
    }
}

fn is_list(option: &str) -> bool {
    matches!(option, "files" | "archives" | "libjars")
}

/// Explains why the first of `words` is not a valid option. `previous` is the option before it.
fn unknown(words: &[String], previous: Option<&(&str, String)>) -> Diagnostic {
    let word = &words[0];
    let joined = word.split_once('=').filter(|(name, _)| find(&STREAMING, name).is_some());
    if is_generic(word) {
        diagnostic!("{word} stands after a streaming option")
    } else if let Some((name, value)) = joined {
        diagnostic!("{word}: a streaming option has no = form")
            .hint(format!("write {}", shell::join([name, value])))
    } else if word.starts_with('-') {
        diagnostic!("Unrecognized option: {word}").hint("streamrun --help lists the options")
    } else {
        let hint = previous.and_then(|(option, value)| as_one_value(option, value, words));
        diagnostic!("the word {word:?} belongs to no option").maybe_hint(hint)
    }
}

/// Suggests a fix, if `value` and the stray words that `rest` starts with were meant as one value.
fn as_one_value(option: &str, value: &str, rest: &[String]) -> Option<String> {
    let is_stray = |word: &&String| !is_generic(word) && find(&STREAMING, word).is_none();
    let words = [value].into_iter().chain(rest.iter().take_while(is_stray).map(String::as_str));
    let (advice, whole) = match option {
        _ if is_list(option) => {
            let entries = words.flat_map(|word| word.split(',')).filter(|entry| !entry.is_empty());
            ("put commas and no spaces between the entries", Vec::from_iter(entries).join(","))
        }
        "mapper" | "combiner" | "reducer" => {
            ("quote a command that has arguments", shell::join(words))
        }
        "D" | "jobconf" if value.contains('=') && !rest[0].contains('=') => {
            ("quote a value that has spaces", Vec::from_iter(words).join(" "))
        }
        _ => return None,
    };
    Some(format!("{advice}: -{option} {}", shell::join([whole])))
}
