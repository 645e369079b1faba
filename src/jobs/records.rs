//! `records-map` and `records-reduce`: every line through one key, counted on both sides.

use std::process::ExitCode;

use crate::jobs::common::program;
use crate::{Result, Task};

crate::counters!(enum Mapped in "MapCounters" { Records = "MAP_RECORD_COUNTER" });
crate::counters!(enum Reduced in "ReducerCounters" { Records = "REDUCER_RECORD_COUNTER" });

const EXAMPLES: &str = "\
Examples:
  records-map < book.txt | records-reduce
  streamrun -input book.txt -output out -mapper records-map -reducer records-reduce";

/// Writes each line of standard input as the value of one empty key, and counts it in
/// MapCounters/MAP_RECORD_COUNTER.
#[derive(clap::Parser)]
#[command(name = "records-map", version, after_help = EXAMPLES)]
struct MapArguments {}

/// Writes each value of standard input as a bare line, and counts it in
/// ReducerCounters/REDUCER_RECORD_COUNTER.
#[derive(clap::Parser)]
#[command(name = "records-reduce", version, after_help = EXAMPLES)]
struct ReduceArguments {}

pub fn map_main() -> ExitCode {
    program::main(|task, MapArguments {}| map(task))
}

pub fn reduce_main() -> ExitCode {
    program::main(|task, ReduceArguments {}| reduce(task))
}

fn map(task: &mut Task) -> Result {
    let counters = task.counters::<Mapped>();
    while let Some(line) = task.input.next_line()? {
        counters.add(Mapped::Records, 1);
        task.output.emit("", line)?;
    }
    Ok(())
}

fn reduce(task: &mut Task) -> Result {
    let counters = task.counters::<Reduced>();
    let mut groups = task.input.groups();
    while let Some((key, mut values)) = groups.next_group()? {
        while let Some(line) = values.next_value()? {
            counters.add(Reduced::Records, 1);
            // A line that did not come from `records-map` has a key, which must not be lost.
            match (key, line) {
                ([], line) | (line, []) => task.output.line(line)?,
                _ => task.output.emit(key, line)?,
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::feed;

    #[test]
    fn lines_come_back_whole_with_their_tabs_and_blanks() -> Result {
        let mapped = feed("\u{FEFF}b\tx\r\n\r\n\ta\rlast").run(map)?;
        assert_eq!(mapped.counter(Mapped::Records), 4);
        let reduced = feed(mapped.output).run(reduce)?;
        assert_eq!(reduced.output, "b\tx\n\n\ta\nlast\n");
        assert_eq!(reduced.counter(Reduced::Records), 4);
        Ok(())
    }

    #[test]
    fn the_counter_shows_even_without_records() -> Result {
        let outcome = feed("").run(map)?;
        assert_eq!(outcome.stderr, "reporter:counter:MapCounters,MAP_RECORD_COUNTER,0\n");
        Ok(())
    }
}
