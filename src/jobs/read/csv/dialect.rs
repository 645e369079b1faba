//! How a file separates and quotes its fields.

#[derive(Clone, Copy)]
pub struct Dialect<'a> {
    /// The delimiters that a row may have, in order of preference.
    pub delimiters: &'a [u8],
    pub quotes: Quotes,
}

impl Dialect<'_> {
    /// The comma comes last, because it is the most likely to appear inside a field.
    pub const USUAL: Self = Self { delimiters: b"\t;|,", quotes: Quotes::USUAL };
}

#[derive(Clone, Copy, Default, PartialEq, clap::Args)]
pub struct Quotes {
    /// CSV: a quote is text like any other, as in many TSV files
    #[arg(long = "no-quotes")]
    pub are_text: bool,

    /// CSV: inside quotes, \" is a quote and \\ is a backslash
    #[arg(long = "backslash-escapes", conflicts_with = "are_text")]
    pub have_backslashes: bool,

    /// CSV: a quoted field may hold lines that look like whole rows
    #[arg(long = "multiline", conflicts_with = "are_text")]
    pub may_hold_rows: bool,
}

impl Quotes {
    pub const USUAL: Self = Self { are_text: false, have_backslashes: false, may_hold_rows: false };
}
