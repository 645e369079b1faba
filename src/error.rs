//! The error type of tasks, and helpers that quote input in error messages.

use std::fmt::Display;
use std::str::FromStr;

use bstr::ByteSlice;

/// Any error. `?` converts to it, and so does `"a message".into()`.
///
/// ```
/// let error: streamrun::Error = "the model is missing".into();
/// assert_eq!(error.to_string(), "the model is missing");
/// ```
pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// What a task returns.
///
/// ```
/// fn map(task: &mut streamrun::Task) -> streamrun::Result {
///     let model = task.config.get("my.model").ok_or("set my.model")?;
///     Ok(task.output.line(model)?)
/// }
/// assert_eq!(streamrun::testing::feed("").run(map).unwrap_err().to_string(), "set my.model");
/// ```
pub type Result<T = ()> = std::result::Result<T, Error>;

/// Parses bytes as a `T`. The error quotes them.
///
/// ```
/// assert_eq!(streamrun::parse::<i64>(b"-42").unwrap(), -42);
/// let error = streamrun::parse::<u8>(b"4x").unwrap_err();
/// assert_eq!(error.to_string(), r#"cannot read "4x": invalid digit found in string"#);
/// ```
pub fn parse<T: FromStr<Err: Display>>(bytes: &[u8]) -> Result<T> {
    let failed = |cause: &dyn Display| format!("cannot read {}: {cause}", quote(bytes)).into();
    let text = std::str::from_utf8(bytes).map_err(|error| failed(&error))?;
    text.parse().map_err(|error| failed(&error))
}

/// Formats input bytes for a message: quoted, escaped, on one line, and cut after 200 bytes.
///
/// ```
/// assert_eq!(streamrun::quote(b"a\tb\n\xff"), r#""a\tb\n\xff""#);
/// ```
pub fn quote(bytes: &[u8]) -> String {
    const SHOWN: usize = 200;
    match bytes.split_at_checked(SHOWN) {
        Some((head, [_, ..])) => format!("{:?}... ({} bytes)", head.as_bstr(), bytes.len()),
        _ => format!("{:?}", bytes.as_bstr()),
    }
}
