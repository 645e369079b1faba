//! A command that ends in an error leaves no earlier job's result in `--counters-json`.

use std::path::Path;

use super::options::{Options, named_values, sources, split_own_options};
use crate::driver::base::console;
use crate::driver::job::stats::State;
use crate::driver::view::counters_json;

/// `line` is read loosely, because the error may be that it does not parse.
pub fn mark_failed(line: Vec<String>) {
    let (ours, theirs) = split_own_options::<Options>(line);
    let values = |option| {
        named_values(&ours).filter_map(move |(name, value)| value.filter(|_| name == option))
    };
    let Some(path) = values("counters-json").last().map(Path::new) else { return };
    let site = Vec::from_iter(values("site").map(str::to_owned));
    if sources::protect("--counters-json", path, &site, &theirs).is_ok()
        && let Err(error) = counters_json::supersede(path, Some(State::Failed))
    {
        console::show_error(&error);
    }
}
