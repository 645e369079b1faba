//! Warns about properties that are given but never read: misspelt, empty or overridden ones.

use crate::driver::base::notices::Topic;
use crate::driver::base::wording::near_miss;
use crate::driver::hadoop::arguments::Arguments;
use crate::driver::hadoop::conf::Conf;
use crate::properties::{Handling, MAP_ENV, PROPERTIES, REDUCE_ENV, current_name, find};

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
    for (name, _) in conf.given().filter(|(name, _)| !is_known(name)) {
        if let Some(meant) = meant(name) {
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

/// Whether Hadoop has this property. `mapreduce.map.env.NAME` sets one variable.
fn is_known(name: &str) -> bool {
    let sets_variable = |list| name.strip_prefix(list).is_some_and(|rest| rest.starts_with('.'));
    find(name).is_some() || [MAP_ENV, REDUCE_ENV].into_iter().any(sets_variable)
}

/// The known name that differs from `name` by a letter or two, or only by having `mapred` in
/// place of `mapreduce` or the reverse. A property that would be refused is never suggested.
fn meant(name: &str) -> Option<String> {
    let usable = PROPERTIES.iter().filter(|property| property.handling != Handling::Refused);
    let mut known =
        usable.flat_map(|property| property.old_name.into_iter().chain([property.name]));
    let swapped = match name.split_once('.')? {
        ("mapred", rest) => format!("mapreduce.{rest}"),
        ("mapreduce", rest) => format!("mapred.{rest}"),
        _ => String::new(),
    };
    let similar = known.clone().filter(|known| known.len().abs_diff(name.len()) <= 2);
    near_miss(name, similar.map(str::to_owned))
        .or_else(|| known.any(|known| known == swapped).then_some(swapped))
}
