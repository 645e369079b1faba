//! The file of `--counters-json`.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::driver::base::console::print;
use crate::driver::job::stats::{State, Totals};

/// The shape of a file that [`write`] made.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "id")]
    _id: IgnoredAny,
    #[serde(rename = "state")]
    _state: IgnoredAny,
    #[serde(rename = "counters")]
    _counters: IgnoredAny,
}

pub fn write(path: &Path, totals: &Totals) -> Result<()> {
    if path.as_os_str() == "-" {
        return print(&text(totals));
    }
    fs::write(path, text(totals)).with_context(|| format!("cannot write {}", path.display()))
}

/// Replaces an earlier job's counters with `state` alone, so that nobody takes them for this
/// job's. Any other kind of file is left as it is.
pub fn supersede(path: &Path, state: Option<State>) -> Result<()> {
    let is_ours = |file| serde_json::from_reader::<_, Written>(BufReader::new(file)).is_ok();
    if path.as_os_str() == "-" || !path.is_file() || !File::open(path).is_ok_and(is_ours) {
        return Ok(());
    }
    fs::write(path, text(&Totals { state, ..Totals::default() })).with_context(|| {
        format!("{} holds an earlier job's counters, and cannot be replaced", path.display())
    })
}

fn text(totals: &Totals) -> String {
    let mut counters = json!({});
    for (group, name, total) in totals.total.iter() {
        let [map, reduce] = [0, 1].map(|phase| {
            totals.by_phase.as_ref().map(|parts| parts[phase].get(group, name).unwrap_or(0))
        });
        counters[group][name] = json!({ "map": map, "reduce": reduce, "total": total });
    }
    let id = totals.id.as_ref().map(ToString::to_string);
    let state = totals.state.map(|state| state.to_string());
    format!("{:#}\n", json!({ "id": id, "state": state, "counters": counters }))
}
