//! Runs the map phase and then the reduce phase.

use anyhow::Result;

use super::context::Job;
use super::file_ends::FileEnds;
use super::map_task::Maps;
use super::reduce_task::Reduces;
use super::schedule::Scheduler;

pub fn run(job: &Job, scheduler: &mut Scheduler) -> Result<()> {
    let Job { spec, shuffle, .. } = *job;
    let outputs = scheduler.run(&Maps { spec, shuffle, ends: FileEnds::new(spec) })?;
    let (Some(shuffle), Some(reducer)) = (shuffle, &spec.stages.reducer) else { return Ok(()) };

    // The values of one key reach the reducer in the order of the maps that wrote them.
    let rank =
        |map: usize| spec.run_options.value_order.map_or(map as u64, |order| order.rank(map, 0));
    let mut outputs: Vec<_> = spec.splits.iter().zip(outputs).collect();
    outputs.sort_by_key(|(split, _)| rank(split.order));
    let input = shuffle.join(outputs.into_iter().filter_map(|(_, output)| output))?;
    let sizes = input.partitions();
    let total_size = sizes.values().sum();
    let reduces = Reduces { count: spec.reducers, reducer, shuffle, total_size, sizes, input };
    scheduler.run(&reduces)?;
    shuffle.discard(reduces.input);
    Ok(())
}
