//! How a command describes itself, and what it receives when it runs.

use anyhow::{Result, anyhow};
use clap::{Arg, ArgAction, ArgMatches, FromArgMatches};

use super::options::Sources;
use crate::driver::base::notices::Notices;
use crate::driver::storage::StorageOptions;

/// The exit code of `mapred job` and `hdfs getconf` when they cannot answer.
pub const NO_ANSWER: u8 = 255;

pub struct Command {
    /// The word that selects the command. It is empty for the default command, which runs a job.
    pub name: &'static str,
    /// One line, for the list of commands and the top of the help page.
    pub summary: &'static str,
    /// The usage and examples. `{commands}` stands for the list of commands.
    pub help: &'static str,
    /// Adds the options that the command obeys. It accepts no others.
    pub options: fn(clap::Command) -> clap::Command,
    pub operands: Operands,
    /// Hints for users who give an option of another command, by the option's name.
    pub alternatives: &'static [(&'static str, &'static str)],
    /// Returns the exit code.
    pub run: fn(&Invocation) -> Result<u8>,
}

/// What a command takes besides streamrun's own options.
#[derive(Clone, Copy, PartialEq)]
pub enum Operands {
    /// The arguments of `hadoop jar hadoop-streaming.jar`.
    Job,
    /// Generic options and a log file, which defaults to standard input.
    Log,
    /// Generic options, and paths on any storage.
    Paths,
    /// Words that the command reads itself. Shells complete the listed ones.
    Keywords(&'static [&'static str]),
    /// A program and its arguments. Own options must come before them.
    Program,
}

impl Command {
    /// The command as a user types it, such as `streamrun check`.
    pub fn title(&self) -> String {
        format!("streamrun {}", self.name).trim_end().to_owned()
    }

    /// The command's own options. Hadoop's options do not follow clap's rules, so they are not here.
    pub fn grammar(&self) -> clap::Command {
        let flag = |name: &'static str| Arg::new(name).long(name).action(ArgAction::SetTrue);
        (self.options)(clap::Command::new("streamrun"))
            .arg(flag("help").short('h').help("Print this help"))
            .arg(flag("version").help("Print the version"))
            .about(self.summary)
            .long_about(None)
            .no_binary_name(true)
            .disable_help_flag(true)
            .args_override_self(true)
            .help_template("{options}")
    }

    /// Finds an option by its name without the dashes.
    pub fn option(&self, name: &str) -> Option<Arg> {
        self.grammar().get_arguments().find(|option| option.get_long() == Some(name)).cloned()
    }

    pub fn help_page(&self, commands: &[Self]) -> String {
        let named = commands.iter().filter(|command| !command.name.is_empty());
        let list = named.map(|command| format!("\n  {:14}{}", command.name, command.summary));
        let text = self.help.replace("{commands}", &String::from_iter(list));
        format!("{}.\n\n{text}\nOptions:\n{}", self.summary, self.grammar().render_help())
    }
}

/// One of streamrun's own options as the user gave it, whether or not it is valid.
pub struct GivenOption {
    /// The long name without its dashes.
    pub name: String,
    pub value: Option<String>,
    /// The one or two words that it was written as.
    pub words: Vec<String>,
}

/// A command line, with streamrun's own options taken out of it.
pub struct Invocation<'a> {
    pub command: &'a Command,
    /// Every command that streamrun has.
    pub commands: &'a [Command],
    pub given_options: Vec<GivenOption>,
    pub operands: Vec<String>,
    pub notices: Notices,
    pub storage: StorageOptions,
}

impl Invocation<'_> {
    /// Parses the options into the type whose `augment_args` is the command's [`Command::options`].
    pub fn options<T: FromArgMatches>(&self) -> Result<T> {
        Ok(T::from_arg_matches(&self.matches()?)?)
    }

    pub fn matches(&self) -> Result<ArgMatches> {
        self.command.grammar().try_get_matches_from(self.option_words()).map_err(|error| {
            // Only clap's first paragraph applies, because its usage line lacks Hadoop's options.
            let text = error.to_string();
            let message = text.trim_start_matches("error: ").split("\n\n").next();
            anyhow!("{}", message.unwrap_or_default())
        })
    }

    pub fn option_words(&self) -> impl Iterator<Item = &String> {
        self.given_options.iter().flat_map(|option| &option.words)
    }

    pub fn has(&self, name: &str) -> bool {
        self.given_options.iter().any(|option| option.name == name)
    }

    /// The unparsed values of an option, which are known even if the command line is not valid.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.given_options.iter().filter(move |option| option.name == name);
        named.filter_map(|option| option.value.as_deref())
    }

    pub fn help_page(&self) -> String {
        self.command.help_page(self.commands)
    }

    /// What the command reads, and therefore must not overwrite.
    pub fn sources(&self) -> Sources<'_> {
        Sources {
            storage: &self.storage,
            site: self.values("site").map(str::to_owned).collect(),
            operands: &self.operands,
            reads_log: self.command.operands == Operands::Log,
        }
    }
}
