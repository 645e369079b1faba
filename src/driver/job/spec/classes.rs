//! Finds the library class that a job names as a stage, and reads that class's settings.

use anyhow::{Result, bail, ensure};

use crate::driver::base::diagnostic::diagnostic;
use crate::driver::base::java;
use crate::driver::hadoop::conf::Conf;
use crate::driver::task::classes::{Class, Role, Selection};
use crate::properties::{
    MAP_PHASE, MAPPER_REGEX, MAPPER_REGEX_GROUP, MAX_UNIQUE_VALUES, REDUCE_PHASE,
    SELECTION_SEPARATOR,
};

const PACKAGE: &str = "org.apache.hadoop.mapred.lib.";
pub const AGGREGATE_REDUCER: &str = "org.apache.hadoop.mapred.lib.aggregate.ValueAggregatorReducer";
pub const AGGREGATE_COMBINER: &str =
    "org.apache.hadoop.mapred.lib.aggregate.ValueAggregatorCombiner";

/// Returns `None` if `name` is not a class of Hadoop's, and so is a command.
pub fn read(name: &str, role: Role, conf: &Conf) -> Result<Option<Class>> {
    if !name.starts_with("org.apache.hadoop.") {
        return Ok(None);
    }
    Ok(Some(match (name.strip_prefix(PACKAGE).unwrap_or(name), role) {
        ("IdentityMapper", Role::Mapper { .. }) | ("IdentityReducer", Role::Reducer) => {
            Class::Identity
        }
        ("InverseMapper", Role::Mapper { .. }) => Class::Inverse,
        ("TokenCountMapper", Role::Mapper { .. }) => Class::TokenCount,
        ("RegexMapper", Role::Mapper { .. }) => regex_mapper(conf)?,
        ("LongSumReducer", Role::Reducer) => Class::LongSum,
        ("aggregate.ValueAggregatorReducer", Role::Reducer) => {
            let cap = conf.integer::<i64>(MAX_UNIQUE_VALUES)?.filter(|&cap| cap > 0);
            Class::AggregateReducer(cap.map_or(usize::MAX, |cap| cap as usize + 1))
        }
        ("aggregate.ValueAggregatorCombiner", Role::Reducer) => Class::AggregateCombiner,
        ("FieldSelectionMapReduce", _) => field_selection(role, conf)?,
        _ => bail!(
            diagnostic!(
                "streamrun does not have {name} as a {}",
                if role == Role::Reducer { "reducer" } else { "mapper" }
            )
            .hint(format!(
                "it has the identity, inverse, token, regex, sum, field selection and aggregate \
                 classes of {PACKAGE}*"
            ))
        ),
    }))
}

fn regex_mapper(conf: &Conf) -> Result<Class> {
    let Some(pattern) = conf.get(MAPPER_REGEX)? else {
        bail!("RegexMapper needs -D {MAPPER_REGEX}=PATTERN")
    };
    let (regex, group) = (java::Pattern::new(&pattern)?, conf.count(MAPPER_REGEX_GROUP)?);
    ensure!(regex.has_group(group), "the regular expression {pattern:?} has no group {group}");
    Ok(Class::Regex(regex, group))
}

fn field_selection(role: Role, conf: &Conf) -> Result<Class> {
    let property = if role == Role::Reducer { REDUCE_PHASE } else { MAP_PHASE }.selection;
    let separator = conf.text(SELECTION_SEPARATOR)?;
    Selection::new(role, separator, property, &conf.text(property)?).map(Class::Selection)
}
