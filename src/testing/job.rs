//! Runs a whole job over memory: map, combine, sort and reduce.

use std::collections::VecDeque;

use bstr::ByteSlice;

use super::feed::{Feed, Outcome};
use crate::config::Config;
use crate::error::Result;
use crate::properties::{
    GROUP_COMPARATOR, INPUT_FILE, INPUT_START, MAP_KEY_FIELDS, MAP_OUTPUT_SEPARATOR,
    OUTPUT_SEPARATOR, REDUCE_INPUT_SEPARATOR, REDUCE_KEY_FIELDS, REDUCE_OUTPUT_SEPARATOR, REDUCES,
    SORT_COMPARATOR, TASK_ID, TASK_IS_MAP, TASK_PARTITION,
};
use crate::protocol::{BOM, KeySplit, LineEnds};
use crate::task::Task;

type Stage<'a> = Box<dyn Fn(&mut Task) -> Result + 'a>;
/// Keys with their values.
type Records = Vec<(Vec<u8>, Vec<u8>)>;

/// Starts a test of a job whose mapper is `mapper`.
///
/// ```
/// use streamrun::{Result, Task};
///
/// fn map(task: &mut Task) -> Result {
///     while let Some(line) = task.input.next_line()? {
///         task.output.emit(line, 1)?;
///     }
///     Ok(())
/// }
///
/// fn sum(task: &mut Task) -> Result {
///     let mut groups = task.input.groups();
///     while let Some((key, mut values)) = groups.next_group()? {
///         let mut total = 0;
///         while let Some(value) = values.next_value()? {
///             total += streamrun::parse::<u64>(value)?;
///         }
///         task.output.emit(key, total)?;
///     }
///     Ok(())
/// }
///
/// let job = streamrun::testing::job(map).combiner(sum).reducer(sum);
/// assert_eq!(job.run(["pear\nfig\n", "pear\n"])?.output, "fig\t1\npear\t2\n");
/// # Result::Ok(())
/// ```
pub fn job<'a>(mapper: impl Fn(&mut Task) -> Result + 'a) -> Job<'a> {
    Job { mapper: Box::new(mapper), combiner: None, reducer: None, config: Config::default() }
}

/// A job's stages and properties. It has at most one reducer, and sorts keys by their bytes.
///
/// ```
/// let map_only = streamrun::testing::job(|task| Ok(task.output.emit("a", 1)?));
/// let with_commas = map_only.set("mapreduce.output.textoutputformat.separator", ",");
/// assert_eq!(with_commas.run(["one map", "another"])?.output, "a,1\na,1\n");
/// # streamrun::Result::Ok(())
/// ```
pub struct Job<'a> {
    mapper: Stage<'a>,
    combiner: Option<Stage<'a>>,
    reducer: Option<Stage<'a>>,
    config: Config,
}

impl<'a> Job<'a> {
    /// Sets the combiner, which runs once on each map's sorted output if the job has a reducer.
    #[must_use]
    pub fn combiner(self, combiner: impl Fn(&mut Task) -> Result + 'a) -> Self {
        Self { combiner: Some(Box::new(combiner)), ..self }
    }

    /// Sets the reducer. A job without one is map-only, and sorts nothing.
    #[must_use]
    pub fn reducer(self, reducer: impl Fn(&mut Task) -> Result + 'a) -> Self {
        Self { reducer: Some(Box::new(reducer)), ..self }
    }

    /// Sets a job property.
    #[must_use]
    pub fn set(mut self, name: &str, value: &str) -> Self {
        self.config.set(name, value);
        self
    }

    /// Runs one map for each of `files`, and then the reducer. The outcome has the text of the
    /// part files, and the standard error and counters of all the tasks. An error names its task.
    pub fn run(&self, files: impl IntoIterator<Item: AsRef<[u8]>>) -> Result<Outcome> {
        self.check_properties()?;
        let (mut outputs, mut stderr) = (Vec::new(), Vec::new());
        for (number, file) in files.into_iter().enumerate() {
            let mapped = self.map(number, file.as_ref(), &mut stderr);
            outputs.push(mapped.map_err(|error| format!("map {number}: {error}"))?);
        }
        let mut records = if self.reducer.is_some() { merge(outputs) } else { outputs.concat() };
        if let Some(reducer) = &self.reducer {
            let is_idle = records.is_empty();
            let (output, log) = (self.reduce(reducer, records, self.task_config(false, 0)))
                .map_err(|error| format!("the reducer: {error}"))?;
            // Hadoop starts a reducer that has no input, and reads none of its output or reports.
            records = if is_idle { Records::new() } else { output };
            stderr.extend(log.into_iter().filter(|_| !is_idle));
        }
        let output = lines(&records, &self.config.separator(OUTPUT_SEPARATOR));
        Ok(Outcome { output: output.into(), stderr: stderr.into() })
    }

    /// Refuses the properties that would make the driver's output differ from ours.
    fn check_properties(&self) -> Result {
        let reducers = usize::from(self.reducer.is_some());
        let has_other_count = self.config.parse(REDUCES)?.is_some_and(|n: usize| n != reducers);
        let comparator = [SORT_COMPARATOR, GROUP_COMPARATOR]
            .into_iter()
            .find(|it| self.config.get(it).is_some());
        match comparator.or(has_other_count.then_some(REDUCES)) {
            None => Ok(()),
            Some(name) => Err(format!(
                "a job over memory sorts by bytes for at most one reducer, so it cannot follow \
                 {name}; run this job with the streamrun driver"
            )
            .into()),
        }
    }

    fn map(&self, number: usize, file: &[u8], stderr: &mut Vec<u8>) -> Result<Records> {
        let mut config = self.task_config(true, number);
        config.set(INPUT_FILE, &format!("file:/input/{number}"));
        config.set(INPUT_START, "0");
        let input = whole_lines(file.strip_prefix(BOM).unwrap_or(file).to_vec());
        let outcome = Feed { input, config: config.clone() }.run(&self.mapper)?;
        stderr.extend_from_slice(&outcome.stderr);
        let mut records =
            self.records(outcome.output.into(), MAP_OUTPUT_SEPARATOR, MAP_KEY_FIELDS)?;
        if self.reducer.is_none() {
            return Ok(records);
        }
        records.sort_by(|a, b| a.0.cmp(&b.0));
        match &self.combiner {
            Some(combiner) if !records.is_empty() => {
                let (combined, log) = (self.reduce(combiner, records, config))
                    .map_err(|error| format!("the combiner: {error}"))?;
                stderr.extend(log);
                Ok(combined)
            }
            _ => Ok(records),
        }
    }

    /// Runs a combiner or a reducer, and returns its records and standard error.
    fn reduce(
        &self,
        stage: &Stage,
        records: Records,
        config: Config,
    ) -> Result<(Records, Vec<u8>)> {
        let input = lines(&records, &config.separator(REDUCE_INPUT_SEPARATOR));
        let Outcome { output, stderr } = Feed { input, config }.run(stage)?;
        Ok((
            self.records(output.into(), REDUCE_OUTPUT_SEPARATOR, REDUCE_KEY_FIELDS)?,
            stderr.into(),
        ))
    }

    fn task_config(&self, is_map: bool, number: usize) -> Config {
        let mut config = self.config.clone();
        let letter = if is_map { 'm' } else { 'r' };
        config.set(TASK_ID, &format!("task_0_0001_{letter}_{number:06}"));
        config.set(TASK_IS_MAP, &is_map.to_string());
        config.set(TASK_PARTITION, &number.to_string());
        config
    }

    /// Cuts a task's output into records, as the two named properties say.
    fn records(&self, output: Vec<u8>, separator: &str, fields: &str) -> Result<Records> {
        let fields = self.config.parse(fields)?.unwrap_or(1_usize).max(1);
        let split = KeySplit { separator: self.config.separator(separator), fields };
        let output = whole_lines(output);
        let pairs = output.lines().map(|line| split.split(line));
        Ok(pairs.map(|(key, value)| (key.to_vec(), value.to_vec())).collect())
    }
}

/// Takes the smallest of the maps' next keys each time. Hadoop does not sort a combiner's output
/// again, so a combiner that changes keys leaves the result out of order.
fn merge(outputs: Vec<Records>) -> Records {
    let mut outputs = Vec::from_iter(outputs.into_iter().map(VecDeque::from));
    let take_smallest = || {
        let unfinished = outputs.iter_mut().filter(|output| !output.is_empty());
        unfinished.min_by(|a, b| a[0].0.cmp(&b[0].0))?.pop_front()
    };
    std::iter::from_fn(take_smallest).collect()
}

/// Ends every line of `text` with a line feed, as Hadoop does.
fn whole_lines(mut text: Vec<u8>) -> Vec<u8> {
    let length = LineEnds::default().normalize(&mut text);
    text.truncate(length);
    if text.last().is_some_and(|&last| last != b'\n') {
        text.push(b'\n');
    }
    text
}

fn lines(records: &Records, separator: &[u8]) -> Vec<u8> {
    bstr::concat(records.iter().flat_map(|(key, value)| [key, separator, value, b"\n"]))
}
