//! Readers of CSV, JSON Lines, access logs and XML rows, for a mapper that sees one split of a file.
//!
//! Each calls a closure for every record, in bounded memory. A record that runs past the end
//! of the split fails the task, because the next task cannot know that it starts inside one.

mod bad_records;
mod client;
mod field;
mod head;
mod memo;
mod record;
mod split;
mod tail;
mod window;
mod xml_template;

pub mod csv;
pub mod json;
pub mod log;
pub mod table;
pub mod xml;
pub mod xml_root;

pub use bad_records::{BadRecords, Cause, MAX_QUOTED};
pub use field::{Field, PREFIX_MASKS};
pub use head::Head;
pub use memo::{Memo, ShapeMemo};
pub use record::Record;
pub use split::Split;
pub use tail::Tail;
pub use window::Excerpt;
