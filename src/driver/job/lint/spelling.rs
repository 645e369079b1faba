//! Properties that are given and never read.

use crate::driver::base::notices::Topic;
use crate::driver::base::wording::near_miss;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::old_names::{RENAMED, current_name};

/// Hadoop's, besides those that have a default here or an old name. Some are listed only because
/// they resemble another. A `*` stands for both `map` and `reduce`.
const OTHERS: &str = "aggregate.max.num.unique.values mapred.child.env mapred.child.java.opts \
     mapred.combiner.class mapred.job.tags mapred.mapper.class mapred.partitioner.class \
     mapred.reducer.class mapreduce.*.cpu.vcores mapreduce.*.log.level \
     mapreduce.fileoutputcommitter.marksuccessfuljobs \
     mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs mapreduce.job.dir \
     mapreduce.job.jar mapreduce.job.max.map mapreduce.job.tags mapreduce.job.user.name \
     mapreduce.task.max.status.length num.key.fields.for.partition stream.*.input \
     stream.*.input.field.separator stream.*.output stream.*.output.field.separator \
     stream.jobconf.truncate.limit stream.map.input.ignoreKey stream.non.zero.exit.is.failure \
     stream.num.*.output.key.fields stream.stderr.reporter.prefix textinputformat.record.delimiter";

pub fn warn(arguments: &Arguments, conf: &Conf) {
    let settings: Vec<_> =
        arguments.all("D").filter_map(|setting| setting.split_once('=')).collect();
    for &(name, value) in &settings {
        let new = current_name(name);
        if value.is_empty() {
            conf.notices().warn(
                Topic::Property(name.into()),
                format!(
                    "-D {name}= leaves the property unset, as on Hadoop; is a shell variable \
                     empty?"
                ),
            );
        } else if new != name && settings.iter().any(|&other| other.0 == new && other.1 != value) {
            conf.notices().warn(
                Topic::Property(name.into()),
                format!(
                    "-D {name} loses to -D {new}, its new name, as on Hadoop; give one of them"
                ),
            );
        }
    }
    let defaults = Conf::default();
    let given = conf.given().map(|(name, _)| name);
    let others =
        OTHERS.split(' ').flat_map(|name| ["map", "reduce"].map(|side| name.replace('*', side)));
    let listed = defaults
        .all()
        .map(|(name, _)| name)
        .chain(RENAMED.iter().flat_map(|&(old, new)| [old, new]));
    let known: Vec<_> = listed.map(str::to_owned).chain(others).collect();
    for name in given.filter(|name| !is_ours(name) && !known.iter().any(|known| known == name)) {
        if let Some(meant) = meant(name, &known) {
            conf.notices().warn(
                Topic::Property(name.into()),
                format!(
                    "Hadoop has no property {name}, so it does nothing; did you mean {}?",
                    current_name(&meant)
                ),
            );
        }
    }
}

/// Set by the driver itself.
fn is_ours(name: &str) -> bool {
    matches!(name, "stream.addenvironment" | "mapreduce.job.working.dir")
}

/// A slip of a letter or two, or one generation's prefix on the other's name.
fn meant(name: &str, known: &[String]) -> Option<String> {
    let swapped = match name.split_once('.')? {
        ("mapred", rest) => format!("mapreduce.{rest}"),
        ("mapreduce", rest) => format!("mapred.{rest}"),
        _ => String::new(),
    };
    let similar = known.iter().filter(|known| known.len().abs_diff(name.len()) <= 2).cloned();
    near_miss(name, similar).or_else(|| known.iter().find(|known| **known == swapped).cloned())
}
