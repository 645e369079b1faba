//! Notices an XML file that was cut short, by its root element never closing.

use bstr::ByteSlice;
use quick_xml::events::Event;

use super::{Split, Tail};
use crate::{Result, Task};

pub struct Root {
    name: String,
    is_open: bool,
}

impl Root {
    /// Takes note of a tag around the rows. In joined files, a root opens after another has closed.
    pub(super) fn follow(root: &mut Option<Self>, tag: &Event) {
        match (tag, root.as_mut().filter(|root| root.is_open)) {
            (Event::Start(start), None) => {
                *root = Some(Self { name: start.name().into_inner().to_owned(), is_open: true });
            }
            (Event::End(end), Some(root)) => root.is_open = end.name().into_inner() != root.name,
            _ => {}
        }
    }

    /// If the end of the file cannot be read, this fails if `must_know`, and otherwise logs a note.
    pub(super) fn check_closed(&self, task: &Task, split: &Split, must_know: bool) -> Result {
        let name = &self.name;
        let is_closed = match (self.is_open, split.is_whole) {
            (true, false) => Tail::read(&task.config).map(|tail| self.closes_in(tail.text())),
            (is_open, _) => Ok(!is_open),
        };
        match is_closed {
            Ok(true) => Ok(()),
            Ok(false) => Err(split.head_error(
                &format!("the root element <{name}> never closes, so the file was cut short"),
                &format!("fetch the whole file; to count just this part, add </{name}> at its end"),
            )),
            Err(cause) => {
                let problem = format!("cannot check that <{name}> closes at the end: {cause}");
                if !must_know {
                    return Ok(task.progress().log(&format!("{}: {problem}", split.file))?);
                }
                let hint =
                    format!("go on with --bad-records count, or {}", Split::how_to_keep_whole());
                Err(split.head_error(&problem, &hint))
            }
        }
    }

    /// Whether the last tag of this name in `tail` is an end tag.
    fn closes_in(&self, tail: &[u8]) -> bool {
        let ends_name = |at: usize| {
            tail.get(at + self.name.len()).is_some_and(|byte| b"> \t\r\n".contains(byte))
        };
        let mut before =
            tail.rfind_iter(&self.name).filter(|&at| ends_name(at)).map(|at| &tail[..at]);
        let last = before.find(|text| text.ends_with(b"<") || text.ends_with(b"</"));
        last.is_some_and(|text| text.ends_with(b"</"))
    }
}
