//! Hadoop's properties. The table here is the one source of their names, old names and defaults,
//! for the library and the driver alike.

// Only a driver with remote storage uses all of the constants.
#![cfg_attr(not(feature = "remote"), allow(dead_code, unused_imports))]

mod phase;
mod property;
mod table;
#[cfg(test)]
mod tests;

pub(crate) use self::phase::{MAP_PHASE, PhaseProperties, REDUCE_PHASE};
pub(crate) use self::property::{Handling, Property};
pub(crate) use self::table::*;

/// Looks a property up by its current name.
pub(crate) fn find(name: &str) -> Option<&'static Property> {
    PROPERTIES.iter().find(|property| property.name == name)
}

/// The current name of a property that may be given by its old one.
pub(crate) fn current_name(name: &str) -> &str {
    let renamed = PROPERTIES.iter().find(|property| property.old_name == Some(name));
    renamed.map_or(name, |property| property.name)
}

/// The name that a property had before, if it was renamed.
pub(crate) fn old_name(name: &str) -> Option<&'static str> {
    find(name)?.old_name
}

/// The value that Hadoop's code uses when this property is unset, if it has one.
pub(crate) fn fallback(name: &str) -> Option<&'static str> {
    find(name)?.fallback
}
