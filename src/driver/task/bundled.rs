//! The mappers and reducers that are installed beside the driver.

use std::path::PathBuf;
use std::sync::LazyLock;

pub const BUNDLED: [&str; 9] = [
    "wordcount-map",
    "sum-reduce",
    "records-map",
    "records-reduce",
    "accesslog-map",
    "badges-map",
    "orders-map",
    "count-map",
    "stats-reduce",
];

/// The mappers that read the head or the tail of their file, wherever their split lies.
pub const HEAD_READERS: [&str; 3] = ["count-map", "orders-map", "badges-map"];

/// The path of the bundled task called `name` or `./name`, if it is installed.
pub fn bundled_task(name: &str) -> Option<PathBuf> {
    // pipx and uv install a link to the driver, which macOS does not resolve by itself.
    static DRIVER: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| std::env::current_exe().ok()?.canonicalize().ok());
    let name = BUNDLED.into_iter().find(|task| *task == name.trim_start_matches("./"))?;
    Some(DRIVER.as_ref()?.with_file_name(name)).filter(|path| path.is_file())
}
