//! Hadoop 3.4's defaults, for the properties that the driver reads or that tasks often do.

pub const DEFAULTS: &[(&str, &str)] = &[
    ("dfs.blocksize", "134217728"),
    ("dfs.replication", "3"),
    ("fs.defaultFS", "file:///"),
    ("hadoop.tmp.dir", "/tmp/hadoop-${user.name}"),
    ("io.file.buffer.size", "4096"),
    ("io.seqfile.compress.blocksize", "1000000"),
    ("mapreduce.framework.name", "yarn"),
    ("mapreduce.input.fileinputformat.split.minsize", "0"),
    ("mapreduce.input.lineinputformat.linespermap", "1"),
    ("mapreduce.job.counters.counter.name.max", "64"),
    ("mapreduce.job.counters.group.name.max", "128"),
    ("mapreduce.job.counters.groups.max", "50"),
    ("mapreduce.job.counters.max", "120"),
    ("mapreduce.job.maps", "2"),
    ("mapreduce.job.queuename", "default"),
    ("mapreduce.job.reduce.slowstart.completedmaps", "0.05"),
    ("mapreduce.job.reduces", "1"),
    ("mapreduce.job.ubertask.enable", "false"),
    ("mapreduce.map.cpu.vcores", "1"),
    ("mapreduce.map.maxattempts", "4"),
    ("mapreduce.map.memory.mb", "-1"),
    ("mapreduce.map.output.compress", "false"),
    ("mapreduce.map.output.compress.codec", "org.apache.hadoop.io.compress.DefaultCodec"),
    ("mapreduce.map.skip.maxrecords", "0"),
    ("mapreduce.map.sort.spill.percent", "0.80"),
    ("mapreduce.map.speculative", "true"),
    ("mapreduce.output.fileoutputformat.compress", "false"),
    (
        "mapreduce.output.fileoutputformat.compress.codec",
        "org.apache.hadoop.io.compress.DefaultCodec",
    ),
    ("mapreduce.output.fileoutputformat.compress.type", "RECORD"),
    ("mapreduce.reduce.cpu.vcores", "1"),
    ("mapreduce.reduce.maxattempts", "4"),
    ("mapreduce.reduce.memory.mb", "-1"),
    ("mapreduce.reduce.skip.maxgroups", "0"),
    ("mapreduce.reduce.speculative", "true"),
    ("mapreduce.task.io.sort.factor", "10"),
    ("mapreduce.task.io.sort.mb", "100"),
    ("mapreduce.task.timeout", "600000"),
];

pub fn get(name: &str) -> Option<&'static str> {
    DEFAULTS.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
}
