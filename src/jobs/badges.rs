//! `badges-map`: counts the rows of a Stack Exchange `Badges.xml` by class.

use std::ops::ControlFlow::Continue;
use std::process::ExitCode;

use crate::jobs::common::program;
use crate::jobs::read::{BadRecords, Split, xml};
use crate::{Result, Task};

crate::counters!(enum Badge in "Badges" {
    Gold = "GOLD",
    Silver = "SILVER",
    Bronze = "BRONZE",
    Unknown = "UNKNOWN",
});

const EXAMPLES: &str = "\
Examples:
  badges-map < Badges.xml
  streamrun -input Badges.xml -output out -mapper badges-map -numReduceTasks 0";

/// Counts the `<row>` elements of a Stack Exchange Badges.xml on standard input by their Class.
///
/// Classes 1, 2 and 3 are counted in Badges/GOLD, SILVER and BRONZE, and any other or none in
/// Badges/UNKNOWN. What cannot be read is counted under "Bad records". It writes no records.
#[derive(clap::Parser)]
#[command(name = "badges-map", version, after_help = EXAMPLES)]
struct Arguments {}

pub fn main() -> ExitCode {
    program::main(|task, Arguments {}| map(task))
}

pub(super) fn map(task: &mut Task) -> Result {
    const CLASSES: [Badge; 3] = [Badge::Gold, Badge::Silver, Badge::Bronze];
    let badges = task.counters::<Badge>();
    let split = Split::new(&task.config, "an XML file of <row> elements");
    let mut bad = BadRecords::new(task, &split);
    let root = xml::read(
        &mut task.input,
        &split,
        &mut bad,
        ("row", &["Class"]),
        #[inline(always)]
        |row| {
            let badge = match *row.field(0).bytes().trim_ascii() {
                [class @ b'1'..=b'3'] => CLASSES[usize::from(class - b'1')],
                _ => Badge::Unknown,
            };
            badges.add(badge, 1);
            Ok(Continue(()))
        },
    )?;
    xml::finish(task, &split, &bad, "row", root)
}

#[cfg(test)]
mod tests {
    use super::xml::Fault;
    use super::*;
    use crate::testing::feed;

    /// Gold, silver, bronze and unknown; then broken tags, unknown entities and what is no row.
    fn count(input: impl AsRef<[u8]>) -> Result<([i64; 4], [i64; 3])> {
        let outcome = feed(input).run(map)?;
        assert_eq!(outcome.output, "");
        let badges = [Badge::Gold, Badge::Silver, Badge::Bronze, Badge::Unknown];
        let faults = [Fault::BrokenTag, Fault::UnknownEntity, Fault::NotARow];
        Ok((badges.map(|name| outcome.counter(name)), faults.map(|name| outcome.counter(name))))
    }

    #[test]
    fn any_well_formed_spelling_is_read() -> Result {
        assert_eq!(count(include_bytes!("../../fixtures/badges-odd.xml"))?, ([2, 3, 4, 2], [0; 3]));
        Ok(())
    }

    #[test]
    fn bytes_that_are_not_utf8_spoil_nothing() -> Result {
        let input =
            b"<!-- \xE9 <row Class='1'/> --><row Name='\xE9\xE9' Class='2'/><row Class='3'/>";
        assert_eq!(count(input)?, ([0, 1, 1, 0], [0; 3]));
        Ok(())
    }

    #[test]
    fn a_broken_row_costs_only_itself() -> Result {
        let input = "<row Id=\"1\" Name=\"Tea\n<row Class=\"1\"/>\n<row Class=2/>\n\
            <row Class='1' Class='2'/>\n<row Class='&gold;'/>\nrow Class='1'/>\n\
            <badge Class='1'/>\n<row Class='3'/>";
        assert_eq!(count(input)?, ([1, 0, 1, 0], [3, 1, 2]));
        Ok(())
    }

    #[test]
    fn one_line_may_hold_any_number_of_rows() -> Result {
        let rows =
            "<row Id=\"12345\" Class=\"2\"/><!-- <row Class=\"1\"/> --><?a b?>".repeat(30_000);
        assert_eq!(count(format!("<badges>{rows}</badges>"))?, ([0, 30_000, 0, 0], [0; 3]));
        Ok(())
    }

    #[test]
    fn a_long_comment_at_the_head_is_no_sign_of_another_kind_of_file() -> Result {
        let licence = "Terms of use.\n".repeat(30);
        assert_eq!(count(format!("<!--{licence}-->\n<row/>"))?, ([0, 0, 0, 1], [0; 3]));
        Ok(())
    }
}
