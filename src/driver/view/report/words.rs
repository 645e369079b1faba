//! Numbers, sizes and times as the page shows them.

use chrono::{DateTime, Local};

use crate::driver::base::wording::with_commas;

pub fn number(value: i64) -> String {
    with_commas(value.into())
}

pub fn bytes(count: i64) -> String {
    match count.max(1).ilog(1024) {
        0 => format!("{count} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.1} {unit}", count as f64 / 1024f64.powi(power as i32))
        }
    }
}

pub fn duration(milliseconds: i64) -> String {
    let seconds = milliseconds / 1000;
    match seconds {
        ..1 => format!("{milliseconds} ms"),
        1..60 => format!("{} s", (milliseconds / 10) as f64 / 100.0),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}

/// Includes the time zone, because the page may be read in another one.
pub fn clock(milliseconds: i64) -> String {
    let time = DateTime::from_timestamp_millis(milliseconds).unwrap_or_default();
    time.with_timezone(&Local).format("%F %T %:z").to_string()
}

/// `part` of `whole` as a length in CSS or SVG.
pub fn percent(part: f64, whole: f64) -> String {
    format!("{:.2}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}
