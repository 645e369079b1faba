//! Turns the command line into properties. A later source overrides an earlier one.

use anyhow::{Context, Result, ensure};

use crate::driver::base::notices::Topic;
use crate::driver::base::{java, secrets};
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::driver::storage::local_path;
use crate::properties::{
    ADDED_ENVIRONMENT, INPUT_DIR, MAP_INPUT, MAP_OUTPUT, OUTPUT_DIR, PARTITIONER_CLASS,
    RECORD_READER, REDUCE_INPUT, REDUCE_OUTPUT, REDUCES, current_name,
};

/// Starts from the site's settings, and adds the generic options: `-conf`, `-fs` and `-D`.
pub fn generic(arguments: &Arguments, site: &Conf) -> Result<Conf> {
    let mut conf = site.clone();
    for file in arguments.all("conf").chain(arguments.first("additionalconfspec")) {
        let path = local_path(file)?;
        if path.exists() {
            conf.load(path)?;
        } else {
            conf.notices().warn(
                Topic::ConfFile(file.into()),
                format!(
                    "-conf {file} does not exist and is passed over, as by Hadoop; check the path"
                ),
            );
        }
    }
    if let Some(system) = arguments.first("fs").or(arguments.first("dfs")) {
        conf.choose_file_system(system)?;
    }
    let mut settings = Vec::new();
    for setting in arguments.all("D") {
        match setting.split_once('=') {
            Some((name, value)) => settings.push((java::trim(name), value)),
            None => conf.notices().warn(
                Topic::IgnoredSetting(setting.into()),
                format!("-D {setting} is ignored, as by Hadoop; write NAME=VALUE"),
            ),
        }
    }
    // Where both names of a property are given, the new one wins in either order.
    settings.sort_by_key(|&(name, _)| current_name(name) == name);
    settings.into_iter().try_for_each(|(name, value)| conf.set(name, value))?;
    learn_secrets(arguments, &conf);
    Ok(conf)
}

/// Adds `-jobconf` and the streaming options to `conf`.
pub fn streaming(arguments: &Arguments, conf: &mut Conf) -> Result<()> {
    for setting in arguments.all("jobconf") {
        let (name, value) = setting
            .split_once('=')
            .with_context(|| format!("-jobconf {setting} is not NAME=VALUE"))?;
        conf.set(name, value)?;
    }
    for required in ["input", "output"] {
        ensure!(
            arguments.first(required).is_some_and(|path| !path.is_empty()),
            "Required argument: -{required} PATH"
        );
    }
    let inputs =
        Vec::from_iter(conf.raw(INPUT_DIR).into_iter().chain(arguments.all("input"))).join(",");
    conf.set(INPUT_DIR, &inputs)?;
    for (option, name) in [("output", OUTPUT_DIR), ("partitioner", PARTITIONER_CLASS)] {
        arguments.first(option).map_or(Ok(()), |value| conf.set(name, value))?;
    }
    if let Some(count) = arguments.first("numReduceTasks") {
        ensure!(java::parse_long(count).is_some(), "-numReduceTasks {count:?} is not a number");
        conf.set(REDUCES, count)?;
    }
    if arguments.first("reducer") == Some("NONE") {
        conf.set(REDUCES, "0")?;
    }
    if let Some(protocol) = arguments.first("io") {
        for pipe in [MAP_INPUT, MAP_OUTPUT, REDUCE_INPUT, REDUCE_OUTPUT] {
            conf.set(pipe, protocol)?;
        }
    }

    set_record_reader(arguments, conf)?;
    set_added_environment(arguments, conf)?;
    learn_secrets(arguments, conf);
    Ok(())
}

/// The command line is read again, since the settings may have named more secrets in it.
fn learn_secrets(arguments: &Arguments, conf: &Conf) {
    conf.learn_secrets();
    for option in ["cmdenv", "mapper", "combiner", "reducer"] {
        secrets::learn_words(&Vec::from_iter(arguments.all(option)));
    }
}

fn set_record_reader(arguments: &Arguments, conf: &mut Conf) -> Result<()> {
    let Some(reader) = arguments.first("inputreader") else { return Ok(()) };
    let mut parts = reader.split(',');
    conf.set(RECORD_READER, parts.next().unwrap_or_default())?;
    for (name, value) in parts.map(|part| part.split_once('=').unwrap_or((part, ""))) {
        conf.set(&format!("stream.recordreader.{name}"), value)?;
    }
    Ok(())
}

fn set_added_environment(arguments: &Arguments, conf: &mut Conf) -> Result<()> {
    if let Some(cut) =
        arguments.all("cmdenv").find(|setting| setting.split(' ').any(|piece| !piece.contains('=')))
    {
        let name = cut.split(['=', ' ']).next().unwrap_or_default();
        conf.notices().warn(
            Topic::TaskEnvironment,
            format!(
                "-cmdenv {name} is cut at spaces, and a piece with no = is dropped, as by Hadoop; \
                 to keep the spaces, give the same NAME=VALUE to -D instead"
            ),
        );
    }
    let settings =
        Vec::from_iter(["HADOOP_ROOT_LOGGER="].into_iter().chain(arguments.all("cmdenv")));
    conf.set(ADDED_ENVIRONMENT, &settings.join(" "))
}
