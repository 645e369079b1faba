//! The properties that exist once for maps and once for reducers.

use super::table::*;

/// The names of one phase's properties.
pub(crate) struct PhaseProperties {
    pub input_protocol: &'static str,
    pub input_separator: &'static str,
    pub output_protocol: &'static str,
    pub output_separator: &'static str,
    pub key_fields: &'static str,
    pub selection: &'static str,
    pub environment: &'static str,
    pub memory: &'static str,
    pub max_attempts: &'static str,
    pub failures_percent: &'static str,
}

pub(crate) const MAP_PHASE: &PhaseProperties = &PhaseProperties {
    input_protocol: MAP_INPUT,
    input_separator: MAP_INPUT_SEPARATOR,
    output_protocol: MAP_OUTPUT,
    output_separator: MAP_OUTPUT_SEPARATOR,
    key_fields: MAP_KEY_FIELDS,
    selection: MAP_SELECTION,
    environment: MAP_ENV,
    memory: MAP_MEMORY,
    max_attempts: MAP_MAX_ATTEMPTS,
    failures_percent: MAP_FAILURES_PERCENT,
};

/// A combiner uses these too, although it runs in a map task.
pub(crate) const REDUCE_PHASE: &PhaseProperties = &PhaseProperties {
    input_protocol: REDUCE_INPUT,
    input_separator: REDUCE_INPUT_SEPARATOR,
    output_protocol: REDUCE_OUTPUT,
    output_separator: REDUCE_OUTPUT_SEPARATOR,
    key_fields: REDUCE_KEY_FIELDS,
    selection: REDUCE_SELECTION,
    environment: REDUCE_ENV,
    memory: REDUCE_MEMORY,
    max_attempts: REDUCE_MAX_ATTEMPTS,
    failures_percent: REDUCE_FAILURES_PERCENT,
};
