//! The interface between the readers and the code that uses their records.

use std::ops::ControlFlow;

use super::fast_path::ShortCut;
use crate::jobs::read::{Excerpt, Field};
use crate::{Output, Result};

pub trait RecordSink {
    /// `field` gives the record's field for a slot of the query. `Break` ends the reading.
    fn take<'a>(
        &mut self,
        field: impl Fn(usize) -> Field<'a>,
        source: &Excerpt,
        output: &mut Output,
    ) -> Result<ControlFlow<()>>;

    /// A way to take the next records without [`Self::take`], if there is one at present.
    fn short_cut(&mut self) -> Option<ShortCut<'_>> {
        None
    }
}
