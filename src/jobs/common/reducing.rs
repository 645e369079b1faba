//! Options and errors that `sum-reduce` and `stats-reduce` share.

use std::num::NonZeroUsize;

use crate::hint::Hinted;
use crate::jobs::value::decimal::DecimalError;
use crate::properties::{
    MAP_KEY_FIELDS, MAP_OUTPUT_SEPARATOR, REDUCE_INPUT_SEPARATOR, TASK_IS_MAP,
};
use crate::{Config, Result, quote};

/// What starts a value that `sum-reduce` counts once for each key, instead of adding it.
pub const DISTINCT: &[u8] = b"distinct:";

#[derive(clap::Args)]
pub struct KeyFields {
    /// How many fields make the key [default: stream.num.map.output.key.fields, or 1]
    #[arg(long, value_name = "N")]
    key_fields: Option<NonZeroUsize>,
}

impl KeyFields {
    pub fn count(&self, config: &Config) -> Result<usize> {
        if let Some(fields) = self.key_fields {
            return Ok(fields.get());
        }
        // The fields inside a key are joined by the mapper's separator. The job's number of key
        // fields therefore applies only if the reducer's separator is the same.
        let [theirs, ours] = [MAP_OUTPUT_SEPARATOR, REDUCE_INPUT_SEPARATOR]
            .map(|name| config.get(name).unwrap_or("\t"));
        let fields: Option<i32> = config.parse(MAP_KEY_FIELDS)?;
        Ok(fields.filter(|_| theirs == ours).map_or(1, |fields| fields.max(1) as usize))
    }
}

/// A combiner runs in a map's environment.
pub fn is_combiner(config: &Config) -> bool {
    config.get(TASK_IS_MAP) == Some("true")
}

#[inline]
pub fn is_blank_line(key: &[u8], value: &[u8]) -> bool {
    value.trim_ascii().is_empty() && key.trim_ascii().is_empty()
}

#[cold]
pub fn explain(error: &DecimalError, text: &[u8]) -> Hinted {
    let (problem, hint) = match error {
        DecimalError::Overflow => (
            "overflow: an exact number needs more than 38 digits".to_owned(),
            "round the values, or use a larger unit",
        ),
        DecimalError::NotANumber if text.trim_ascii().is_empty() => (
            "an empty value is not a number".to_owned(),
            "each line must be a key, a tab and a number",
        ),
        DecimalError::NotANumber => (
            format!("{} is not a number", quote(text)),
            "write numbers like 1234.5; if the key has several fields, give --key-fields",
        ),
    };
    Hinted::new(problem, hint)
}
