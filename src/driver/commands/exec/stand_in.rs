//! What `hadoop`, `hdfs`, `mapred` and `yarn` answer under `exec`.

use anyhow::{Result, bail, ensure};

use super::yarn;
use crate::driver::base::console;
use crate::driver::base::console::print;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::notices::Notices;
use crate::driver::commands;
use crate::driver::commands::options::{Options, extract_own_options};
use crate::driver::commands::{fs, job, with_generic};
use crate::driver::hadoop::arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::job::stats::State;

pub const PROGRAMS: [&str; 4] = ["hadoop", "hdfs", "mapred", "yarn"];
/// The release whose behaviour the driver follows.
pub const VERSION: &str = "3.4.2";

const ANSWERED: &str = "hadoop jar, fs, job and version; hdfs dfs and getconf; mapred streaming \
                        and job; yarn jar, application -status and logs";

/// `options` are the driver's own, as given to `exec`.
pub fn run(program: &str, words: &[String], mut options: Vec<String>) -> Result<u8> {
    let Some((command, rest)) = words.split_first() else {
        bail!(
            diagnostic!("{program} needs a command")
                .hint(format!("streamrun exec answers {ANSWERED}"))
        );
    };
    match (program, command.as_str()) {
        ("hadoop" | "yarn", "jar") => return job(options, after_streaming_jar(rest)?),
        ("mapred", "streaming") => return job(options, rest),
        // The other options are about a job that runs.
        _ => options.retain(|option| option.starts_with("--site=")),
    }
    let site = Conf::of_site(
        &extract_own_options::<Options>(options.clone())?.0.site,
        &Notices::default(),
    )?;
    match (program, command.as_str()) {
        ("hadoop", "fs" | "dfs") | ("hdfs", "dfs") => {
            let (conf, rest) = with_generic(rest, &site)?;
            fs::run(rest, &conf)
        }
        ("hadoop" | "mapred", "job") => match with_generic(rest, &site)?.1 {
            // Scripts wait for this list to empty.
            [only] if only == "-list" => {
                print(&job::list(|job| job.state == State::Running)?).map(|()| 0)
            }
            rest => driver(options, "job", rest),
        },
        ("hdfs", "getconf") => driver(options, "getconf", rest),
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

fn driver(mut options: Vec<String>, subcommand: &str, words: &[String]) -> Result<u8> {
    options.push(subcommand.to_owned());
    options.extend_from_slice(words);
    commands::run(options)
}

/// With Hadoop's own name for the tool first, no word of the script's is taken for a subcommand.
fn job(options: Vec<String>, words: &[String]) -> Result<u8> {
    driver(options, arguments::TOOL, arguments::after_tool_name(words))
}

/// The jar need not exist, since scripts often name the place that it has on their cluster.
fn after_streaming_jar(words: &[String]) -> Result<&[String]> {
    let Some((jar, rest)) = words.split_first() else { bail!("jar needs the path of a jar") };
    let name = jar.rsplit('/').next().unwrap_or(jar);
    ensure!(
        !jar.starts_with('-'),
        diagnostic!("Not a valid JAR: {jar}")
            .hint("the variable that should hold the jar's path may be empty")
    );
    ensure!(
        name.starts_with("hadoop") && name.contains("streaming") || name == "streaming.jar",
        diagnostic!(
            "streamrun exec cannot run {jar}: it runs no Java, and stands in only for \
             hadoop-streaming.jar"
        )
        .hint("run this step on a cluster")
    );
    Ok(rest)
}
