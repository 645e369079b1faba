//! Hadoop's own counters: their ids, display names and order.

pub const FILE_SYSTEM: &str = "org.apache.hadoop.mapreduce.FileSystemCounter";
pub const JOB: &str = "org.apache.hadoop.mapreduce.JobCounter";
pub const TASK: &str = "org.apache.hadoop.mapreduce.TaskCounter";
pub const SHUFFLE_ERRORS: &str = "Shuffle Errors";
pub const INPUT: &str = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter";
pub const OUTPUT: &str = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter";

pub struct Group {
    pub id: &'static str,
    pub display: &'static str,
    /// Each id and its display name, in the order of printing.
    pub counters: &'static [(&'static str, &'static str)],
}

/// The first three are the framework's: they print first, take only known names, and do not
/// count toward the limits. Some display names end in a space, as Hadoop's do.
pub const GROUPS: [Group; 6] = [
    Group { id: FILE_SYSTEM, display: "File System Counters", counters: FILE_SYSTEM_COUNTERS },
    Group { id: JOB, display: "Job Counters ", counters: JOB_COUNTERS },
    Group { id: TASK, display: "Map-Reduce Framework", counters: TASK_COUNTERS },
    Group { id: SHUFFLE_ERRORS, display: SHUFFLE_ERRORS, counters: SHUFFLE_ERROR_COUNTERS },
    Group {
        id: INPUT,
        display: "File Input Format Counters ",
        counters: &[("BYTES_READ", "Bytes Read")],
    },
    Group {
        id: OUTPUT,
        display: "File Output Format Counters ",
        counters: &[("BYTES_WRITTEN", "Bytes Written")],
    },
];

/// Each id here is prefixed with a URI scheme, as in `FILE_BYTES_READ`, which is shown as
/// `FILE: Number of bytes read`.
const FILE_SYSTEM_COUNTERS: &[(&str, &str)] = &[
    ("BYTES_READ", "Number of bytes read"),
    ("BYTES_WRITTEN", "Number of bytes written"),
    ("READ_OPS", "Number of read operations"),
    ("LARGE_READ_OPS", "Number of large read operations"),
    ("WRITE_OPS", "Number of write operations"),
    ("BYTES_READ_EC", "Number of bytes read erasure-coded"),
];

const JOB_COUNTERS: &[(&str, &str)] = &[
    ("NUM_FAILED_MAPS", "Failed map tasks"),
    ("NUM_FAILED_REDUCES", "Failed reduce tasks"),
    ("NUM_KILLED_MAPS", "Killed map tasks"),
    ("NUM_KILLED_REDUCES", "Killed reduce tasks"),
    ("TOTAL_LAUNCHED_MAPS", "Launched map tasks"),
    ("TOTAL_LAUNCHED_REDUCES", "Launched reduce tasks"),
    ("OTHER_LOCAL_MAPS", "Other local map tasks"),
    ("DATA_LOCAL_MAPS", "Data-local map tasks"),
    ("RACK_LOCAL_MAPS", "Rack-local map tasks"),
    ("SLOTS_MILLIS_MAPS", "Total time spent by all maps in occupied slots (ms)"),
    ("SLOTS_MILLIS_REDUCES", "Total time spent by all reduces in occupied slots (ms)"),
    ("MILLIS_MAPS", "Total time spent by all map tasks (ms)"),
    ("MILLIS_REDUCES", "Total time spent by all reduce tasks (ms)"),
    ("VCORES_MILLIS_MAPS", "Total vcore-milliseconds taken by all map tasks"),
    ("VCORES_MILLIS_REDUCES", "Total vcore-milliseconds taken by all reduce tasks"),
    ("MB_MILLIS_MAPS", "Total megabyte-milliseconds taken by all map tasks"),
    ("MB_MILLIS_REDUCES", "Total megabyte-milliseconds taken by all reduce tasks"),
];

const TASK_COUNTERS: &[(&str, &str)] = &[
    ("MAP_INPUT_RECORDS", "Map input records"),
    ("MAP_OUTPUT_RECORDS", "Map output records"),
    ("MAP_SKIPPED_RECORDS", "Map skipped records"),
    ("MAP_OUTPUT_BYTES", "Map output bytes"),
    ("MAP_OUTPUT_MATERIALIZED_BYTES", "Map output materialized bytes"),
    ("SPLIT_RAW_BYTES", "Input split bytes"),
    ("COMBINE_INPUT_RECORDS", "Combine input records"),
    ("COMBINE_OUTPUT_RECORDS", "Combine output records"),
    ("REDUCE_INPUT_GROUPS", "Reduce input groups"),
    ("REDUCE_SHUFFLE_BYTES", "Reduce shuffle bytes"),
    ("REDUCE_INPUT_RECORDS", "Reduce input records"),
    ("REDUCE_OUTPUT_RECORDS", "Reduce output records"),
    ("REDUCE_SKIPPED_GROUPS", "Reduce skipped groups"),
    ("REDUCE_SKIPPED_RECORDS", "Reduce skipped records"),
    ("SPILLED_RECORDS", "Spilled Records"),
    ("SHUFFLED_MAPS", "Shuffled Maps "),
    ("FAILED_SHUFFLE", "Failed Shuffles"),
    ("MERGED_MAP_OUTPUTS", "Merged Map outputs"),
    ("GC_TIME_MILLIS", "GC time elapsed (ms)"),
    ("CPU_MILLISECONDS", "CPU time spent (ms)"),
    ("PHYSICAL_MEMORY_BYTES", "Physical memory (bytes) snapshot"),
    ("VIRTUAL_MEMORY_BYTES", "Virtual memory (bytes) snapshot"),
    ("COMMITTED_HEAP_BYTES", "Total committed heap usage (bytes)"),
    ("MAP_PHYSICAL_MEMORY_BYTES_MAX", "Peak Map Physical memory (bytes)"),
    ("MAP_VIRTUAL_MEMORY_BYTES_MAX", "Peak Map Virtual memory (bytes)"),
    ("REDUCE_PHYSICAL_MEMORY_BYTES_MAX", "Peak Reduce Physical memory (bytes)"),
    ("REDUCE_VIRTUAL_MEMORY_BYTES_MAX", "Peak Reduce Virtual memory (bytes)"),
];

pub const SHUFFLE_ERROR_COUNTERS: &[(&str, &str)] = &[
    ("BAD_ID", "BAD_ID"),
    ("CONNECTION", "CONNECTION"),
    ("IO_ERROR", "IO_ERROR"),
    ("WRONG_LENGTH", "WRONG_LENGTH"),
    ("WRONG_MAP", "WRONG_MAP"),
    ("WRONG_REDUCE", "WRONG_REDUCE"),
];

/// The groups and ids of the counts of tasks, records, bytes and time. Each is 0 where no task added to it.
pub fn counts() -> impl Iterator<Item = (&'static str, &'static str)> {
    let ids = |group, table: &'static [(&'static str, &str)], end: &'static str| {
        table.iter().take_while(move |(id, _)| *id != end).map(move |(id, _)| (group, *id))
    };
    ids(JOB, JOB_COUNTERS, "OTHER_LOCAL_MAPS")
        .chain(ids(TASK, TASK_COUNTERS, "GC_TIME_MILLIS"))
        .chain([(TASK, "CPU_MILLISECONDS"), (TASK, "PHYSICAL_MEMORY_BYTES")])
        .chain([
            (TASK, "MAP_PHYSICAL_MEMORY_BYTES_MAX"),
            (TASK, "REDUCE_PHYSICAL_MEMORY_BYTES_MAX"),
        ])
        .chain(SHUFFLE_ERROR_COUNTERS.iter().map(|(id, _)| (SHUFFLE_ERRORS, *id)))
        .chain([(JOB, "MILLIS_MAPS"), (JOB, "MILLIS_REDUCES")])
        .chain([(FILE_SYSTEM, "FILE_BYTES_READ"), (FILE_SYSTEM, "FILE_BYTES_WRITTEN")])
        .chain([(INPUT, "BYTES_READ"), (OUTPUT, "BYTES_WRITTEN")])
}

/// Translates a group's deprecated id to its current one.
pub fn current_id(group: &str) -> &str {
    match group {
        "org.apache.hadoop.mapred.Task$Counter" => TASK,
        "org.apache.hadoop.mapred.JobInProgress$Counter" => JOB,
        "FileSystemCounters" => FILE_SYSTEM,
        _ => group,
    }
}

/// The index in [`GROUPS`] of a framework group, or `None` for any other group.
pub fn framework_rank(group: &str) -> Option<usize> {
    GROUPS[..3].iter().position(|known| known.id == group)
}

/// Whether a task may add to this counter. A framework group takes only the names that it knows.
pub fn allows(group: &str, name: &str) -> bool {
    framework_rank(group).is_none_or(|rank| GROUPS[rank].place(name).is_some())
}

pub fn group(id: &str) -> Option<&'static Group> {
    GROUPS.iter().find(|group| group.id == id)
}

pub fn group_display(id: &str) -> &str {
    group(id).map_or(id, |group| group.display)
}

pub fn counter_display(group_id: &str, name: &str) -> String {
    match group(group_id).and_then(|group| Some((group, group.place(name)?))) {
        Some((group, ("", index))) => group.counters[index].1.to_owned(),
        Some((group, (scheme, index))) => format!("{scheme}: {}", group.counters[index].1),
        None => name.to_owned(),
    }
}

impl Group {
    /// The sort key of a known counter: its URI scheme, if it has one, and then its index.
    pub fn place<'a>(&self, name: &'a str) -> Option<(&'a str, usize)> {
        let (scheme, id) = if self.id == FILE_SYSTEM { name.split_once('_')? } else { ("", name) };
        Some((scheme, self.counters.iter().position(|(known, _)| *known == id)?))
    }

    /// The id of the counter that has this display name, with or without its last space.
    pub fn id_of(&self, display: &str) -> Option<String> {
        let (scheme, display) =
            if self.id == FILE_SYSTEM { display.split_once(": ")? } else { ("", display) };
        let (id, _) =
            self.counters.iter().find(|(_, known)| known.trim_end() == display.trim_end())?;
        Some(if scheme.is_empty() { (*id).to_owned() } else { format!("{scheme}_{id}") })
    }
}
