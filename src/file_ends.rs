//! How the driver hands the head and the tail of a remote input file to a bundled mapper. Neither
//! property is set on a cluster, and neither is part of the library's interface.

/// The property that says that the task's split is exactly one whole file.
pub const IS_WHOLE: &str = "streamrun.input.whole";
/// The property that names a local folder with the three files below.
pub const FOLDER: &str = "streamrun.input.ends";

/// The start of the file's text, decompressed.
pub const HEAD: &str = "head";
/// The file's last bytes. It exists only if the file is stored as plain text.
pub const TAIL: &str = "tail";
/// The file's length in decimal digits. It exists only with the tail.
pub const LENGTH: &str = "length";

/// This is enough to leave 1 MiB once a byte-order mark and the CR of each CRLF are dropped.
pub const HEAD_SIZE: u64 = (2 << 20) + 4;
/// This is what `hadoop fs -tail` prints, and a job must see the same bytes wherever it runs.
pub const TAIL_SIZE: u64 = 1024;
