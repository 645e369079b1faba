//! The level of the client's log. Only at INFO does it name the job and give its counters, so the
//! client always logs that much, and the lines that the user did not ask for are held back.

use std::env;
use std::process::Command;

const VARIABLE: &str = "HADOOP_ROOT_LOGGER";
const PROPERTY: &str = "-Dhadoop.root.logger=";
const OPTIONS: &str = "HADOOP_CLIENT_OPTS";
const LEVELS: [&str; 8] = ["ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL", "OFF"];
const INFO: usize = 3;

/// The user's setting of Hadoop's root logger, such as `WARN,console`.
pub struct Logger {
    /// An index into [`LEVELS`].
    level: usize,
    appenders: Vec<String>,
}

impl Default for Logger {
    fn default() -> Self {
        let from_options = |name| {
            let options = env::var(name).ok()?;
            let mut given = options.split_whitespace().filter_map(|o| o.strip_prefix(PROPERTY));
            given.next_back().map(str::to_owned)
        };
        let choice = from_options(OPTIONS).or_else(|| from_options("HADOOP_OPTS"));
        let choice = choice.or_else(|| env::var(VARIABLE).ok()).unwrap_or_default();
        let mut parts = choice.split(',').map(str::trim);
        let level = parts.next().and_then(|level| rank(&level.to_ascii_uppercase()));
        let appenders = parts.filter(|name| *name != "console").map(str::to_owned).collect();
        Self { level: level.unwrap_or(INFO), appenders }
    }
}

fn rank(level: &str) -> Option<usize> {
    LEVELS.iter().position(|known| *known == level)
}

impl Logger {
    /// Sets the variable, and the property too, since `hadoop-env.sh` may reset the variable.
    pub fn set_up(&self, client: &mut Command) {
        let mut parts = vec![LEVELS[self.level.min(INFO)], "console"];
        parts.extend(self.appenders.iter().map(String::as_str));
        let choice = parts.join(",");
        // In a plain locale Java would print a ? for each letter of a counter's name beyond ASCII.
        let mut options = env::var_os(OPTIONS).unwrap_or_default();
        options.push(format!(" -Dfile.encoding=UTF-8 {PROPERTY}{choice}"));
        client.env(VARIABLE, choice).env(OPTIONS, options);
    }

    pub fn hides_counters(&self) -> bool {
        self.level > INFO
    }

    /// Whether the user's level excludes a line. Its level comes first, or after its date and time.
    pub fn hides(&self, words: &[&str]) -> bool {
        let level = words.iter().take(3).find_map(|word| rank(word));
        level.is_some_and(|level| (INFO..self.level).contains(&level))
    }
}
