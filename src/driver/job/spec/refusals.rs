//! Refuses the options and properties that streamrun does not imitate.

use anyhow::{Result, bail, ensure};

use crate::driver::base::diagnostic::{IO_AT_SUBMISSION, diagnostic};
use crate::driver::base::notices::Topic;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::properties::{
    IDENTIFIER_RESOLVER, MAP_SKIP_RECORDS, NEW_API_INPUT_FORMAT, NEW_API_MAPPER,
    NEW_API_OUTPUT_FORMAT, NEW_API_PARTITIONER, NEW_API_REDUCER, OLD_API_PATH_FILTER,
    OUTPUT_COMMITTER, PATH_FILTER, REDUCE_SKIP_GROUPS, fallback,
};

/// Refuses a class that would change the result. The class that Hadoop uses anyway does not.
fn refuse_java_classes(conf: &Conf) -> Result<()> {
    for name in [IDENTIFIER_RESOLVER, OUTPUT_COMMITTER, PATH_FILTER, OLD_API_PATH_FILTER] {
        let default = fallback(name).unwrap_or_default();
        // A cluster's committer decides how the parts reach its storage, and not what they hold.
        let site_may_set = name == OUTPUT_COMMITTER;
        let or_site = ", or give it with --site if it is the cluster's own";
        ensure!(
            site_may_set && !conf.differs_from_site(name)
                || conf.class(name)?.is_none_or(|class| class == default),
            diagnostic!("streamrun cannot run the Java class that {name} names")
                .hint(format!("leave that setting out{}", if site_may_set { or_site } else { "" }))
        );
    }
    Ok(())
}

/// Hadoop looks at the partitioner and the reducer only in a job that has reducers.
fn refuse_new_api(conf: &Conf, has_reducers: bool) -> Result<()> {
    let for_maps = [NEW_API_INPUT_FORMAT, NEW_API_MAPPER, NEW_API_OUTPUT_FORMAT];
    let for_reducers = [NEW_API_PARTITIONER, NEW_API_REDUCER].into_iter().filter(|_| has_reducers);
    for name in for_maps.into_iter().chain(for_reducers) {
        ensure!(
            conf.raw(name).is_none(),
            diagnostic!("{name} belongs to the new API, which Streaming does not use")
                .hint("give a class of org.apache.hadoop.mapred to the matching streaming option")
                .exit_code(IO_AT_SUBMISSION)
        );
    }
    Ok(())
}

/// Refuses each option or property that would change the result on a cluster, but that streamrun
/// does not imitate.
pub fn refuse_unsupported(arguments: &Arguments, conf: &Conf, has_reducers: bool) -> Result<()> {
    if let Some(option) = ["tokenCacheFile", "mapdebug", "reducedebug", "background"]
        .into_iter()
        .find(|option| arguments.has(option))
    {
        bail!(diagnostic!("streamrun does not have -{option}").hint("leave it out"));
    }
    if let Some(address) = arguments.first("jt").filter(|&address| address != "local") {
        bail!(
            diagnostic!("-jt {address} names a cluster, and streamrun runs jobs here")
                .hint("leave it out, or give -jt local")
        );
    }

    for name in [MAP_SKIP_RECORDS, REDUCE_SKIP_GROUPS] {
        ensure!(
            conf.integer::<i64>(name)?.unwrap_or(0) <= 0,
            "streamrun does not have record skipping ({name})"
        );
    }
    refuse_java_classes(conf)?;
    refuse_new_api(conf, has_reducers)?;
    if let Some(jars) = arguments.first("libjars") {
        conf.notices().warn(
            Topic::LibJars,
            format!(
                "-libjars {jars} is not used: streamrun runs no Java classes, and refuses any \
                 that the job names"
            ),
        );
    }
    Ok(())
}
