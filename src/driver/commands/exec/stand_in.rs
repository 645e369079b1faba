//! What `hadoop`, `hdfs`, `mapred` and `yarn` answer under `exec`.

use anyhow::{Result, bail, ensure};

use super::{admin, yarn};
use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::commands::command::Invocation;
use crate::driver::commands::options::{SiteOptions, with_generic};
use crate::driver::commands::{dispatch, fs, getconf, job, run};
use crate::driver::job::stats::State;

pub const PROGRAMS: [&str; 4] = ["hadoop", "hdfs", "mapred", "yarn"];
/// The release whose behaviour the driver follows.
const VERSION: &str = "3.4.2";

const STREAMING_CLASSES: [&str; 2] =
    ["org.apache.hadoop.streaming.HadoopStreaming", "org.apache.hadoop.streaming.StreamJob"];

const ANSWERED: &str = "hadoop jar, streaming, fs, job, classpath and version; hdfs dfs and getconf; mapred streaming \
                        and job; yarn jar, application -status and logs";

/// `options` are streamrun's own options as given to `exec`, each in the form `--name=value`.
pub fn run(
    program: &str,
    words: &[String],
    mut options: Vec<String>,
    invocation: &Invocation,
) -> Result<u8> {
    let Invocation { commands, storage, .. } = invocation;
    let invoke = |command, options: &[String], words: &[String]| {
        dispatch::invoke(command, [options, words].concat(), commands)
    };
    let words = admin::after_launcher_options(words, storage)?;
    if admin::skip(program, words, storage)? {
        return Ok(0);
    }
    let Some((command, rest)) = words.split_first() else {
        bail!(
            diagnostic!("{program} needs a command")
                .hint(format!("streamrun exec answers {ANSWERED}"))
        );
    };
    match (program, command.as_str()) {
        ("hadoop" | "yarn", "jar") => {
            return invoke(&run::COMMAND, &options, after_streaming_jar(rest)?);
        }
        (_, name) if name == "streaming" || STREAMING_CLASSES.contains(&name) => {
            return invoke(&run::COMMAND, &options, rest);
        }
        // Only --site matters to the commands that run no job.
        _ => options.retain(|option| option.starts_with("--site=")),
    }
    let settings = options.iter().filter_map(|option| option.strip_prefix("--site="));
    let site = SiteOptions { settings: settings.map(str::to_owned).collect() };
    let site = site.conf(&invocation.notices, storage)?;
    match (program, command.as_str()) {
        ("hadoop", "fs" | "dfs") | ("hdfs", "dfs") => {
            let (conf, rest) = with_generic(rest, &site)?;
            fs::run(rest, &conf, storage)
        }
        ("hadoop" | "mapred", "job") => match with_generic(rest, &site)?.1 {
            // Scripts wait for this list to empty.
            [only] if only == "-list" => {
                print(&job::list(|job| job.state == State::Running)?).map(|()| 0)
            }
            rest => invoke(&job::COMMAND, &options, rest),
        },
        ("hdfs", "getconf") => invoke(&getconf::COMMAND, &options, rest),
        ("yarn", "application" | "app") => yarn::application(with_generic(rest, &site)?.1),
        ("yarn", "logs") => yarn::logs(with_generic(rest, &site)?.1),
        (_, "version") => {
            let own = env!("CARGO_PKG_VERSION");
            print(&format!("Hadoop {VERSION}\nImitated by streamrun {own}\n")).map(|()| 0)
        }
        _ => bail!(
            diagnostic!("streamrun exec does not have `{program} {}`", console::printable(command))
                .hint(format!("it answers {ANSWERED}"))
        ),
    }
}

pub fn is_streaming_jar(name: &str) -> bool {
    name.to_lowercase().contains("streaming")
}

/// The jar need not exist, since scripts often name the path that it has on their cluster.
fn after_streaming_jar(words: &[String]) -> Result<&[String]> {
    let Some((jar, rest)) = words.split_first() else { bail!("jar needs the path of a jar") };
    let name = jar.rsplit('/').next().unwrap_or(jar);
    ensure!(
        !jar.starts_with('-'),
        diagnostic!("Not a valid JAR: {jar}")
            .hint("the variable that should hold the jar's path may be empty")
    );
    ensure!(
        is_streaming_jar(name),
        diagnostic!(
            "streamrun exec cannot run {jar}: it runs no Java, and stands in only for \
             hadoop-streaming.jar"
        )
        .hint("run this step on a cluster")
    );
    Ok(rest)
}
