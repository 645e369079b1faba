//! The daemons and admin commands. There is no daemon to manage, so they succeed and do nothing.

use anyhow::{Result, ensure};

use crate::driver::base::console;
use crate::driver::base::diagnostic::diagnostic;
use crate::driver::storage::StorageOptions;

/// The scripts of Hadoop's `sbin` that start and stop daemons.
pub const DAEMON_SCRIPTS: [&str; 15] = [
    "start-all.sh",
    "start-balancer.sh",
    "start-dfs.sh",
    "start-mapred.sh",
    "start-yarn.sh",
    "stop-all.sh",
    "stop-balancer.sh",
    "stop-dfs.sh",
    "stop-mapred.sh",
    "stop-yarn.sh",
    "hadoop-daemon.sh",
    "hadoop-daemons.sh",
    "mr-jobhistory-daemon.sh",
    "yarn-daemon.sh",
    "yarn-daemons.sh",
];

const DAEMONS: [&str; 8] = [
    "namenode",
    "secondarynamenode",
    "datanode",
    "resourcemanager",
    "nodemanager",
    "historyserver",
    "jobtracker",
    "tasktracker",
];

/// Returns the words after the launcher's own options, such as `--config DIR`.
pub fn after_launcher_options<'a>(
    mut words: &'a [String],
    storage: &StorageOptions,
) -> Result<&'a [String]> {
    while let [option, _, rest @ ..] = words
        && matches!(option.as_str(), "--config" | "--loglevel")
    {
        // To skip it would send the command to another cluster than the one that it names.
        ensure!(
            option != "--config" || !storage.is_real_exec,
            diagnostic!("streamrun exec --real-storage does not take --config")
                .hint("name that folder in HADOOP_CONF_DIR instead")
        );
        words = rest;
    }
    Ok(words)
}

/// Answers an admin command. Returns false if this is not one that can be skipped.
pub fn skip(program: &str, words: &[String], storage: &StorageOptions) -> Result<bool> {
    let words = Vec::from_iter(words.iter().map(String::as_str));
    let line = console::printable(&[&[program], &words[..]].concat().join(" "));
    let say = |reason: &str| console::warn(format!("`{line}` did nothing: {reason}"));
    let refuse_if_real = || {
        ensure!(
            !storage.is_real_exec,
            diagnostic!("streamrun exec --real-storage does not have `{line}`")
                .hint("run this step with the cluster's own client, outside streamrun exec")
        );
        Ok(())
    };
    let manages_daemons = match words[..] {
        ["--daemon", "start" | "stop", _] => true,
        [daemon] if DAEMONS.contains(&daemon) => true,
        _ => DAEMON_SCRIPTS.contains(&program) && !words.contains(&"status"),
    };
    match words[..] {
        _ if manages_daemons && storage.is_real_exec => say("streamrun manages no daemons"),
        _ if manages_daemons => {}
        ["namenode", "-format", ..] => {
            refuse_if_real()?;
            say("HDFS keeps its files; remove the folder of --dfs-root to empty it");
        }
        ["dfsadmin", "-safemode", "enter"] => {
            refuse_if_real()?;
            say("HDFS stays writable");
        }
        ["dfsadmin", "-safemode", "get" | "leave" | "wait" | "forceExit"] => {
            refuse_if_real()?;
            console::print("Safe mode is OFF\n")?;
        }
        ["classpath"] | ["classpath", "--glob"] => {
            if storage.is_real_exec {
                say("streamrun has no Java classes");
            }
            console::print("\n")?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}
